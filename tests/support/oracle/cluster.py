"""Reads manifests into the nodes and pods that the rules work on."""

from collections import defaultdict

from support.oracle.rules import Node, Pod, amounts


class Cluster:
    """Objects of one kind must differ in name, whatever their namespaces."""

    def __init__(self, objects):
        self.objects = objects
        self._by_kind = defaultdict(dict)
        for item in objects:
            self._by_kind[item["kind"]][item["metadata"]["name"]] = item
        self.pools = self.named("NodePool")
        self.nodes = {name: self._node(name, item) for name, item in self.named("Node").items()}
        self.daemons = [self._daemon(item) for item in self.of_kind("DaemonSet")]
        pods = [self._pod(item) for item in self.of_kind("Pod")]
        self.pending = {pod.name: pod for pod in pods if "nodeName" not in pod.spec}
        self.bound = [(p, self.nodes[p.spec["nodeName"]]) for p in pods if "nodeName" in p.spec]

    def of_kind(self, kind):
        return list(self.named(kind).values())

    def named(self, kind):
        return self._by_kind[kind]

    def daemons_on(self, node):
        return [pod for pod in self.daemons if pod.accepts(node) and pod.tolerates(node)]

    def residents(self, nodes):
        """(pod, node) for what is there before any pending pod. DaemonSets come first."""
        return self.bound + [(pod, node) for node in nodes for pod in self.daemons_on(node)]

    def _node(self, name, item):
        limits = self.named("CSINode").get(name)
        return Node(
            name,
            item["metadata"]["labels"],
            item["spec"].get("taints", []),
            amounts(item["status"]["allocatable"]),
            limits["spec"]["drivers"][0]["allocatable"]["count"] if limits else float("inf"),
        )

    def _daemon(self, item):
        template = item["spec"]["template"]
        return self._pod(template | {"metadata": item["metadata"] | template["metadata"]})

    def _pod(self, item):
        name = item["metadata"]["namespace"]
        labels = self.named("Namespace").get(name, {}).get("metadata", {}).get("labels", {})
        volumes = [self._volume_terms(volume) for volume in item["spec"].get("volumes", [])]
        return Pod(item, labels | {"kubernetes.io/metadata.name": name}, volumes)

    def _volume_terms(self, volume):
        name = volume["persistentVolumeClaim"]["claimName"]
        claim = self.named("PersistentVolumeClaim")[name]["spec"]
        if "volumeName" in claim:
            spec = self.named("PersistentVolume")[claim["volumeName"]]["spec"]
            return spec["nodeAffinity"]["required"]["nodeSelectorTerms"]
        storage_class = self.named("StorageClass")[claim["storageClassName"]]
        return [
            {"matchExpressions": [e | {"operator": "In"} for e in term["matchLabelExpressions"]]}
            for term in storage_class.get("allowedTopologies", [])
        ]
