"""Measure a scale-up from nothing, on a local control plane and the simulated cloud."""

import argparse
import time

from tools.demo import MANIFESTS, ROOT, read_nodes, running_tenon
from tools.localcluster import Cluster, eventually, load_manifests, run_main


def scale_up(pods: int) -> str:
    pool, node_class, deployment = (item for path in MANIFESTS for item in load_manifests(path))
    del pool["spec"]["limits"]
    deployment["spec"]["replicas"] = pods
    with Cluster() as cluster, running_tenon(ROOT / "build" / "tenon", cluster) as tenon:

        def all_ready() -> bool:
            tenon.require_running()
            current = cluster.api.get("Deployment", deployment["metadata"]["name"]) or {}
            return bool(current["status"].get("readyReplicas") == pods)

        started = time.monotonic()
        cluster.api.apply_all(pool, node_class, deployment)
        eventually(all_ready, f"{pods} ready pods", timeout=120 + pods / 5)
        seconds = time.monotonic() - started
        nodes = read_nodes(cluster.api)
        return (
            f"{pods:6} {len(nodes):6} {sum(node.price for node in nodes):9.2f} {seconds:8.1f} "
            f"{tenon.cpu_seconds():12.2f} {tenon.peak_rss_mib():10.1f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, nargs="+", default=[200, 2000])
    args = parser.parse_args()
    print("  pods  nodes    $/hour  seconds  tenon CPU s  tenon MiB", flush=True)
    for pods in args.pods:
        print(scale_up(pods), flush=True)


if __name__ == "__main__":
    run_main(main)
