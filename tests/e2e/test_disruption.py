"""Disruption's commands against the real API server, under deploy/rbac.yaml.

tests/unit/sim/test_disruption.c has the stories that wait on long timers.
"""

import time
from datetime import UTC, datetime, timedelta

from support.fleet import events, name_of, wait_gone, wait_running
from support.karpenter_surface import Scrape
from support.manifests import (
    condition,
    deployment,
    ec2_node_class,
    is_deleting,
    is_true,
    node_pool,
    pod,
    requirement,
    running_pods,
)
from support.sim import simulate

HASTY = ("--validation-delay", "1s")
TYPE_LABEL = "node.kubernetes.io/instance-type"


def pool_selling(*types, after="0s", budgets=({"nodes": "100%"},)):
    requirements = [
        requirement(TYPE_LABEL, "In", *types),
        requirement("karpenter.sh/capacity-type", "In", "on-demand"),
    ]
    disruption = {"consolidateAfter": after, "budgets": list(budgets)}
    return node_pool(requirements=requirements, disruption=disruption)


def tainted(api):
    return [
        name_of(node)
        for node in api.list("Node")
        if any(taint["key"] == "karpenter.sh/disrupted" for taint in node["spec"].get("taints", []))
    ]


def is_unmarked(api):
    claims = api.list("NodeClaim")
    return not tainted(api) and not any(condition(claim, "DisruptionReason") for claim in claims)


def node_types(api):
    return sorted(node["metadata"]["labels"][TYPE_LABEL] for node in api.list("Node"))


def test_a_node_is_replaced_by_a_cheaper_one_and_goes_once_empty(api, start_confined):
    tenon = start_confined(*HASTY)
    api.apply_all(ec2_node_class(), pool_selling("m5.xlarge"), deployment())
    wait_running(tenon, api, "web", 1)
    tenon.eventually(lambda: events(api, "Unconsolidatable"), "a word on why it stays")

    api.apply(pool_selling("m5.xlarge", "m5.large"))
    saving = tenon.wait_for_log(r'"expected-saving":"([\d.]+)","realised-saving":"([\d.]+)"')
    assert saving.groups() == ("0.0960", "0.0960")
    tenon.eventually(lambda: node_types(api) == ["m5.large"], "the dearer node to go")
    assert events(api, "DisruptionTerminating")
    labels = 'reason="underutilized",nodepool="default",capacity_type="on-demand"'
    assert tenon.metrics()[f"karpenter_nodeclaims_disrupted_total{{{labels}}}"] == 1
    command = {"decision": "replace", "reason": "underutilized", "consolidation_type": "single"}
    scrape = Scrape(tenon.metrics_text())
    assert scrape.values("karpenter_voluntary_disruption_decisions_total", **command) == [1]
    assert scrape.values("karpenter_pods_drained_total", reason="Underutilized") == [1]
    assert events(api, "ConsolidationCandidate")
    assert events(api, "DisruptionLaunching")
    assert not events(api, "ConsolidationRejected")

    api.apply(pool_selling("m5.large", after="12s"))
    (node,) = map(name_of, api.list("Node"))
    emptied = time.monotonic()
    api.delete("Deployment", "web")
    tenon.eventually(lambda: tainted(api), "the empty node to be condemned")
    assert time.monotonic() - emptied >= 12
    wait_gone(tenon, api, "Node", node)


def test_commands_turn_back(api, start_confined):
    tenon = start_confined(*HASTY)
    api.apply_all(ec2_node_class(), pool_selling("c5.large"), deployment())
    (web,) = wait_running(tenon, api, "web", 1)
    node = web["spec"]["nodeName"]

    def drift(**behaviour):
        api.apply(simulate(ec2_node_class(), **behaviour))
        api.apply(pool_selling("m5.large"))
        tenon.eventually(lambda: tainted(api) == [node], "the node to be condemned")

    def pause(value):
        api.patch("NodePool", "default", {"metadata": {"annotations": {"tenon.sh/pause": value}}})

    drift(never_join="*")
    pause("true")
    tenon.eventually(lambda: is_unmarked(api), "the pause to take the marks back")
    tenon.eventually(lambda: len(api.list("NodeClaim")) == 1, "the replacement to go")

    pause(None)
    tenon.eventually(lambda: tainted(api) == [node], "the node to be condemned again")
    tenon.kill()
    api.apply(pool_selling("c5.large"))
    assert tainted(api) == [node]
    tenon = start_confined(*HASTY)
    tenon.eventually(lambda: is_unmarked(api), "the new leader to take the marks back")
    for claim in api.list("NodeClaim"):
        if not is_true(claim):
            api.delete("NodeClaim", name_of(claim))

    drift(boot_time="4s")
    precious = pod("precious", cpu="10m", nodeName=node)
    precious["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    api.apply(precious)
    tenon.wait_for_log("disruption rolled back.*default/precious")
    tenon.eventually(lambda: is_unmarked(api), "the marks to go")
    assert not is_deleting(api.get("Node", node))
    assert not is_deleting(api.get("Pod", "precious"))
    assert [name_of(found) for found in running_pods(api, "web")] == [name_of(web)]
    tenon.eventually(lambda: events(api, "DisruptionBlocked", node), "a word on the blocker")


def test_drift_halts_until_the_displaced_pods_are_ready(api, start_confined):
    tenon = start_confined(*HASTY, "--drift-timeout", "5s")
    web = deployment(replicas=2, cpu="1500m", readinessGates=[{"conditionType": "test/Serving"}])
    api.apply_all(ec2_node_class(), pool_selling("c5.large"), web)

    def let_pods_serve():
        for found in wait_running(tenon, api, "web", 2):
            conditions = [{"type": kind, "status": "True"} for kind in ("test/Serving", "Ready")]
            api.patch(
                "Pod", name_of(found), {"status": {"conditions": conditions}}, subresource="status"
            )

    let_pods_serve()
    api.apply(pool_selling("m5.large"))
    tenon.eventually(lambda: is_true(api.get("NodePool", "default"), "DriftHalted"), "the halt")
    tenon.eventually(lambda: events(api, "DriftHalted"), "its Event")
    tenon.eventually(lambda: node_types(api) == ["c5.large", "m5.large"], "one node to drift")

    let_pods_serve()
    tenon.eventually(lambda: "c5.large" not in node_types(api), "drift to resume")


def test_the_gauge_follows_the_schedule_without_candidates(api, start_confined):
    tenon = start_confined()

    def allowed(reason):
        labels = f'nodepool="default",reason="{reason}"'
        return tenon.metrics().get(f"karpenter_nodepools_allowed_disruptions{{{labels}}}")

    def freeze_from(start):
        schedule = f"{start.minute} {start.hour} * * *"
        freeze = {"nodes": "0", "reasons": ["Drifted"], "schedule": schedule, "duration": "10m"}
        api.apply(pool_selling("m5.large", budgets=[{"nodes": "7"}, freeze]))

    api.apply(ec2_node_class())
    freeze_from(datetime.now(UTC) - timedelta(minutes=2))
    tenon.eventually(lambda: (allowed("Drifted"), allowed("Empty")) == (0, 7), "the freeze")
    freeze_from(datetime.now(UTC) - timedelta(minutes=12))
    tenon.eventually(lambda: allowed("Drifted") == 7, "the freeze to be over")
