"""Pending pods get nodes, once."""

from datetime import UTC, datetime, timedelta

from support.fleet import (
    FINALIZER,
    QUICK,
    events,
    instances,
    name_of,
    pool_of,
    wait_gone,
    wait_running,
)
from support.manifests import (
    class_ref,
    condition,
    deployment,
    ec2_node_class,
    is_true,
    manifest,
    node_claim,
    node_pool,
    pod,
    requirement,
)


def test_pods_get_nodes_once(api, start_tenon):
    tenon = start_tenon(*QUICK, "--sim-boot-time", "3s", "--sim-startup-taint-time", "1s")
    taint = {"key": "dedicated", "value": "web", "effect": "NoSchedule"}
    startup = {"key": "example.com/starting", "effect": "NoSchedule"}
    pool = node_pool(
        requirements=[requirement("example.com/team", "In", "a", "b")],
        labels={"tier": "front"},
        template={"taints": [taint], "startupTaints": [startup]},
    )
    web = deployment(replicas=12, nodeSelector={"example.com/team": "b"}, tolerations=[taint])
    api.apply_all(ec2_node_class(), web)
    tenon.eventually(lambda: sum(map(is_refused, api.list("Pod"))) == 12, "pods to be pending")
    api.apply(pool)
    first = tenon.eventually(lambda: api.list("NodeClaim"), "claims")
    # This starts another round while the machines boot.
    api.apply(pod("huge", cpu="100000", tolerations=[taint]))

    wait_running(tenon, api, "web", 12)
    tenon.eventually(lambda: all(map(is_true, api.list("NodeClaim"))), "claims to be Ready")
    claims = api.list("NodeClaim")
    assert sum(seats(claim) for claim in claims) == 12
    assert set(map(name_of, first)) <= set(map(name_of, claims))
    assert len(instances(api)) == len(api.list("Node")) == len(claims)
    for claim in claims:
        node = api.get("Node", claim["status"]["nodeName"])
        assert claim["metadata"]["labels"].items() <= node["metadata"]["labels"].items()
        assert {
            "tier": "front",
            "example.com/team": "b",
            "karpenter.k8s.aws/ec2nodeclass": "default",
            "karpenter.sh/registered": "true",
            "karpenter.sh/initialized": "true",
        }.items() <= node["metadata"]["labels"].items()
        assert node["spec"]["taints"] == [taint]
        assert node["metadata"]["finalizers"] == claim["metadata"]["finalizers"] == [FINALIZER]
        assert node["metadata"]["ownerReferences"][0]["uid"] == claim["metadata"]["uid"]
        assert claim["metadata"]["ownerReferences"][0]["kind"] == "NodePool"

    assert tenon.eventually(lambda: events(api, "Nominated"), "Nominated")
    refusal = tenon.eventually(lambda: events(api, "FailedScheduling", "huge"), "FailedScheduling")
    assert any("cpu" in event["message"] for event in refusal)
    labels = 'reason="provisioned",nodepool="default",min_values_relaxed="false"'
    assert tenon.metrics()[f"karpenter_nodeclaims_created_total{{{labels}}}"] == len(claims)


def is_refused(item):
    return condition(item, "PodScheduled").get("reason") == "Unschedulable"


def seats(claim):
    entries = claim["metadata"]["annotations"]["tenon.sh/seats"].split(",")
    return sum(int(entry.partition("=")[2]) for entry in entries)


def time_out(api, claim, stage):
    """Make it look as if the claim had waited 16 minutes for this condition."""
    long_ago = (datetime.now(UTC) - timedelta(minutes=16)).strftime("%Y-%m-%dT%H:%M:%SZ")
    condition(claim, stage)["lastTransitionTime"] = long_ago
    api.patch("NodeClaim", name_of(claim), {"status": claim["status"]}, subresource="status")


def test_a_claim_that_cannot_launch_stalls_nobody_and_times_out(api, start_tenon):
    arm = [requirement("kubernetes.io/arch", "In", "arm64")]
    uid = api.create(node_claim("stuck", arm))["metadata"]["uid"]
    # The simulated cloud fails every request about a machine whose record it cannot read.
    record = manifest("v1", "ConfigMap", f"tenon-sim-{uid}")
    record["metadata"]["namespace"] = "kube-system"
    api.apply_all(record, ec2_node_class(), node_pool())
    tenon = start_tenon(*QUICK)

    def failing():
        claim = api.get("NodeClaim", "stuck")
        return condition(claim, "Launched").get("reason") == "LaunchFailed" and claim

    tenon.eventually(failing)
    api.apply(deployment(nodeSelector={"kubernetes.io/arch": "amd64"}))
    wait_running(tenon, api, "web", 1)

    time_out(api, tenon.eventually(failing), "Launched")
    tenon.eventually(lambda: events(api, "LaunchTimeout", "stuck"), "the timeout")
    api.delete("ConfigMap", name_of(record), "kube-system")
    wait_gone(tenon, api, "NodeClaim", "stuck")


def test_claims_that_never_join_stall_nobody_and_time_out(api, start_tenon):
    tenon = start_tenon(*QUICK)
    broken = ec2_node_class("broken")
    broken["metadata"]["annotations"] = {"tenon.sh/sim-never-join-rate": "1"}
    foreign = node_claim("foreign", nodeClassRef={"group": "x.io", "kind": "Other", "name": "x"})
    api.apply_all(
        broken,
        foreign,
        node_pool("broken", node_class=class_ref("broken"), labels={"site": "broken"}),
        deployment("doomed", nodeSelector={"site": "broken"}),
    )

    def stuck():
        launched = [claim for claim in api.list("NodeClaim") if is_true(claim, "Launched")]
        return next((claim for claim in launched if pool_of(claim) == "broken"), None)

    tenon.eventually(stuck)
    api.apply_all(
        ec2_node_class(),
        node_pool(labels={"site": "good"}),
        deployment(replicas=2, nodeSelector={"site": "good"}),
    )
    wait_running(tenon, api, "web", 2)

    for _ in range(2):
        claim = tenon.eventually(stuck)
        time_out(api, claim, "Registered")
        wait_gone(tenon, api, "NodeClaim", name_of(claim))

    def health(name):
        return condition(api.get("NodePool", name), "NodeRegistrationHealthy").get("status")

    tenon.eventually(lambda: (health("broken"), health("default")) == ("False", "True"), "health")
    api.patch("NodePool", "broken", {"spec": {"weight": 5}})
    tenon.eventually(lambda: health("broken") == "Unknown", "an edit to reset the health")
    assert "status" not in api.get("NodeClaim", "foreign")


def test_a_claim_without_capacity_is_deleted_and_its_pods_go_elsewhere(api, start_tenon):
    tenon = start_tenon(*QUICK, "--sim-no-capacity", "c5.large")
    key = "node.kubernetes.io/instance-type"
    api.apply_all(
        ec2_node_class(),
        node_pool("scarce", [requirement(key, "In", "c5.large")], weight=10),
        node_pool("spare", [requirement(key, "In", "m5.large")]),
    )
    tenon.eventually(lambda: all(map(is_true, api.list("NodePool"))), "pools to be Ready")
    api.apply(deployment())

    wait_running(tenon, api, "web", 1)
    tenon.eventually(lambda: list(map(pool_of, api.list("NodeClaim"))) == ["spare"], "one claim")
    assert tenon.eventually(lambda: events(api, "InsufficientCapacityError"), "the Event")
    assert len(instances(api)) == 1
