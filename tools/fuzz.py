"""Runs fuzz targets one after another on one core, and prints what each covered and found."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INPUTS = ROOT / "tests/fuzz/inputs"

# Seeds beyond a target's own folder.
CLUSTERS: list[str | Path] = ["tests/cases", "examples", INPUTS / "objects", INPUTS / "plan"]
BORROWED: dict[str, list[str | Path]] = {
    "yaml": ["examples"],
    "objects": CLUSTERS,
    "plan": CLUSTERS,
    "manifests": CLUSTERS,
    "scheduler_config": ["examples/scheduler"],
}


def last_number(pattern: str, log: str) -> int:
    return int(["0", *re.findall(pattern, log)][-1])


def fuzz(build: Path, target: str, seconds: int) -> bool:
    """Prints the target's row. The corpus stays in the build, so a later run goes on from it."""
    work = build / "runs" / target
    (work / "corpus").mkdir(parents=True, exist_ok=True)
    seeds = [INPUTS / target, *(ROOT / folder for folder in BORROWED.get(target, []))]
    command: list[str | Path] = [
        "nice",
        build / "tests/fuzz/fuzzer",
        work / "corpus",
        *seeds,
        f"-dict={ROOT}/tests/fuzz/words.dict",
        f"-artifact_prefix={work}/",
        "-print_final_stats=1",
        "-report_slow_units=1200",  # it goes by the wall clock
    ]
    with tempfile.TemporaryDirectory() as scratch, (work / "log").open("w") as output:
        environment = {
            "UBSAN_OPTIONS": "print_stacktrace=1",
            **os.environ,
            "TENON_FUZZ_TARGET": target,
            "TENON_FUZZ_SECONDS": str(seconds),
            "TMPDIR": scratch,
        }
        status = subprocess.run(command, env=environment, stderr=output, check=False).returncode
    log = (work / "log").read_text(errors="replace")
    runs = last_number(r"number_of_executed_units: (\d+)", log)
    edges = last_number(r" cov: (\d+)", log)
    finding = f"  failed: see {work / 'log'}" if status else ""
    print(f"{target:<20}{runs:>12,}{edges:>8,}{finding}", flush=True)
    return status == 0


def main() -> None:
    known = sorted(path.name for path in INPUTS.iterdir())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build with TENON_SANITIZE=fuzzer")
    parser.add_argument("targets", nargs="*", help=f"all, or some of: {', '.join(known)}")
    parser.add_argument("--seconds", type=int, default=30, help="of processor time, for each")
    args = parser.parse_intermixed_args()
    for unknown in sorted(set(args.targets) - set(known)):
        parser.error(f"there is no target {unknown}; choose from {', '.join(known)}")
    if args.seconds < 1:
        parser.error("--seconds must be at least 1")
    print(f"{'target':<20}{'runs':>12}{'edges':>8}")
    passed = [fuzz(args.build, target, args.seconds) for target in args.targets or known]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
