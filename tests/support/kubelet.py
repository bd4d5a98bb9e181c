"""What simulated kubelets that poll need."""

from contextlib import suppress

from tools.kubelet import Heartbeats as Heartbeats
from tools.kubelet import now as now
from tools.kubelet import ready as ready
from tools.kubelet import serve_pod
from tools.localcluster import ApiError


def serve_pods(api):
    """Run the pods that have been bound, and finish the deletion of those that are going."""
    for pod in api.list("Pod", fieldSelector="spec.nodeName!="):
        with suppress(ApiError):  # it may have gone meanwhile
            serve_pod(api, pod)
