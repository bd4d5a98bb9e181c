"""Values that each field of the CRDs must accept or reject.

A row sets the field at a dotted path of a valid object, in turn to each value. None removes it.
"""

from dataclasses import dataclass, field

from support import manifests
from support.manifests import manifest
from support.manifests import requirement as req


@dataclass
class Row:
    path: str
    accept: list
    reject: list
    given: dict = field(default_factory=dict)  # other fields to set first
    update: bool = False  # change a stored object; implied for the status


BASES = {
    "NodePool": manifests.node_pool("base"),
    "NodeClaim": manifests.node_claim("base"),
    "EC2NodeClass": manifests.ec2_node_class("base"),
    "KWOKNodeClass": manifests.kwok_node_class("base"),
    "NodeOverlay": manifest(
        "karpenter.sh/v1alpha1", "NodeOverlay", "base", spec={"requirements": []}
    ),
    "CapacityBuffer": manifest("autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", "base", spec={}),
}

AWS = "karpenter.k8s.aws/"
INSTANCE_LABELS = """accelerator-count accelerator-manufacturer accelerator-name capability-flex
    category cpu cpu-manufacturer cpu-sustained-clock-speed-mhz ebs-bandwidth family generation
    encryption-in-transit-supported gpu-count gpu-manufacturer gpu-memory gpu-name hypervisor
    local-nvme memory network-bandwidth size"""
LAUNCH_LABELS = """instance-tenancy capacity-reservation-id capacity-reservation-interruptible
    capacity-reservation-type placement-group-id placement-group-partition"""
LAUNCH_KEYS = [AWS + name for name in LAUNCH_LABELS.split()]
POOL_KEY = "karpenter.sh/nodepool"
OPEN_KEYS = [
    *(f"{AWS}instance-{name}" for name in INSTANCE_LABELS.split()),
    *(AWS + "ec2nodeclass", "karpenter.sh/capacity-type", "kubernetes.io/arch", "a", "A_b.c-d"),
    *("example.com/karpenter.sh", "karpenter.sh.io/a", "karpenter-sh/a"),
]
CLOSED_KEYS = [
    *("kubernetes.io/hostname", "karpenter.sh/a", "karpenter.sh", "mykarpenter.sh/a"),
    *("a.karpenter.sh/capacity-type", AWS + "a", AWS[:-1], f"a.{AWS}instance-cpu"),
]
BAD_NAMES = ["", "-a", "a-", "a b", "/a", "a/", "a/b/c", "A.com/b", "a..com/b", "é"]
QUANTITIES = ["1", "+1", "1.", ".5", "100m", "1n", "1u", "1k", "1Ki", "2Gi", "1E", "1Ei", "1e-3"]
BAD_QUANTITIES = [".", "1K", "1ki", "1mi", "1GB", "1 Gi", "Gi", "1e", "--1", "1.2.3"]
DURATIONS = ["0s", "90m", "1h30m10s", "1s1h"]
BAD_DURATIONS = ["", "1", "1d", "1.5h", "-1s", "10ms", "never", "1hNever", 5]
NOW = "2025-01-01T00:00:00Z"


def each(row_path, wrap, accept, reject, **options):
    """A row whose values all go through `wrap`."""
    return Row(row_path, list(map(wrap, accept)), list(map(wrap, reject)), **options)


def bounds(path, low, high, **options):
    return Row(path, [low, high], [low - 1, high + 1, str(low), low + 0.5], **options)


def quantities(path):
    accept, reject = [*QUANTITIES, "-1", 5], [*BAD_QUANTITIES, "", 1.5, True]
    return each(path, lambda value: {"example.com/a": value}, accept, reject)


def condition_rows(terse=False, unique=True):
    brief = {"type": "Ready", "status": "True", "lastTransitionTime": NOW}
    full = brief | {"reason": "Ready", "message": ""}
    path = "status.conditions"
    lenient = [[brief], [full | {"reason": ""}]]
    yield Row(path, lenient, []) if terse else Row(path, [], lenient)
    yield Row(path, [], [[full, full]]) if unique else Row(path, [[full, full]], [])
    given = {path: [full]}
    yield Row(f"{path}.0.type", ["example.com/A", "a" * 316], [*BAD_NAMES, "a" * 317, None], given)
    yield Row(f"{path}.0.status", ["False", "Unknown"], ["true", True, None], given)
    yield Row(f"{path}.0.reason", ["a", "A,b:c_", "a" * 1024], ["1a", "a,", "a" * 1025], given)
    yield Row(f"{path}.0.message", ["a" * 32768], ["a" * 32769], given)
    yield Row(f"{path}.0.lastTransitionTime", [], ["today", None], given)
    yield Row(f"{path}.0.observedGeneration", [0], [-1], given)


def requirement_rows(path, more_open, more_closed):
    yield each(
        path,
        lambda key: [req(key, "Exists")],
        [*OPEN_KEYS, *more_open, "a" * 316],
        [*CLOSED_KEYS, *more_closed, *BAD_NAMES, "a" * 317],
    )
    one = req("a", "In", "b")
    yield Row(path, [[], [one] * 100], [None, [one] * 101, [{"key": "a"}], [{"operator": "In"}]])
    yield each(
        path,
        lambda item: [one, item],
        [req("a", "In", "not a label", "b" * 64), req("a", "DoesNotExist", "b")],
        [req("a", "In"), {"key": "a", "operator": "In"}, req("a", "Equals", "b")],
    )
    for operator in ("Gt", "Gte", "Lt", "Lte"):
        reject = [None, [], ["-1"], ["1", "2"], ["a"], ["1.5"], ["9" * 20], [1]]
        yield Row(f"{path}.0.values", [["0"], ["+7"]], reject, {path: [req("a", operator, "1")]})


def claim_rows(spec):
    """What a NodeClaim's spec shares with a NodePool's template."""
    path = f"{spec}.requirements"
    yield Row(path, [[req("a", "NotIn")], [{"key": "a", "operator": "NotIn"}]], [])
    yield bounds(f"{path}.0.minValues", 1, 50, given={path: [req("a", "Exists")]})
    yield Row(f"{path}.0.minValues", [1, 2], [0, 3], {path: [req("a", "In", "b", "c")]})
    yield Row(f"{spec}.nodeClassRef", [], [None])
    yield Row(f"{spec}.nodeClassRef.group", ["example.com"], ["", "a/v1", None])
    yield Row(f"{spec}.nodeClassRef.kind", ["Other"], ["", None])
    yield Row(f"{spec}.nodeClassRef.name", ["other"], ["", None])
    yield Row(f"{spec}.expireAfter", [*DURATIONS, "Never", None], BAD_DURATIONS)
    yield Row(f"{spec}.terminationGracePeriod", DURATIONS, [*BAD_DURATIONS, "Never"])
    for taints in (f"{spec}.taints", f"{spec}.startupTaints"):
        given = {taints: [{"key": "a", "effect": "NoSchedule"}]}
        yield Row(f"{taints}.0.key", ["example.com/a"], [*BAD_NAMES, None], given)
        yield Row(f"{taints}.0.value", ["b", "a/b"], BAD_NAMES, given)
        yield Row(f"{taints}.0.effect", ["NoExecute", "PreferNoSchedule"], ["", None], given)
        yield Row(f"{taints}.0.timeAdded", [NOW], ["today"], given)


def node_pool_rows():
    claim = "spec.template.spec"
    yield from claim_rows(claim)
    yield from requirement_rows(f"{claim}.requirements", LAUNCH_KEYS, [POOL_KEY])
    yield from condition_rows()
    yield Row("spec", [], [None, {}, {"template": {}}])
    yield bounds("spec.weight", 1, 100)
    yield quantities("spec.limits")
    yield quantities("status.resources")
    yield Row("status", [{}, {"nodes": 3}], [{"nodes": "3"}])

    labels = "spec.template.metadata.labels"
    accept, reject = [*OPEN_KEYS, *LAUNCH_KEYS, *BAD_NAMES], [*CLOSED_KEYS, POOL_KEY]
    yield each(labels, lambda key: {key: "a"}, accept, reject)
    yield Row(f"{labels}.a", ["", "A_b.c-d", "a" * 63], ["a" * 64, "-a", "a.", "a/b", 1])
    yield each(labels, lambda count: {f"a{i}": "" for i in range(count)}, [100], [101])

    static = {"spec.replicas": 2}
    yield Row("spec.replicas", [0, 5], [-1])
    yield Row("spec.limits", [{}, {"nodes": 3}], [{"cpu": 1}, {"cpu": 1, "nodes": 1}], static)
    yield Row("spec.weight", [], [1], static)
    yield Row("spec.replicas", [0, 3], [None], static, update=True)
    yield Row("spec.replicas", [], [1], update=True)
    yield Row(f"{claim}.nodeClassRef.name", ["other"], [], update=True)
    yield Row(f"{claim}.nodeClassRef.kind", [], ["Other"], update=True)
    yield Row(f"{claim}.nodeClassRef.group", [], ["example.com"], update=True)
    yield from disruption_rows()


def disruption_rows():
    path = "spec.disruption"
    yield Row(path, [None], [{}])
    yield Row(f"{path}.consolidateAfter", [*DURATIONS, "Never"], BAD_DURATIONS)
    budget = {"nodes": "1", "schedule": "@daily", "duration": "1h"}
    given = {path: {"consolidateAfter": "1m", "budgets": [budget]}}
    yield Row(f"{path}.consolidationPolicy", ["WhenEmpty", "Balanced"], ["Always"], given)
    path += ".budgets"
    yield Row(path, [None, [], [{}], [budget] * 50], [[budget] * 51], given)
    yield Row(f"{path}.0.nodes", ["0", "500", "0%", "07%", "100%"], ["101%", "-1", "%", 1], given)
    yield Row(f"{path}.0.reasons", [[], ["Empty", "Drifted"]], [["Empty"] * 2, ["Expired"]], given)
    accept = ["@annually", "@yearly", "@monthly", "@weekly", "@midnight", "@hourly", "@dailyish"]
    accept += ["0 9 * * mon-fri", "a b c d e f", "a\tb c d e"]
    yield Row(f"{path}.0.schedule", accept, [None, "", "@never", "* * * *", " @daily"], given)
    reject = [None, "", "30s", "1h5s", "5m1h", "1h1h", "0s"]
    yield Row(f"{path}.0.duration", ["10m", "1h30m", "1h0m0s", "8h0s"], reject, given)


def node_claim_rows():
    yield from claim_rows("spec")
    yield from requirement_rows("spec.requirements", [*LAUNCH_KEYS, POOL_KEY], [])
    yield from condition_rows(terse=True)
    yield from map(quantities, ("spec.resources.requests", "status.capacity", "status.allocatable"))
    yield Row("spec", [], [None])
    yield Row("spec.expireAfter", ["720h"], ["1h"], update=True)
    yield Row("spec.requirements", [[]], [[req("a", "Exists")]], update=True)
    yield Row("metadata.labels", [{"a": "b"}], [], update=True)
    yield Row("status.lastPodEventTime", [NOW], ["today"])


def node_overlay_rows():
    yield from requirement_rows("spec.requirements", [POOL_KEY], LAUNCH_KEYS)
    yield from condition_rows()
    pruned = req("a", "In", "b", minValues=99)
    yield Row("spec.requirements", [[req("a", "NotIn", "b")], [pruned]], [[req("a", "NotIn")]])
    yield bounds("spec.weight", 1, 10000)
    yield quantities("spec.capacity")
    fixed = ["cpu", "memory", "ephemeral-storage", "pods"]
    yield each("spec.capacity", lambda name: {name: 1}, ["hugepages-2Mi"], fixed)
    yield Row("spec.price", ["0", "1.25"], ["", "-1", ".5", "1.", "1%", 1])
    accept = ["+1", "-.5", "-200", "+250%", "+.5%", "-99.9%", "-100%"]
    yield Row("spec.priceAdjustment", accept, ["1", "10%", "+", "+1.", "-101%", "-100.0%", "-.5%"])
    yield Row("spec.price", [], ["1"], {"spec.priceAdjustment": "+1"})


def capacity_buffer_rows():
    yield from condition_rows()
    yield quantities("spec.limits")
    yield Row("spec.replicas", [0], [-1])
    yield Row("spec.percentage", [0, 200], [-1])
    template = {"podTemplateRef": {"name": "a"}}
    workload = {"scalableRef": {"kind": "Deployment", "name": "a"}}
    yield Row(
        "spec",
        [{}, workload, template | {"replicas": 1}, template | {"limits": {}}],
        [None, template, template | {"percentage": 1}, template | workload | {"replicas": 1}],
    )
    yield Row("spec.podTemplateRef", [], [{}, {"name": ""}], {"spec.replicas": 1})
    yield Row("spec.scalableRef.kind", [], ["", None], {"spec": workload})
    yield Row("spec.scalableRef.name", [], ["", None], {"spec": workload})
    yield Row("status.podTemplateRef", [{"name": "a"}], [{}, {"name": ""}])


def kwok_node_class_rows():
    yield from condition_rows(unique=False)
    yield Row("spec", [None, {"unknown": 1}], [])
    yield Row("spec.nodeRegistrationDelay", DURATIONS, [*BAD_DURATIONS, "Never"])
