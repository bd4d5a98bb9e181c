"""Objects that the API server accepts from any user of a namespace, though nobody needs them.

Each case is a function of a size. 8,000 brings most of them near what the server stores.
"""

from .manifests import daemon_set, pod, requirement
from .scheduling import HOST, PREFERRED, REQUIRED, TYPE, ZONE, container, needs, prefers

PORT = {"containerPort": 80, "hostPort": 80}
INT32_MAX = 2**31 - 1
INT64_MAX = 2**63 - 1
ODD_TEXT = 'a\n{"level":"ERROR","message":"forged"}\r\x1b[2J\x7f\u202e\U0001f600\\u00"%s%n<b>'


def names(count, stem="k"):
    return [f"{stem}{i}" for i in range(count)]


def absent(count, stem="k"):
    """Expressions that every node and pod meets, so that none can be skipped."""
    return [requirement(key, "DoesNotExist") for key in names(count, stem)]


def term(expressions, key=HOST, **fields):
    return {"labelSelector": {"matchExpressions": expressions}, "topologyKey": key, **fields}


def repels(*terms):
    return {"affinity": {"podAntiAffinity": {REQUIRED: list(terms)}}}


def spreads(*terms, when="DoNotSchedule", skew=1):
    rules = [{"maxSkew": skew, "whenUnsatisfiable": when, **given} for given in terms]
    return {"topologySpreadConstraints": rules}


def containers(count, stem="c", **fields):
    return [container(name, {"memory": "1"}, **fields) for name in names(count, stem)]


def asks(**amounts):
    return {"containers": [container(requests=amounts, limits=amounts)]}


def owner(kind="Thing", name="a", uid="1"):
    # The garbage collector leaves alone what it cannot look up.
    return {"apiVersion": "example.com/v1", "kind": kind, "name": name, "uid": uid}


def nested(depth):
    fields = {}
    for _ in range(depth):
        fields = {"f:a": fields}
    return fields


def managed_fields(depth):
    entry = {"manager": "m", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1"}
    return [entry | {"fieldsV1": {"f:spec": nested(depth)}}]


def claims(claim_names):
    return {
        "volumes": [
            {"name": f"v{i}", "persistentVolumeClaim": {"claimName": name}}
            for i, name in enumerate(claim_names)
        ]
    }


def host_ports(count):
    ports = [{"containerPort": 1 + i, "hostPort": 1 + i} for i in range(count)]
    return {"containers": [container(ports=ports)]}


def others(count):
    """Terms that each select every pod."""
    return [term([expression], namespaceSelector={}) for expression in absent(count)]


# What each adds to a pod's spec, and under "metadata" to its metadata.
PODS = {
    "node-terms": lambda n: {"affinity": needs(*([rule] for rule in absent(n)))},
    "node-expressions": lambda n: {"affinity": needs(absent(n))},
    "node-values": lambda n: {"affinity": needs([requirement(TYPE, "NotIn", *names(10 * n))])},
    "node-selector": lambda n: {"nodeSelector": dict.fromkeys(names(n), "v")},
    "node-preferences": lambda n: {"affinity": prefers(*((100, rule) for rule in absent(n)))},
    "node-bounds": lambda n: {
        "affinity": needs(
            *([requirement("k", op, bound)] for op in ("Gt", "Lt") for bound in ("0", "9" * 60)),
            [requirement("k", "Gt", str(INT64_MAX))],
            [requirement("k", "Lt", str(INT64_MAX)), requirement("k", "Gt", str(INT64_MAX - 1))],
        )
    },
    "terms-times-preferences": lambda n: {
        "affinity": {
            "nodeAffinity": needs(*([rule] for rule in absent(min(n, 256))))["nodeAffinity"]
            | prefers(*((1, requirement(key, "Exists")) for key in names(32, "p")))["nodeAffinity"]
        }
    },
    "tolerations": lambda n: {"tolerations": [{"key": key, "value": "v"} for key in names(3 * n)]},
    "containers": lambda n: {"containers": containers(n // 4)},
    "sidecars": lambda n: {
        "initContainers": containers(n // 8, "s", restartPolicy="Always") + containers(n // 8, "i")
    },
    "host-ports": host_ports,
    "host-addresses": lambda n: {
        "containers": [
            container(ports=[{**PORT, "hostIP": f"10.0.{i // 256}.{i % 256}"} for i in range(n)])
        ]
    },
    "volumes": lambda n: {"volumes": [{"name": name, "emptyDir": {}} for name in names(n)]},
    "volume-claims": lambda n: claims(names(n)),
    "inline-disks": lambda n: {
        "volumes": [
            {"name": name, "rbd": {"image": "a", "monitors": names(n // 2, name)}}
            for name in names(4)
        ]
    },
    "labels": lambda n: {"metadata": {"labels": dict.fromkeys(names(3 * n), "v")}},
    "annotations": lambda n: {"metadata": {"annotations": dict.fromkeys(names(3 * n), "")}},
    "owners": lambda n: {
        "metadata": {"ownerReferences": [owner(uid=uid) for uid in names(n // 4)]}
    },
    "long-owner": lambda n: {
        "metadata": {"ownerReferences": [owner("K" * 30 * n, "n" * 30 * n) | {"controller": True}]}
    },
    "gates": lambda n: {"schedulingGates": [{"name": name} for name in names(n)]},
    "spreads": lambda n: spreads(*(term(absent(1), key) for key in names(n))),
    "spread-selector": lambda n: spreads(term(absent(n), ZONE)),
    "spread-extremes": lambda n: spreads(
        *(
            term(absent(1), key, minDomains=domains)
            for key, domains in [(HOST, 1), (ZONE, INT32_MAX)]
        ),
        skew=INT32_MAX,
    ),
    "anti-affinity-terms": lambda n: repels(
        *(term([requirement(key, "Exists")], namespaceSelector={}) for key in names(n))
    ),
    "anti-affinity-selector": lambda n: repels(
        term([*absent(n), requirement("z", "Exists")], namespaceSelector={})
    ),
    "preferred-terms": lambda n: {
        "affinity": {
            "podAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": t} for t in others(n)]}
        }
    },
    "affinity-terms": lambda n: {"affinity": {"podAffinity": {REQUIRED: others(n)}}},
    "namespaces": lambda n: repels(term([], namespaces=names(10 * n))),
    "label-keys": lambda n: {
        "metadata": {"labels": dict.fromkeys(names(n), "v")},
        **repels(term([], matchLabelKeys=names(n))),
    },
    "resource-names": lambda n: asks(**dict.fromkeys(names(n, "example.com/r"), "1")),
    "huge-quantities": lambda n: {
        "containers": [
            container(name, {"cpu": "1e1000", "memory": "8Ei", "ephemeral-storage": "9E"})
            for name in names(3)
        ]
    },
    "tiny-quantities": lambda n: asks(cpu="1n", memory="1n"),
    "grace-period": lambda n: {"terminationGracePeriodSeconds": INT64_MAX},
    "annotation-values": lambda n: {
        "metadata": {
            "annotations": {
                "controller.kubernetes.io/pod-deletion-cost": str(-INT32_MAX - 1),
                "karpenter.sh/do-not-disrupt": "2562047h47m16.854775807s",
                "tenon.sh/surge": "2562047h",
                "tenon.sh/nominated-node": ODD_TEXT,
            }
        }
    },
    "managed-fields": lambda n: {"metadata": {"managedFields": managed_fields(min(n, 1200))}},
    "escapes": lambda n: {"containers": [container(args=["<\0" * 50 * n])]},
    "odd-text": lambda n: claims([ODD_TEXT]) | {"containers": [container(image=ODD_TEXT)]},
    "nul": lambda n: claims(["\0"]),
}

NODE_RULES = "spec.nodeSelector and spec.affinity.nodeAffinity: more than"
POD_RULES = "spec.affinity and spec.topologySpreadConstraints: more than"

# What the autoscaler and the scheduler both say of those that are past a limit.
REFUSALS = {
    "node-terms": f"{NODE_RULES} 4096 terms",
    "node-expressions": f"{NODE_RULES} 4096 expressions",
    "node-selector": f"{NODE_RULES} 4096 expressions",
    "node-preferences": f"{NODE_RULES} 4096 terms",
    "node-values": f"{NODE_RULES} 16384 values",
    "host-addresses": "spec.containers[].ports: more than 256 host ports with a hostIP",
    "inline-disks": "spec.volumes: more than 256 inline disks and monitors",
    "spreads": f"{POD_RULES} 256 terms",
    "anti-affinity-terms": f"{POD_RULES} 256 terms",
    "preferred-terms": f"{POD_RULES} 256 terms",
    "affinity-terms": f"{POD_RULES} 256 terms",
    "spread-selector": f"{POD_RULES} 1024 expressions",
    "anti-affinity-selector": f"{POD_RULES} 1024 expressions",
    "label-keys": f"{POD_RULES} 1024 expressions",
    "namespaces": f"{POD_RULES} 16384 values",
}

# Those that get a node like any other pod.
SERVED = {
    *("terms-times-preferences", "tolerations", "containers", "sidecars", "volumes", "labels"),
    *("annotations", "owners", "long-owner", "tiny-quantities", "grace-period"),
    *("annotation-values", "managed-fields", "escapes"),
}


def modest_size(case):
    """Past the case's limit, and quick to store."""
    if "4096" in REFUSALS.get(case, ""):
        return 4100
    return 1700 if "values" in REFUSALS.get(case, "") else 1100


def extreme_pod(case, size=None, name=None, **spec):
    fields = PODS[case](size or modest_size(case))
    metadata = fields.pop("metadata", {})
    made = pod(name or case, **({"cpu": "100m", "memory": "1Mi"} | fields | spec))
    made["metadata"] |= metadata
    return made


def extreme_daemon_set(case, size=None, **spec):
    made = daemon_set(case)
    made["spec"]["template"]["spec"] = extreme_pod(case, size, **spec)["spec"]
    return made
