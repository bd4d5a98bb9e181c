"""NodePools: validation, readiness, weights, limits and counters."""

from support.fleet import QUICK, events, pool_of, wait_running
from support.manifests import (
    class_ref,
    condition,
    deployment,
    ec2_node_class,
    is_true,
    node_pool,
    requirement,
)

TWO_CPUS = [requirement("node.kubernetes.io/instance-type", "In", "m5.large")]


def test_weights_limits_and_counters(api, start_tenon):
    tenon = start_tenon(*QUICK)
    api.apply_all(
        ec2_node_class(),
        node_pool("first", TWO_CPUS, weight=50, limits={"cpu": "4"}),
        node_pool("second", TWO_CPUS, limits={"nodes": "1"}),
    )
    tenon.eventually(lambda: all(map(is_true, api.list("NodePool"))), "pools to be Ready")

    def pools_used():
        return sorted(map(pool_of, api.list("NodeClaim")))

    api.apply(deployment(replicas=1, cpu="1500m"))
    wait_running(tenon, api, "web", 1)
    assert pools_used() == ["first"]

    api.apply(deployment(replicas=4, cpu="1500m"))
    wait_running(tenon, api, "web", 3)
    refusals = tenon.eventually(lambda: events(api, "FailedScheduling"), "FailedScheduling")
    assert "limit" in refusals[0]["message"]
    assert pools_used() == ["first", "first", "second"]

    def counted():
        status = api.get("NodePool", "first")["status"]
        return (status.get("nodes"), status.get("resources", {}).get("cpu")) == (2, "4")

    tenon.eventually(counted)
    assert tenon.metrics()['karpenter_nodepools_limit{nodepool="first",resource_type="cpu"}'] == 4

    api.patch("NodePool", "second", {"spec": {"limits": {"nodes": "2"}}})
    wait_running(tenon, api, "web", 4)
    assert pools_used() == ["first", "first", "second", "second"]


def test_pools_that_cannot_launch_say_why(api, start_tenon):
    tenon = start_tenon(*QUICK)
    taint = {"key": "twice", "effect": "PreferNoSchedule"}
    api.apply_all(
        ec2_node_class(),
        node_pool("invalid", template={"taints": [taint, taint]}, weight=100),
        node_pool("classless", node_class=class_ref("late")),
        deployment(),
    )

    def failure(name, kind):
        pool = api.get("NodePool", name)
        return condition(pool, kind).get("status") == "False" and pool

    invalid = tenon.eventually(lambda: failure("invalid", "ValidationSucceeded"), "validation")
    assert "taints" in condition(invalid, "ValidationSucceeded")["message"]
    assert condition(invalid, "Ready")["status"] == "False"
    classless = tenon.eventually(lambda: failure("classless", "NodeClassReady"), "readiness")
    assert condition(classless, "NodeClassReady")["reason"] == "NodeClassNotFound"
    tenon.eventually(lambda: events(api, "FailedScheduling"), "FailedScheduling")
    assert not api.list("NodeClaim")

    api.apply(ec2_node_class("late"))
    wait_running(tenon, api, "web", 1)
    assert list(map(pool_of, api.list("NodeClaim"))) == ["classless"]
    tenon.eventually(
        lambda: api.get("NodePool", "invalid")["status"].get("nodes") == 0, "a count of zero"
    )
