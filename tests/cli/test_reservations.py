"""How plans count capacity reservations, and consolidate into them."""

import json
from collections import Counter

import pytest

from support.manifests import deployment, node_claim, node_pool, requirement
from support.scheduling import CAPACITY, A
from support.settled import machine, pod

RESERVATION = "karpenter.k8s.aws/capacity-reservation-id"
PARTITION = "karpenter.k8s.aws/placement-group-partition"
OFF = ("--feature-gates", "ReservedCapacity=false")
STATIC = ("--feature-gates", "StaticCapacity=true")


def reserved(free, name="cr-1", **labels):
    terms = {"zone": A, "capacityType": "reserved", "price": 0, "available": free}
    return terms | {"labels": {RESERVATION: name, **labels}}


def pool(name="default", kinds=("reserved", "on-demand"), **spec):
    rules = {"consolidateAfter": "0s", "budgets": [{"nodes": "100%"}]}
    return node_pool(name, [requirement(CAPACITY, "In", *kinds)], disruption=rules, **spec)


@pytest.fixture
def plan(ask, tmp_path):
    """plan(reservations, objects, *flags), where each node holds one pod of 3900m."""

    def run(reservations, objects, *flags):
        sizes = {"cpuMilli": 3920, "memoryMiB": 14162, "pods": 58}
        kind = {"name": "m5.xlarge", "price": 1, "offerings": [{"zone": A}, *reservations]}
        (tmp_path / "catalog.json").write_text(json.dumps({"instanceTypes": [kind | sizes]}))
        return ask("plan", objects, "--catalog", tmp_path / "catalog.json", *flags)

    return run


def bought(result):
    return Counter(claim["capacityType"] for claim in result["nodeClaims"])


FIVE = deployment(replicas=5, cpu="3900m")


def test_the_offerings_of_one_reservation_share_its_count(plan):
    split = [reserved(2, **{PARTITION: str(number)}) for number in (1, 2, 3)]
    assert bought(plan(split, [pool(), FIVE])) == {"reserved": 2, "on-demand": 3}
    two = [reserved(2), reserved(1, "cr-2")]
    assert bought(plan(two, [pool(), FIVE])) == {"reserved": 3, "on-demand": 2}


def test_any_claim_that_has_yet_to_launch_holds_a_place(plan):
    poolless = node_claim("coming", [], taints=[{"key": "own", "effect": "NoSchedule"}])
    assert bought(plan([reserved(2)], [pool(), poolless, FIVE])) == {"reserved": 1, "on-demand": 4}


def test_a_static_pool_has_first_call(plan):
    taints = {"taints": [{"key": "own", "effect": "NoSchedule"}]}
    result = plan([reserved(3)], [pool("base", replicas=2, template=taints), pool(), FIVE], *STATIC)
    assert [claim["capacityType"] for claim in result["nodeClaims"][:2]] == ["reserved"] * 2
    assert bought(result) == {"reserved": 3, "on-demand": 4}
    assert bought(plan([reserved(1)], [pool(replicas=3)], *STATIC)) == {
        "reserved": 1,
        "on-demand": 2,
    }
    (step,) = plan([reserved(1)], [pool(kinds=["reserved"], replicas=3)], *STATIC)["staticPools"]
    assert (step["launch"], "obstacle" in step) == (1, True)


def test_with_the_gate_off_none_is_used(plan):
    result = plan([reserved(2)], [pool(), FIVE], *OFF)
    assert bought(result) == {"on-demand": 5}
    assert result["cost"]["lowerBound"] > 4.9
    rules = {rule["key"]: rule for rule in result["nodeClaims"][0]["requirements"]}
    assert rules[CAPACITY]["values"] == ["on-demand"]
    refused = plan([reserved(2)], [pool(kinds=["reserved"]), FIVE], *OFF)["unschedulable"]
    assert "ReservedCapacity is off" in refused[0]["reason"]


@pytest.mark.parametrize(("free", "flags", "moved"), [(3, (), 3), (0, (), 0), (3, OFF, 0)])
def test_only_as_many_full_nodes_move_as_a_reservation_holds(plan, free, flags, moved):
    objects = [pool()]
    for name in (f"n{i}" for i in range(20)):
        objects += [*machine(name), pod(name, name, cpu="3900m")]
    commands = plan([reserved(free)], objects, *flags)["disruptions"]
    assert sum(len(command["nodes"]) for command in commands) == moved
    kinds = [claim["capacityType"] for command in commands for claim in command["replacements"]]
    assert kinds == ["reserved"] * moved
