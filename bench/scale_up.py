"""Measure a scale-up from nothing, on a local control plane and the simulated cloud.

With TENON_TESTDATA set, Karpenter's own CRDs and examples are measured too.
"""

import argparse
import os
import sys
import time
from pathlib import Path

from tools.demo import MANIFESTS, ROOT, read_nodes, running_tenon
from tools.localcluster import Cluster, Options, eventually, load_manifests, run_main

TARGET_PODS = 200
TARGET_MIB = 30


def scale_up(name: str, options: Options, paths: list[Path], pods: int) -> float:
    """Print one row of figures, and return tenon's peak memory in MiB."""
    pool, node_class, deployment = (item for path in paths for item in load_manifests(path))
    pool["spec"].pop("limits", None)
    deployment["spec"]["replicas"] = pods
    with Cluster(options) as cluster, running_tenon(ROOT / "build" / "tenon", cluster) as tenon:

        def all_ready() -> bool:
            tenon.require_running()
            current = cluster.api.get("Deployment", deployment["metadata"]["name"]) or {}
            return bool(current["status"].get("readyReplicas") == pods)

        started = time.monotonic()
        cluster.api.apply_all(pool, node_class, deployment)
        eventually(all_ready, f"{pods} ready pods", timeout=120 + pods / 5)
        seconds = time.monotonic() - started
        nodes = read_nodes(cluster.api)
        print(
            f"{name:9} {pods:6} {len(nodes):6} {sum(node.price for node in nodes):9.2f} "
            f"{seconds:8.1f} {tenon.cpu_seconds():12.2f} {tenon.peak_rss_mib():10.1f}",
            flush=True,
        )
        return tenon.peak_rss_mib()


def scale_up_inflate(upstream: Path) -> float:
    examples = upstream / "karpenter-examples"
    paths = [examples / "pools" / "general-purpose.yaml", examples / "workloads" / "inflate.yaml"]
    return scale_up("inflate", Options(crds=[upstream / "karpenter-crds"]), paths, TARGET_PODS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, nargs="*", default=[TARGET_PODS, 2000])
    args = parser.parse_args()
    print("manifests   pods  nodes    $/hour  seconds  tenon CPU s  tenon MiB", flush=True)
    peaks = [(pods, scale_up("examples", Options(), list(MANIFESTS), pods)) for pods in args.pods]
    if testdata := os.environ.get("TENON_TESTDATA"):
        peaks.append((TARGET_PODS, scale_up_inflate(Path(testdata) / "upstream")))
    else:
        print("inflate   skipped: TENON_TESTDATA is not set")
    if any(pods <= TARGET_PODS and peak >= TARGET_MIB for pods, peak in peaks):
        sys.exit(f"tenon must stay under {TARGET_MIB} MiB at {TARGET_PODS} pods")


if __name__ == "__main__":
    run_main(main)
