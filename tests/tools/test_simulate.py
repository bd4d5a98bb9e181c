"""The runner of seeds, and the planted bugs, which must keep up with the source."""

import pytest

from tools import planted, simulate


@pytest.mark.parametrize("bug", planted.load_bugs(), ids=lambda bug: bug.name)
def test_a_planted_bug_still_applies(bug):
    assert bug.planted_source() != (planted.ROOT / bug.file).read_text()


def test_a_crash_costs_only_its_seed(tmp_path):
    program = tmp_path / "simulate"
    program.write_text("""#!/bin/sh
for seed in $(seq "$1" "$2"); do
  if [ "$seed" = 3 ]; then echo "last words" >&2; exit 9; fi
  echo '{"seed": '"$seed"', "scene": "sim", "check": null, "why": ""}'
done
""")
    program.chmod(0o755)

    outcomes = list(simulate.run_seeds(program, range(1, 8), jobs=2, batch=4))

    assert [outcome.seed for outcome in outcomes] == list(range(1, 8))
    assert [str(outcome) for outcome in outcomes if outcome.check] == [
        "seed 3 (unknown): crash: status 9 last words"
    ]
