"""Karpenter's own CRDs and examples, unchanged."""

from support.fleet import instances, wait_running
from support.sim import ready_claims

PODS = 200


def test_inflate_scales_to_200_pods(testdata, upstream_crds, private_cluster, start_tenon):
    examples = testdata / "upstream" / "karpenter-examples"
    cluster = private_cluster(crds=[upstream_crds])
    api = cluster.api
    tenon = start_tenon(cluster=cluster)
    api.apply_all(examples / "pools/general-purpose.yaml", examples / "workloads/inflate.yaml")
    api.patch("Deployment", "inflate", {"spec": {"replicas": PODS}})

    wait_running(tenon, api, "inflate", PODS)
    tenon.eventually(lambda: len(ready_claims(api)) == len(instances(api)), "Ready claims")
    nodes = api.list("Node")
    assert len(nodes) == len(instances(api))
    assert sum(int(node["status"]["capacity"]["cpu"]) for node in nodes) < 1.5 * PODS
    for labels in (node["metadata"]["labels"] for node in nodes):
        assert labels["karpenter.sh/capacity-type"] == "on-demand"
        assert labels["kubernetes.io/arch"] == "amd64"
        assert labels["karpenter.k8s.aws/instance-category"] in {"c", "m", "r"}
        assert int(labels["karpenter.k8s.aws/instance-generation"]) > 2
        assert labels["karpenter.k8s.aws/instance-tenancy"] == "default"
