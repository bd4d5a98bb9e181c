"""The order in which pods leave, and the annotation tenon.sh/surge."""

import pytest

from support.fleet import QUICK, events, name_of, wait_gone, wait_running
from support.manifests import (
    daemon_set,
    deployment,
    disruption_budget,
    ec2_node_class,
    is_deleting,
    is_true,
    node_pool,
    requirement,
)
from support.sim import simulate


def version_of(api):
    return api.request("GET", api.resource("Pod").path())["metadata"]["resourceVersion"]


def pod_history(api, since):
    """Each change to a pod after that version, in order."""
    return list(api.watch("Pod", seconds=1, resourceVersion=since))


def place_in(history, pod, happened):
    changes = enumerate(history)
    return next(
        i for i, (kind, then) in changes if name_of(then) == name_of(pod) and happened(kind, then)
    )


def evicted(_kind, pod):
    return is_deleting(pod)


def gone(kind, _pod):
    return kind == "DELETED"


def surging(name, wait="true", **settings):
    workload = deployment(name, cpu="100m")
    simulate(workload["spec"]["template"], **settings)
    workload["spec"]["template"]["metadata"]["annotations"]["tenon.sh/surge"] = wait
    return workload


@pytest.fixture
def pool():
    """Nodes of two CPUs that go only when a test deletes them."""
    small = requirement("node.kubernetes.io/instance-type", "In", "m5.large")
    return node_pool(requirements=[small], disruption={"consolidateAfter": "Never"})


def test_logging_daemons_outlive_the_pods_they_serve(api, start_confined, pool):
    tenon = start_confined()
    web = deployment("web", cpu="100m", terminationGracePeriodSeconds=30)
    simulate(web["spec"]["template"], stop_after="3s")
    tolerant = daemon_set("tolerant", cpu="100m", tolerations=[{"operator": "Exists"}])
    api.apply_all(daemon_set("logs", cpu="100m"), tolerant, web, ec2_node_class(), pool)
    web, logs, tolerant = (
        wait_running(tenon, api, app, 1)[0] for app in ("web", "logs", "tolerant")
    )
    since = version_of(api)

    api.delete("Node", web["spec"]["nodeName"])
    wait_gone(tenon, api, "Node", web["spec"]["nodeName"])
    history = pod_history(api, since)
    assert place_in(history, web, gone) < place_in(history, logs, evicted)
    assert not events(api, "Evicted", name_of(tolerant))


def test_large_pods_leave_first_across_nodes_and_refused_ones_hold_up_none(api, start_tenon, pool):
    tenon = start_tenon(*QUICK)
    sizes = {"large": "900m", "middle": "300m", "small": "100m"}
    workloads = [deployment(app, 3, cpu=cpu) for app, cpu in sizes.items()]
    stuck = deployment("stuck", cpu="1"), disruption_budget("stuck", maxUnavailable=0)
    api.apply_all(*workloads, *stuck, ec2_node_class(), pool)
    pods = {app: wait_running(tenon, api, app, 3) for app in sizes}
    (stuck,) = wait_running(tenon, api, "stuck", 1)
    assert tenon.stop() == 0
    tenon.wait()
    since = version_of(api)

    for node in api.list("Node"):
        api.delete("Node", name_of(node))
    tenon = start_tenon(*QUICK)
    for pod in pods["small"]:
        wait_gone(tenon, api, "Pod", name_of(pod))
    history = pod_history(api, since)
    order = sorted((place_in(history, pod, evicted), app) for app in sizes for pod in pods[app])
    assert [app for _, app in order] == ["large"] * 3 + ["middle"] * 3 + ["small"] * 3
    assert not is_deleting(api.get("Pod", name_of(stuck)))


def test_a_surge_keeps_the_old_pod_until_the_new_one_is_ready(api, start_confined, pool):
    tenon = start_confined()
    api.apply_all(surging("web", ready_after="3s"), surging("broken", "2s", ready_after="Never"))
    api.apply_all(disruption_budget("web", minAvailable=1), ec2_node_class(), pool)
    (web,), (broken,) = (wait_running(tenon, api, app, 1) for app in ("web", "broken"))
    api.patch(
        "Pod", name_of(broken), {"metadata": {"annotations": {"tenon.sh/sim-ready-after": None}}}
    )
    tenon.eventually(lambda: all(map(is_true, api.list("Pod"))), "Ready pods")
    since = version_of(api)

    api.delete("Node", web["spec"]["nodeName"])
    tenon.eventually(lambda: events(api, "Surging", name_of(web)), "the surge")
    assert "forbidden" not in tenon.log().partition("starting controllers")[2]
    assert tenon.stop() == 0
    tenon.wait()
    tenon = start_confined()
    wait_gone(tenon, api, "Node", web["spec"]["nodeName"])

    (successor,) = wait_running(tenon, api, "web", 1)
    history = pod_history(api, since)
    ready = place_in(history, successor, lambda _, pod: is_true(pod))
    assert ready < place_in(history, web, evicted)
    assert api.get("Deployment", "web")["metadata"]["generation"] == 1
    failed = {event["involvedObject"]["name"] for event in events(api, "SurgeFailed")}
    assert failed == {name_of(broken)}


def test_a_drain_ends_among_many_pods(api, start_confined, pool):
    """Past 500 pods, the last look at a node goes through the API server's cache."""
    tenon = start_confined()
    api.apply_all(deployment("web"), ec2_node_class(), pool)
    (web,) = wait_running(tenon, api, "web", 1)
    api.apply(deployment("crowd", 501, schedulingGates=[{"name": "example.com/hold"}]))
    tenon.eventually(lambda: api.get("Deployment", "crowd")["status"].get("replicas") == 501)

    api.delete("Node", web["spec"]["nodeName"])
    wait_gone(tenon, api, "Node", web["spec"]["nodeName"])
    assert "cannot confirm" not in tenon.log()
