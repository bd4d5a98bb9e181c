"""tenon through an outage, a change of leader and an incomplete installation."""

from support import manifests as m
from support.fleet import QUICK, instances
from support.sim import wait_for_ready_pod
from tools.localcluster import load_manifests
from tools.localcluster.cluster import TENON_CRDS

TYPE = "node.kubernetes.io/instance-type"
RBAC = "rbac.authorization.k8s.io"


def run_pod_on_new_node(tenon, api, instance_type):
    api.apply(m.pod(instance_type, nodeSelector={TYPE: instance_type}))
    wait_for_ready_pod(tenon, api, instance_type)


def launched_types(api):
    return sorted(record["data"]["offering"].split("/")[0] for record in instances(api))


def lease_holder(api):
    leases = api.list("Lease", fieldSelector="metadata.name=karpenter-leader-election")
    return leases and leases[0]["spec"].get("holderIdentity")


def test_work_resumes_after_the_api_server_restarts(cluster, api, start_tenon):
    # A leader would rightly exit if a busy machine made the restart outlast its lease.
    tenon = start_tenon(*QUICK, "--disable-leader-election")
    api.apply_all(m.ec2_node_class(), m.node_pool())
    run_pod_on_new_node(tenon, api, "c5.large")

    cluster.restart_api_server()
    run_pod_on_new_node(tenon, api, "m5.large")
    assert launched_types(api) == ["c5.large", "m5.large"]
    assert tenon.probe("/healthz") == tenon.probe("/readyz") == 200


def test_a_leader_hands_over_to_a_standby(api, start_tenon):
    leader = start_tenon(*QUICK)
    identity = leader.eventually(lambda: lease_holder(api), "a leader")
    standby = start_tenon(*QUICK)
    api.apply_all(m.ec2_node_class(), m.node_pool())
    run_pod_on_new_node(leader, api, "c5.large")
    assert lease_holder(api) == identity
    assert "nodes are simulated" not in standby.log()

    assert leader.stop() == 0
    assert lease_holder(api) != identity, "the lease was left to run out"
    run_pod_on_new_node(standby, api, "m5.large")
    api.apply(m.pod("on-the-old-node", cpu="100m", nodeSelector={TYPE: "c5.large"}))
    wait_for_ready_pod(standby, api, "on-the-old-node")
    assert launched_types(api) == ["c5.large", "m5.large"]


def test_a_leader_that_loses_its_lease_exits_with_status_1(api, start_tenon):
    tenon = start_tenon("--leader-election-namespace", "default")
    tenon.eventually(lambda: lease_holder(api), "a leader")
    usurper = {"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}}
    api.patch("Lease", "karpenter-leader-election", usurper)
    assert tenon.wait() == 1
    assert lease_holder(api) == "another"
    api.delete("Lease", "karpenter-leader-election")


def test_a_missing_crd_is_named_and_awaited(private_cluster, start_tenon):
    crds = {crd["spec"]["names"]["kind"]: crd for crd in load_manifests(TENON_CRDS)}
    cluster = private_cluster(crds=[], controller_manager=False, scheduler=False)
    cluster.install_crds(crds["NodePool"], crds["KWOKNodeClass"])
    tenon = start_tenon(*QUICK, cluster=cluster, ready=False)
    tenon.wait_for_log(r"(?i)nodeclaims\.karpenter\.sh.*install")
    assert tenon.probe("/readyz") != 200

    # One kind of class is enough.
    cluster.install_crds(crds["NodeClaim"])
    tenon.wait_ready()
    claim = m.node_claim("own", nodeClassRef=m.class_ref(kind="KWOKNodeClass"))
    cluster.api.apply(m.kwok_node_class())
    cluster.api.apply(m.node_pool(node_class=claim["spec"]["nodeClassRef"]))
    tenon.eventually(lambda: m.is_true(cluster.api.get("NodePool", "default")), "a Ready pool")
    cluster.api.apply(claim)
    tenon.eventually(lambda: cluster.api.list("Node"), "a node")


def test_a_denied_permission_is_named_and_awaited(cluster, api, start_tenon):
    tenon = start_tenon(kubeconfig=cluster.user_kubeconfig("newcomer"), ready=False)
    tenon.wait_for_log(r"(?i)pods.*grant|grant.*pods")
    assert tenon.probe("/readyz") != 200

    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"}
    subjects = [{"apiGroup": RBAC, "kind": "User", "name": "newcomer"}]
    api.apply(m.manifest(f"{RBAC}/v1", "ClusterRoleBinding", "t", roleRef=role, subjects=subjects))
    tenon.wait_ready()
