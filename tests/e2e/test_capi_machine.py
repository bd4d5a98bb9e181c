"""The Machine controller: from providers to a Node, the order of deletion, and faults."""

import pytest

from support.capi.manifests import (
    CONTROL_PLANE_LABEL,
    condition,
    dig,
    legacy_condition,
    merged,
)
from support.capi.providers import provider_id
from support.manifests import disruption_budget, manifest, pod
from tools.localcluster import eventually
from tools.status import is_deleting

PRE_DRAIN = "pre-drain.delete.hook.machine.cluster.x-k8s.io/backup"
PRE_TERMINATE = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/audit"
NO_DRAIN = "machine.cluster.x-k8s.io/exclude-node-draining"
NO_VOLUME_WAIT = "machine.cluster.x-k8s.io/exclude-wait-for-node-volume-detach"
PAUSED = "cluster.x-k8s.io/paused"
ROLE = "node-role.kubernetes.io/worker"


def wait_condition(capi, name, kind, reason, text=""):
    def fits(machine):
        found = condition(machine, kind)
        return found.get("reason") == reason and text in found.get("message", "")

    return capi.wait("Machine", name, fits, f"{kind} of {name} to be {reason}: {text}")


def annotate(capi, name, key, value):
    capi.patch("Machine", name, {"metadata": {"annotations": {key: value}}})


def timeouts(capi, **seconds):
    """timeouts(capi, nodeDrain=1) is that part of a Machine's spec."""
    if capi.generation == "v1beta1":
        return {f"{name}Timeout": f"{value}s" for name, value in seconds.items()}
    return {"deletion": {f"{name}TimeoutSeconds": value for name, value in seconds.items()}}


def run_pod(api, name, node, **labels):
    api.create(merged(pod(name, nodeName=node), {"metadata": {"labels": {"app": name} | labels}}))
    eventually(lambda: api.get("Pod", name)["status"]["phase"] == "Running", f"{name} to run")


def live_pods(api):
    return {found["metadata"]["name"] for found in api.list("Pod") if not is_deleting(found)}


def attach_volume(api, name, node):
    spec = {"attacher": "test.tenon.sh", "nodeName": node, "source": {"persistentVolumeName": name}}
    api.create(manifest("storage.k8s.io/v1", "VolumeAttachment", name, spec=spec))


def test_a_machine_gets_its_node_and_leaves_it_in_order(capi, start_capi):
    flag = "--additional-sync-machine-labels=^example.com/"
    tenon = start_capi(flag)
    capi.add_cluster()
    api, infrastructure = capi.workload.api, capi.build.kind("machine")
    capi.providers.stall("node", "solo")
    capi.add_machine(
        "solo",
        labels={ROLE: "", "example.com/rack": "r1", "team": "red"},
        annotations={PRE_DRAIN: "", PRE_TERMINATE: ""},
    )
    capi.wait_phase("Machine", "solo", "Provisioned")
    capi.providers.resume("node", "solo")
    wait_condition(capi, "solo", "Available", "Available")
    machine = capi.wait("Machine", "solo", lambda found: dig(found, "status", "nodeInfo"))
    assert machine["spec"]["providerID"] == provider_id("solo")
    assert machine["spec"]["bootstrap"]["dataSecretName"] == "solo"
    assert machine["status"]["nodeRef"]["name"] == "solo"
    assert machine["status"]["addresses"] == [{"type": "Hostname", "address": "solo"}]
    assert [owner["kind"] for owner in machine["metadata"]["ownerReferences"]] == ["Cluster"]
    assert legacy_condition(machine, "Ready")["status"] == "True"

    eventually(lambda: not api.get("Node", "solo")["spec"].get("taints"), "the taints to go")
    labels = api.get("Node", "solo")["metadata"]["labels"]
    assert (labels[ROLE], labels["example.com/rack"], labels.get("team")) == ("", "r1", None)
    capi.patch("Machine", "solo", {"metadata": {"labels": {ROLE: None}}})
    eventually(lambda: ROLE not in api.get("Node", "solo")["metadata"]["labels"], "a label to go")

    for name in ("web", "guarded", "storage"):
        run_pod(api, name, "solo")
    run_pod(api, "agent", "solo", **{"cluster.x-k8s.io/drain": "skip"})
    api.create(disruption_budget("guarded", minAvailable=1))
    attach_volume(api, "data", "solo")
    rule = {
        "drain": {"behavior": "Drain", "order": 10},
        "pods": [{"selector": {"matchLabels": {"app": "storage"}}}],
    }
    capi.create(capi.build.core("MachineDrainRule", "storage-last", rule))

    capi.delete("Machine", "solo")
    wait_condition(capi, "solo", "Deleting", "WaitingForPreDrainHook", PRE_DRAIN)
    assert not api.get("Node", "solo")["spec"].get("unschedulable")
    annotate(capi, "solo", PRE_DRAIN, None)
    wait_condition(
        capi, "solo", "Deleting", "DrainingNode", "leave: default/guarded, default/storage."
    )
    assert api.get("Node", "solo")["spec"]["unschedulable"]
    assert live_pods(api) == {"guarded", "storage", "agent"}

    # With the budget gone, only the shadow stands between these pods and their eviction.
    tenon.kill()
    api.delete("PodDisruptionBudget", "guarded")
    shadow = start_capi("--shadow", flag)
    shadow.wait_for_log(r"would write.*drain")
    shadow.finish()
    assert live_pods(api) == {"guarded", "storage", "agent"}

    start_capi(flag)
    wait_condition(capi, "solo", "Deleting", "WaitingForVolumeDetach", "data")
    assert live_pods(api) == {"agent"}
    attached = [{"name": "kubernetes.io/csi/test.tenon.sh^disk-1", "devicePath": ""}]
    api.patch("Node", "solo", {"status": {"volumesAttached": attached}}, subresource="status")
    annotate(capi, "solo", "node.cluster.x-k8s.io/seen", "yes")
    eventually(
        lambda: "node.cluster.x-k8s.io/seen" in api.get("Node", "solo")["metadata"]["annotations"],
        "tenon to have read the Node",
    )
    api.delete("VolumeAttachment", "data")
    wait_condition(capi, "solo", "Deleting", "WaitingForVolumeDetach", "disk-1")
    api.patch("Node", "solo", {"status": {"volumesAttached": None}}, subresource="status")
    wait_condition(capi, "solo", "Deleting", "WaitingForPreTerminateHook", PRE_TERMINATE)
    assert not is_deleting(capi.get(infrastructure, "solo"))
    capi.providers.stall("machine", "solo")
    annotate(capi, "solo", PRE_TERMINATE, None)
    wait_condition(capi, "solo", "Deleting", "WaitingForInfrastructureDeletion")
    assert not is_deleting(capi.get(capi.build.kind("bootstrap"), "solo"))
    assert api.get("Node", "solo")
    capi.providers.resume("machine", "solo")
    kinds = (infrastructure, capi.build.kind("bootstrap"), "Machine")
    ends = [capi.history.when(kind, "solo", type="DELETED") for kind in kinds]
    assert ends == sorted(ends)
    assert not api.get("Node", "solo")
    phases = capi.history.values("Machine", "solo", lambda found: dig(found, "status", "phase"))
    assert phases == ["Pending", "Provisioning", "Provisioned", "Running", "Deleting"]


def test_what_cuts_a_drain_short_and_what_holds_it(capi, start_capi):
    start_capi()
    capi.add_cluster()
    api = capi.workload.api
    capi.add_machine("hurried", **timeouts(capi, nodeDrain=1, nodeVolumeDetach=1))
    capi.add_machine("excluded", annotations={NO_DRAIN: "", NO_VOLUME_WAIT: ""})
    capi.add_machine("paused")
    capi.add_machine("lost")
    for name in ("first", "last"):
        capi.add_machine(name, labels={CONTROL_PLANE_LABEL: ""})
    capi.wait_machines(6)
    for name in ("hurried", "excluded", "first", "last"):
        run_pod(api, name, name, guard="yes")
        attach_volume(api, name, name)
    api.create(disruption_budget("all", minAvailable=9, selector={"matchLabels": {"guard": "yes"}}))
    run_pod(api, "paused", "paused")
    run_pod(api, "stuck", "lost")
    api.patch("Pod", "stuck", {"metadata": {"finalizers": ["test.tenon.sh/no-kubelet"]}})
    attach_volume(api, "lost", "lost")
    capi.set_node_ready("lost", "Unknown")
    wait_condition(capi, "lost", "NodeReady", "NodeReadyUnknown")
    annotate(capi, "paused", PAUSED, "")
    wait_condition(capi, "paused", "Paused", "Paused")

    for name in ("paused", "hurried", "excluded", "lost", "first"):
        capi.delete("Machine", name)
    wait_condition(capi, "first", "Deleting", "DrainingNode", "PodDisruptionBudget")
    for name in ("hurried", "excluded", "lost"):
        capi.wait_gone("Machine", name)
        assert not api.get("Node", name)
    assert not api.get("Node", "paused")["spec"].get("unschedulable")
    assert {"paused", "first"} <= live_pods(api)
    assert is_deleting(api.get("Pod", "stuck"))

    annotate(capi, "paused", PAUSED, None)
    capi.wait_gone("Machine", "paused")
    assert not api.get("Pod", "paused")

    # With the control plane goes the API server that a drain would need.
    capi.delete("Machine", "last")
    capi.wait_machines(0)
    assert not api.get("Node", "last")["spec"].get("unschedulable")
    assert {"first", "last"} <= live_pods(api)


@pytest.mark.parametrize(
    ("generation", "contract"), [("v1beta1", "v1beta2"), ("v1beta2", "v1beta1")]
)
def test_each_fault_gives_a_condition_and_holds_up_no_other_machine(capi, start_capi):
    build, infrastructure = capi.build, capi.build.kind("machine")
    start_capi()
    capi.add_cluster()
    capi.add_cluster("dark", reachable=False)
    capi.add_machine("cut-off", cluster="dark")
    capi.add_machine("stray", cluster="mistyped")
    capi.create(build.provider("bootstrap", "missing"), build.machine("missing"))
    capi.add_machine("no-crd", infrastructureRef={"kind": "AbsentMachine"})
    capi.add_machine("gated", readinessGates=[{"conditionType": "Warm"}])
    capi.add_machine("sound")
    capi.add_machine("malformed")
    for name in ("sound", "malformed"):
        wait_condition(capi, name, "Ready", "Ready")
    capi.patch(infrastructure, "malformed", {"status": {"addresses": "none"}}, "status")
    capi.add_machine("twin", infrastructureRef={"name": "sound"})

    for name, reason, text in [
        ("missing", "ObjectDoesNotExist", f"{infrastructure} missing"),
        ("no-crd", "InternalError", "no CRD defines AbsentMachine"),
        ("malformed", "InternalError", "status.addresses"),
        ("twin", "InternalError", "controlled by Machine sound"),
    ]:
        machine = wait_condition(capi, name, "InfrastructureReady", reason, text)
        assert condition(machine, "Ready")["status"] != "True"
    gated = wait_condition(capi, "gated", "NodeHealthy", "NodeHealthy")
    assert "Warm" in condition(gated, "Ready")["message"]
    assert condition(gated, "Available")["status"] == "False"
    wait_condition(capi, "cut-off", "NodeReady", "ConnectionDown", "Cannot reach")

    # What cannot be seen is neither taken for gone nor destroyed.
    for name in ("cut-off", "no-crd", "twin", "missing", "malformed", "stray"):
        capi.delete("Machine", name)
    wait_condition(capi, "cut-off", "Deleting", "DrainingNode", "Cannot reach")
    for name in ("no-crd", "twin"):
        wait_condition(capi, name, "Deleting", "WaitingForInfrastructureDeletion")
    for name in ("missing", "malformed", "stray"):
        capi.wait_gone("Machine", name)
    for name in ("cut-off", "sound"):
        assert not is_deleting(capi.get(infrastructure, name))
    assert condition(capi.get("Machine", "sound"), "Ready")["status"] == "True"

    limits = timeouts(capi, nodeDrain=1, nodeVolumeDetach=1, nodeDeletion=0)
    capi.patch("Machine", "cut-off", {"spec": limits})
    wait_condition(capi, "cut-off", "Deleting", "DeletingNode", "Cannot reach")
    assert not capi.get(infrastructure, "cut-off")
    capi.delete("Cluster", "dark")
    capi.wait_gone("Machine", "cut-off")
