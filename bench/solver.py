"""Measure the cost, speed and memory of `tenon plan`.

With TENON_TESTDATA set, the reference workloads are measured too, against their reference costs.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from bench import workloads
from bench.workloads import Manifest
from tools.demo import tenon_environment

TENON = Path(__file__).resolve().parent.parent / "build" / "tenon"
RUNS = 5


@dataclass
class Run:
    plan: Manifest
    seconds: float
    peak_mib: float


def run_plan(path: Path, *flags: str) -> Run:
    # GNU time reports the child's own peak; getrusage would start from this process's size.
    command = ["/usr/bin/time", "--format=%M", str(TENON), "plan", "-f", str(path), "-o", "json"]
    started = time.monotonic()
    result = subprocess.run(
        [*command, *flags], capture_output=True, check=True, env=tenon_environment()
    )
    seconds = time.monotonic() - started
    return Run(json.loads(result.stdout), seconds, int(result.stderr.split()[-1]) / 1024)


def huddles(plan: Manifest) -> str:
    """How many Deployments with several replicas have them all on one node."""
    nodes = defaultdict(list)
    for claim in plan["nodeClaims"]:
        for pod in claim["pods"]:
            nodes[pod.rpartition("-")[0] or pod].append(claim["name"])
    replicated = [names for names in nodes.values() if len(names) > 1]
    return f"{sum(len(set(names)) == 1 for names in replicated)}/{len(replicated)}"


def measure(path: Path, reference: Manifest | None) -> None:
    runs = [run_plan(path) for _ in range(RUNS)]
    plan = runs[0].plan
    packed = run_plan(path, "--spread-replicas=false").plan["cost"]["launch"]
    cost = plan["cost"]
    greedy = f"{reference['greedy']:9.2f}" if reference else f"{'':9}"
    print(
        f"{path.stem:16} {sum(len(claim['pods']) for claim in plan['nodeClaims']):7} "
        f"{len(plan['nodeClaims']):6} {cost['lowerBound']:9.2f} {packed:9.2f} "
        f"{cost['launch']:9.2f} {greedy} {huddles(plan):>9} "
        f"{statistics.median(run.plan['solveSeconds'] for run in runs):8.3f} "
        f"{statistics.median(run.seconds for run in runs):10.3f} {runs[0].peak_mib:8.0f}",
        flush=True,
    )


def main() -> None:
    print(
        f"{'workload':16} {'pods':>7} {'nodes':>6} {'bound':>9} {'unspread':>9} {'cost':>9} "
        f"{'greedy':>9} {'one node':>9} {'solve s':>8} {'command s':>10} {'peak MiB':>8}"
    )
    if "TENON_TESTDATA" in os.environ:
        folder = Path(os.environ["TENON_TESTDATA"]) / "workloads"
        references = json.loads((folder / "reference.json").read_text())
        for path in sorted(folder.glob("*.yaml")):
            measure(path, references.get(path.stem))
    generated = {
        "seeded-20000": workloads.mixed(20_000),
        "seeded-200000": workloads.mixed(200_000),
        "distinct-20000": workloads.distinct(20_000),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for name, manifests in generated.items():
            path = Path(scratch) / f"{name}.json"
            path.write_text("\n".join(json.dumps(manifest) for manifest in manifests))
            measure(path, None)


if __name__ == "__main__":
    main()
