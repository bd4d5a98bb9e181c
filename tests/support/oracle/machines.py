"""The instance types that random clusters use, and the nodes that requirements may launch."""

import csv
import itertools
from dataclasses import dataclass

from support.oracle.rules import MIB, Node, meets
from support.tenon import ROOT

TYPE = "node.kubernetes.io/instance-type"
ZONE = "topology.kubernetes.io/zone"
ARCH = "kubernetes.io/arch"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
POOL = "karpenter.sh/nodepool"
FAMILY = "karpenter.k8s.aws/instance-family"
CPU = "karpenter.k8s.aws/instance-cpu"
GPU_NAME = "karpenter.k8s.aws/instance-gpu-name"
RACK = "example.com/rack"
GPU = "nvidia.com/gpu"
ZONES = ["us-east-1a", "us-east-1b", "us-east-1c"]
RACKS = ["r1", "r2", "r3"]
FAMILIES = ["c5", "c6g", "c6i", "g4dn", "m5", "m6g", "m6i", "r5", "r6g", "t3"]
SPOT_SHARE = 0.4
# These generations have 28 attachments, of which the root disk and an interface take two.
MOST_VOLUMES = 26


@dataclass
class Type:
    price: float
    cpus: int
    labels: dict
    allocatable: dict


def _rows(path):
    with (ROOT / path).open() as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def _type(row, measured):
    labels = {TYPE: row["name"], ARCH: row["arch"], FAMILY: row["family"], CPU: row["cpu"]}
    if row["gpu-name"]:
        labels[GPU_NAME] = row["gpu-name"]
    allocatable = {
        "cpu": int(measured["cpu-milli"]),
        "memory": int(measured["memory-mib"]) * MIB,
        "pods": int(measured["pods"]),
        "ephemeral-storage": 17 * 1024 * MIB,
        GPU: int(row[GPU] or 0),
    }
    return Type(float(row["usd-per-hour"]), int(row["cpu"]), labels, allocatable)


def _types():
    measured = _rows("tests/data/ec2-allocatable.csv")
    return {
        name: _type(row, measured[name])
        for name, row in _rows("data/ec2-instance-types.csv").items()
        if name in measured and row["family"] in FAMILIES and int(row["cpu"]) <= 16
    }


TYPES = _types()


def price(node):
    share = SPOT_SHARE if node.labels[CAPACITY_TYPE] == "spot" else 1
    return TYPES[node.labels[TYPE]].price * share


def pool_requirements(pool):
    return pool["spec"]["template"]["spec"]["requirements"]


def launches(name, pool, requirements):
    """Every node that a claim of this pool with these requirements could become."""
    template = pool["spec"]["template"]
    fixed = template.get("metadata", {}).get("labels", {}) | {POOL: pool["metadata"]["name"]}
    has_rack = any(item["key"] == RACK for item in pool_requirements(pool))
    choices = [
        [kind.labels for kind in TYPES.values()],
        [{ZONE: zone} for zone in ZONES],
        [{CAPACITY_TYPE: "on-demand"}, {CAPACITY_TYPE: "spot"}],
        [{RACK: rack} for rack in RACKS] if has_rack else [{}],
    ]
    for choice in choices:
        keys = {key for labels in choice for key in labels}
        relevant = [item for item in requirements if item["key"] in keys]
        choice[:] = [labels for labels in choice if meets(labels, relevant)]
    taints = template["spec"].get("taints", [])
    return [
        Node(name, fixed | a | b | c | d, taints, TYPES[a[TYPE]].allocatable, MOST_VOLUMES)
        for a, b, c, d in itertools.product(*choices)
    ]


def all_launches(pools):
    return [
        node for pool in pools.values() for node in launches("new", pool, pool_requirements(pool))
    ]
