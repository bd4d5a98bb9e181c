"""Input that is accepted, but does not mean what its author thinks."""

import json
from copy import deepcopy

import pytest

from support import crd_cases
from support.manifests import (
    deployment,
    disruption_budget,
    ec2_node_class,
    manifest,
    node_pool,
    pod,
    requirement,
)

POD = "spec.template.spec"
CONTAINER = f"{POD}.containers.0"
WEB = deployment()
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
AWS = "karpenter.k8s.aws/"


def changed(item, path, value):
    """A copy with the value at a dotted path."""
    result = parent = deepcopy(item)
    *steps, last = [int(step) if step.isdigit() else step for step in path.split(".")]
    for step in steps:
        parent = parent[step] if isinstance(step, int) else parent.setdefault(step, {})
    parent[last] = deepcopy(value)
    return result


def full_width(text):
    return "".join(chr(ord(letter) + 0xFEE0) for letter in text)


MISTAKES = [
    (WEB, f"{POD}.nodeselector", {}, "did you mean nodeSelector?"),
    (WEB, f"{POD}.toleration", [], "did you mean tolerations?"),
    (WEB, f"{POD}.topologySpread", [], "did you mean topologySpreadConstraints?"),
    (WEB, f"{POD}.affinity.nodeAffinity.requiredDuringScheduling", {}, f"mean {REQUIRED}?"),
    (WEB, f"{POD}.podAntiAffinity", {}, f"belongs under {POD}.affinity"),
    (WEB, f"{POD}.replicas", 3, "belongs under spec"),
    (WEB, "spec.nodeSelector", {}, f"belongs under {POD}"),
    (WEB, "spec.replica", 3, "did you mean replicas?"),
    (WEB, "replicas", 3, "belongs under spec"),
    (WEB, f"{CONTAINER}.tolerations", [], f"belongs under {POD}"),
    (WEB, f"{CONTAINER}.requests", {}, f"belongs under {POD}.containers.resources"),
    (WEB, f"{CONTAINER}.resources.request", {}, "did you mean requests?"),
    (WEB, f"{CONTAINER}.resources.cpu", 1, "containers.resources.requests"),
    (WEB, f"{CONTAINER}.resources.limits", {"CPU": 1}, "did you mean cpu?"),
    (WEB, f"{CONTAINER}.resources.limits", {"nvidia.com/gpus": 1}, "mean nvidia.com/gpu?"),
    (WEB, f"{CONTAINER}.resources.requests.memory", "512m", "did you mean 512Mi?"),
    (WEB, f"{POD}.nodeSelector", {"kubernetes.io/zone": "a"}, "topology.kubernetes.io/zone?"),
    (WEB, f"{POD}.nodeSelector", {"karpenter.sh/provisioner-name": "a"}, "karpenter.sh/nodepool"),
    (WEB, "kind", "Deploymnet", "did you mean Deployment?"),
    (WEB, "kind", full_width("Deployment"), "did you mean Deployment?"),
    (WEB, "kind", "\u30c7\u30d7\u30ed\u30a4", "its kind is not all ASCII"),
    (WEB, f"{POD}.{full_width('tolerations')}", [], "did you mean tolerations?"),
    (node_pool(), "kind", full_width("NodePol"), "did you mean NodePool?"),
    (node_pool(), "apiVersion", "karpenter.sh" + full_width("/v1"), "apiVersion is not all ASCII"),
    (node_pool(), "spec.taints", [], f"belongs under {POD}"),
    (node_pool(), "spec.limit", {}, "did you mean limits?"),
    (node_pool(), "metadata.annotations", {"tenon.sh/headrom": "1"}, "mean tenon.sh/headroom?"),
    (
        node_pool(),
        f"{POD}.requirements",
        [requirement(AWS + "instance-famly", "Exists")],
        "family?",
    ),
    (ec2_node_class(), "spec.kubelet.maxpods", 9, "did you mean maxPods?"),
    (ec2_node_class(), "spec.blockDeviceMappings", [{"volumeSize": "9Gi"}], "Mappings.ebs"),
    (disruption_budget("web"), "spec.minAvailible", 1, "did you mean minAvailable?"),
]


@pytest.mark.parametrize(("item", "path", "value", "advice"), MISTAKES)
def test_a_mistake_gets_advice(read, item, path, value, advice):
    [warning] = read([changed(item, path, value)]).stderr.splitlines()
    assert warning.endswith(advice)


@pytest.mark.parametrize("value", [3, True, "a", {"a": "b"}, ["a"]])
def test_a_warning_has_the_line_of_the_key(read, tmp_path, value):
    item = changed(WEB, "spec.replica", value)
    for content in ([item], json.dumps(item, indent=1)):
        warning = read(content).stderr
        lines = (tmp_path / "in.yaml").read_text().replace('"', "").splitlines()
        line = next(i for i, text in enumerate(lines, 1) if "replica:" in text)
        assert f"in.yaml: line {line}: Deployment default/web: spec.replica: unknown" in warning


def test_what_is_valid_draws_no_warning(read):
    keys = ["beta.kubernetes.io/os", "zone", "example.com/arch", "topology.ebs.csi.aws.com/zone"]
    newer = pod("newer", fieldFromTheFuture=1, memory="1181116006400m")
    newer["metadata"]["uid"] = "u"
    objects = [
        pod("a", nodeSelector=dict.fromkeys(keys, "a"), resources={"limits": {"cpu": 2}}),
        newer,
        ec2_node_class(kubelet={"kubeReserved": {"pid": "100"}}),
    ]
    assert read(objects).stderr == ""


def test_warnings_stop_at_a_hundred(read):
    lines = read([manifest("v1", "Pod", f"p{i}", spec={"x": 1}) for i in range(150)]).stderr
    assert len(lines.splitlines()) == 101


def test_pools_that_the_crd_refuses_are_reported(read):
    accepted, refused = [], []
    for row in crd_cases.disruption_rows():
        base = node_pool()
        for path, value in row.given.items():
            base = changed(base, path, value)
        accepted += [changed(base, row.path, value) for value in row.accept]
        refused += [changed(base, row.path, value) for value in row.reject]
    named = [item | {"metadata": {"name": f"p{i}"}} for i, item in enumerate(accepted)]
    # The CRD's pattern lets through schedules that are not cron.
    for line in read(named).stderr.splitlines():
        assert "allow no disruption: spec.disruption.budgets[0].schedule" in line
    for item in refused:
        assert ": spec.disruption" in read([item], status=None).stderr, item
