"""The Helm chart as rendered, without a cluster."""

import re

import pytest

from support.chart import CHART, HelmError, helm, of_kind, pod_spec, render
from support.tenon import ROOT
from tools.localcluster import load_manifests

POOL = "karpenter.sh/nodepool"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
OFF_POOLS = {"key": POOL, "operator": "DoesNotExist"}
OWN_PODS = {"app.kubernetes.io/name": "tenon", "app.kubernetes.io/instance": "tenon"}
READS = {"get", "list", "watch"}


def variables(objects):
    env = pod_spec(objects)["containers"][0]["env"]
    found = {entry["name"]: entry.get("value") for entry in env}
    assert len(found) == len(env)
    return found


def granted(objects):
    """Every (namespace, resource, name, verb) of the roles, with "" for any namespace or name."""
    return {
        (role["metadata"].get("namespace", ""), resource, name, verb)
        for role in of_kind(objects, "Role", "ClusterRole")
        for rule in role.get("rules", [])
        for resource in rule.get("resources") or rule["nonResourceURLs"]
        for name in rule.get("resourceNames", [""])
        for verb in rule["verbs"]
    }


def plain(*names):
    return granted([item for name in names for item in load_manifests(ROOT / "deploy" / name)])


def without(grants, *resources):
    return {grant for grant in grants if grant[1].split("/")[0] not in resources}


def env(**values):
    return {"controller": {"env": [{"name": k, "value": v} for k, v in values.items()]}}


def scheduler(**config):
    return {"role": "scheduler", "scheduler": {"config": config}}


def test_the_defaults_are_two_guarded_replicas_off_the_pools_nodes():
    objects = render({})
    (deployment,), (budget,) = (of_kind(objects, k) for k in ("Deployment", "PodDisruptionBudget"))
    spec = pod_spec(objects)
    (container,) = spec["containers"]

    assert deployment["spec"]["replicas"] == 2
    assert budget["spec"] == {"maxUnavailable": 1, "selector": {"matchLabels": OWN_PODS}}
    terms = spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    assert terms == [{"matchExpressions": [OFF_POOLS]}]
    (apart,) = spec["affinity"]["podAntiAffinity"][REQUIRED]
    assert apart["labelSelector"] == {"matchLabels": OWN_PODS}
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert not of_kind(objects, "CustomResourceDefinition", "ServiceMonitor")


def test_a_users_node_terms_stay_off_the_pools_unless_they_name_one():
    arm = {"key": "kubernetes.io/arch", "operator": "In", "values": ["arm64"]}
    system = {"key": POOL, "operator": "In", "values": ["system"]}
    terms = [{"matchExpressions": [arm]}, {"matchExpressions": [system]}]
    values = {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}

    found = pod_spec(render(values))["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    assert found == [{"matchExpressions": [arm, OFF_POOLS]}, {"matchExpressions": [system]}]
    assert "nodeAffinity" not in pod_spec(render({"nodeSelector": {POOL: "system"}}))["affinity"]


@pytest.mark.parametrize(
    ("values", "files", "unused"),
    [
        ({}, ["rbac.yaml"], ["kwoknodeclasses"]),
        (
            {"settings": {"featureGates": {"nodeOverlay": True}}},
            ["rbac.yaml", "rbac-node-overlay.yaml"],
            ["kwoknodeclasses"],
        ),
        (
            env(FEATURE_GATES="NodeOverlay=false, CapacityBuffer=true"),
            ["rbac.yaml", "rbac-capacity-buffer.yaml"],
            ["kwoknodeclasses"],
        ),
        ({"provider": "sim"}, ["rbac.yaml", "rbac-sim.yaml"], ["services"]),
        (
            {"provider": "clusterapi", "clusterAPI": {"kubeconfigSecret": {"name": "other"}}},
            ["rbac.yaml", "rbac-provider-clusterapi.yaml"],
            ["kwoknodeclasses", "ec2nodeclasses", "services"],
        ),
        ({"shadow": True}, ["rbac-shadow.yaml"], ["kwoknodeclasses", "clusterapinodeclasses"]),
        ({"role": "scheduler"}, ["rbac-scheduler.yaml"], []),
        ({"role": "clusterapi"}, ["rbac-clusterapi.yaml"], []),
    ],
)
def test_each_role_has_the_plain_manifests_rules_and_no_others(values, files, unused):
    assert granted(render(values)) == without(plain(*files), *unused)


def test_the_plain_manifests_also_suffice_in_kube_schedulers_place():
    files = ("rbac.yaml", "rbac-scheduler.yaml", "rbac-default-scheduler.yaml")
    objects = render({"scheduler": {"enabled": True, "config": {"profiles": []}}})
    assert ("kube-system", "leases", "kube-scheduler", "update") in granted(objects)
    assert granted(objects) < plain(*files)

    account = {"kind": "ServiceAccount", "name": "tenon", "namespace": "kube-system"}
    for items in (load_manifests(ROOT / "deploy" / name) for name in files):
        bindings = of_kind(items, "RoleBinding", "ClusterRoleBinding")
        bound = [item["roleRef"]["name"] for item in bindings if account in item["subjects"]]
        assert bound == [role["metadata"]["name"] for role in of_kind(items, "Role", "ClusterRole")]


@pytest.mark.parametrize("values", [{"provider": "sim"}, {"role": "clusterapi"}])
def test_a_shadow_can_only_read(values):
    extra = [{"apiGroups": ["example.com"], "resources": ["things"], "verbs": ["*"]}]
    objects = render(values | {"shadow": True, "additionalClusterRoleRules": extra})

    assert {verb for *_, verb in granted(objects)} == READS
    assert ("", "things", "", "list") in granted(objects)
    assert not any("aggregationRule" in item for item in objects)
    assert "--shadow" in pod_spec(objects)["containers"][0]["args"]


@pytest.mark.parametrize(
    "values",
    [
        {"leaderElection": {"name": "theirs", "namespace": "karpenter"}},
        env(LEADER_ELECTION_NAME="theirs", LEADER_ELECTION_NAMESPACE="karpenter"),
    ],
)
def test_permissions_follow_the_lease(values):
    objects = render(values)

    writes = {grant for grant in granted(objects) if grant[1] == "leases" and grant[3] not in READS}
    assert writes == {
        ("karpenter", "leases", "", "create"),
        ("karpenter", "leases", "theirs", "update"),
    }
    assert variables(objects)["LEADER_ELECTION_NAME"] == "theirs"
    assert variables(objects)["LEADER_ELECTION_NAMESPACE"] == "karpenter"


def test_values_stay_text():
    odd = 'a"b: {c}\n---\nkind: Secret # $HOME'
    marks = {"note": odd, "count": 111122223333, "on": True}
    objects = render(
        {
            "settings": {"clusterName": odd, "interruptionQueue": "yes", "nodeCost": 0},
            "podAnnotations": marks,
            "additionalAnnotations": marks,
            "priorityClassName": "010",
            "fullnameOverride": "1e3",
            "controller": {"extraArgs": [odd], "env": [{"name": "LOG_LEVEL", "value": "debug"}]},
        }
    )

    assert len(objects) == len(render({}))
    text = {"note": odd, "count": "111122223333", "on": "true"}
    assert all(item["metadata"]["annotations"] == text for item in objects)
    assert variables(objects)["CLUSTER_NAME"] == odd.replace("$", "$$")
    assert variables(objects)["INTERRUPTION_QUEUE"] == "yes"
    assert variables(objects)["TENON_NODE_COST"] == "0"
    assert variables(objects)["LOG_LEVEL"] == "debug"
    spec = pod_spec(objects)
    assert (spec["priorityClassName"], spec["serviceAccountName"]) == ("010", "1e3")
    assert spec["containers"][0]["args"][-1] == odd


def test_every_setting_reaches_a_variable_that_tenon_reads(run_tenon):
    (defaults,) = load_manifests(CHART / "values.yaml")
    refusable = {"featureGates", "enableZonalShift", "ignoreDRARequests"}
    names = sorted(set(defaults["settings"]) - refusable)
    marked = {"settings": {name: name for name in names}}
    paths = {"logOutputPaths": ["stdout"], "logErrorOutputPaths": ["stderr"]}
    found = variables(render(marked | paths, "--skip-schema-validation"))

    for name in names:
        (variable,) = (variable for variable, value in found.items() if value == name)
        assert variable.removeprefix("TENON_").replace("_", "") == name.upper()
    known = re.findall(r"Variable:\s+(\w+)", run_tenon("run", "--help").stdout)
    assert set(found) <= set(known)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"settings": {"enableZonalShift": True}}, "settings.enableZonalShift"),
        ({"settings": {"ignoreDRARequests": "false"}}, "settings.ignoreDRARequests"),
        ({"settings": {"interruptionQueueName": "prod"}}, "interruptionQueueName"),
        ({"settings": {"featureGates": {"drift": False}}}, "drift"),
        ({"featureGates": {"nodeRepair": True}}, "featureGates"),
        ({"settings": {"batchMaxDuration": 10}}, "batchMaxDuration"),
        ({"settings": {"clusterName": ""}}, "settings.clusterName"),
        ({"settings": {"clusterName": "{{ .Release.Name }}"}}, "settings.clusterName"),
        ({"provider": "sim", "settings": {"interruptionQueue": "q"}}, "settings.interruptionQueue"),
        ({"controller": {"image": {"repository": ""}}}, "controller.image.repository"),
        ({"controller": {"image": {"repository": "x/karpenter/controller"}}}, "image.repository"),
        ({"controller": {"extraArgs": ["--shadow=false"]}}, "set shadow"),
        ({"controller": {"extraArgs": ["--disable-leader-election"]}}, "every replica"),
        (env(DISABLE_LEADER_ELECTION="true"), "every replica"),
        (env(METRICS_PORT="9"), "controller.metrics.port"),
        (env(LEADER_ELECTION_NAME="a") | {"leaderElection": {"name": "b"}}, "leaderElection.name"),
        ({"shadow": True, "scheduler": {"enabled": True}}, "no shadow mode"),
        ({"shadow": True, "crds": {"install": True}}, "crds.install"),
        ({"serviceAccount": {"create": False}}, "serviceAccount.name"),
        (scheduler(profiles=[{}], leaderElection={"resourceName": "own"}), "two schedulers"),
        (scheduler(leaderElection={"resourceName": "kube-scheduler"}), "two schedulers"),
        (scheduler(leaderElection={"leaderElect": False}), "every replica"),
        (scheduler() | {"schedulerName": "tenon"}, "its own first pod"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(values, named):
    with pytest.raises(HelmError, match=re.escape(named)):
        render(values)


def test_the_service_monitor_finds_the_service():
    monitor = {"enabled": True, "endpointConfig": {"interval": "15s"}, "sampleLimit": 1000000}
    objects = render({"serviceMonitor": monitor}, "--api-versions", "monitoring.coreos.com/v1")
    (service,), (found,) = (of_kind(objects, kind) for kind in ("Service", "ServiceMonitor"))

    assert found["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    port = service["spec"]["ports"][0]["name"]
    assert found["spec"]["endpoints"] == [{"port": port, "path": "/metrics", "interval": "15s"}]
    assert found["spec"]["sampleLimit"] == 1000000
    assert not of_kind(render({"serviceMonitor": monitor}), "ServiceMonitor")


def test_the_archive_stands_alone_with_the_same_crds(tmp_path, run_tenon):
    helm("package", CHART, "--destination", tmp_path)
    version = run_tenon("--version").stdout.split()[1]
    values = {"provider": "sim", "crds": {"install": True}}
    objects = render(values, chart=tmp_path / f"tenon-{version}.tgz")

    assert objects == render(values)
    assert pod_spec(objects)["containers"][0]["image"] == f"tenon:{version}"
    sources = [crd["spec"] for crd in load_manifests(ROOT / "deploy/crds")]
    expected = [spec for spec in sources if spec["names"]["kind"] != "ClusterAPINodeClass"]
    assert [crd["spec"] for crd in of_kind(objects, "CustomResourceDefinition")] == expected
