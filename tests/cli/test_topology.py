"""Topology spread, and affinity between pods."""

import pytest

from support.manifests import daemon_set, deployment, manifest, pod, requirement
from support.scheduling import (
    CAPACITY,
    HOST,
    TYPE,
    ZONE,
    A,
    B,
    C,
    apart,
    near,
    needs,
    node,
    one_of,
    pool,
    running,
    spread,
    taint,
    with_metadata,
)


def web(replicas, **spec):
    return deployment(replicas=replicas, cpu="100m", **spec)


def crowd(count, zone=A, **spec):
    """A full node with `count` web pods."""
    pods = [running(f"old-{zone}-{i}", zone, "web") for i in range(count)]
    return [node(zone, zone, cpu=count, **spec), *pods]


def test_spread_fills_the_emptier_zones_first(solve):
    assert solve(pool(), web(6, **spread())).pods_by() == {A: 2, B: 2, C: 2}
    new = deployment("new", 4, **spread())
    new["spec"]["template"]["metadata"]["labels"] |= {"app": "web", "new": "yes"}
    new["spec"]["selector"] = {"matchLabels": {"new": "yes"}}
    assert solve(pool(), *crowd(2), new).pods_by() == {B: 2, C: 2}


def test_spread_by_host_capacity_type_and_custom_label(solve):
    assert sorted(solve(pool(), web(4, **spread(HOST, maxSkew=2))).pods_by("name").values()) == [
        2,
        2,
    ]
    both = pool(one_of(CAPACITY, "spot", "on-demand"))
    by_capacity = solve(both, web(4, **spread(CAPACITY))).pods_by("capacityType")
    assert by_capacity == {"spot": 2, "on-demand": 2}
    racks = solve(pool(one_of("rack", "1", "2", "3")), web(6, **spread("rack")))
    assert list(racks.pods_by("name").values()) == [2, 2, 2]


def test_min_domains_caps_each_zone_until_there_are_enough(solve):
    plan = solve(pool(one_of(ZONE, A, B)), web(4, **spread(minDomains=3)))
    assert plan.pods_by() == {A: 1, B: 1}
    assert "(maxSkew 1, minDomains 3) would not hold" in plan.reason


def test_match_label_keys_leave_out_the_old_revision(solve):
    def revision(**fields):
        pods = [pod(f"p{i}", **spread(**fields)) for i in range(3)]
        return [with_metadata(made, labels={"app": "web", "rev": "2"}) for made in pods]

    assert A not in solve(pool(), *crowd(3), *revision()).pods_by()
    fresh = revision(matchLabelKeys=["rev"])
    assert solve(pool(), *crowd(3), *fresh).pods_by() == {A: 1, B: 1, C: 1}


@pytest.mark.parametrize(("policy", "placed"), [("Honor", 4), ("Ignore", 2)])
def test_node_affinity_policy(solve, policy, placed):
    app = web(4, affinity=needs([one_of(ZONE, A, B)]), **spread(nodeAffinityPolicy=policy))
    assert len(solve(pool(), node("elsewhere", C), app).claim_of) == placed


@pytest.mark.parametrize(("policy", "placed"), [("Honor", 4), ("Ignore", 2)])
def test_node_taints_policy(solve, policy, placed):
    objects = pool(one_of(ZONE, A, B)), node("tainted", C, taints=[taint("x")])
    assert len(solve(*objects, web(4, **spread(nodeTaintsPolicy=policy))).claim_of) == placed


def test_a_pool_that_the_pod_cannot_use_adds_no_domain(solve):
    closed = pool(one_of(ZONE, C), name="closed", template={"taints": [taint("x")]})
    assert solve(pool(one_of(ZONE, A, B)), closed, web(6, **spread())).pods_by() == {A: 3, B: 3}


def test_soft_spread_is_kept_while_it_can_be(solve):
    soft = web(6, **spread(whenUnsatisfiable="ScheduleAnyway"))
    assert solve(pool(), soft).pods_by() == {A: 2, B: 2, C: 2}
    assert solve(pool(one_of(ZONE, A)), node("full", B, cpu=0), soft).pods_by() == {A: 6}
    assert len(solve(pool(), soft, flags=["--preference-policy=Ignore"]).claims) == 1


def test_spread_holds_when_limits_run_out(solve):
    plan = solve(pool(limits={"cpu": 6}), deployment(replicas=9, **spread()))
    assert plan.pods_by() == {A: 1, B: 1, C: 1}
    assert "limits.cpu" in plan.reason


def test_spread_goes_on_in_a_lighter_pool(solve):
    first = pool(one_of(TYPE, "c5.large"), name="first", weight=9, limits={"cpu": 4})
    plan = solve(first, pool(), deployment(replicas=9, **spread()))
    assert plan.pods_by() == {A: 3, B: 3, C: 3}
    assert plan.pods_by("nodePool") == {"first": 2, "default": 7}


def test_anti_affinity_with_itself(solve):
    assert len(solve(pool(), web(5, affinity=apart("web", HOST))).claims) == 5
    plan = solve(pool(), web(4, affinity=apart("web", ZONE)))
    assert plan.pods_by() == {A: 1, B: 1, C: 1}
    assert "podAntiAffinity" in plan.reason
    assert len(solve(pool(), web(4, affinity=apart("web", ZONE, weight=1))).claim_of) == 4


def test_a_running_pods_anti_affinity_repels_newcomers(solve):
    loner = running("loner", "n1", affinity=apart("web", ZONE))
    plan = solve(pool(one_of(ZONE, A, B)), node("n1"), loner, web(1))
    assert plan.claim["zone"] == B


def test_a_pending_pods_anti_affinity_repels_the_others(solve):
    plan = solve(pool(), web(2), pod("loner", cpu="100m", affinity=apart("web", HOST)))
    assert plan.claim_of["loner"]["pods"] == ["default/loner"]


@pytest.mark.parametrize(("key", "field"), [(ZONE, "zone"), (HOST, "name")])
def test_affinity_follows_a_pod_of_the_same_round(solve, key, field):
    plan = solve(pool(), deployment("db", nodeSelector={ZONE: C}), web(2, affinity=near("db", key)))
    assert plan.pods_by(field) == {plan.claim_of["db-0"][field]: 3}


def test_affinity_with_itself_starts_anywhere(solve):
    plan = solve(pool(), deployment(replicas=5, cpu="3", affinity=near("web", HOST)))
    assert (plan.types, plan.reasons) == (["c5.4xlarge"], {})


def test_affinity_for_nobody(solve):
    assert "podAffinity finds no" in solve(pool(), web(1, affinity=near("db", ZONE))).reason
    assert solve(pool(), web(1, affinity=near("db", ZONE, weight=1))).types == ["c5.large"]


def test_affinity_for_a_daemon_is_met_by_a_new_node(solve):
    agent = daemon_set("agent", cpu="100m")
    assert solve(pool(), agent, web(1, affinity=near("agent", HOST))).types == ["c5.large"]
    reason = solve(pool(), agent, web(1, affinity=apart("agent", HOST))).reason
    assert "DaemonSet default/agent" in reason


@pytest.mark.parametrize(
    ("fields", "found"),
    [
        ({}, False),
        ({"namespaces": ["data"]}, True),
        ({"namespaceSelector": {}}, True),
        ({"namespaceSelector": {"matchLabels": {"tier": "back"}}}, True),
        ({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "data"}}}, True),
        ({"namespaceSelector": {"matchExpressions": [requirement("tier", "DoesNotExist")]}}, False),
    ],
)
def test_namespaces_of_a_term(solve, fields, found):
    data = with_metadata(manifest("v1", "Namespace", "data"), labels={"tier": "back"})
    cluster = data, node("n1", C, cpu=1), running("db", "n1", namespace="data")
    plan = solve(pool(), *cluster, web(1, affinity=near("db", ZONE, **fields)))
    assert plan.pods_by() == ({C: 1} if found else {})
