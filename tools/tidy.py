"""Runs clang-tidy over every source file of a configured build, and prints only its findings."""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def findings(build: Path, source: Path) -> str:
    command = ["clang-tidy", "--quiet", "-p", str(build), str(source)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return ""
    return result.stdout or f"{source}: clang-tidy failed\n{result.stderr}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of compile_commands.json")
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    build = args.build.resolve()
    entries = json.loads((build / "compile_commands.json").read_text())
    compiled = {Path(entry["file"]).resolve() for entry in entries}
    sources = sorted(path for path in compiled if not path.is_relative_to(build))
    with ThreadPoolExecutor(args.jobs) as pool:
        failures = list(filter(None, pool.map(lambda source: findings(build, source), sources)))
    print(*failures, f"clang-tidy: {len(failures)} of {len(sources)} files have findings", sep="\n")
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
