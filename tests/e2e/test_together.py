"""The autoscaler and the scheduler in one process."""

from collections import Counter

import pytest

from support import manifests as m
from support.fleet import QUICK, events, name_of, remove_taint, wait_running
from support.sim import simulate
from support.tenon import ROOT

DEFAULT = ROOT / "examples/scheduler/default.yaml"
SECOND = ROOT / "examples/scheduler/second.yaml"
GATE = "tenon.sh/steering"
MARK = "tenon.sh/nominated-node"
ZONE = "topology.kubernetes.io/zone"
AGENT = {"key": "example.com/agent", "effect": "NoSchedule"}
TYPES = [m.requirement("node.kubernetes.io/instance-type", "In", "c5.2xlarge")]
KEEP = {"consolidateAfter": "Never"}

# A c5.2xlarge has 7.9 CPUs to give. Three nodes hold these pods only as 4.8 + 2 + 1 each.
CPUS = {"small": "1", "medium": "2", "large": "4800m"}
NODES = 3


def refusal(api, app):
    """The scheduler's message on a pod of the app that it has left pending."""
    pending = api.list("Pod", labelSelector=f"app={app}", fieldSelector="spec.nodeName=")
    return " ".join(m.condition(pod, "PodScheduled").get("message", "") for pod in pending)


def wait_for_refusal(tenon, api, app, text):
    tenon.eventually(lambda: text in refusal(api, app), f"{app} to be refused with {text!r}")


def nodes_of(pods):
    return Counter(pod["spec"]["nodeName"] for pod in pods)


def spread_deployment(name, replicas):
    spread = {
        "maxSkew": 1,
        "topologyKey": ZONE,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": name}},
    }
    return m.deployment(name, replicas, cpu="10m", topologySpreadConstraints=[spread])


def test_as_the_default_scheduler(private_cluster, start_tenon):
    cluster = private_cluster(scheduler=False)
    api = cluster.api
    tenon = start_tenon(
        *(*QUICK, "--scheduler-config", DEFAULT, "--leader-election-namespace", "kube-system"),
        cluster=cluster,
    )

    # A tight plan comes true without steering.
    api.apply_all(*(m.deployment(app, NODES, cpu=cpu) for app, cpu in CPUS.items()))
    tenon.eventually(lambda: refusal(api, "large").count("no nodes") == NODES, "all to be tried")
    one_zone = [*TYPES, m.requirement(ZONE, "In", "us-east-1a")]
    api.apply_all(m.ec2_node_class(), m.node_pool(requirements=one_zone, disruption=KEEP))
    pods = [pod for app in CPUS for pod in wait_running(tenon, api, app, NODES)]
    assert list(nodes_of(pods).values()) == [len(CPUS)] * NODES
    assert len(api.list("NodeClaim")) == NODES
    assert not any(MARK in pod["metadata"].get("annotations", {}) for pod in pods)

    # A pool that may open other zones, but has no room under its limits, holds nothing up.
    api.apply(m.node_pool("zones", requirements=TYPES, disruption=KEEP, limits={"cpu": "1"}))
    tenon.eventually(lambda: m.is_true(api.get("NodePool", "zones")), "the pool to be Ready")
    api.apply(spread_deployment("confined", 2))
    wait_running(tenon, api, "confined", 2)
    assert len(api.list("NodeClaim")) == NODES

    # With room under its limits it opens them, although the pods would fit in the first.
    api.patch("NodePool", "zones", {"spec": {"limits": None}})
    tenon.eventually(lambda: has_caught_up(api.get("NodePool", "zones")), "the edit to be seen")
    api.apply(spread_deployment("spread", 3))
    spread = nodes_of(wait_running(tenon, api, "spread", 3))
    assert len({api.get("Node", node)["metadata"]["labels"][ZONE] for node in spread}) == 3

    # Each role has its Lease, and the loss of one ends the process.
    assert api.get("Lease", "karpenter-leader-election", "kube-system")["spec"]["holderIdentity"]
    usurper = {"holderIdentity": "usurper", "leaseDurationSeconds": 3600}
    api.patch("Lease", "kube-scheduler", {"spec": usurper}, "kube-system")
    assert tenon.wait() == 1


def has_caught_up(pool):
    return m.condition(pool, "Ready").get("observedGeneration") == pool["metadata"]["generation"]


def test_beside_the_stock_scheduler_only_its_pods_are_steered(api, start_tenon):
    tenon = start_tenon(*QUICK, "--scheduler-config", SECOND)
    pool = m.node_pool(requirements=TYPES, template={"startupTaints": [AGENT]}, disruption=KEEP)
    api.apply_all(simulate(m.ec2_node_class(), startup_taint_time="Never"), pool)
    api.apply_all(
        m.deployment("ours", cpu="5", schedulerName="tenon"), m.deployment("theirs", cpu="5")
    )

    def registered():
        nodes = api.list("Node", labelSelector="karpenter.sh/registered=true")
        return len(nodes) == 2 and nodes

    nodes = tenon.eventually(registered)
    gated = {GATE in {t["key"] for t in node["spec"]["taints"]}: name_of(node) for node in nodes}
    assert len(gated) == 2
    remove_taint(tenon, api, gated[True], AGENT["key"])
    (theirs,) = wait_running(tenon, api, "theirs", 1)
    remove_taint(tenon, api, gated[False], AGENT["key"])
    (ours,) = wait_running(tenon, api, "ours", 1)
    assert MARK in theirs["metadata"]["annotations"]
    assert MARK not in ours["metadata"].get("annotations", {})
    assert len(api.list("NodeClaim")) == 2


def test_room_for_a_daemon_and_none_on_a_node_that_is_to_go(api, start_tenon):
    """The scheduler leads alone here, so nothing taints the node or launches another."""
    lease = {"holderIdentity": "another", "leaseDurationSeconds": 3600}
    api.apply(m.manifest("coordination.k8s.io/v1", "Lease", "taken", spec=lease))
    election = ("--leader-election-name", "taken", "--leader-election-namespace", "default")
    status = {"allocatable": {"cpu": "2", "memory": "4Gi", "pods": "9"}}
    for name in ("leaving", "staying"):
        node = m.manifest("v1", "Node", name, status=status)
        node["metadata"]["finalizers"] = ["example.com/held"]
        api.create(node)
    api.delete("Node", "leaving")
    anywhere = [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]
    anywhere += [{"key": "node.kubernetes.io/unreachable", "operator": "Exists"}]
    api.apply(m.daemon_set("agent", tolerations=anywhere, schedulingGates=[{"name": "late"}]))
    tenon = start_tenon("--scheduler-config", SECOND, *election)

    api.apply(m.deployment("web", 2, schedulerName="tenon", tolerations=anywhere))
    wait_for_refusal(tenon, api, "web", "1 node(s) had room held for DaemonSet pods")
    assert "1 node(s) were about to be removed" in refusal(api, "web")
    api.delete("DaemonSet", "agent")

    def bound():
        return api.list("Pod", labelSelector="app=web", fieldSelector="spec.nodeName=staying")

    tenon.eventually(lambda: len(bound()) == 2, "both pods to be bound")
    assert not events(api, "FailedScheduling"), "the autoscaler acted without its Lease"


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("clientConnection: {kubeconfig: other}", "clientConnection.kubeconfig"),
        ("leaderElection: {resourceName: karpenter-leader-election}", "leaderElection"),
        ("profils: []", "profils"),
    ],
)
def test_a_configuration_that_cannot_serve_is_refused(
    cluster, start_tenon, tmp_path, setting, complaint
):
    path = tmp_path / "scheduler.yaml"
    path.write_text(
        f"apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n{setting}\n"
    )
    election = ("--leader-election-namespace", "kube-system")
    kubeconfig = cluster.user_kubeconfig("nobody")
    tenon = start_tenon("--scheduler-config", path, *election, kubeconfig=kubeconfig, ready=False)
    assert tenon.wait() != 0
    assert complaint in tenon.log()
