"""Returns a shared control plane to its first state, without waiting for any controller."""

from contextlib import suppress

from tools.localcluster import ApiError, eventually

METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
# A test that changes these needs a private cluster.
KEPT_GROUPS = {"apiextensions.k8s.io", "apiregistration.k8s.io", "flowcontrol.apiserver.k8s.io"}
KEPT_KINDS = {"IPAddress", "ServiceCIDR"}
# The control plane writes these in its own time, and again whenever they are deleted.
SELF_HEALING = {
    ("ConfigMap", "extension-apiserver-authentication"),
    ("ConfigMap", "kube-apiserver-legacy-service-account-token-tracking"),
    ("ConfigMap", "kube-root-ca.crt"),
    ("Service", "kubernetes"),
    ("ServiceAccount", "default"),
}
# Owners go before what they would recreate, and namespaces after their contents.
RANK = {"Deployment": -1, "CronJob": -1, "Pod": 1, "Node": 2, "Namespace": 3, "Event": 4}


class Baseline:
    """Remembers which objects exist now; `restore` deletes all others, finalizers or not."""

    def __init__(self, api):
        self._api = api
        resources = {
            resource.kind: resource
            for resource in reversed(api.discover())
            if {"list", "delete"} <= set(resource.verbs)
            and resource.group not in KEPT_GROUPS
            and resource.kind not in KEPT_KINDS
        }
        self._resources = sorted(resources.values(), key=lambda r: RANK.get(r.kind, 0))
        self._kept = {path for r in self._resources for path, _ in self._list(r)}

    def restore(self):
        eventually(self._sweep, "the last test's objects to go")

    def _sweep(self):
        """Delete what is new. True if that was nothing but Events, which may trickle in."""
        clean = True
        for resource in self._resources:
            for path, metadata in self._list(resource):
                if path not in self._kept:
                    clean &= resource.kind == "Event"
                    # The object may go or change meanwhile; the next sweep sees what is left.
                    with suppress(ApiError):
                        self._remove(resource, path, metadata)
        return clean

    def _list(self, resource):
        items = self._api.request("GET", resource.path(), headers=METADATA_ONLY)["items"]
        for metadata in (item["metadata"] for item in items or []):
            is_identity = "apiserver.kubernetes.io/identity" in metadata.get("labels", {})
            if not is_identity and (resource.kind, metadata["name"]) not in SELF_HEALING:
                yield resource.path(metadata.get("namespace"), metadata["name"]), metadata

    def _remove(self, resource, path, metadata):
        self._api.request(
            "DELETE", path, {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        )
        if metadata.get("finalizers"):
            patch = {"metadata": {"finalizers": None}}
            namespace = metadata.get("namespace")
            self._api.patch(resource.kind, metadata["name"], patch, namespace)
        if resource.kind == "Namespace":
            namespace = self._api.request("GET", path)
            self._api.request("PUT", f"{path}/finalize", namespace | {"spec": {"finalizers": []}})
