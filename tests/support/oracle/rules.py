"""kube-scheduler's filters, written for plainness rather than speed."""

from collections import Counter
from functools import cached_property

MIB = 2**20
HOSTNAME = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def amount(name, text):
    """Millicores for CPU, and otherwise units."""
    text = str(text)
    if name == "cpu":
        return int(text[:-1]) if text.endswith("m") else int(text) * 1000
    return int(text[:-2]) * MIB if text.endswith("Mi") else int(text)


def amounts(resources):
    return Counter({name: amount(name, text) for name, text in resources.items()})


def _holds(value, operator, values):
    if operator in ("Gt", "Lt"):
        if value is None or not value.isdigit():
            return False
        return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])
    if operator in ("In", "NotIn"):
        return (value in values) == (operator == "In")
    return (value is not None) == (operator == "Exists")


def meets(labels, expressions):
    return all(_holds(labels.get(e["key"]), e["operator"], e.get("values")) for e in expressions)


def selects(selector, labels):
    return (
        selector is not None
        and selector.get("matchLabels", {}).items() <= labels.items()
        and meets(labels, selector.get("matchExpressions", []))
    )


class Node:
    def __init__(self, name, labels, taints, allocatable, most_volumes):
        self.name = name
        self.labels = labels | {HOSTNAME: name}
        self.taints = taints
        self.allocatable = allocatable
        self.most_volumes = most_volumes

    def meets_any(self, terms):
        return any(
            meets(self.labels, term.get("matchExpressions", []))
            and meets({"metadata.name": self.name}, term.get("matchFields", []))
            for term in terms
        )


def _container_requests(container):
    resources = container.get("resources", {})
    return amounts(resources.get("limits", {}) | resources.get("requests", {}))


def _tolerates(toleration, taint):
    return (
        toleration.get("effect") in (None, taint["effect"])
        and toleration.get("key") in (None, taint["key"])
        and (toleration["operator"] == "Exists" or toleration["value"] == taint["value"])
    )


class Pod:
    """`volumes` holds, for each of its claims, the node selector terms or None."""

    def __init__(self, manifest, namespace_labels, volumes=()):
        self.manifest = manifest
        self.spec = manifest["spec"]
        self.namespace = manifest["metadata"]["namespace"]
        self.name = f"{self.namespace}/{manifest['metadata']['name']}"
        self.labels = manifest["metadata"]["labels"]
        self.terminating = "deletionTimestamp" in manifest["metadata"]
        self.namespace_labels = namespace_labels
        self.volumes = volumes
        affinity = self.spec.get("affinity", {})
        self.node_terms = affinity.get("nodeAffinity", {}).get(REQUIRED)
        self.attractions = affinity.get("podAffinity", {}).get(REQUIRED, [])
        self.repulsions = affinity.get("podAntiAffinity", {}).get(REQUIRED, [])
        spreads = self.spec.get("topologySpreadConstraints", [])
        self.spreads = [s for s in spreads if s["whenUnsatisfiable"] == "DoNotSchedule"]
        self._answers = {}

    @cached_property
    def requests(self):
        running, peak = Counter(), Counter()
        for container in self.spec.get("initContainers", []):
            if container.get("restartPolicy") == "Always":
                running += _container_requests(container)
            else:
                peak |= running + _container_requests(container)
        for container in self.spec["containers"]:
            running += _container_requests(container)
        return (running | peak) + amounts(self.spec.get("overhead", {})) + Counter(pods=1)

    @cached_property
    def ports(self):
        return [port for each in self.spec["containers"] for port in each.get("ports", [])]

    def accepts(self, node):
        return self.spec.get("nodeSelector", {}).items() <= node.labels.items() and (
            not self.node_terms or node.meets_any(self.node_terms["nodeSelectorTerms"])
        )

    def tolerates(self, node):
        return all(
            taint["effect"] == "PreferNoSchedule"
            or any(_tolerates(each, taint) for each in self.spec.get("tolerations", []))
            for taint in node.taints
        )

    def _selector(self, rule):
        if "labelSelector" not in rule:
            return None
        expressions = list(rule["labelSelector"].get("matchExpressions", []))
        for field, operator in ("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"):
            for key in self.labels.keys() & rule.get(field, []):
                expressions.append({"key": key, "operator": operator, "values": [self.labels[key]]})
        return rule["labelSelector"] | {"matchExpressions": expressions}

    def _means(self, rule, other):
        selector = self._selector(rule)
        if "maxSkew" in rule and (other.terminating or not any((selector or {}).values())):
            return False
        if "namespaces" in rule or "namespaceSelector" in rule:
            in_scope = other.namespace in rule.get("namespaces", []) or selects(
                rule.get("namespaceSelector"), other.namespace_labels
            )
        else:
            in_scope = other.namespace == self.namespace
        return in_scope and selects(selector, other.labels)

    def means(self, rule, other):
        """Whether one of this pod's affinity terms or spread constraints counts `other`."""
        key = id(rule), other
        if key not in self._answers:
            self._answers[key] = self._means(rule, other)
        return self._answers[key]

    def spreads_over(self, spread, node):
        key = id(spread), node
        if key not in self._answers:
            self._answers[key] = (
                all(each["topologyKey"] in node.labels for each in self.spreads)
                and (spread.get("nodeAffinityPolicy") == "Ignore" or self.accepts(node))
                and (spread.get("nodeTaintsPolicy") != "Honor" or self.tolerates(node))
            )
        return self._answers[key]


def _ports_clash(a, b):
    addresses = {a.get("hostIP", "0.0.0.0"), b.get("hostIP", "0.0.0.0")}
    return (a["hostPort"], a["protocol"]) == (b["hostPort"], b["protocol"]) and (
        len(addresses) == 1 or "0.0.0.0" in addresses
    )


def local_objection(pod, node, neighbours):
    """Why the pod may not join `neighbours` on this node, topology aside; or None."""
    if not pod.accepts(node):
        return "node affinity"
    if not pod.tolerates(node):
        return "taint"
    if any(terms and not node.meets_any(terms) for terms in pod.volumes):
        return "volume topology"
    if pod.volumes and sum(len(each.volumes) for each in [pod, *neighbours]) > node.most_volumes:
        return "attach limit"
    for name, wanted in pod.requests.items():
        if wanted + sum(each.requests[name] for each in neighbours) > node.allocatable.get(name, 0):
            return f"not enough {name}"
    if any(_ports_clash(a, b) for a in pod.ports for each in neighbours for b in each.ports):
        return "host port"
    return None


def _together(term, a, b):
    key = term["topologyKey"]
    return key in a.labels and a.labels[key] == b.labels.get(key)


def repelled(pod, node, bound):
    """`bound` lists (pod, node) for the whole cluster."""
    return any(
        owner.means(term, target) and _together(term, node, there)
        for other, there in bound
        for owner, target in ((pod, other), (other, pod))
        for term in owner.repulsions
    )


def attracted(pod, node, bound):
    terms = pod.attractions
    if any(term["topologyKey"] not in node.labels for term in terms):
        return False
    places = [there for other, there in bound if all(pod.means(term, other) for term in terms)]
    if all(any(_together(term, node, there) for there in places) for term in terms):
        return True
    is_first = not any(term["topologyKey"] in there.labels for term in terms for there in places)
    return is_first and all(pod.means(term, pod) for term in terms)


def within_skew(pod, node, bound, nodes):
    for spread in pod.spreads:
        key = spread["topologyKey"]
        if key not in node.labels:
            return False
        counts = {each.labels[key]: 0 for each in nodes if pod.spreads_over(spread, each)}
        for other, there in bound:
            if pod.means(spread, other) and pod.spreads_over(spread, there):
                counts[there.labels[key]] += 1
        least = min(counts.values()) if len(counts) >= spread.get("minDomains", 1) else 0
        if counts.get(node.labels[key], 0) + pod.means(spread, pod) - least > spread["maxSkew"]:
            return False
    return True


def order_objection(pod, node, bound, nodes):
    """The filters whose answer depends on which pods were bound first."""
    if pod.attractions and not attracted(pod, node, bound):
        return "pod affinity"
    return None if within_skew(pod, node, bound, nodes) else "spread"


def objection(pod, node, bound, nodes):
    return (
        local_objection(pod, node, [other for other, there in bound if there is node])
        or ("pod anti-affinity" if repelled(pod, node, bound) else None)
        or order_objection(pod, node, bound, nodes)
    )
