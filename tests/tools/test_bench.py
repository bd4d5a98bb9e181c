"""The parts of the benchmarks that decide what is compared, and what counts as a pass."""

import json
import subprocess
import sys

import pytest

from bench import churn, kwok, workloads
from support.tenon import ROOT, clean_environment


def compare(**variables):
    command = [sys.executable, "-m", "bench.karpenter"]
    env = clean_environment(variables)
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=False)


def test_the_comparison_is_skipped_without_a_karpenter():
    result = compare(TENON_KARPENTER="")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.startswith("Skipped the comparison with Karpenter")


def test_a_wrong_path_is_not_a_skip(tmp_path):
    result = compare(TENON_KARPENTER=tmp_path / "missing")
    assert result.returncode == 1
    assert "missing is not a program" in result.stderr


def test_kwok_sells_what_the_pool_could_buy_on_ec2(tenon_bin, run_tenon, tmp_path):
    def catalog(*flags):
        listed = json.loads(run_tenon("catalog", "-o", "json", *flags).stdout)["instanceTypes"]
        figures = ("price", "cpuMilli", "memoryMiB", "pods")
        return {
            item["name"]: (
                [item[figure] for figure in figures],
                {o["zone"] for o in item["offerings"] if o["capacityType"] == "on-demand"},
            )
            for item in listed
        }

    path = tmp_path / "types.json"
    path.write_text(json.dumps(kwok.instance_types(tenon_bin, workloads.platform())))
    converted = catalog("--catalog", path)
    assert converted == {name: same for name, same in catalog().items() if name in converted}
    assert {"c5.large", "m7a.48xlarge", "r6i.metal"} <= converted.keys()
    assert not {"t3.large", "m7g.large", "m1.small"} & converted.keys()


def hour(**rise_a_minute):
    figures = {"bound_pods": 60, "nodes": 20} | rise_a_minute
    names = ("bound_pods", "nodes", "relists", *churn.ALLOWED_RISE)
    return [
        churn.Sample(minute, minute, **{name: minute * figures.get(name, 0) for name in names})
        for minute in range(61)
    ]


def test_a_level_hour_passes():
    assert churn.judge(hour()) == []


@pytest.mark.parametrize(
    "change",
    [{"rss_mib": 0.1}, {"heap_mib": 0.05}, {"files": 0.5}, {"series": 50}, {"nodes": 0}],
    ids=str,
)
def test_a_slow_rise_or_a_stall_fails(change):
    (fault,) = churn.judge(hour(**change))
    assert next(iter(change)) in fault
