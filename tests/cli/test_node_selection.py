"""Selectors, node affinity, taints, preferences, and a pool's defaults."""

import pytest

from support.manifests import class_ref, deployment, ec2_node_class, pod, requirement
from support.scheduling import (
    ARCH,
    CAPACITY,
    FAMILY,
    HOST,
    OS,
    REQUIRED,
    TYPE,
    ZONE,
    A,
    B,
    C,
    needs,
    node,
    one_of,
    pool,
    prefers,
    taint,
)

CPUS = "karpenter.k8s.aws/instance-cpu"
NVME = "karpenter.k8s.aws/instance-local-nvme"
DEFAULTS = "tenon.sh/default-requirements"


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (one_of(TYPE, "c5.4xlarge", "c5.2xlarge"), "c5.2xlarge"),
        (requirement(FAMILY, "NotIn", "c5"), "c5d.large"),
        (requirement(NVME, "Exists"), "c5d.large"),
        (requirement(NVME, "DoesNotExist"), "c5.large"),
        (requirement(CPUS, "Gt", "4"), "c5.2xlarge"),
        (requirement(CPUS, "Lt", "4"), "c5.large"),
        (requirement(HOST, "NotIn", "n1"), "c5.large"),
        (requirement("unknown", "DoesNotExist"), "c5.large"),
        (requirement("unknown", "NotIn", "x"), "c5.large"),
    ],
)
def test_operators(solve, rule, expected):
    assert solve(pool(one_of(FAMILY, "c5", "c5d")), pod("a", affinity=needs([rule]))).types == [
        expected
    ]


def test_the_first_term_that_can_be_met_wins(solve):
    terms = needs([one_of(ZONE, "mars")], [one_of(TYPE, "c5.xlarge")], [one_of(TYPE, "c5.large")])
    assert solve(pool(), pod("a", affinity=terms)).types == ["c5.xlarge"]


def test_match_fields_finds_an_existing_node_and_launches_none(solve):
    terms = {"nodeSelectorTerms": [{"matchFields": [one_of("metadata.name", "n2")]}]}
    web = deployment(replicas=2, affinity={"nodeAffinity": {REQUIRED: terms}})
    plan = solve(pool(), node("n1"), node("n2", cpu=1), web)
    assert (list(plan.node_of.values()), plan.claims) == (["n2"], [])
    assert "a new node has a new name" in plan.reason


@pytest.mark.parametrize(
    ("selector", "field", "value"),
    [
        ({"beta.kubernetes.io/arch": "amd64"}, "instanceType", "c5.large"),
        ({"beta.kubernetes.io/instance-type": "c5.xlarge"}, "instanceType", "c5.xlarge"),
        ({"failure-domain.beta.kubernetes.io/zone": C}, "zone", C),
        ({"topology.ebs.csi.aws.com/zone": B}, "zone", B),
    ],
)
def test_deprecated_labels_mean_their_twins(solve, selector, field, value):
    both = pool(one_of(FAMILY, "c5", "c6g"))
    assert solve(both, pod("a", nodeSelector=selector)).claim[field] == value


def test_a_pool_may_use_a_deprecated_label(solve):
    old = pool(one_of("failure-domain.beta.kubernetes.io/zone", C))
    assert solve(old, pod("a")).claim["zone"] == C


@pytest.mark.parametrize(
    ("offered", "asked", "nodes"),
    [
        (requirement("team", "Exists"), [one_of("team", "a"), one_of("team", "b")], 2),
        (requirement("team", "Exists"), [one_of("team", "b"), one_of("team", "b")], 1),
        (requirement("team", "Exists"), [requirement("team", "DoesNotExist")], 0),
        (requirement("team", "NotIn", "a"), [one_of("team", "a")], 0),
        (requirement("team", "NotIn", "a"), [one_of("team", "b")], 1),
        (one_of("team", "a", "b"), [requirement("team", "NotIn", "a"), one_of("team", "a")], 2),
        (requirement("tier", "Gt", "2"), [requirement("tier", "Lt", "4")], 1),
        (requirement("tier", "Gt", "2"), [requirement("tier", "Lt", "3")], 0),
        (requirement("other", "Exists"), [requirement("team", "Exists")], 0),
    ],
)
def test_custom_labels(solve, offered, asked, nodes):
    pods = [pod(f"p{i}", cpu="100m", affinity=needs([rule])) for i, rule in enumerate(asked)]
    plan = solve(pool(offered), *pods)
    assert (len(plan.claims), bool(plan.reasons)) == (nodes, not nodes)


def test_windows_pods_go_to_the_windows_pool(solve):
    image = ec2_node_class("win", amiSelectorTerms=[{"alias": "windows2022@latest"}])
    windows = pool(one_of(OS, "windows"), name="win", node_class=class_ref("win"))
    build = {OS: "windows", "node.kubernetes.io/windows-build": "10.0.20348"}
    pods = pod("w", nodeSelector=build), pod("l", nodeSelector={OS: "linux"})
    plan = solve(pool(), windows, image, *pods)
    assert [plan.claim_of[name]["nodePool"] for name in "wl"] == ["win", "default"]


@pytest.mark.parametrize(
    ("toleration", "allowed"),
    [
        ({"key": "x", "value": "yes"}, True),
        ({"key": "x", "operator": "Exists"}, True),
        ({"operator": "Exists"}, True),
        ({"key": "x", "value": "no"}, False),
        ({"key": "x", "operator": "Exists", "effect": "NoExecute"}, False),
    ],
)
def test_taints(solve, toleration, allowed):
    plan = solve(pool(template={"taints": [taint("x")]}), pod("a", tolerations=[toleration]))
    assert len(plan.claims) == allowed


def test_startup_taints_need_no_toleration(solve):
    assert solve(pool(template={"startupTaints": [taint("x")]}), pod("a")).types == ["c5.large"]


def test_a_soft_taint_makes_its_pool_the_last_resort(solve):
    soft = pool(name="soft", weight=50, template={"taints": [taint("x", "PreferNoSchedule")]})
    assert solve(soft, pool(), pod("a")).claim["nodePool"] == "default"
    assert solve(soft, pod("a")).claim["nodePool"] == "soft"


def test_the_heaviest_preference_that_can_be_met_wins(solve):
    wishes = prefers((1, one_of(ZONE, B)), (100, one_of(ZONE, "mars")), (50, one_of(ZONE, C)))
    assert solve(pool(), pod("a", affinity=wishes)).claim["zone"] == C


def test_preferences_cost_money_unless_they_are_ignored(solve):
    objects = pool(), pod("a", affinity=prefers((1, one_of(TYPE, "c5.4xlarge"))))
    assert solve(*objects).types == ["c5.4xlarge"]
    assert solve(*objects, flags=["--preference-policy=Ignore"]).types == ["c5.large"]


def test_a_preference_is_given_up_when_limits_run_out(solve):
    wish = prefers((1, one_of("karpenter.sh/nodepool", "small")))
    small = pool(one_of(TYPE, "c5.large"), name="small", limits={"cpu": 2})
    plan = solve(small, pool(), deployment(replicas=3, affinity=wish))
    assert plan.pods_by("nodePool") == {"small": 1, "default": 2}


OVERRIDES = [
    (one_of(TYPE, "c5.large"), "m5.large", "instanceType", "c5.large", "m5.large"),
    (one_of(ZONE, B), C, "zone", B, C),
    (one_of(ARCH, "amd64"), "arm64", "instanceType", "c5.large", "c6g.medium"),
    (one_of(CAPACITY, "spot"), "on-demand", "capacityType", "spot", "on-demand"),
]


@pytest.mark.parametrize(("rule", "asked", "field", "usual", "overridden"), OVERRIDES)
def test_a_pod_overrides_a_default_but_not_a_requirement(
    solve, rule, asked, field, usual, overridden
):
    rules = rule, one_of(FAMILY, "c5", "c6g", "m5")
    pods = pod("plain", cpu="100m"), pod("picky", cpu="100m", nodeSelector={rule["key"]: asked})
    assert list(solve(pool(*rules), *pods).reasons) == ["picky"]
    plan = solve(pool(*rules, annotations={DEFAULTS: rule["key"]}), *pods)
    assert (plan.claim_of["plain"][field], plan.claim_of["picky"][field]) == (usual, overridden)


def test_the_operating_system_may_be_a_default(solve):
    kwok = class_ref(kind="KWOKNodeClass")
    rules = one_of(OS, "linux"), requirement(TYPE, "Exists")
    lenient = pool(*rules, node_class=kwok, annotations={DEFAULTS: OS})
    assert solve(lenient, pod("a")).claim["instanceType"].endswith("linux")
    picky = pod("a", nodeSelector={OS: "windows"})
    assert solve(lenient, picky).claim["instanceType"].endswith("windows")


@pytest.mark.parametrize(
    ("affinity", "zones"),
    [
        (prefers((1, one_of(ZONE, C))), {B}),
        (needs([requirement(ZONE, "NotIn", A)]), {B}),
        (needs([requirement(ZONE, "NotIn", B)]), {A, C}),
        (needs([one_of("failure-domain.beta.kubernetes.io/zone", C)]), {C}),
    ],
)
def test_what_overrides_a_default(solve, affinity, zones):
    lenient = pool(one_of(ZONE, B), annotations={DEFAULTS: ZONE})
    assert solve(lenient, pod("a", affinity=affinity)).claim["zone"] in zones
