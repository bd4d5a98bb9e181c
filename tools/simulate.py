"""Runs seeds of the whole-system simulation in several processes, and reports on them."""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

BATCH = 100

# A run frees blocks by the thousand, and glibc's defaults spend a third of the time on them.
MALLOC_SETTINGS = ":".join(
    f"glibc.malloc.{name}={value}"
    for name, value in {
        "tcache_count": 60000,
        "trim_threshold": 256 << 20,
        "mmap_threshold": 32 << 20,
        "top_pad": 16 << 20,
        "hugetlb": 1,
    }.items()
)


@dataclass
class Outcome:
    seed: int
    scene: str
    check: str | None  # that failed
    why: str
    trace: str = ""
    counts: dict[str, int] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"seed {self.seed} ({self.scene}): {self.check}: {self.why}"


def run_batch(program: Path, seeds: range) -> list[Outcome]:
    """Goes on after a seed that ends the process."""
    outcomes: list[Outcome] = []
    while len(outcomes) < len(seeds):
        command = [str(program), str(seeds[len(outcomes)]), str(seeds[-1])]
        env = {**os.environ, "GLIBC_TUNABLES": MALLOC_SETTINGS}
        result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        outcomes += [Outcome(**json.loads(line)) for line in result.stdout.splitlines()]
        if len(outcomes) < len(seeds):
            last_words = result.stderr.strip().rpartition("\n")[2]
            why = f"status {result.returncode} {last_words}"
            outcomes.append(Outcome(seeds[len(outcomes)], "unknown", "crash", why))
    return outcomes


def run_seeds(
    program: Path, seeds: range, jobs: int, batch: int = BATCH
) -> Generator[Outcome, None, None]:
    """Yields in the seeds' order. Closing the iterator drops the batches that have not begun."""
    batches = [seeds[start : start + batch] for start in range(0, len(seeds), batch)]
    pool = ThreadPoolExecutor(jobs)
    try:
        for outcomes in pool.map(lambda some: run_batch(program, some), batches):
            yield from outcomes
    finally:
        pool.shutdown(cancel_futures=True)


def parse_seeds(text: str) -> range:
    first, _, last = text.rpartition(":")
    seeds = range(int(first or 1), int(last) + 1)
    if not seeds:
        raise ValueError(text)
    return seeds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/sim/tests/simulate"))
    parser.add_argument("--seeds", type=parse_seeds, default="1000", help="a count, or FIRST:LAST")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    started = time.monotonic()
    counts: Counter[str] = Counter()
    failures = 0
    for outcome in run_seeds(options.program, options.seeds, options.jobs):
        counts.update(outcome.counts)
        counts[f"seeds of the scene {outcome.scene}"] += 1
        if outcome.check:
            failures += 1
            print(outcome, flush=True)

    for name, count in sorted(counts.items()):
        print(f"{count:>14,}  {name}")
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_ms = 1000 * (usage.ru_utime + usage.ru_stime) / len(options.seeds)
    print(
        f"{len(options.seeds):,} seeds, {failures} failed, in {time.monotonic() - started:.0f} s;"
        f" {cpu_ms:.1f} ms of CPU each"
    )
    if failures:
        print(f"To replay one with its log: TENON_SIM_LOG=1 {options.program} SEED")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
