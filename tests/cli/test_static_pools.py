"""Static pools in `tenon plan` and `tenon explain`."""

import json

import pytest

from support import manifests
from support.manifests import daemon_set, deployment, requirement
from support.settled import DO_NOT_DISRUPT, NOW, machine, pod, pool

GATE = ("--feature-gates", "StaticCapacity=true")
DRIFTED = ("Drifted",)


def static(replicas, limit=None, **options):
    result = pool(**options)
    result["spec"]["replicas"] = replicas
    if limit is not None:
        result["spec"]["limits"] = {"nodes": limit}
    return result


def elastic():
    return pool() | {"metadata": {"name": "elastic"}}


def machines(count, **options):
    return [item for i in range(1, count + 1) for item in machine(f"n{i}", **options)]


@pytest.fixture
def plan(ask):
    return lambda *objects: ask("plan", objects, *GATE)


def test_it_launches_its_replicas_without_pods(plan):
    result = plan(static(3), *machine())
    assert [(claim["instanceType"], claim["pods"]) for claim in result["nodeClaims"]] == [
        ("m5.large", [])
    ] * 2
    assert result["staticPools"] == [
        {"name": "default", "replicas": 3, "nodes": 1, "launch": 2, "remove": [], "savings": 0}
    ]
    assert result["cost"]["launch"] == result["cost"]["lowerBound"] == pytest.approx(0.192)
    assert result["disruptions"] == []


def test_nodes_that_are_leaving_count_against_the_limit_alone(plan):
    leaving = machine()
    leaving[0]["metadata"]["deletionTimestamp"] = NOW
    assert len(plan(static(3), *leaving)["nodeClaims"]) == 3
    (step,) = plan(static(3, limit=3), *leaving)["staticPools"]
    assert step["launch"] == 2
    assert "limits.nodes" in step["obstacle"]


def test_a_type_too_small_for_the_daemons_is_passed_over(plan):
    (claim,) = plan(static(1), daemon_set("agent", cpu="3"))["nodeClaims"]
    assert (claim["instanceType"], claim["alternatives"]) == ("m5.xlarge", [])
    assert len(plan(static(1), daemon_set("agent", cpu="30"))["nodeClaims"]) == 1


def test_pods_fill_its_new_nodes_but_cause_none(plan, ask):
    web = deployment(replicas=3, nodeSelector={"kubernetes.io/os": "linux"})
    alone = plan(static(2), web)
    assert [len(claim["pods"]) for claim in alone["nodeClaims"]] == [1, 1]
    assert alone["existingNodes"] == []
    assert "it is static" in alone["unschedulable"][0]["reason"]
    both = plan(static(2), elastic(), web)
    assert [claim["nodePool"] for claim in both["nodeClaims"]] == ["default", "default", "elastic"]
    placed = alone["nodeClaims"][0]["pods"][0]
    assert ask(f"explain pod {placed}", [static(2), web], *GATE)["outcome"] == "NewNode"


def test_an_open_custom_label_is_settled_before_pods_count_on_it(plan):
    teams = static(1)
    teams["spec"]["template"]["spec"]["requirements"].append(requirement("team", "In", "a", "b"))
    pods = [manifests.pod(team, cpu="100m", nodeSelector={"team": team}) for team in "ab"]
    assert plan(teams, *pods)["nodeClaims"][0]["pods"] == ["default/a"]


def test_the_order_of_scaling_down(plan, ask):
    unlaunched = machine("unlaunched")[0] | {"status": {}}
    marked = machine("marked")
    marked[1]["metadata"]["annotations"] = {DO_NOT_DISRUPT: "true"}
    pods = {"busy": 2, "light": 1, "expiring": 3, "marked": 2}
    objects = [
        *(item for name in ("busy", "empty", "light", "protected") for item in machine(name)),
        *machine("expiring", expireAfter="61h"),
        *marked,
        unlaunched,
        pod("precious", "protected", {DO_NOT_DISRUPT: "true"}),
        *(pod(f"{node}-{i}", node) for node, count in pods.items() for i in range(count)),
    ]
    order = ["unlaunched", "empty", "expiring", "light", "busy", "protected", "marked"]
    for replicas in (0, 5):
        (step,) = plan(static(replicas, budgets=[{"nodes": "0"}]), *objects)["staticPools"]
        assert step["remove"] == order[: len(order) - replicas]
    nodes = ask("explain nodes", [static(5), *objects], *GATE)["nodes"]
    assert {node["name"] for node in nodes if "scaleDown" in node} == {"unlaunched", "empty"}


def test_the_pods_of_a_removed_node_are_planned_for(plan):
    result = plan(static(0), elastic(), *machine(), pod())
    assert [claim["pods"] for claim in result["nodeClaims"]] == [["default/web"]]
    assert result["cost"]["after"] == pytest.approx(0.096)


def test_a_pause_holds_scaling_down(plan):
    (step,) = plan(static(0, annotations={"tenon.sh/pause": "true"}), *machine())["staticPools"]
    assert step["remove"] == []
    assert "tenon.sh/pause" in step["obstacle"]


def test_it_is_neither_emptied_nor_consolidated(plan, ask):
    objects = [static(2), *machines(2), pod(cpu="100m")]
    assert plan(*objects)["disruptions"] == []
    for node in ask("explain nodes", objects, *GATE)["nodes"]:
        for method in ("emptiness", "consolidation"):
            assert node["methods"][method]["blockers"][0]["code"] == "StaticPool"


def test_drift_replaces_even_an_empty_node(plan):
    (command,) = plan(static(2, limit=3), *machines(2, marks=DRIFTED))["disruptions"]
    assert (command["reason"], command["nodes"]) == ("Drifted", ["n1"])
    assert [claim["instanceType"] for claim in command["replacements"]] == ["m5.large"]
    assert command["savings"] == pytest.approx(0.096)


@pytest.mark.parametrize(
    ("spec", "why"),
    [
        (static(2, limit=2), "limits.nodes"),
        (static(3, limit=3), "limits.nodes"),
        (static(1), "down to spec.replicas"),
        (static(2, types=["q1.odd"]), "no offering"),
        (static(2, budgets=[{"nodes": "0"}]), "Budget"),
    ],
)
def test_what_holds_drift_back(plan, ask, spec, why):
    objects = [spec, *machines(2, marks=DRIFTED)]
    assert plan(*objects)["disruptions"] == []
    (node,) = ask("explain nodes n2", objects, *GATE)["nodes"]
    assert why in json.dumps(node["methods"]["drift"])


@pytest.mark.parametrize("replicas", [0, 3])
def test_with_the_gate_off_it_is_left_alone(ask, replicas):
    objects = [static(replicas), *machine(marks=DRIFTED, expireAfter="1h"), deployment(cpu="9")]
    result = ask("plan", objects)
    assert result["nodeClaims"] == result["disruptions"] == result["staticPools"][0]["remove"] == []
    assert "StaticCapacity" in result["staticPools"][0]["obstacle"]
    assert "StaticCapacity" in result["unschedulable"][0]["reason"]
    methods = ask("explain nodes", objects)["nodes"][0]["methods"]
    assert {name for name in methods if methods[name]["candidate"]} == {"interruption", "manual"}


def test_the_tables(run_tenon):
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": [static(1), *machines(2)]})

    def rows(*command):
        output = run_tenon(*command, "-f", "-", "--now", NOW, *GATE, stdin=text).stdout
        return [line.split() for line in output.splitlines()]

    assert ["default", "1", "2", "0", "n1"] in rows("plan")
    assert ["n1", "0", "scale-down", "yes"] in [row[:4] for row in rows("explain", "nodes")]
