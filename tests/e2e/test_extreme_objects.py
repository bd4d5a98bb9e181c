"""Nothing that a namespace's user can store harms the pods of others. See docs/security.md."""

import json
import os
import sys

import pytest

from support import extremes as x
from support import manifests as m
from support.fleet import QUICK, only_claim, wait_gone, wait_running
from support.gated import GATES, buffer, template
from support.scheduling import TYPE, one_of
from support.tenon import ROOT

SIZE = int(os.environ.get("TENON_EXTREME_SIZE", "0"))
WIDE = 2000
SCHEDULER = ("--scheduler-config", ROOT / "examples/scheduler/default.yaml")
LEASES = ("--leader-election-namespace", "kube-system")


@pytest.fixture(autouse=True)
def _deep_json():
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(10_000)
    yield
    sys.setrecursionlimit(limit)


def other_objects():
    wide = {"matchExpressions": x.absent(WIDE)}
    size = {"requests": {"storage": "8Ei", "made-up": "-1"}}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": size, "selector": wide}
    service = {"selector": dict.fromkeys(x.names(WIDE), "v"), "clusterIP": "None"}
    nowhere = {"nodeSelector": {"no": "node"}}
    return [
        m.manifest("v1", "PersistentVolumeClaim", "negative", spec=claim),
        m.manifest("v1", "Service", "wide", spec=service),
        m.disruption_budget("wide", selector=wide, maxUnavailable=x.INT32_MAX),
        x.extreme_daemon_set("nul", **nowhere),
        x.extreme_daemon_set("spreads", SIZE, **nowhere),
        m.deployment("unreadable", 0, **x.claims(["\0"])),
        template(**x.claims(["\0"])),
        buffer(replicas=x.INT32_MAX),
    ]


def verdict(api, name):
    return m.condition(api.get("Pod", name), "PodScheduled").get("message", "")


@pytest.mark.long
def test_extreme_objects_harm_nobody_else(private_cluster, start_tenon, run_tenon):
    cluster = private_cluster(scheduler=False)
    api = cluster.api
    flags = (*QUICK, *GATES, *SCHEDULER, *LEASES, "--validation-delay", "1s")
    tenon = start_tenon(*flags, cluster=cluster)
    disruption = {"consolidateAfter": "0s", "budgets": [{"nodes": "100%"}]}
    types = [one_of(TYPE, "c5.4xlarge")]
    api.apply_all(m.ec2_node_class(), m.node_pool(requirements=types, disruption=disruption))
    api.apply(m.deployment("first"))
    wait_running(tenon, api, "first", 1)
    claim, node = only_claim(tenon, api)

    for item in other_objects():
        api.create(item)
    for case in x.PODS:
        api.create(x.extreme_pod(case, SIZE))
        if case != "gates":  # which a bound pod may not have
            api.create(x.extreme_pod(case, SIZE, name=f"bound-{case}", nodeName=node))

    # Each is placed, or told why not.
    for case in x.PODS:
        if case in x.REFUSALS:
            tenon.eventually(lambda c=case: x.REFUSALS[c] in verdict(api, c), f"{case}'s refusal")
        elif case in x.SERVED:
            tenon.eventually(lambda c=case: "nodeName" in api.get("Pod", c)["spec"], case)

    # Others get nodes, which go when they are empty again.
    api.apply(m.deployment("ordinary", 2, cpu="15800m"))
    spare = {pod["spec"]["nodeName"] for pod in wait_running(tenon, api, "ordinary", 2)}
    api.delete("Deployment", "ordinary")
    api.delete("Deployment", "first")
    tenon.eventually(lambda: any(not api.get("Node", name) for name in spare), "a node to go")
    assert "deletionTimestamp" not in api.get("NodeClaim", claim)["metadata"]

    series = tenon.metrics()
    assert not any("example.com/r" in name for name in series)
    assert max(map(len, series)) < 2000

    env = {"KUBECONFIG": str(cluster.user_kubeconfig("viewer", ["system:masters"]))}
    result = run_tenon("plan", "-o", "json", env=env)
    assert "PersistentVolumeClaim default/negative" in result.stderr
    reasons = {item["pod"]: item["reason"] for item in json.loads(result.stdout)["unschedulable"]}
    assert all(text in reasons[f"default/{case}"] for case, text in x.REFUSALS.items())
    explanation = run_tenon("explain", "pod", "default/odd-text", env=env).stdout
    assert "forged" in explanation
    assert "\x1b" not in explanation
    assert tenon.logged("forged") == []

    # They can be drained, though a list of them is too deep for a plain parser.
    for name in ("annotation-values", "grace-period"):
        api.delete("Pod", name, gracePeriodSeconds="0")
        api.delete("Pod", f"bound-{name}", gracePeriodSeconds="0")
    api.delete("PodDisruptionBudget", "wide")
    api.delete("NodeClaim", claim)
    wait_gone(tenon, api, "Node", node)
