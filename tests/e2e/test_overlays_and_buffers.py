"""NodeOverlays and CapacityBuffers on the real API server."""

import json

from support import fleet
from support.gated import FUSE, GATES, asking, buffer, overlay, template
from support.manifests import deployment, ec2_node_class, is_true
from support.scheduling import TYPE, one_of, pool
from tools.localcluster.cluster import TENON_CRDS


def reasons(api, kind, name):
    conditions = api.get(kind, name).get("status", {}).get("conditions", [])
    return {found["type"]: found["reason"] for found in conditions}


def look(run_tenon, cluster):
    """The live cluster's plan, which its snapshot must give too."""
    env = {"KUBECONFIG": str(cluster.kubeconfig)}
    snapshot = run_tenon("snapshot", env=env).stdout
    live = json.loads(run_tenon("plan", "-o", "json", *GATES, env=env).stdout)
    saved = json.loads(run_tenon("plan", "-o", "json", *GATES, "-f", "-", stdin=snapshot).stdout)
    assert live | {"solveSeconds": 0} == saved | {"solveSeconds": 0}
    return live, run_tenon("plan", env=env).stderr


def test_overlays_decide_a_launch(api, cluster, start_confined, run_tenon):
    api.apply_all(
        ec2_node_class(),
        pool(one_of(TYPE, "c5.large", "m5.large")),
        overlay("deal", one_of(TYPE, "m5.large"), priceAdjustment="-50%"),
        overlay("clash", price="1"),
        overlay("fuse", capacity={FUSE: 2}),
        asking(deployment(replicas=2, cpu="100m"), FUSE, 1),
    )
    tenon = start_confined("--feature-gates", "NodeOverlay=true", "--spread-replicas=false")
    fleet.wait_running(tenon, api, "web", 2)
    (claim,) = api.list("NodeClaim")
    assert claim["metadata"]["labels"][TYPE] == "m5.large"
    assert claim["status"]["allocatable"][FUSE] == "2"
    for what in ("price", "capacity"):
        assert claim["metadata"]["annotations"][f"karpenter.sh/{what}-overlay-applied"] == "true"
    tenon.eventually(lambda: is_true(api.get("NodeOverlay", "deal")))
    tenon.eventually(
        lambda: reasons(api, "NodeOverlay", "clash").get("ValidationSucceeded") == "Conflict"
    )

    plan, warnings = look(run_tenon, cluster)
    assert plan["cost"]["current"] == 0.048
    assert "NodeOverlay deal: left out, because its feature gate is off" in warnings


def test_buffers_keep_room(api, cluster, start_confined, run_tenon):
    app = deployment(replicas=1, cpu="1500m")
    api.apply_all(ec2_node_class(), pool(one_of(TYPE, "c5.large")), app, template(cpu="100m"))
    api.apply_all(buffer("share", of=app, percentage=100), buffer("fixed", replicas=1))
    tenon = start_confined("--feature-gates", "CapacityBuffer=true")

    def kept(name):
        return is_true(api.get("CapacityBuffer", name), "Provisioning")

    fleet.wait_running(tenon, api, "web", 1)
    tenon.eventually(lambda: len(api.list("Node")) == 2 and kept("share") and kept("fixed"))
    status = api.get("CapacityBuffer", "fixed")["status"]
    assert (status["replicas"], status["podTemplateRef"]) == (1, {"name": "shape"})
    assert status["provisioningStrategy"] == "buffer.x-k8s.io/active-capacity"
    assert len(api.list("Pod")) == 1
    nominees = {event["involvedObject"]["name"][:4] for event in fleet.events(api, "Nominated")}
    assert nominees <= {"web-"}

    plan, _ = look(run_tenon, cluster)
    assert [found["onExistingNodes"] for found in plan["capacityBuffers"]] == [1, 1]

    # A buffer from a file finds its workload in the cluster.
    more = json.dumps(buffer("share", of=app, percentage=300))
    flags = ("--live", "-f", "-", "-o", "json", "--kubeconfig", str(cluster.kubeconfig))
    edited = json.loads(run_tenon("plan", *flags, *GATES, stdin=more).stdout)
    assert [(c["pods"], c["bufferPods"]) for c in edited["nodeClaims"]] == [([], 1)] * 2

    api.delete("PodTemplate", "shape")
    tenon.eventually(
        lambda: (
            reasons(api, "CapacityBuffer", "fixed")
            == {
                "ReadyForProvisioning": "PodTemplateNotFound",
                "Provisioning": "NotReadyForProvisioning",
            }
        )
    )
    assert "podTemplateRef" not in api.get("CapacityBuffer", "fixed")["status"]


def test_nothing_launches_while_a_gates_crd_is_missing(private_cluster, start_tenon):
    late = [TENON_CRDS / "nodeoverlays.yaml", TENON_CRDS / "capacitybuffers.yaml"]
    cluster = private_cluster(crds=sorted(set(TENON_CRDS.iterdir()) - set(late)))
    cluster.api.apply_all(ec2_node_class(), pool(), deployment())
    tenon = start_tenon(*GATES, cluster=cluster, ready=False)
    tenon.wait_for_log(r"nodeoverlays\.karpenter\.sh.*install")
    tenon.wait_for_log(r"capacitybuffers\.autoscaling\.x-k8s\.io.*install")
    assert tenon.probe("/readyz") != 200
    assert not cluster.api.list("NodeClaim")

    cluster.install_crds(*late)
    fleet.only_claim(tenon, cluster.api)
