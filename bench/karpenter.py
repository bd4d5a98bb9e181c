"""Run tenon and Karpenter in turn on equal control planes, catalogs and workloads.

Each workload comes up from nothing, and is then scaled to a quarter. The scheduler is the stock
one. Karpenter must have been built with its kwok provider; without one, this is skipped.
"""

import argparse
import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import kwok, workloads
from bench.scale_in import replicas_of, scale
from bench.steering import TENON, generate
from tools.demo import running_tenon
from tools.karpenter import Kwok, start_karpenter
from tools.localcluster import (
    Api,
    Cluster,
    Follower,
    Object,
    Ports,
    Process,
    eventually,
    load_manifests,
    run_main,
)
from tools.status import is_deleting, is_disrupted, is_true

SHRINK_BY = 4
# Both spare a node for a while after its pods change, look every 10 s, and validate for 15 s.
STILL_SECONDS = 60
SEEDED: dict[str, Callable[[int], list[Object]]] = {
    "batch": lambda pods: workloads.platform() + generate(pods // 8)[1:],
    "mixed": workloads.mixed,
}
COLUMNS = (
    *("Workload", "Autoscaler", "All running", "Nodes", "Cost"),
    *("Still after", "Nodes then", "Cost then", "Evictions", "CPU", "Peak RSS"),
)


@dataclass(frozen=True)
class Contestant:
    process: Process
    require_running: Callable[[], None]


# Takes a cluster, and the flags that both programs understand.
Starter = Callable[[Cluster, list[str]], AbstractContextManager[Contestant]]


@contextmanager
def tenon(binary: Path, cluster: Cluster, flags: list[str]) -> Iterator[Contestant]:
    with running_tenon(binary, cluster, *flags, "--sim-boot-time=0s") as process:
        yield Contestant(process, process.require_running)


@contextmanager
def karpenter(binary: Path, cluster: Cluster, flags: list[str]) -> Iterator[Contestant]:
    every_core = f"--cpu-requests={1000 * len(os.sched_getaffinity(0))}"
    with closing(Ports()) as ports, closing(Kwok(cluster.api)) as kubelets:
        log_path = cluster.folder / "karpenter.log"
        process = start_karpenter(binary, cluster, ports, log_path, *flags, every_core)

        def require_running() -> None:
            process.require_running()
            kubelets.require_running()

        try:
            yield Contestant(process, require_running)
        finally:
            process.kill()


class Scoreboard:
    """What the cluster holds, by watches. Only the Deployments' pods count."""

    def __init__(self, api: Api, prices: dict[str, float]) -> None:
        self.evictions = 0
        self.changed = time.monotonic()  # when a claim last came, went or was condemned
        self._pod_changed = self.changed
        self._prices = prices
        self._pods: dict[str, bool] = {}  # whether each is Ready
        self._claims: dict[str, Object] = {}
        self.followers = [
            Follower(api, "Pod", self._on_pod),
            Follower(api, "NodeClaim", self._on_claim),
        ]

    def runs(self, pods: int) -> bool:
        found = list(self._pods.values())
        return len(found) == pods and all(found)

    def is_still(self) -> bool:
        steady = all(is_true(c) and not is_disrupted(c) for c in list(self._claims.values()))
        return steady and time.monotonic() >= max(self.changed, self._pod_changed) + STILL_SECONDS

    def bill(self) -> list[str]:
        """Nodes and their price. Of a replacement under way, only the new side counts."""
        kept = [claim for claim in list(self._claims.values()) if not is_disrupted(claim)]
        types = [claim["metadata"]["labels"].get(kwok.INSTANCE_TYPE) for claim in kept]
        prices = [self._prices[name] for name in types if name]
        return [str(len(prices)), f"{sum(prices):.2f}"]

    def _on_pod(self, pod: Object, exists: bool) -> None:
        if all(
            owner["kind"] != "ReplicaSet" for owner in pod["metadata"].get("ownerReferences", [])
        ):
            return
        self._pod_changed = time.monotonic()
        if exists and not is_deleting(pod):
            self._pods[pod["metadata"]["uid"]] = is_true(pod)
        elif self._pods.pop(pod["metadata"]["uid"], None) is not None:
            self.evictions += is_true(pod, "DisruptionTarget")

    def _on_claim(self, claim: Object, exists: bool) -> None:
        name = claim["metadata"]["name"]
        before = self._claims.get(name)
        if not before or not exists or is_disrupted(before) != is_disrupted(claim):
            self.changed = time.monotonic()
        if exists:
            self._claims[name] = claim
        else:
            self._claims.pop(name, None)


def shrunk(items: list[Object]) -> list[Object]:
    result = deepcopy(items)
    for item in result:
        if item["kind"] == "Deployment":
            item["spec"]["replicas"] = math.ceil(item["spec"]["replicas"] / SHRINK_BY)
    return result


def race(
    api: Api, contestant: Contestant, board: Scoreboard, items: list[Object], cap: float
) -> list[str]:
    """Returns the cells of a row, from "All running" on."""

    def wait(done: Callable[[], object], what: str, timeout: float) -> None:
        def check() -> object:
            contestant.require_running()
            for follower in board.followers:
                follower.require_running()
            return done()

        eventually(check, what, timeout)

    node_class, pool, *rest = items
    api.apply_all(node_class, pool)
    name = pool["metadata"]["name"]
    wait(lambda: is_true(api.get("NodePool", name) or {}), "the NodePool to be Ready", 300)

    pods, started = sum(replicas_of(items).values()), time.monotonic()
    api.apply_all(*rest)
    wait(lambda: board.runs(pods), f"{pods} running pods", 600 + pods / 2)
    cells = [f"{time.monotonic() - started:.0f} s", *board.bill()]

    fewer = sum(replicas_of(shrunk(items)).values())
    started = board.changed = time.monotonic()
    scale(api, shrunk(items))

    def rests() -> bool:
        return board.runs(fewer) and board.is_still()

    def is_late() -> bool:
        return max(board.changed, time.monotonic() - 2 * STILL_SECONDS) > started + cap

    wait(lambda: rests() or is_late(), "the cap", cap + 4 * STILL_SECONDS)
    cells += [f"{board.changed - started:.0f} s" if rests() else f"Not in {cap:.0f} s"]
    cells += [*board.bill(), str(board.evictions), f"{contestant.process.cpu_seconds():.1f} s"]
    return [*cells, f"{contestant.process.peak_rss_mib():.0f} MiB"]


def measure(start: Starter, items: list[Object], types: list[Object], cap: float) -> list[str]:
    prices = {item["name"]: item["offerings"][0]["Price"] for item in types}
    with Cluster() as cluster:
        path = cluster.folder / "instance-types.json"
        path.write_text(json.dumps(types))
        flags = [f"--instance-types-file-path={path}", "--disable-leader-election"]
        flags += ["--kube-client-qps=200", "--kube-client-burst=300"]
        with start(cluster, flags) as contestant:
            return race(cluster.api, contestant, Scoreboard(cluster.api, prices), items, cap)


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    given = os.environ.get("TENON_KARPENTER") or None
    parser.add_argument("--karpenter", type=Path, default=given, help="or set TENON_KARPENTER")
    parser.add_argument("--tenon", type=Path, default=TENON, help="the binary")
    parser.add_argument("--seeded", nargs="+", choices=SEEDED, default=["batch"])
    parser.add_argument("--pods", type=int, default=250, help="about as many in a seeded workload")
    parser.add_argument("--file", type=Path, nargs="+", help="a NodePool and Deployments, instead")
    parser.add_argument("--budget", default="50%", help="of nodes that may be disrupted at once")
    parser.add_argument("--boot-time", default="5s", help="from a launch until its Node appears")
    parser.add_argument("--cap", type=float, default=240, help="seconds for the scale-in")
    parser.add_argument("--only", choices=["tenon", "Karpenter"], help="run just one of the two")
    args = parser.parse_args()
    if args.pods < 50:
        parser.error("--pods must be at least 50")
    return args


def main() -> None:
    args = parse_arguments()
    if not args.karpenter:
        print("Skipped the comparison with Karpenter: give `make bench` KARPENTER=PATH to run it")
        return
    if not args.karpenter.is_file() or not os.access(args.karpenter, os.X_OK):
        sys.exit(f"{args.karpenter} is not a program: expected a Karpenter with its kwok provider")
    starters: dict[str, Starter] = {
        "tenon": partial(tenon, args.tenon.resolve()),
        "Karpenter": partial(karpenter, args.karpenter.resolve()),
    }
    sources = {path.stem: load_manifests(path) for path in args.file or []}
    sources = sources or {name: SEEDED[name](args.pods) for name in args.seeded}
    print_row(*COLUMNS)
    print("|---" * len(COLUMNS) + "|")
    for name, source in sources.items():
        types, items = kwok.instance_types(args.tenon, source), kwok.on_kwok(source, args.boot_time)
        disruption = {"consolidateAfter": "0s", "budgets": [{"nodes": args.budget}]}
        kwok.only_pool(items)["spec"]["disruption"] = disruption
        title = f"{name}, {sum(replicas_of(items).values()):,} pods"
        for who in [args.only] if args.only else starters:
            print_row(title, who, *measure(starters[who], items, types, args.cap))
            title = ""


if __name__ == "__main__":
    run_main(main)
