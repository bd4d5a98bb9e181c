"""Runs a real Karpenter that was built with its kwok provider, and stands in for kwok."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tools.demo import tenon_environment
from tools.kubelet import Heartbeats, ready, serve_pod
from tools.localcluster import Api, ApiError, Cluster, Follower, Object, Ports, Process
from tools.status import is_deleting, is_true

WRITERS = 32


def start_karpenter(
    binary: Path, cluster: Cluster, ports: Ports, log_path: Path, *flags: str
) -> Process:
    settings = {
        "KUBECONFIG": str(cluster.kubeconfig),
        "LEADER_ELECTION_NAMESPACE": "default",
        "METRICS_PORT": str(ports.take()),
        "HEALTH_PROBE_PORT": str(ports.take()),
    }
    return Process([binary, *flags], log_path, tenon_environment() | settings)


class Kwok:
    """Keeps every Node Ready, runs its pods and finishes their deletion.

    It acts on watches and writes on many connections, so that a benchmark does not wait for it.
    """

    def __init__(self, api: Api) -> None:
        self._api = api
        self._own = threading.local()
        self._connections: list[Api] = []
        self._writers = ThreadPoolExecutor(WRITERS, initializer=self._connect)
        self._failure: BaseException | None = None
        self._stopping = threading.Event()
        self._nodes: set[str] = set()
        self._served: dict[str, bool] = {}  # by a pod's UID, whether it was being deleted
        self._followers = [
            Follower(api, "Node", self._on_node),
            Follower(api, "Pod", self._on_pod, fieldSelector="spec.nodeName!="),
        ]
        self._submit(self._beat)

    def require_running(self) -> None:
        if self._failure:
            raise self._failure
        for follower in self._followers:
            follower.require_running()

    def close(self) -> None:
        self._stopping.set()
        for follower in self._followers:
            follower.close()
        self._writers.shutdown(cancel_futures=True)
        for connection in self._connections:
            connection.close()
        self.require_running()

    def _connect(self) -> None:
        self._own.api = self._api.with_own_connection()
        self._connections.append(self._own.api)

    def _submit(self, write: Callable[[Api], object]) -> None:
        def run() -> None:
            try:
                write(self._own.api)
            except ApiError as error:
                if error.code not in (404, 409):  # the object has gone, or its name is reused
                    raise

        def note(done: Future[None]) -> None:
            if not done.cancelled() and done.exception():
                self._failure = done.exception()

        with suppress(RuntimeError):  # it is closing
            self._writers.submit(run).add_done_callback(note)

    def _beat(self, api: Api) -> None:
        heartbeats = Heartbeats(api)
        while not self._stopping.wait(1):
            for name in self._nodes.copy():
                with suppress(ApiError):
                    heartbeats.renew(name)

    def _on_node(self, node: Object, exists: bool) -> None:
        name = node["metadata"]["name"]
        is_new = name not in self._nodes
        (self._nodes.add if exists else self._nodes.discard)(name)
        # A Node without conditions that is not new is one whose write is still under way.
        if exists and not is_true(node) and (is_new or node["status"].get("conditions")):
            status = {"status": {"conditions": [ready()]}}
            self._submit(lambda api: api.patch("Node", name, status, subresource="status"))

    def _on_pod(self, pod: Object, exists: bool) -> None:
        uid = pod["metadata"]["uid"]
        if not exists:
            self._served.pop(uid, None)
        elif self._served.get(uid) != is_deleting(pod):
            self._served[uid] = is_deleting(pod)
            self._submit(lambda api: serve_pod(api, pod))
