"""Following a kind from a thread."""

import threading
from collections.abc import Callable
from http.client import HTTPException

from .api import Api, Object
from .errors import ClusterError

WATCH_SECONDS = 60


class Follower:
    """Calls `handle(object, exists)` for each object there is, and from a thread for each change.

    It misses none: a watch that cannot be resumed ends it, with `failure` set.
    """

    def __init__(
        self, api: Api, kind: str, handle: Callable[[Object, bool], None], **query: str
    ) -> None:
        self.failure: str | None = None
        self._api, self._kind, self._handle = api, kind, handle
        self._closed = False
        listed = api.request("GET", api.resource(kind).path(), None, query)
        for item in listed["items"]:
            handle(item, True)
        self._query = query | {"allowWatchBookmarks": "true"}
        self._query["resourceVersion"] = listed["metadata"]["resourceVersion"]
        threading.Thread(target=self._run, daemon=True).start()

    def close(self) -> None:
        self._closed = True

    def require_running(self) -> None:
        if self.failure:
            raise ClusterError(self.failure)

    def _run(self) -> None:
        try:
            while not self._closed:  # the server also ends a watch that falls behind
                for change, item in self._api.watch(self._kind, None, WATCH_SECONDS, **self._query):
                    self._query["resourceVersion"] = item["metadata"]["resourceVersion"]
                    if change != "BOOKMARK" and not self._closed:
                        self._handle(item, change != "DELETED")
        except (OSError, HTTPException, ValueError, ClusterError) as error:
            self.failure = f"the watch of {self._kind}s failed: {error}"
