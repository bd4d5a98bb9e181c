"""Manifests as people have them: formats, folders, workloads and limits."""

import json

import pytest
import yaml

from support.manifests import deployment, manifest, node_pool, pod, requirement
from support.plans import planned_pods

HOSTNAME = "kubernetes.io/hostname"
POOL = node_pool(requirements=[requirement("node.kubernetes.io/instance-type", "In", "m5.4xlarge")])
OBJECTS = [POOL, deployment(replicas=2)]
TEXT = yaml.safe_dump_all(OBJECTS)
LIST = {"apiVersion": "v1", "items": OBJECTS, "kind": "List"}
TYPED = {
    "apiVersion": "apps/v1",
    "kind": "DeploymentList",
    "items": [{key: OBJECTS[1][key] for key in ("metadata", "spec")}],
}
UNRELATED = [
    manifest("v1", "Service", "web", spec={"nodeSelecter": 1}),
    manifest("longhorn.io/v1beta2", "Node", "n", spec=1),
    manifest("batch.volcano.sh/v1alpha1", "Job", "j", spec={}),
    manifest("batch.volcano.sh/v1alpha1", "CronJob", "j", spec={}),
    manifest("hypershift.openshift.io/v1beta1", "NodePool", "default", spec={}),
]
FORMS = {
    "list": yaml.safe_dump(LIST),
    "json list": json.dumps(LIST, indent="\t"),
    "json lines": "\n".join(map(json.dumps, OBJECTS)),
    "json array": json.dumps(OBJECTS),
    "typed list": [POOL, TYPED],
    "empty documents": f"---\n# Source: a.yaml\n---\n\n---\n{TEXT}...\n---\nnull\n---\n",
    "crlf": TEXT.replace("\n", "\r\n"),
    "bom": TEXT.encode("utf-8-sig"),
    "joined boms": "\ufeff" + TEXT.replace("---\n", "---\n\ufeff"),
    "utf-16 le": ("\ufeff" + TEXT.replace("\n", "\r\n")).encode("utf-16-le"),
    "utf-16 be": ("\ufeff" + json.dumps(LIST)).encode("utf-16-be"),
    "unrelated kinds": OBJECTS + UNRELATED,
    "anchors": yaml.safe_dump(POOL)
    + """---
x-common: &common {image: app, resources: {requests: {cpu: 1}}}
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: &labels {app: web}}
spec:
  replicas: 2
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec:
      containers:
      - {<<: *common, name: main}
""",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pods(read, form):
    result = read(FORMS[form])
    assert (planned_pods(result.plan), result.stderr) == (["web-0", "web-1"], "")


@pytest.mark.parametrize(
    ("cpu", "memory"),
    [
        (1.5, 1610612736),
        ("1500m", "1.5Gi"),
        ("+1.50", "1536Mi"),
        ("15e-1", "1572864Ki"),
        ("1500000u", "1610612736000m"),
        ("1500000000n", "1.610612736G"),
        (".0015k", "1.610612736E9"),
    ],
)
def test_spellings_of_one_quantity(read, cpu, memory):
    def requested(**spec):
        result = read([POOL, pod("a", **spec)])
        assert result.stderr == ""
        return result.plan["nodeClaims"][0]["requested"]

    assert requested(cpu=cpu, memory=memory) == {"cpu": "1500m", "memory": "1536Mi", "pods": "1"}


def test_a_folder_passes_over_what_is_no_manifest(run_tenon, tmp_path):
    files = {
        "a/web.yaml": TEXT,
        "a/kustomization.yaml": "resources: [web.yaml]",
        "b/web.yaml": yaml.safe_dump(deployment(replicas=1)),
        "b/kustomization.yaml": "{kind: Kustomization, namePrefix: b-}",
        "chart/Chart.yaml": "{apiVersion: v2, name: chart}",
        "chart/templates/web.yaml": "{{ if .Values.on }}",
        "values.yaml": "kind: DaemonSet",
        "package.json": "[1, 2]",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "loop.yaml").symlink_to(tmp_path)
    result = run_tenon("plan", "-f", ".", "-o", "json", cwd=tmp_path)
    assert planned_pods(json.loads(result.stdout)) == ["web-0"]
    kustomized, replaced, chart = result.stderr.splitlines()
    assert "./b: kustomization.yaml is not applied" in kustomized
    assert "./b/web.yaml: line 1: Deployment default/web: replaces" in replaced
    assert "./chart: skipped" in chart


def workload(api_version, kind, replicas=2, pod_fields=None, **spec):
    item = deployment(replicas=replicas, **(pod_fields or {}))
    return item | {"apiVersion": api_version, "kind": kind, "spec": item["spec"] | spec}


@pytest.mark.parametrize("selector", [{"app": "web"}, None])
def test_a_replication_controller_adds_what_its_pods_lack(read, selector):
    own = pod("own")
    own["metadata"]["labels"] = {"app": "web"}
    result = read([POOL, own, workload("v1", "ReplicationController", selector=selector)])
    assert (planned_pods(result.plan), result.stderr) == (["own", "web-0"], "")


def follower(key, value=None):
    """A pod that can run only beside a pod with this label."""
    match = requirement(key, "In", value) if value else requirement(key, "Exists")
    term = {"topologyKey": HOSTNAME, "labelSelector": {"matchExpressions": [match]}}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    return pod("follower", cpu="100m", affinity={"podAffinity": required})


INDEXED = workload("batch/v1", "Job", parallelism=2, completions=2, completionMode="Indexed")
del INDEXED["spec"]["replicas"], INDEXED["spec"]["selector"]
STATEFUL = workload("apps/v1", "StatefulSet")


@pytest.mark.parametrize(
    ("source", "label"),
    [
        (deployment(replicas=2), ["pod-template-hash"]),
        (STATEFUL, ["controller-revision-hash"]),
        (STATEFUL, ["statefulset.kubernetes.io/pod-name", "web-1"]),
        (STATEFUL, ["apps.kubernetes.io/pod-index", "1"]),
        (INDEXED, ["batch.kubernetes.io/job-completion-index", "1"]),
        (INDEXED, ["batch.kubernetes.io/controller-uid"]),
    ],
)
def test_replicas_have_their_controllers_labels(read, source, label):
    plan = read([POOL, source, follower(*label)]).plan
    assert planned_pods(plan) == ["follower", "web-0", "web-1"]


@pytest.mark.parametrize(("cpu", "joins"), [("1", True), ("2", False)])
def test_replicas_join_the_revision_that_has_their_template(read, cpu, joins):
    revision = workload("apps/v1", "ReplicaSet", replicas=5)
    revision["metadata"] = {
        "name": "web-abc",
        "ownerReferences": [{"kind": "Deployment", "name": "web"}],
    }
    revision["spec"]["template"]["metadata"] = {"labels": {"app": "web", "pod-template-hash": "a"}}
    plan = read([POOL, revision, deployment(cpu=cpu), follower("pod-template-hash", "a")]).plan
    assert planned_pods(plan) == (["follower", "web-0"] if joins else ["web-0"])


@pytest.mark.parametrize(
    ("api_version", "kind", "successor"),
    [
        ("karpenter.sh/v1alpha5", "Provisioner", "karpenter.sh/v1 NodePool"),
        ("karpenter.sh/v1beta1", "NodePool", "karpenter.sh/v1 NodePool"),
        ("karpenter.k8s.aws/v1alpha1", "AWSNodeTemplate", "karpenter.k8s.aws/v1 EC2NodeClass"),
        ("extensions/v1beta1", "DaemonSet", "apps/v1 DaemonSet"),
        ("storage.k8s.io/v1beta1", "StorageClass", "storage.k8s.io/v1 StorageClass"),
    ],
)
def test_a_retired_api_names_its_successor(read, api_version, kind, successor):
    assert f"use {successor}" in read([manifest(api_version, kind, "a")], status=1).stderr


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        ("", 0, "in.yaml: is empty"),
        ("é:\n\tb: c", 1, "indent with spaces"),
        (f"```yaml\n{TEXT}```", 1, "remove the Markdown fence"),
        ("kind:\u00a0Pod", 1, "no-break space"),
    ],
)
def test_damaged_text_is_told_its_cause(read, text, status, message):
    assert message in read(text, status=status).stderr


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(12))
EXCESSES = {
    "nested more than 200 levels": "a: " + "[" * 100_000,
    "aliases expand to more than 256 MiB": LAUGHS,
    "spec.replicas: workloads may add at most 2000000": [deployment(replicas=2_000_001)],
}


@pytest.mark.parametrize("message", EXCESSES)
def test_input_past_a_limit_is_refused(read, message):
    assert message in read(EXCESSES[message], status=1).stderr


def test_a_file_past_the_limit_is_refused(run_tenon, tmp_path):
    with (tmp_path / "big.yaml").open("wb") as sparse:
        sparse.truncate((1 << 30) + 1)
    assert "big.yaml" in run_tenon("plan", "-f", tmp_path / "big.yaml", status=1).stderr
