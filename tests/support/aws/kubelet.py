"""Stands in for the kubelets of Bottlerocket instances, which it configures from user data."""

import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor

from support.kubelet import Heartbeats, ready, serve_pods
from support.manifests import manifest

from .cloud import REGION, provider_id, user_data


class Kubelets:
    """Registers a Ready Node for each instance, runs its pods and finishes their deletion."""

    def __init__(self, api, aws):
        self._api, self._aws = api, aws
        self._heartbeats = Heartbeats(api)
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
            serve_pods(self._api)

    def _keep_alive(self, instance):
        name = node_name(instance)
        if name not in self._heartbeats:
            self._api.create(_node(instance))
        self._heartbeats.renew(name)


def node_name(instance):
    return f"{instance['InstanceId']}.{REGION}.compute.internal"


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
    status = {"capacity": capacity, "allocatable": capacity | usable, "conditions": [ready()]}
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
