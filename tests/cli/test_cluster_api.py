"""Plans for a ClusterAPINodeClass, whose MachineDeployments are in the input."""

import json

import pytest

from support import manifests
from support.manifests import daemon_set, deployment, manifest, pod
from support.scheduling import TYPE, ZONE
from support.tenon import ROOT

GROUP = "tenon.sh/machine-deployment"
CAPACITY = "capacity.cluster-autoscaler.kubernetes.io/"
SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group-"
CLASS = {"group": "karpenter.cluster.x-k8s.io", "kind": "ClusterAPINodeClass", "name": "default"}
RULES = {"consolidateAfter": "0s", "budgets": [{"nodes": "100%"}]}
POOL = manifests.node_pool(node_class=CLASS, disruption=RULES)
TOLERANT = {"tolerations": [{"key": "gpu", "operator": "Exists"}]}


def member(name, price=None, replicas=0, least=0, most=100, **capacity):
    annotations = {CAPACITY + k: v for k, v in ({"cpu": "2", "memory": "8Gi"} | capacity).items()}
    annotations |= {SIZE + "min-size": str(least), SIZE + "max-size": str(most)}
    if price:
        annotations["tenon.sh/price"] = price
    spec = {"replicas": replicas}
    result = manifest("cluster.x-k8s.io/v1beta2", "MachineDeployment", name, spec=spec)
    labels = {"node.cluster.x-k8s.io/karpenter-member": "", "name": name}
    result["metadata"] |= {"labels": labels, "annotations": annotations}
    return result


def claim(name, group, **status):
    result = manifests.node_claim(name, nodeClassRef=CLASS, expireAfter="Never")
    result["metadata"]["labels"] = {"karpenter.sh/nodepool": "default", GROUP: group}
    return result | {"status": status}


def machine(name, group):
    """A NodeClaim and its Node."""
    marks = ("Launched", "Registered", "Initialized", "Consolidatable", "Ready")
    since = "2020-01-01T00:00:00Z"
    conditions = [{"type": mark, "status": "True", "lastTransitionTime": since} for mark in marks]
    room = {"capacity": {"cpu": "2", "memory": "8Gi", "pods": "110"}, "conditions": conditions}
    owner = claim(name, group, providerID=f"metal://{name}", **room)
    node = manifest("v1", "Node", name, spec={"providerID": f"metal://{name}"}, status=room)
    node["metadata"]["labels"] = owner["metadata"]["labels"]
    node["metadata"]["labels"] |= {
        TYPE: group,
        "karpenter.sh/capacity-type": "on-demand",
        "karpenter.sh/registered": "true",
        "karpenter.sh/initialized": "true",
    }
    return [owner, node]


def test_the_example_plans(run_tenon):
    files = ("-f", "examples/cluster-api", "-f", "examples/deployment.yaml")
    result = run_tenon("plan", *files, "-o", "json", cwd=ROOT)
    plan = json.loads(result.stdout)
    assert {claim["zone"] for claim in plan["nodeClaims"]} == {"rack-1"}
    assert not plan["unschedulable"]
    assert not result.stderr


def test_without_machine_deployments_the_plan_asks_for_them(read):
    result = read([POOL, pod("web")])
    assert "add their manifests" in result.stderr
    assert not result.plan["nodeClaims"]


def test_the_selector_narrows_the_members(solve):
    spec = {"scalableResourceSelector": {"matchLabels": {"name": "dear"}}}
    chosen = manifest(CLASS["group"] + "/v1alpha1", CLASS["kind"], "default", spec=spec)
    plan = solve(POOL, chosen, member("cheap", "1"), member("dear", "2"), pod("web"))
    assert plan.types == ["dear"]


@pytest.mark.parametrize(
    ("offered", "price"),
    [
        (member("a", "0.5", labels=f"{TYPE}=m5.large"), 0.5),
        (member("a", labels=f"{TYPE}=m5.large"), 0.096),
        (member("a"), 0.092),
        (member("a", **{"gpu-count": "2"}), 2.092),
        (member("a", labels="karpenter.sh/capacity-type=spot"), 0.0368),
    ],
)
def test_prices(solve, offered, price):
    assert solve(POOL, offered, pod("web")).claim["price"] == pytest.approx(price)


def test_a_type_may_have_a_member_in_each_zone(solve):
    zones = [member(zone, labels=f"{TYPE}=box, {ZONE}={zone}") for zone in "ab"]
    plan = solve(POOL, *zones, pod("web", nodeSelector={ZONE: "b"}))
    assert (plan.claim["instanceType"], plan.claim["zone"]) == ("box", "b")


@pytest.mark.parametrize("pods", [6, 60])
def test_maximum_sizes_bound_the_plan(solve, pods):
    members = [member("cheap", "1", replicas=1, most=3), member("dear", "2", most=pods - 3)]
    plan = solve(POOL, *members, deployment("web", pods, cpu="1500m"))
    assert plan.types == ["cheap"] * 2 + ["dear"] * (pods - 3)
    assert "maximum size" in plan.reason


def test_a_full_member_says_so(solve):
    assert "maximum size" in solve(POOL, member("a", replicas=2, most=2), pod("web")).reason


def test_taints_keep_pods_off_even_within_one_type(solve):
    same = f"{TYPE}=box"
    members = [
        member("gpu", "1", labels=same, taints="gpu:NoSchedule"),
        member("cpu", "2", labels=same),
    ]
    plan = solve(POOL, *members, pod("web", cpu="2"), pod("train", cpu="2", **TOLERANT))
    assert (plan.claim_of["web"]["price"], plan.claim_of["train"]["price"]) == (2, 1)
    assert GROUP in json.dumps(plan.claim_of["web"]["requirements"])


def test_a_taint_is_named_and_spares_the_room_of_daemons(solve):
    objects = [POOL, member("gpu", taints="gpu=yes:NoSchedule"), daemon_set("agent", cpu="1")]
    plan = solve(*objects, pod("web"), pod("train", cpu="2", **TOLERANT))
    assert list(plan.claim_of) == ["train"]
    assert "does not tolerate the taint gpu=yes:NoSchedule" in plan.reason


def test_a_starting_claim_has_its_members_taints(solve):
    members = [member("gpu", taints="gpu:NoSchedule"), member("cpu")]
    plan = solve(POOL, *members, claim("starting", "gpu"), pod("web"), pod("train", **TOLERANT))
    assert (plan.node_of, list(plan.claim_of)) == ({"train": "starting"}, ["web"])


@pytest.mark.parametrize("occupied", [False, True])
@pytest.mark.parametrize(("least", "removed"), [(4, 0), (3, 1), (2, 2)])
def test_disruption_stops_at_the_minimum_size(read, least, removed, occupied):
    objects = [POOL, member("a", replicas=4, least=least)]
    for name in "wxyz":
        objects += machine(name, "a") + [pod(name, nodeName=name, cpu="100m")] * occupied
    plan = read(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})).plan
    assert sum(len(item["nodes"]) for item in plan["disruptions"]) == removed


@pytest.mark.parametrize(
    ("broken", "named"),
    [
        (member("a", cpu="lots"), "/cpu"),
        (member("a", memory="0"), "/memory"),
        (member("a", labels="zone"), "/labels"),
        (member("a", taints="a=b"), "/taints"),
        (member("a", "free"), "tenon.sh/price"),
        (member("a", least=5, most=2), "min-size"),
        (member("a", **{"csi-driver": "a=1,b=2"}), "/csi-driver"),
    ],
)
def test_a_member_that_cannot_be_read_is_left_out(read, broken, named):
    result = read([POOL, broken, member("b", "9"), pod("web")])
    assert "MachineDeployment a is left out" in result.stderr
    assert named in result.stderr
    assert [claim["instanceType"] for claim in result.plan["nodeClaims"]] == ["b"]


@pytest.mark.parametrize(
    ("key", "advice"),
    [
        (CAPACITY + "taint", f"did you mean {CAPACITY}taints?"),
        (CAPACITY + "disk", "tenon reads no such capacity"),
        (SIZE + "maxsize", f"did you mean {SIZE}max-size?"),
        ("tenon.sh/prise", "did you mean tenon.sh/price?"),
    ],
)
def test_a_misspelt_annotation_of_a_member_is_named(read, key, advice):
    misspelt = member("a", "1")
    misspelt["metadata"]["annotations"] |= {key: "1", "cluster.x-k8s.io/machine": "harmless"}
    (warning,) = read([POOL, misspelt, pod("web")]).stderr.splitlines()
    assert warning.endswith(f"unknown annotation {key}; {advice}")


@pytest.mark.parametrize(
    ("annotations", "spec", "named"),
    [
        ({}, {"scalableResourceSelecter": {}}, "did you mean scalableResourceSelector?"),
        ({}, {"scalableResourceSelector": {"matchlabels": {}}}, "did you mean matchLabels?"),
        ({"tenon.sh/launch-timeout": "45 min"}, {}, "launch-timeout: must be a duration"),
    ],
)
def test_a_fault_in_the_class_is_named(read, annotations, spec, named):
    node_class = manifest(f"{CLASS['group']}/v1alpha1", CLASS["kind"], "default", spec=spec)
    node_class["metadata"]["annotations"] = annotations
    assert named in read([POOL, node_class, member("a"), pod("web")]).stderr


def test_a_static_pool_keeps_within_its_groups_sizes(ask):
    gate = ("--feature-gates", "StaticCapacity=true")
    own = {"taints": [{"key": "own", "effect": "NoSchedule"}]}
    base = manifests.node_pool("base", node_class=CLASS, template=own, replicas=2)
    plan = ask(
        "plan", [base, POOL, member("a", most=3), deployment(replicas=3, cpu="1500m")], *gate
    )
    assert [claim["nodePool"] for claim in plan["nodeClaims"]] == ["base", "base", "default"]

    nothing = manifests.node_pool(node_class=CLASS, replicas=0)
    objects = [nothing, member("a", replicas=2, least=1), *machine("n1", "a"), *machine("n2", "a")]
    (step,) = ask("plan", objects, *gate)["staticPools"]
    assert step["remove"] == ["n1"]
    assert "may not shrink" in step["obstacle"]
