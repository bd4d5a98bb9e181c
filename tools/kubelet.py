"""The work that every simulated kubelet does: heartbeats, and starting and ending pods."""

import time
from datetime import UTC, datetime

from tools.localcluster import Api, Object
from tools.status import is_deleting

HEARTBEAT_SECONDS = 10


def now(seconds: str = "%S") -> str:
    return datetime.now(UTC).strftime(f"%Y-%m-%dT%H:%M:{seconds}Z")


def ready(status: str = "True") -> Object:
    return {"type": "Ready", "status": status, "lastTransitionTime": now()}


class Heartbeats:
    """Renews Nodes' Leases, each no more often than it needs."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._last: dict[str, float] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._last

    def renew(self, name: str) -> None:
        if name in self._last and time.monotonic() < self._last[name] + HEARTBEAT_SECONDS:
            return
        self._last[name] = time.monotonic()
        lease = {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": {"name": name, "namespace": "kube-node-lease"},
            "spec": {"holderIdentity": name, "renewTime": now("%S.%f")},
        }
        self._api.apply(lease)


def serve_pod(api: Api, pod: Object) -> None:
    """Run a pod that has been bound, or finish its deletion."""
    name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
    if is_deleting(pod):
        api.delete("Pod", name, namespace, gracePeriodSeconds="0")
    elif pod["status"]["phase"] == "Pending":
        status = {"phase": "Running", "conditions": [ready()]}
        api.patch("Pod", name, {"status": status}, namespace, "status")
