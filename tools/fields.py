"""Rewrites data/fields.yaml from the OpenAPI document of a local API server."""

import textwrap
from pathlib import Path
from typing import Any

from tools.localcluster import Cluster

TABLE = Path(__file__).resolve().parent.parent / "data/fields.yaml"
HEADER = "# Each type's fields, and the types of those. Written by `python3 -m tools.fields`.\n"
KINDS = {
    "api/v1": "Pod PodTemplate ReplicationController LimitRange Node PersistentVolume"
    " PersistentVolumeClaim",
    "apis/apps/v1": "Deployment ReplicaSet StatefulSet DaemonSet",
    "apis/batch/v1": "Job",
    "apis/policy/v1": "PodDisruptionBudget",
    "apis/node.k8s.io/v1": "RuntimeClass",
    "apis/scheduling.k8s.io/v1": "PriorityClass",
    "apis/storage.k8s.io/v1": "StorageClass",
    "apis/karpenter.sh/v1": "NodePool NodeClaim",
    "apis/karpenter.sh/v1alpha1": "NodeOverlay",
    "apis/autoscaling.x-k8s.io/v1beta1": "CapacityBuffer",
    "apis/karpenter.k8s.aws/v1": "EC2NodeClass",
    "apis/karpenter.cluster.x-k8s.io/v1alpha1": "ClusterAPINodeClass",
}

# Only what bears on placement is entered: in these types, no field but those listed.
ENTERED: dict[str, set[str]] = {
    "Container": {"resources", "ports"},
    "ObjectMeta": set(),
    "Volume": {"persistentVolumeClaim", "ephemeral"},
    "PersistentVolumeSpec": {"nodeAffinity"},
    "EC2NodeClass.spec": {"kubelet", "blockDeviceMappings", "amiSelectorTerms"},
}
NOT_ENTERED = {
    *("status", "securityContext", "dnsConfig", "hostAliases", "imagePullSecrets"),
    *("ephemeralContainers", "readinessGates", "strategy", "updateStrategy", "configSource"),
    *("podFailurePolicy", "successPolicy", "persistentVolumeClaimRetentionPolicy"),
    *("dataSource", "dataSourceRef"),
}

Schema = dict[str, Any]
Types = dict[str, dict[str, str]]


def add_type(types: Types, schemas: Schema, schema: Schema, name: str) -> str:
    """Returns the name of the type, or of a list's items; "" if it has no fixed fields."""
    if inner := schema.get("items") or schema.get("allOf", [None])[0]:
        return add_type(types, schemas, inner, name)
    if reference := schema.get("$ref"):
        target = reference.rpartition("/")[2]
        return add_type(types, schemas, schemas[target], target.rpartition(".")[2])
    if "properties" not in schema:
        return ""
    types[name] = {
        field: add_type(types, schemas, inner, f"{name}.{field}")
        if field not in NOT_ENTERED and field in ENTERED.get(name, {field})
        else ""
        for field, inner in sorted(schema["properties"].items())
    }
    return name


def render(cluster: Cluster) -> str:
    types: Types = {}
    for path, kinds in KINDS.items():
        schemas = cluster.api.request("GET", f"/openapi/v3/{path}")["components"]["schemas"]
        for full_name, schema in schemas.items():
            if (kind := full_name.rpartition(".")[2]) in kinds.split():
                add_type(types, schemas, schema, kind)
    text = HEADER
    for name, fields in sorted(types.items()):
        # The tilde keeps a field and its type on one line.
        members = ", ".join(f"{key}:~{kind}" if kind else key for key, kind in fields.items())
        line = textwrap.fill(f"{name}: {{{members}}}", 100, subsequent_indent="  ")
        text += line.replace("~", " ") + "\n"
    return text


if __name__ == "__main__":
    with Cluster() as local:
        TABLE.write_text(render(local))
