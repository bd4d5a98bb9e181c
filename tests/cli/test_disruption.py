"""`tenon explain nodes`, and the disruptions in `tenon plan`."""

import json
import re

import pytest

from support import manifests
from support.settled import DO_NOT_DISRUPT, NOW, RECENTLY, condition, machine, pod, pool
from support.tenon import ROOT

VOLUNTARY = {"emptiness", "consolidation", "drift"}
METHODS = VOLUNTARY | {"expiration", "interruption", "repair", "manual"}
REPAIR = ("--feature-gates", "NodeRepair=true")


def due_for_everything(**options):
    """Drifted, expired and unhealthy, so that only obstacles stand in any method's way."""
    return machine(
        marks=("Consolidatable", "Drifted"),
        ready=condition("Ready", "False"),
        expireAfter="1h",
        **options,
    )


@pytest.fixture
def explain(ask):
    """The methods of the node n1."""
    return lambda objects, *flags: ask("explain nodes n1", objects, *flags)["nodes"][0]["methods"]


def codes(verdict):
    return [blocker["code"] for blocker in verdict["blockers"]]


def blocked_by(methods, code):
    return {name for name, verdict in methods.items() if code in codes(verdict)}


def candidates(methods):
    return {name for name, verdict in methods.items() if verdict["candidate"]}


def test_an_ordinary_node(explain):
    methods = explain([pool(), *machine(), pod()])
    assert {name: codes(verdict) for name, verdict in methods.items()} == {
        "emptiness": ["NotEmpty"],
        "consolidation": [],
        "drift": ["NotDrifted"],
        "expiration": ["NotExpired"],
        "interruption": [],
        "repair": ["RepairDisabled", "Healthy"],
        "manual": [],
    }
    assert methods["expiration"]["blockers"][0]["lapsesAt"] == "2026-06-29T00:00:00Z"
    assert all(("outcome" in verdict) == verdict["candidate"] for verdict in methods.values())


def test_a_node_that_is_due_for_everything(explain):
    methods = explain([pool(budgets=[]), *due_for_everything(), pod()], *REPAIR)
    assert candidates(methods) == METHODS - {"emptiness"}


def edited(objects, index, **metadata):
    objects[index]["metadata"] |= metadata
    return objects


OBSTACLES = {
    "Unmanaged": ([pool(), machine()[1]], METHODS),
    "NoNode": ([pool(), machine()[0]], VOLUNTARY | {"repair"}),
    "NotInitialized": ([pool(), *machine(labels={"karpenter.sh/initialized": "no"})], VOLUNTARY),
    "Deleting": (
        edited([pool(), *machine()], 1, deletionTimestamp=NOW),
        VOLUNTARY | {"expiration"},
    ),
    "AlreadyChosen": ([pool(), *machine(marks=["DisruptionReason"])], VOLUNTARY),
    "NodePoolMissing": ([pool(), *machine(labels={"karpenter.sh/nodepool": "gone"})], VOLUNTARY),
    "NodePoolUnusable": ([pool(consolidationPolicy="WhenBored"), *machine()], VOLUNTARY),
    "Paused": ([pool({"tenon.sh/pause": "yes"}), *machine()], METHODS - {"interruption", "manual"}),
    "NodeDoNotDisrupt": (
        edited([pool(), *machine()], 2, annotations={DO_NOT_DISRUPT: "true"}),
        VOLUNTARY,
    ),
    "NotConsolidatable": ([pool(consolidateAfter="Never"), *machine()], VOLUNTARY - {"drift"}),
    "ConsolidationPolicy": ([pool(consolidationPolicy="WhenEmpty"), *machine()], {"consolidation"}),
    "Empty": ([pool(), *machine(), pod(priority=-(2**25))], {"consolidation"}),
    "UnknownPrice": (
        [pool(), *machine(labels={"node.kubernetes.io/instance-type": "q1.odd"})],
        {"consolidation"},
    ),
    "DriftHalted": (
        [pool() | {"status": {"conditions": [condition("DriftHalted")]}}, *machine()],
        {"drift"},
    ),
    "TooManyUnhealthy": (
        [pool(), *due_for_everything(), *due_for_everything(name="n2")],
        {"repair"},
    ),
    "Budget": ([pool(budgets=[{"nodes": "0", "reasons": ["Empty"]}]), *machine()], {"emptiness"}),
    "PodDoNotDisrupt": ([pool(), *machine(), pod(annotations={DO_NOT_DISRUPT: "true"})], VOLUNTARY),
    "PodDisruptionBudget": (
        [pool(), *machine(), pod(), manifests.disruption_budget("web", minAvailable=1)],
        VOLUNTARY,
    ),
}


@pytest.mark.parametrize("code", OBSTACLES)
def test_each_obstacle_blocks_its_methods(explain, code):
    objects, blocked = OBSTACLES[code]
    methods = explain(objects, *REPAIR)
    assert blocked_by(methods, code) == blocked
    assert not blocked & candidates(methods)


def test_every_blocker_is_listed_with_its_end(explain):
    freeze = {"nodes": "0", "schedule": "0 9 * * mon-fri", "duration": "8h"}
    rules = pool({"tenon.sh/budget-time-zone": "Europe/Berlin"}, budgets=[freeze])
    rules["spec"]["disruption"]["consolidateAfter"] = "10m"
    claim, node = machine()
    claim["status"]["lastPodEventTime"] = RECENTLY
    pods = [pod(annotations={DO_NOT_DISRUPT: "1h"}), pod("old", annotations={DO_NOT_DISRUPT: "1m"})]
    budget = manifests.disruption_budget("web", maxUnavailable=0)
    blockers = explain([rules, claim, node, *pods, budget])["consolidation"]["blockers"]
    assert [(item["code"], item["object"], item.get("lapsesAt")) for item in blockers] == [
        ("NotConsolidatable", "n1", "2026-06-01T12:05:00Z"),
        ("Budget", "default", "2026-06-01T15:00:00Z"),
        ("PodDoNotDisrupt", "default/web", "2026-06-01T12:55:00Z"),
        ("PodDisruptionBudget", "default/web", None),
    ]


@pytest.mark.parametrize(
    ("spec", "second_is_ready", "allowed"),
    [
        ({"minAvailable": 1}, "True", True),
        ({"minAvailable": 1}, "False", False),
        ({"minAvailable": "51%"}, "True", False),
        ({"maxUnavailable": "1%"}, "True", True),
        ({"maxUnavailable": 1}, "False", False),
    ],
)
def test_a_pdb_without_status_goes_by_its_spec(explain, spec, second_is_ready, allowed):
    objects = [pool(), *machine(), *machine("n2"), pod(), pod("two", "n2", ready=second_is_ready)]
    methods = explain([*objects, manifests.disruption_budget("web", **spec)])
    assert methods["consolidation"]["candidate"] == allowed


def test_pdbs_do_not_guard_pods_that_are_exempt(explain):
    budget = manifests.disruption_budget(
        "web", maxUnavailable=0, unhealthyPodEvictionPolicy="AlwaysAllow"
    )
    pods = [pod(ready="False"), pod("stays", tolerations=[{"operator": "Exists"}])]
    assert explain([pool(), *machine(), *pods, budget])["consolidation"]["candidate"]


def test_repair_waits_out_the_toleration(explain):
    ailing = machine(ready=condition("Ready", "Unknown", RECENTLY))
    [blocker] = explain([pool(), *ailing], *REPAIR)["repair"]["blockers"]
    assert blocker["lapsesAt"] == "2026-06-01T12:25:00Z"


def test_unready_nodes_use_up_the_budget(ask):
    ailing = machine("n3", ready=condition("Ready", "False"))
    objects = [pool(budgets=[{"nodes": "50%"}]), *machine(), *machine("n2"), *ailing]
    [budget] = ask("explain nodes", objects)["nodePools"]
    assert (budget["nodes"], budget["disrupted"]) == (3, 1)
    assert budget["allowedDisruptions"] == {"Empty": 1, "Underutilized": 1, "Drifted": 1}
    assert sum(len(item["nodes"]) for item in ask("plan", objects)["disruptions"]) == 1


@pytest.mark.parametrize(
    ("rules", "reasons"),
    [
        (pool(), ["Underutilized"]),
        (pool(consolidateAfter="Never"), []),
        (pool(consolidateAfter="100h"), []),
        (pool(consolidationPolicy="WhenEmpty"), []),
        (pool({"tenon.sh/budget-time-zone": "Nowhere"}), []),
        (pool(types=["c5.large"]), ["Drifted"]),
        (pool({"tenon.sh/pause": "true"}, types=["c5.large"]), []),
        (pool({"tenon.sh/rotate-before": "48h"}, consolidateAfter="Never"), ["Drifted"]),
    ],
)
def test_an_edited_pool_takes_effect(ask, rules, reasons):
    plan = ask("plan", [pool(), *machine(expireAfter="100h"), pod(), rules])
    assert [item["reason"] for item in plan["disruptions"]] == reasons


def test_an_edited_template_drifts_the_claims_that_were_made_from_another(ask):
    stamp = {"karpenter.sh/nodepool-hash": "1", "karpenter.sh/nodepool-hash-version": "v3"}
    objects = [pool(), *edited(machine(), 0, annotations=stamp), pod()]
    assert [item["reason"] for item in ask("plan", objects)["disruptions"]] == ["Drifted"]


def test_plan_prices_the_moves_and_names_claims_once(ask):
    waiting = manifests.pod("new", cpu="3500m")
    plan = ask("plan", [pool(), *machine(), pod(), waiting])
    [move] = plan["disruptions"]
    names = [claim["name"] for claim in plan["nodeClaims"] + move["replacements"]]
    assert names == ["default-0", "default-1"]
    assert (move["nodes"], move["pods"], move["savings"]) == (["n1"], ["default/web"], 0.096)
    assert (plan["cost"]["current"], plan["cost"]["after"]) == (0.192, 0.288)


@pytest.mark.parametrize(("share", "moves"), [("0.4", 1), ("40%", 1), ("0.6", 0), ("60%", 0)])
def test_min_saving(ask, share, moves):
    plan = ask("plan", [pool(), *machine(), pod()], "--min-saving", share)
    assert len(plan["disruptions"]) == moves


@pytest.mark.parametrize("flag", ["--min-saving=5", "--min-saving=nan", "--feature-gates=X=true"])
def test_bad_flags(run_tenon, flag):
    assert flag.split("=")[0] in run_tenon("plan", "-f", "-", flag, stdin="", status=2).stderr


@pytest.fixture
def case(run_tenon):
    def run(name, *command, **options):
        return run_tenon(*command, "-f", ROOT / f"tests/cases/{name}.yaml", "--now", NOW, **options)

    return run


def explained(case, name):
    nodes = json.loads(case(name, "explain", "nodes", "-o", "json").stdout)["nodes"]
    return {node["name"]: node["methods"] for node in nodes}


def test_a_packed_node_is_a_candidate(case):
    methods = explained(case, "packed-node")["n1"]
    assert candidates(methods) & VOLUNTARY == {"consolidation"}
    assert "no cheaper replacement" in methods["consolidation"]["outcome"]


def test_a_grace_period_lifts_pod_blocks_for_drift_alone(case):
    nodes = explained(case, "grace-period-lifts-pod-blocks")
    assert {name: candidates(methods) & VOLUNTARY for name, methods in nodes.items()} == {
        "plain": set(),
        "timed": {"drift"},
        "pinned": set(),
    }


def test_two_pdbs_are_both_named(case):
    nodes = explained(case, "two-pdbs-one-pod")
    blockers = nodes["n1"]["consolidation"]["blockers"]
    assert [blocker["object"] for blocker in blockers] == ["default/first", "default/second"]
    assert nodes["n2"]["emptiness"]["candidate"]


@pytest.mark.parametrize(
    ("name", "nodes", "types"),
    [
        ("merge-past-other-pool", ["n1", "n2"], ["r5.2xlarge"]),
        ("split-big-node", ["n1"], ["c5.9xlarge", "c5.large"]),
    ],
)
def test_consolidation_cases(case, name, nodes, types):
    [move] = json.loads(case(name, "plan", "-o", "json").stdout)["disruptions"]
    assert (move["reason"], move["nodes"]) == ("Underutilized", nodes)
    assert sorted(claim["instanceType"] for claim in move["replacements"]) == types


def test_tables(case):
    summary = case("two-pdbs-one-pod", "explain", "nodes").stdout
    assert re.search(r"n1 +1 +consolidation +no +PodDisruptionBudget\n", summary)
    assert "default/second" in case("two-pdbs-one-pod", "explain", "node", "n1").stdout
    plan = case("merge-past-other-pool", "plan").stdout
    assert re.search(r"Underutilized +n1, n2 +\d+ +r5.2xlarge", plan)
    assert "Disrupt 2 nodes, which saves" in plan


def test_an_unknown_node(case):
    assert "did you mean n1?" in case("packed-node", "explain", "nodes", "m1", status=1).stderr
