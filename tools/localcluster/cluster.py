"""Starts and stops the control plane, and mints credentials for it."""

import base64
import json
import os
import shlex
import shutil
import signal
import ssl
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import yaml

from .api import Api, ApiError, Object, load_manifests
from .errors import ClusterError
from .pki import Authority
from .processes import LOOPBACK, Ports, Process, Scratch
from .programs import find_programs
from .waiting import eventually

TENON_CRDS = Path(__file__).resolve().parents[2] / "deploy" / "crds"
START_TIMEOUT_SECONDS = 240
CLIENT_FLAGS = (
    "--leader-elect=false",
    "--secure-port=0",
    "--kube-api-qps=1000",
    "--kube-api-burst=2000",
)


@dataclass(frozen=True)
class Options:
    # Files or folders. They go in before the controller manager starts, whose garbage collector
    # would otherwise take up to 30 s to notice them.
    crds: Sequence[Path] = (TENON_CRDS,)
    controller_manager: bool = True
    scheduler: bool = True
    audit: bool = False
    # More flags, by program name. They come last, and so override the usual ones.
    flags: Mapping[str, Sequence[str]] = field(default_factory=dict)


class Cluster:
    """A control plane with RBAC and no kubelets, running from construction until `close`.

    `api` and `kubeconfig` act as an administrator. Logs and credentials lie in `folder`.
    """

    def __init__(self, options: Options | None = None) -> None:
        self.options = options or Options()
        self.programs = find_programs()
        self.processes: dict[str, Process] = {}
        with ExitStack() as cleanup:
            self.folder = cleanup.enter_context(closing(Scratch())).path
            ports = cleanup.enter_context(closing(Ports()))
            cleanup.callback(self._kill_all)
            self.port = ports.take()
            self.server = f"https://{LOOPBACK}:{self.port}"
            self.authority = Authority(self.folder)
            self._serving = self.authority.server()
            self.api = cleanup.enter_context(closing(self._administrator_api()))
            self.kubeconfig = self.user_kubeconfig("admin", ["system:masters"])
            self._etcd_ports = ports.take(), ports.take()
            self._etcd_url = self._start_etcd()
            self.start_api_server()
            self.install_crds(*self.options.crds)
            self._start_controllers()
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def require_running(self) -> None:
        for process in self.processes.values():
            process.require_running()

    def shell_setup(self) -> str:
        """The shell commands that point kubectl and tenon at this cluster."""
        kubectl = shlex.quote(str(self.programs["kubectl"]))
        return f"export KUBECONFIG={shlex.quote(str(self.kubeconfig))}\nalias kubectl={kubectl}"

    def start_api_server(self) -> None:
        """Start it, always on the same port and data, and wait until it is ready."""
        self._spawn("kube-apiserver", self._api_server_flags())
        eventually(self._is_ready, "the API server to be ready", START_TIMEOUT_SECONDS)

    def stop_api_server(self) -> None:
        """Kill it, as a crash would: clients lose their connections without warning."""
        self.processes.pop("kube-apiserver").kill()

    def restart_api_server(self) -> None:
        self.stop_api_server()
        self.start_api_server()

    def compact_etcd(self) -> None:
        """Drop all history, so that no watch can resume from before now."""
        now = self.api.request("GET", "/api/v1/namespaces")["metadata"]["resourceVersion"]
        with closing(HTTPConnection(LOOPBACK, self._etcd_ports[0], timeout=60)) as etcd:
            etcd.request("POST", "/v3/kv/compaction", json.dumps({"revision": now}))
            reply = etcd.getresponse()
            if reply.status != 200:
                raise ClusterError(f"etcd refuses to compact: {reply.read()!r}")

    def back_up_etcd(self) -> None:
        """Copy its files as a crash would leave them."""
        etcd = self.processes["etcd"]
        etcd.send_signal(signal.SIGSTOP)
        try:
            shutil.copytree(self.folder / "etcd", self.folder / "etcd-backup")
        finally:
            etcd.send_signal(signal.SIGCONT)

    def restore_etcd(self) -> None:
        """Restart the whole control plane from the backup. Resource versions go back too."""
        self._kill_all()
        shutil.rmtree(self.folder / "etcd")
        (self.folder / "etcd-backup").rename(self.folder / "etcd")
        self._start_etcd()
        self.start_api_server()
        self._start_controllers()

    def install_crds(self, *sources: Path | Object) -> None:
        """Apply CRDs from files, folders or objects, and wait until they are served."""
        crds = [
            self.api.apply(crd)["spec"]
            for source in sources
            for crd in (load_manifests(source) if isinstance(source, Path) else [source])
        ]
        wanted = {(crd["group"], crd["names"]["kind"]) for crd in crds}
        eventually(
            lambda: wanted <= {(served.group, served.kind) for served in self.api.discover()},
            "the CRDs to be served",
        )

    def user_kubeconfig(self, user: str, groups: Sequence[str] = ()) -> Path:
        """A kubeconfig with a client certificate. The user may do only what RBAC grants."""
        pair = self.authority.client(user, groups)
        return self._write_kubeconfig(
            {
                "client-certificate-data": _base64(pair.certificate),
                "client-key-data": _base64(pair.key),
            }
        )

    def service_account_token(self, name: str, namespace: str = "default") -> str:
        """A fresh token, good for a day. The ServiceAccount is created if it is missing."""
        metadata = {"name": name, "namespace": namespace}
        self.api.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata})
        path = self.api.resource("ServiceAccount").path(namespace, name, "token")
        reply = self.api.request("POST", path, {"spec": {"expirationSeconds": 24 * 3600}})
        return str(reply["status"]["token"])

    def service_account_kubeconfig(self, name: str, namespace: str = "default") -> Path:
        return self._write_kubeconfig({"token": self.service_account_token(name, namespace)})

    def audit_events(self) -> list[Object]:
        """The metadata of every request so far. Needs Options(audit=True)."""
        # What follows the last newline is an event still being written.
        lines = (self.folder / "audit.log").read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines]

    def _administrator_api(self) -> Api:
        pair = self.authority.client("localcluster", ["system:masters"])
        tls = ssl.create_default_context(cafile=self.authority.root.certificate)
        tls.load_cert_chain(pair.certificate, pair.key)
        return Api(self.port, tls)

    def _write_kubeconfig(self, user: Object) -> Path:
        authority = _base64(self.authority.root.certificate)
        cluster = {"server": self.server, "certificate-authority-data": authority}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "local", "user": user}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "local"}}],
            "current-context": "local",
        }
        descriptor, path = tempfile.mkstemp(prefix="kubeconfig-", dir=self.folder)
        with os.fdopen(descriptor, "w") as file:
            yaml.safe_dump(config, file)
        return Path(path)

    def _spawn(self, name: str, flags: Sequence[str]) -> None:
        command = [str(self.programs[name]), *flags, *self.options.flags.get(name, ())]
        # No proxy or ETCD_* setting is inherited. A lazier collector trades memory for CPU.
        env = {"PATH": os.environ["PATH"], "GOGC": "200", "ETCD_UNSUPPORTED_ARCH": "arm64"}
        self.processes[name] = Process(command, self.folder / f"{name}.log", env)

    def _kill_all(self) -> None:
        # The data is about to go, so a graceful shutdown would only cost time.
        while self.processes:
            self.processes.popitem()[1].kill()

    def _start_etcd(self) -> str:
        client_url, peer_url = (f"http://{LOOPBACK}:{port}" for port in self._etcd_ports)
        flags = [
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={client_url}",
            f"--advertise-client-urls={client_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            # A lone member still sits out one election timeout before it serves.
            "--heartbeat-interval=20",
            "--election-timeout=100",
            "--unsafe-no-fsync",
        ]
        self._spawn("etcd", flags)
        return client_url

    def _api_server_flags(self) -> list[str]:
        flags = [
            f"--etcd-servers={self._etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self._serving.certificate}",
            f"--tls-private-key-file={self._serving.key}",
            f"--client-ca-file={self.authority.root.certificate}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self._serving.certificate}",
            f"--service-account-signing-key-file={self._serving.key}",
            "--service-cluster-ip-range=10.96.0.0/16",
            # Endpoints may not hold a loopback address.
            "--endpoint-reconciler-type=none",
            # Lets pods be created before, or without, the controller manager.
            "--disable-admission-plugins=ServiceAccount",
            "--allow-privileged=true",
            "--profiling=false",
        ]
        if self.options.audit:
            policy = self.folder / "audit-policy.yaml"
            rules = [{"level": "Metadata", "omitStages": ["RequestReceived"]}]
            policy.write_text(
                yaml.safe_dump({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules})
            )
            flags += [f"--audit-policy-file={policy}", f"--audit-log-path={self.folder}/audit.log"]
        return flags

    def _is_ready(self) -> bool:
        self.require_running()
        try:
            self.api.request("GET", "/readyz")
        except (OSError, HTTPException, ApiError):
            return False
        return self.api.get("Namespace", "default") is not None

    def _start_controllers(self) -> None:
        if self.options.scheduler:
            self._start_client("kube-scheduler")
        if self.options.controller_manager:
            plugins = f"--flex-volume-plugin-dir={self.folder / 'volume-plugins'}"
            self._start_client("kube-controller-manager", plugins)
            eventually(self._controllers_work, "the controller manager", START_TIMEOUT_SECONDS)

    def _start_client(self, name: str, *flags: str) -> None:
        kubeconfig = self.user_kubeconfig(f"system:{name}", ["system:masters"])
        self._spawn(name, [f"--kubeconfig={kubeconfig}", *CLIENT_FLAGS, *flags])

    def _controllers_work(self) -> bool:
        self.require_running()
        return self.api.get("ServiceAccount", "default") is not None


def _base64(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()
