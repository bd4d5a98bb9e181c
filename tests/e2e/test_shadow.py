"""`tenon run --shadow` as the chart's read-only account. Another tenon stands for Karpenter."""

import json

import pytest

from support import chart
from support.aws.cloud import CLUSTER
from support.aws.steps import pool_selling, wait_launched
from support.capi.manifests import NAMESPACE
from support.fleet import POOL_LABEL, QUICK, only_claim, wait_running
from support.kubelet import ready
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
)
from support.tenon import ROOT
from tools.localcluster import load_manifests

RBAC = ROOT / "deploy/rbac-shadow.yaml"
READS = {"get", "list", "watch"}
SHADOW = ("--shadow", "--validation-delay", "1s", "--batch-max-duration", "1s")
C5_LARGE, T3A_MEDIUM = 0.085, 0.0376


def wait_logged(shadow, message):
    return shadow.eventually(lambda: shadow.logged(message), f"{message!r} in the log")


def mark_ready(api, kind, name):
    status = {"conditions": [ready() | {"reason": "Ready", "message": ""}]}
    api.patch(kind, name, {"status": status}, subresource="status")


def launch_like(api, model):
    claim = node_claim("theirs")
    claim["metadata"]["labels"] = model["metadata"]["labels"]
    api.create(claim)
    launched = [condition(model, "Launched")]
    status = {"providerID": "aws:///theirs", "conditions": launched}
    status["allocatable"] = model["status"]["allocatable"]
    api.patch("NodeClaim", "theirs", {"status": status}, subresource="status")


def assert_never_tried_to_write(shadow):
    assert "not sent" not in shadow.log()
    assert '"level":"error"' not in shadow.log().lower()


def test_the_audit_log_shows_only_reads(private_cluster, start_tenon):
    rules = [rule for item in load_manifests(RBAC) for rule in item.get("rules", [])]
    assert {verb for rule in rules for verb in rule["verbs"]} <= READS

    cluster = private_cluster(audit=True)
    api = cluster.api
    leader = start_tenon(*QUICK, cluster=cluster)
    api.apply_all(ec2_node_class(), pool_selling(["c5.large"]), deployment("web"))
    wait_running(leader, api, "web", 1)
    claim, node = only_claim(leader, api)
    leader.eventually(lambda: is_true(api.get("NodeClaim", claim), "Consolidatable"))

    # Without seats it is Karpenter's node, which the leader may not replace with the cheaper type.
    api.patch("NodeClaim", claim, {"metadata": {"annotations": {"tenon.sh/seats": None}}})
    api.apply(pool_selling(["c5.large", "t3a.medium"]))
    shadow = start_tenon(*SHADOW, cluster=cluster)
    (move,) = wait_logged(shadow, "would disrupt")
    assert (move["reason"], move["nodes"]) == ("Underutilized", node)
    assert move["replacements"].startswith("t3a.medium/")
    assert "--consolidate-adopted" in move["held-back"]
    metrics = shadow.metrics()
    stages = ("current", "after_moves", "after_held_moves")
    costs = [metrics[f'tenon_shadow_cost_dollars_per_hour{{stage="{stage}"}}'] for stage in stages]
    assert costs == pytest.approx([C5_LARGE, C5_LARGE, T3A_MEDIUM])

    # From here on the test is Karpenter, and answers a pod with too large a node.
    leader.kill()
    api.apply(pod("late", cpu="1500m"))
    (launch,) = wait_logged(shadow, "would launch")
    assert (launch["instance-type"], launch["pods"]) == ("t3a.medium", "default/late")
    launch_like(api, api.get("NodeClaim", claim))
    (compared,) = wait_logged(shadow, "compared a launch")
    prices = [float(compared[key]) for key in ("karpenter-price", "tenon-price")]
    assert prices == [C5_LARGE, T3A_MEDIUM]
    api.apply(pod("huge", cpu="64"))
    assert wait_logged(shadow, "would find no node")[0]["Pod"] == "default/huge"
    assert len(shadow.logged("would launch")) == 1
    shadow.finish()

    account = chart.account_name(chart.values_for(["run", "--provider", "sim", *SHADOW]))
    user = f"system:serviceaccount:{chart.NAMESPACE}:{account}"
    requests = [event for event in cluster.audit_events() if event["user"].get("username") == user]
    resources = {event.get("objectRef", {}).get("resource") for event in requests}
    assert {"pods", "nodeclaims"} <= resources
    assert "leases" not in resources
    assert {event["verb"] for event in requests} <= READS
    assert 403 not in {event.get("responseStatus", {}).get("code") for event in requests}
    assert_never_tried_to_write(shadow)


@pytest.mark.parametrize("generation", ["v1beta2"])
def test_cluster_api_is_left_as_it_is(capi, start_tenon):
    api, group = capi.workload.api, "karpenter.cluster.x-k8s.io"
    capi.add_cluster("main")
    size = {"cpu": "4", "memory": "16Gi"}
    notes = {f"capacity.cluster-autoscaler.kubernetes.io/{key}": size[key] for key in size}
    member = {"node.cluster.x-k8s.io/karpenter-member": ""}
    capi.add_deployment("small", 0, labels=member, annotations=notes | {"tenon.sh/price": "0.2"})
    reference = {"group": group, "kind": "ClusterAPINodeClass", "name": "default"}
    node_class = manifest(f"{group}/v1alpha1", reference["kind"], "default", spec={})
    api.apply_all(node_class, node_pool(node_class=reference), pod("web"))
    mark_ready(api, "NodePool", "default")

    def everything():
        return capi.list("MachineDeployment"), api.list(reference["kind"]), api.list("NodeClaim")

    # Nothing but tenon itself keeps it from writing to the management cluster.
    before = everything()
    shadow = start_tenon(
        *(*SHADOW, "--cluster-name", "main", "--cluster-api-namespace", NAMESPACE),
        *("--cluster-api-kubeconfig", capi.management.kubeconfig),
        command=["run", "--provider", "clusterapi"],
        cluster=capi.workload,
    )
    (launch,) = wait_logged(shadow, "would launch")
    assert (float(launch["price"]), launch["pods"]) == (0.2, "default/web")
    shadow.finish()
    assert everything() == before
    assert_never_tried_to_write(shadow)


def test_aws_sees_only_reads(api, aws, start_on_aws, start_tenon):
    leader = start_on_aws()
    api.apply_all(ec2_node_class(), pool_selling(["c5.large"]), pod("first"))
    ((_, instance),) = wait_launched(leader, api, aws, 1)
    leader.kill()

    # All of this would make a leader write: drift, a class without a profile, a pod that waits.
    groups = [{"id": aws.groups["other"]}]
    api.patch("EC2NodeClass", "default", {"spec": {"securityGroupSelectorTerms": groups}})
    pool = pool_selling(["m5.large"], name="new", node_class=class_ref("new"))
    api.apply_all(ec2_node_class("new"), pool)
    mark_ready(api, "EC2NodeClass", "new")
    mark_ready(api, "NodePool", "new")
    earlier = len(aws.calls())

    shadow = start_tenon(
        *(*SHADOW, "--cluster-name", CLUSTER, "--interruption-queue", CLUSTER),
        command=["run", "--provider", "aws"],
        env=aws.env,
    )
    aws.warn_of_reclaim(instance)
    api.apply(pod("second", nodeSelector={POOL_LABEL: "new"}))
    (launch,) = wait_logged(shadow, "would launch")
    assert (launch["instance-type"], launch["zone"][:-1]) == ("m5.large", "us-west-2")
    (drift,) = wait_logged(shadow, "would find drift that Karpenter has not marked")
    assert drift["reason"] == "SecurityGroupDrift"
    shadow.finish()

    policy = json.loads((ROOT / "deploy/iam-policy-shadow.json").read_text())
    actions = [statement["Action"] for statement in policy["Statement"]]
    allowed = {one for some in actions for one in ([some] if isinstance(some, str) else some)}
    assert all(action.split(":")[1].startswith(("Describe", "Get")) for action in allowed)
    called = {f"{call['service']}:{call['action']}" for call in aws.calls()[earlier:]}

    assert {"ec2:DescribeInstances", "pricing:GetProducts"} <= called <= allowed
    assert_never_tried_to_write(shadow)
