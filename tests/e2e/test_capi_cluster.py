"""The Cluster controller, against test providers of both contracts."""

import base64
import json
import subprocess

import pytest
import yaml

from support.capi.crds import GROUP, VERSIONS, schemaless
from support.capi.manifests import (
    CLUSTER_LABEL,
    CONTROL_PLANE_LABEL,
    NAMESPACE,
    condition,
    dig,
    infrastructure_provisioned,
    legacy_condition,
    merged,
    owner_reference,
)
from support.capi.providers import FAILURE_DOMAINS
from support.manifests import manifest
from tools.localcluster import eventually
from tools.status import is_deleting

FINALIZER = f"cluster.{GROUP}"
PAUSED = {f"{GROUP}/paused": ""}


def wait_condition(capi, name, kind, status, reason=None, message=""):
    def holds(cluster):
        found = condition(cluster, kind)
        return (
            found.get("status") == status
            and reason in (None, found["reason"])
            and message in found["message"]
        )

    return capi.wait("Cluster", name, holds, f"{kind}={status} {message!r} on {name}")


def counters(cluster, group):
    return dig(cluster, "status", "v1beta2", group) or dig(cluster, "status", group)


def event_reasons(capi, cluster):
    selector = f"involvedObject.uid={cluster['metadata']['uid']}"
    return {event["reason"] for event in capi.list("Event", fieldSelector=selector)}


def versions(capi, *objects):
    return [capi.get(*item)["metadata"]["resourceVersion"] for item in objects]


def add_reachable_cluster(capi, name, **options):
    """The management cluster stands in for the workload cluster, which only has to answer."""
    capi.providers.workload = capi.management
    build = capi.build
    cluster = build.cluster(name, **options)
    capi.create(build.provider("infrastructure", name))
    if "controlPlaneRef" in cluster["spec"]:
        capi.create(build.provider("control plane", name, replicas=3))
    return capi.create(cluster)


def add_inert(capi, item, owner, status):
    """A paused object, which goes only once the test removes its finalizers."""
    metadata = {
        "annotations": PAUSED,
        "finalizers": ["test.tenon.sh/hold"],
        "ownerReferences": owner and [owner_reference(owner, controller=False)],
    }
    name = capi.create(merged(item, {"metadata": metadata}))["metadata"]["name"]
    capi.patch(item["kind"], name, {"status": status}, "status")


def reported(capi, conditions, **counts):
    """A status with these conditions and newer counters, in the generation's shape."""
    common = {"reason": "Tested", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"}
    listed = [{"type": kind, "status": str(truth), **common} for kind, truth in conditions.items()]
    status = {"conditions": listed, **counts}
    return {"v1beta2": status} if capi.generation == "v1beta1" else status


def let_tenon_catch_up(capi, name):
    """Once a newer Cluster has been served, tenon has had its turn at the older ones."""
    capi.create(capi.build.core("Cluster", name, {"paused": False}))
    wait_condition(capi, name, "Deleting", "False")


@pytest.mark.parametrize("contract", VERSIONS)
def test_a_cluster_is_provisioned_and_deleted_in_order(capi, start_capi):
    infrastructure, control_plane = map(capi.build.kind, ("infrastructure", "control plane"))
    family = [("Cluster", "main"), (infrastructure, "main"), (control_plane, "main")]
    tenon = start_capi()
    for role in ("infrastructure", "control plane"):
        capi.providers.stall(role)
    created = add_reachable_cluster(capi, "main")

    cluster = capi.wait_phase("Cluster", "main", "Provisioning")
    assert cluster["metadata"]["finalizers"] == [FINALIZER]
    assert condition(cluster, "InfrastructureReady")["reason"] == "NotReady"
    assert legacy_condition(cluster, "Ready")["status"] == "False"
    for kind in (infrastructure, control_plane):
        metadata = capi.get(kind, "main")["metadata"]
        assert metadata["ownerReferences"] == [owner_reference(created, controller=False)]
        assert metadata["labels"] == {CLUSTER_LABEL: "main"}

    capi.providers.resume("infrastructure")
    cluster = capi.wait_phase("Cluster", "main", "Provisioned")
    assert infrastructure_provisioned(cluster)
    assert cluster["spec"]["controlPlaneEndpoint"]["port"] == capi.management.port
    listed = [{"name": name, **FAILURE_DOMAINS[name]} for name in ("zone-a", "zone-b")]
    domains = FAILURE_DOMAINS if capi.generation == "v1beta1" else listed
    assert cluster["status"]["failureDomains"] == domains
    assert condition(cluster, "ControlPlaneInitialized")["status"] == "False"
    assert condition(cluster, "Available")["status"] == "False"

    capi.providers.resume("control plane")
    cluster = wait_condition(capi, "main", "Available", "True")
    status = cluster["status"]
    assert status.get("controlPlaneReady") or status["initialization"]["controlPlaneInitialized"]
    assert status["observedGeneration"] == cluster["metadata"]["generation"]
    for kind in ("Ready", "InfrastructureReady", "ControlPlaneReady", "ControlPlaneInitialized"):
        assert legacy_condition(cluster, kind)["status"] == "True", kind
    for kind in ("RollingOut", "ScalingUp", "ScalingDown", "Remediating", "Paused"):
        assert condition(cluster, kind)["reason"] == f"Not{kind}"
    names = (
        "desiredReplicas",
        "replicas",
        "readyReplicas",
        "availableReplicas",
        "upToDateReplicas",
    )
    assert counters(cluster, "controlPlane") == dict.fromkeys(names, 3)
    expected = {"Provisioning", "Provisioned", "InfrastructureReady", "ControlPlaneInitialized"}
    eventually(lambda: expected <= event_reasons(capi, created), "the Events")

    # A settled Cluster is not written to, even by a new process.
    settled = versions(capi, *family)
    assert tenon.stop() == 0
    tenon.wait()
    start_capi()
    let_tenon_catch_up(capi, "other")
    assert versions(capi, *family) == settled

    sick = {"Ready": False, "HealthCheckSucceeded": False, "OwnerRemediated": False}
    growing = reported(capi, {"Available": False, "ScalingUp": True}, readyReplicas=1)
    add_inert(capi, capi.build.machine("stray"), None, reported(capi, sick))
    add_inert(capi, capi.build.machine_deployment("workers", 2), created, growing)
    cluster = wait_condition(capi, "main", "ScalingUp", "True", message="workers")
    assert counters(cluster, "workers") == {"desiredReplicas": 2, "readyReplicas": 1}
    wait_condition(capi, "main", "Available", "False", message="MachineDeployment workers")
    wait_condition(capi, "main", "WorkerMachinesReady", "False", "NotReady", "stray")
    wait_condition(capi, "main", "Remediating", "True", message="stray")

    # What the Cluster does not own is waited for, but not deleted.
    for role in ("infrastructure", "control plane"):
        capi.providers.stall(role)
    release = {"metadata": {"finalizers": None}}
    capi.delete("Cluster", "main")
    capi.wait("MachineDeployment", "workers", is_deleting)
    capi.patch("MachineDeployment", "workers", release)
    wait_condition(capi, "main", "Deleting", "True", "WaitingForWorkersDeletion", ": Machine stray")
    assert not is_deleting(capi.get("Machine", "stray"))
    capi.delete("Machine", "stray")
    capi.patch("Machine", "stray", release)
    wait_condition(capi, "main", "Deleting", "True", "WaitingForControlPlaneDeletion")
    capi.providers.resume("control plane")
    wait_condition(capi, "main", "Deleting", "True", "WaitingForInfrastructureDeletion")
    capi.providers.resume("infrastructure")

    when = capi.history.when
    order = [when("Machine", "stray", type="DELETED")]
    for kind in (control_plane, infrastructure):
        order += [when(kind, "main", is_deleting), when(kind, "main", type="DELETED")]
    order.append(when("Cluster", "main", type="DELETED"))
    assert order == sorted(order)
    phases = capi.history.values("Cluster", "main", lambda c: dig(c, "status", "phase"))
    assert phases == ["Pending", "Provisioning", "Provisioned", "Deleting"]
    eventually(lambda: "Deleted" in event_reasons(capi, created), "the last Event")


@pytest.mark.parametrize("contract", ["v1beta1"])
def test_the_control_planes_flags_fields_and_failures_are_copied(capi, start_capi):
    kind = capi.build.kind("control plane")
    endpoint = {"host": "127.0.0.1", "port": capi.dead_port}
    gates = [{"conditionType": "Frozen", "polarity": "Negative"}]
    capi.providers.stall("control plane")
    capi.create(capi.build.provider("control plane", "main", controlPlaneEndpoint=endpoint))
    capi.create(capi.build.cluster("main", infrastructureRef=None, availabilityGates=gates))
    start_capi()

    def report(**status):
        capi.patch(kind, "main", {"status": status}, "status")

    def flag(cluster):
        status = cluster["status"]
        return bool(status.get("controlPlaneReady")) or bool(
            dig(status, "initialization", "controlPlaneInitialized")
        )

    def failure(cluster):
        return dig(cluster, "status", "deprecated", "v1beta1") or cluster["status"]

    cluster = capi.wait_phase("Cluster", "main", "Provisioning")
    assert infrastructure_provisioned(cluster)
    assert "Frozen" in condition(cluster, "Available")["message"]

    report(initialized=True, ready=False, failureReason="Quota", failureMessage="é" * 9000)
    cluster = capi.wait_phase("Cluster", "main", "Provisioned")
    assert condition(cluster, "ControlPlaneInitialized")["status"] == "True"
    assert flag(cluster) == (capi.generation == "v1beta2")
    assert cluster["spec"]["controlPlaneEndpoint"] == endpoint
    assert failure(cluster)["failureReason"] == "Quota"
    assert set(failure(cluster)["failureMessage"].removeprefix(f"{kind} main: ")) == {"é"}

    report(ready=True, failureReason=None, failureMessage=None)
    cluster = capi.wait("Cluster", "main", lambda c: "failureReason" not in failure(c))
    assert flag(cluster)

    # The flags and the endpoint stay, while the conditions follow the provider.
    capi.patch(kind, "main", {"spec": {"replicas": 3, "controlPlaneEndpoint": {"port": 1}}})
    lost = {"type": "Available", "status": "False", "reason": "NoQuorum", "message": "1 of 3"}
    growing = {"type": "ScalingUp", "status": "True", "reason": "ScalingUp"}
    wordy = {"type": "Ready", "status": "False", "reason": "R" * 300, "severity": "S" * 40}
    report(
        conditions=[wordy],
        initialized=False,
        ready=False,
        unavailableReplicas=2,
        v1beta2={"conditions": [lost, growing]},
    )
    cluster = wait_condition(capi, "main", "ControlPlaneAvailable", "False", "NoQuorum", "1 of 3")
    assert flag(cluster)
    assert condition(cluster, "ControlPlaneInitialized")["status"] == "True"
    assert condition(cluster, "ScalingUp")["status"] == "True"
    assert cluster["spec"]["controlPlaneEndpoint"] == endpoint
    assert counters(cluster, "controlPlane") == {"desiredReplicas": 3, "availableReplicas": 1}
    assert legacy_condition(cluster, "ControlPlaneReady")["reason"] == "WaitingForControlPlane"


def test_faults_give_conditions_and_hold_up_no_other_cluster(capi, start_capi, request):
    build, kind = capi.build, capi.build.kind("infrastructure")
    late_ref = build.ref("infrastructure", "no-crd") | {"kind": "LateCluster"}
    flag = {"ready": "yes", "initialization": {"provisioned": "yes"}}
    malformed = {
        "bad-flag": ({}, flag, "status."),
        "bad-port": ({"controlPlaneEndpoint": {"host": "a", "port": 70000}}, {}, "Endpoint.port"),
        "bad-domains": ({}, {"failureDomains": [{"name": "a"}, {"name": "a"}]}, "failureDomains"),
    }
    for name, (spec, status, _) in malformed.items():
        capi.providers.stall("infrastructure", name)
        capi.create(build.provider("infrastructure", name, **spec))
        capi.patch(kind, name, {"status": status}, "status")
        capi.create(build.cluster(name, controlPlaneRef=None))
    capi.create(build.cluster("no-crd", infrastructureRef=late_ref, controlPlaneRef=None))
    capi.create(build.cluster("no-object"))
    capi.add_cluster("dark", reachable=False)
    add_reachable_cluster(capi, "sound")
    start_capi()

    wait_condition(capi, "sound", "Available", "True")
    wait_condition(capi, "dark", "ControlPlaneAvailable", "True")
    wait_condition(capi, "dark", "RemoteConnectionProbe", "False", "ProbeFailed", "onnect")
    wait_condition(capi, "dark", "Available", "False", message="RemoteConnectionProbe")
    wait_condition(capi, "no-object", "InfrastructureReady", "False", "ObjectDoesNotExist", kind)
    wait_condition(capi, "no-object", "ControlPlaneAvailable", "False", "ObjectDoesNotExist")
    wait_condition(capi, "no-crd", "InfrastructureReady", "Unknown", "InternalError", "no CRD")
    for name, (_, _, field) in malformed.items():
        cluster = wait_condition(capi, name, "InfrastructureReady", "Unknown", message=field)
        assert not infrastructure_provisioned(cluster)
        assert "observedGeneration" not in cluster["status"]

    # A Cluster that names another's infrastructure neither takes it nor deletes it.
    stolen = build.ref("infrastructure", "sound")
    capi.create(build.cluster("copy", infrastructureRef=stolen, controlPlaneRef=None))
    wait_condition(capi, "copy", "InfrastructureReady", "Unknown", message="to Cluster sound")
    for name in ("copy", "bad-port", "no-crd"):
        capi.delete("Cluster", name)
    capi.wait_gone("Cluster", "copy")
    capi.wait_gone("Cluster", "bad-port")
    assert not is_deleting(capi.get(kind, "sound"))

    # Without the CRD, nothing proves that the infrastructure has gone.
    wait_condition(capi, "no-crd", "Deleting", "True", "InternalError")
    labels = {f"{GROUP}/{build.contract}": "v1"}
    crd = capi.create(schemaless(f"infrastructure.{GROUP}", "LateCluster", ["v1"], labels))
    request.addfinalizer(lambda: capi.delete(crd["kind"], crd["metadata"]["name"]))
    capi.wait_gone("Cluster", "no-crd")

    capi.create(build.provider("infrastructure", "no-object"))
    capi.wait_phase("Cluster", "no-object", "Provisioned")
    capi.delete(kind, "sound")
    cluster = wait_condition(capi, "sound", "InfrastructureReady", "False", "ObjectDeleted")
    assert infrastructure_provisioned(cluster)


def test_paused_and_topology_clusters_are_left_alone(capi, start_capi):
    kind = capi.build.kind("infrastructure")
    start_capi()
    named = {"class": "c"} if capi.generation == "v1beta1" else {"classRef": {"name": "c"}}
    capi.add_cluster("classy", reachable=False, topology=named | {"version": "v1.34.0"})
    capi.add_cluster("main", reachable=False, paused=True)
    wait_condition(capi, "main", "Paused", "True")
    let_tenon_catch_up(capi, "first")
    classy = capi.get("Cluster", "classy")
    assert "finalizers" not in classy["metadata"] and "status" not in classy
    for name in ("classy", "main"):
        assert "ownerReferences" not in capi.get(kind, name)["metadata"]

    capi.patch("Cluster", "main", {"spec": {"paused": False}})
    capi.wait_phase("Cluster", "main", "Provisioned")
    capi.patch("Cluster", "main", {"metadata": {"annotations": PAUSED}})
    wait_condition(capi, "main", "Paused", "True")
    capi.delete("Cluster", "main")
    let_tenon_catch_up(capi, "second")
    assert not is_deleting(capi.get(capi.build.kind("control plane"), "main"))
    capi.patch("Cluster", "main", {"metadata": {"annotations": None}})
    capi.wait_gone("Cluster", "main")


def authority_secret(cluster_name, certificate, key):
    texts = {"tls.crt": certificate.read_text(), "tls.key": key.read_text()}
    secret = manifest("v1", "Secret", f"{cluster_name}-ca", stringData=texts)
    return merged(secret, {"metadata": {"namespace": NAMESPACE}})


@pytest.mark.parametrize("generation", ["v1beta2"])
def test_without_a_control_plane_provider_the_kubeconfig_is_made(capi, start_capi, tmp_path):
    root = capi.management.authority.root
    capi.create(authority_secret("main", root.certificate, root.key))
    capi.create(authority_secret("odd", root.certificate, capi.management.authority.server().key))
    tenon = start_capi("--log-level", "debug")
    created = add_reachable_cluster(capi, "main", controlPlaneRef=None)
    odd = add_reachable_cluster(capi, "odd", controlPlaneRef=None)

    secret = eventually(lambda: capi.get("Secret", "main-kubeconfig"), "the kubeconfig")
    assert secret["type"] == f"{GROUP}/secret"
    assert secret["metadata"]["labels"] == {CLUSTER_LABEL: "main"}
    assert secret["metadata"]["ownerReferences"] == [owner_reference(created, controller=False)]
    path = tmp_path / "kubeconfig"
    path.write_bytes(base64.b64decode(secret["data"]["value"]))
    config = yaml.safe_load(path.read_text())
    assert config["current-context"] == "main-admin@main"
    assert config["clusters"][0]["cluster"]["server"] == capi.management.server
    kubectl = [capi.management.programs["kubectl"], f"--cache-dir={tmp_path}", "--kubeconfig", path]
    review = subprocess.run([*kubectl, "auth", "whoami", "-ojson"], capture_output=True, check=True)
    user = json.loads(review.stdout)["status"]["userInfo"]
    assert user["username"] == "kubernetes-admin" and "system:masters" in user["groups"]
    wait_condition(capi, "main", "RemoteConnectionProbe", "True")

    wait_condition(capi, "main", "ControlPlaneInitialized", "False")
    first = capi.build.machine("first", labels={CONTROL_PLANE_LABEL: ""})
    add_inert(capi, first, created, {"nodeRef": {"name": "first"}})
    cluster = wait_condition(capi, "main", "ControlPlaneInitialized", "True")
    assert counters(cluster, "controlPlane")["replicas"] == 1
    assert not dig(cluster, "status", "initialization", "controlPlaneInitialized")

    capi.delete("Secret", "main-kubeconfig")
    eventually(lambda: capi.get("Secret", "main-kubeconfig"), "another kubeconfig")
    eventually(lambda: "KubeconfigNotCreated" in event_reasons(capi, odd), "a warning")
    assert not capi.get("Secret", "odd-kubeconfig")
    key = config["users"][0]["user"]["client-key-data"]
    for text in (key[100:140], secret["data"]["value"][-60:], root.key.read_text().split("\n")[1]):
        assert text not in tenon.log()
