"""Tenants that come and go, and share no name, label, selector, image or resource."""

from collections.abc import Iterator
from contextlib import suppress

from bench.workloads import HOSTNAME, ZONE, constrain, manifest, pod_template, workload
from tools.demo import MANIFESTS
from tools.localcluster import Api, ApiError, Object, load_manifests

SHARERS = 6  # of a namespace and a node class
# What happens to a tenant at which age, in steps.
SHRINKS, IS_UPSET, LEAVES, IS_SWEPT = 3, 5, 9, 11
REPLICAS = 10
POOL, NODE_CLASS = load_manifests(MANIFESTS[0])


def namespace_of(number: int) -> str:
    return f"space-{number // SHARERS}"


def class_of(number: int) -> str:
    return f"class-{number // SHARERS}"


class Tenant:
    """A NodePool of its own, and workloads that run on it or can run nowhere."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.name = f"tenant-{number}"
        self.namespace = namespace_of(number)
        self.key = f"example.com/{self.name}"

    def machines(self) -> list[Object]:
        claim = POOL["spec"]["template"]["spec"]
        claim = claim | {
            "nodeClassRef": claim["nodeClassRef"] | {"name": class_of(self.number)},
            "taints": [{"key": self.key, "effect": "NoSchedule"}],
        }
        template = {"metadata": {"labels": {self.key: self.name}}, "spec": claim}
        overlay = {
            "requirements": [
                self._one_of("karpenter.sh/nodepool", self.name),
                self._one_of("karpenter.k8s.aws/instance-family", "m5"),
            ],
            "capacity": {f"{self.key}-device": "16"},
        }
        spec = POOL["spec"] | {"template": template}
        return [
            manifest("karpenter.sh/v1alpha1", "NodeOverlay", self.name, spec=overlay),
            manifest("karpenter.sh/v1", "NodePool", self.name, spec=spec),
        ]

    def workloads(self) -> list[Object]:
        extra = (self._daemon, self._stateful, self._buffer)[self.number % 3]
        items = [*self._web(), self._stuck(), *extra()]
        for item in items:
            item["metadata"]["namespace"] = self.namespace
        return items

    def shrink(self, api: Api) -> None:
        api.patch("Deployment", self.name, {"spec": {"replicas": 2}}, self.namespace)

    def upset(self, api: Api) -> None:
        """Its pool drifts, or its machines are interrupted, or nothing happens."""
        if self.number % 4 == 0:
            template = {"metadata": {"labels": {f"{self.key}-edition": "2"}}}
            api.patch("NodePool", self.name, {"spec": {"template": template}})
        elif self.number % 4 == 2:
            notice = {"metadata": {"annotations": {"tenon.sh/sim-interrupt": "spot_interrupted"}}}
            for node in api.list("Node", labelSelector=self.key, resourceVersion="0"):
                with suppress(ApiError):  # it may have gone meanwhile
                    api.patch("Node", node["metadata"]["name"], notice)

    def _one_of(self, key: str, value: str) -> Object:
        return {"key": key, "operator": "In", "values": [value]}

    def _template(self, app: str, cpu_milli: int) -> Object:
        template = pod_template(app, cpu_milli, 100 + self.number % 1000)
        template["metadata"]["labels"][self.key] = app
        template["spec"]["containers"][0]["image"] = f"example.com/{app}:{self.number}"
        template["spec"] |= {
            "nodeSelector": {self.key: self.name},
            "tolerations": [{"key": self.key, "operator": "Exists"}],
            "terminationGracePeriodSeconds": 1,
        }
        return template

    def _web(self) -> Iterator[Object]:
        template = self._template(self.name, 250)
        constrain(template, (0, 1, 3)[self.number % 3])
        selector = {"matchLabels": {self.key: self.name}}
        term = {
            "weight": 1,
            "podAffinityTerm": {"topologyKey": HOSTNAME, "labelSelector": selector},
        }
        if self.number % 7 == 0:
            apart = {"preferredDuringSchedulingIgnoredDuringExecution": [term]}
            template["spec"].setdefault("affinity", {})["podAntiAffinity"] = apart
        device = {f"{self.key}-device": "1"}
        template["spec"]["containers"][0]["resources"]["limits"] = device
        yield workload("Deployment", self.name, template, replicas=REPLICAS)
        budget = {"selector": selector, "maxUnavailable": 1}
        yield manifest("policy/v1", "PodDisruptionBudget", self.name, spec=budget)

    def _stuck(self) -> Object:
        """No pool has its resource, and no node its topology key."""
        template = self._template(f"{self.name}-stuck", 100)
        constrain(template, 1)
        template["spec"]["topologySpreadConstraints"][0]["topologyKey"] = f"{self.key}-rack"
        template["spec"]["containers"][0]["resources"]["limits"] = {f"{self.key}-missing": "1"}
        pod = manifest("v1", "Pod", f"{self.name}-stuck", spec=template["spec"])
        pod["metadata"] |= template["metadata"]
        return pod

    def _daemon(self) -> Iterator[Object]:
        name = f"{self.name}-agent"
        yield workload("DaemonSet", name, self._template(name, 50))

    def _stateful(self) -> Iterator[Object]:
        name = f"{self.name}-data"
        disk = {"accessModes": ["ReadWriteOnce"], "storageClassName": name}
        size = {"storage": "1Gi"}
        place = {"nodeSelectorTerms": [{"matchExpressions": [self._one_of(ZONE, "us-east-1a")]}]}
        volume = disk | {
            "capacity": size,
            "csi": {"driver": f"{name}.example.com", "volumeHandle": name},
            "nodeAffinity": {"required": place},
        }
        claim = disk | {"resources": {"requests": size}, "volumeName": name}
        spec = self._template(name, 100)["spec"]
        spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
        yield manifest("storage.k8s.io/v1", "StorageClass", name, provisioner=f"{name}.example.com")
        yield manifest("v1", "PersistentVolume", name, spec=volume)
        yield manifest("v1", "PersistentVolumeClaim", name, spec=claim)
        yield manifest("v1", "Pod", name, spec=spec)

    def _buffer(self) -> Iterator[Object]:
        target = {"apiGroup": "apps", "kind": "Deployment", "name": self.name}
        spec = {"scalableRef": target, "replicas": 1}
        yield manifest("autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", self.name, spec=spec)


def shared_objects(number: int) -> list[Object]:
    """The namespace and the node class of which this tenant is the first user."""
    space = manifest("v1", "Namespace", namespace_of(number))
    node_class = NODE_CLASS | {"metadata": {"name": class_of(number)}}
    return [space, node_class] if number % SHARERS == 0 else []


def remove(api: Api, items: list[Object]) -> None:
    for item in items:
        metadata = item["metadata"]
        api.delete(item["kind"], metadata["name"], metadata.get("namespace", "default"))


def step(api: Api, number: int) -> None:
    """Tenant `number` arrives, and the earlier ones grow older."""
    newcomer = Tenant(number)
    api.apply_all(*shared_objects(number), *newcomer.machines(), *newcomer.workloads())
    if number >= SHRINKS:
        Tenant(number - SHRINKS).shrink(api)
    if number >= IS_UPSET:
        Tenant(number - IS_UPSET).upset(api)
    if number >= LEAVES:
        remove(api, Tenant(number - LEAVES).workloads())
    if number >= IS_SWEPT:
        remove(api, Tenant(number - IS_SWEPT).machines())
    if (first := number - IS_SWEPT - SHARERS) >= 0:
        remove(api, shared_objects(first))
