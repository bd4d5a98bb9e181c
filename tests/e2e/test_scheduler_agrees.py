"""The real kube-scheduler accepts each pod of a random cluster on the node planned for it.

A pod is held to its node by requesting a resource that only that node has. Unlike a selector,
this does not change which nodes a spread constraint counts.
"""

from copy import deepcopy

from support.oracle.cluster import Cluster
from support.oracle.generate import (
    FEATURES,
    NAMESPACES,
    attach_limit,
    named,
    random_cluster,
    ready_node,
)
from support.oracle.planning import plan_of, seeds
from support.oracle.validate import binding_order, validate
from tools.localcluster import eventually

# No provisioner runs here.
BOUND_VOLUMES_ONLY = [feature for feature in FEATURES if feature != "unbound volumes"]
STORAGE = ["PersistentVolume", "PersistentVolumeClaim"]


def seat(node):
    return f"example.com/seat-on-{node.name}"


def add_node(api, node):
    api.create(ready_node(node.name, node.labels, [], node.allocatable | {seat(node): 1000}))
    # This also removes the not-ready taint that admission adds.
    api.patch("Node", node.name, {"spec": {"taints": node.taints}})
    if node.most_volumes < float("inf"):
        api.create(attach_limit(node.name, node.most_volumes))


def add_pod(api, pod, name, **fields):
    metadata = {"namespace": pod.namespace, "labels": pod.labels}
    api.create(named("v1", "Pod", name, metadata, spec=pod.spec | fields))
    if pod.terminating:
        api.delete("Pod", name, pod.namespace)


def schedule(api, pod, node, seed):
    name = pod.manifest["metadata"]["name"]
    containers = deepcopy(pod.spec["containers"])
    containers[0]["resources"].setdefault("limits", {})[seat(node)] = "1"
    add_pod(api, pod, name, containers=containers)

    def is_bound():
        found = api.get("Pod", name, pod.namespace)
        assert found["spec"].get("nodeName") == node.name, found["status"].get("conditions")
        return True

    eventually(is_bound, f"{pod.name} of seed {seed} to be bound to {node.name}")


def clear(api):
    for kind in ["Pod", "CSINode", "Node", *STORAGE, "StorageClass", "RuntimeClass"]:
        for metadata in (item["metadata"] for item in api.list(kind)):
            namespace = metadata.get("namespace")
            if metadata.get("finalizers"):
                api.patch(kind, metadata["name"], {"metadata": {"finalizers": None}}, namespace)
            api.delete(kind, metadata["name"], namespace, gracePeriodSeconds="0")


def test_each_pod_is_accepted_on_its_planned_node(private_cluster, run_tenon):
    api = private_cluster(controller_manager=False).api
    for name, labels in NAMESPACES.items():
        api.apply(named("v1", "Namespace", name, {"labels": labels}))
        api.apply(named("v1", "ServiceAccount", "default", {"namespace": name}))
    accepted = 0
    for seed in seeds(12):
        cluster = Cluster(random_cluster(seed, BOUND_VOLUMES_ONLY))
        plan = validate(cluster, plan_of(run_tenon, cluster.objects))
        nodes = plan.nodes()
        for kind in ["StorageClass", "RuntimeClass", *STORAGE]:
            api.apply_all(*cluster.of_kind(kind))
        for node in nodes:
            add_node(api, node)
        for index, (pod, node) in enumerate(cluster.residents(nodes)):
            add_pod(api, pod, f"resident-{index}", nodeName=node.name)
        for pod, node in binding_order(plan, nodes):
            schedule(api, pod, node, seed)
            accepted += 1
        clear(api)
    print(f"{accepted} pods accepted")
    assert accepted
