"""The work that every simulated kubelet does: heartbeats, and starting and ending pods."""

import time
from contextlib import suppress
from datetime import UTC, datetime

from tools.localcluster import ApiError

from .manifests import manifest

HEARTBEAT_SECONDS = 10


def now(seconds="%S"):
    return datetime.now(UTC).strftime(f"%Y-%m-%dT%H:%M:{seconds}Z")


def ready(status="True"):
    return {"type": "Ready", "status": status, "lastTransitionTime": now()}


class Heartbeats:
    """Renews Nodes' Leases, each no more often than it needs."""

    def __init__(self, api):
        self._api = api
        self._last = {}

    def __contains__(self, name):
        return name in self._last

    def renew(self, name):
        if name in self._last and time.monotonic() < self._last[name] + HEARTBEAT_SECONDS:
            return
        self._last[name] = time.monotonic()
        spec = {"holderIdentity": name, "renewTime": now("%S.%f")}
        lease = manifest("coordination.k8s.io/v1", "Lease", name, spec=spec)
        lease["metadata"]["namespace"] = "kube-node-lease"
        self._api.apply(lease)


def serve_pods(api):
    """Run the pods that have been bound, and finish the deletion of those that are going."""
    for pod in api.list("Pod", fieldSelector="spec.nodeName!="):
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        # The pod may have gone meanwhile.
        with suppress(ApiError):
            if "deletionTimestamp" in pod["metadata"]:
                api.delete("Pod", name, namespace, gracePeriodSeconds="0")
            elif pod["status"]["phase"] == "Pending":
                status = {"phase": "Running", "conditions": [ready()]}
                api.patch("Pod", name, {"status": status}, namespace, "status")
