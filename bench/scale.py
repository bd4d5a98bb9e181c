"""Measure the autoscaler and the scheduler on up to 5,000 nodes and 150,000 pods.

Each role meets each size on a replay server of its own. All start in turn and sit idle together.
Then each relists twice, and sees a burst of pending pods and a scale-in. With --real, the cluster
is loaded into a real API server, and only lists and start-up are measured.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench import scale_fleet, scale_real
from bench.scale_cloud import Account, Cloud
from bench.scale_fleet import PODS_PER_NODE, Fleet, Item
from bench.scale_replay import Replay, Store, now
from bench.scale_trial import PATIENCE_SECONDS, ROLES, Tenon, run_command, settle_pools
from tools.demo import ROOT
from tools.localcluster import Ports, eventually, run_main
from tools.localcluster.processes import Scratch

TARGET_MIB = 150
TARGET_IDLE_PERCENT = 2
MOST_GROWTH = 1.5  # of the CPU or memory for each node, from the smallest size to a larger one
HEARTBEAT_SECONDS = 300  # a kubelet's nodeStatusReportFrequency
SCRAPE_SECONDS = 30
LONGEST_PERIOD_SECONDS = 300  # of searches, checks for drift and lists of instances
SETTLING_SECONDS = 30  # for the first of those
RELISTS = 2
CHANGES_PER_SECOND = 2000  # about what a large API server can write
COLUMNS = (
    *("Role", "Nodes", "Pods", "Ready in", "CPU until then", "CPU of a relist"),
    *("Idle", "Idle and scraped", "Peak RSS"),
)


def paced(pods: list[Item]) -> Iterator[Item]:
    for index, pod in enumerate(pods, 1):
        yield pod
        if index % 50 == 0:
            time.sleep(50 / CHANGES_PER_SECOND)


@dataclass
class Trial:
    fleet: Fleet
    store: Store
    tenon: Tenon
    verbose: bool
    idle_percent: float = 0  # apart from scrapes
    scrape_percent: float = 0
    relist_cpu: float = 0
    peak_mib: float = 0
    heartbeats: int = 0

    def note(self, step: str) -> None:
        self.peak_mib = self.tenon.peak_rss_mib()
        if self.verbose:
            print(
                f"{self.fleet.nodes} {self.tenon.role} (pid {self.tenon.pid}), {step}: "
                f"{self.tenon.cpu_seconds():.2f} s, {self.peak_mib:.1f} MiB, "
                f"{dict(self.store.writes)}",
                file=sys.stderr,
            )

    def wait_for(self, what: str, check: Callable[[], object]) -> None:
        def holds() -> bool:
            self.tenon.require_running()
            return bool(check())

        eventually(holds, what, PATIENCE_SECONDS)
        self.note(what)

    def wait_until_acting(self) -> None:
        """A new leader lists one resource again."""
        again = ["nodeclaims"] * self.tenon.scales + ["pods"] * self.tenon.schedules
        self.wait_for("acting", lambda: all(self.store.lists[plural] > 1 for plural in again))

    def beat(self, elapsed: float) -> None:
        """Send the nodes' reports that are due by now."""
        while self.heartbeats < elapsed / HEARTBEAT_SECONDS * self.fleet.nodes:
            key = "", scale_fleet.node_name(self.heartbeats % self.fleet.nodes)
            conditions = (self.store.get("nodes", key) or {})["status"]["conditions"]
            fresh = [condition | {"lastHeartbeatTime": now()} for condition in conditions]
            self.store.patch("nodes", key, {"status": {"conditions": fresh}})
            self.heartbeats += 1

    def cpu_of_scrape(self) -> float:
        before = self.tenon.cpu_seconds()
        self.tenon.scrape()
        return self.tenon.cpu_seconds() - before

    def relist(self) -> None:
        """A tenth of the pods have changed by the time that each list is made."""
        watched, before = set(+self.store.watches), self.tenon.cpu_seconds()
        for turn in range(RELISTS):
            self.store.expire(list(self.store.objects["pods"])[turn::10])
            self.wait_for("a relist", lambda: watched <= set(+self.store.watches))
        self.relist_cpu = (self.tenon.cpu_seconds() - before) / RELISTS

    def burst_and_scale_in(self) -> None:
        store, writes, pods = self.store, self.store.writes, self.fleet.burst()
        for pod in paced(pods):
            store.put(pod)
        if self.tenon.scales:
            self.wait_for("NodeClaims", lambda: writes["POST nodeclaims"])
        else:
            self.wait_for("refusals", lambda: writes["PATCH pods status"] >= len(pods))
        for pod in paced(self.fleet.spare + ([] if self.tenon.schedules else pods)):
            store.remove("pods", (pod.namespace, pod.name))
        if self.tenon.schedules:
            self.wait_for("bindings", lambda: writes["POST pods binding"] >= len(pods))
        if self.tenon.scales:
            self.wait_for("a disruption", lambda: writes["PATCH nodes"])
        self.tenon.scrape()
        self.note("the end")


def sit_idle(trials: list[Trial], seconds: float) -> None:
    started = time.monotonic()
    before = [trial.tenon.cpu_seconds() for trial in trials]
    scrapes: list[list[float]] = []
    while (elapsed := time.monotonic() - started) < seconds:
        for trial in trials:
            trial.beat(elapsed)
        if elapsed >= len(scrapes) * SCRAPE_SECONDS:
            scrapes.append([trial.cpu_of_scrape() for trial in trials])
        time.sleep(0.05)
    for trial, cpu, *costs in zip(trials, before, *scrapes, strict=True):
        # The median leaves out other work that happened to overlap with a scrape.
        scraping = median(costs) * len(costs)
        trial.scrape_percent = 100 * scraping / elapsed
        trial.idle_percent = 100 * (trial.tenon.cpu_seconds() - cpu - scraping) / elapsed
        trial.note("idle")
        if trial.store.writes["PATCH nodes"] or trial.store.writes["DELETE nodeclaims"]:
            sys.exit(f"the idle cluster was disrupted:\n{trial.tenon.log_tail()}")


def misses(trials: list[Trial]) -> Iterator[str]:
    for trial in trials:
        tenon, nodes = trial.tenon, trial.fleet.nodes
        first = next(other for other in trials if other.tenon.role == tenon.role)
        allowed = MOST_GROWTH * nodes / first.fleet.nodes
        checks = {
            f"over {TARGET_MIB} MiB": trial.peak_mib > TARGET_MIB,
            f"{TARGET_IDLE_PERCENT}% or more when idle": trial.idle_percent >= TARGET_IDLE_PERCENT,
            "start-up is not linear": tenon.ready_cpu > allowed * first.tenon.ready_cpu,
            "relists are not linear": trial.relist_cpu > allowed * first.relist_cpu,
            "memory is not linear": trial.peak_mib > allowed * first.peak_mib,
        }
        yield from (f"{tenon.role}, {nodes} nodes: {miss}" for miss in checks if checks[miss])


def print_table(trials: list[Trial]) -> None:
    print(f"| {' | '.join(COLUMNS)} |")
    print("|---" * len(COLUMNS) + "|")
    for trial in sorted(trials, key=lambda trial: list(ROLES).index(trial.tenon.role)):
        tenon, nodes = trial.tenon, trial.fleet.nodes
        print(
            f"| {ROLES[tenon.role]} | {nodes:,} | {nodes * PODS_PER_NODE:,} "
            f"| {tenon.ready_seconds:.1f} s | {tenon.ready_cpu:.1f} s | {trial.relist_cpu:.1f} s "
            f"| {trial.idle_percent:.2f}% | {trial.idle_percent + trial.scrape_percent:.2f}% "
            f"| {trial.peak_mib:.0f} MiB |"
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[500, 2500, 5000])
    parser.add_argument("--roles", nargs="+", choices=ROLES, default=list(ROLES))
    parser.add_argument("--idle", type=float, default=LONGEST_PERIOD_SECONDS, metavar="SECONDS")
    parser.add_argument("--real", action="store_true", help="use a real API server")
    parser.add_argument("--verbose", action="store_true", help="print figures after each step")
    parser.add_argument("--tenon", type=Path, default=ROOT / "build" / "tenon")
    args = parser.parse_args()
    if min(args.nodes) < 10 or not args.idle > 0:
        parser.error("--nodes must be at least 10, and --idle above 0")
    return args


def main() -> None:
    args = parse_arguments()
    with ExitStack() as stack:
        folder = stack.enter_context(closing(Scratch())).path
        ports = stack.enter_context(closing(Ports()))
        account = Account(ports, folder)
        stack.callback(account.kill)
        pools, stamps = settle_pools(args.tenon, account, ports, folder)
        trials = []
        for nodes in sorted(args.nodes):
            fleet = Fleet(nodes, stamps)
            fleet.items += pools
            cloud = stack.enter_context(closing(Cloud(account, nodes, stamps.image_id)))
            if args.real:
                scale_real.measure(args.tenon, args.roles, fleet, cloud, ports)
                continue
            for role in args.roles:
                replay = stack.enter_context(closing(Replay(fleet.items, folder)))
                tenon = Tenon(args.tenon, role, replay.kubeconfig, cloud, ports)
                stack.callback(tenon.kill)
                trials.append(Trial(fleet, replay.store, tenon, args.verbose))
                trials[-1].wait_until_acting()
        if args.real:
            return
        time.sleep(SETTLING_SECONDS)
        sit_idle(trials, args.idle)
        commands = {c: run_command(args.tenon, c, replay.kubeconfig) for c in ("plan", "snapshot")}
        for trial in trials:
            trial.relist()
            trial.burst_and_scale_in()
            trial.tenon.kill()
    print_table(trials)
    for command, (_, cpu, peak) in commands.items():
        print(f"tenon {command}, {nodes:,} nodes: {cpu:.1f} s of CPU, {peak:.0f} MiB")
    if missed := list(misses(trials)):
        sys.exit("\n".join(missed))


if __name__ == "__main__":
    run_main(main)
