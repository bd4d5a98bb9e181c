"""The Helm chart and the image's file system against a real API server. No kubelet runs a pod."""

import os
import ssl
import subprocess
import urllib.request
from contextlib import ExitStack, closing, suppress

import pytest

from support import chart
from support import manifests as m
from support.aws.cloud import CLUSTER
from support.capi import crds as capi_crds
from support.capi.manifests import merged
from support.chart import CHART, helm, of_kind, pod_spec, render
from support.fleet import name_of
from support.tenon import ROOT, clean_environment, require_no_sanitizer_report
from tools.localcluster import (
    ApiError,
    Cluster,
    Options,
    Ports,
    Process,
    eventually,
    load_manifests,
)
from tools.localcluster.processes import LOOPBACK

CRD = "CustomResourceDefinition"
NAMESPACE = "addons"
STRICT = {"dryRun": "All", "fieldValidation": "Strict"}
(KARPENTERS,) = load_manifests(ROOT / "tests/data/karpenter-values.yaml")
APART = {"clusterAPI": {"kubeconfigSecret": {"name": "management"}}}
COMBINATIONS = [
    {},
    KARPENTERS,
    {"shadow": True},
    {"provider": "sim", "scheduler": {"enabled": True}, "strategy": {"type": "Recreate"}},
    {"provider": "clusterapi", "leaderElection": {"namespace": "default"}},
    {"provider": "clusterapi", **APART},
    {"role": "scheduler", "scheduler": {"config": {"profiles": []}}},
    {"role": "clusterapi"},
    {"role": "clusterapi", "shadow": True},
]


@pytest.fixture(scope="module")
def cluster():
    """It has no controllers, so a Deployment stays as it was applied."""
    with Cluster(Options(controller_manager=False, scheduler=False)) as bare:
        namespace = m.manifest("v1", "Namespace", NAMESPACE)
        namespace["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
        bare.api.apply_all(namespace, m.manifest("v1", "Namespace", "capi-system"))
        bare.install_crds(*capi_crds.core_crds("v1beta2"))
        yield bare


@pytest.fixture
def start_pod(cluster, tenon_bin, tmp_path):
    """start_pod(release, values) applies a release, and plays the kubelet for its container.

    The mounts lie in `tmp_path`. With `image`, that is the root, and tenon has what a pod has.
    """

    def start(release, values, env=None, image=False):
        own = {"metrics": {"port": ports.take()}, "healthProbe": {"port": ports.take()}}
        own["extraArgs"] = [f"--bind-address={LOOPBACK}"]
        objects = render(merged(values, {"controller": own}), release=release, namespace=NAMESPACE)
        cluster.api.apply_all(*objects)
        spec = pod_spec(objects)
        container = spec["containers"][0]
        root = tmp_path / "root"
        for config in of_kind(objects, "ConfigMap"):
            (volume,) = (v for v in spec["volumes"] if v["configMap"]["name"] == name_of(config))
            (mount,) = (v for v in container["volumeMounts"] if v["name"] == volume["name"])
            write_files(root / mount["mountPath"].lstrip("/"), config["data"])
        variables = {e["name"]: e["value"] for e in container.get("env", []) if "value" in e}
        account = spec["serviceAccountName"], NAMESPACE
        if image:
            command, credentials = in_image(cluster, root, container, account)
        else:
            command = [tenon_bin, *(arg.replace("=/", f"={root}/") for arg in container["args"])]
            credentials = {"KUBECONFIG": cluster.service_account_kubeconfig(*account)}
        environment = clean_environment((env or {}) | variables | credentials)
        process = Process(command, tmp_path / f"{release}.log", environment)
        cleanup.callback(finish, process)
        for probe in ("livenessProbe", "readinessProbe"):
            wait_for_probe(process, container, container[probe]["httpGet"])
        return process

    with ExitStack() as cleanup:
        ports = cleanup.enter_context(closing(Ports()))
        yield start


def write_files(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)


def in_image(cluster, root, container, account):
    secrets = {
        "token": cluster.service_account_token(*account),
        "namespace": NAMESPACE,
        "ca.crt": cluster.authority.root.certificate.read_text(),
    }
    write_files(root / "var/run/secrets/kubernetes.io/serviceaccount", secrets)
    subprocess.run(["chmod", "-R", "a+rX", root / "var/run", root / "etc/tenon"], check=True)
    user = "--userspec={runAsUser}:{runAsGroup}".format(**container["securityContext"])
    command = ["chroot", user, root, *container["command"], *container["args"]]
    return command, {"KUBERNETES_SERVICE_HOST": LOOPBACK, "KUBERNETES_SERVICE_PORT": cluster.port}


def wait_for_probe(process, container, probe):
    (port,) = (p["containerPort"] for p in container["ports"] if p["name"] == probe["port"])
    url = f"{probe.get('scheme', 'HTTP').lower()}://{LOOPBACK}:{port}{probe['path']}"
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE  # as the kubelet does
    client = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
    )

    def answers():
        process.require_running()
        with suppress(OSError), client.open(url, timeout=30) as response:
            return response.status == 200

    eventually(answers, url)


def finish(process):
    status = process.stop()
    print(process.log_tail())
    require_no_sanitizer_report(process.log())
    assert status == 0


def wait_for_lease(api, name, namespace):
    def held():
        lease = api.get("Lease", name, namespace)
        return lease and lease["spec"].get("holderIdentity")

    eventually(held, f"the Lease {namespace}/{name} to be held")


@pytest.mark.parametrize("values", COMBINATIONS)
def test_objects_pass_strict_validation_and_pods_the_restricted_standard(api, values):
    objects = render(values, release="dry", namespace=NAMESPACE)
    for item in objects:
        api.apply(item, **STRICT)

    pod = m.manifest("v1", "Pod", "dry", spec=pod_spec(objects))
    pod["metadata"]["namespace"] = NAMESPACE
    api.create(pod, **STRICT)
    with pytest.raises(ApiError, match="violates PodSecurity"):
        api.create(merged(pod, {"spec": {"hostPID": True}}), **STRICT)


def test_a_karpenter_users_values_start_tenon_on_karpenters_lease(api, aws, start_pod):
    ours = {
        "settings": {"clusterName": CLUSTER, "interruptionQueue": CLUSTER},
        "leaderElection": {"namespace": "kube-system"},
    }
    start_pod("aws", merged(KARPENTERS, ours), env=aws.env)

    wait_for_lease(api, "karpenter-leader-election", "kube-system")
    eventually(lambda: aws.calls("ReceiveMessage"), "the queue to be read")


@pytest.mark.parametrize(
    ("role", "lease"),
    [
        ("scheduler", ("tenon-scheduler", NAMESPACE)),
        ("clusterapi", ("controller-leader-election-capi", "capi-system")),
    ],
)
def test_the_other_roles_start_and_lead(api, start_pod, role, lease):
    start_pod(role, {"role": role, "logLevel": "debug"})
    wait_for_lease(api, *lease)


@pytest.mark.skipif(os.geteuid() != 0, reason="chroot needs root")
def test_the_image_runs_as_a_pod_would(api, start_pod, release_bin, tmp_path):
    root = tmp_path / "root"
    subprocess.run([ROOT / "tools/image_root.sh", release_bin, root], check=True)
    assert "BEGIN CERTIFICATE" in (root / "etc/ssl/certs/ca-certificates.crt").read_text()
    assert (root / "usr/share/zoneinfo/Europe/Berlin").is_file()
    assert [path.name for path in root.glob("**/bin/*")] == ["tenon"]

    config = {"profiles": [{"schedulerName": "default-scheduler"}]}
    values = {"provider": "sim", "scheduler": {"enabled": True, "config": config}}
    start_pod("image", values, image=True)
    api.apply_all(m.ec2_node_class(), m.node_pool())
    api.create(m.pod("web", tolerations=[{"key": "node.kubernetes.io/not-ready"}]))

    wait_for_lease(api, "karpenter-leader-election", NAMESPACE)
    eventually(lambda: api.get("Pod", "web")["spec"].get("nodeName"), "the pod to get a node")


def test_crds_outlive_the_release_and_those_of_others_are_left_alone(private_cluster):
    pools, claims = "nodepools.karpenter.sh", "nodeclaims.karpenter.sh"
    cluster = private_cluster(crds=[], controller_manager=False, scheduler=False)
    api = cluster.api
    (theirs,) = load_manifests(ROOT / "deploy/crds/nodeclaims.yaml")
    theirs["metadata"]["annotations"] = {"meta.helm.sh/release-name": "karpenter-crd"}
    cluster.install_crds(theirs)
    before = api.get(CRD, claims)
    connection = ("--kubeconfig", cluster.kubeconfig, "--namespace", chart.NAMESPACE)

    def install(**crds):
        helm("upgrade", "--install", "tenon", CHART, *connection, values={"crds": crds})

    install(install=True)
    eventually(lambda: m.is_true(api.get(CRD, pools), "Established"), "NodePools to be served")
    eventually(lambda: "NodePool" in {served.kind for served in api.discover()})
    pool = api.create(m.node_pool())
    installed = {name_of(crd) for crd in api.list(CRD)}
    assert "ec2nodeclasses.karpenter.k8s.aws" in installed

    helm("uninstall", "tenon", *connection)
    assert not api.get("Deployment", "tenon", chart.NAMESPACE)
    assert not api.get("ClusterRole", "tenon:autoscaler")

    # A later release of that name keeps them up to date again, until it is told not to.
    install(install=True)
    manifest = helm("get", "manifest", "tenon", *connection)
    assert pools in manifest
    assert claims not in manifest
    install(install=False)

    crds = api.list(CRD)
    assert {name_of(crd) for crd in crds} == installed
    assert not any("deletionTimestamp" in crd["metadata"] for crd in crds)
    assert api.get("NodePool", "default") == pool
    assert api.get(CRD, claims) == before
