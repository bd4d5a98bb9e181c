"""Seeded workloads for the benchmarks, as lists of manifests."""

import random
from typing import Any

Manifest = dict[str, Any]

ZONE = "topology.kubernetes.io/zone"
HOSTNAME = "kubernetes.io/hostname"


def manifest(api_version: str, kind: str, name: str, **fields: object) -> Manifest:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def pod_template(name: str, cpu_milli: int, memory_mib: int) -> Manifest:
    requests = {"cpu": f"{cpu_milli}m", "memory": f"{memory_mib}Mi"}
    container = {"name": "app", "image": "app", "resources": {"requests": requests}}
    return {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}


def workload(kind: str, name: str, template: Manifest, **spec: int) -> Manifest:
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template, **spec},
    }


def platform() -> list[Manifest]:
    """An on-demand pool of general-purpose types, and two DaemonSets."""
    requirements = [
        {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]},
        {"key": "kubernetes.io/arch", "operator": "In", "values": ["amd64"]},
        {"key": "karpenter.k8s.aws/instance-category", "operator": "In", "values": list("cmr")},
        {"key": "karpenter.k8s.aws/instance-generation", "operator": "Gt", "values": ["2"]},
    ]
    class_ref = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
    pool = {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": "default"},
        "spec": {"template": {"spec": {"nodeClassRef": class_ref, "requirements": requirements}}},
    }
    return [
        pool,
        workload("DaemonSet", "network", pod_template("network", 150, 200)),
        workload("DaemonSet", "logs", pod_template("logs", 100, 200)),
    ]


def constrain(template: Manifest, kind: int) -> None:
    """Add nothing, a spread by zone or by host, an affinity by zone or a shared anti-affinity."""
    labels, spec = template["metadata"]["labels"], template["spec"]
    own: Manifest = {"labelSelector": {"matchLabels": dict(labels)}}
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    if kind in (1, 2):
        key = ZONE if kind == 1 else HOSTNAME
        spread = {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": "DoNotSchedule", **own}
        spec["topologySpreadConstraints"] = [spread]
    elif kind == 3:
        spec["affinity"] = {"podAffinity": {required: [{"topologyKey": ZONE, **own}]}}
    elif kind == 4:
        labels["alone"] = "yes"
        term = {"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"alone": "yes"}}}
        spec["affinity"] = {"podAntiAffinity": {required: [term]}}


def mixed(pods: int) -> list[Manifest]:
    """Deployments of 50 replicas, a fifth with each kind of constraint."""
    rng = random.Random(1)
    manifests = platform()
    for index in range(pods // 50):
        name = f"app{index}"
        cpu = rng.choice([100, 250, 500, 1000, 1500])
        template = pod_template(name, cpu, rng.choice([100, 256, 512, 1024, 2048, 4096]))
        constrain(template, index % 5)
        manifests.append(workload("Deployment", name, template, replicas=50))
    return manifests


def distinct(pods: int) -> list[Manifest]:
    """Pods of which no two have the same requests."""
    sizes = random.Random(1).sample(range(4000 * 16000), pods)
    return platform() + [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": f"pod{index}"},
            "spec": pod_template("", 50 + size % 4000, 64 + size // 4000)["spec"],
        }
        for index, size in enumerate(sizes)
    ]
