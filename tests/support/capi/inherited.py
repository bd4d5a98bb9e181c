"""MachineDeployments, MachineSets and Machines, as upstream's manager and webhooks leave them.

The shapes follow the source of Cluster API 1.10 for v1beta1, and of 1.13 for v1beta2.
"""

from support.kubelet import now
from tools.localcluster import eventually

from .crds import GROUP
from .manifests import DEPLOYMENT_LABEL, KUBERNETES_VERSION, SET_LABEL, merged, owner_reference
from .providers import provider_id

PREFIX = "machinedeployment.clusters.x-k8s.io"
REVISION = f"{PREFIX}/revision"


def _pick(capi, v1beta1, v1beta2):
    return v1beta1 if capi.generation == "v1beta1" else v1beta2


def _create(capi, built, owner, finalizer):
    return capi.create(
        merged(built, {"metadata": {"ownerReferences": [owner], "finalizers": [finalizer]}})
    )


def add_deployment(capi, name, replicas, revision):
    defaults = {"minReadySeconds": 0, "progressDeadlineSeconds": 600, "revisionHistoryLimit": 1}
    drain = _pick(
        capi, {"nodeDrainTimeout": "5m0s"}, {"deletion": {"nodeDrainTimeoutSeconds": 300}}
    )
    built = capi.build.machine_deployment(
        name,
        replicas,
        annotations={REVISION: str(revision)},
        template={"spec": drain},
        **_pick(capi, defaults, {}),
    )
    capi.create(*capi.build.templates(name))
    owner = owner_reference(capi.get("Cluster", "main"), False)
    return _create(capi, built, owner, f"{GROUP}/machinedeployment")


def add_set(capi, deployment, suffix, revision, machines, version=KUBERNETES_VERSION):
    """A MachineSet with Machines of these names, whose providers start work at once."""
    parent = deployment["spec"]
    hashed = {"machine-template-hash": f"{2718281828 + revision}-{suffix}"}
    template = merged(
        parent["template"], {"metadata": {"labels": hashed}, "spec": {"version": version}}
    )
    labels = template["metadata"]["labels"]
    spec = {
        "clusterName": "main",
        "replicas": len(machines),
        "selector": merged(parent["selector"], {"matchLabels": hashed}),
        "template": template,
    } | _pick(capi, {"deletePolicy": "Random"}, {})
    annotations = {
        REVISION: str(revision),
        f"{PREFIX}/desired-replicas": str(parent["replicas"]),
        f"{PREFIX}/max-replicas": str(parent["replicas"] + 1),
    }
    name = f"{labels[DEPLOYMENT_LABEL]}-{suffix}"
    built = capi.build.core("MachineSet", name, spec, labels, annotations)
    created = _create(capi, built, owner_reference(deployment), f"{GROUP}/machineset")
    for machine in machines:
        _add_machine(capi, created, machine)
    return created


def _add_machine(capi, machine_set, name):
    template = machine_set["spec"]["template"]
    labels = template["metadata"]["labels"] | {SET_LABEL: machine_set["metadata"]["name"]}
    spec = template["spec"] | capi.build.machine_spec(name)
    spec |= {"version": template["spec"]["version"]}
    spec["bootstrap"]["dataSecretName"] = name
    default = _pick(
        capi, {"nodeDeletionTimeout": "10s"}, {"deletion": {"nodeDeletionTimeoutSeconds": 10}}
    )
    built = capi.build.core("Machine", name, merged(spec, default), labels)
    machine = _create(capi, built, owner_reference(machine_set), f"machine.{GROUP}")
    for role in ("bootstrap", "machine"):
        clone = capi.build.provider(role, name)
        group = clone["apiVersion"].partition("/")[0]
        clone["metadata"] |= {
            "labels": labels,
            "annotations": {
                f"{GROUP}/cloned-from-name": labels[DEPLOYMENT_LABEL],
                f"{GROUP}/cloned-from-groupkind": f"{clone['kind']}Template.{group}",
            },
            "ownerReferences": [owner_reference(machine)],
        }
        capi.create(clone)


def report_running(capi, name):
    """Wait for the Machine's Node, and record it."""
    node = eventually(lambda: capi.workload.api.get("Node", name), f"Node {name}")
    true = {"status": "True", "lastTransitionTime": now()}
    legacy = [
        true | {"type": kind}
        for kind in ("Ready", "BootstrapReady", "InfrastructureReady", "NodeHealthy")
    ]
    types = ["Available", "Ready", "UpToDate", "NodeHealthy", "NodeReady"]
    current = [
        true | {"type": kind, "reason": kind, "message": ""}
        for kind in (*types, "BootstrapConfigReady", "InfrastructureReady")
    ]
    status = _pick(
        capi,
        {
            "bootstrapReady": True,
            "infrastructureReady": True,
            "nodeRef": owner_reference(node, False),
            "conditions": legacy,
            "v1beta2": {"conditions": current},
        },
        {
            "initialization": {
                "bootstrapDataSecretCreated": True,
                "infrastructureProvisioned": True,
            },
            "nodeRef": {"name": name},
            "conditions": current,
            "deprecated": {"v1beta1": {"conditions": legacy}},
        },
    )
    capi.patch("Machine", name, {"spec": {"providerID": provider_id(name)}})
    capi.patch("Machine", name, {"status": status | {"phase": "Running"}}, "status")
