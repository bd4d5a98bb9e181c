"""Follows the management cluster through watches, and remembers the order of changes."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException

from tools.localcluster import ClusterError, eventually


@dataclass(frozen=True)
class Change:
    # All kinds share one etcd, so resource versions order changes across kinds.
    revision: int
    type: str
    kind: str
    name: str
    object: dict


def _revision(item):
    return int(item["metadata"]["resourceVersion"])


def _key(item):
    return item["metadata"]["namespace"], item["metadata"]["name"]


class Recorder:
    """Holds the newest state of `kinds`. `changed` is set whenever that moves."""

    def __init__(self, api, kinds):
        self.changed = threading.Event()
        self._api = api
        self._closing = threading.Event()
        self._lock = threading.Lock()
        self._objects = {kind: {} for kind in kinds}
        self._changes = []
        for kind in kinds:
            threading.Thread(target=self._follow, args=(kind,), daemon=True).start()

    def close(self):
        """The watches end with the API server."""
        self._closing.set()

    def forget(self):
        """Start a new history, once every object has been seen to go."""
        eventually(lambda: not any(self._objects.values()), "the watches to see everything go")
        with self._lock:
            self._changes = []

    def objects(self, kind):
        with self._lock:
            return list(self._objects[kind].values())

    def get(self, kind, namespace, name):
        return self._objects[kind].get((namespace, name))

    def changes(self, *kinds):
        """The changes to these kinds, or to all, oldest first. The newest may be yet to come."""
        with self._lock:
            found = [change for change in self._changes if not kinds or change.kind in kinds]
        return sorted(found, key=lambda change: change.revision)

    def when(self, kind, name, check=None, type=None):
        """Wait for the first change that fits, and return its revision."""

        def first():
            fitting = (c for c in self.changes(kind) if c.name == name and type in (None, c.type))
            return next((c.revision for c in fitting if not check or check(c.object)), None)

        return eventually(first, f"a change to {kind} {name}")

    def values(self, kind, name, read):
        """The successive values of `read(object)`, without repeats or None."""
        values = []
        for change in self.changes(kind):
            value = read(change.object) if change.name == name else None
            if value is not None and values[-1:] != [value]:
                values.append(value)
        return values

    def names(self, kind, type):
        """The objects that were "ADDED" or "DELETED", in order."""
        return [change.name for change in self.changes(kind) if change.type == type]

    def states(self, kind):
        """Yield the list of all objects of a kind after each change, to check invariants on."""
        state = {}
        for change in self.changes(kind):
            state[_key(change.object)] = change.object
            if change.type == "DELETED":
                del state[_key(change.object)]
            yield list(state.values())

    def _follow(self, kind):
        while not self._closing.is_set():
            with suppress(OSError, HTTPException, ClusterError, ValueError):
                listed = self._api.request("GET", self._api.resource(kind).path())
                with self._lock:
                    self._objects[kind] = {_key(item): item for item in listed["items"]}
                since = listed["metadata"]["resourceVersion"]
                for event, item in self._api.watch(kind, seconds=7200, resourceVersion=since):
                    self._record(kind, event, item)
            self._closing.wait(0.5)

    def _record(self, kind, event, item):
        with self._lock:
            self._changes.append(Change(_revision(item), event, kind, _key(item)[1], item))
            if event == "DELETED":
                self._objects[kind].pop(_key(item), None)
            else:
                self._objects[kind][_key(item)] = item
        self.changed.set()
