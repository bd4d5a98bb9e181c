"""Builders of Cluster API manifests, and readers of what differs between the generations.

No webhook runs in tests, so the builders fill in what upstream's would default.
"""

from dataclasses import dataclass

from support.manifests import manifest

from .crds import GROUP, ProviderKind

NAMESPACE = "fleet"
CLUSTER_LABEL = f"{GROUP}/cluster-name"
DEPLOYMENT_LABEL = f"{GROUP}/deployment-name"
SET_LABEL = f"{GROUP}/set-name"
CONTROL_PLANE_LABEL = f"{GROUP}/control-plane"
KUBERNETES_VERSION = "v1.34.0"
CAPACITY = {"cpu": "4", "memory": "16Gi"}


def dig(item, *path):
    """The value at a path of keys, or None."""
    for key in path:
        item = (item or {}).get(key)
    return item


def merged(base, patch):
    """`base` under a merge patch: dictionaries combine, and None removes."""
    if not isinstance(patch, dict):
        return patch
    base = base if isinstance(base, dict) else {}
    combined = base | {key: merged(base.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in combined.items() if value is not None}


def _is_v1beta1(item):
    return item["apiVersion"] == f"{GROUP}/v1beta1"


def _find(conditions, kind):
    return next((found for found in conditions or [] if found["type"] == kind), {})


def condition(item, kind):
    """A condition of the v1beta2 style, wherever the object's version keeps it, or {}."""
    place = ("v1beta2",) if item and _is_v1beta1(item) else ()
    return _find(dig(item, "status", *place, "conditions"), kind)


def legacy_condition(item, kind):
    """A condition of the v1beta1 style, wherever the object's version keeps it, or {}."""
    place = () if item and _is_v1beta1(item) else ("deprecated", "v1beta1")
    return _find(dig(item, "status", *place, "conditions"), kind)


def infrastructure_provisioned(cluster):
    if _is_v1beta1(cluster):
        return bool(dig(cluster, "status", "infrastructureReady"))
    return bool(dig(cluster, "status", "initialization", "infrastructureProvisioned"))


def control_plane_initialized(cluster):
    found = _find(dig(cluster, "status", "conditions"), "ControlPlaneInitialized")
    return found.get("status") == "True"


def owner_reference(owner, controller=True):
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return reference | ({"controller": True, "blockOwnerDeletion": True} if controller else {})


@dataclass(frozen=True)
class Builder:
    """Builds core objects of one generation, which refer to providers of one contract.

    An object refers to provider objects of its own name. Keywords are merged into its spec.
    """

    generation: str
    contract: str
    namespace: str = NAMESPACE

    def kind(self, role):
        return ProviderKind(role, self.contract).kind

    def ref(self, role, name):
        provider = ProviderKind(role, self.contract)
        ref = {"kind": provider.kind, "name": name}
        if self.generation == "v1beta1":
            return ref | {"apiVersion": provider.api_version, "namespace": self.namespace}
        return ref | {"apiGroup": provider.group}

    def core(self, kind, name, spec, labels=None, annotations=None):
        built = manifest(f"{GROUP}/{self.generation}", kind, name, spec=spec)
        extra = {"namespace": self.namespace, "labels": labels, "annotations": annotations}
        return merged(built, {"metadata": extra})

    def provider(self, role, name, **spec):
        provider = ProviderKind(role, self.contract)
        spec = {"template": {"spec": spec}} if role.endswith("template") else spec
        built = manifest(provider.api_version, provider.kind, name, spec=spec)
        return merged(built, {"metadata": {"namespace": self.namespace}})

    def cluster(self, name="main", **spec):
        refs = {
            "infrastructureRef": self.ref("infrastructure", name),
            "controlPlaneRef": self.ref("control plane", name),
        }
        return self.core("Cluster", name, merged(refs, spec))

    def machine_spec(self, name, cluster="main", templates=False):
        suffix = " template" if templates else ""
        return {
            "clusterName": cluster,
            "version": KUBERNETES_VERSION,
            "bootstrap": {"configRef": self.ref("bootstrap" + suffix, name)},
            "infrastructureRef": self.ref("machine" + suffix, name),
        }

    def machine(self, name, cluster="main", labels=None, annotations=None, **spec):
        spec = merged(self.machine_spec(name, cluster), spec)
        labels = {CLUSTER_LABEL: cluster} | (labels or {})
        return self.core("Machine", name, spec, labels, annotations)

    def machine_set(self, name, replicas=1, cluster="main", labels=None, annotations=None, **spec):
        spec = merged(self._replicated(SET_LABEL, name, replicas, cluster), spec)
        labels = {CLUSTER_LABEL: cluster} | (labels or {})
        return self.core("MachineSet", name, spec, labels, annotations)

    def machine_deployment(
        self,
        name="workers",
        replicas=1,
        cluster="main",
        labels=None,
        annotations=None,
        max_surge=1,
        max_unavailable=0,
        **spec,
    ):
        bounds = {"maxSurge": max_surge, "maxUnavailable": max_unavailable}
        rollout = {"strategy": {"type": "RollingUpdate", "rollingUpdate": bounds}}
        base = self._replicated(DEPLOYMENT_LABEL, name, replicas, cluster)
        base |= rollout if self.generation == "v1beta1" else {"rollout": rollout}
        labels = {CLUSTER_LABEL: cluster} | (labels or {})
        return self.core("MachineDeployment", name, merged(base, spec), labels, annotations)

    def health_check(self, name="workers", cluster="main", seconds=1, **spec):
        """Finds the Machines of MachineDeployment `name` whose Nodes have Ready=False."""
        rule = {"type": "Ready", "status": "False"}
        base = {"clusterName": cluster, "selector": {"matchLabels": {DEPLOYMENT_LABEL: name}}}
        if self.generation == "v1beta1":
            base["unhealthyConditions"] = [rule | {"timeout": f"{seconds}s"}]
        else:
            base["checks"] = {"unhealthyNodeConditions": [rule | {"timeoutSeconds": seconds}]}
        return self.core("MachineHealthCheck", name, merged(base, spec), {CLUSTER_LABEL: cluster})

    def templates(self, name, capacity=None, node_labels=None, taints=None):
        """The two templates of a MachineSet or MachineDeployment. Its Nodes register as told."""
        return [
            self.provider("bootstrap template", name, nodeLabels=node_labels, taints=taints),
            self.provider("machine template", name, capacity=capacity or CAPACITY),
        ]

    def _replicated(self, label, name, replicas, cluster):
        labels = {CLUSTER_LABEL: cluster, label: name}
        machine = self.machine_spec(name, cluster, templates=True)
        return {
            "clusterName": cluster,
            "replicas": replicas,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": machine},
        }
