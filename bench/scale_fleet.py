"""A seeded cluster of full nodes, each with a NodeClaim and 30 pods.

Every node has the same slots of CPU, and a workload takes one slot on a run of nodes. So nothing
can be consolidated, spreads and anti-affinities hold, and no two nodes have the same pods.
"""

import json
import random
from collections.abc import Iterator
from dataclasses import dataclass

from bench import scale_objects as make
from bench.scale_objects import EBS, HOSTNAME, ZONE, digest, owned_by, stored, uid_of
from tools.localcluster import Object

CLUSTER = "test"
REGION = "us-west-2"
ZONES = [REGION + letter for letter in "abc"]
ZONE_IDS = ["usw2-az2", "usw2-az1", "usw2-az3"]
POOLS = [f"pool-{index}" for index in range(5)]
TYPE = "m5.2xlarge"
TYPE_LABEL = "node.kubernetes.io/instance-type"
CLASS = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
MACHINE = {
    "capacity": {"cpu": "8", "ephemeral-storage": "20Gi", "memory": "31500Mi", "pods": "58"},
    "allocatable": {"cpu": "7910m", "ephemeral-storage": "17Gi", "memory": "30500Mi", "pods": "58"},
}
DAEMONS = {"aws-node": 50, "kube-proxy": 100, "ebs-csi-node": 50, "log-agent": 100}
SLOTS = (
    [("Deployment", cpu) for cpu in [100] * 8 + [200] * 6 + [250] * 2 + [500] * 6]
    + [("Job", 250)] * 2
    + [("StatefulSet", 800)] * 2
)
PODS_PER_NODE = len(DAEMONS) + len(SLOTS)
REPLICAS = (2, 3, 3, 6, 6, 9, 12, 18, 30, 60, 150)
NODES_PER_NAMESPACE = 25
MOST_IMAGES = 50  # that a kubelet reports
SOFT = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway"}


@dataclass(frozen=True)
class Item:
    """An object as JSON."""

    kind: str
    namespace: str
    name: str
    text: bytes
    node: str = ""  # a running pod's


def render(manifest: Object) -> Item:
    metadata = manifest["metadata"]
    text = json.dumps(manifest, separators=(",", ":")).encode()
    return Item(manifest["kind"], metadata.get("namespace", ""), metadata["name"], text)


def address(index: int, network: int = 10) -> str:
    return f"{network}.{index >> 16}.{index >> 8 & 255}.{index & 255}"


def node_name(index: int) -> str:
    return f"ip-{address(index).replace('.', '-')}.{REGION}.compute.internal"


def zone_of(index: int) -> str:
    return ZONES[index % len(ZONES)]


def pool_of(index: int) -> str:
    return POOLS[index % len(POOLS)]


def claim_name(index: int) -> str:
    return f"{pool_of(index)}-{digest(str(index), 8)}"


def instance_id(index: int) -> str:
    return f"i-{digest(node_name(index), 17)}"


def provider_id(index: int) -> str:
    return f"aws:///{zone_of(index)}/{instance_id(index)}"


def one_of(key: str, *values: str) -> Object:
    return {"key": key, "operator": "In", "values": list(values)}


def claim_spec() -> Object:
    families = ("m5", "m5d", "m6i", "r5", "r6i")
    types = [f"{family}.{size}" for family in families for size in ("large", "xlarge", "2xlarge")]
    requirements = [one_of(TYPE_LABEL, *types), one_of("karpenter.sh/capacity-type", "on-demand")]
    return {"nodeClassRef": CLASS, "requirements": requirements, "expireAfter": "Never"}


def pools_and_class() -> Iterator[Object]:
    ours = [{"tags": {"karpenter.sh/discovery": CLUSTER}}]
    spec = {"role": "node", "subnetSelectorTerms": ours, "securityGroupSelectorTerms": ours}
    spec |= {"amiSelectorTerms": [{"alias": "al2023@latest"}]}
    yield stored("karpenter.k8s.aws/v1", "EC2NodeClass", {"name": CLASS["name"]}, spec=spec)
    disruption = {"consolidationPolicy": "WhenEmptyOrUnderutilized", "consolidateAfter": "0s"}
    for name in POOLS:
        pool = {"template": {"spec": claim_spec()}, "disruption": disruption}
        yield stored("karpenter.sh/v1", "NodePool", {"name": name}, spec=pool)


@dataclass(frozen=True)
class Stamps:
    """What the claims must carry so as not to count as drifted."""

    image_id: str
    by_pool: dict[str, dict[str, str]]


def node_labels(index: int) -> Object:
    zone = zone_of(index)
    traits = {"category": "m", "family": "m5", "generation": "5", "size": "2xlarge", "cpu": "8"}
    traits |= {"memory": "32768", "hypervisor": "nitro", "cpu-manufacturer": "intel"}
    traits |= {"network-bandwidth": "2500", "ebs-bandwidth": "2880"}
    return {f"karpenter.k8s.aws/instance-{key}": value for key, value in traits.items()} | {
        TYPE_LABEL: TYPE,
        ZONE: zone,
        "topology.k8s.aws/zone-id": ZONE_IDS[index % len(ZONES)],
        "topology.kubernetes.io/region": REGION,
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
        "karpenter.sh/capacity-type": "on-demand",
        "karpenter.sh/nodepool": pool_of(index),
        "karpenter.k8s.aws/ec2nodeclass": CLASS["name"],
    }


def machine_objects(index: int, stamps: Stamps, images: list[str]) -> Iterator[Object]:
    name, labels = node_name(index), node_labels(index)
    notes = stamps.by_pool[pool_of(index)]
    shared = {"annotations": notes, "finalizers": ["karpenter.sh/termination"]}
    seats = ",".join(f"{digest(f'{name}/{slot}', 16)}=1" for slot in range(len(SLOTS)))
    steps = ["Launched", "Registered", "Initialized", "ConsistentStateFound", "Consolidatable"]
    claim = stored(
        "karpenter.sh/v1",
        "NodeClaim",
        {"name": claim_name(index), "labels": labels}
        | shared
        | {"annotations": notes | {"tenon.sh/seats": seats}},
        spec=claim_spec() | {"resources": {"requests": {"cpu": "7900m", "pods": "30"}}},
        status=MACHINE
        | {"nodeName": name, "providerID": provider_id(index), "imageID": stamps.image_id}
        | {"lastPodEventTime": "2025-01-06T10:00:00Z"}
        | {
            "conditions": [
                make.condition(step, reason=step, message="", observedGeneration=1)
                for step in [*steps, "Ready"]
            ]
        },
    )
    yield claim
    labels = labels | {
        HOSTNAME: name,
        "karpenter.sh/registered": "true",
        "karpenter.sh/initialized": "true",
        "beta.kubernetes.io/arch": "amd64",
        "beta.kubernetes.io/os": "linux",
        "beta.kubernetes.io/instance-type": TYPE,
        "failure-domain.beta.kubernetes.io/region": REGION,
        "failure-domain.beta.kubernetes.io/zone": zone_of(index),
        f"topology.{EBS}/zone": zone_of(index),
    }
    yield stored(
        "v1",
        "Node",
        {"name": name, "labels": labels, "ownerReferences": owned_by(claim)} | shared,
        spec={"providerID": provider_id(index)},
        status=make.node_status(name, address(index), MACHINE, images),
    )
    driver = {"name": EBS, "nodeID": instance_id(index), "allocatable": {"count": 25}}
    yield stored("storage.k8s.io/v1", "CSINode", {"name": name}, spec={"drivers": [driver]})


def workload(kind: str, namespace: str, name: str, template: Object, **spec: object) -> Object:
    labels = template["metadata"]["labels"]
    spec |= {"selector": {"matchLabels": labels}, "template": template}
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return stored("batch/v1" if kind == "Job" else "apps/v1", kind, metadata, spec=spec)


def placement(rng: random.Random, app: str) -> Object:
    """A fifth each are spread by zone, kept apart softly, kept apart strictly, or selective."""
    own = {"labelSelector": {"matchLabels": {"app.kubernetes.io/name": app}}}
    apart = own | {"topologyKey": HOSTNAME}
    strict = {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}
    wish = {"weight": 100, "podAffinityTerm": apart}
    soft = {"preferredDuringSchedulingIgnoredDuringExecution": [wish]}
    choices: list[Object] = [
        {},
        {"topologySpreadConstraints": [SOFT | own | {"whenUnsatisfiable": "DoNotSchedule"}]},
        {"affinity": {"podAntiAffinity": soft}, "topologySpreadConstraints": [SOFT | own]},
        {"affinity": {"podAntiAffinity": strict}},
        {"nodeSelector": {"kubernetes.io/arch": "amd64"}},
    ]
    return rng.choice(choices)


def budget(namespace: str, app: str, replicas: int) -> Object:
    allowed = max(1, replicas // 4)
    spec = {"maxUnavailable": allowed, "selector": {"matchLabels": {"app.kubernetes.io/name": app}}}
    status = {"observedGeneration": 1, "disruptionsAllowed": allowed, "expectedPods": replicas}
    status |= {"currentHealthy": replicas, "desiredHealthy": replicas - allowed}
    metadata = {"name": app, "namespace": namespace}
    return stored("policy/v1", "PodDisruptionBudget", metadata, spec=spec, status=status)


def deployment_objects(namespace: str, app: str, template: Object, replicas: int) -> list[Object]:
    """The last is the ReplicaSet that has the pods; two older ones have none."""
    objects = [workload("Deployment", namespace, app, template, replicas=replicas)]
    for revision, count in enumerate((0, 0, replicas)):
        mark = digest(f"{app}/{revision}", 10)
        labels = template["metadata"]["labels"] | {"pod-template-hash": mark}
        marked = template | {"metadata": template["metadata"] | {"labels": labels}}
        objects.append(workload("ReplicaSet", namespace, f"{app}-{mark}", marked, replicas=count))
    return objects


class Fleet:
    def __init__(self, nodes: int, stamps: Stamps) -> None:
        self.nodes = nodes
        self.items: list[Item] = []
        self.spare: list[Item] = []  # pods that a scale-in removes: those of every third workload
        self._rng = random.Random(nodes)
        self._namespaces = [f"team-{i}" for i in range(max(1, nodes // NODES_PER_NAMESPACE))]
        self._images: list[list[str]] = [[] for _ in range(nodes)]
        self._pods = 0
        self._add(*(stored("v1", "Namespace", {"name": name}) for name in self._namespaces))
        self._add_storage()
        self._add_daemons()
        for number, (kind, cpu_milli, hosts) in enumerate(self._runs()):
            pods = self._add_workload(kind, f"{kind.lower()}-{number}", cpu_milli, hosts)
            self.spare += pods if number % 3 == 0 else []
        for index in range(nodes):
            # Kubelets also report images that are no longer in use.
            images = dict.fromkeys(self._images[index] + self._images[index // 2])
            self._add(*machine_objects(index, stamps, list(images)[:MOST_IMAGES]))

    def burst(self) -> list[Item]:
        """Pending pods, a fiftieth as many as run, in Deployments of 50."""
        pods = []
        for number in range(max(1, self.nodes * PODS_PER_NODE // 2500)):
            app = f"burst-{number}"
            containers = [make.container(app, 100 * (1 + number % 5), 256)]
            template = make.pod_template(app, containers, **placement(self._rng, app))
            owner = deployment_objects(self._namespaces[0], app, template, 50)[-1]
            form = render(make.pod_form(owner, {}, pending=True))
            pods += [self._fill(form, f"{app}-{index}", 0, index) for index in range(50)]
        return pods

    def _add(self, *manifests: Object) -> None:
        self.items += map(render, manifests)

    def _add_storage(self) -> None:
        storage_class = stored("storage.k8s.io/v1", "StorageClass", {"name": "gp3"})
        self._add(storage_class | {"provisioner": EBS, "volumeBindingMode": "WaitForFirstConsumer"})
        self._add(stored("storage.k8s.io/v1", "CSIDriver", {"name": EBS}, spec={}))

    def _runs(self) -> Iterator[tuple[str, int, range]]:
        for kind, cpu_milli in SLOTS:
            first = 0
            while first < self.nodes:
                end = min(first + self._rng.choice(REPLICAS), self.nodes)
                yield kind, cpu_milli, range(first, end)
                first = end

    def _fill(self, form: Item, name: str, host: int, ordinal: int) -> Item:
        self._pods += 1
        unique, node, pattern = digest(name), node_name(host), form.text.decode()
        fields = {"name": name, "uid": uid_of(name), "hash": unique, "token": unique[:5]}
        fields |= {"node": node, "host_ip": address(host), "ordinal": str(ordinal)}
        text = pattern % (fields | {"ip": address(self._pods, 100)})
        return Item(
            "Pod", form.namespace, name, text.encode(), node if "%(node)s" in pattern else ""
        )

    def _add_pods(self, pod: Object, hosts: range, numbered: bool = False) -> list[Item]:
        form, stem, pods = render(pod), pod["metadata"]["generateName"], []
        images = [container["image"] for container in pod["spec"]["containers"]]
        for ordinal, host in enumerate(hosts):
            suffix = str(ordinal) if numbered else f"{digest(f'{stem}{ordinal}', 3)}{ordinal:04x}"
            pods.append(self._fill(form, stem + suffix, host, ordinal))
            self._images[host] += images
        self.items += pods
        return pods

    def _add_daemons(self) -> None:
        pinned = {"nodeSelectorTerms": [{"matchFields": [one_of("metadata.name", "%(node)s")]}]}
        affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": pinned}}
        for app, cpu_milli in DAEMONS.items():
            containers = [make.container(app, cpu_milli, 128)]
            template = make.pod_template(app, containers, tolerations=[{"operator": "Exists"}])
            owner = workload("DaemonSet", "kube-system", app, template)
            labels = {"controller-revision-hash": digest(app, 10), "pod-template-generation": "1"}
            self._add(owner)
            self._add_pods(make.pod_form(owner, labels, affinity=affinity), range(self.nodes))

    def _add_workload(self, kind: str, app: str, cpu_milli: int, hosts: range) -> list[Item]:
        namespace = self._rng.choice(self._namespaces)
        main = make.container(app, cpu_milli, self._rng.randrange(128, 1024, 16))
        containers = make.with_sidecar(main) if self._rng.random() < 0.25 else [main]
        template = make.pod_template(app, containers, **placement(self._rng, app))
        if kind == "Job":
            job = workload(kind, namespace, app, template)
            labels = {"batch.kubernetes.io/controller-uid": job["metadata"]["uid"], "job-name": app}
            labels |= {"batch.kubernetes.io/job-completion-index": "%(ordinal)s"}
            return self._add_pods(make.pod_form(job, labels), hosts)
        service = {"selector": {"app.kubernetes.io/name": app}, "ports": [{"port": 80}]}
        self._add(stored("v1", "Service", {"name": app, "namespace": namespace}, spec=service))
        if self._rng.random() < 0.5:
            self._add(budget(namespace, app, len(hosts)))
        if kind == "StatefulSet":
            return self._add_stateful(workload(kind, namespace, app, template), hosts)
        objects = deployment_objects(namespace, app, template, len(hosts))
        self._add(*objects)
        return self._add_pods(make.pod_form(objects[-1], {}), hosts)

    def _add_stateful(self, owner: Object, hosts: range) -> list[Item]:
        labels = {"statefulset.kubernetes.io/pod-name": "%(name)s"}
        labels |= {"apps.kubernetes.io/pod-index": "%(ordinal)s"}
        disk = {"name": "data", "persistentVolumeClaim": {"claimName": "data-%(name)s"}}
        volumes = [*owner["spec"]["template"]["spec"]["volumes"], disk]
        form = make.pod_form(owner, labels, volumes=volumes, hostname="%(name)s")
        owner["spec"]["replicas"] = len(hosts)
        self._add(owner)
        pods = self._add_pods(form, hosts, numbered=True)
        for pod, host in zip(pods, hosts, strict=True):
            place = node_name(host), zone_of(host)
            self._add(*make.volume_objects(pod.namespace, f"data-{pod.name}", *place))
        return pods
