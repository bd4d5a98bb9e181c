"""Builders of scheduling rules and clusters, and a reader of the plans made for them."""

from collections import Counter

from support.manifests import manifest, node_pool, pod, requirement

ARCH = "kubernetes.io/arch"
OS = "kubernetes.io/os"
HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
TYPE = "node.kubernetes.io/instance-type"
CAPACITY = "karpenter.sh/capacity-type"
FAMILY = "karpenter.k8s.aws/instance-family"
A, B, C = "us-east-1a", "us-east-1b", "us-east-1c"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def one_of(key, *values, **fields):
    return requirement(key, "In", *values, **fields)


def with_metadata(item, **fields):
    item["metadata"] |= fields
    return item


def pool(*requirements, name="default", annotations=None, **spec):
    """On-demand c5 types (2 GiB a CPU), unless `requirements` name a type, family or capacity."""
    keys = {given["key"] for given in requirements}
    defaults = [] if keys & {TYPE, FAMILY} else [one_of(FAMILY, "c5")]
    defaults += [] if CAPACITY in keys else [one_of(CAPACITY, "on-demand")]
    made = node_pool(name, [*requirements, *defaults], **spec)
    return with_metadata(made, annotations=annotations or {})


def node(name, zone=A, cpu=4, labels=None, **spec):
    room = {"cpu": cpu, "memory": "64Gi", "pods": 110}
    made = manifest("v1", "Node", name, spec=spec, status={"allocatable": room, "capacity": room})
    return with_metadata(made, labels={HOST: name, ZONE: zone} | (labels or {}))


def running(name, on, app=None, namespace="default", **spec):
    made = pod(name, nodeName=on, **spec) | {"status": {"phase": "Running"}}
    return with_metadata(made, labels={"app": app or name}, namespace=namespace)


def container(name="main", requests=None, limits=None, **fields):
    resources = {"requests": requests or {}, "limits": limits or {}}
    return {"name": name, "image": "app", "resources": resources, **fields}


def node_terms(*terms):
    """Each term is a list of requirements."""
    return {"nodeSelectorTerms": [{"matchExpressions": list(term)} for term in terms]}


def needs(*terms):
    return {"nodeAffinity": {REQUIRED: node_terms(*terms)}}


def prefers(*weighted):
    """Each argument is (weight, requirement)."""
    terms = [{"weight": w, "preference": {"matchExpressions": [r]}} for w, r in weighted]
    return {"nodeAffinity": {PREFERRED: terms}}


def pod_term(app, key, **fields):
    return {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key, **fields}


def _pod_rule(kind, term, weight):
    if weight:
        return {kind: {PREFERRED: [{"weight": weight, "podAffinityTerm": term}]}}
    return {kind: {REQUIRED: [term]}}


def near(app, key, weight=None, **fields):
    return _pod_rule("podAffinity", pod_term(app, key, **fields), weight)


def apart(app, key, weight=None, **fields):
    return _pod_rule("podAntiAffinity", pod_term(app, key, **fields), weight)


def spread(key=ZONE, app="web", **fields):
    """The keyword that gives a pod one spread constraint."""
    rule = pod_term(app, key, maxSkew=1, whenUnsatisfiable="DoNotSchedule") | fields
    return {"topologySpreadConstraints": [rule]}


def taint(key, effect="NoSchedule"):
    return {"key": key, "value": "yes", "effect": effect}


class Plan:
    """The JSON of `tenon plan`. Pods are named without the namespace `default`."""

    def __init__(self, document):
        def short(name):
            return name.removeprefix("default/")

        self.claims = document["nodeClaims"]
        self.cost = document["cost"]
        self.claim_of = {short(name): claim for claim in self.claims for name in claim["pods"]}
        self.node_of = {
            short(name): found["name"]
            for found in document["existingNodes"]
            for name in found["pods"]
        }
        self.reasons = {short(left["pod"]): left["reason"] for left in document["unschedulable"]}

    @property
    def types(self):
        return sorted(claim["instanceType"] for claim in self.claims)

    @property
    def claim(self):
        """The only one, of a plan that places every pod."""
        assert not self.reasons
        [claim] = self.claims
        return claim

    @property
    def reason(self):
        """The one that all unschedulable pods have."""
        [reason] = set(self.reasons.values())
        return reason

    def pods_by(self, field="zone", prefix=""):
        """Counts the pods on new nodes."""
        return Counter(c[field] for name, c in self.claim_of.items() if name.startswith(prefix))
