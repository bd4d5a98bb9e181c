"""Pods and Nodes mean the same whether the API server lists them as JSON or as protobuf."""

import json
import re
import ssl
import subprocess
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import pytest

from support.manifests import manifest, requirement
from support.tenon import ROOT, clean_environment, require_no_sanitizer_report

DRIVER = ROOT / "build" / "asan" / "tests" / "drive_encodings"
CODEC = ROOT / "src" / "codec"
ENCODINGS = {"json": "application/json", "protobuf": "application/vnd.kubernetes.protobuf"}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
THEN = "2026-01-02T03:04:05Z"
FINALIZER = "example.com/hold"
SOME = {"cpu": "100m", "memory": "64Mi"}
MORE = {"cpu": "2", "memory": "1Gi"}
RESOURCES = {"requests": SOME, "limits": MORE}
SELECTOR = {"matchLabels": {"a": "b"}, "matchExpressions": [requirement("c", "NotIn", "d", "")]}
DISKS = {
    "gcePersistentDisk": {"pdName": "pd", "readOnly": True},
    "awsElasticBlockStore": {"volumeID": "vol-1"},
    "iscsi": {"targetPortal": "h", "iqn": "iqn.2001-04.com.example:a", "lun": 0, "readOnly": True},
    "rbd": {"monitors": ["m1", "m2"], "image": "i", "pool": "p", "readOnly": True},
    "cinder": {"volumeID": "c"},
    "azureFile": {"secretName": "s", "shareName": "s"},
    "vsphereVolume": {"volumePath": "v"},
    "azureDisk": {"diskName": "d", "diskURI": "https://example.com/d.vhd"},
    "portworxVolume": {"volumeID": "x"},
    "persistentVolumeClaim": {"claimName": "data"},
    "ephemeral": {
        "volumeClaimTemplate": {
            "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}}
        }
    },
}


def schema_names():
    table = (CODEC / "protobuf_schema.c").read_text().partition("PROTOBUF_LIST_METADATA")[0]
    return set(re.findall(r'\(\d+, "(\w+)"', table))


def pod(name, **spec):
    return manifest("v1", "Pod", name, spec={"containers": [{"name": "c", "image": "i"}]} | spec)


def pod_with_rules():
    node_term = {"matchExpressions": [requirement("size", "Gt", "3")]}
    node_term["matchFields"] = [requirement("metadata.name", "In", "n")]
    term = {"labelSelector": SELECTOR, "namespaces": ["x"], "topologyKey": "zone"}
    term |= {"namespaceSelector": {}, "matchLabelKeys": ["e"], "mismatchLabelKeys": ["f"]}
    among_pods = {REQUIRED: [term], PREFERRED: [{"weight": 7, "podAffinityTerm": term}]}
    among_nodes = {REQUIRED: {"nodeSelectorTerms": [node_term, {}]}}
    among_nodes[PREFERRED] = [{"weight": 3, "preference": node_term}]
    spread = {"maxSkew": 2, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    spread |= {"labelSelector": SELECTOR, "minDomains": 3, "matchLabelKeys": ["e"]}
    spread |= {"nodeAffinityPolicy": "Ignore", "nodeTaintsPolicy": "Honor"}
    affinity = {"podAffinity": among_pods, "podAntiAffinity": among_pods}
    return pod(
        "rules",
        affinity=affinity | {"nodeAffinity": among_nodes},
        topologySpreadConstraints=[spread],
        nodeSelector={"disk": "ssd", "empty": ""},
        tolerations=[{"key": "k", "value": "v", "effect": "NoSchedule"}, {"operator": "Exists"}],
        schedulerName="other",
        schedulingGates=[{"name": "example.com/gate"}],
        priorityClassName="meek",
        runtimeClassName="heavy",
        terminationGracePeriodSeconds=0,
        resourceClaims=[
            {"name": "a", "resourceClaimName": "claim"},
            {"name": "b", "resourceClaimTemplateName": "template"},
        ],
    )


def add_running_pod(api):
    port = {"containerPort": 80, "hostPort": 80, "protocol": "UDP", "hostIP": "10.0.0.1"}
    main = {"name": "c", "image": "i:1", "resources": RESOURCES, "ports": [port]}
    sidecar = {"name": "s", "image": "j", "resources": RESOURCES, "restartPolicy": "Always"}
    running = pod("running", containers=[main], initContainers=[sidecar], hostNetwork=True)
    running["spec"] |= {"nodeName": "n", "resources": {"requests": MORE, "limits": MORE}}
    owner = {"apiVersion": "example.com/v1", "kind": "Herd", "name": "h", "uid": "u"}
    running["metadata"] |= {
        "labels": {"app": "web"},
        "annotations": {"karpenter.sh/do-not-disrupt": "true", "note": "naïve"},
        "ownerReferences": [owner | {"controller": True}],
        "finalizers": [FINALIZER],
    }
    api.create(running)
    resized = {"allocatedResources": MORE, "resources": RESOURCES}
    status = {"phase": "Running", "startTime": THEN}
    status["containerStatuses"] = [resized | {"name": "c"}]
    status["initContainerStatuses"] = [resized | {"name": "s"}]
    status["conditions"] = [{"type": "Ready", "status": "True"}]
    api.patch("Pod", "running", {"status": status}, subresource="status")
    api.delete("Pod", "running")


def add_pods(api):
    meek = {"value": -5, "preemptionPolicy": "Never"}
    api.create(manifest("scheduling.k8s.io/v1", "PriorityClass", "meek", **meek))
    heavy = {"handler": "h", "overhead": {"podFixed": SOME}}
    api.create(manifest("node.k8s.io/v1", "RuntimeClass", "heavy", **heavy))
    api.create(pod("plain"))
    api.create(pod("disks", volumes=[{"name": k.lower(), k: disk} for k, disk in DISKS.items()]))
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "m"}
    status = {"conditions": [refused], "nominatedNodeName": "n"}
    api.patch("Pod", "disks", {"status": status}, subresource="status")
    add_running_pod(api)
    api.create(pod_with_rules())


def add_nodes(api):
    taint = {"key": "k", "value": "v", "effect": "NoExecute", "timeAdded": THEN}
    spec = {"providerID": "sim:///n", "unschedulable": True, "taints": [taint]}
    ready = {"type": "Ready", "status": "True", "reason": "Fine", "lastTransitionTime": THEN}
    status = {"capacity": MORE, "allocatable": SOME, "conditions": [ready]}
    status["images"] = [{"names": ["i:1", "i@sha256:0"], "sizeBytes": 5 << 32}]
    api.create(manifest("v1", "Node", "n", spec=spec, status=status))
    api.create(manifest("v1", "Node", "bare"))


def read_both(cluster, kind, folder):
    pair = cluster.authority.client("reader", ["system:masters"])
    tls = ssl.create_default_context(cafile=cluster.authority.root.certificate)
    tls.load_cert_chain(pair.certificate, pair.key)
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=tls))
    url = cluster.server + cluster.api.resource(kind).path()
    for name, media_type in ENCODINGS.items():
        with opener.open(Request(url, headers={"Accept": media_type})) as reply:
            assert reply.headers["Content-Type"] == media_type
            (folder / name).write_bytes(reply.read())
    command = [DRIVER, kind, *(folder / name for name in ENCODINGS)]
    result = subprocess.run(
        command, capture_output=True, text=True, env=clean_environment(), check=False
    )
    require_no_sanitizer_report(result.stderr)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout), json.loads((folder / "json").read_text())["items"]


def confirmed_names(read, full):
    """Asserts that what was read is part of the JSON. Returns the keys that had a value."""
    if isinstance(read, list):
        return {n for pair in zip(read, full, strict=True) for n in confirmed_names(*pair)}
    if not isinstance(read, dict):
        assert read == full
        return set()
    assert not any(read[key] for key in read.keys() - full.keys())  # JSON leaves zeros out
    shared = read.keys() & full.keys()
    return shared.union(*(confirmed_names(read[key], full[key]) for key in shared))


def test_both_encodings_give_equal_objects(private_cluster, tmp_path):
    cluster = private_cluster(crds=(), controller_manager=False, scheduler=False)
    add_nodes(cluster.api)
    add_pods(cluster.api)
    names = set()
    for kind, count in (("Pod", 4), ("Node", 2)):
        read, full = read_both(cluster, kind, tmp_path)
        assert [item.pop("alike") for item in read] == [True] * count
        names |= confirmed_names(read, full)
    assert schema_names() - names == set(), "give these fields a value above"


@pytest.mark.parametrize(
    ("file", "start", "end"),
    [
        ("decode_class.c", "#include", None),
        ("decode_requests.c", "#include", None),
        ("decode_makeup.c", "#include", None),
        ("decode_pod.c", "#include", "void daemon_set_decode"),
        ("decode_node.c", "void node_decode", "static const char *class_key"),
    ],
)
def test_the_schema_has_each_field_that_a_decoder_names(file, start, end):
    source = (CODEC / file).read_text().partition(start)[2]
    source = source.partition(end)[0] if end else source
    named = set(re.findall(r'(?:field_\w+\(d,|json_get\()[\s\w>*-]+, "(\w+)"', source))
    assert named
    assert named - schema_names() == set()
