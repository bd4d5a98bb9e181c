"""Deleting a Node or a NodeClaim drains it and releases everything.

Between them, these use every kind of write that deploy/rbac.yaml grants.
"""

from support.fleet import events, instances, name_of, only_claim, wait_gone, wait_running
from support.manifests import (
    condition,
    daemon_set,
    deployment,
    disruption_budget,
    ec2_node_class,
    is_deleting,
    is_true,
    manifest,
    node_claim,
    node_pool,
    pod,
)
from support.sim import simulate


def attach_volume(api, node):
    spec = {"attacher": "csi.test", "nodeName": node, "source": {"persistentVolumeName": "data"}}
    attachment = manifest("storage.k8s.io/v1", "VolumeAttachment", "data", spec=spec)
    api.apply(attachment)


def test_deleting_a_node_honours_budgets_waves_and_volumes(api, start_confined):
    tenon = start_confined()
    api.apply_all(ec2_node_class(), node_pool(), daemon_set("logs", cpu="100m"))
    api.apply_all(deployment(), disruption_budget("web", maxUnavailable=0))
    (web,) = wait_running(tenon, api, "web", 1)
    (logs,) = wait_running(tenon, api, "logs", 1)
    claim, node = only_claim(tenon, api)
    attach_volume(api, node)

    api.delete("Node", node)
    refusals = 'karpenter_pods_eviction_requests_total{code="429"}'
    tenon.eventually(lambda: tenon.metrics().get(refusals, 0) >= 3, "refused evictions")
    assert is_deleting(api.get("NodeClaim", claim))
    taints = api.get("Node", node)["spec"]["taints"]
    assert {"key": "karpenter.sh/disrupted", "effect": "NoSchedule"} in taints
    assert not is_deleting(api.get("Pod", name_of(web)))
    assert not is_deleting(api.get("Pod", name_of(logs)))

    api.delete("PodDisruptionBudget", "web")
    tenon.eventually(lambda: is_true(api.get("NodeClaim", claim), "Drained"), "the drain")
    assert not api.get("Pod", name_of(web))
    assert not api.get("Pod", name_of(logs))
    volumes = condition(api.get("NodeClaim", claim), "VolumesDetached")
    assert volumes["reason"] == "AwaitingVolumeDetachment"

    api.delete("VolumeAttachment", "data")
    wait_gone(tenon, api, "NodeClaim", claim)
    assert not api.get("Node", node)
    wait_running(tenon, api, "web", 1)
    assert len(instances(api)) == 1
    assert events(api, "Evicted", name_of(web))
    assert "forbidden" not in tenon.log().partition("starting controllers")[2]


def test_a_deadline_overrides_protection_and_volumes(api, start_confined):
    tenon = start_confined()
    precious = pod("precious")
    precious["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    api.apply_all(ec2_node_class(), node_pool(template={"terminationGracePeriod": "6s"}), precious)
    tenon.eventually(lambda: is_true(api.get("Pod", "precious")), "the pod to run")
    claim, node = only_claim(tenon, api)
    attach_volume(api, node)

    api.delete("NodeClaim", claim)
    wait_gone(tenon, api, "NodeClaim", claim)
    assert not api.get("Node", node)
    assert not api.get("Pod", "precious")
    assert not instances(api)
    assert events(api, "FailedDraining", node)
    assert events(api, "Disrupted", "precious")
    assert not events(api, "Evicted")
    assert "forbidden" not in tenon.log().partition("starting controllers")[2]


def test_deleting_a_pool_removes_its_nodes_and_their_pods(api, start_confined):
    tenon = start_confined()
    api.apply_all(ec2_node_class(), node_pool(), deployment(replicas=20))
    wait_running(tenon, api, "web", 20)

    api.delete("NodePool", "default")
    tenon.eventually(lambda: not api.list("NodeClaim"), "the claims to go")
    assert not api.list("Node")
    assert not instances(api)
    assert not [item for item in api.list("Pod") if item["spec"].get("nodeName")]


def test_a_launch_that_was_never_recorded_is_adopted_or_terminated(api, start_confined):
    tenon = start_confined("--sim-never-join-rate", "1")
    api.apply(ec2_node_class())
    tenon.eventually(lambda: is_true(api.get("EC2NodeClass", "default")), "the class")
    api.apply_all(node_claim("kept"), node_claim("dropped"))
    tenon.eventually(
        lambda: all(is_true(claim, "Launched") for claim in api.list("NodeClaim")), "launches"
    )
    provider_id = api.get("NodeClaim", "kept")["status"]["providerID"]
    assert tenon.stop() == 0
    tenon.wait()

    for name in ("kept", "dropped"):
        lost = {"status": {"providerID": None, "conditions": None}}
        api.patch("NodeClaim", name, lost, subresource="status")
    api.delete("NodeClaim", "dropped")
    tenon = start_confined()
    wait_gone(tenon, api, "NodeClaim", "dropped")
    tenon.eventually(lambda: is_true(api.get("NodeClaim", "kept"), "Launched"), "adoption")
    assert api.get("NodeClaim", "kept")["status"]["providerID"] == provider_id
    assert len(instances(api)) == 1


def test_critical_pods_leave_after_the_others(api, start_confined):
    tenon = start_confined()
    critical = {"cpu": "100m", "priorityClassName": "system-cluster-critical"}
    waves = {
        "web": deployment("web", cpu="100m"),
        "logs": daemon_set("logs", cpu="100m"),
        "dns": deployment("dns", **critical),
        "network": daemon_set("network", **critical),
    }
    for workload in waves.values():
        simulate(workload["spec"]["template"], stop_after="Never")
        workload["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 600
    api.apply_all(*waves.values(), ec2_node_class(), node_pool(limits={"nodes": 1}))
    pods = [name_of(wait_running(tenon, api, app, 1)[0]) for app in waves]
    _, node = only_claim(tenon, api)

    api.delete("Node", node)
    while pods:
        tenon.eventually(lambda: is_deleting(api.get("Pod", pods[0])), f"eviction of {pods[0]}")
        assert not any(is_deleting(api.get("Pod", later)) for later in pods[1:])
        api.delete("Pod", pods.pop(0), gracePeriodSeconds="0")
