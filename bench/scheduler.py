"""Measure `tenon scheduler` and kube-scheduler side by side, each on a fresh control plane.

The nodes and pods exist before the scheduler starts. The clock stops when the last pod is bound;
CPU and memory are read once the Events have been written too.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tools.demo import ROOT
from tools.localcluster import Api, Cluster, Object, Options, Process, eventually, run_main

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
REPLICAS = 50
CPU_TARGET = 20
MEMORY_TARGET = 5
# No controller would lift the taint that this adds.
NO_TAINTS = {"kube-apiserver": ["--disable-admission-plugins=TaintNodesByCondition"]}


def node(index: int) -> Object:
    name = f"node-{index:05}"
    labels = {HOSTNAME: name, ZONE: f"zone-{index % 3}", "kubernetes.io/os": "linux"}
    room = {"cpu": "16", "memory": "64Gi", "pods": "110"}
    ready = [{"type": "Ready", "status": "True"}]
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": {"allocatable": room, "capacity": room, "conditions": ready},
    }


def pod(name: str, app: int, cpu: str = "", **spec: object) -> Object:
    requests = {"cpu": cpu or f"{250 * (1 + app % 7)}m", "memory": f"{256 * (1 + app % 11)}Mi"}
    container = {"name": "main", "image": f"app-{app}:1", "resources": {"requests": requests}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "labels": {"app": f"app-{app}"}},
        "spec": {"containers": [container], **spec},
    }


def own_pods(app: int, key: str) -> Object:
    return {"topologyKey": key, "labelSelector": {"matchLabels": {"app": f"app-{app}"}}}


def replicas(count: int) -> Iterator[tuple[str, int]]:
    return ((f"pod-{index:05}", index // REPLICAS) for index in range(count))


def half_spread(_nodes: int, pods: int) -> Iterator[Object]:
    for name, app in replicas(pods):
        rule = own_pods(app, ZONE) | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
        yield pod(name, app, topologySpreadConstraints=[rule] if app % 2 else [])


def anti_affine(_nodes: int, pods: int) -> Iterator[Object]:
    for name, app in replicas(pods):
        rule = {"requiredDuringSchedulingIgnoredDuringExecution": [own_pods(app, HOSTNAME)]}
        yield pod(name, app, affinity={"podAntiAffinity": rule})


def preempting(nodes: int, pods: int) -> Iterator[Object]:
    """Four pods fill each node, and each newcomer needs the room of two."""
    metadata = {"name": "urgent"}
    yield {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": metadata,
        "value": 1000,
    }
    for index in range(4 * nodes):
        host = node(index // 4)["metadata"]["name"]
        yield pod(f"filler-{index}", 0, "4", nodeName=host, terminationGracePeriodSeconds=0)
    for name, app in replicas(pods):
        yield pod(name, app + 1, "8", priorityClassName="urgent")


@dataclass(frozen=True)
class Case:
    nodes: int
    pods: int
    objects: Callable[[int, int], Iterator[Object]]


CASES = {
    "spread": Case(2000, 5000, half_spread),
    "large": Case(5000, 5000, half_spread),
    "anti-affinity": Case(2000, 2000, anti_affine),
    "preemption": Case(500, 500, preempting),
}


@dataclass(frozen=True)
class Figures:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    server_cpu_seconds: float
    events: int


def count(api: Api, kind: str) -> int:
    page = api.request("GET", api.resource(kind).path("default"), None, {"limit": "1"})
    return len(page["items"]) + int(page["metadata"].get("remainingItemCount", 0))


def wait_until_bound(api: Api, scheduler: Process, last: str) -> None:
    """Lists only after the last pod is bound, so as not to load the server."""

    def all_bound() -> bool:
        scheduler.require_running()
        if "nodeName" not in (api.get("Pod", last) or {})["spec"]:
            return False
        return not api.list("Pod", fieldSelector="spec.nodeName=", resourceVersion="0")

    eventually(all_bound, "every pod to be bound", timeout=1800)


def settled_events(api: Api) -> int:
    before, now = -1, count(api, "Event")
    while now != before:
        time.sleep(1)
        before, now = now, count(api, "Event")
    return now


def write_config(cluster: Cluster) -> Path:
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(cluster.kubeconfig), "qps": 5000, "burst": 5000},
        "leaderElection": {"leaderElect": False},
    }
    path = cluster.folder / "scheduler.json"
    path.write_text(json.dumps(config))
    return path


def measure(case: Case, tenon: Path | None) -> Figures:
    """Of kube-scheduler, unless given tenon's path."""
    options = Options(crds=(), controller_manager=False, scheduler=False, flags=NO_TAINTS)
    with Cluster(options) as cluster:
        api = cluster.api
        for item in [*map(node, range(case.nodes)), *case.objects(case.nodes, case.pods)]:
            last = api.create(item)["metadata"]["name"]

        def server_cpu_seconds() -> float:
            return sum(process.cpu_seconds() for process in cluster.processes.values())

        program = [str(tenon), "scheduler"] if tenon else [str(cluster.programs["kube-scheduler"])]
        command = [*program, f"--config={write_config(cluster)}", "--secure-port=0"]
        server_before, started = server_cpu_seconds(), time.monotonic()
        scheduler = Process(command, cluster.folder / "scheduler.log", {"PATH": os.environ["PATH"]})
        try:
            wait_until_bound(api, scheduler, last)
            seconds = time.monotonic() - started
            events = settled_events(api)
            server = server_cpu_seconds() - server_before
            return Figures(
                seconds, scheduler.cpu_seconds(), scheduler.peak_rss_mib(), server, events
            )
        finally:
            scheduler.kill()


def report(name: str, case: Case, tenon: Path | None) -> Figures:
    found = measure(case, tenon)
    print(
        f"{name:14} {case.nodes:5} {case.pods:5} {'tenon' if tenon else 'kube-scheduler':14} "
        f"{found.seconds:8.1f} {found.cpu_seconds:7.2f} {found.peak_mib:7.1f} "
        f"{found.server_cpu_seconds:13.1f} {found.events:7}",
        flush=True,
    )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--scale", type=float, default=1, help="multiplies nodes and pods")
    parser.add_argument("--tenon", type=Path, default=ROOT / "build" / "tenon")
    parser.add_argument("--alone", action="store_true", help="leave kube-scheduler out")
    args = parser.parse_args()
    if not args.scale > 0:
        parser.error("--scale must be above 0")
    print(
        "case           nodes  pods scheduler       seconds   CPU s     MiB  server CPU s  Events"
    )
    missed = False
    for name in args.cases:
        full = CASES[name]
        nodes, pods = (max(3, round(size * args.scale)) for size in (full.nodes, full.pods))
        case = Case(nodes, pods, full.objects)
        ours = report(name, case, args.tenon)
        if args.alone:
            continue
        theirs = report(name, case, None)
        cpu = theirs.cpu_seconds / max(ours.cpu_seconds, 0.01)
        memory = theirs.peak_mib / ours.peak_mib
        print(
            f"{name:14} kube-scheduler takes {cpu:.1f} times the CPU, {memory:.1f} times the memory"
        )
        missed |= case == CASES["spread"] and (cpu < CPU_TARGET or memory < MEMORY_TARGET)
    if missed:
        sys.exit(
            f"spread: the targets are {CPU_TARGET} times the CPU, {MEMORY_TARGET} times the memory"
        )


if __name__ == "__main__":
    run_main(main)
