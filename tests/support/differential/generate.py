"""Seeded random clusters that are small enough to fill up, and the pods to put to them."""

from copy import deepcopy
from dataclasses import dataclass

from support.differential.profiles import random_profile
from support.manifests import manifest, requirement
from support.oracle.generate import (
    DRIVER,
    NODE_LABELS,
    POD_LABELS,
    Generator,
    attach_limit,
    named,
)
from support.oracle.machines import CPU, GPU, ZONE, ZONES
from support.oracle.rules import HOSTNAME, MIB
from support.scheduling import PREFERRED

SIDES = ("upstream", "tenon")
FEATURES = [
    *["containers", "gpus", "ports", "selectors", "taints", "custom labels", "namespaces"],
    *["affinity", "anti-affinity", "spread", "preferences", "owners", "images", "volumes"],
    *["priorities", "budgets", "no requests"],
]
PRIORITIES = {"negative": -10, "low": 10, "middle": 500, "high": 1000}
IMAGES = {"example.com/big:1": 900 * MIB, "example.com/fair:latest": 300 * MIB, "tiny:2": 30 * MIB}
WAITING = {"volumeBindingMode": "WaitForFirstConsumer"}


def priority_classes():
    """Each class has a twin that does not preempt. No victim is ever of the class `top`."""
    for name, value in (PRIORITIES | {"top": 10**6}).items():
        yield manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value)
        polite = {"value": value, "preemptionPolicy": "Never"}
        yield manifest("scheduling.k8s.io/v1", "PriorityClass", f"{name}-polite", **polite)


@dataclass
class Change:
    """To a node, or else to a random pod."""

    action: str
    node: dict | None = None
    labels: dict | None = None


@dataclass
class Trial:
    pod: dict
    profile: int
    change: Change | None = None  # comes before it
    follower: dict | None = None  # comes while `pod` is nominated, if it ever is
    claim: str | None = None  # an unbound claim, of which each side has its own: CLAIM-SIDE


def _pinned(key, *values):
    return {
        "required": {"nodeSelectorTerms": [{"matchExpressions": [requirement(key, "In", *values)]}]}
    }


def _claim(name, namespace, storage_class, size="1Gi", mode="ReadWriteOnce"):
    spec = {
        "accessModes": [mode],
        "storageClassName": storage_class,
        "resources": {"requests": {"storage": size}},
    }
    return named("v1", "PersistentVolumeClaim", name, {"namespace": namespace}, spec=spec)


def _volume(name, storage_class, size="1Gi", mode="ReadWriteOnce", **spec):
    spec |= {
        "accessModes": [mode],
        "storageClassName": storage_class,
        "capacity": {"storage": size},
        "csi": {"driver": DRIVER, "volumeHandle": name},
    }
    return manifest("v1", "PersistentVolume", name, spec=spec)


def mount(claim):
    return {"name": claim, "persistentVolumeClaim": {"claimName": claim}}


class Scenario(Generator):
    """`objects` and `residents` exist before the schedulers start. `trials` come one by one."""

    def __init__(self, seed, trials=30):
        super().__init__(seed, FEATURES)
        self.features |= {name for name in ("priorities", "preferences") if self.chance(0.5)}
        self.add_surroundings()
        self.objects = [o for o in self.objects if o["kind"] not in ("Namespace", "EC2NodeClass")]
        for index in range(self.randint(3, 8)):
            self._add_node(f"node{index}")
        self.apps = [f"app{index}" for index in range(self.randint(4, 8))]
        self._single_claims = set()
        self._templates = [self._add_app(app) for app in self.apps]
        self._serial = 0
        self.profiles = [{}, random_profile(self), random_profile(self)]
        self.residents = [
            self._resident() for _ in range(self.randint(0, 2 * len(self.node_names)))
        ]
        self.residents = list(self._without_clashes(self.residents))
        if self.chance(0.8, "priorities"):
            self.residents += [self._filler(node) for node in self.node_names * 3]
        self.trials = [self._trial() for _ in range(trials)]
        if "volumes" in self.features:
            self.trials.append(self._waiting_trial())

    def taints(self):
        soft = [
            {"key": key, "value": "a", "effect": "PreferNoSchedule"}
            for key in ("aging", "noisy")
            if self.chance(0.3, "taints")
        ]
        return super().taints() + soft

    def container(self, name, cpus=(100, 250, 500, 900, 1500, 3000)):
        container = super().container(name, cpus)
        if self.chance(0.3, "no requests"):
            container["resources"] = {"requests": self.maybe(0.3, cpu="0", memory="500Mi")}
        if self.chance(0.7, "images"):
            container["image"] = self.choice(list(IMAGES)).removesuffix(":latest")
        return container

    def affinity(self, app):
        affinity = super().affinity(app)
        for field in ("nodeAffinity", "podAffinity", "podAntiAffinity"):
            while self.chance(0.25, "preferences"):
                on_nodes = field == "nodeAffinity"
                term = {"preference": self.node_term()} if on_nodes else {}
                term = term or {"podAffinityTerm": self.pod_term(app)}
                terms = affinity.setdefault(field, {}).setdefault(PREFERRED, [])
                terms.append(term | {"weight": self.randint(1, 100)})
        return affinity

    def _node(self, name):
        cpus = self.choice([2, 4, 4, 8])
        labels = {key: self.choice(of) for key, of in NODE_LABELS.items() if self.chance(0.9)}
        labels |= {HOSTNAME: name, CPU: str(cpus)}
        room = {
            "cpu": f"{cpus * 1000 - self.choice([0, 70, 130])}m",
            "memory": f"{cpus * self.choice([1000, 2048, 4000])}Mi",
            "pods": str(self.choice([4, 8, 110, 110])),
            **self.maybe(0.8, **{"ephemeral-storage": "17Gi"}),
        }
        if self.chance(0.5, "gpus"):
            room[GPU] = str(self.randint(1, 4))
        images = [
            {"names": [image], "sizeBytes": size}
            for image, size in IMAGES.items()
            if self.chance(0.4, "images")
        ]
        spec = {"taints": self.taints(), **self.maybe(0.06, unschedulable=True)}
        status = {"allocatable": room, "capacity": room, "images": images}
        return named("v1", "Node", name, {"labels": labels}, spec=spec, status=status)

    def _add_node(self, name):
        self.objects.append(self._node(name))
        if self.chance(0.7, "volumes"):
            self.objects.append(attach_limit(name, self.randint(1, 4)))
        self.node_names.append(name)

    def _add_app(self, app):
        labels = {"app": app} | {key: self.choice(values) for key, values in POD_LABELS.items()}
        namespace = self.namespace()
        metadata = {"namespace": namespace, "labels": labels}
        spec = self.pod_spec(app)
        if self.chance(0.8, "priorities"):
            spec["priorityClassName"] = self.choice(list(PRIORITIES)) + "-polite" * self.chance(0.1)
        if self.chance(0.1, "containers"):
            cpu = self.choice(["300m", "1200m"])
            spec["resources"] = {"requests": {"cpu": cpu, "memory": "100Mi"}}
            for container in spec["containers"] + spec.get("initContainers", []):
                container["resources"] = {}
        if self.chance(0.6, "owners"):
            metadata["ownerReferences"] = [self._add_controller(app, namespace)]
        if self.chance(0.4, "owners"):
            key = self.choice(list(labels))
            service = {"selector": {key: labels[key]}, "clusterIP": "None"}
            self.objects.append(named("v1", "Service", app, {"namespace": namespace}, spec=service))
        if self.chance(0.6, "budgets"):
            self._add_budget(app, namespace)
        if self.chance(0.25, "volumes"):
            spec["volumes"] = [self._shared_volume(app, namespace)]
        template = named("v1", "Pod", app, metadata, spec=spec)
        return template, self.choice([1, 1, 2]) if self.chance(0.4, "volumes") else 0

    def _add_controller(self, app, namespace):
        kind = self.choice(["ReplicaSet", "ReplicaSet", "StatefulSet", "ReplicationController"])
        version, selector = "apps/v1", {"matchLabels": {"app": app}}
        if kind == "ReplicationController":
            version, selector = "v1", {"app": app}
        elif self.chance(0.3):
            selector = {"matchExpressions": [requirement("app", "In", app, self.choice(self.apps))]}
        pod = {"containers": [{"name": "main", "image": "pause"}]}
        spec = {
            "selector": selector,
            "template": {"metadata": {"labels": {"app": app}}, "spec": pod},
        }
        self.objects.append(named(version, kind, app, {"namespace": namespace}, spec=spec))
        return {"apiVersion": version, "kind": kind, "name": app, "uid": app, "controller": True}

    def _add_budget(self, app, namespace):
        spec = {"selector": self.pod_selector(app, 0.6), "maxUnavailable": 1}
        status = {"disruptionsAllowed": self.choice([0, 0, 1, 2])}
        metadata = {"namespace": namespace}
        self.objects.append(
            named("policy/v1", "PodDisruptionBudget", app, metadata, spec=spec, status=status)
        )

    def _bound_volume(self, name, namespace, mode="ReadWriteOnce"):
        volume = _volume(name, "zonal", mode=mode)
        if self.chance(0.5):
            volume["spec"]["nodeAffinity"] = _pinned(ZONE, *self.some(ZONES))
        elif self.chance(0.5):
            volume["metadata"]["labels"] = {ZONE: "__".join(self.some(ZONES))}
        claim = _claim(name, namespace, "zonal", mode=mode)
        claim["spec"]["volumeName"] = name
        claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
        self.objects += [volume, claim]
        if mode == "ReadWriteOncePod":
            self._single_claims.add(name)
        return mount(name)

    def _shared_volume(self, app, namespace):
        if self.chance(0.55):
            return self._bound_volume(
                app, namespace, self.choice(["ReadWriteMany", "ReadWriteOncePod"])
            )
        if self.chance(0.6):
            disk = {"targetPortal": "192.0.2.1", "iqn": "iqn.2001-04.com.example:disk", "lun": 0}
            return {"name": "disk", "iscsi": disk | {"readOnly": self.chance(0.4)}}
        if self.chance(0.5):
            self.objects.append(_claim(app, namespace, ""))  # or else the claim is missing
        return mount(app)

    def _pod(self):
        template, volumes = self.choice(self._templates)
        pod = deepcopy(template)
        metadata = pod["metadata"]
        self._serial += 1
        metadata["name"] += f"-{self._serial}"
        metadata["labels"] |= self.maybe(0.15, version="v3")
        for index in range(volumes):
            volume = self._bound_volume(f"{metadata['name']}-{index}", metadata["namespace"])
            pod["spec"].setdefault("volumes", []).append(volume)
        return pod

    def exclusive(self, pod):
        """What no other pod could hold as well: host ports, and ReadWriteOncePod claims.

        A kubelet would not run the second holder. If one exists all the same, kube-scheduler
        takes the thing to be free once either has gone, and tenon once both have.
        """
        spec = pod["spec"]
        ports = {
            (spec.get("nodeName"), p["hostPort"]) for p in spec["containers"][0].get("ports", [])
        }
        return ports | {volume["name"] for volume in spec.get("volumes", [])} & self._single_claims

    def _without_clashes(self, pods):
        taken = set()
        for pod in pods:
            if not taken & self.exclusive(pod):
                taken |= self.exclusive(pod)
                yield pod

    def _resident(self):
        pod = self._pod()
        pod["spec"]["nodeName"] = self.choice(self.node_names)
        if self.chance(0.1):
            pod["metadata"]["deletionTimestamp"] = "2020-01-01T00:00:00Z"
            pod["spec"]["priorityClassName"] = "top"
        elif self.chance(0.6, "priorities"):
            pod["spec"]["priorityClassName"] = self.choice(["negative", "low"])
        return pod

    def _filler(self, node):
        """Has an application's labels and none of its rules, and is there to be preempted."""
        pod = self._pod()
        pod["spec"] = {
            "nodeName": node,
            "priorityClassName": self.choice(["negative", "negative", "low", "middle"]),
            "containers": [self.container("main", (500, 900, 1500))],
        }
        return pod

    def _change(self):
        if self.chance(0.15):
            return Change(self.choice(["remove pod", "finish pod"]))
        if self.chance(0.06):
            return Change("relabel pod", labels=self._pod()["metadata"]["labels"])
        if self.chance(0.1):
            name = self.choice([*self.node_names, "latecomer"])
            return Change(self.choice(["put node"] * 3 + ["remove node"]), self._node(name))
        return None

    def _trial(self):
        trial = Trial(self._pod(), self.choice([0, 0, 1, 2]), self._change())
        if self.chance(0.7, "priorities"):
            trial.follower = self._pod()
            trial.follower["spec"]["priorityClassName"] = f"{self.choice(list(PRIORITIES))}-polite"
        return trial

    def _waiting_trial(self):
        """Each side has a storage class, volumes and a claim of its own, all alike."""
        pod = self._pod()
        pod["spec"]["priorityClassName"] = "low-polite"
        storage = {"provisioner": self.choice([DRIVER, "kubernetes.io/no-provisioner"]), **WAITING}
        zones = [{"matchLabelExpressions": [{"key": ZONE, "values": self.some(ZONES)}]}]
        storage |= self.maybe(0.5, allowedTopologies=zones)
        sizes = self.sample(range(1, 12), self.randint(0, 8))
        hosts = [self.choice(self.node_names) for _ in sizes]
        for side in SIDES:
            name = f"waiting-{side}"
            self.objects.append(manifest("storage.k8s.io/v1", "StorageClass", name, **storage))
            self.objects.append(_claim(name, pod["metadata"]["namespace"], name, "3Gi"))
            for size, host in zip(sizes, hosts, strict=True):
                affinity = _pinned(HOSTNAME, host)
                volume = _volume(f"{name}-{size}", name, f"{size}Gi", nodeAffinity=affinity)
                self.objects.append(volume | {"status": {"phase": "Available"}})
        return Trial(pod, 0, claim="waiting")
