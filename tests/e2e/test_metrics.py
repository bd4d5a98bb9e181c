"""Karpenter's metrics, Events and settings, through the life of one node on AWS."""

from support.aws.cloud import CLUSTER
from support.fleet import events, only_claim, wait_gone, wait_running
from support.karpenter_surface import CHART_ENVIRONMENT, FAMILIES, Scrape
from support.manifests import daemon_set, deployment, ec2_node_class, node_pool, pod, requirement

TYPE_LABEL = "node.kubernetes.io/instance-type"

# These need a voluntary disruption, or a long wait.
NOT_HERE = {
    "karpenter_voluntary_disruption_decisions_total",
    "karpenter_voluntary_disruption_queue_failures_total",
    "karpenter_interruption_instance_status_unhealthy_total",
}


def test_a_dashboard_for_karpenter_finds_its_series(api, aws, kubelets, start_on_aws, tmp_path):
    seen = set()
    copy = tmp_path / "copy.log"

    def scrape():
        result = Scrape(tenon.metrics_text())
        seen.update(result.types)
        return result

    tenon = start_on_aws(
        "--disable-leader-election=false",
        *("--log-output-paths", f"stdout,{copy}", "--disable-dry-run"),
        env=aws.env | CHART_ENVIRONMENT | {"CLUSTER_NAME": CLUSTER},
    )
    web = deployment(cpu="1500m")
    web["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"cpu": "3"}
    api.apply_all(
        ec2_node_class(),
        node_pool(requirements=[requirement(TYPE_LABEL, "In", "m5.large")]),
        node_pool("barren", requirements=[requirement(TYPE_LABEL, "In", "none.such")]),
        daemon_set("agent", cpu="100m"),
        web,
        pod("huge", cpu="64"),
    )
    claim, node = only_claim(tenon, api)
    (running,) = wait_running(tenon, api, "web", 1)
    wait_running(tenon, api, "agent", 1)
    started = "karpenter_pods_startup_duration_seconds_count"
    tenon.eventually(lambda: scrape().values(started) == [2], "both pods to count as started")

    now = scrape()
    cpu = {"node_name": node, "resource_type": "cpu", "managed": "true", "instance_family": "m5"}
    assert now.values("karpenter_nodes_total_pod_requests", **cpu) == [1.6]
    assert now.values("karpenter_nodes_total_daemon_requests", **cpu) == [0.1]
    assert now.values("karpenter_nodes_total_pod_limits", **cpu) == [3]
    owner = running["metadata"]["ownerReferences"][0]["name"]
    assert now.values(
        "karpenter_pods_state",
        owner=f"/apis/apps/v1/namespaces/default/replicasets/{owner}",
        node=node,
        nodepool="default",
        instance_type="m5.large",
        phase="Running",
        ready="true",
    ) == [1]
    assert now.values("karpenter_pods_state", name="huge", scheduled="false") == [1]
    assert len(now.values("karpenter_pods_unbound_time_seconds")) == 1
    assert now.values("karpenter_scheduler_queue_depth") == [1]
    m5 = {"instance_type": "m5.large"}
    assert now.values("karpenter_cloudprovider_instance_type_memory_bytes", **m5) == [8 << 30]
    assert now.values("karpenter_nodepools_cost_total", nodepool="default")[0] > 0
    ready = {"name": claim, "type": "Ready", "status": "True", "karpenter_sh_nodepool": "default"}
    assert now.values("operator_nodeclaim_status_condition_count", **ready) == [1]
    assert now.values("leader_election_master_status") == [1]
    fleets = {"service": "EC2", "action": "CreateFleet"}
    assert now.values("aws_sdk_go_request_total", **fleets) == [1], "and no dry run"

    # A finalizer keeps a deleted pool in view. The class waits for the claim, and that for a drain.
    api.apply(node_pool("held") | {"metadata": {"name": "held", "finalizers": ["test.invalid/a"]}})
    api.delete("NodePool", "held")
    api.patch(
        "Node", node, {"metadata": {"finalizers": ["karpenter.sh/termination", "a.invalid/b"]}}
    )
    api.delete("EC2NodeClass", "default")
    aws.warn_of_reclaim(aws.instances()[0])
    ending = {name for name in FAMILIES if name.endswith("_termination_current_time_seconds")}
    tenon.eventually(lambda: scrape().types.keys() >= ending, "all four kinds to be ending")
    api.patch("NodePool", "held", {"metadata": {"finalizers": []}})
    tenon.eventually(
        lambda: api.get("Node", node)["metadata"]["finalizers"] == ["a.invalid/b"], "the drain"
    )
    unready = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    api.patch("Node", node, unready, subresource="status")
    api.patch("Node", node, {"metadata": {"finalizers": []}})
    wait_gone(tenon, api, "EC2NodeClass", "default")

    def missing():
        scrape()
        return FAMILIES.keys() - NOT_HERE - seen

    tenon.eventually(lambda: not missing(), f"the families {missing()}")
    assert not scrape().values("karpenter_nodes_allocatable")
    for reason, name in [
        *((stage, claim) for stage in ("Launched", "Registered", "Initialized", "Ready")),
        ("Finalized", claim),
        ("NoCompatibleInstanceTypes", "barren"),
        ("WaitingOnNodeClaimTermination", "default"),
    ]:
        tenon.eventually(lambda: events(api, reason, name), reason)  # noqa: B023
    assert not events(api, "NoCompatibleInstanceTypes", "default")
    assert "launched NodeClaim" in copy.read_text()
    assert "launched NodeClaim" in tenon.log()
