"""Which nodes the search removes or replaces, and with what."""

import json

import pytest

from support.consolidation import ALLOCATABLE, disruptable, machine, moves
from support.manifests import pod
from support.scheduling import (
    CAPACITY,
    FAMILY,
    HOST,
    TYPE,
    A,
    B,
    apart,
    near,
    one_of,
    pool,
    spread,
    with_metadata,
)


@pytest.fixture
def search(run_tenon):
    def run(*objects, flags=()):
        items = [o for given in objects for o in ([given] if isinstance(given, dict) else given)]
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        result = run_tenon("plan", "-f", "-", "-o", "json", *flags, stdin=text)
        return json.loads(result.stdout)["disruptions"]

    return run


def test_independent_deletions_start_together_and_spare_their_destination(search):
    small = [machine(f"n{i}", "c5.xlarge", (f"app{i}", "500m")) for i in range(3)]
    commands = search(disruptable(), *small, machine("full", "c5.xlarge", ("db", "2")))
    assert moves(commands) == [(["n0"], []), (["n1"], []), (["n2"], [])]
    assert [c["savings"] for c in commands] == [0.17] * 3


def test_two_commands_never_count_on_the_same_room(search):
    small = [machine(f"n{i}", "c5.large", (f"app{i}", "1200m")) for i in range(2)]
    home = machine("home", "c5.xlarge", ("db", "2"), marks=())
    assert moves(search(disruptable(), *small, home)) == [(["n0"], [])]


def test_the_budget_is_shared_by_all_reasons(search):
    nodes = [machine(f"n{i}", "c5.xlarge", (f"app{i}", "100m")) for i in range(4)]
    commands = search(disruptable(nodes="2"), machine("empty", "c5.large"), *nodes)
    assert [c["reason"] for c in commands] == ["Empty", "Underutilized"]


def test_room_that_a_waiting_pod_needs_is_kept(search):
    assert search(disruptable(), machine("empty", "c5.large"), pod("waiting")) == []


def test_a_set_leaves_out_a_node_that_adds_nothing(search):
    nodes = [machine(f"n{i}", "c5.2xlarge", (f"app{i}", "4500m")) for i in range(5)]
    [command] = search(disruptable(one_of(TYPE, "c5.2xlarge", "c5.4xlarge")), *nodes[:4])
    assert moves([command]) == [(["n0", "n1", "n2"], ["c5.4xlarge"])]


def test_every_alternative_of_a_replacement_saves_money(search):
    [command] = search(disruptable(), machine("n1", "c5.4xlarge", ("web", "1")))
    [claim] = command["replacements"]
    assert [claim["instanceType"], *claim["alternatives"]] == [
        "c5.large",
        "c5.xlarge",
        "c5.2xlarge",
    ]


def test_a_move_must_clear_the_minimum_saving(search):
    objects = [
        disruptable(one_of(FAMILY, "c5", "m5")),
        *machine("n1", "m5.xlarge", ("web", "3")),
    ]
    assert moves(search(objects)) == [(["n1"], ["c5.xlarge"])]  # 11%
    assert search(objects, flags=["--min-saving=15%"]) == []


@pytest.mark.parametrize("second_zone", [A, B])
def test_two_replicas_are_not_put_on_one_node(search, second_zone):
    objects = [
        disruptable(),
        *machine("n1", "c5.large", ("web", "500m")),
        *machine("n2", "c5.large", ("web", "500m"), zone=second_zone),
    ]
    assert search(objects) == []
    assert len(search(objects, flags=["--spread-replicas=false"])) == 1


def test_a_replica_keeps_its_second_zone(search):
    commands = search(
        disruptable(),
        machine("a1", "c5.large", ("web", "500m"), marks=()),
        machine("a2", "c5.xlarge", ("db", "1"), marks=()),
        machine("b1", "c5.2xlarge", ("web", "500m"), zone=B),
    )
    assert moves(commands) == [(["b1"], ["c5.large"])]
    assert commands[0]["replacements"][0]["zone"] != A


def test_headroom_is_not_filled(search):
    def cluster(**annotations):
        nodes = [machine(n, "c5.large", (n, "900m")) for n in ("n1", "n2")]
        return [disruptable(one_of(TYPE, "c5.large"), annotations=annotations), *nodes]

    assert len(search(*cluster())) == 1
    assert search(*cluster(**{"tenon.sh/headroom": "cpu=20%"})) == []


@pytest.mark.parametrize(
    "rule", [{"affinity": apart("web", HOST)}, {"affinity": apart("web", HOST, 10)}, spread(HOST)]
)
def test_rules_between_pods_hold(search, rule):
    nodes = [machine(f"n{i}", "c5.large", ("web", "100m", rule)) for i in range(3)]
    assert search(disruptable(), *nodes, flags=["--spread-replicas=false"]) == []


def test_spot_to_spot_needs_its_gate_and_fifteen_cheaper_types(search):
    gate = ["--feature-gates=SpotToSpotConsolidation=true"]
    node = list(machine("n1", "c5.4xlarge", ("web", "1"), capacity="spot"))
    spot = one_of(CAPACITY, "spot")
    wide = disruptable(spot, one_of(FAMILY, "c5", "c5a", "c6i", "m5", "m5a", "m6i", "r5"))
    assert search(wide, node) == []
    assert search(disruptable(spot), node, flags=gate) == []
    [command] = search(wide, node, flags=gate)
    assert len(command["replacements"][0]["alternatives"]) >= 14


def test_a_move_to_spot_does_not_fall_back_to_on_demand(search):
    both = disruptable(one_of(CAPACITY, "spot", "on-demand"))
    [command] = search(both, machine("n1", "c5.large", ("web", "1")))
    assert one_of(CAPACITY, "spot") in command["replacements"][0]["requirements"]


def test_min_values_must_be_met_by_cheaper_types(search):
    def needing(count):
        return disruptable(one_of(TYPE, *ALLOCATABLE, minValues=count))

    node = list(machine("n1", "c5.2xlarge", ("web", "1")))
    assert len(search(needing(3), node)) == 1
    assert search(needing(4), node) == []


def test_balanced_refuses_a_small_saving_for_a_whole_pool(search):
    def cluster(kind):
        families = one_of(FAMILY, "c5", "m5")
        return disruptable(families, policy="Balanced"), machine("n1", kind, ("web", "3"))

    assert search(*cluster("m5.xlarge")) == []
    assert len(search(*cluster("c5.4xlarge"))) == 1


def test_drift_starts_with_one_node_and_moves_pods_off_drifted_nodes(search):
    nodes = [machine(f"n{i}", "c5.xlarge", (f"app{i}", "1"), marks=["Drifted"]) for i in range(3)]
    [command] = search(disruptable(), *nodes)
    assert (command["reason"], moves([command])) == ("Drifted", [(["n0"], ["c5.large"])])


def test_a_drifted_node_that_cannot_be_replaced_holds_up_no_other(search):
    stuck = machine(
        "n0", "c5.large", ("picky", "1", {"nodeSelector": {HOST: "n0"}}), marks=["Drifted"]
    )
    free = machine("n1", "c5.large", ("web", "1"), marks=["Drifted"])
    assert moves(search(disruptable(), stuck, free)) == [(["n1"], ["c5.large"])]


def test_a_claim_is_consolidatable_by_its_condition_unless_its_pool_is_edited(search):
    node = list(machine("n1", "c5.4xlarge", ("web", "1"), marks=()))
    assert search(disruptable(), node) == []
    assert len(search(pool(disruption={"consolidateAfter": "Never"}), node, disruptable())) == 1


ALLOW = "tenon.sh/consolidate-adopted"


@pytest.mark.parametrize(
    ("flags", "consent", "marks", "expected"),
    [
        ([], None, {}, "marked"),
        ([], "true", {}, "goes"),
        ([], None, {"tenon.sh/seats": ""}, "goes"),
        (["--consolidate-adopted=false"], None, {}, "blocked"),
        (["--consolidate-adopted=false"], "true", {}, "goes"),
        (["--consolidate-adopted=false"], "yes", {}, "blocked"),
        (["--consolidate-adopted=false"], "false", {"tenon.sh/seats": "1=1"}, "goes"),
        (["--consolidate-adopted"], None, {}, "goes"),
        (["--consolidate-adopted"], "false", {}, "blocked"),
    ],
)
def test_karpenters_nodes_are_held_until_allowed(run_tenon, flags, consent, marks, expected):
    own_pool = with_metadata(disruptable(), annotations={ALLOW: consent} if consent else {})
    claim, *rest = machine("big", "c5.4xlarge", ("web", "1"))
    items = [own_pool, with_metadata(claim, annotations=marks), *rest]
    items += [*machine("idle", "c5.large"), *machine("old", "c5.large", marks=["Drifted"])]
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})

    def ask(*command):
        return run_tenon(*command, "-f", "-", *flags, stdin=text).stdout

    moves = {d["reason"]: d for d in json.loads(ask("plan", "-o", "json"))["disruptions"]}
    (node,) = json.loads(ask("explain", "nodes", "big", "-o", "json"))["nodes"]
    ruling = node["methods"]["consolidation"]
    assert "heldBack" not in moves["Empty"] | moves["Drifted"]
    assert ("Underutilized" in moves) == ruling["candidate"] == (expected != "blocked")
    assert [b["code"] for b in ruling["blockers"]] == ["Adopted"] * (expected == "blocked")
    marked = expected == "marked"
    assert ("heldBack" in moves.get("Underutilized", {})) == ("heldBack" in ruling) == marked
    assert ("(held)" in ask("plan")) == ("(held)" in ask("explain", "nodes")) == marked


def test_large_sets_that_all_fail_leave_work_for_small_ones(ask):
    def lonely(index):
        """Every tenth pod could run nowhere else, and so spoils any set that it is in."""
        rules = apart("web", HOST)
        if index % 10 == 0:
            rules |= near("absent", HOST)
        return machine(f"n{index}", "c5.4xlarge", ("web", "1", {"affinity": rules}))

    nodes = [item for index in range(1400) for item in lonely(index)]
    assert ask("plan", [disruptable(one_of(FAMILY, "c5")), *nodes])["cost"]["savings"] > 0
