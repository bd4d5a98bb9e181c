"""Builders of a cluster that has been running for a while: a pool, its machines, their pods."""

from . import manifests
from .manifests import manifest, requirement

NOW = "2026-06-01T12:00:00Z"
EARLIER = "2026-05-30T00:00:00Z"
RECENTLY = "2026-06-01T11:55:00Z"
DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"


def pool(annotations=None, types=("m5.large", "m5.xlarge"), **disruption):
    requirements = [
        requirement("node.kubernetes.io/instance-type", "In", *types),
        requirement("karpenter.sh/capacity-type", "In", "on-demand"),
    ]
    disruption = {"consolidateAfter": "0s", "budgets": [{"nodes": "100%"}]} | disruption
    result = manifests.node_pool(requirements=requirements, disruption=disruption)
    result["metadata"]["annotations"] = annotations or {}
    return result


def condition(name, status="True", since=EARLIER):
    return {"type": name, "status": status, "reason": name, "lastTransitionTime": since}


def machine(name="n1", marks=("Consolidatable",), labels=None, ready=None, **spec):
    """A NodeClaim and its Node."""
    labels = {
        "node.kubernetes.io/instance-type": "m5.xlarge",
        "topology.kubernetes.io/zone": "us-east-1a",
        "karpenter.sh/capacity-type": "on-demand",
        "karpenter.sh/nodepool": "default",
        "karpenter.sh/registered": "true",
        "karpenter.sh/initialized": "true",
    } | (labels or {})
    room = {"capacity": {"cpu": "3920m", "memory": "14162Mi", "pods": "58"}}
    claim = manifests.node_claim(name, **spec)
    conditions = [condition(mark) for mark in ("Launched", "Registered", "Initialized", *marks)]
    claim["status"] = room | {"providerID": f"aws:///{name}", "conditions": conditions}
    node = manifest("v1", "Node", name, spec={"providerID": f"aws:///{name}"})
    node["status"] = room | {"conditions": [ready or condition("Ready")]}
    for item in (claim, node):
        item["metadata"] |= {"labels": labels, "creationTimestamp": EARLIER}
    return [claim, node]


def pod(name="web", node="n1", annotations=None, ready="True", **spec):
    result = manifests.pod(name, nodeName=node, **spec)
    result["metadata"] |= {"labels": {"app": "web"}, "annotations": annotations or {}}
    conditions = [condition("Ready", ready)]
    return result | {
        "status": {"phase": "Running", "startTime": RECENTLY, "conditions": conditions}
    }
