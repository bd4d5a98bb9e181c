"""Measure a full search for consolidations over a large, seeded cluster."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench import workloads
from bench.solver import TENON, run_plan
from bench.workloads import HOSTNAME, ZONE, Manifest
from tools.demo import tenon_environment

LONG_AGO = "2026-01-01T00:00:00Z"
PODS_PER_NODE = 30  # two of them belong to DaemonSets
REPLICAS = 28
RUNS = 3


@dataclass
class Case:
    name: str
    instance_type: str
    cpu_share: float
    budget: str


CASES = [
    Case("half empty", "m6a.4xlarge", 0.5, "10%"),
    Case("half empty", "m6a.4xlarge", 0.5, "100%"),
    Case("wrong type", "r6a.4xlarge", 0.97, "10%"),
    Case("wrong type", "r6a.4xlarge", 0.97, "100%"),
    Case("nearly full", "m5a.4xlarge", 0.93, "100%"),
]


def machine(name: str, zone: str, spec: Manifest) -> Iterator[Manifest]:
    labels = {
        "node.kubernetes.io/instance-type": spec["name"],
        "karpenter.k8s.aws/instance-category": spec["name"][0],
        "karpenter.k8s.aws/instance-generation": spec["name"][1],
        "karpenter.k8s.aws/ec2nodeclass": "default",
        "karpenter.sh/capacity-type": "on-demand",
        "karpenter.sh/nodepool": "default",
        "kubernetes.io/arch": "amd64",
        ZONE: zone,
    }
    room = {"cpu": f"{spec['cpuMilli']}m", "memory": f"{spec['memoryMiB']}Mi", "pods": spec["pods"]}
    stages = ["Launched", "Registered", "Initialized", "Ready", "Consolidatable"]
    conditions = [
        {"type": stage, "status": "True", "lastTransitionTime": LONG_AGO} for stage in stages
    ]
    class_ref = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
    status = {"capacity": room, "allocatable": room}
    yield {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodeClaim",
        "metadata": {"name": name, "labels": labels},
        "spec": {"nodeClassRef": class_ref, "requirements": [], "expireAfter": "Never"},
        "status": {"providerID": name, "nodeName": name, "conditions": conditions, **status},
    }
    joined = {HOSTNAME: name, "karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"}
    yield {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels | joined},
        "spec": {"providerID": name},
        "status": {"conditions": [{"type": "Ready", "status": "True"}], **status},
    }


def pod(owner_kind: str, template: Manifest, node: str) -> Manifest:
    owner = template["metadata"]["labels"]["app"]
    reference = {"apiVersion": "apps/v1", "kind": owner_kind, "name": owner, "uid": owner}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": f"{owner}-{node}",
            "ownerReferences": [{**reference, "controller": True}],
            **template["metadata"],
        },
        "spec": {"nodeName": node, **template["spec"]},
        "status": {"phase": "Running"},
    }


def cluster(case: Case, spec: Manifest, nodes: int) -> Iterator[Manifest]:
    """Each application has a pod on each of REPLICAS nodes; some spread by zone or by host."""
    rng = random.Random(1)
    pool, *daemons = workloads.platform()
    pool["spec"]["disruption"] = {"consolidateAfter": "0s", "budgets": [{"nodes": case.budget}]}
    yield from (pool, *daemons)
    templates: list[Manifest] = []
    for index in range(nodes):
        name = f"node-{index}"
        if index % REPLICAS == 0:
            sizes = [rng.choice([1, 2, 5, 10]) for _ in range(PODS_PER_NODE - len(daemons))]
            unit = (spec["cpuMilli"] - 250) * case.cpu_share / sum(sizes)
            templates = []
            for slot, size in enumerate(sizes):
                cpu = int(unit * size)
                template = workloads.pod_template(
                    f"app{index + slot}", cpu, int(cpu * rng.uniform(2.5, 4))
                )
                workloads.constrain(template, rng.choice([0, 0, 0, 1, 2]))
                templates.append(template)
        yield from machine(name, f"us-east-1{'abc'[index % 3]}", spec)
        yield from (pod("DaemonSet", daemon["spec"]["template"], name) for daemon in daemons)
        yield from (pod("ReplicaSet", template, name) for template in templates)


def write_cluster(path: Path, case: Case, nodes: int) -> float:
    """Return the cluster's price."""
    catalog = subprocess.run(
        [TENON, "catalog", "-o", "json"], capture_output=True, check=True, env=tenon_environment()
    )
    types = json.loads(catalog.stdout)["instanceTypes"]
    spec = next(item for item in types if item["name"] == case.instance_type)
    with path.open("w") as file:
        file.writelines(json.dumps(manifest) + "\n" for manifest in cluster(case, spec, nodes))
    return float(spec["price"] * nodes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=5000)
    nodes = parser.parse_args().nodes
    print(f"{nodes} nodes, {nodes * PODS_PER_NODE} pods")
    print(
        f"{'cluster':12} {'budget':>6} {'commands':>8} {'removed':>8} {'launched':>8} "
        f"{'saving':>7} {'search s':>8}"
    )
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "cluster.json"
        for case in CASES:
            price = write_cluster(path, case, nodes)
            plans = [run_plan(path).plan for _ in range(RUNS)]
            commands = plans[0]["disruptions"]
            print(
                f"{case.name:12} {case.budget:>6} {len(commands):8} "
                f"{sum(len(command['nodes']) for command in commands):8} "
                f"{sum(len(command['replacements']) for command in commands):8} "
                f"{sum(command['savings'] for command in commands) / price:7.1%} "
                f"{statistics.median(plan['solveSeconds'] for plan in plans):8.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
