"""Measure how fast and how far a cluster shrinks after its workload does, and that it then rests.

The workload is a seeded mix of batch-sized Deployments, or the file given. It comes up multiplied,
and is then scaled back. The scheduler is the stock one, and the cloud is simulated.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.referee import Referee
from bench.steering import TENON, generate, multiply, plan_cost
from tools.demo import node_price, running_tenon
from tools.localcluster import Api, Cluster, Object, Process, eventually, load_manifests, run_main

BUDGET_PERCENT = 50
TARGET_UP = 1.10
TARGET_IN = 1.20
TARGET_SECONDS = 240
STILL_SECONDS = 60
LINE_SECONDS = 10


def replicas_of(items: list[Object]) -> dict[str, int]:
    deployments = (item for item in items if item["kind"] == "Deployment")
    return {item["metadata"]["name"]: item["spec"]["replicas"] for item in deployments}


def guard(items: list[Object]) -> dict[str, int]:
    """`minAvailable` for every fifth Deployment that has replicas to spare: about 80% of them."""
    several = [(app, count) for app, count in replicas_of(items).items() if count > 1]
    return {app: count - max(1, count // 5) for app, count in several[::5]}


def with_budgets(items: list[Object], min_available: dict[str, int]) -> list[Object]:
    def limit(pool: Object) -> Object:
        disruption = {"consolidateAfter": "0s", "budgets": [{"nodes": f"{BUDGET_PERCENT}%"}]}
        return pool | {"spec": pool["spec"] | {"disruption": disruption}}

    return [limit(item) if item["kind"] == "NodePool" else item for item in items] + [
        {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"name": app},
            "spec": {"selector": {"matchLabels": {"app": app}}, "minAvailable": count},
        }
        for app, count in min_available.items()
    ]


def scale(api: Api, items: list[Object]) -> None:
    for name, replicas in replicas_of(items).items():
        api.patch("Deployment", name, {"spec": {"replicas": replicas}})


@dataclass(frozen=True)
class Sample:
    seconds: float
    nodes: frozenset[str]
    ready: int
    price: float


class Timeline:
    """Samples the cluster from now on, and prints a line now and then."""

    def __init__(self, api: Api, tenon: Process, bound: float) -> None:
        self.samples: list[Sample] = []
        self._api, self._tenon, self._bound = api, tenon, bound
        self._started = time.monotonic()
        self._next_line = 0.0
        print("  seconds  nodes  ready pods    $/hour  x bound  load", flush=True)

    def until(self, done: Callable[[Sample], bool], what: str, timeout: float) -> Sample:
        eventually(lambda: done(self._sample()), what, timeout)
        self._print(self.samples[-1])
        return self.samples[-1]

    def _sample(self) -> Sample:
        self._tenon.require_running()
        time.sleep(2)
        nodes = self._api.list("Node", resourceVersion="0")
        deployments = self._api.list("Deployment", "default", resourceVersion="0")
        sample = Sample(
            time.monotonic() - self._started,
            frozenset(node["metadata"]["name"] for node in nodes),
            sum(item["status"].get("readyReplicas", 0) for item in deployments),
            sum(map(node_price, nodes)),
        )
        self.samples.append(sample)
        if sample.seconds >= self._next_line:
            self._next_line = sample.seconds + LINE_SECONDS
            self._print(sample)
        return sample

    def _print(self, sample: Sample) -> None:
        print(
            f"  {sample.seconds:7.0f} {len(sample.nodes):6} {sample.ready:11} {sample.price:9.2f} "
            f"{sample.price / self._bound:8.3f} {os.getloadavg()[0]:5.1f}",
            flush=True,
        )


def first_of_last_run(samples: list[Sample], holds: Callable[[Sample], bool]) -> Sample | None:
    """The sample from which on `holds` has been true."""
    first = None
    for sample in samples:
        first = (first or sample) if holds(sample) else None
    return first


def come_up(cluster: Cluster, tenon: Process, items: list[Object]) -> list[str]:
    """Returns the targets that were missed, as does `shrink`."""
    pods = sum(replicas_of(items).values())
    bound: float = plan_cost(items, cluster.folder)["lowerBound"]
    print(f"Up to {pods} pods, whose bound is ${bound:.2f} an hour")
    timeline = Timeline(cluster.api, tenon, bound)
    cluster.api.apply_all(*items)
    up = timeline.until(lambda now: now.ready == pods, f"{pods} ready pods", 120 + pods / 4)
    print(f"Came up in {up.seconds:.0f} s at {up.price / bound:.3f} times the bound")
    return [f"came up above {TARGET_UP} times the bound"] * (up.price > TARGET_UP * bound)


def shrink(cluster: Cluster, tenon: Process, items: list[Object]) -> list[str]:
    pods = sum(replicas_of(items).values())
    bound: float = plan_cost(items, cluster.folder)["lowerBound"]
    print(f"Back to {pods} pods, whose bound is ${bound:.2f} an hour")
    referee = Referee(cluster.api, BUDGET_PERCENT, guard(items))
    timeline = Timeline(cluster.api, tenon, bound)
    scale(cluster.api, items)

    def still_since(now: Sample) -> float:
        first = first_of_last_run(timeline.samples, lambda then: then.nodes == now.nodes)
        return (first or now).seconds

    def rests(now: Sample) -> bool:
        idle = now.ready == pods and not referee.disrupting
        return idle and now.seconds >= still_since(now) + STILL_SECONDS

    end = timeline.until(rests, "the cluster to stay still", 4 * TARGET_SECONDS)
    within = first_of_last_run(timeline.samples, lambda then: then.price <= TARGET_IN * bound)
    if within:
        print(f"Within {TARGET_IN} times the bound from {within.seconds:.0f} s on")
    print(
        f"Still from {still_since(end):.0f} s on, at {end.price / bound:.3f} times the bound, "
        f"after {referee.disruptions} disruptions of nodes, at most {referee.most_at_once} at once"
    )
    late = not within or within.seconds > TARGET_SECONDS
    return referee.faults + [f"not within {TARGET_IN} times the bound in {TARGET_SECONDS} s"] * late


def measure(items: list[Object], times: int, *flags: str) -> list[str]:
    items = with_budgets(items, guard(items))
    with Cluster() as cluster, running_tenon(TENON, cluster, *flags) as tenon:
        misses = come_up(cluster, tenon, multiply(items, times))
        return misses + shrink(cluster, tenon, multiply(items, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", type=Path, help="a NodePool, and Deployments labelled app=NAME")
    parser.add_argument("--times", type=int, default=4, help="multiplies the replicas at first")
    parser.add_argument("--steering", nargs="+", choices=["on", "off"], default=["on"])
    parser.add_argument("--boot-time", default="2s", help="nodes vary by a quarter of this")
    args = parser.parse_args()
    items = load_manifests(args.file) if args.file else generate()
    misses = []
    for steering in args.steering:
        print(f"Steering {steering}")
        flags = (f"--steer-pods={str(steering == 'on').lower()}", "--sim-boot-time", args.boot_time)
        misses += [f"steering {steering}: {miss}" for miss in measure(items, args.times, *flags)]
    if misses:
        sys.exit("\n".join(misses))
    print("No PodDisruptionBudget or pool budget was exceeded")


if __name__ == "__main__":
    run_main(main)
