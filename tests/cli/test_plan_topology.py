"""Small cases of faults that random clusters have found."""

import pytest

from support.manifests import daemon_set, node_pool, pod, requirement
from support.oracle.cluster import Cluster
from support.oracle.generate import Generator, ready_node
from support.oracle.machines import CAPACITY_TYPE, TYPE, TYPES, ZONE, ZONES
from support.oracle.planning import plan_of
from support.oracle.relaunch import in_flight
from support.oracle.rules import HOSTNAME, REQUIRED
from support.oracle.validate import validate

SHOP = {"matchLabels": {"part-of": "shop"}}


def shop_pod(name, **spec):
    item = pod(name, **spec)
    item["metadata"] |= {"namespace": "default", "labels": {"part-of": "shop"}}
    return item


def shop_daemon(**spec):
    item = daemon_set("agent", cpu="100m", **spec)
    item["metadata"]["namespace"] = "default"
    item["spec"]["template"]["metadata"]["labels"]["part-of"] = "shop"
    return item


def spread(key):
    rule = {"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [rule | {"labelSelector": SHOP}]}


@pytest.fixture
def plan(run_tenon):
    def run(*objects, capacity_types=("on-demand",), **type_fields):
        allowed = [
            requirement(TYPE, "In", "c5.xlarge", "m5.xlarge", **type_fields),
            requirement(CAPACITY_TYPE, "In", *capacity_types),
        ]
        objects = [node_pool(requirements=allowed), *objects]
        return validate(Cluster(objects), plan_of(run_tenon, objects))

    return run


def test_a_daemon_on_every_node_adds_no_skew(plan):
    result = plan(shop_daemon(), *(shop_pod(name, **spread(HOSTNAME)) for name in "ab"))
    assert [len(claim["pods"]) for claim in result.claims] == [1, 1]


def test_a_spread_avoids_the_nodes_where_a_daemon_uses_up_its_skew(plan):
    daemon = shop_daemon(nodeSelector={TYPE: "c5.xlarge"})
    [claim] = plan(daemon, shop_pod("a", **spread(HOSTNAME))).claims
    assert (claim["instanceType"], claim["alternatives"]) == ("m5.xlarge", [])


@pytest.mark.parametrize("zone", ZONES)
def test_anti_affinity_minds_the_daemons_of_another_new_node_in_the_zone(plan, zone):
    term = {"topologyKey": ZONE, "labelSelector": {"matchLabels": {"app": "agent"}}}
    result = plan(
        shop_daemon(nodeSelector={TYPE: "m5.xlarge"}),
        shop_pod("host", nodeSelector={TYPE: "m5.xlarge", ZONE: zone}),
        shop_pod("shy", affinity={"podAntiAffinity": {REQUIRED: [term]}}),
    )
    assert len({claim["zone"] for claim in result.claims}) == 2


@pytest.mark.parametrize("launched", [False, True])
def test_the_daemon_of_its_own_claim_does_not_cost_a_pod_its_seat(plan, run_tenon, launched):
    first = plan(shop_daemon(), shop_pod("a", **spread(ZONE)))
    second = plan_of(run_tenon, in_flight(first, launched))
    assert second["existingNodes"] == [{"name": "default-0", "pods": ["default/a"]}]


@pytest.mark.parametrize("zone", ZONES)
def test_a_pod_with_a_new_volume_leaves_its_sibling_the_only_seat_in_a_zone(plan, run_tenon, zone):
    storage = Generator(0, [])
    storage.add_surroundings()
    storage.objects = [item for item in storage.objects if item["kind"] == "StorageClass"]
    storage.objects[0].pop("allowedTopologies", None)
    pods = [
        shop_pod(name, cpu="3", volumes=[storage.add_volume(name, "default", where)])
        for name, where in [("a", None), ("b", None), ("c", zone)]
    ]
    first = plan(*storage.objects, *pods)
    second = plan_of(run_tenon, in_flight(first, launched=True))
    assert (len(second["existingNodes"]), second["nodeClaims"]) == (3, [])


@pytest.mark.parametrize("zone", ZONES)
def test_a_spread_allows_for_the_pods_that_it_counts_being_bound_first(plan, zone):
    watcher = shop_pod("watcher", cpu="3", **spread(ZONE))
    watcher["metadata"]["labels"] = {}
    result = plan(watcher, *(shop_pod(name, nodeSelector={ZONE: zone}) for name in "ab"))
    [claim] = [claim for claim in result.claims if "default/watcher" in claim["pods"]]
    assert claim["zone"] != zone


def test_min_values_hold_when_a_daemon_makes_one_type_too_small_as_spot(plan):
    daemon = shop_daemon(memory="1024Mi", nodeSelector={CAPACITY_TYPE: "spot"})
    large = shop_pod("a", memory="6000Mi")
    [claim] = plan(daemon, large, capacity_types=("spot", "on-demand"), minValues=2).claims
    assert (claim["capacityType"], claim["alternatives"]) == ("on-demand", ["m5.xlarge"])


def test_a_spread_by_host_does_not_share_a_node_with_pods_that_would_block_it(plan):
    kind = TYPES["m5.xlarge"]
    node = ready_node("old", kind.labels | {HOSTNAME: "old"}, [], kind.allocatable)
    result = plan(node, shop_pod("watcher", cpu="2", **spread(HOSTNAME)), shop_pod("a", cpu="1"))
    assert result.report["existingNodes"] == [{"name": "old", "pods": ["default/a"]}]


def test_a_daemon_meets_an_affinity_that_an_unschedulable_pod_would_also_meet(plan):
    term = {"topologyKey": HOSTNAME, "labelSelector": SHOP}
    follower = shop_pod("follower", affinity={"podAffinity": {REQUIRED: [term]}})
    follower["metadata"]["labels"] = {}
    [claim] = plan(shop_daemon(), shop_pod("huge", cpu="64"), follower).claims
    assert claim["pods"] == ["default/follower"]
