"""What an unschedulable pod is told, however odd the pod."""

import pytest

from support.manifests import daemon_set, deployment, pod, requirement
from support.scheduling import (
    ARCH,
    FAMILY,
    HOST,
    PREFERRED,
    REQUIRED,
    TYPE,
    ZONE,
    A,
    B,
    container,
    needs,
    node,
    one_of,
    pod_term,
    pool,
    prefers,
    spread,
    taint,
)

LARGE = one_of(TYPE, "c5.large")


@pytest.mark.parametrize(
    ("objects", "spec", "reason"),
    [
        (
            [pool(template={"taints": [taint("gpu")]})],
            {},
            "it does not tolerate the taint gpu=yes:NoSchedule",
        ),
        (
            [pool(one_of(ZONE, A))],
            {"nodeSelector": {ZONE: B}},
            f"it needs {ZONE} in [{B}], but the pool requires {ZONE} in [{A}]",
        ),
        (
            [pool()],
            {"nodeSelector": {ARCH: "arm64"}},
            f"it needs {ARCH} in [arm64], but the nodes that otherwise suit have {ARCH} in [amd64]",
        ),
        (
            [pool(labels={"team": "a"})],
            {"nodeSelector": {"team": "b"}},
            "it needs team in [b], but the nodes that otherwise suit have team in [a]",
        ),
        (
            [pool()],
            {"nodeSelector": {"team": "b"}},
            "it needs team in [b], but the nodes that otherwise suit have no such label",
        ),
        (
            [pool()],
            {"nodeSelector": {ZONE: A}, "affinity": needs([one_of(ZONE, B)])},
            f"its constraints on {ZONE} contradict each other",
        ),
        (
            [pool(one_of(FAMILY, "c5"), one_of(ARCH, "arm64"))],
            {},
            f"no available instance type meets the pool's requirement {ARCH} in [arm64] together "
            "with its others",
        ),
        (
            [pool(LARGE)],
            {"cpu": "2"},
            "it needs 2 cpu, and the nearest instance type, c5.large, has room for 1930m",
        ),
        (
            [pool(LARGE, annotations={"tenon.sh/headroom": "cpu=500m"}), daemon_set("d")],
            {},
            "it needs 1 cpu, and the nearest instance type, c5.large, has room for 430m "
            "(1930m allocatable, less 1 for DaemonSets and 500m of headroom)",
        ),
        (
            [pool()],
            {"containers": [container(limits={"example.com/fpga": 1})]},
            "it requests example.com/fpga, which no instance type has",
        ),
        (
            [pool(one_of(TYPE, "t3.xlarge", "r5.large"), limits={"cpu": 1})],
            {},
            "limits.cpu of 1 leaves 1, and the nearest instance type, r5.large, needs 2",
        ),
        (
            [pool(one_of(TYPE, "c6g.xlarge", "x2iedn.xlarge", "z1d.large"), limits={"cpu": 1})],
            {},
            "limits.cpu of 1 leaves 1, and the nearest instance type, z1d.large, needs 2",
        ),
        ([pool(limits={"nodes": 0})], {}, "limits.nodes of 0 leaves room for no more nodes"),
        ([pool()], spread("rack", "a"), "its nodes have no label rack, which is its topologyKey"),
        (
            [pool(requirement("rack", "Exists"))],
            spread("rack", "a"),
            "the pool lists no values for rack, which is its topologyKey",
        ),
    ],
)
def test_a_pools_reason(solve, objects, spec, reason):
    assert solve(*objects, pod("a", **spec)).reason == f"pool default: {reason}"


def test_every_pool_and_the_existing_nodes_are_accounted_for(solve):
    pools = pool(LARGE, name="small"), pool(name="fixed", replicas=1)
    nodes = node("n1"), node("n2"), node("n3", unschedulable=True, cpu=64)
    parts = solve(*pools, *nodes, pod("a", cpu="8")).reason.split("; ")
    assert [part.split(":")[0] for part in parts] == [
        "pool small",
        "pool fixed",
        "2 existing nodes",
        "1 existing node",
    ]
    assert solve(pod("a")).reason == "there is no NodePool"


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        ({"schedulingGates": [{"name": "example.com/quota"}]}, "example.com/quota"),
        ({"resourceClaims": [{"name": "gpu", "resourceClaimName": "shared-gpu"}]}, "shared-gpu"),
        ({"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "one-gpu"}]}, "one-gpu"),
    ],
)
def test_a_skipped_pod_names_what_is_responsible(solve, spec, named):
    plan = solve(pool(), node("n1"), deployment(replicas=2, **spec))
    assert (len(plan.reasons), plan.claims) == (2, [])
    assert named in plan.reason


def test_another_schedulers_pod_gets_a_node(solve):
    assert solve(pool(), pod("a", schedulerName="volcano")).types == ["c5.large"]


MANY = range(3000)
SOME = range(200)
LIMIT = "which is tenon's limit"


def soft_spreads(keys):
    rules = [pod_term("web", key, maxSkew=1, whenUnsatisfiable="ScheduleAnyway") for key in keys]
    return {"topologySpreadConstraints": rules}


def soft_terms(kind, key):
    terms = [{"weight": 1, "podAffinityTerm": pod_term(f"app{i}", key)} for i in SOME]
    return {"affinity": {kind: {PREFERRED: terms}}}


def ports(numbers):
    return [container(ports=[{"containerPort": n + 1, "hostPort": n + 1} for n in numbers])]


CATALOG_KEYS = [ZONE, TYPE, FAMILY, ARCH, HOST, "karpenter.sh/capacity-type"]
WISHES = prefers(*((1 + i % 100, one_of(ZONE, f"z{i}")) for i in MANY))
TERMS = needs(*([requirement(f"k{i}", "DoesNotExist")] for i in SOME))
ODD_PODS = {
    "terms": ({"affinity": needs(*([one_of(ZONE, f"z{i}")] for i in MANY))}, LIMIT),
    "values": ({"affinity": needs([one_of(ZONE, A, *(f"z{i}" for i in MANY))])}, None),
    "keys": ({"affinity": needs([requirement(f"k{i}", "DoesNotExist") for i in MANY])}, None),
    "preferences": ({"affinity": WISHES}, None),
    "tolerations": ({"tolerations": [{"key": f"k{i}", "operator": "Exists"} for i in MANY]}, None),
    "ports": ({"containers": ports(MANY)}, LIMIT),
    "fewer ports": ({"containers": ports(SOME)}, None),
    "resources": ({"containers": [container(limits={f"a.b/r{i}": 1 for i in MANY})]}, "a.b/r0"),
    "quantities": ({"cpu": "9e15", "memory": "7Ei"}, "nearest instance type"),
    "topology keys": (soft_spreads(f"k{i}" for i in SOME), None),
    "catalog keys": (soft_spreads(CATALOG_KEYS), None),
    "soft affinity": (soft_terms("podAffinity", HOST), None),
    "soft anti-affinity": (soft_terms("podAntiAffinity", ZONE), None),
    "anti-affinity": (
        {"affinity": {"podAntiAffinity": {REQUIRED: [pod_term(f"a{i}", ZONE) for i in MANY]}}},
        LIMIT,
    ),
    "all at once": (
        {"affinity": {"nodeAffinity": TERMS["nodeAffinity"] | WISHES["nodeAffinity"]}}
        | soft_spreads(CATALOG_KEYS),
        LIMIT,
    ),
}


@pytest.mark.parametrize("name", ODD_PODS)
def test_an_outlandish_pod_gets_an_answer_and_spoils_nobody_elses(solve, name):
    spec, reason = ODD_PODS[name]
    plan = solve(pool(requirement(TYPE, "Exists")), deployment(replicas=3, **spec), pod("plain"))
    assert "plain" in plan.claim_of
    assert reason in plan.reason if reason else not plan.reasons
