"""tenon as a process under measurement."""

import json
import ssl
import subprocess
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path

from bench import scale_fleet as fleet
from bench.scale_cloud import Account, Cloud
from bench.scale_fleet import Item, Stamps, render
from bench.scale_replay import Replay
from tools.demo import tenon_environment
from tools.localcluster import ClusterError, Object, Ports, Process, eventually
from tools.localcluster.processes import LOOPBACK
from tools.status import is_true

ROLES = {"run": "`run`", "scheduler": "`scheduler`", "both": "Both"}
PATIENCE_SECONDS = 1800


class Tenon(Process):
    """One of ROLES, with its default settings. Construction ends when it is ready."""

    def __init__(self, binary: Path, role: str, kubeconfig: Path, cloud: Cloud, ports: Ports):
        self.role = role
        self.scales, self.schedules = role != "scheduler", role != "run"
        self._health = self._metrics = ports.take()
        common = [f"--kubeconfig={kubeconfig}", f"--bind-address={LOOPBACK}"]
        if self.scales:
            self._metrics = ports.take()
            flags = ["run", f"--cluster-name={fleet.CLUSTER}", f"--metrics-port={self._metrics}"]
            flags += [f"--health-probe-port={self._health}"]
            flags += ["--leader-election-namespace=kube-system"]
            # The class's hash covers the authority, which the replay server lacks.
            flags += ["--cluster-ca-bundle=Y2VydGlmaWNhdGU="]
        else:
            flags = ["scheduler", f"--secure-port={self._health}"]
            flags += ["--authorization-always-allow-paths=/readyz,/metrics"]
        if role == "both":
            config = kubeconfig.with_name("scheduler.json")
            kind = {"apiVersion": "kubescheduler.config.k8s.io/v1"}
            config.write_text(json.dumps(kind | {"kind": "KubeSchedulerConfiguration"}))
            flags.append(f"--scheduler-config={config}")
        started = time.monotonic()
        log = kubeconfig.with_name(f"tenon-{self._health}.log")
        super().__init__([binary, *flags, *common], log, cloud.env)
        eventually(self._is_ready, "tenon to be ready", PATIENCE_SECONDS)
        self.ready_seconds, self.ready_cpu = time.monotonic() - started, self.cpu_seconds()

    def scrape(self) -> int:
        """Returns how many bytes there were."""
        status, size = self._get(self._metrics, "/metrics")
        if status != 200:
            raise ClusterError(f"/metrics answered {status}")
        return size

    def _get(self, port: int, path: str) -> tuple[int, int]:
        unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # the scheduler signs for itself
        unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
        plain = HTTPConnection(LOOPBACK, port)
        secure = HTTPSConnection(LOOPBACK, port, context=unchecked)
        with closing(plain if self.scales else secure) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, sum(map(len, iter(lambda: response.read(1 << 20), b"")))

    def _is_ready(self) -> bool:
        self.require_running()
        try:
            return self._get(self._health, "/readyz")[0] == 200
        except ConnectionRefusedError:
            return False


def settle_pools(
    binary: Path, account: Account, ports: Ports, folder: Path
) -> tuple[list[Item], Stamps]:
    """The pools and their class as tenon leaves them in an empty cluster."""
    with (
        closing(Replay(map(render, fleet.pools_and_class()), folder)) as replay,
        closing(Cloud(account)) as cloud,
    ):
        tenon = Tenon(binary, "run", replay.kubeconfig, cloud, ports)

        def pools() -> list[Object]:
            return [replay.store.get("nodepools", ("", name)) or {} for name in fleet.POOLS]

        try:
            eventually(lambda: all(map(is_true, pools())), "the pools to be Ready", 600)
        except TimeoutError as error:
            raise ClusterError(f"{error}:\n{tenon.log_tail()}") from error
        finally:
            tenon.kill()
        node_class = replay.store.get("ec2nodeclasses", ("", fleet.CLASS["name"])) or {}
        plain = [fleet.one_of("kubernetes.io/arch", "amd64")]
        images = node_class["status"]["amis"]
        image = next(
            image["id"]
            for image in images
            if all(r in plain or r["operator"] == "DoesNotExist" for r in image["requirements"])
        )
        by_pool = {
            pool["metadata"]["name"]: {
                key: value
                for parent in (pool, node_class)
                for key, value in parent["metadata"]["annotations"].items()
                if key.startswith("karpenter.")
            }
            for pool in pools()
        }
        return [render(item) for item in (node_class, *pools())], Stamps(image, by_pool)


def run_command(binary: Path, command: str, kubeconfig: Path) -> tuple[float, float, float]:
    """The seconds, CPU seconds and peak MiB of a command that reads the live cluster."""
    report = kubeconfig.with_name("time")
    timed = ["time", "-o", str(report), "-f", "%e %U %S %M", str(binary), command]
    result = subprocess.run(
        [*timed, f"--kubeconfig={kubeconfig}"],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=tenon_environment(),
        text=True,
        check=False,
    )
    if result.returncode != 0:
        raise ClusterError(f"tenon {command} failed: {result.stderr}")
    seconds, user, system, peak_kib = map(float, report.read_text().split())
    return seconds, user + system, peak_kib / 1024
