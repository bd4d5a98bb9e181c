"""What NodeOverlays and CapacityBuffers do to a plan."""

import json

import pytest

from support.consolidation import disruptable, machine, moves
from support.gated import FUSE, GATES, asking, buffer, overlay, template
from support.manifests import deployment, pod, requirement
from support.scheduling import HOST, TYPE, ZONE, B, apart, node, one_of, pool, spread

TWO_TYPES = one_of(TYPE, "c5.large", "m5.large")
C5, M5 = one_of(TYPE, "c5.large"), one_of(TYPE, "m5.large")


@pytest.fixture
def plan(run_tenon):
    """Takes objects and lists of them. The result has standard error under "stderr"."""

    def run(*objects, flags=GATES, command=("plan",), status=0):
        items = [o for given in objects for o in ([given] if isinstance(given, dict) else given)]
        text = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        result = run_tenon(*command, "-f", "-", "-o", "json", *flags, stdin=text, status=status)
        return json.loads(result.stdout or "{}") | {"stderr": result.stderr}

    return run


def bought(result):
    return sorted((claim["instanceType"], claim["price"]) for claim in result["nodeClaims"])


def room(result):
    """Of the only buffer: pods on existing nodes, on new ones, and without room."""
    (found,) = result["capacityBuffers"]
    return found["onExistingNodes"], found["onNewNodes"], found["unplaced"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"price": "0.01"}, ("m5.large", 0.01)),
        ({"priceAdjustment": "-50%"}, ("m5.large", 0.048)),
        ({"priceAdjustment": "-.02"}, ("m5.large", 0.076)),
        ({"priceAdjustment": "-3"}, ("m5.large", 0)),
        ({"priceAdjustment": "+10%"}, ("c5.large", 0.085)),
    ],
)
def test_the_overlaid_price_decides(plan, change, expected):
    assert bought(plan(pool(TWO_TYPES), pod("p"), overlay("o", M5, **change))) == [expected]


def test_free_nodes_are_still_packed(plan):
    result = plan(pool(C5), deployment(replicas=6, cpu="900m"), overlay("o", price="0"))
    assert bought(result) == [("c5.large", 0)] * 3


def test_an_overlay_selects_by_offering_and_by_pool(plan):
    pools = pool(C5, name="a", labels={"deal": "yes"}), pool(C5, name="b")
    deal = overlay("o", one_of(ZONE, B), one_of("deal", "yes"), priceAdjustment="-20%")
    elsewhere = pod("q", nodeSelector={"karpenter.sh/nodepool": "b"})
    result = plan(*pools, pod("p", nodeSelector={"deal": "yes"}), elsewhere, deal)
    first, second = result["nodeClaims"]
    assert (first["nodePool"], first["zone"], first["price"]) == ("a", B, 0.068)
    assert (second["nodePool"], second["price"]) == ("b", 0.085)


def test_the_heaviest_price_wins_and_resources_add_up(plan):
    heavy = overlay("heavy", weight=9, priceAdjustment="+1", capacity={FUSE: 2})
    light = overlay("light", weight=1, priceAdjustment="+2", capacity={FUSE: 9, "example.com/b": 1})
    result = plan(pool(C5), asking(deployment(replicas=3, cpu="10m"), FUSE, 1), heavy, light)
    assert bought(result) == [("c5.large", 1.085)] * 2
    assert result["nodeClaims"][0]["allocatable"]["example.com/b"] == "1"
    assert not result["stderr"]


def test_of_two_that_conflict_the_earlier_name_is_left_out_whole(plan):
    first, last = overlay("a", price="1", capacity={FUSE: 1}), overlay("z", C5, price="2")
    result = plan(pool(C5), pod("p"), asking(pod("fuse"), FUSE, 1), first, last)
    assert bought(result) == [("c5.large", 2)]
    assert [left["pod"] for left in result["unschedulable"]] == ["default/fuse"]
    assert "NodeOverlay a: left out: NodeOverlay z has the same weight" in result["stderr"]


def test_huge_pages_come_out_of_memory(plan):
    result = plan(pool(C5), pod("p"), overlay("o", capacity={"hugepages-2Mi": "1Gi"}))
    assert result["nodeClaims"][0]["allocatable"]["memory"] == f"{3114 - 1024}Mi"


def test_consolidation_goes_by_overlaid_prices(plan):
    cluster = [disruptable(TWO_TYPES), *machine("n", "c5.large", ("web", "1500m"))]
    assert not plan(cluster)["disruptions"]
    (command,) = plan(cluster, overlay("dear", C5, price="1"))["disruptions"]
    assert (moves([command]), command["savings"]) == ([(["n"], ["m5.large"])], 0.904)


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (overlay("x", price="1e3"), "spec.price: "),
        (overlay("x", price=0.5), "spec.price: "),
        (overlay("x", price="9" * 400), "spec.price: may be at most"),
        (overlay("x", priceAdjustment="10%"), "spec.priceAdjustment: "),
        (overlay("x", priceAdjustment="-101%"), "spec.priceAdjustment: "),
        (overlay("x", price="1", priceAdjustment="+1"), "together with price"),
        (overlay("x", weight=0), "spec.weight: must be from 1 to 10000"),
        (overlay("x", capacity={"cpu": 4}), "spec.capacity.cpu: "),
        (overlay("x", one_of(HOST, "n")), "spec.requirements[0].key: "),
        (overlay("x", requirement(TYPE, "NotIn")), "spec.requirements[0].values: "),
        (buffer("x", replicas=2**31 - 1), "spec.replicas: comes to 2147483647 pods"),
        (buffer("x", limits={"cpu": "1e6"}), "spec.limits: comes to 1000000 pods"),
        (buffer("x", replicas=-1), "spec.replicas: "),
        (buffer("x"), "needs replicas or limits"),
        (buffer("x", replicas=1, provisioningStrategy="standby"), "spec.provisioningStrategy: "),
        (buffer("x", of=pod("p"), replicas=1), "spec.scalableRef.kind: "),
    ],
)
def test_bad_values_are_refused_by_name(plan, item, message):
    error = plan(pool(), template(), item, status=1)["stderr"]
    assert f"{item['kind']} " in error
    assert message in error


def test_each_object_whose_gate_is_off_is_named(plan):
    gated = overlay("a", price="9"), overlay("b", price="9"), buffer(replicas=9)
    result = plan(pool(C5), pod("p"), template(), *gated, flags=())
    assert bought(result) == [("c5.large", 0.085)]
    for name in ("NodeOverlay a", "NodeOverlay b", "CapacityBuffer default/spare"):
        assert f"{name}: left out" in result["stderr"]
    assert "--feature-gates CapacityBuffer=true" in result["stderr"]


@pytest.mark.parametrize(
    ("size", "pods"),
    [
        ({"replicas": 3}, 3),
        ({"percentage": 21}, 3),
        ({"percentage": 50, "replicas": 2}, 5),
        ({"replicas": 9, "limits": {"cpu": "2", "memory": "99Gi"}}, 4),
        ({"limits": {"memory": "1600Mi"}}, 6),
        ({"limits": {FUSE: 5}}, 0),
    ],
)
def test_a_buffers_size(plan, size, pods):
    app = deployment(replicas=10, cpu="500m")
    assert room(plan(node("n", cpu=99), app, buffer(of=app, **size))) == (pods, 0, 0)


def test_a_buffer_without_its_template_keeps_no_room(plan):
    result = plan(pool(), buffer(replicas=2))
    assert not result["nodeClaims"]
    assert "there is no PodTemplate default/shape" in result["capacityBuffers"][0]["reason"]


def test_real_pods_have_first_pick_and_are_all_that_a_plan_lists(plan):
    result = plan(pool(), node("n", cpu=2), pod("p"), template(cpu="2"), buffer(replicas=1))
    assert result["existingNodes"] == [{"name": "n", "pods": ["default/p"]}]
    assert [(c["pods"], c["bufferPods"]) for c in result["nodeClaims"]] == [([], 1)]


def test_a_buffer_uses_what_is_left_on_a_new_node(plan):
    result = plan(pool(C5), pod("p"), template(cpu="400m"), buffer(replicas=2))
    assert [(c["pods"], c["bufferPods"]) for c in result["nodeClaims"]] == [(["default/p"], 2)]


def test_a_buffer_gets_what_real_pods_leave_of_a_limit(plan):
    limited = pool(C5, limits={"cpu": 4})
    result = plan(limited, pod("p"), template(cpu="1500m"), buffer(replicas=3))
    assert (len(result["nodeClaims"]), result["unschedulable"], room(result)) == (2, [], (0, 1, 2))
    assert "limit" in result["capacityBuffers"][0]["reason"]


def test_a_buffer_keeps_its_templates_rules_but_not_its_volumes(plan):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "missing"}}]
    shape = template(cpu="10m", volumes=volumes, **spread(app="shape"))
    assert len({c["zone"] for c in plan(pool(), shape, buffer(replicas=3))["nodeClaims"]}) == 3


def test_a_buffers_anti_affinity_turns_no_real_pod_away(plan):
    shape = template(cpu="10m", affinity=apart("web", HOST))
    result = plan(pool(), node("n"), deployment(), shape, buffer(replicas=1))
    assert result["existingNodes"] == [{"name": "n", "pods": ["default/web-0"]}]
    assert room(result) == (0, 1, 0)


def test_emptiness_leaves_as_many_nodes_as_the_buffer_needs(plan):
    empty = [item for i in range(3) for item in machine(f"n{i}", "c5.large")]
    cluster = [disruptable(C5), *empty, template(cpu="900m"), buffer(replicas=3)]
    assert moves(plan(cluster)["disruptions"]) == [(["n2"], [])]
    (explained,) = plan(cluster, command=("explain", "nodes", "n0"))["nodes"]
    assert "room for CapacityBuffer default/spare" in explained["methods"]["emptiness"]["outcome"]


def test_an_empty_node_goes_if_busy_ones_have_room_for_its_buffer(plan):
    nodes = machine("a", "c5.large"), machine("b", "c5.large", ("web", "500m"), marks=())
    (command,) = plan(disruptable(C5), *nodes, template(), buffer(replicas=1))["disruptions"]
    assert (command["reason"], command["nodes"], command["pods"]) == ("Empty", ["a"], [])


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("WhenEmptyOrUnderutilized", [(["n"], ["c5.large"])]), ("WhenEmpty", [])],
)
def test_a_node_too_large_for_its_buffer_is_replaced(plan, policy, expected):
    cluster = disruptable(policy=policy), machine("n", "c5.4xlarge"), template(), buffer(replicas=1)
    assert moves(plan(*cluster)["disruptions"]) == expected


@pytest.mark.parametrize(("replicas", "kinds"), [(0, ["c5.large"]), (2, ["c5.xlarge"]), (6, None)])
def test_consolidation_keeps_the_buffers_room(plan, replicas, kinds):
    sizes = one_of(TYPE, "c5.large", "c5.xlarge", "c5.2xlarge")
    cluster = disruptable(sizes), machine("n", "c5.2xlarge", ("web", "1")), template()
    result = plan(*cluster, buffer(replicas=replicas))
    assert moves(result["disruptions"]) == ([(["n"], kinds)] if kinds else [])


def test_a_buffer_gives_up_its_nodes_only_to_a_pod_that_then_fits(plan):
    def cluster(cpu):
        limited = disruptable(limits={"cpu": 4})
        nodes = machine("a", "c5.large"), machine("b", "c5.large")
        return limited, *nodes, template(cpu="1500m"), buffer(replicas=2), pod("p", cpu=cpu)

    result = plan(*cluster("3"))
    assert (moves(result["disruptions"]), room(result)) == ([(["a"], []), (["b"], [])], (0, 0, 2))
    result = plan(*cluster("5"))
    assert (result["disruptions"], room(result)) == ([], (2, 0, 0))
