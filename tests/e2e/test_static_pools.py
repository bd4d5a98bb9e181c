"""A static pool through its life, resized by the scale subresource."""

from support.fleet import QUICK, name_of, wait_running
from support.manifests import deployment, ec2_node_class, is_true, node_pool, requirement

TYPE = "node.kubernetes.io/instance-type"


def selling(kind):
    return [requirement(TYPE, "In", kind)]


def test_a_static_pool_scales_and_drifts(api, start_tenon):
    tenon = start_tenon(*QUICK, "--feature-gates", "StaticCapacity=true")

    def scale(replicas):
        patch = {"spec": {"replicas": replicas}}
        return api.patch("NodePool", "default", patch, subresource="scale")

    def settles(*kinds):
        def settled():
            claims = api.list("NodeClaim")
            found = [claim["metadata"]["labels"].get(TYPE) for claim in claims]
            counted = api.get("NodePool", "default").get("status", {}).get("nodes", 0)
            return found == list(kinds) and all(map(is_true, claims)) and counted == len(kinds)

        tenon.eventually(settled, f"the nodes {kinds}")

    pool = node_pool(requirements=selling("c5.large"), replicas=3, limits={"nodes": 3})
    api.apply_all(ec2_node_class(), pool)
    settles("c5.large", "c5.large", "c5.large")
    api.apply(deployment())
    (pod,) = wait_running(tenon, api, "web", 1)

    assert scale(1)["status"]["replicas"] == 3
    settles("c5.large")
    assert [name_of(node) for node in api.list("Node")] == [pod["spec"]["nodeName"]]

    template = {"spec": {"requirements": selling("m5.large")}}
    api.patch("NodePool", "default", {"spec": {"template": template}})
    settles("m5.large")
    wait_running(tenon, api, "web", 1)
