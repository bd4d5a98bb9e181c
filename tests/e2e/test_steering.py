"""Steering makes the stock scheduler follow a tight plan, and cleans up after itself."""

from collections import Counter

import pytest

from support import manifests as m
from support.fleet import QUICK, name_of, remove_taint, wait_running
from support.sim import simulate
from support.tenon import ROOT
from tools.localcluster import eventually

GATE = "tenon.sh/steering"
MARK = "tenon.sh/nominated-node"
AGENT = {"key": "example.com/agent", "effect": "NoSchedule"}
NO_LEASE = "--disable-leader-election"  # a successor to a killed tenon need not wait

# A c5.2xlarge has 7.9 CPUs to give. Three nodes hold these pods only as 4.8 + 2 + 1 each.
CPUS = {"small": "1", "medium": "2", "large": "4800m"}
NODES = 3


def install_pool(api, agent=True):
    """With `agent`, nodes keep a startup taint until the test removes it."""
    types = [m.requirement("node.kubernetes.io/instance-type", "In", "c5.2xlarge")]
    pool = m.node_pool(requirements=types, template={"startupTaints": [AGENT] if agent else []})
    api.apply_all(simulate(m.ec2_node_class(), startup_taint_time="Never"), pool)


def submit_tight_workload(api):
    api.apply_all(*(m.deployment(app, NODES, cpu=cpu) for app, cpu in CPUS.items()))

    def all_tried():
        return sum(bool(m.condition(pod, "PodScheduled")) for pod in api.list("Pod", "default"))

    eventually(lambda: all_tried() == NODES * len(CPUS), "the scheduler to try each pod", 60)


def taint_keys(node):
    return {taint["key"] for taint in node["spec"].get("taints", [])}


def wait_for_taints(tenon, api, count, keys):
    def nodes():
        found = [node for node in api.list("Node") if taint_keys(node) == keys]
        return len(found) == count and [name_of(node) for node in found]

    return tenon.eventually(nodes, f"{count} nodes with just the taints {keys}")


def wait_for_workload(tenon, api):
    return [pod for app in CPUS for pod in wait_running(tenon, api, app, NODES)]


def assert_plan_came_true(tenon, api):
    pods = wait_for_workload(tenon, api)
    assert list(Counter(pod["spec"]["nodeName"] for pod in pods).values()) == [len(CPUS)] * NODES
    assert len(api.list("NodeClaim")) == NODES
    wait_for_taints(tenon, api, NODES, set())


def wait_bound(tenon, api, count):
    """Waits for that many pods to have a node, or for one to lose its place. True for the first."""

    def overflowed():
        return len(api.list("NodeClaim")) > NODES

    def settled():
        return len(api.list("Pod", fieldSelector="spec.nodeName!=")) >= count or overflowed()

    tenon.eventually(settled, f"{count} pods to be bound")
    return not overflowed()


@pytest.fixture
def comes_true(api, _shared_cluster):
    """comes_true(story) asserts that the tight plan is followed in one of three runs of `story`.

    A nomination is a hint. On a starved machine, an attempt that kube-scheduler began before the
    node opened can clear it afterwards. Without steering, every run fails.
    """

    def all_nominated():
        return all(MARK in pod["metadata"].get("annotations", {}) for pod in api.list("Pod"))

    def check(story):
        for _ in range(3):
            tenon = story()
            if wait_bound(tenon, api, NODES * len(CPUS)) and all_nominated():
                return assert_plan_came_true(tenon, api)
            tenon.kill()
            _shared_cluster[1].restore()
        return pytest.fail("a pod lost its place in each of three runs")

    return check


def nomination(api, name):
    pod = api.get("Pod", name)
    return pod["status"].get("nominatedNodeName"), pod["metadata"].get("annotations", {}).get(MARK)


def test_a_tight_plan_comes_true_under_the_plain_manifests(cluster, api, start_tenon, comes_true):
    def story():
        api.apply_all(ROOT / "deploy/rbac.yaml", ROOT / "deploy/rbac-sim.yaml")
        install_pool(api, agent=False)
        submit_tight_workload(api)
        kubeconfig = cluster.service_account_kubeconfig("tenon", "kube-system")
        return start_tenon(*QUICK, NO_LEASE, kubeconfig=kubeconfig)

    comes_true(story)


def test_nodes_that_an_agent_opens_one_by_one_after_a_crash_get_their_pods(
    api, start_tenon, comes_true
):
    def story():
        install_pool(api)
        submit_tight_workload(api)
        crashing = start_tenon(*QUICK, NO_LEASE)
        nodes = wait_for_taints(crashing, api, NODES, {AGENT["key"], GATE})
        crashing.kill()

        tenon = start_tenon(*QUICK, NO_LEASE)
        for opened, node in enumerate(nodes, 1):
            remove_taint(tenon, api, node, AGENT["key"])
            if not wait_bound(tenon, api, opened * len(CPUS)):
                break
        return tenon

    comes_true(story)


def test_with_steering_off_gates_open_and_pods_still_run(api, start_tenon):
    install_pool(api)
    submit_tight_workload(api)
    steering = start_tenon(*QUICK, NO_LEASE)
    wait_for_taints(steering, api, NODES, {AGENT["key"], GATE})
    steering.kill()

    install_pool(api, agent=False)
    tenon = start_tenon(*QUICK, NO_LEASE, "--steer-pods=false")
    for node in wait_for_taints(tenon, api, NODES, {AGENT["key"]}):
        remove_taint(tenon, api, node, AGENT["key"])
    for pod in wait_for_workload(tenon, api):
        assert MARK not in pod["metadata"].get("annotations", {})


def test_the_gate_does_not_keep_out_the_agent(api, start_tenon):
    tenon = start_tenon(*QUICK)
    install_pool(api)
    api.apply_all(m.daemon_set("agent", cpu="100m", tolerations=[AGENT]), m.deployment())
    tenon.eventually(lambda: m.running_pods(api, "agent"), "the agent to run", timeout=60)


def test_a_node_that_brings_its_own_taints_is_gated_too(api, start_tenon):
    already_removed = {"key": "example.com/quick-agent", "effect": "NoSchedule"}
    pool = m.node_pool(template={"startupTaints": [AGENT, already_removed]})
    api.apply_all(simulate(m.ec2_node_class(), never_join="*"), pool, m.pod("web"))
    tenon = start_tenon(*QUICK, NO_LEASE)

    def launched():
        claims = api.list("NodeClaim")
        return claims and claims[0].get("status", {}).get("providerID")

    taints = [AGENT, {"key": "karpenter.sh/unregistered", "effect": "NoExecute"}]
    spec = {"providerID": tenon.eventually(launched), "taints": taints}
    status = {"conditions": [{"type": "Ready", "status": "True"}]}
    node = m.manifest("v1", "Node", "own-taints", spec=spec, status=status)
    node["metadata"]["labels"] = {"karpenter.sh/do-not-sync-taints": "true"}
    api.create(node)
    wait_for_taints(tenon, api, 1, {AGENT["key"], GATE})


def test_only_our_nominations_are_written_and_withdrawn(api, start_tenon):
    # No scheduler has this name, so nominations change only as tenon and the test change them.
    failed = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    for name in ("ours", "theirs", "overtaken"):
        api.apply(m.pod(name, schedulerName="absent"))
        api.patch("Pod", name, {"status": {"conditions": [failed]}}, subresource="status")
    preempting = {"status": {"nominatedNodeName": "elsewhere"}}
    install_pool(api)
    first = start_tenon(*QUICK, NO_LEASE)
    (node,) = wait_for_taints(first, api, 1, {AGENT["key"], GATE})
    assert nomination(api, "ours") == (None, None), "nominated before the node could open"

    api.patch("Pod", "theirs", preempting, subresource="status")
    remove_taint(first, api, node, AGENT["key"])
    wait_for_taints(first, api, 1, set())
    assert nomination(api, "ours") == nomination(api, "overtaken") == (node, node)
    api.patch("Pod", "overtaken", preempting, subresource="status")
    first.eventually(lambda: nomination(api, "overtaken") == ("elsewhere", None), "the mark to go")
    first.kill()

    second = start_tenon(*QUICK, NO_LEASE)
    api.delete("NodePool", "default")
    api.delete("Node", node)
    second.eventually(lambda: nomination(api, "ours") == (None, None), "the withdrawal")
    assert nomination(api, "theirs") == nomination(api, "overtaken") == ("elsewhere", None)
