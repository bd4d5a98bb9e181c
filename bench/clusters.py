"""Measure `tenon clusterapi` on many Clusters, each with its providers' objects and a kubeconfig.

The objects exist, and the providers report them ready, before tenon starts. One HTTPS server, which
checks client certificates, answers the probes of all workload clusters. With TENON_TESTDATA set,
the CRDs are Cluster API's own.
"""

import argparse
import base64
import json
import os
import ssl
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread

from bench.workloads import manifest
from tools.demo import ROOT, tenon_environment
from tools.localcluster import (
    ApiError,
    Cluster,
    Object,
    Options,
    Ports,
    Process,
    eventually,
    run_main,
)
from tools.localcluster.processes import LOOPBACK

TARGET_CLUSTERS = 1000
TARGET_MIB = 50
REST_SECONDS = 30
GROUP = "cluster.x-k8s.io"
VERSION = "v1beta2"
CORE_KINDS = ("Cluster", "Machine", "MachineSet", "MachineDeployment", "MachineHealthCheck")
PROVIDER_GROUPS = {"BenchCluster": f"infrastructure.{GROUP}", "BenchPlane": f"controlplane.{GROUP}"}
ZONES = ("zone-a", "zone-b", "zone-c")


def group_of(kind: str) -> str:
    return PROVIDER_GROUPS.get(kind, GROUP)


def schemaless_crd(kind: str) -> Object:
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": VERSION, "served": True, "storage": True, "schema": schema}
    plural = f"{kind.lower()}s"
    spec = {
        "group": group_of(kind),
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [version | {"subresources": {"status": {}}}],
    }
    name = f"{plural}.{group_of(kind)}"
    crd = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, spec=spec)
    crd["metadata"]["labels"] = {f"{GROUP}/{VERSION}": VERSION}
    return crd


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


class Answer(BaseRequestHandler):
    def handle(self) -> None:
        assert isinstance(self.server, Workloads)
        with suppress(OSError), self.server.tls.wrap_socket(self.request, server_side=True) as peer:
            self.server.resumed.append(bool(peer.session_reused))
            peer.recv(65536)
            peer.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}")


class Workloads(ThreadingTCPServer):
    """Stands for every workload cluster, so that probes do not load the management cluster."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, cluster: Cluster) -> None:
        super().__init__((LOOPBACK, 0), Answer)
        self.port = self.server_address[1]
        self.resumed: list[bool] = []  # for each connection, whether its TLS session was
        root, pair = cluster.authority.root, cluster.authority.server()
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=root.certificate)
        self.tls.verify_mode = ssl.CERT_REQUIRED
        self.tls.load_cert_chain(pair.certificate, pair.key)
        command = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=admin"]
        key = cluster.folder / "workload.key"
        command += ["-keyout", str(key), "-CA", str(root.certificate), "-CAkey", str(root.key)]
        self._certificate = subprocess.run(command, capture_output=True, check=True).stdout
        self._key, self._authority = key.read_bytes(), root.certificate.read_bytes()

    def kubeconfig_secret(self, name: str) -> Object:
        """A heading makes each Cluster's PEM texts its own, so tenon cannot share them."""
        heading = f"{name}\n".encode()
        server = {
            "server": f"https://{LOOPBACK}:{self.port}",
            "certificate-authority-data": encoded(heading + self._authority),
        }
        user = {
            "client-certificate-data": encoded(heading + self._certificate),
            "client-key-data": encoded(heading + self._key),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": name, "cluster": server}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        }
        data = {"value": encoded(json.dumps(config).encode())}
        return manifest("v1", "Secret", f"{name}-kubeconfig", type=f"{GROUP}/secret", data=data)


def conditions(*types: str) -> list[Object]:
    since = "2026-01-01T00:00:00Z"
    return [{"type": t, "status": "True", "reason": t, "lastTransitionTime": since} for t in types]


def add_cluster(cluster: Cluster, workloads: Workloads, name: str) -> None:
    """The providers' objects are padded to a few KiB, as real ones are."""
    subnets = [
        {"id": f"subnet-{name}-{n}", "zone": ZONES[n % 3], "tags": "t" * 200} for n in range(6)
    ]
    endpoint = {"host": LOOPBACK, "port": workloads.port}
    infrastructure = {
        "initialization": {"provisioned": True},
        "failureDomains": [{"name": zone, "controlPlane": True} for zone in ZONES],
        "conditions": conditions("Ready", "NetworkReady", "LoadBalancerReady"),
    }
    control_plane: Object = {
        "initialization": {"controlPlaneInitialized": True},
        "conditions": conditions("Available", "Initialized", "EtcdHealthy", "MachinesReady"),
        **dict.fromkeys(("replicas", "readyReplicas", "availableReplicas", "upToDateReplicas"), 3),
    }
    network = {"controlPlaneEndpoint": endpoint, "subnets": subnets}
    references = {}
    for field, kind, spec, status in [
        ("infrastructureRef", "BenchCluster", network, infrastructure),
        ("controlPlaneRef", "BenchPlane", {"replicas": 3, "files": "f" * 2000}, control_plane),
    ]:
        cluster.api.create(manifest(f"{group_of(kind)}/{VERSION}", kind, name, spec=spec))
        cluster.api.patch(kind, name, {"status": status}, subresource="status")
        references[field] = {"apiGroup": group_of(kind), "kind": kind, "name": name}
    cluster.api.create(workloads.kubeconfig_secret(name))
    cluster.api.create(manifest(f"{GROUP}/{VERSION}", "Cluster", name, spec=references))


def populate(cluster: Cluster, workloads: Workloads, count: int) -> None:
    if testdata := os.environ.get("TENON_TESTDATA"):
        cluster.install_crds(Path(testdata) / "upstream" / "cluster-api-v1.13-crds")
    else:
        cluster.install_crds(*map(schemaless_crd, CORE_KINDS))
    cluster.install_crds(*map(schemaless_crd, PROVIDER_GROUPS))
    names = [f"cluster-{index:04}" for index in range(count)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(partial(add_cluster, cluster, workloads), names))


def is_available(item: Object) -> bool:
    found = item.get("status", {}).get("conditions", [])
    return any(each["type"] == "Available" and each["status"] == "True" for each in found)


def wait_until_available(cluster: Cluster, tenon: Process) -> dict[str, str]:
    """Return each Cluster's resource version. It lists seldom, so as not to load the server."""

    def versions() -> dict[str, str]:
        time.sleep(5)
        tenon.require_running()
        try:
            items = cluster.api.list("Cluster", resourceVersion="0")
        except (ApiError, TimeoutError) as error:  # the server is swamped
            print(error, file=sys.stderr)
            return {}
        if not all(map(is_available, items)):
            return {}
        return {item["metadata"]["name"]: item["metadata"]["resourceVersion"] for item in items}

    return eventually(versions, "every Cluster to be available", timeout=1800)


def wait_for_events(cluster: Cluster) -> int:
    """Until no more come. Returns how many there are."""
    before, count = -1, 0
    while count != before:
        time.sleep(3)
        page = cluster.api.request("GET", "/api/v1/events", None, {"limit": "1"})
        before, count = count, len(page["items"]) + page["metadata"].get("remainingItemCount", 0)
    return count


def measure(cluster: Cluster, workloads: Workloads, tenon: Process, count: int) -> None:
    started = time.monotonic()
    settled = wait_until_available(cluster, tenon)
    seconds, cpu_seconds = time.monotonic() - started, tenon.cpu_seconds()
    events = wait_for_events(cluster)
    print(f"{count} Clusters were Available after {seconds:.0f} s and {cpu_seconds:.1f} s of CPU")
    print(f"{events} Events were written by {time.monotonic() - started:.0f} s", flush=True)
    rested, cpu_seconds = time.monotonic(), tenon.cpu_seconds()
    workloads.resumed.clear()
    time.sleep(REST_SECONDS)
    cores = (tenon.cpu_seconds() - cpu_seconds) / (time.monotonic() - rested)
    probes = workloads.resumed.copy()
    print(f"At rest: {cores:.3f} cores for {len(probes)} probes, of which {sum(probes)} resumed")
    written = len(settled.items() - wait_until_available(cluster, tenon).items())
    peak = tenon.peak_rss_mib()
    print(f"{written} Clusters were written to at rest. RSS peaked at {peak:.1f} MiB")
    if written:
        sys.exit("a settled Cluster must not be written to")
    if count <= TARGET_CLUSTERS and peak >= TARGET_MIB:
        sys.exit(f"tenon must stay under {TARGET_MIB} MiB at {TARGET_CLUSTERS} Clusters")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clusters", type=int, default=TARGET_CLUSTERS)
    parser.add_argument("--tenon", type=Path, default=ROOT / "build" / "tenon")
    args = parser.parse_args()
    if args.clusters < 1:
        parser.error("--clusters must be at least 1")
    options = Options(crds=(), controller_manager=False, scheduler=False)
    with Cluster(options) as cluster, closing(Ports()) as ports, Workloads(cluster) as workloads:
        Thread(target=workloads.serve_forever, daemon=True).start()
        populate(cluster, workloads, args.clusters)
        command = [str(args.tenon), "clusterapi", f"--kubeconfig={cluster.kubeconfig}"]
        command += ["--disable-leader-election", f"--bind-address={LOOPBACK}"]
        command += [f"--metrics-port={ports.take()}", f"--health-probe-port={ports.take()}"]
        tenon = Process(command, cluster.folder / "tenon.log", tenon_environment())
        try:
            measure(cluster, workloads, tenon, args.clusters)
        finally:
            tenon.kill()


if __name__ == "__main__":
    run_main(main)
