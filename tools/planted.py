"""Shows that the simulation's checks bite: plants each bug in turn, and finds a seed that fails.

A bug is a file in tests/simulate/planted. It is planted in a copy of one source file, which is
compiled and linked ahead of the library, so the tree and its build stay as they are.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from tools.simulate import Outcome, parse_seeds, run_seeds

ROOT = Path(__file__).resolve().parent.parent
BUGS = ROOT / "tests/simulate/planted"
BATCH = 10


@dataclass
class Bug:
    name: str
    what: str
    file: str
    find: str | list[str]  # a list, where several guards have to go
    replace: str | list[str]
    check: str  # that must catch it
    scene: str

    def planted_source(self) -> str:
        source = (ROOT / self.file).read_text()
        for old, new in zip(as_list(self.find), as_list(self.replace), strict=True):
            if (count := source.count(old)) != 1:
                raise ValueError(f"{self.name}: {old!r} is in {self.file} {count} times, not once")
            source = source.replace(old, new)
        return source


def as_list(texts: str | list[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else texts


def load_bugs() -> list[Bug]:
    return [
        Bug(path.stem, **tomllib.loads(path.read_text())) for path in sorted(BUGS.glob("*.toml"))
    ]


def with_output(command: list[str], output: Path) -> list[str]:
    at = command.index("-o") + 1
    return [*command[:at], str(output), *command[at + 1 :]]


def build_with(bug: Bug, build: Path, folder: Path) -> Path:
    source, compiled, program = folder / "planted.c", folder / "planted.o", folder / "simulate"
    source.write_text(bug.planted_source())

    entries = json.loads((build / "compile_commands.json").read_text())
    (entry,) = (each for each in entries if Path(each["file"]) == ROOT / bug.file)
    compiler = with_output(shlex.split(entry["command"])[:-1], compiled)
    subprocess.run([*compiler, str(source), "-w"], cwd=build, check=True)

    listing = ["ninja", "-t", "commands", "-s", "tests/simulate"]
    steps = subprocess.check_output(listing, cwd=build, text=True).split("&&")
    (linker,) = (shlex.split(step) for step in steps if " -o " in step)
    linker = with_output(linker, program)
    subprocess.run([linker[0], str(compiled), "-s", *linker[1:]], cwd=build, check=True)
    return program


def first_catch(bug: Bug, build: Path, seeds: range, jobs: int) -> Outcome | None:
    os.environ["TENON_SIM_SCENE"] = bug.scene
    with tempfile.TemporaryDirectory() as folder:
        outcomes = run_seeds(build_with(bug, build, Path(folder)), seeds, jobs, BATCH)
        caught = next((each for each in outcomes if each.check == bug.check), None)
        outcomes.close()
    return caught


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the bugs to plant; all by default")
    parser.add_argument("--build", type=Path, default=ROOT / "build/sim")
    parser.add_argument("--seeds", type=parse_seeds, default="5000", help="a count, or FIRST:LAST")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()

    bugs = {bug.name: bug for bug in load_bugs()}
    if unknown := set(options.names) - set(bugs):
        parser.error(f"no such bug: {', '.join(sorted(unknown))}")
    missed = 0
    for name in options.names or bugs:
        caught = first_catch(bugs[name], options.build, options.seeds, options.jobs)
        missed += not caught
        print(f"{name}: {bugs[name].what}\n    {caught or 'NOT CAUGHT'}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
