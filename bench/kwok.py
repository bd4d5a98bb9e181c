"""Turns a workload for EC2 into one for Karpenter's kwok provider, with the same types on sale."""

import json
import subprocess
from copy import deepcopy
from pathlib import Path

from bench.workloads import ZONE, manifest
from tools.demo import tenon_environment
from tools.localcluster import ClusterError, Object

CLASS_REF = {"group": "karpenter.kwok.sh", "kind": "KWOKNodeClass", "name": "default"}
CAPACITY_TYPE = "karpenter.sh/capacity-type"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
# The provider takes this much off every type.
RESERVED_CPU_MILLI, RESERVED_MIB = 100, 10


def admits(requirement: Object, labels: dict[str, str]) -> bool:
    value, values = labels.get(requirement["key"]), requirement.get("values", [])
    match requirement["operator"]:
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case "Gt":
            return value is not None and int(value) > int(values[0])
        case "Lt":
            return value is not None and int(value) < int(values[0])
    raise ClusterError(f"NodePool: the operator {requirement['operator']} is not supported here")


def convert_type(item: Object, requirements: list[Object]) -> Object:
    """One of `tenon catalog`'s types, with the on-demand offerings that the requirements admit."""
    offerings = []
    for offering in item["offerings"]:
        place = {ZONE: offering["zone"], CAPACITY_TYPE: offering["capacityType"]}
        labels = item["labels"] | offering.get("labels", {}) | place | {INSTANCE_TYPE: item["name"]}
        if place[CAPACITY_TYPE] == "on-demand" and all(admits(r, labels) for r in requirements):
            terms = [{"key": k, "operator": "In", "values": [v]} for k, v in place.items()]
            offerings.append({"Price": item["price"], "Available": True, "Requirements": terms})
    return {
        "name": item["name"],
        "architecture": item["labels"]["kubernetes.io/arch"],
        "operatingSystems": ["linux"],
        "offerings": offerings,
        "resources": item["resources"]
        | {
            "cpu": f"{item['cpuMilli'] + RESERVED_CPU_MILLI}m",
            "memory": f"{item['memoryMiB'] + RESERVED_MIB}Mi",
            "pods": str(item["pods"]),
        },
    }


def only_pool(items: list[Object]) -> Object:
    pools = [item for item in items if item["kind"] == "NodePool"]
    if len(pools) != 1:
        raise ClusterError(f"the workload must have one NodePool, and has {len(pools)}")
    return pools[0]


def instance_types(tenon: Path, items: list[Object]) -> list[Object]:
    """The built-in types that the workload's pool admits, as an instance-types file lists them."""
    requirements = only_pool(items)["spec"]["template"]["spec"]["requirements"]
    output = subprocess.check_output([tenon, "catalog", "-o", "json"], env=tenon_environment())
    types = (convert_type(item, requirements) for item in json.loads(output)["instanceTypes"])
    return [item for item in types if item["offerings"]]


def on_kwok(items: list[Object], boot_time: str) -> list[Object]:
    """kwok's types lack AWS's labels, so `instance_types` has applied the pool's requirements."""
    pool = deepcopy(only_pool(items))
    on_demand = {"key": CAPACITY_TYPE, "operator": "In", "values": ["on-demand"]}
    pool["spec"]["template"]["spec"] |= {"nodeClassRef": CLASS_REF, "requirements": [on_demand]}
    spec = {"nodeRegistrationDelay": boot_time}
    node_class = manifest(f"{CLASS_REF['group']}/v1alpha1", "KWOKNodeClass", "default", spec=spec)
    others = [item for item in items if item["kind"] not in ("NodePool", "EC2NodeClass")]
    return [node_class, pool, *others]
