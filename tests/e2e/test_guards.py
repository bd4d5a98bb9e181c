"""What keeps a takeover from being a surprise: the preview, held consolidation, and rivals."""

import json

import pytest

from support import manifests
from support.fleet import QUICK, events, name_of, wait_running
from support.kubelet import now
from support.manifests import is_true, manifest, requirement
from tools.localcluster import eventually

LEASE = "karpenter-leader-election"
TYPE = "node.kubernetes.io/instance-type"
SAVING = 'tenon_consolidation_held_savings_dollars_per_hour{nodepool="default"}'


def renew(api, name, namespace, holder, renewed=None):
    spec = {"holderIdentity": holder, "leaseDurationSeconds": 15}
    lease = manifest("coordination.k8s.io/v1", "Lease", name, spec=spec)
    lease["metadata"]["namespace"] = namespace
    spec["renewTime"] = renewed or now("%S.%f")
    api.apply(lease)


def pool(*types, after):
    on_demand = requirement("karpenter.sh/capacity-type", "In", "on-demand")
    rules = {"consolidateAfter": after, "budgets": [{"nodes": "1"}]}
    return manifests.node_pool(
        requirements=[requirement(TYPE, "In", *types), on_demand], disruption=rules
    )


def test_karpenters_nodes_are_repacked_only_once_allowed(cluster, start_confined, run_tenon):
    api = cluster.api
    tenon = start_confined()
    app = manifests.deployment(replicas=2, cpu="2500m")
    api.apply_all(manifests.ec2_node_class(), pool("m5.xlarge", after="0s"), app)
    wait_running(tenon, api, "web", 2)
    assert tenon.stop() == 0
    assert tenon.wait() == 0
    for name in map(name_of, api.list("NodeClaim")):
        api.patch("NodeClaim", name, {"metadata": {"annotations": {"tenon.sh/seats": None}}})
    api.apply(pool("m5.xlarge", "c5a.xlarge", after="0s"))
    tenon = start_confined("--validation-delay", "1s")

    # Both nodes count, although the budget lets one go at a time.
    saving = pytest.approx(2 * (0.192 - 0.154))
    tenon.eventually(lambda: tenon.metrics().get(SAVING) == saving, "the saving")
    tenon.eventually(lambda: events(api, "ConsolidationHeld", "default"), "the pool's Event")
    assert "holding back consolidation" in tenon.log()
    assert "disrupting nodes" not in tenon.log()

    def preview():
        result = run_tenon("plan", "--kubeconfig", cluster.kubeconfig, "-o", "json")
        return json.loads(result.stdout).get("takeover")

    found = preview()
    assert [(x["name"], x["program"]) for x in found["leases"]] == [(LEASE, "tenon")]
    assert {phase: n for phase, n in found["claims"].items() if n} == {"initialized": 2}
    assert [entry["finding"] for entry in found["hashes"]] == ["Reproduced"] * 2
    assert found["drifting"] == found["removed"] == []
    assert found["heldBack"] == [
        {"nodePool": "default", "nodes": 2, "wouldGo": 2, "savings": saving}
    ]

    consent = {"annotations": {"tenon.sh/consolidate-adopted": "true"}}
    api.patch("NodePool", "default", {"metadata": consent})
    tenon.wait_for_log("disrupting nodes")
    tenon.eventually(lambda: SAVING not in tenon.metrics(), "the gauge to go")


def test_the_preview_names_what_would_change(cluster, run_tenon):
    api = cluster.api
    stamp = {"karpenter.sh/nodepool-hash": "1", "karpenter.sh/nodepool-hash-version": "v3"}
    own_pool = pool("m5.large", after="1h")
    own_pool["metadata"]["annotations"] = stamp
    static = manifests.node_pool("fixed", replicas=0)
    api.apply_all(manifests.ec2_node_class(), own_pool, static)
    launched = {"type": "Launched", "status": "True", "reason": "Launched", "message": ""}
    for name, kind, spec in [
        ("new", None, {}),
        ("wrong", "c5.large", {}),
        ("aged", "m5.large", {"expireAfter": "0s"}),
    ]:
        claim = manifests.node_claim(name, **spec)
        labels = {"karpenter.sh/nodepool": "default", "karpenter.sh/capacity-type": "on-demand"}
        claim["metadata"].update(labels=labels | ({TYPE: kind} if kind else {}), annotations=stamp)
        api.create(claim)
        if kind:
            status = {"providerID": name, "conditions": [launched | {"lastTransitionTime": now()}]}
            patched = api.patch("NodeClaim", name, {"status": status}, None, "status")
            assert is_true(patched, "Launched")
    renew(api, "lock", "kube-public", "karpenter-5d9c7_1")
    command = ("plan", "--kubeconfig", cluster.kubeconfig, "--now", now())

    def preview():
        return json.loads(run_tenon(*command, "-o", "json").stdout)["takeover"]

    found = preview()
    assert [(x["program"], x["active"]) for x in found["leases"]] == [("Karpenter", True)]
    assert (found["claims"]["launching"], found["claims"]["launched"]) == (1, 2)
    assert [x["finding"] for x in found["hashes"]] == ["NotReproduced", "Absent", "Absent"]
    assert [(x["node"], x["reason"]) for x in found["drifting"]] == [
        ("wrong", "RequirementsDrifted")
    ]
    assert found["removed"] == [{"node": "aged", "reason": "Expired"}]
    lease_flags = ["--leader-election-namespace=kube-public", "--leader-election-name=lock"]
    gates = "--feature-gates=StaticCapacity=true"
    assert [x["flag"] for x in found["flags"]] == [*lease_flags, gates]

    pod = manifests.pod("karpenter-5d9c7")
    pod["metadata"]["labels"] = {"app.kubernetes.io/name": "karpenter"}
    variables = {"FEATURE_GATES": "NodeRepair=true", "CLUSTER_NAME": "prod", "TOKEN": "hunter2"}
    pod["spec"]["containers"][0]["env"] = [{"name": k, "value": v} for k, v in variables.items()]
    api.create(pod)
    api.patch("Pod", name_of(pod), {"status": {"phase": "Running"}}, "default", "status")
    table = run_tenon(*command).stdout
    assert "Lease: Karpenter holds kube-public/lock." in table
    assert "--cluster-name=prod" in table
    assert "--feature-gates=NodeRepair=true" in table
    assert "hunter2" not in table


def test_it_gives_way_to_an_autoscaler_under_another_lease(api, start_tenon, start_confined):
    def outlast(tenon):
        def exited():
            renew(api, LEASE, "kube-public", "karpenter-5d9c7_1")
            return tenon.exit_status() is not None

        eventually(exited, "tenon to exit")
        assert tenon.wait() == 1
        assert f"Karpenter is active under the Lease kube-public/{LEASE}" in tenon.log()
        assert "--leader-election-namespace=kube-public" in tenon.log()

    renew(api, LEASE, "kube-public", "karpenter-5d9c7_1", "2020-01-01T00:00:00.000000Z")
    first = start_confined()
    first.wait_for_log("starting controllers")

    second = start_tenon(*QUICK, "--leader-election-name", "other", ready=False)
    assert second.wait() == 1
    assert f"another tenon is active under the Lease kube-system/{LEASE}" in second.log()
    assert not api.get("Lease", "other")

    outlast(first)
    assert not api.get("Lease", LEASE, "kube-system")["spec"]["holderIdentity"]

    renew(api, LEASE, "kube-public", "karpenter-5d9c7_1")
    unelected = start_tenon("--disable-leader-election", ready=False)
    outlast(unelected)
    assert "--disable-leader-election=false" in unelected.log()
    assert "starting controllers" not in unelected.log()
