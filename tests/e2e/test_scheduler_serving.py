"""The scheduler's HTTPS port and its extenders, each beside the real kube-scheduler."""

import json
import shutil
import socket
import ssl
from contextlib import ExitStack, closing, suppress
from http.client import HTTPSConnection
from itertools import count

import pytest

from support import manifests as m
from support.differential.stage import OPTIONS, Scheduler
from support.extender import GADGET, Extender
from tools.localcluster import Cluster, Ports, eventually
from tools.localcluster.pki import Authority
from tools.localcluster.processes import LOOPBACK

RBAC = "rbac.authorization.k8s.io/v1"
REQUEST = "kube_pod_resource_request"
PATHS = (
    *("/healthz", "/livez", "/readyz", "/nowhere"),
    *("/metrics", "/metrics/resources", "/metrics/slis", "/configz"),
)


@pytest.fixture(scope="module")
def cluster():
    with Cluster(OPTIONS) as bare:
        yield bare


@pytest.fixture
def start(cluster, tenon_bin, tmp_path):
    """start("tenon" or "upstream", *flags, **config) returns a ready scheduler with a `port`."""
    commands = {"tenon": [tenon_bin, "scheduler"], "upstream": [cluster.programs["kube-scheduler"]]}
    numbers = count()

    def start_one(which, *flags, **fields):
        port = ports.take()
        flags = (f"--bind-address={LOOPBACK}", f"--secure-port={port}", *flags)
        folder = tmp_path / str(next(numbers))
        scheduler = Scheduler(commands[which], cluster, folder, *flags, **fields)
        scheduler.port = port
        cleanup.enter_context(closing(scheduler))
        cleanup.callback(lambda: print(scheduler.log_tail()))

        def ready():
            scheduler.require_running()
            with suppress(OSError):
                return get(scheduler, "/readyz")[0] == 200

        eventually(ready)
        return scheduler

    with ExitStack() as cleanup:
        ports = cleanup.enter_context(closing(Ports()))
        yield start_one
    for kind, namespace in ("Pod", "default"), ("Node", None):
        path = cluster.api.resource(kind).path(namespace)
        cluster.api.request("DELETE", path, {"gracePeriodSeconds": 0})


def client_tls(pair=None, trust=None):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if trust:
        tls.load_verify_locations(trust)
    else:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    if pair:
        tls.load_cert_chain(pair.certificate, pair.key)
    return tls


def get(scheduler, path, token=None, tls=None, **how):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    context = tls or client_tls(**how)
    with closing(HTTPSConnection(LOOPBACK, scheduler.port, timeout=30, context=context)) as client:
        client.request("GET", path, headers=headers)
        response = client.getresponse()
        return response.status, response.read().decode()


def requests_shown(scheduler, pair):
    status, text = get(scheduler, "/metrics/resources", pair=pair)
    assert status == 200
    samples = (line.split() for line in text.splitlines() if line.startswith(REQUEST))
    return {series: float(value) for series, value in samples}


def allow_metrics(api, *subjects):
    rules = [{"nonResourceURLs": ["/metrics", "/metrics/*"], "verbs": ["get"]}]
    role = {"kind": "ClusterRole", "name": "scraper"}
    api.apply(m.manifest(RBAC, "ClusterRole", "scraper", rules=rules))
    api.apply(m.manifest(RBAC, "ClusterRoleBinding", "scraper", roleRef=role, subjects=subjects))


def test_a_standby_admits_and_refuses_as_kube_scheduler_does(cluster, api, start, tmp_path):
    account = {"kind": "ServiceAccount", "name": "prometheus", "namespace": "default"}
    allow_metrics(api, account, {"kind": "Group", "name": "scrapers"})
    lease = m.manifest("coordination.k8s.io/v1", "Lease", "taken")
    api.create(lease | {"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}})
    api.create(m.pod("web", cpu="250m"))
    authority, token = cluster.authority, cluster.service_account_token("prometheus")
    master, forged = authority.client("root", ["system:masters"]), Authority(tmp_path)
    callers = {
        "anonymous": {},
        "scraper's token": {"token": token},
        "other token": {"token": cluster.service_account_token("other")},
        "bad token": {"token": "not-a-real-token"},
        "scraper's certificate": {"pair": authority.client("alice", ["ops", "scrapers"])},
        "other certificate": {"pair": authority.client("bob")},
        "master": {"pair": master},
        "server's certificate": {"pair": authority.server()},
        "foreign certificate": {"pair": forged.client("root", ["system:masters"])},
        "foreign certificate, good token": {"pair": forged.client("eve"), "token": token},
    }
    kubeconfig = cluster.user_kubeconfig("system:kube-scheduler")
    flags = [f"--{step}-kubeconfig={kubeconfig}" for step in ("authentication", "authorization")]
    election = {"resourceName": "taken", "resourceNamespace": "default", "leaseDuration": "1h"}
    upstream, tenon = (
        start(which, *flags, leaderElection=election) for which in ("upstream", "tenon")
    )

    def statuses(scheduler):
        eventually(lambda: get(scheduler, "/configz", pair=master)[0] == 200, "the client CA")
        return {
            (caller, path): get(scheduler, path, **how)[0]
            for caller, how in callers.items()
            for path in PATHS
        }

    found = statuses(tenon)
    assert found == statuses(upstream)
    assert [found[caller, "/metrics"] for caller in callers] == [
        *(403, 200, 403, 401, 200, 403, 200, 401, 401, 200)
    ]

    assert requests_shown(tenon, master) == requests_shown(upstream, master) == {}
    assert (
        'kubernetes_healthcheck{name="ping",type="livez"} 1'
        in get(tenon, "/metrics/slis", token)[1]
    )
    shown = json.loads(get(tenon, "/configz", pair=master)[1])["componentconfig"]
    assert shown["leaderElection"]["resourceName"] == "taken"
    assert token not in tenon.log()
    assert "not-a-real-token" not in tenon.log()

    # Clients that leave before their review ends, or that speak no TLS, do no harm.
    with socket.create_connection((LOOPBACK, tenon.port)) as plain:
        plain.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        with suppress(ConnectionError):
            assert b"HTTP" not in plain.recv(100)
    for number in range(5):
        with closing(HTTPSConnection(LOOPBACK, tenon.port, context=client_tls())) as client:
            client.request("GET", "/metrics", headers={"Authorization": f"Bearer t{number}"})
    assert get(tenon, "/metrics", "one-more")[0] == 401


def test_certificates_are_made_limited_and_reloaded(cluster, start, tmp_path):
    folder, clients = tmp_path / "made" / "certs", tmp_path / "clients.crt"
    first, second = cluster.authority, Authority(tmp_path)
    shutil.copy(first.root.certificate, clients)
    tenon = start(
        "tenon",
        *(f"--cert-dir={folder}", f"--client-ca-file={clients}"),
        "--tls-cipher-suites=TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_AES_128_GCM_SHA256",
        "--disabled-metrics=scheduler_pending_pods",
    )
    certificate, key = folder / "kube-scheduler.crt", folder / "kube-scheduler.key"
    assert key.stat().st_mode & 0o077 == 0
    made = shutil.copy(certificate, tmp_path / "made.crt")

    def tls_1_2(cipher):
        tls = client_tls(trust=made)
        tls.maximum_version = ssl.TLSVersion.TLSv1_2
        tls.set_ciphers(cipher)
        return tls

    assert get(tenon, "/healthz", tls=tls_1_2("ECDHE-RSA-AES128-GCM-SHA256")) == (200, "ok")
    with pytest.raises(OSError, match=r"HANDSHAKE|EOF|reset"):
        get(tenon, "/healthz", tls=tls_1_2("ECDHE-RSA-AES256-GCM-SHA384"))

    masters = [authority.client("root", ["system:masters"]) for authority in (first, second)]
    metrics = get(tenon, "/metrics", pair=masters[0])[1]
    assert "rest_client_requests_total{" in metrics
    assert "scheduler_pending_pods" not in metrics
    shutil.copy(second.root.certificate, clients)
    assert [get(tenon, "/metrics", pair=pair)[0] for pair in masters] == [401, 200]

    renewed = second.server()
    shutil.copy(renewed.certificate, certificate)
    assert get(tenon, "/healthz", trust=made)[0] == 200, "half a pair changes nothing"
    shutil.copy(renewed.key, key)
    assert get(tenon, "/healthz", trust=second.root.certificate)[0] == 200

    files = f"--tls-cert-file={renewed.certificate}", f"--tls-private-key-file={renewed.key}"
    strict = start("tenon", *files, "--tls-min-version=VersionTLS13")
    assert get(strict, "/healthz", trust=second.root.certificate)[0] == 200
    with pytest.raises(OSError, match=r"PROTOCOL_VERSION|EOF|reset"):
        get(strict, "/healthz", tls=tls_1_2("ALL"))


@pytest.mark.parametrize("which", ["upstream", "tenon"])
def test_extenders_filter_score_preempt_and_bind(which, cluster, api, start):
    """The extender refuses `barred`, favours `best`, and allows preemption only on `second`."""
    api.apply(m.manifest("scheduling.k8s.io/v1", "PriorityClass", "high", value=9))
    room = {"cpu": "1", "memory": "1Gi", "pods": "9"}
    for name in "barred", "best", "second":
        status = {"capacity": room, "allocatable": room, "nodeInfo": {"machineID": name}}
        api.create(m.manifest("v1", "Node", name, status=status))

    def add(name, **spec):
        pod = m.pod(name, **spec)
        pod["spec"]["containers"][0]["resources"]["limits"] = {GADGET: "1"}
        return api.create(pod)

    def field(name, part, key):
        return eventually(lambda: api.get("Pod", name)[part].get(key), f"{name}'s {key}")

    def verdict(name):
        return field(name, "status", "conditions")[0]

    with closing(Extender(cluster)) as extender:
        extenders = [
            extender.config("broken", filterVerb="fail", ignorable=True),
            extender.config("whole", filterVerb="filter", preemptVerb="preempt", bindVerb="bind"),
            extender.config("names", prioritizeVerb="score", weight=5, nodeCacheCapable=True),
        ]
        extenders[1]["managedResources"] = [{"name": GADGET, "ignoredByScheduler": True}]
        scheduler = start(
            which, f"--client-ca-file={cluster.authority.root.certificate}", extenders=extenders
        )

        first = add("first", hostname="only-in-the-whole-pod")
        assert field("first", "spec", "nodeName") == "best"
        calls = dict(extender.calls)
        assert list(calls) == ["/whole/filter", "/broken/fail", "/names/score", "/whole/bind"]
        asked = calls["/whole/filter"]
        assert (asked["Pod"]["spec"], asked["NodeNames"]) == (first["spec"], None)
        machines = [node["status"]["nodeInfo"]["machineID"] for node in asked["Nodes"]["items"]]
        assert sorted(machines) == ["barred", "best", "second"]
        assert sorted(calls["/names/score"]["NodeNames"]) == ["best", "second"]
        assert calls["/whole/bind"]["PodUID"] == first["metadata"]["uid"]

        add("victim")
        assert field("victim", "spec", "nodeName") == "second"
        add("late")
        assert "1 no gadget here, 2 Insufficient cpu." in verdict("late")["message"]
        add("faulty", cpu="0")
        assert verdict("faulty")["reason"] == "SchedulerError"
        assert "out of order" in verdict("faulty")["message"]

        add("urgent", priorityClassName="high")
        assert field("urgent", "status", "nominatedNodeName") == "second"
        assert field("victim", "metadata", "deletionTimestamp")
        offered = dict(extender.calls)["/whole/preempt"]["NodeNameToVictims"]
        assert offered["best"]["Pods"][0]["spec"]["hostname"] == "only-in-the-whole-pod"
        assert "deletionTimestamp" not in api.get("Pod", "first")["metadata"]

        api.create(m.pod("plain"))
        assert field("plain", "spec", "nodeName") == "barred", "it asks for no managed resource"
        labels = (
            'namespace="default",node="",pod="urgent",priority="9",resource="cpu",'
            'scheduler="default-scheduler",unit="cores"'
        )
        assert requests_shown(scheduler, extender.client)[f"{REQUEST}{{{labels}}}"] == 1
        if which == "tenon":
            status, shown = get(scheduler, "/configz", pair=extender.client)
            assert status == 200
            assert extenders[0]["tlsConfig"]["keyData"][40:80] not in shown
