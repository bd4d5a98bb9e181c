"""The names of Cluster API's kinds and of the test providers', and schemaless CRDs for them."""

from dataclasses import dataclass

from support.manifests import manifest

GROUP = "cluster.x-k8s.io"
ADDONS_GROUP = f"addons.{GROUP}"
REMEDIATION_GROUP = f"infrastructure.{GROUP}"
# Each names both a generation of the core kinds and a contract with providers.
VERSIONS = ("v1beta1", "v1beta2")
CORE_KINDS = ("Cluster", "Machine", "MachineSet", "MachineDeployment", "MachineHealthCheck")
UPSTREAM_FOLDERS = {"v1beta1": "cluster-api-v1.10-crds", "v1beta2": "cluster-api-v1.13-crds"}
# By role: the first word of the group, and the last of the kind.
ROLES = {
    "infrastructure": ("infrastructure", "Cluster"),
    "control plane": ("controlplane", "ControlPlane"),
    "bootstrap": ("bootstrap", "Config"),
    "bootstrap template": ("bootstrap", "ConfigTemplate"),
    "machine": ("infrastructure", "Machine"),
    "machine template": ("infrastructure", "MachineTemplate"),
}


@dataclass(frozen=True)
class ProviderKind:
    """Such as OldCluster, under the v1beta1 contract, or NewMachineTemplate, under v1beta2."""

    role: str
    contract: str

    @property
    def kind(self):
        return ("Old" if self.contract == "v1beta1" else "New") + ROLES[self.role][1]

    @property
    def group(self):
        return f"{ROLES[self.role][0]}.{GROUP}"

    @property
    def version(self):
        # Unlike the contract's name, so that only the CRD's label can lead to it.
        return "v1alpha4" if self.contract == "v1beta1" else "v1alpha7"

    @property
    def api_version(self):
        return f"{self.group}/{self.version}"


PROVIDER_KINDS = [ProviderKind(role, contract) for role in ROLES for contract in VERSIONS]


def schemaless(group, kind, versions, labels=None, scale=False):
    """A namespaced CRD that keeps every field. The last of `versions` is stored."""
    subresources = {"status": {}}
    if scale:
        subresources["scale"] = {
            "specReplicasPath": ".spec.replicas",
            "statusReplicasPath": ".status.replicas",
            "labelSelectorPath": ".status.selector",
        }
    schema = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    common = {"served": True, "schema": {"openAPIV3Schema": schema}, "subresources": subresources}
    plural = f"{kind.lower()}s"
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": v, "storage": v == versions[-1], **common} for v in versions],
    }
    crd = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}")
    crd["metadata"]["labels"] = labels or {}
    return crd | {"spec": spec}


def core_crds(generation):
    """Stand-ins for upstream's CRDs, with the same versions and subresources."""
    versions = VERSIONS[: VERSIONS.index(generation) + 1]
    scalable = {"MachineSet", "MachineDeployment", "MachinePool"}
    kinds = (*CORE_KINDS, "MachinePool")
    return [schemaless(GROUP, kind, versions, scale=kind in scalable) for kind in kinds]


def resource_set_crd(generation):
    return schemaless(ADDONS_GROUP, "ClusterResourceSet", [generation])


def drain_rule_crd(generation):
    return schemaless(GROUP, "MachineDrainRule", [generation])


def provider_crds():
    # Like many real ones, these have no contract label.
    kinds = ("Reboot", "RebootTemplate")
    remedies = [schemaless(REMEDIATION_GROUP, kind, ["v1"]) for kind in kinds]
    return remedies + [
        schemaless(p.group, p.kind, [p.version], {f"{GROUP}/{p.contract}": p.version})
        for p in PROVIDER_KINDS
    ]
