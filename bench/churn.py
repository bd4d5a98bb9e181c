"""Check that tenon's memory stays flat while tenants, pools and nodes come and go.

The autoscaler, the scheduler and the simulated cloud run in one process. No name is ever used
twice, so whatever tenon keeps of a vanished object adds up. The API server restarts now and then,
which makes tenon list everything again.

Each line has the least memory, files and series of a minute.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, fields, replace
from http.client import HTTPConnection
from pathlib import Path

from bench import tenants
from bench.steering import TENON
from tools.demo import running_tenon
from tools.localcluster import Cluster, Options, Ports, Process, eventually, run_main
from tools.localcluster.processes import LOOPBACK

MIB = 1 << 20
# tenon remembers an Event for 12 minutes, and so needs that long to reach its working size.
WARM_UP_MINUTES = 14
LEAST_MINUTES = WARM_UP_MINUTES + 10
RESTART_SECONDS = 360
# Figures swing with the plans under way, and a leak lifts their floor. This is how far each floor
# may rise, from the first third after the warm-up to the last.
ALLOWED_RISE = {"rss_mib": 1.5, "heap_mib": 0.75, "files": 4, "series": 500}

# The Leases and the nodes must outlast a restart of the API server on a busy machine.
SCHEDULER = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "leaderElection": {"leaseDuration": "10m", "renewDeadline": "8m", "retryPeriod": "5s"},
}
TENON_FLAGS = (
    "--disable-leader-election",
    "--validation-delay=2s",
    "--spread-replicas=false",
    "--feature-gates=NodeOverlay=true,CapacityBuffer=true,NodeRepair=true",
)
CONTROL_PLANE = Options(
    scheduler=False, flags={"kube-controller-manager": ["--node-monitor-grace-period=10m"]}
)


@dataclass(frozen=True)
class Sample:
    minutes: float
    tenants: int
    bound_pods: int
    nodes: int
    relists: int
    rss_mib: float
    heap_mib: float
    files: int
    series: int

    @classmethod
    def heading(cls) -> str:
        return " ".join(f"{field.name.replace('_', ' '):>10}" for field in fields(cls))

    def line(self) -> str:
        cells = (
            f"{value:.2f}" if isinstance(value, float) else value for value in vars(self).values()
        )
        return " ".join(f"{cell:>10}" for cell in cells)


def floor_of(samples: list[Sample]) -> Sample:
    """The last one's counts, with the least of each figure that should stay flat."""
    least = {figure: min(getattr(each, figure) for each in samples) for figure in ALLOWED_RISE}
    return replace(samples[-1], **least)


def scrape(port: int) -> dict[str, float]:
    with closing(HTTPConnection(LOOPBACK, port, timeout=120)) as connection:
        connection.request("GET", "/metrics")
        lines = connection.getresponse().read().decode().splitlines()
    parts = (line.rpartition(" ") for line in lines if not line.startswith("#"))
    return {series: float(value) for series, _, value in parts}


class Observer:
    """Samples tenon. What has passed through it is counted from its log and its metrics."""

    def __init__(self, tenon: Process, port: int) -> None:
        self._tenon, self._port = tenon, port
        eventually(self._serves, "tenon to serve its metrics")
        self._started = time.monotonic()

    def _serves(self) -> bool:
        self._tenon.require_running()
        return '"starting"' in self._tenon.log()

    def sample(self, tenant_count: int) -> Sample:
        self._tenon.require_running()
        metrics, log = scrape(self._port), self._tenon.log()
        attempts = (
            name for name in metrics if name.startswith("scheduler_schedule_attempts_total")
        )
        return Sample(
            minutes=(time.monotonic() - self._started) / 60,
            tenants=tenant_count,
            bound_pods=int(sum(metrics[name] for name in attempts if '"scheduled"' in name)),
            nodes=log.count('"registered NodeClaim"'),
            relists=log.count("listing again"),
            rss_mib=metrics["process_resident_memory_bytes"] / MIB,
            heap_mib=metrics["tenon_heap_bytes"] / MIB,
            files=len(os.listdir(f"/proc/{self._tenon.pid}/fd")),
            series=len(metrics),
        )


def churn(cluster: Cluster, observer: Observer, minutes: float, pace: float) -> Iterator[Sample]:
    """Yields a sample after each step. A late step is not made up for."""
    number, restarted = 0, time.monotonic()
    while True:
        began = time.monotonic()
        tenants.step(cluster.api, number)
        number += 1
        if began >= restarted + RESTART_SECONDS:
            cluster.restart_api_server()
            restarted = began
        time.sleep(max(0, began + pace - time.monotonic()))
        sample = observer.sample(number)
        yield sample
        if sample.minutes >= minutes:
            return


def judge(samples: list[Sample]) -> list[str]:
    """Prints how the end compares with the time after the warm-up. Returns what was not flat."""
    warm = [sample for sample in samples if sample.minutes >= WARM_UP_MINUTES]
    third = max(1, len(warm) // 3)
    early, late = warm[:third], warm[-third:]
    faults = []
    print(
        f"{'least':10}"
        + "".join(f"{p[0].minutes:7.0f}-{p[-1].minutes:.0f} min" for p in (early, late))
    )
    for figure, allowed in ALLOWED_RISE.items():
        before, after = (getattr(floor_of(part), figure) for part in (early, late))
        print(f"{figure.replace('_', ' '):10}{before:14.2f}{after:14.2f}")
        if after > before + allowed:
            faults.append(f"{figure} rose by {after - before:.2f}, and may by {allowed}")
    for figure in ("bound_pods", "nodes"):
        if getattr(late[-1], figure) - getattr(late[0], figure) < len(late) / 2:
            faults.append(f"the churn stalled: too few new {figure} near the end")
    return faults


def run(binary: Path, minutes: float, pace: float) -> list[Sample]:
    samples: list[Sample] = []
    with Cluster(CONTROL_PLANE) as cluster, closing(Ports()) as ports:
        port, config = ports.take(), cluster.folder / "scheduler.json"
        config.write_text(json.dumps(SCHEDULER))
        flags = (*TENON_FLAGS, f"--scheduler-config={config}", f"--metrics-port={port}")
        with running_tenon(binary, cluster, *flags) as tenon:
            observer, printed = Observer(tenon, port), 0
            print(Sample.heading(), flush=True)
            for sample in churn(cluster, observer, minutes, pace):
                samples.append(sample)
                if int(sample.minutes) > int(samples[printed].minutes):
                    print(floor_of(samples[printed + 1 :]).line(), flush=True)
                    printed = len(samples) - 1
            print(
                f"tenon used {tenon.cpu_seconds():.0f} s of CPU, "
                f"and its RSS peaked at {tenon.peak_rss_mib():.1f} MiB"
            )
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=LEAST_MINUTES, help="how long to run")
    parser.add_argument(
        "--pace", type=float, default=15, help="seconds from one tenant to the next"
    )
    parser.add_argument("--tenon", type=Path, default=TENON, help="the binary")
    args = parser.parse_args()
    samples = run(args.tenon, args.minutes, args.pace)
    if args.minutes < LEAST_MINUTES:
        print(f"Not judged: that takes at least {LEAST_MINUTES} minutes")
    elif faults := judge(samples):
        sys.exit("\n".join(faults))
    else:
        print("Memory stayed flat")


if __name__ == "__main__":
    run_main(main)
