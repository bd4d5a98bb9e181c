"""Nodes that have been running for a while, and a reader of the commands planned for them."""

from support.manifests import class_ref, manifest
from support.scheduling import CAPACITY, FAMILY, HOST, TYPE, ZONE, A, pool, running, with_metadata

LONG_AGO = "2026-01-01T00:00:00Z"
ALLOCATABLE = {
    "c5.large": ("1930m", "3114Mi"),
    "c5.xlarge": ("3920m", "6584Mi"),
    "c5.2xlarge": ("7910m", "14162Mi"),
    "c5.4xlarge": ("15890m", "27381Mi"),
    "m5.xlarge": ("3920m", "14162Mi"),
}


def disruptable(*requirements, nodes="100%", policy="WhenEmptyOrUnderutilized", **fields):
    rules = {"consolidateAfter": "0s", "consolidationPolicy": policy, "budgets": [{"nodes": nodes}]}
    return pool(*requirements, disruption=rules, **fields)


def machine(name, kind, *pods, zone=A, capacity="on-demand", marks=("Consolidatable",)):
    """A claim, its Node and its pods. Each pod is (controller, cpu) or (controller, cpu, spec)."""
    labels = {TYPE: kind, FAMILY: kind.split(".")[0], ZONE: zone, CAPACITY: capacity}
    labels["karpenter.sh/nodepool"] = "default"
    room = dict(zip(("cpu", "memory"), ALLOCATABLE[kind], strict=True), pods=29)
    stages = ["Launched", "Registered", "Initialized", "Ready", *marks]
    conditions = [{"type": s, "status": "True", "lastTransitionTime": LONG_AGO} for s in stages]
    status = {"capacity": room, "allocatable": room, "conditions": conditions}
    spec = {"nodeClassRef": class_ref(), "requirements": [], "expireAfter": "Never"}
    claim = manifest(
        "karpenter.sh/v1", "NodeClaim", name, spec=spec, status=status | {"providerID": name}
    )
    node = manifest("v1", "Node", name, spec={"providerID": name}, status=status)
    joined = {HOST: name, "karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"}
    yield with_metadata(claim, labels=labels)
    yield with_metadata(node, labels=labels | joined)
    for index, (app, cpu, *extra) in enumerate(pods):
        owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": app, "uid": app}
        made = running(f"{app}-{name}-{index}", name, app, cpu=cpu, **(extra[0] if extra else {}))
        yield with_metadata(made, ownerReferences=[owner | {"controller": True}])


def moves(commands):
    return [(c["nodes"], sorted(r["instanceType"] for r in c["replacements"])) for c in commands]
