"""Run a local control plane until interrupted: python3 -m tools.localcluster"""

import argparse
import time
from pathlib import Path

from .cluster import TENON_CRDS, Cluster, Options
from .processes import run_main
from .programs import find_programs


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m tools.localcluster", description=__doc__)
    parser.add_argument("--crds", type=Path, nargs="*", help="files or folders (default: tenon's)")
    parser.add_argument("--no-controller-manager", action="store_true")
    parser.add_argument("--no-scheduler", action="store_true")
    parser.add_argument("--audit", action="store_true", help="log every request to audit.log")
    parser.add_argument("--install", action="store_true", help="only install what is missing")
    args = parser.parse_args()
    if args.install:
        find_programs()
        return
    options = Options(
        crds=[TENON_CRDS] if args.crds is None else args.crds,
        controller_manager=not args.no_controller_manager,
        scheduler=not args.no_scheduler,
        audit=args.audit,
    )
    with Cluster(options) as cluster:
        print(cluster.shell_setup())
        print(f"# Logs are in {cluster.folder}. Ctrl-C stops the cluster.", flush=True)
        while True:
            cluster.require_running()
            time.sleep(1)


if __name__ == "__main__":
    run_main(main)
