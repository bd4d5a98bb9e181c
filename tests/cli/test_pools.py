"""Weights, limits, minValues, capacity types, and what keeps a cheap plan from being fragile."""

import json

import pytest

from support.manifests import daemon_set, deployment, node_claim, pod, requirement
from support.scheduling import (
    CAPACITY,
    FAMILY,
    TYPE,
    ZONE,
    A,
    B,
    node,
    one_of,
    pool,
    running,
    with_metadata,
)

ANY_TYPE = requirement(TYPE, "Exists")
IN_POOL = {"karpenter.sh/nodepool": "default"}


def all_types(claim):
    return [claim["instanceType"], *claim["alternatives"]]


def cpus(name):
    size = name.split(".")[1]
    return {"large": 2, "xlarge": 4, "metal": 96}.get(size) or 4 * int(size.removesuffix("xlarge"))


def test_weight_beats_price_and_price_breaks_ties(solve):
    cheap = pool(name="cheap")
    dear = one_of(TYPE, "m5.4xlarge")
    assert solve(cheap, pool(dear, weight=1), pod("a")).claim["nodePool"] == "default"
    assert solve(cheap, pool(dear), pod("a")).claim["nodePool"] == "cheap"


@pytest.mark.parametrize("limits", [{"cpu": 4}, {"memory": "8Gi"}, {"nodes": 2}])
def test_a_limit_binds_within_a_round_and_the_lighter_pool_takes_over(solve, limits):
    first = pool(one_of(TYPE, "c5.large"), name="first", weight=9, limits=limits)
    plan = solve(first, pool(), deployment(replicas=5))
    assert plan.pods_by("nodePool") == {"first": 2, "default": 3}


def test_limits_hold_whichever_alternatives_launch(solve):
    plan = solve(pool(limits={"cpu": 24}), deployment(replicas=4, cpu="3"))
    assert not plan.reasons
    assert sum(max(map(cpus, all_types(claim))) for claim in plan.claims) <= 24


def test_a_node_limit_calls_for_larger_nodes(solve):
    plan = solve(pool(limits={"nodes": 1}), pod("big", cpu="35"), pod("small"))
    assert (plan.types, plan.reasons) == (["c5.12xlarge"], {})


def test_a_gpu_limit_leaves_other_types_alone(solve):
    limited = pool(one_of(FAMILY, "c5", "g4dn"), limits={"nvidia.com/gpu": 0})
    assert all(name.startswith("c5.") for name in all_types(solve(limited, pod("a")).claim))


def test_existing_nodes_count_against_limits(solve):
    old = node("n1", labels=IN_POOL), running("old", "n1", cpu="4")
    assert "limits.cpu of 5 leaves 1" in solve(pool(limits={"cpu": 5}), *old, pod("a")).reason


def test_a_claim_in_flight_offers_its_smallest_type_and_counts_as_its_largest(solve):
    rules = one_of(TYPE, "c5.xlarge", "c5.2xlarge"), one_of(ZONE, A)
    coming = with_metadata(node_claim("coming", rules), labels=IN_POOL)
    plan = solve(pool(limits={"cpu": 10}), coming, deployment(replicas=5))
    assert (len(plan.node_of), plan.types, len(plan.reasons)) == (3, ["c5.large"], 1)
    assert solve(pool(), coming, pod("a", nodeSelector={ZONE: A})).node_of == {"a": "coming"}
    assert solve(pool(), coming, pod("a", nodeSelector={ZONE: B})).claim["zone"] == B
    assert solve(pool(), coming, pod("a", nodeSelector={TYPE: "c5.xlarge"})).node_of == {}


def test_min_values_keeps_nodes_small_enough_for_every_family(solve):
    families = pool(one_of(FAMILY, "c5", "m5", "t3", minValues=3))
    plan = solve(families, deployment(replicas=30))
    assert not plan.reasons
    for claim in plan.claims:
        assert {name.split(".")[0] for name in all_types(claim)} == {"c5", "m5", "t3"}


def test_min_values_holds_beside_a_daemon_that_runs_only_on_spot(solve):
    sizes = one_of(TYPE, "c5.large", "m5.large", "c5.xlarge", "m5.xlarge", minValues=3)
    both = pool(sizes, one_of(CAPACITY, "spot", "on-demand"))
    handler = daemon_set("handler", nodeSelector={CAPACITY: "spot"})
    claim = solve(both, handler, pod("a")).claim
    assert (claim["capacityType"], len(all_types(claim))) == ("on-demand", 4)


def test_min_values_policy(solve):
    objects = pool(one_of(FAMILY, "c5", "m5", "t3", minValues=3)), pod("a", cpu="12")
    assert solve(*objects).reason == (
        f"pool default: minValues asks for 3 values of {FAMILY}, "
        "and the instance types that suit it have 2"
    )
    assert solve(*objects, flags=["--min-values-policy=BestEffort"]).types == ["c5.4xlarge"]


def test_min_values_outlasts_the_cut_to_sixty_types(solve):
    wide = pool(requirement(FAMILY, "Exists", minValues=50))
    types = all_types(solve(wide, pod("a")).claim)
    assert len({name.split(".")[0] for name in types}) >= 50
    assert len(types) == 60


def test_spot_comes_before_on_demand_unless_the_pod_objects(solve):
    both = pool(one_of(CAPACITY, "spot", "on-demand"))
    assert solve(both, pod("a")).claim["capacityType"] == "spot"
    steady = pod("a", nodeSelector={CAPACITY: "on-demand"})
    assert solve(both, steady).claim["capacityType"] == "on-demand"


def test_alternatives_are_cheapest_first_and_all_hold_the_pods(solve):
    sizes = "c5.2xlarge c5.4xlarge c5.9xlarge c5.12xlarge c5.18xlarge c5.24xlarge c5.metal"
    assert all_types(solve(pool(), pod("a", cpu="5")).claim) == sizes.split()


def test_a_spot_claim_keeps_fifteen_types_where_the_pool_allows(solve):
    spot = one_of(CAPACITY, "spot")
    plan = solve(pool(spot, one_of(FAMILY, "c5", "m5", "r5")), deployment(replicas=300))
    assert not plan.reasons
    assert min(len(all_types(claim)) for claim in plan.claims) >= 15
    assert len(all_types(solve(pool(spot), pod("a", cpu="60")).claim)) == 3


def test_a_spot_claim_is_priced_over_several_types(solve):
    spot = pool(one_of(CAPACITY, "spot"), one_of(TYPE, "c5.large", "m5.large"))
    price = solve(spot, pod("a"), flags=["--spot-discount=0.5"]).claim["price"]
    assert price == pytest.approx((0.085 + 0.096) / 4)


def test_replicas_get_two_nodes_and_zones_when_that_costs_little(solve):
    objects = pool(), deployment(replicas=2, cpu="1500m")
    assert solve(*objects).types == ["c5.xlarge"]
    plan = solve(*objects, spread_replicas=True)
    assert (plan.types, len(plan.pods_by())) == (["c5.large"] * 2, 2)


def test_replicas_use_two_existing_nodes(solve):
    plan = solve(pool(), node("n1"), node("n2"), deployment(replicas=3), spread_replicas=True)
    assert set(plan.node_of.values()) == {"n1", "n2"}


@pytest.mark.parametrize("headroom", ["cpu=10%", "cpu=200m", "memory=3Gi"])
def test_headroom_is_kept_free_on_new_nodes(solve, headroom):
    app = daemon_set("d", cpu="300m"), pod("a", cpu="1500m")
    assert solve(pool(), *app).types == ["c5.large"]
    roomy = pool(annotations={"tenon.sh/headroom": headroom})
    assert solve(roomy, *app).types == ["c5.xlarge"]


def test_a_per_node_cost_favours_fewer_nodes(solve):
    objects = pool(), pod("big", cpu="35"), pod("small")
    assert solve(*objects).types == ["c5.9xlarge", "c5.large"]
    plan = solve(*objects, flags=["--node-cost=1"])
    assert plan.types == ["c5.12xlarge"]
    assert plan.cost["lowerBound"] <= plan.cost["launch"] == pytest.approx(3.04)


def test_reserved_then_spot_then_on_demand(solve, tmp_path):
    offerings = [
        {"zone": A, "capacityType": "reserved", "price": 0, "available": 2},
        {"zone": A, "capacityType": "spot", "price": 0.4},
        {"zone": A},
        {"zone": B},
    ]
    box = {"name": "box", "price": 1, "cpuMilli": 1000, "memoryMiB": 1024, "pods": 9}
    catalog = tmp_path / "catalog.json"
    catalog.write_text(json.dumps({"instanceTypes": [box | {"offerings": offerings}]}))
    rules = ANY_TYPE, requirement(CAPACITY, "Exists")

    def bought(*objects):
        return solve(*objects, flags=["--catalog", catalog]).pods_by("capacityType")

    five, far = deployment(replicas=5), pod("far", nodeSelector={ZONE: B})
    assert bought(pool(*rules), five, far) == {"reserved": 2, "spot": 3, "on-demand": 1}
    assert bought(pool(*rules), pool(*rules, name="twin"), five) == {"reserved": 2, "spot": 3}
    steady = pool(ANY_TYPE, one_of(CAPACITY, "reserved", "on-demand"))
    assert bought(steady, five) == {"reserved": 2, "on-demand": 3}
    coming = node_claim("coming", [one_of(TYPE, "box"), one_of(CAPACITY, "reserved")])
    coming = with_metadata(coming, labels=IN_POOL)
    assert bought(steady, coming, five) == {"reserved": 1, "on-demand": 3}
    only = pool(ANY_TYPE, one_of(CAPACITY, "reserved"))
    assert (
        "reservations that suit are used up"
        in solve(only, five, flags=["--catalog", catalog]).reason
    )
