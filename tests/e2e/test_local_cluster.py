"""The local control plane does what the other tests rely on."""

import os
import subprocess
import sys
from pathlib import Path

from support import manifests
from support.tenon import ROOT
from tools.localcluster import eventually


def kubectl(cluster, kubeconfig, *args):
    command = [cluster.programs["kubectl"], f"--kubeconfig={kubeconfig}", *args]
    command.append(f"--cache-dir={cluster.folder / 'kubectl-cache'}")
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_reset_removes_what_no_controller_would(api, _shared_cluster):
    node = manifests.manifest("v1", "Node", "stuck")
    node["metadata"]["finalizers"] = ["example.com/never"]
    pod = manifests.pod("bound", nodeName="stuck")
    pod["metadata"] |= {"namespace": "extra", "finalizers": ["example.com/never"]}
    namespace = manifests.manifest("v1", "Namespace", "extra")
    api.apply_all(namespace, node, pod, manifests.deployment(replicas=3))
    eventually(lambda: len(api.list("Pod", "default")) == 3)

    _shared_cluster[1].restore()

    for kind in ("Node", "Pod", "Deployment", "ReplicaSet"):
        assert api.list(kind) == []
    assert api.get("Namespace", "extra") is None
    assert api.get("ClusterRole", "cluster-admin")


def test_scheduler_reports_a_pending_pod(api):
    api.apply(manifests.pod("lonely"))
    assert any(
        manifests.condition(pod, "PodScheduled").get("reason") == "Unschedulable"
        for _, pod in api.watch("Pod")
    )


def test_minted_identities_are_subject_to_rbac(cluster):
    identities = {
        "system:serviceaccount:default:robot": cluster.service_account_kubeconfig("robot"),
        "ops/alice": cluster.user_kubeconfig("ops/alice"),
    }
    for user, kubeconfig in identities.items():
        refusal = kubectl(cluster, kubeconfig, "get", "nodes").stderr
        assert f'User "{user}" cannot list resource "nodes"' in refusal


def test_restart_keeps_objects_and_audit_log(private_cluster):
    cluster = private_cluster(crds=[], controller_manager=False, scheduler=False, audit=True)
    uid = cluster.api.create(manifests.pod("kept"))["metadata"]["uid"]
    eventually(
        lambda: any(e.get("objectRef", {}).get("name") == "kept" for e in cluster.audit_events())
    )
    cluster.restart_api_server()
    assert cluster.api.get("Pod", "kept")["metadata"]["uid"] == uid


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


def test_nothing_outlives_a_killed_owner():
    command = [sys.executable, "-m", "tools.localcluster", "--crds"]
    command += ["--no-scheduler", "--no-controller-manager"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as owner:
        try:
            kubeconfig = owner.stdout.readline().strip().removeprefix("export KUBECONFIG=")
            assert os.path.exists(kubeconfig)
            children = subprocess.check_output(["pgrep", "-P", str(owner.pid)], text=True).split()
        finally:
            owner.kill()
    assert len(children) == 3
    eventually(lambda: all(map(has_ended, children)))
    assert not Path(kubeconfig).parent.exists()
