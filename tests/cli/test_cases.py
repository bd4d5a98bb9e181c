"""The right answers that the files of tests/cases state in their first lines."""

import json
from collections import Counter

import pytest

from support.tenon import ROOT

# The types launched, and the number of pods left over.
ANSWERS = {
    "avoids-one-hostname": (["m5.xlarge"], 0),
    "daemons-differ-by-type": (["m5.xlarge"], 0),
    "gpu-model": (["g5.xlarge"], 0),
    "node-limit-in-one-batch": (["m5.xlarge"] * 3, 2),
    "pod-outside-allowlist": (["m5.large"], 1),
    "pod-overrides-default": (["c5.large", "m5.large"], 0),
    "prefers-unmanaged-nodes": (["m5.xlarge"], 0),
    "sidecar-then-init": (["m5.2xlarge"], 0),
    "two-sizes": (["c5.9xlarge", "c5.large"], 0),
    "volume-in-two-zones": (["m5.xlarge"], 0),
}


@pytest.fixture
def case(run_tenon):
    def run(name):
        path = ROOT / f"tests/cases/{name}.yaml"
        result = run_tenon("plan", "-f", path, "--now", "2026-06-01T12:00:00Z", "-o", "json")
        assert result.stderr == ""
        return json.loads(result.stdout)

    return run


@pytest.mark.parametrize("name", ANSWERS)
def test_types_and_leftovers(case, name):
    plan = case(name)
    types = sorted(claim["instanceType"] for claim in plan["nodeClaims"])
    assert (types, len(plan["unschedulable"])) == ANSWERS[name]


def test_the_reason_names_the_label_outside_the_allowlist(case):
    [left] = case("pod-outside-allowlist")["unschedulable"]
    assert left["pod"] == "default/picky"
    assert "node.kubernetes.io/instance-type" in left["reason"]


def test_only_the_picky_pod_overrides_the_default(case):
    claims = case("pod-overrides-default")["nodeClaims"]
    pods = {claim["instanceType"]: claim["pods"] for claim in claims}
    assert pods == {"m5.large": ["default/plain"], "c5.large": ["default/picky"]}


def test_spread_counts_only_the_zones_that_the_pods_may_use(case):
    claims = case("spread-ignores-other-pool")["nodeClaims"]
    zones = Counter(claim["zone"] for claim in claims for _ in claim["pods"])
    assert zones == {"us-east-1a": 2, "us-east-1b": 2}


def test_two_sizes_cost_less_than_one_large_node(case):
    assert case("two-sizes")["cost"]["launch"] == 1.615


def test_a_volumes_terms_are_alternatives(case):
    assert case("volume-in-two-zones")["nodeClaims"][0]["zone"] == "us-east-1b"


def test_upstream_examples_are_read_without_warnings(run_tenon, testdata):
    examples = testdata / "upstream/karpenter-examples"
    pools = sorted((examples / "pools").glob("*.yaml"))
    assert pools
    for path in pools:
        warnings = run_tenon("plan", "-f", path).stderr.splitlines()
        if path.name == "windows-custom-userdata.yaml":  # has a version in its class's group
            assert "would refuse it: spec.template.spec.nodeClassRef.group" in warnings.pop()
        assert warnings == [], path
    for path in sorted((examples / "workloads").glob("*.yaml")):
        result = run_tenon("plan", "-f", examples / "pools/general-purpose.yaml", "-f", path)
        assert result.stderr == "", path
