"""The simulated cloud: its machines, their kubelets and the faults that it can be given."""

import json

import pytest

from support import manifests as m
from support.fleet import QUICK, instances
from support.sim import ready_claims, simulate, wait_for_ready_pod

TYPE = "node.kubernetes.io/instance-type"
ZONE = "topology.kubernetes.io/zone"
CAPACITY = "karpenter.sh/capacity-type"


def only(items):
    assert len(items) == 1
    return items[0]


def pool_for(*types, **options):
    return m.node_pool(requirements=[m.requirement(TYPE, "In", *types)], **options)


def test_an_ec2_class_gives_a_node_as_ec2_would(api, start_tenon):
    tenon = start_tenon(*QUICK, "--sim-spot-discount", "0.5", "--sim-zones", "eu-west-1a")
    agent = {"key": "example.com/agent", "effect": "NoSchedule"}
    pool = pool_for("c5.large", labels={"team": "a"}, template={"startupTaints": [agent]})
    selector = {ZONE: "eu-west-1a", CAPACITY: "spot"}
    api.apply_all(m.ec2_node_class(), pool, m.pod("web", nodeSelector=selector))

    pod, node = wait_for_ready_pod(tenon, api, "web")
    claim = only(tenon.eventually(lambda: ready_claims(api), "a Ready claim"))
    assert node["spec"]["providerID"] == claim["status"]["providerID"]
    assert node["metadata"]["annotations"]["tenon.sh/price"] == "0.0425"
    expected = selector | {TYPE: "c5.large", "team": "a", "beta.kubernetes.io/arch": "amd64"}
    assert expected.items() <= node["metadata"]["labels"].items()
    assert node["status"]["capacity"]["cpu"] == "2"
    assert node["status"]["allocatable"]["cpu"] == "1930m"
    assert not node["spec"].get("taints")
    container = only(pod["status"]["containerStatuses"])
    assert container["ready"] and "running" in container["state"]
    assert "nodes are simulated" in tenon.log()

    name = node["metadata"]["name"]
    lease = tenon.eventually(lambda: api.get("Lease", name, "kube-node-lease"), "the node's Lease")
    assert only(lease["metadata"]["ownerReferences"])["uid"] == node["metadata"]["uid"]

    api.patch("NodePool", "default", {"spec": {"limits": {"cpu": "0"}}})  # for no replacement
    api.delete("Node", name)
    tenon.eventually(lambda: not api.list("NodeClaim"), "the claim to go")
    assert not instances(api) and not api.list("Pod")


def test_a_kwok_class_offers_the_types_of_a_file(api, start_tenon, tmp_path):
    def offering(capacity_type, price, **fields):
        needs = [m.requirement(ZONE, "In", "moon"), m.requirement(CAPACITY, "In", capacity_type)]
        return {"Price": price, "Requirements": needs, **fields}

    box = {"name": "box", "architecture": "arm64", "operatingSystems": ["linux"]}
    box["resources"] = {"cpu": "2", "memory": "4Gi"}
    box["offerings"] = [offering("reserved", 0.01, ReservationCapacity=1), offering("spot", 0.2)]
    path = tmp_path / "types.json"
    path.write_text(json.dumps([box]))
    tenon = start_tenon(*QUICK, "--instance-types-file-path", path)
    pool = m.node_pool(
        requirements=[m.requirement(CAPACITY, "In", "reserved", "spot")],
        node_class=m.class_ref(kind="KWOKNodeClass"),
    )
    api.apply_all(m.kwok_node_class(), pool, m.pod("first"), m.pod("second"))

    nodes = [wait_for_ready_pod(tenon, api, name)[1] for name in ("first", "second")]
    assert sorted(node["metadata"]["labels"][CAPACITY] for node in nodes) == ["reserved", "spot"]
    for node in nodes:
        assert node["spec"]["providerID"] == "kwok://" + node["metadata"]["name"]
        assert node["metadata"]["labels"]["kwok.x-k8s.io/node"] == "fake"
        assert node["status"]["allocatable"] == {"cpu": "1900m", "memory": "4086Mi", "pods": "110"}


def test_a_booting_machine_outlives_tenon(api, start_tenon):
    flags = ("--disable-leader-election", "--sim-boot-time", "3s")
    first = start_tenon(*flags)
    api.apply_all(m.ec2_node_class(), pool_for("c5.large"), m.pod("web"))
    before = only(first.eventually(lambda: instances(api), "a launch"))
    first.kill()
    # As if it had died before it recorded the launch.
    unrecorded = {"status": {"providerID": None, "conditions": None}}
    api.patch("NodeClaim", before["data"]["claim"], unrecorded, subresource="status")

    second = start_tenon(*flags)
    wait_for_ready_pod(second, api, "web")
    claim = only(second.eventually(lambda: ready_claims(api), "a Ready claim"))
    assert only(instances(api)) == before
    assert only(api.list("NodeClaim"))["metadata"]["name"] == before["data"]["claim"]
    assert only(api.list("Node"))["spec"]["providerID"] == claim["status"]["providerID"]


def test_capacity_errors_fall_back_to_another_pool(api, start_tenon):
    tenon = start_tenon(*QUICK, "--sim-no-capacity", "c5.*,*/*/spot,*/us-east-1a,*/us-east-1b")
    preferred = pool_for("c5.large", name="preferred", weight=10)
    fallback = pool_for("m5.large", name="fallback")
    api.apply_all(m.ec2_node_class(), preferred, fallback)
    tenon.eventually(lambda: all(map(m.is_true, api.list("NodePool"))), "Ready pools")
    api.apply(m.pod("web"))

    wait_for_ready_pod(tenon, api, "web")
    assert only(instances(api))["data"]["offering"] == "m5.large/us-east-1c/on-demand"
    assert "simulated capacity error" in tenon.log()


def test_a_machine_that_never_joins_is_kept_until_its_claim_goes(api, start_tenon):
    tenon = start_tenon(*QUICK)
    node_class = simulate(m.ec2_node_class(), never_join="c5.large")
    stuck_pod = m.pod("stuck", nodeSelector={TYPE: "c5.large"})
    api.apply_all(node_class, pool_for("c5.large", "m5.large"), stuck_pod)
    stuck = only(tenon.eventually(lambda: instances(api), "a launch"))["data"]["claim"]

    api.apply(m.pod("web", nodeSelector={TYPE: "m5.large"}))
    wait_for_ready_pod(tenon, api, "web")
    assert len(api.list("Node")) == 1 and len(instances(api)) == 2
    claim = api.get("NodeClaim", stuck)
    assert m.is_true(claim, "Launched") and not m.is_true(claim, "Registered")

    api.delete("Pod", "stuck")
    api.delete("NodeClaim", stuck)
    tenon.eventually(lambda: not api.get("NodeClaim", stuck), "the claim to go")
    assert only(instances(api))["data"]["claim"] != stuck


def test_annotations_steer_pods_and_other_nodes_are_left_alone(api, start_tenon):
    tenon = start_tenon(*QUICK)
    other = m.manifest("v1", "Node", "other", spec={"providerID": "aws:///us-east-1a/i-1"})
    slow = m.pod("slow", cpu="100m", terminationGracePeriodSeconds=600)
    api.apply_all(other, m.pod("foreign", nodeName="other"), m.ec2_node_class(), m.node_pool())
    api.apply(simulate(slow, ready_after="Never", stop_after="Never"))
    tenon.eventually(lambda: api.get("Pod", "slow")["status"]["phase"] == "Running", "it to run")
    slow = api.get("Pod", "slow")
    assert not m.is_true(slow)

    api.delete("Pod", "slow")
    api.apply(simulate(m.pod("late", cpu="0", nodeName=slow["spec"]["nodeName"]), ready_after="1s"))
    wait_for_ready_pod(tenon, api, "late")
    api.patch("Pod", "slow", simulate({"metadata": {}}, stop_after="0s"))
    tenon.eventually(lambda: not api.get("Pod", "slow"), "it to stop")
    assert api.get("Pod", "foreign")["status"]["phase"] == "Pending"
    assert not m.is_true(api.get("Node", "other"))


def test_a_bad_annotation_makes_the_class_unready_until_it_is_mended(api, start_tenon):
    tenon = start_tenon()
    api.apply(simulate(m.ec2_node_class(), never_join_rate="2"))
    ready = tenon.eventually(lambda: m.condition(api.get("EC2NodeClass", "default"), "Ready"))
    assert ready["status"] == "False"
    assert "tenon.sh/sim-never-join-rate" in ready["message"]

    api.apply(simulate(m.ec2_node_class(), never_join_rate="0.5"))
    tenon.eventually(lambda: m.is_true(api.get("EC2NodeClass", "default")), "a Ready class")


@pytest.mark.parametrize(
    "flag", ["--sim-boot-time=-1s", "--sim-no-capacity-rate=nan", "--sim-zones=a/b"]
)
def test_a_bad_flag_is_named(cluster, start_tenon, flag):
    tenon = start_tenon(flag, ready=False)
    assert tenon.wait() == 2
    assert flag.partition("=")[0] in tenon.log()
