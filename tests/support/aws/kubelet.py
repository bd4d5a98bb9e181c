"""Stands in for the kubelets of Bottlerocket instances, which it configures from user data."""

import threading
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

from support.manifests import manifest
from tools.localcluster import ApiError

from .cloud import REGION, provider_id, user_data

HEARTBEAT_SECONDS = 10


class Kubelets:
    """Registers a Ready Node for each instance, runs its pods and finishes their deletion."""

    def __init__(self, api, aws):
        self._api, self._aws = api, aws
        self._heartbeats = {}
        self._stopping = threading.Event()
        self._running = ThreadPoolExecutor().submit(self._run)

    def close(self):
        self._stopping.set()
        self._running.result()

    def _run(self):
        while not self._stopping.wait(0.25):
            for instance in self._aws.instances():
                if "bottlerocket" in instance.get("Image", {}).get("Name", ""):
                    self._keep_alive(instance)
            for pod in self._api.list("Pod", fieldSelector="spec.nodeName!="):
                # The pod may have gone meanwhile.
                with suppress(ApiError):
                    self._serve(pod)

    def _keep_alive(self, instance):
        name = node_name(instance)
        if name not in self._heartbeats:
            self._api.create(_node(instance))
        elif time.monotonic() < self._heartbeats[name] + HEARTBEAT_SECONDS:
            return
        self._heartbeats[name] = time.monotonic()
        spec = {"holderIdentity": name, "renewTime": _now("%S.%f")}
        lease = manifest("coordination.k8s.io/v1", "Lease", name, spec=spec)
        lease["metadata"]["namespace"] = "kube-node-lease"
        self._api.apply(lease)

    def _serve(self, pod):
        name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        if "deletionTimestamp" in pod["metadata"]:
            self._api.delete("Pod", name, namespace, gracePeriodSeconds="0")
        elif pod["status"]["phase"] == "Pending":
            status = {"phase": "Running", "conditions": [_ready()]}
            self._api.patch("Pod", name, {"status": status}, namespace, "status")


def node_name(instance):
    return f"{instance['InstanceId']}.{REGION}.compute.internal"


def _now(seconds="%S"):
    return datetime.now(UTC).strftime(f"%Y-%m-%dT%H:%M:{seconds}Z")


def _ready():
    return {"type": "Ready", "status": "True", "lastTransitionTime": _now()}


def _node(instance):
    settings = tomllib.loads(user_data(instance))["settings"]["kubernetes"]
    name = node_name(instance)
    taints = [
        {"key": key, "value": entry.partition(":")[0], "effect": entry.partition(":")[2]}
        for key, entries in settings.get("node-taints", {}).items()
        for entry in entries
    ]
    cpus = instance["Type"]["VCpuInfo"]["DefaultVCpus"]
    mib = int(instance["Type"]["MemoryInfo"]["SizeInMiB"] * 0.94)
    pods = settings.get("max-pods", 110)
    capacity = {"cpu": cpus, "memory": f"{mib}Mi", "pods": pods, "ephemeral-storage": "20Gi"}
    usable = {"cpu": f"{cpus * 1000 - 70}m", "memory": f"{mib - 355 - 11 * pods}Mi"}
    status = {"capacity": capacity, "allocatable": capacity | usable, "conditions": [_ready()]}
    spec = {"providerID": provider_id(instance), "taints": taints}
    node = manifest("v1", "Node", name, spec=spec, status=status)
    node["metadata"]["labels"] = settings.get("node-labels", {}) | {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": instance["Image"]["Architecture"].replace("x86_64", "amd64"),
        "node.kubernetes.io/instance-type": instance["InstanceType"],
        "topology.kubernetes.io/region": REGION,
        "topology.kubernetes.io/zone": instance["Placement"]["AvailabilityZone"],
    }
    return node
