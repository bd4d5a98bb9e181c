"""Seeded random clusters. Each seed draws on a few features, so that each gets to matter."""

import random

from support.manifests import ec2_node_class, manifest, node_pool, requirement
from support.oracle import machines
from support.oracle.machines import ARCH, CAPACITY_TYPE, CPU, FAMILY, RACK, TYPE, TYPES, ZONE, ZONES
from support.oracle.rules import HOSTNAME, REQUIRED

PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
DRIVER = "ebs.csi.aws.com"
TEAM = "example.com/team"
NAMESPACES = {"default": {}, "shop": {"env": "prod"}, "lab": {"env": "test"}}
OVERHEAD = {"cpu": "250m", "memory": "120Mi"}
NODE_LABELS = {
    ZONE: ZONES,
    ARCH: ["amd64", "arm64"],
    CAPACITY_TYPE: ["on-demand", "spot"],
    FAMILY: machines.FAMILIES,
    RACK: machines.RACKS,
    TEAM: ["red", "blue"],
}
POD_LABELS = {"tier": ["front", "back"], "version": ["v1", "v2"]}

# With these alone, what one node may hold does not depend on any other.
LOCAL_FEATURES = ["containers", "daemons", "gpus", "ports", "selectors", "taints", "custom labels"]
FEATURES = [
    *LOCAL_FEATURES,
    *["affinity", "anti-affinity", "spread", "namespaces", "preferences", "nodes", "limits"],
    *["minValues", "spot", "weights", "volumes", "unbound volumes"],
]


def named(api_version, kind, name, metadata, **fields):
    return manifest(api_version, kind, name, **fields) | {"metadata": {"name": name, **metadata}}


def ready_node(name, labels, taints, allocatable):
    resources = {key: f"{n}m" if key == "cpu" else str(n) for key, n in allocatable.items()}
    status = {
        "allocatable": resources,
        "capacity": resources | {"cpu": labels[CPU]},
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    return named("v1", "Node", name, {"labels": labels}, spec={"taints": taints}, status=status)


def attach_limit(name, count):
    driver = {"name": DRIVER, "nodeID": name, "allocatable": {"count": count}}
    return manifest("storage.k8s.io/v1", "CSINode", name, spec={"drivers": [driver]})


class Generator(random.Random):
    def __init__(self, seed, features):
        super().__init__(seed)
        share = self.choice([0.3, 0.5, 0.8])
        self.features = {feature for feature in features if self.random() < share}
        self.objects = []
        self.apps = []
        self.node_names = []

    def chance(self, probability, feature=None):
        return (feature is None or feature in self.features) and self.random() < probability

    def some(self, items, most=2):
        return self.sample(items, self.randint(1, min(most, len(items))))

    def maybe(self, probability, **fields):
        return {name: value for name, value in fields.items() if self.chance(probability)}

    def label_key(self):
        custom = [RACK, TEAM] if "custom labels" in self.features else []
        return self.choice([ZONE, ZONE, ARCH, CAPACITY_TYPE, FAMILY, *custom])

    def node_expression(self):
        if self.chance(0.15):
            return requirement(CPU, self.choice(["Gt", "Lt"]), self.choice(["2", "4", "8"]))
        if self.chance(0.15):
            key = self.choice([TEAM, machines.GPU_NAME, self.label_key()])
            return {"key": key, "operator": self.choice(["Exists", "DoesNotExist"])}
        key = self.label_key()
        if self.chance(0.4):
            return requirement(key, "NotIn", self.choice(NODE_LABELS[key]))
        return requirement(key, "In", *self.some(NODE_LABELS[key], 5 if key == FAMILY else 2))

    def node_term(self):
        if self.node_names and self.chance(0.1):
            operator, name = self.choice(["In", "NotIn"]), self.choice(self.node_names)
            if self.chance(0.5):
                return {"matchFields": [requirement("metadata.name", operator, name)]}
            return {"matchExpressions": [requirement(HOSTNAME, operator, name)]}
        return {"matchExpressions": [self.node_expression() for _ in range(self.choice([1, 1, 2]))]}

    def taints(self):
        effect = self.choice(["NoSchedule", "NoSchedule", "NoExecute", "PreferNoSchedule"])
        taint = {"key": "dedicated", "value": self.choice("ab"), "effect": effect}
        return [taint] if self.chance(0.4, "taints") else []

    def toleration(self):
        effect = self.maybe(0.3, effect=self.choice(["NoSchedule", "NoExecute"]))
        if self.chance(0.5):
            return {"key": "dedicated", "operator": "Equal", "value": self.choice("ab"), **effect}
        return {"operator": "Exists", **self.maybe(0.5, key="dedicated"), **effect}

    def pool(self, name):
        types = self.sample(sorted(TYPES), self.choice([2, 4, 8, 8, 20]))
        spot = self.chance(0.6, "spot")
        capacity_types = self.some(NODE_LABELS[CAPACITY_TYPE]) if spot else ["on-demand"]
        requirements = [
            requirement(TYPE, "In", *types),
            requirement(CAPACITY_TYPE, "In", *capacity_types),
        ]
        if self.chance(0.3, "minValues"):
            requirements[0]["minValues"] = self.randint(2, min(len(types), 4))
        if self.chance(0.3, "minValues"):
            requirements.append(requirement(FAMILY, "Exists", minValues=2))
        if self.chance(0.3):
            requirements.append(requirement(ZONE, "In", *self.some(ZONES)))
        if self.chance(0.6, "custom labels"):
            requirements.append(requirement(RACK, "In", *self.some(machines.RACKS, 3)))
        spec = {"weight": self.choice([1, 10, 50])} if self.chance(0.7, "weights") else {}
        if self.chance(0.6, "limits"):
            limit = self.choice([("cpu", 8), ("cpu", 20), ("cpu", 50), ("nodes", 2), ("nodes", 5)])
            spec["limits"] = {limit[0]: str(limit[1])}
        labels = {TEAM: self.choice(NODE_LABELS[TEAM])} if self.chance(0.5, "custom labels") else {}
        template = {"taints": self.taints()}
        return node_pool(name, requirements, labels=labels, template=template, **spec)

    def add_node(self, name, pools):
        pool = self.choice(pools)
        node = self.choice(machines.launches(name, pool, machines.pool_requirements(pool)))
        labels = dict(node.labels)
        if self.chance(0.5):
            del labels[machines.POOL]
            labels[ZONE] = self.choice(ZONES)
            if self.chance(0.2):
                del labels[self.choice([ZONE, CAPACITY_TYPE])]
        else:
            labels |= {"karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"}
        self.objects.append(ready_node(name, labels, self.taints(), node.allocatable))
        if self.chance(0.7, "volumes"):
            self.objects.append(attach_limit(name, self.randint(1, 4)))
        self.node_names.append(name)

    def container(self, name, cpus=(100, 250, 500, 900, 1500, 3000)):
        memory = self.choice([64, 256, 1024, 3000]) if max(cpus) > 500 else 64
        resources = {"cpu": f"{self.choice(cpus)}m", "memory": f"{memory}Mi"}
        if self.chance(0.1, "containers"):
            resources["ephemeral-storage"] = "4000Mi"
        field = "limits" if self.chance(0.2, "containers") else "requests"
        return {"name": name, "image": "pause", "resources": {field: resources}}

    def port(self, number):
        address = self.maybe(0.4, hostIP=self.choice(["0.0.0.0", "10.0.0.1", "10.0.0.2"]))
        protocol = self.choice(["TCP", "TCP", "UDP"])
        return {"containerPort": number, "hostPort": number, "protocol": protocol, **address}

    def namespace(self):
        return self.choice(list(NAMESPACES)) if self.chance(0.6, "namespaces") else "default"

    def daemon_set(self, index):
        spec = {"containers": [self.container("main", (50, 100, 400))]}
        if self.chance(0.5, "ports"):
            spec["containers"][0]["ports"] = [self.port(80 + index)]
        if self.chance(0.6):
            spec["affinity"] = {
                "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [self.node_term()]}}
            }
        if self.chance(0.7):
            spec["tolerations"] = [{"operator": "Exists"}]
        name = f"daemon{index}"
        labels = {"app": name}
        template = {"metadata": {"labels": labels}, "spec": spec}
        body = {"selector": {"matchLabels": labels}, "template": template}
        return named("apps/v1", "DaemonSet", name, {"namespace": self.namespace()}, spec=body)

    def pod_selector(self, app, own_share):
        if self.chance(own_share):
            return {"matchLabels": {"app": app}}
        if self.chance(0.5):
            return {"matchExpressions": [requirement("app", "In", *self.some(self.apps))]}
        if self.chance(0.8):
            return {"matchLabels": {"tier": self.choice(POD_LABELS["tier"])}}
        others = {"matchExpressions": [requirement("app", "NotIn", app)]}
        return self.choice([{}, others, {"matchExpressions": [requirement("tier", "Exists")]}])

    def topology_key(self):
        return self.choice([HOSTNAME, HOSTNAME, ZONE, ZONE, self.label_key()])

    def pod_term(self, app):
        term = {"topologyKey": self.topology_key(), "labelSelector": self.pod_selector(app, 0.4)}
        if self.chance(0.15):
            term[self.choice(["matchLabelKeys", "mismatchLabelKeys"])] = ["version"]
        if self.chance(0.3, "namespaces"):
            term["namespaces"] = self.some(list(NAMESPACES))
        if self.chance(0.3, "namespaces"):
            term["namespaceSelector"] = self.choice([{}, {"matchLabels": {"env": "prod"}}])
        return term

    def spread(self, app, key):
        soft = self.chance(0.4, "preferences")
        return {
            "topologyKey": key,
            "maxSkew": self.choice([1, 1, 2]),
            "whenUnsatisfiable": "ScheduleAnyway" if soft else "DoNotSchedule",
            "labelSelector": self.pod_selector(app, 0.7),
            **self.maybe(0 if soft else 0.2, minDomains=self.randint(2, 4)),
            **self.maybe(0.2, matchLabelKeys=["version"]),
            **self.maybe(0.2, nodeAffinityPolicy="Ignore", nodeTaintsPolicy="Honor"),
        }

    def affinity(self, app):
        affinity = {"nodeAffinity": {}, "podAffinity": {}, "podAntiAffinity": {}}
        if self.chance(0.4, "selectors"):
            terms = [self.node_term() for _ in range(self.choice([1, 1, 2, 3]))]
            affinity["nodeAffinity"][REQUIRED] = {"nodeSelectorTerms": terms}
        if self.chance(0.3, "preferences"):
            affinity["nodeAffinity"][PREFERRED] = [{"weight": 5, "preference": self.node_term()}]
        for field, feature in ("podAffinity", "affinity"), ("podAntiAffinity", "anti-affinity"):
            if self.chance(0.35, feature):
                terms = [self.pod_term(app) for _ in range(self.choice([1, 1, 1, 2]))]
                affinity[field][REQUIRED] = terms
            if self.chance(0.2, "preferences"):
                term = {"weight": self.randint(1, 100), "podAffinityTerm": self.pod_term(app)}
                affinity[field][PREFERRED] = [term]
        return {field: rules for field, rules in affinity.items() if rules}

    def pod_spec(self, app):
        main = self.container("main")
        spec = {"containers": [main], "affinity": self.affinity(app)}
        if self.chance(0.5, "containers"):
            spec["initContainers"] = [
                self.container(f"init{i}", (100, 500, 1000))
                | self.maybe(0.5, restartPolicy="Always")
                for i in range(self.randint(1, 3))
            ]
        if self.chance(0.2, "containers"):
            spec |= {"runtimeClassName": "sandbox", "overhead": OVERHEAD}
        if self.chance(0.15, "gpus"):
            main["resources"].setdefault("limits", {})[machines.GPU] = "1"
        if self.chance(0.3, "ports"):
            main["ports"] = [self.port(self.choice([80, 81]))]
        if self.chance(0.2, "selectors"):
            key = self.label_key()
            spec["nodeSelector"] = {key: self.choice(NODE_LABELS[key])}
        if self.chance(0.6, "taints"):
            spec["tolerations"] = [self.toleration()]
        if self.chance(0.6, "spread"):
            keys = dict.fromkeys(self.topology_key() for _ in range(self.choice([1, 1, 2])))
            spec["topologySpreadConstraints"] = [self.spread(app, key) for key in keys]
        return spec

    def add_volume(self, name, namespace, zone):
        """Bound in `zone`, or else waiting for its pod."""
        size = {"storage": "1Gi"}
        shared = {"accessModes": ["ReadWriteOnce"], "storageClassName": "zonal"}
        spec = shared | {"resources": {"requests": size}}
        metadata = {"namespace": namespace}
        if zone:
            terms = [{"matchExpressions": [requirement(ZONE, "In", zone)]}]
            volume = shared | {
                "capacity": size,
                "csi": {"driver": DRIVER, "volumeHandle": name},
                "nodeAffinity": {"required": {"nodeSelectorTerms": terms}},
            }
            self.objects.append(manifest("v1", "PersistentVolume", name, spec=volume))
            spec["volumeName"] = name
            metadata["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
        self.objects.append(named("v1", "PersistentVolumeClaim", name, metadata, spec=spec))
        return {"name": name, "persistentVolumeClaim": {"claimName": name}}

    def add_pods(self, app, replicas):
        spec = self.pod_spec(app)
        labels = {"app": app} | {key: self.choice(values) for key, values in POD_LABELS.items()}
        namespace = self.namespace()
        volumes = self.choice([1, 1, 2, 7]) if self.chance(0.3, "volumes") else 0
        rolling = self.chance(0.2)
        for index in range(replicas):
            name, own = f"{app}-{index}", {}
            version = "v3" if rolling and index % 2 else labels["version"]
            owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "controller": True}
            metadata = {
                "namespace": namespace,
                "labels": labels | {"version": version},
                "ownerReferences": [owner | dict.fromkeys(["name", "uid"], f"{app}-{version}")],
            }
            if volumes:
                zone = None if self.chance(0.5, "unbound volumes") else self.choice(ZONES)
                own["volumes"] = [
                    self.add_volume(f"{name}-{i}", namespace, zone) for i in range(volumes)
                ]
            if self.node_names and self.chance(0.2):
                own["nodeName"] = self.choice(self.node_names)
                metadata |= self.maybe(0.15, deletionTimestamp="2020-01-01T00:00:00Z")
            self.objects.append(named("v1", "Pod", name, metadata, spec=spec | own))

    def add_surroundings(self):
        for name, labels in NAMESPACES.items():
            self.objects.append(named("v1", "Namespace", name, {"labels": labels}))
        zones = [{"matchLabelExpressions": [{"key": ZONE, "values": self.some(ZONES)}]}]
        storage = {"provisioner": DRIVER, "volumeBindingMode": "WaitForFirstConsumer"}
        storage |= self.maybe(0.5, allowedTopologies=zones)
        sandbox = {"handler": "sandbox", "overhead": {"podFixed": OVERHEAD}}
        self.objects += [
            manifest("storage.k8s.io/v1", "StorageClass", "zonal", **storage),
            manifest("node.k8s.io/v1", "RuntimeClass", "sandbox", **sandbox),
            ec2_node_class(amiSelectorTerms=[{"alias": "al2023@latest"}]),
        ]


def random_cluster(seed, features=FEATURES, most_apps=6, replicas=(1, 1, 2, 3, 4, 7)):
    generator = Generator(seed, features)
    generator.add_surroundings()
    pools = [generator.pool(f"pool{i}") for i in range(generator.randint(1, 3))]
    for index in range(generator.randint(1, 4) if "nodes" in generator.features else 0):
        generator.add_node(f"node{index}", pools)
    daemons = generator.randint(1, 3) if "daemons" in generator.features else 0
    generator.objects += pools + [generator.daemon_set(index) for index in range(daemons)]
    apps = [f"app{index}" for index in range(generator.randint(1, most_apps))]
    generator.apps = apps + ["daemon0"] * (daemons > 0)
    for app in apps:
        generator.add_pods(app, generator.choice(replicas))
    return generator.objects
