"""Drift marks, expiration, interruption, repair and collection, under deploy/rbac.yaml.

What needs long timers is in tests/unit/sim/test_upkeep.c.
"""

import json

import pytest

from support.fleet import events, instances, name_of, only_claim, wait_gone, wait_running
from support.manifests import (
    condition,
    deployment,
    disruption_budget,
    ec2_node_class,
    is_true,
    node_claim,
    node_pool,
    requirement,
)

NO_VOLUNTARY = {"consolidateAfter": "1s", "budgets": [{"nodes": "0"}]}
OFFERING = ("node.kubernetes.io/instance-type", "topology.kubernetes.io/zone")


def annotate(api, kind, name, annotations):
    api.patch(kind, name, {"metadata": {"annotations": annotations}})


def disrupted(tenon, reason):
    total = "karpenter_nodeclaims_disrupted_total{"
    samples = tenon.metrics().items()
    return sum(n for key, n in samples if key.startswith(total) and f'reason="{reason}"' in key)


@pytest.fixture
def serve(api, start_confined):
    """Brings up one pod on one node. Returns tenon and the names of the claim and the Node."""

    def start(*flags, pool=None, **pod):
        tenon = start_confined(*flags)
        pool = pool or node_pool(disruption=NO_VOLUNTARY)
        api.apply_all(ec2_node_class(), pool, deployment(**pod))
        wait_running(tenon, api, "web", 1)
        return tenon, *only_claim(tenon, api)

    return start


def test_edits_mark_drift_and_undoing_them_removes_the_mark(cluster, api, serve, run_tenon):
    arch = "kubernetes.io/arch"
    pool = node_pool(requirements=[requirement(arch, "In", "amd64")], disruption=NO_VOLUNTARY)
    pool["metadata"]["annotations"] = {"tenon.sh/default-requirements": arch}
    tenon, claim, _ = serve(pool=pool, nodeSelector={arch: "arm64"})

    def wait_drift(reason):
        def found():
            mark = condition(api.get("NodeClaim", claim), "Drifted")
            return mark["reason"] == reason if mark else reason is None

        tenon.eventually(found, f"drift to be {reason}")

    tenon.eventually(lambda: api.get("NodeClaim", claim)["status"].get("lastPodEventTime"))
    tenon.eventually(lambda: is_true(api.get("NodeClaim", claim), "Consolidatable"))
    stored = api.get("NodeClaim", claim)
    assert not condition(stored, "Drifted")
    assert is_true(stored, "ConsistentStateFound")
    own = stored["metadata"]["annotations"]
    assert own["tenon.sh/overridden-defaults"] == arch
    for kind, key, version in [
        ("NodePool", "karpenter.sh/nodepool-hash", "v3"),
        ("EC2NodeClass", "karpenter.k8s.aws/ec2nodeclass-hash", "v5"),
    ]:
        assert own[key] == api.get(kind, "default")["metadata"]["annotations"][key]
        assert own[key + "-version"] == version

    def previewed(**changes):
        draft = pool | {"spec": node_pool(**changes)["spec"]}
        command = ("plan", "-o", "json", "--live", "-f", "-")
        env = {"KUBECONFIG": str(cluster.kubeconfig)}
        plan = json.loads(run_tenon(*command, stdin=json.dumps(draft), env=env).stdout)
        return [disruption["reason"] for disruption in plan["disruptions"]]

    assert "Drifted" not in previewed()
    assert previewed(labels={"a": "b"}) == ["Drifted"]

    def template(**fields):
        return {"spec": {"template": fields}}

    team = [requirement("team", "Exists")]
    for kind, edit, undo, reason in [
        (
            "EC2NodeClass",
            {"spec": {"userData": "x"}},
            {"spec": {"userData": None}},
            "NodeClassDrift",
        ),
        (
            "NodePool",
            template(metadata={"labels": {"a": "b"}}),
            template(metadata={"labels": None}),
            "NodePoolDrifted",
        ),
        (
            "NodePool",
            template(spec={"requirements": team}),
            template(spec={"requirements": []}),
            "RequirementsDrifted",
        ),
    ]:
        api.patch(kind, "default", edit)
        wait_drift(reason)
        api.patch(kind, "default", undo)
        wait_drift(None)


def test_a_pause_holds_expiration_but_not_provisioning(api, serve):
    pool = node_pool(template={"expireAfter": "1s"}, disruption=NO_VOLUNTARY)
    pool["metadata"]["annotations"] = {"tenon.sh/pause": "true"}
    tenon, claim, _ = serve(pool=pool)
    tenon.eventually(lambda: is_true(api.get("NodeClaim", claim), "Consolidatable"))
    assert "deletionTimestamp" not in api.get("NodeClaim", claim)["metadata"]

    api.patch("NodePool", "default", {"spec": {"template": {"spec": {"expireAfter": "Never"}}}})
    annotate(api, "NodePool", "default", {"tenon.sh/pause": None})
    wait_gone(tenon, api, "NodeClaim", claim)
    assert disrupted(tenon, "expired") == 1


def test_an_interrupted_spot_node_is_replaced_elsewhere(api, serve):
    spot = [requirement("karpenter.sh/capacity-type", "In", "spot")]
    tenon, claim, node = serve(pool=node_pool(requirements=spot, disruption=NO_VOLUNTARY))
    lost = [api.get("Node", node)["metadata"]["labels"][key] for key in OFFERING]

    annotate(api, "Node", node, {"tenon.sh/sim-interrupt": "rebalance_recommendation"})
    tenon.eventually(lambda: events(api, "SpotRebalanceRecommendation", node), "an Event")
    tenon.eventually(
        lambda: "tenon.sh/sim-interrupt" not in api.get("Node", node)["metadata"]["annotations"],
        "the notice to be acknowledged",
    )
    assert "deletionTimestamp" not in api.get("NodeClaim", claim)["metadata"]

    annotate(api, "Node", node, {"tenon.sh/sim-interrupt": "spot_interrupted"})
    wait_gone(tenon, api, "NodeClaim", claim)
    wait_running(tenon, api, "web", 1)
    claim, node = only_claim(tenon, api)
    assert [api.get("Node", node)["metadata"]["labels"][key] for key in OFFERING] != lost
    assert disrupted(tenon, "spot_interrupted") == 1

    api.apply(disruption_budget("web", maxUnavailable=0))
    annotate(api, "Node", node, {"tenon.sh/sim-interrupt": "system_status"})
    wait_gone(tenon, api, "NodeClaim", claim)


def test_repair_overrides_a_disruption_budget(api, serve):
    tenon, claim, node = serve("--feature-gates", "NodeRepair=true")
    api.apply(disruption_budget("web", maxUnavailable=0))
    ailment = {
        "type": "KernelReady",
        "status": "False",
        "lastTransitionTime": "2020-01-01T00:00:00Z",
    }
    conditions = [*api.get("Node", node)["status"]["conditions"], ailment]
    api.patch("Node", node, {"status": {"conditions": conditions}}, subresource="status")
    wait_gone(tenon, api, "NodeClaim", claim)
    assert disrupted(tenon, "unhealthy") == 1


def test_a_leak_is_collected_while_an_omitted_ready_node_stays(api, start_confined):
    tenon = start_confined()
    api.apply_all(ec2_node_class(), node_claim("omitted"), node_claim("leaked"))
    tenon.eventually(lambda: sum(map(is_true, api.list("NodeClaim"))) == 2, "two Ready claims")
    omitted = api.get("NodeClaim", "omitted")["status"]["nodeName"]
    leaked = api.get("NodeClaim", "leaked")["status"]["nodeName"]

    annotate(api, "Node", omitted, {"tenon.sh/sim-hidden": "true"})
    api.patch("NodeClaim", "leaked", {"metadata": {"finalizers": []}})
    api.delete("NodeClaim", "leaked")
    tenon.eventually(lambda: len(instances(api)) == 1, "the leak to be collected", timeout=180)

    wait_gone(tenon, api, "Node", leaked)
    assert instances(api)[0]["data"]["claim"] == "omitted"
    assert [name_of(claim) for claim in api.list("NodeClaim") if is_true(claim)] == ["omitted"]
    assert "deletionTimestamp" not in api.get("Node", omitted)["metadata"]
