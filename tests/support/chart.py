"""Renders the Helm chart, and gives each way of running tenon the account that the chart would."""

import json
import subprocess
import tempfile
import zlib
from functools import cache
from itertools import pairwise

import yaml

from tools.helm import find_helm

from .capi.manifests import merged
from .manifests import manifest
from .tenon import ROOT, clean_environment

CHART = ROOT / "deploy/helm/tenon"
NAMESPACE = "kube-system"
REQUIRED = {"controller": {"image": {"repository": "tenon"}}, "settings": {"clusterName": "test"}}
ACCESS_KINDS = ("ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")


class HelmError(Exception):
    """helm failed; the message is what it printed."""


def helm(*args, values=None):
    """helm's output. `values` are laid over the required ones."""
    given = () if values is None else ("--values", "-")
    with tempfile.TemporaryDirectory() as home:
        result = subprocess.run(
            [find_helm(), *map(str, args), *given],
            input=json.dumps(merged(REQUIRED, values or {})),
            env=clean_environment({"HOME": home}),
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
    if result.returncode != 0:
        raise HelmError(result.stderr)
    return result.stdout


def render(values, *flags, release="tenon", namespace=NAMESPACE, chart=CHART):
    """The release's objects. Equal calls run helm once, and share the result."""
    return _render(json.dumps(values, sort_keys=True), release, chart, "-n", namespace, *flags)


@cache
def _render(values, *args):
    text = helm("template", *args, values=json.loads(values))
    return [item for item in yaml.load_all(text, yaml.CSafeLoader) if item]


def of_kind(objects, *kinds):
    return [item for item in objects if item["kind"] in kinds]


def pod_spec(objects):
    (deployment,) = of_kind(objects, "Deployment")
    return deployment["spec"]["template"]["spec"]


def account_name(values):
    """It differs with the values, so that one cluster can hold several releases."""
    return f"tenon-{zlib.crc32(json.dumps(values, sort_keys=True).encode()):08x}"


def account_kubeconfig(cluster, values):
    """Install the ServiceAccount and RBAC of a release with these values, and act as it."""
    release = account_name(values)
    objects = of_kind(render(values, release=release), *ACCESS_KINDS)
    for name in {item["metadata"].get("namespace", NAMESPACE) for item in objects} - {NAMESPACE}:
        if not cluster.api.get("Namespace", name):
            cluster.api.apply(manifest("v1", "Namespace", name))
    cluster.api.apply_all(*objects)
    return cluster.service_account_kubeconfig(release, NAMESPACE)


def values_for(arguments):
    """The values that a user would give for a command line of `tenon run` or `tenon clusterapi`."""
    command, *words = (part for word in map(str, arguments) for part in _split_flag(word))
    flags = dict(pairwise([*words, ""]))
    # Outside a pod, the autoscaler's Lease is in the namespace of the kubeconfig's context.
    usual_namespace = "default" if command == "run" else ""
    values = {
        "shadow": flags.get("--shadow", "false") != "false",
        "leaderElection": {
            "name": flags.get("--leader-election-name", ""),
            "namespace": flags.get("--leader-election-namespace", usual_namespace),
        },
    }
    if command == "clusterapi":
        return values | {"role": "clusterapi"}
    values["provider"] = flags.get("--provider", "aws")
    if gates := flags.get("--feature-gates"):
        values["controller"] = {"env": [{"name": "FEATURE_GATES", "value": gates}]}
    if "--cluster-api-kubeconfig" in flags:
        values["clusterAPI"] = {"kubeconfigSecret": {"name": "management"}}
    if path := flags.get("--scheduler-config"):
        with open(path) as file:
            values["scheduler"] = {
                "enabled": True,
                "config": {"profiles": []} | yaml.safe_load(file),
            }
    return values


def scheduler_values(election):
    """The values for `tenon scheduler` with this leaderElection. Profiles need no permissions."""
    lease = {
        "resourceName": election.get("resourceName", "kube-scheduler"),
        "resourceNamespace": election.get("resourceNamespace", "kube-system"),
    }
    name = "default-scheduler" if lease["resourceName"] == "kube-scheduler" else "tenon"
    config = {"leaderElection": lease, "profiles": [{"schedulerName": name}]}
    return {"role": "scheduler", "scheduler": {"config": config}}


def _split_flag(word):
    return word.split("=", 1) if word.startswith("--") else [word]
