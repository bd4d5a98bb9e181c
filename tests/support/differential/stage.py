"""A control plane without controllers, on which two schedulers serve different names."""

import json
import threading
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPException

from support import chart
from support.differential.generate import priority_classes
from support.oracle.generate import NAMESPACES, named
from support.tenon import clean_environment, require_no_sanitizer_report
from tools.localcluster import ClusterError, Options, Process

# No controller would lift the taints and finalizers that these add.
NO_ADMISSION = "--disable-admission-plugins=TaintNodesByCondition,StorageObjectInUseProtection"
OPTIONS = Options(
    crds=(), controller_manager=False, scheduler=False, flags={"kube-apiserver": [NO_ADMISSION]}
)
STATUS_APART = ("PodDisruptionBudget", "PersistentVolume")
EPOCH = datetime(2020, 1, 1, tzinfo=UTC)
PATIENCE_SECONDS = 60


class Scheduler(Process):
    """kube-scheduler, or `tenon scheduler` as the chart's account, from the same configuration."""

    def __init__(self, command, cluster, folder, *flags, **fields):
        kubeconfig = cluster.kubeconfig
        if "scheduler" in command and "clientConnection" not in fields:
            values = chart.scheduler_values(fields.get("leaderElection", {}))
            kubeconfig = chart.account_kubeconfig(cluster, values)
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(kubeconfig), "qps": 1000, "burst": 1000},
            "leaderElection": {"leaderElect": False},
        }
        folder.mkdir(parents=True)
        path = folder / "config.json"
        path.write_text(json.dumps(config | fields))
        arguments = [f"--config={path}", "--secure-port=0", *flags]
        super().__init__([*command, *arguments], folder / "log", clean_environment())

    def close(self):
        self.stop()
        require_no_sanitizer_report(self.log())


class Stage:
    """`history` has every version of every pod, by UID, from one watch."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.api = cluster.api
        self.history = {}
        self._changed = threading.Condition()
        self._collections = {}
        for name, labels in NAMESPACES.items():
            self.api.apply(named("v1", "Namespace", name, {"labels": labels}))
        self.api.apply_all(*priority_classes())
        version = self.api.request("GET", "/api/v1/pods")["metadata"]["resourceVersion"]
        threading.Thread(target=self._follow, args=[version], daemon=True).start()

    def _follow(self, version):
        with suppress(OSError, HTTPException, ValueError, ClusterError):  # the server has gone
            while True:
                for _, pod in self.api.watch("Pod", None, 3600, resourceVersion=version):
                    version = pod["metadata"]["resourceVersion"]
                    with self._changed:
                        self.history.setdefault(pod["metadata"]["uid"], []).append(pod)
                        self._changed.notify_all()

    def versions(self, pod):
        return self.history.get(pod["metadata"]["uid"], [])

    def wait(self, check, seconds=PATIENCE_SECONDS):
        """The first true result of `check`, which runs whenever a pod changes, or a false one."""
        with self._changed:
            return self._changed.wait_for(check, seconds)

    def create(self, item):
        made = self.api.create(item)
        name, namespace = made["metadata"]["name"], made["metadata"].get("namespace")
        self._collections[self.api.resource(item["kind"]).path(namespace)] = None
        if item["kind"] in STATUS_APART and "status" in item:
            self.api.patch(item["kind"], name, {"status": item["status"]}, namespace, "status")
        return made

    def put_node(self, node):
        name = node["metadata"]["name"]
        if not self.api.get("Node", name):
            self.create(node)
            return
        for subresource in ("", "status"):
            self.api.request("PUT", self.api.resource("Node").path(None, name, subresource), node)

    def start(self, pod, second):
        """Play the kubelet. With start times that all differ, preemption has no ties."""
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        started = f"{EPOCH + timedelta(seconds=second):%Y-%m-%dT%H:%M:%SZ}"
        status = {"phase": "Running", "startTime": started}
        self.api.patch("Pod", name, {"status": status}, namespace, "status")

    def remove(self, pod, grace=0):
        metadata = pod["metadata"]
        self.api.delete(
            "Pod", metadata["name"], metadata["namespace"], gracePeriodSeconds=str(grace)
        )

    def clear(self):
        for path in self._collections:
            if path.endswith("/services"):  # the API server's own must stay
                query = {"fieldSelector": "metadata.name!=kubernetes"}
                self.api.request("DELETE", path, None, query)
            else:
                options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
                self.api.request("DELETE", path, options)
        self._collections.clear()
        self.history.clear()
