"""Extreme pods and floods of them, in `tenon plan` and `explain`. See docs/security.md."""

import json
import subprocess

import pytest

from support import extremes as x
from support import settled
from support.manifests import daemon_set, node_pool, pod
from support.plans import planned_pods
from support.scheduling import (
    HOST,
    PREFERRED,
    TYPE,
    ZONE,
    container,
    needs,
    node,
    one_of,
    pod_term,
    pool,
    prefers,
    taint,
    with_metadata,
)


def labelled(name, namespace="default", **spec):
    made = pod(name, cpu="10m", memory="1Mi", **spec)
    return with_metadata(made, labels={"app": name}, namespace=namespace)


def bound(case, **spec):
    return x.extreme_pod(case, nodeName="n1", **spec) | {"status": {"phase": "Running"}}


def test_a_pod_past_a_limit_is_refused_by_name(solve):
    plan = solve(pool(), pod("plain"), *map(x.extreme_pod, x.REFUSALS))
    assert list(plan.claim_of) == ["plain"]
    for case, text in x.REFUSALS.items():
        assert f"{text}, which is tenon's limit" in plan.reasons[case]


def test_a_bound_pod_past_a_limit_keeps_its_room_and_its_node(ask):
    machines = [*settled.machine("n1"), *settled.machine("n2"), *settled.machine("n3")]
    heavy = bound("node-values", cpu="3")
    heavy["metadata"]["annotations"] = {"controller.kubernetes.io/pod-deletion-cost": "-999999999"}
    plan = ask("plan", [settled.pool(), *machines, heavy, pod("plain", cpu="3")])
    assert [placed["name"] for placed in plan["existingNodes"]] == ["n2"]
    assert [command["nodes"] for command in plan["disruptions"]] == [["n3"]]


def test_the_longest_do_not_disrupt_protects(ask):
    guarded = bound("annotation-values")
    guarded["status"]["startTime"] = settled.RECENTLY
    assert ask("plan", [settled.pool(), *settled.machine(), guarded])["disruptions"] == []


@pytest.mark.parametrize(
    ("case", "is_open"),
    [("anti-affinity-terms", False), ("inline-disks", False), ("preferred-terms", True)],
)
def test_a_node_is_closed_if_rules_for_others_were_dropped(solve, case, is_open):
    plan = solve(pool(), node("n1"), bound(case), pod("plain"))
    assert ("plain" not in plan.claim_of) == is_open


def test_a_daemon_set_past_a_limit_counts_everywhere_and_repels_nobody(solve):
    heavy = x.extreme_daemon_set("anti-affinity-terms", cpu="1500m")
    assert solve(pool(), heavy, pod("plain")).types == ["c5.xlarge"]


def test_long_lists_are_searched_rightly(solve):
    many = [{"key": key, "value": "yes"} for key in x.names(300)]
    tainted = [node("n1", taints=[taint("k299")]), node("n2", taints=[taint("k300")])]
    plan = solve(*tainted, *(pod(name, cpu="3", tolerations=many) for name in "ab"))
    assert len(plan.reasons) == 1

    def listens(*numbers):
        return [container(ports=[{"containerPort": n, "hostPort": n} for n in numbers])]

    agent = daemon_set("agent", containers=listens(*range(2, 4000, 2)))
    pods = pod("odd", containers=listens(1, 3, 4001)), pod("even", containers=listens(1, 3, 3998))
    assert list(solve(pool(), agent, *pods).reasons) == ["even"]


def test_the_largest_skew_beside_a_daemon_set(solve):
    rules = x.spreads(pod_term("agent", HOST), skew=x.INT32_MAX)
    assert not solve(pool(), daemon_set("agent", cpu="10m"), pod("a", **rules)).reasons


def test_overlapping_selectors_hold_up_only_their_namespace(solve):
    def broad(name, namespace="flood"):
        terms = [x.term([rule], ZONE) for rule in x.absent(100, name)]
        wishes = [{"weight": 1, "podAffinityTerm": term} for term in terms]
        return labelled(name, namespace, affinity={"podAffinity": {PREFERRED: wishes}})

    flood = [broad(name) for name in x.names(10, "flood")]
    plan = solve(pool(), *flood, labelled("plain", "flood"), broad("other", "quiet"))
    assert len(plan.reasons) == 6
    assert all(name.startswith("flood") for name in plan.reasons)
    assert all("more than 256 overlapping selectors" in why for why in plan.reasons.values())


def test_dead_ends_cost_only_their_namespace_its_preferences(solve):
    def hopeless(name):
        terms = needs(*([one_of(ZONE, f"{name}-{zone}")] for zone in range(250)))
        return with_metadata(pod(name, cpu="2", affinity=terms), namespace="flood")

    def wishful(name, namespace):
        return labelled(name, namespace, affinity=prefers((1, one_of(TYPE, "c5.9xlarge"))))

    flood = [hopeless(name) for name in x.names(90, "hopeless")]
    # The smallest types come first among its ways, and do not hold it.
    varied = x.spreads(*(pod_term("b", key) for key in (ZONE, TYPE)), when="ScheduleAnyway")
    large = labelled("b", "flood", **varied)
    large["spec"]["containers"] = [container(requests={"memory": "50Gi"})]
    assert "flood/b" in solve(pool(), *flood, large).claim_of
    assert solve(pool(), *flood, wishful("a", "flood")).types == ["c5.large"]
    assert solve(pool(), *flood, wishful("a", "quiet")).types == ["c5.9xlarge"]


def test_made_up_topology_keys_take_little_memory(release_bin):
    keys = [ZONE, TYPE, *x.names(250)]
    terms = [x.term(x.absent(1), key, namespaceSelector={}) for key in keys]
    wishes = [{"weight": 1, "podAffinityTerm": term} for term in terms]
    pods = [labelled("keys", affinity={"podAffinity": {PREFERRED: wishes}}), pod("plain")]
    pods += [pod(key, nodeSelector={key: "v"}) for key in x.names(3000)]
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": [node_pool(), *pods]})
    command = ["prlimit", f"--data={200 << 20}", release_bin, "plan", "-f", "-", "-o", "json"]
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    assert planned_pods(json.loads(result.stdout)) == ["keys", "plain"]
