"""`tenon explain pod`."""

import json

import pytest
import yaml

from support.manifests import deployment, manifest, node_pool, pod, requirement

C5 = requirement("node.kubernetes.io/instance-type", "In", "c5.large")
TAINTS = [{"key": "gpu", "effect": "NoSchedule"}]


def node(name, cpu, **spec):
    room = {"cpu": cpu, "memory": "8Gi", "pods": "10"}
    return manifest("v1", "Node", name, spec=spec, status={"allocatable": room, "capacity": room})


@pytest.fixture
def show(run_tenon):
    def run(name, objects, *args, **options):
        stdin = yaml.safe_dump_all(objects)
        return run_tenon("explain", "pod", name, "-f", "-", *args, stdin=stdin, **options)

    return run


@pytest.fixture
def explain(show):
    return lambda name, objects: json.loads(show(name, objects, "-o", "json").stdout)


def verdicts(entries):
    return {entry["name"]: entry["fits"] for entry in entries}


def test_each_node_and_pool_gets_a_verdict(explain):
    pools = [node_pool(requirements=[C5]), node_pool("gpu", template={"taints": TAINTS})]
    nodes = [node("a", "200m"), node("b", "900m"), node("c", "8", taints=TAINTS)]
    result = explain("default/p", [*pools, *nodes, pod("p")])
    assert (result["outcome"], result["nodeClaim"]["instanceType"]) == ("NewNode", "c5.large")
    assert verdicts(result["nodes"]) == {"a": False, "b": False, "c": False}
    assert verdicts(result["nodePools"]) == {"default": True, "gpu": False}
    assert "gpu:NoSchedule" in result["nodes"][2]["reason"]
    assert result["nearestMiss"]["name"] == "b"
    assert result["nearestMiss"]["detail"] == "needs 1 cpu, and 900m is free"


def test_room_that_the_plan_gives_to_others_is_gone(explain):
    objects = [node("a", "1"), deployment(replicas=2)]
    results = [explain(f"default/web-{i}", objects) for i in range(2)]
    placed, left = sorted(results, key=lambda result: result["outcome"])
    assert (placed["node"], verdicts(placed["nodes"])) == ("a", {"a": True})
    assert (left["outcome"], verdicts(left["nodes"])) == ("Unschedulable", {"a": False})
    assert "other pods" in left["nodes"][0]["reason"]


def test_a_bound_pod_does_not_compete_with_itself(explain):
    result = explain("p", [node("a", "1"), pod("p", nodeName="a")])
    assert (result["outcome"], result["boundTo"]) == ("Bound", "a")
    assert verdicts(result["nodes"]) == {"a": True}


def test_gated_and_skipped_pods_name_the_cause(explain):
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "lost"}}]
    objects = [node_pool(), pod("g", schedulingGates=[{"name": "x"}]), pod("s", volumes=volumes)]
    assert "schedulingGates" in explain("default/g", objects)["reason"]
    assert "lost" in explain("default/s", objects)["reason"]


def test_the_table_groups_nodes_and_fits_a_terminal(show):
    objects = [node_pool(requirements=[C5]), pod("p", cpu="4")]
    objects += [node(f"n{i}", "1") for i in range(50)]
    text = show("default/p", objects, "--strict", status=1).stdout
    assert "n0, n1, n2 and 47 more" in text
    assert max(map(len, text.splitlines())) <= 80
    assert show("default/p", objects, "-o", "wide").stdout.count("no: not enough cpu") == 50


def test_an_unknown_pod_gets_suggestions(show, run_tenon):
    assert "did you mean default/web-0" in show("shop/web", [deployment()], status=1).stderr
    run_tenon("explain", "pod", status=2)
    run_tenon("explain", status=2)
