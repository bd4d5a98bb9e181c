"""Measure how closely a tight plan is followed: by kube-scheduler with steering on and off, and by
tenon's own scheduler in the autoscaler's process.

The workload is a seeded mix of batch-sized Deployments, or the file given.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from collections import Counter
from copy import deepcopy
from pathlib import Path

from tools.demo import MANIFESTS, ROOT, read_nodes, running_tenon, tenon_environment
from tools.localcluster import Api, Cluster, Object, Options, eventually, load_manifests, run_main

TENON = ROOT / "build" / "tenon"
TARGET_SHARE = 0.99
MODES: dict[str, list[str]] = {
    "off": ["--steer-pods=false"],
    "on": [],
    "together": ["--scheduler-config", str(ROOT / "examples" / "scheduler" / "default.yaml")],
}


def generate(deployments: int = 100) -> list[Object]:
    pool, _, template = (item for path in MANIFESTS for item in load_manifests(path))
    pool["spec"].pop("limits", None)
    claim = pool["spec"]["template"]["spec"]
    claim["requirements"] = [r for r in claim["requirements"] if not r["key"].endswith("-cpu")]
    draw = random.Random(1)
    items = [pool]
    for index in range(deployments):
        deployment = deepcopy(template)
        spec, labels = deployment["spec"], {"app": f"app{index}"}
        cpu = draw.choice([1, 2, 4, 4, 8, 16])
        requests = {"cpu": str(cpu), "memory": f"{cpu * draw.choice([1, 2, 4, 4, 8])}Gi"}
        deployment["metadata"]["name"] = labels["app"]
        spec["replicas"] = draw.choice([1, 2, 3, 5, 10, 30])
        spec["selector"]["matchLabels"] = spec["template"]["metadata"]["labels"] = labels
        spec["template"]["spec"]["containers"][0]["resources"] = {"requests": requests}
        items.append(deployment)
    return items


def multiply(items: list[Object], times: int) -> list[Object]:
    """The workload with more replicas, and the node class that its pool names."""
    result = [item for item in load_manifests(MANIFESTS[0]) if item["kind"] == "EC2NodeClass"]
    for item in deepcopy(items):
        if item["kind"] == "Deployment":
            item["spec"]["replicas"] *= times
        result.append(item)
    return result


def plan_cost(items: list[Object], folder: Path, binary: Path = TENON) -> Object:
    path = folder / "workload.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    output = subprocess.check_output(
        [binary, "plan", "-f", path, "-o", "json"], env=tenon_environment()
    )
    return dict(json.loads(output)["cost"])


def follow_up(api: Api, log: str) -> tuple[int, float, int]:
    """Seats given out, the share of them that their pods took, and the nodes beyond the plan.

    A Deployment's seats on a node are the most that any plan booked there, by tenon's debug log.
    A node is beyond the plan if its launch gave some Deployment more seats than it has pods.
    """
    nodes = {c["metadata"]["name"]: c["status"].get("nodeName") for c in api.list("NodeClaim")}
    owners: dict[str, str] = {}
    actual: Counter[tuple[str, str]] = Counter()
    for pod in api.list("Pod", "default"):
        owner = pod["metadata"]["ownerReferences"][0]["name"]
        owners["default/" + pod["metadata"]["name"]] = owner
        actual[owner, pod["spec"].get("nodeName")] += 1

    unseated = Counter(owners.values())
    planned: Counter[tuple[str, str]] = Counter()
    launching, extra = None, set()
    for line in map(json.loads, log.splitlines()):
        if line["message"] == "creating NodeClaim":
            launching = line["NodeClaim"]
        elif line["message"] == "booking seats":
            owner = owners[line["Pod"]]
            place = owner, nodes.get(line["host"], line["host"])
            more = max(0, int(line["seats"]) - planned[place])
            planned[place] += more
            unseated[owner] -= more
            if line["host"] == launching and more and unseated[owner] < 0:
                extra.add(launching)
    return planned.total(), (planned & actual).total() / planned.total(), len(extra)


def bring_up(items: list[Object], mode: str, boot_time: str, binary: Path) -> bool:
    """Print one row of figures. Returns whether the plan came true."""
    pods = sum(item["spec"]["replicas"] for item in items if item["kind"] == "Deployment")
    flags = (*MODES[mode], "--sim-boot-time", boot_time, "--log-level", "debug")
    options = Options(scheduler=mode != "together")
    with Cluster(options) as cluster, running_tenon(binary, cluster, *flags) as tenon:

        def all_ready() -> bool:
            tenon.require_running()
            time.sleep(2)
            deployments = cluster.api.list("Deployment", "default")
            return bool(sum(d["status"].get("readyReplicas", 0) for d in deployments) == pods)

        cost = plan_cost(items, cluster.folder, binary)
        started = time.monotonic()
        cluster.api.apply_all(*items)
        eventually(all_ready, f"{pods} ready pods", timeout=120 + pods / 5)
        seconds = time.monotonic() - started
        nodes = read_nodes(cluster.api)
        price = sum(node.price for node in nodes)
        seats, share, extra = follow_up(cluster.api, tenon.log())
        print(
            f"{mode:8} {pods:5} {seats:6} {len(nodes):6} {extra:6} "
            f"{share:7.1%} {price:8.2f} "
            f"{price / cost['launch'] - 1:+10.1%} {price / cost['lowerBound'] - 1:+11.1%} "
            f"{seconds:8.0f}",
            flush=True,
        )
        return share >= TARGET_SHARE and not extra


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", type=Path, help="a NodePool and its workloads")
    parser.add_argument("--times", type=int, default=1, help="multiplies the replicas")
    parser.add_argument("--steering", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--tenon", type=Path, default=TENON, help="the binary")
    parser.add_argument("--boot-time", default="10s", help="nodes vary by a quarter of this")
    args = parser.parse_args()
    items = multiply(load_manifests(args.file) if args.file else generate(), args.times)
    for pool in (item for item in items if item["kind"] == "NodePool"):
        pool["spec"]["disruption"] = {"consolidateAfter": "Never"}  # it would mend a poor packing
    print("steering  pods  seats  nodes  extra   taken   $/hour  over plan  over bound  seconds")
    results = {mode: bring_up(items, mode, args.boot_time, args.tenon) for mode in args.steering}
    if not results.get("together", True):
        sys.exit(f"together: the target is {TARGET_SHARE:.0%} and no node beyond the plan")


if __name__ == "__main__":
    run_main(main)
