"""Runs a real Karpenter that was built with its kwok provider, and stands in for kwok."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tools.localcluster import ApiError, Process

from .fleet import name_of
from .kubelet import Heartbeats, ready, serve_pods
from .manifests import is_true
from .tenon import clean_environment


def start_karpenter(binary, cluster, ports, log_path):
    settings = {
        "KUBECONFIG": cluster.kubeconfig,
        "LEADER_ELECTION_NAMESPACE": "default",
        "METRICS_PORT": ports.take(),
        "HEALTH_PROBE_PORT": ports.take(),
    }
    return Process([binary], log_path, clean_environment(settings))


class Kwok:
    """Keeps every Node Ready, runs its pods and finishes their deletion."""

    def __init__(self, api):
        self._api = api
        self._stopping = threading.Event()
        self._running = ThreadPoolExecutor().submit(self._run)

    def close(self):
        self._stopping.set()
        self._running.result()

    def _run(self):
        heartbeats = Heartbeats(self._api)
        while not self._stopping.wait(0.25):
            for node in self._api.list("Node"):
                # The Node may have gone meanwhile.
                with suppress(ApiError):
                    heartbeats.renew(name_of(node))
                    if not is_true(node):
                        status = {"status": {"conditions": [ready()]}}
                        self._api.patch("Node", name_of(node), status, subresource="status")
            serve_pods(self._api)
