"""Show tenon growing and shrinking a cluster, on a local control plane and the simulated cloud."""

import argparse
import json
import os
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tools.localcluster import (
    Api,
    Cluster,
    ClusterError,
    Object,
    Ports,
    Process,
    eventually,
    load_manifests,
    run_main,
)
from tools.localcluster.processes import LOOPBACK
from tools.status import condition, is_disrupted, is_true

ROOT = Path(__file__).resolve().parents[1]
MANIFESTS = (ROOT / "examples" / "nodepool.yaml", ROOT / "examples" / "deployment.yaml")
HOURS_PER_MONTH = 730
TIMEOUT_SECONDS = 300
FEWER_REPLICAS = 10


@dataclass(frozen=True)
class Node:
    name: str
    instance_type: str
    zone: str
    price: float
    running_pods: int


def node_price(node: Object) -> float:
    """0 until tenon has registered it."""
    return float(node["metadata"].get("annotations", {}).get("tenon.sh/price", 0))


def read_nodes(api: Api) -> list[Node]:
    running = api.list("Pod", "default", fieldSelector="status.phase=Running")
    pod_counts = Counter(pod["spec"]["nodeName"] for pod in running)

    def summarize(node: Object) -> Node:
        metadata = node["metadata"]
        labels = metadata.get("labels", {})
        return Node(
            metadata["name"],
            labels.get("node.kubernetes.io/instance-type", "?"),
            labels.get("topology.kubernetes.io/zone", "?"),
            node_price(node),
            pod_counts[metadata["name"]],
        )

    return [summarize(node) for node in api.list("Node")]


def tenon_environment() -> dict[str, str]:
    """tenon reads options and credentials from variables, and the user's are meant elsewhere."""
    return {"PATH": os.environ["PATH"], "AWS_EC2_METADATA_DISABLED": "true"}


@contextmanager
def running_tenon(binary: Path, cluster: Cluster, *flags: str) -> Iterator[Process]:
    with closing(Ports()) as ports:
        command = [str(binary), "run", "--provider", "sim", "--kubeconfig", str(cluster.kubeconfig)]
        command += ["--bind-address", LOOPBACK, "--metrics-port", str(ports.take())]
        command += ["--health-probe-port", str(ports.take()), *flags]
        tenon = Process(command, cluster.folder / "tenon.log", tenon_environment())
        try:
            yield tenon
        finally:
            tenon.stop(grace=10)


@contextmanager
def running_view(binary: Path, kubeconfig: Path) -> Iterator[tuple[Process, str]]:
    """`tenon view`, once it serves, and its address."""
    command = [str(binary), "view", "--kubeconfig", str(kubeconfig), "--port", "0"]
    log_path = kubeconfig.with_name("view.log")
    log_path.unlink(missing_ok=True)
    view = Process(command, log_path, tenon_environment())

    def address() -> str | None:
        view.require_running()
        found = re.search(r"^Serving (\S+)", view.log(), re.MULTILINE)
        return found[1] if found else None

    try:
        yield view, eventually(address, "the page", TIMEOUT_SECONDS)
    finally:
        view.stop(grace=10)


def has_settled(binary: Path, cluster: Cluster) -> bool:
    """Whether no node is coming or going, and `tenon plan` sees nothing more to do."""

    def steady_claims() -> list[str] | None:
        claims = cluster.api.list("NodeClaim")
        steady = all(is_true(claim) and not is_disrupted(claim) for claim in claims)
        return [claim["metadata"]["name"] for claim in claims] if steady else None

    before = steady_claims()
    if before is None:
        return False
    command = [str(binary), "plan", "--kubeconfig", str(cluster.kubeconfig), "-o", "json"]
    plan = json.loads(subprocess.check_output(command, env=tenon_environment()))
    return not plan["disruptions"] and not plan["nodeClaims"] and steady_claims() == before


class Narrator:
    """Prints each change to the cluster once."""

    def __init__(self, api: Api, tenon: Process) -> None:
        self._api, self._tenon = api, tenon
        self._started = time.monotonic()
        self._shown: set[str] = set()
        self._names: set[str] = set()

    def follow(self, replicas: int, done: Callable[[], bool] = lambda: True) -> list[Node]:
        """Until just that many pods run and `done` agrees. Returns the nodes."""

        def progress() -> list[Node] | None:
            self._tenon.require_running()
            finished = done()
            nodes = self._show_nodes()
            running = sum(node.running_pods for node in nodes)
            self._show(f"{running} pods running, {replicas} wanted")
            return nodes if finished and running == replicas else None

        try:
            return eventually(progress, f"{replicas} pods on settled nodes", TIMEOUT_SECONDS)
        except TimeoutError as error:
            raise ClusterError(f"{error}. tenon's log ends:\n{self._tenon.log_tail()}") from error

    def _show_nodes(self) -> list[Node]:
        for claim in self._api.list("NodeClaim"):
            self._show(f"NodeClaim {claim['metadata']['name']} created")
            if reason := condition(claim, "DisruptionReason").get("reason"):
                self._show(f"Node {claim['status']['nodeName']} is to go: {reason}")
        nodes = read_nodes(self._api)
        for node in nodes:
            if node.price:
                self._show(
                    f"Node {node.name} joined: {node.instance_type}, ${node.price:.4f} an hour"
                )
        names = {node.name for node in nodes}
        for name in sorted(self._names - names):
            self._show(f"Node {name} has gone")
        self._names = names
        return nodes

    def _show(self, line: str) -> None:
        if line not in self._shown:
            self._shown.add(line)
            print(f"  {time.monotonic() - self._started:5.1f} s  {line}", flush=True)


def print_bill(nodes: list[Node]) -> float:
    """Returns the nodes' price an hour."""
    rows = [("NODE", "TYPE", "ZONE", "PODS", "$/HOUR")]
    rows += [
        (node.name, node.instance_type, node.zone, str(node.running_pods), f"{node.price:.4f}")
        for node in nodes
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    pods = sum(node.running_pods for node in nodes)
    price = sum(node.price for node in nodes)
    print(
        f"\n{pods} pods run on {len(nodes)} simulated nodes, which at EC2's list prices would cost "
        f"${price:.2f} an hour, or ${price * HOURS_PER_MONTH:,.0f} a month."
    )
    return price


def demonstrate(binary: Path, cluster: Cluster, tenon: Process) -> None:
    replicas = 0
    for path in MANIFESTS:
        for manifest in load_manifests(path):
            cluster.api.apply(manifest)
            name = manifest["metadata"]["name"]
            print(f"Applied {manifest['kind']} {name} from {path.relative_to(ROOT)}")
            if manifest["kind"] == "Deployment":
                replicas += manifest["spec"]["replicas"]
    narrator = Narrator(cluster.api, tenon)
    before = print_bill(narrator.follow(replicas))

    cluster.api.patch("Deployment", "web", {"spec": {"replicas": FEWER_REPLICAS}})
    print(f"\nScaled Deployment web to {FEWER_REPLICAS} replicas")
    narrator.follow(FEWER_REPLICAS)
    after = print_bill(narrator.follow(FEWER_REPLICAS, lambda: has_settled(binary, cluster)))
    print(
        f"The scale-in saves ${before - after:.2f} an hour, or "
        f"${(before - after) * HOURS_PER_MONTH:,.0f} a month: {1 - after / before:.0%} of the bill."
    )
    print(f"tenon's memory peaked at {tenon.peak_rss_mib():.0f} MiB.")


def stay_up(cluster: Cluster, tenon: Process, url: str) -> None:
    print(f"\nThe cluster stays up until Ctrl-C. tenon logs to {tenon.log_path}.")
    print(f"`tenon view` shows it at {url}")
    print(f"In another shell:\n\n{cluster.shell_setup()}")
    print("kubectl scale deployment web --replicas 120\nkubectl get nodeclaims,nodes", flush=True)
    while True:
        cluster.require_running()
        tenon.require_running()
        time.sleep(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", action="store_true", help="stay up until Ctrl-C")
    parser.add_argument("--tenon", type=Path, default=ROOT / "build" / "tenon", help="the binary")
    args = parser.parse_args()
    if not args.tenon.is_file():
        sys.exit(f"{args.tenon} is missing: run `make`")
    print("Starting etcd, kube-apiserver, kube-controller-manager and kube-scheduler", flush=True)
    binary = args.tenon.resolve()
    with (
        Cluster() as cluster,
        running_tenon(binary, cluster) as tenon,
        running_view(binary, cluster.kubeconfig) as (_, url),
    ):
        print(f"Started `tenon run --provider sim` against {cluster.server}")
        print(f"Started `tenon view`: watch it happen at {url}", flush=True)
        demonstrate(binary, cluster, tenon)
        if args.keep:
            stay_up(cluster, tenon, url)
    print("Stopped and removed the cluster. `make demo KEEP=1` leaves it up to explore.")


if __name__ == "__main__":
    run_main(main)
