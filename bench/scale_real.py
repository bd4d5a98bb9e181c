"""The fleet on a real API server: what lists cost it in each encoding, and tenon's start-up."""

import json
import re
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPSConnection
from itertools import groupby
from pathlib import Path
from threading import local
from urllib.parse import urlencode

from bench.scale_cloud import Cloud
from bench.scale_fleet import PODS_PER_NODE, Fleet, Item
from bench.scale_trial import ROLES, Tenon, run_command
from tools.localcluster import Api, Cluster, Options, Ports
from tools.localcluster.processes import LOOPBACK

WRITERS = 8
ENCODINGS = {"JSON": "application/json", "Protobuf": "application/vnd.kubernetes.protobuf"}
# A continue token is base64 of a JSON object that starts alike, in either encoding.
TOKEN = re.compile(rb"eyJ2IjoibWV0YS5rOHMuaW8[\w-]+")
FLAGS = {
    "kube-apiserver": ["--disable-admission-plugins=TaintNodesByCondition"],
    "etcd": [f"--quota-backend-bytes={8 << 30}"],
}


def load(cluster: Cluster, tls: ssl.SSLContext, items: list[Item]) -> None:
    own = local()

    def create(item: Item) -> None:
        if not hasattr(own, "api"):
            own.api = Api(cluster.port, tls)
        manifest = json.loads(item.text)
        for key in ("uid", "resourceVersion", "managedFields", "creationTimestamp"):
            del manifest["metadata"][key]
        created = own.api.create(manifest)
        if "status" in manifest and item.kind != "Node":
            path = own.api.resource(item.kind).path(item.namespace, item.name, "status")
            created["status"] = manifest["status"]
            own.api.request("PUT", path, created, {"fieldManager": "agent"})

    with ThreadPoolExecutor(WRITERS) as pool:
        for _, batch in groupby(items, lambda item: item.kind == "Namespace"):
            list(pool.map(create, batch))


def server_cpu_seconds(cluster: Cluster) -> float:
    return sum(process.cpu_seconds() for process in cluster.processes.values())


def list_pods(cluster: Cluster, tls: ssl.SSLContext, encoding: str) -> tuple[float, float, int]:
    """The seconds, the server's CPU seconds and the bytes of a list in pages, as tenon's."""
    started, before, size = time.monotonic(), server_cpu_seconds(cluster), 0
    query = {"limit": "500"}
    with closing(HTTPSConnection(LOOPBACK, cluster.port, context=tls)) as connection:
        while query:
            connection.request(
                "GET", f"/api/v1/pods?{urlencode(query)}", None, {"Accept": encoding}
            )
            page = connection.getresponse().read()
            size += len(page)
            token = TOKEN.search(page, 0, 1000)
            query = query | {"continue": token[0].decode()} if token else {}
    return time.monotonic() - started, server_cpu_seconds(cluster) - before, size


def measure(binary: Path, roles: list[str], fleet: Fleet, cloud: Cloud, ports: Ports) -> None:
    pods = fleet.nodes * PODS_PER_NODE
    with Cluster(Options(controller_manager=False, scheduler=False, flags=FLAGS)) as cluster:
        pair = cluster.authority.client("bench", ["system:masters"])
        tls = ssl.create_default_context(cafile=cluster.authority.root.certificate)
        tls.load_cert_chain(pair.certificate, pair.key)
        load(cluster, tls, fleet.items)
        replayed = sum(len(item.text) for item in fleet.items if item.kind == "Pod")
        print(
            f"{fleet.nodes:,} nodes, {pods:,} pods; a replayed pod has {replayed // pods:,} bytes"
        )
        print("| Step | Time | Server CPU | tenon's CPU | Peak RSS |\n|---|---|---|---|---|")
        for name, encoding in ENCODINGS.items():
            seconds, cpu, size = list_pods(cluster, tls, encoding)
            step = f"Pods as {name}, {size // pods:,} bytes each"
            print(f"| {step} | {seconds:.1f} s | {cpu:.1f} s | | |", flush=True)

        def row(step: str, before: float, seconds: float, cpu: float, peak: float) -> None:
            server = server_cpu_seconds(cluster) - before
            figures = f"{seconds:.1f} s | {server:.1f} s | {cpu:.1f} s | {peak:.0f} MiB"
            print(f"| {step} | {figures} |", flush=True)

        for command in ("plan", "snapshot"):
            before = server_cpu_seconds(cluster)
            row(f"`{command}`", before, *run_command(binary, command, cluster.kubeconfig))
        for role in roles:
            before = server_cpu_seconds(cluster)
            tenon = Tenon(binary, role, cluster.kubeconfig, cloud, ports)
            figures = tenon.ready_seconds, tenon.ready_cpu, tenon.peak_rss_mib()
            row(f"{ROLES[role]}, until ready", before, *figures)
            tenon.stop()
