"""Test providers that keep to the contracts, and the kubelets of their machines.

Like real ones, they touch nothing that lacks its owner or is paused, and hold a finalizer on
whatever stands for infrastructure. They leave deleting Nodes to the Machine controller.
"""

import base64
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

from support.kubelet import Heartbeats, now, ready, serve_pods
from support.manifests import manifest
from tools.localcluster import ApiError
from tools.localcluster.processes import LOOPBACK
from tools.status import is_deleting

from .crds import GROUP, PROVIDER_KINDS
from .manifests import (
    CAPACITY,
    CLUSTER_LABEL,
    CONTROL_PLANE_LABEL,
    KUBERNETES_VERSION,
    control_plane_initialized,
    dig,
    infrastructure_provisioned,
    merged,
    owner_reference,
)

FINALIZER = "test.tenon.sh/provider"
UNINITIALIZED = {"key": f"node.{GROUP}/uninitialized", "effect": "NoSchedule"}
FAILURE_DOMAINS = {"zone-b": {"controlPlane": False}, "zone-a": {"controlPlane": True}}
OWNER_KINDS = {
    "infrastructure": "Cluster",
    "control plane": "Cluster",
    "bootstrap": "Machine",
    "machine": "Machine",
}
# The flag under status.initialization that takes the place of status.ready in v1beta2.
FLAGS = {
    "infrastructure": "provisioned",
    "control plane": "controlPlaneInitialized",
    "bootstrap": "dataSecretCreated",
    "machine": "provisioned",
}
TICK_SECONDS = 0.25


def provider_id(name):
    """Of the infrastructure machine `name`. Its Node has the same name."""
    return f"test://{name}"


def node_conditions(status="True"):
    """A Machine is Ready only if its Node also reports that it is under no pressure."""
    pressures = ("MemoryPressure", "DiskPressure", "PIDPressure")
    return [ready(status), *(ready("False") | {"type": kind} for kind in pressures)]


class Providers:
    """Acts on the recorder's objects from a thread of its own.

    `workload` is the control plane behind every Cluster. One whose infrastructure has
    `spec.reachable: false`, or any while `workload` is None, gets `dead_port` instead.
    """

    def __init__(self, management, recorder, dead_port):
        self.workload = None
        self._api, self._recorder = management.api, recorder
        self._management, self.dead_port = management, dead_port
        self._stalled = set()
        self._done = set()
        self._heartbeats = None
        self._next_tick = 0
        self._pass = threading.Lock()
        self._stopping = threading.Event()
        self._running = ThreadPoolExecutor().submit(self._run)

    def close(self):
        self._stopping.set()
        self._recorder.changed.set()
        self._running.result()

    def stall(self, role, name=None):
        """Stop all work, deletion included, on one object or all of a role.

        Beside the providers' roles there are "node", for registration, and "pods".
        """
        with self._pass:
            self._stalled.add((role, name))

    def resume(self, role, name=None):
        self._stalled.remove((role, name))
        self._recorder.changed.set()

    def _is_stalled(self, role, name=None):
        return bool({(role, None), (role, name)} & self._stalled)

    def _run(self):
        while not self._stopping.wait(0.02):
            self._recorder.changed.wait(TICK_SECONDS)
            self._recorder.changed.clear()
            with self._pass:
                for provider in PROVIDER_KINDS:
                    for item in self._recorder.objects(provider.kind):
                        _attempt(self._reconcile, provider, item)
                if self._heartbeats and time.monotonic() > self._next_tick:
                    self._next_tick = time.monotonic() + TICK_SECONDS
                    if not self._is_stalled("pods"):
                        _attempt(serve_pods, self.workload.api)

    def _reconcile(self, provider, item):
        role, metadata = provider.role, item["metadata"]
        if self._is_stalled(role, metadata["name"]) or role == "bootstrap template":
            return
        if role == "machine template":
            self._publish_capacity(item)
            return
        owner = self._owner(item, OWNER_KINDS[role])
        cluster = owner
        if owner and owner["kind"] == "Machine":
            name = owner["spec"]["clusterName"]
            cluster = self._recorder.get("Cluster", metadata["namespace"], name)
        annotations = metadata.get("annotations", {}).keys()
        if (
            dig(cluster, "spec", "paused")
            or {f"{GROUP}/paused", f"{GROUP}/managed-by"} & annotations
        ):
            return
        finalizers = metadata.get("finalizers", [])
        if is_deleting(item):
            self._set_finalizers(item, [name for name in finalizers if name != FINALIZER])
        elif not cluster:
            return
        elif role != "bootstrap" and FINALIZER not in finalizers:
            self._set_finalizers(item, [*finalizers, FINALIZER])
        elif role == "infrastructure":
            self._provision_cluster(provider, item)
        elif not infrastructure_provisioned(cluster):
            return
        elif role == "control plane":
            self._start_control_plane(provider, item, cluster)
        elif role == "bootstrap":
            self._write_bootstrap_data(provider, item, owner, cluster)
        elif dig(owner, "spec", "bootstrap", "dataSecretName"):
            self._provision_machine(provider, item, owner, cluster)

    def _owner(self, item, kind):
        for reference in item["metadata"].get("ownerReferences", []):
            if reference["kind"] == kind and reference["apiVersion"].startswith(f"{GROUP}/"):
                owner = self._recorder.get(kind, item["metadata"]["namespace"], reference["name"])
                return owner if dig(owner, "metadata", "uid") == reference["uid"] else None
        return None

    def _patch(self, item, patch, subresource=""):
        if merged(item, patch) != item:
            name, namespace = item["metadata"]["name"], item["metadata"]["namespace"]
            self._api.patch(item["kind"], name, patch, namespace, subresource)

    def _set_finalizers(self, item, finalizers):
        version = item["metadata"]["resourceVersion"]
        patch = {"resourceVersion": version, "finalizers": finalizers or None}
        self._patch(item, {"metadata": patch})

    def _is_done(self, item):
        """Each object is reported ready once, so that a test may then change its status."""
        return item["metadata"]["uid"] in self._done

    def _report(self, provider, item, status):
        types = ["Ready", "Available"] if provider.role == "control plane" else ["Ready"]
        conditions = [{"type": t, "status": "True", "lastTransitionTime": now()} for t in types]
        if provider.contract == "v1beta1":
            status |= {"ready": True, "conditions": conditions}
        else:
            status["initialization"] = {FLAGS[provider.role]: True}
            status["conditions"] = [c | {"reason": c["type"]} for c in conditions]
        self._patch(item, {"status": status}, "status")
        self._done.add(item["metadata"]["uid"])

    def _publish_capacity(self, template):
        if capacity := dig(template, "spec", "template", "spec", "capacity"):
            node = {"architecture": "amd64", "operatingSystem": "linux"}
            self._patch(template, {"status": {"capacity": capacity, "nodeInfo": node}}, "status")

    def _provision_cluster(self, provider, item):
        if self._is_done(item):
            return
        reachable = self.workload and dig(item, "spec", "reachable") is not False
        endpoint = {"host": LOOPBACK, "port": self.workload.port if reachable else self.dead_port}
        self._patch(item, {"spec": {"controlPlaneEndpoint": endpoint}})
        domains = FAILURE_DOMAINS
        if provider.contract == "v1beta2":
            domains = [{"name": name, **domain} for name, domain in domains.items()]
        self._report(provider, item, {"failureDomains": domains})

    def _start_control_plane(self, provider, item, cluster):
        port = dig(cluster, "spec", "controlPlaneEndpoint", "port")
        if self._is_done(item) or not port:
            return
        source = self.workload or self._management
        kubeconfig = source.kubeconfig.read_text().replace(
            source.server, f"https://{LOOPBACK}:{port}"
        )
        self._write_secret(item, cluster, f"{cluster['metadata']['name']}-kubeconfig", kubeconfig)
        replicas = dig(item, "spec", "replicas") or 1
        status = {"replicas": replicas, "readyReplicas": replicas, "version": KUBERNETES_VERSION}
        if provider.contract == "v1beta1":
            status |= {"initialized": True, "updatedReplicas": replicas, "unavailableReplicas": 0}
        else:
            status |= {"upToDateReplicas": replicas, "availableReplicas": replicas}
        self._report(provider, item, status)

    def _write_bootstrap_data(self, provider, item, machine, cluster):
        founds_cluster = CONTROL_PLANE_LABEL in machine["metadata"].get("labels", {})
        if not self._is_done(item) and (founds_cluster or control_plane_initialized(cluster)):
            name = item["metadata"]["name"]
            self._write_secret(item, cluster, name, "#cloud-config\n")
            self._report(provider, item, {"dataSecretName": name})

    def _write_secret(self, owner, cluster, name, value):
        data = {"value": base64.b64encode(value.encode()).decode()}
        secret = manifest("v1", "Secret", name, type=f"{GROUP}/secret", data=data)
        secret["metadata"] |= {
            "namespace": owner["metadata"]["namespace"],
            "labels": {CLUSTER_LABEL: cluster["metadata"]["name"]},
            "ownerReferences": [owner_reference(owner)],
        }
        self._api.apply(secret)

    def _provision_machine(self, provider, item, machine, cluster):
        name = item["metadata"]["name"]
        if not self._is_done(item):
            self._patch(item, {"spec": {"providerID": provider_id(name)}})
            self._report(provider, item, {"addresses": [{"type": "Hostname", "address": name}]})
        port = dig(cluster, "spec", "controlPlaneEndpoint", "port")
        if self.workload and port == self.workload.port and not self._is_stalled("node", name):
            self._heartbeats = self._heartbeats or Heartbeats(self.workload.api)
            if name not in self._heartbeats:
                self.workload.api.create(_node(item, machine, self._config_of(machine)))
            self._heartbeats.renew(name)

    def _config_of(self, machine):
        ref = dig(machine, "spec", "bootstrap", "configRef")
        return ref and self._recorder.get(
            ref["kind"], machine["metadata"]["namespace"], ref["name"]
        )


def _attempt(step, *arguments):
    """The next pass repeats a step that met a stale object or a stopped API server."""
    try:
        step(*arguments)
    except ApiError as error:
        if error.code in (400, 422):
            raise
    except (OSError, HTTPException):
        pass


def _node(item, machine, config):
    name = item["metadata"]["name"]
    capacity = {"pods": "110"} | (dig(item, "spec", "capacity") or CAPACITY)
    taints = [UNINITIALIZED, *(dig(config, "spec", "taints") or [])]
    status = {"capacity": capacity, "allocatable": capacity, "conditions": node_conditions()}
    status["nodeInfo"] = {"kubeletVersion": machine["spec"].get("version", KUBERNETES_VERSION)}
    spec = {"providerID": provider_id(name), "taints": taints}
    node = manifest("v1", "Node", name, spec=spec, status=status)
    node["metadata"]["labels"] = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
    } | (dig(config, "spec", "nodeLabels") or {})
    return node
