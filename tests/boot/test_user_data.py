"""What holds for the user data of every family, and for Windows and Custom."""

import re

import pytest
import yaml

from support import boot
from support.boot import AWKWARD, FAMILIES, ask, claim, refusal, template, user_data

LIMIT = 16384
KUBELET = {
    "clusterDNS": ["10.0.0.2", "10.0.0.3"],
    "maxPods": 20,
    "podsPerCore": 4,
    "systemReserved": {"memory": "1Gi", "cpu": "100m"},
    "kubeReserved": {"pid": "1000"},
    "evictionHard": {"memory.available": "5%"},
    "evictionSoft": {"nodefs.available": "1.5Gi"},
    "evictionSoftGracePeriod": {"nodefs.available": "1m30s"},
    "evictionMaxPodGracePeriod": 60,
    "imageGCHighThresholdPercent": 80,
    "imageGCLowThresholdPercent": 0,
    "cpuCFSQuota": False,
}
KUBELET_FLAGS = (
    '--cluster-dns="10.0.0.2,10.0.0.3" --max-pods=20 --pods-per-core=4'
    ' --system-reserved="cpu=100m,memory=1Gi" --kube-reserved="pid=1000"'
    ' --eviction-hard="memory.available<5%" --eviction-soft="nodefs.available<1.5Gi"'
    ' --eviction-soft-grace-period="nodefs.available=1m30s" --eviction-max-pod-grace-period=60'
    " --image-gc-high-threshold=80 --image-gc-low-threshold=0 --cpu-cfs-quota=false'"
)
each_family = pytest.mark.parametrize("family", FAMILIES)


def test_every_kubelet_setting_reaches_the_node():
    assert set(KUBELET) == set(boot.class_schema()["kubelet"]["properties"])
    given = {"kubelet": KUBELET, "variant": {"maxPods": 29}}
    assert boot.node_config(**given)["kubelet"]["config"].items() >= KUBELET.items()
    assert KUBELET_FLAGS in user_data("AL2", **given)
    assert KUBELET_FLAGS in user_data("Windows2022", **given)
    expected = {
        "cluster-dns-ip": ["10.0.0.2", "10.0.0.3"],
        "max-pods": 20,
        "system-reserved": KUBELET["systemReserved"],
        "kube-reserved": KUBELET["kubeReserved"],
        "eviction-hard": KUBELET["evictionHard"],
        "eviction-soft": KUBELET["evictionSoft"],
        "eviction-soft-grace-period": KUBELET["evictionSoftGracePeriod"],
        "eviction-max-pod-grace-period": 60,
        "image-gc-high-threshold-percent": "80",
        "image-gc-low-threshold-percent": "0",
        "cpu-cfs-quota-enforced": False,
    }
    assert boot.settings(**given)["kubernetes"].items() >= expected.items()


@pytest.mark.parametrize(
    "kubelet", [{"swap": True}, {"cpuCFSQuota": "no"}, {"clusterDNS": [1]}, {"maxPods": -1}]
)
def test_a_bad_kubelet_setting_is_named(kubelet):
    assert f"spec.kubelet.{next(iter(kubelet))}" in refusal(kubelet=kubelet)


def test_the_kubelet_gets_no_label_of_kubernetes_own_domains():
    kept = ["team", "example.com/a", "notkubernetes.io/a", "kubernetes.io.example.com/a"]
    withheld = ["kubernetes.io/a", "node-restriction.kubernetes.io/a", "kops.k8s.io/a"]
    made = claim(dict.fromkeys(kept + withheld, "x"))
    labels = boot.settings(claim=made)["kubernetes"]["node-labels"]
    assert {key for key, value in labels.items() if value == "x"} == set(kept)


def test_each_taint_is_registered_once():
    first, second = ({"key": key, "effect": "NoSchedule"} for key in "ab")
    unregistered = {"key": "karpenter.sh/unregistered", "effect": "NoExecute"}
    made = claim(taints=[first], startupTaints=[second, first, unregistered])
    taints = boot.node_config(claim=made)["kubelet"]["config"]["registerWithTaints"]
    assert taints == [first, second, unregistered]


@pytest.mark.parametrize("text", ['a"b', "a'b", "a b", "a\nb", "a,b=c", "$a"])
def test_text_that_would_break_a_kubelet_flag_is_refused(text):
    taint = {"key": "a", "value": text, "effect": "NoSchedule"}
    assert "metadata.labels" in refusal("AL2023", claim({"a": text}))
    assert "spec.taints" in refusal("AL2", claim(taints=[taint]))
    assert "spec.kubelet.clusterDNS" in refusal("Windows2022", kubelet={"clusterDNS": [text]})


@each_family
def test_like_claims_get_the_same_bytes(family):
    def render(name, order):
        made = claim(dict.fromkeys(order, "x"))
        made["metadata"]["name"] = name
        kubelet = {key: KUBELET[key] for key in sorted(KUBELET, reverse=order == "cba")}
        return repr(template(family, made, kubelet=kubelet, tags=dict.fromkeys(order, "x")))

    assert render("one", "abc") == render("other", "cba")


@pytest.mark.parametrize("family", [*FAMILIES, "Custom"])
def test_the_size_limit_is_exact(family):
    def own(length):
        return f'a = "{"x" * length}"'

    room = LIMIT - len(user_data(family, userData=own(0)))
    assert len(user_data(family, userData=own(room))) == LIMIT
    for length in (room + 1, 1_000_000):
        reply = ask(family, userData=own(length))
        assert reply["sizeLimit"]
        assert reply["error"].startswith("spec.userData: ")


@each_family
def test_an_unknown_endpoint_is_waited_for(family):
    reply = ask(family, cluster={"endpoint": None})
    assert reply["notReady"]
    assert not reply["sizeLimit"]


def test_custom_user_data_is_untouched():
    own = "\r\n".join(AWKWARD)
    assert user_data("Custom", claim(), userData=own, kubelet=KUBELET) == own
    assert "UserData" not in template("Custom")


def test_windows_runs_the_users_script_and_then_joins():
    own = "".join(AWKWARD)
    text = user_data("Windows2022", cluster={"name": own}, userData=own)
    opening = f'<powershell>\n{own}\n& "$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1"'
    assert text.startswith(opening)

    # PowerShell's verbatim strings: any of five quotes ends one, unless another follows it.
    quotes = "'\u2018\u2019\u201a\u201b"
    parameter = re.compile(rf" -(\w+) '((?:[^{quotes}]|[{quotes}]{{2}})*)'")
    call = text.removeprefix(opening)
    assert parameter.sub("", call) == "\n</powershell>"
    values = {k: re.sub(f"[{quotes}](.)", r"\1", v) for k, v in parameter.findall(call)}
    assert "karpenter.sh/unregistered:NoExecute" in values.pop("KubeletExtraArgs")
    assert values == {
        "EKSClusterName": own,
        "APIServerEndpoint": "https://demo.example",
        "Base64ClusterCA": "Q0E=",
        "DNSClusterIP": "10.100.0.10",
    }


def test_what_windows_cannot_do_is_named():
    assert "spec.instanceStorePolicy" in refusal("Windows2019", instanceStorePolicy="RAID0")
    assert "spec.userData" in refusal("Windows2025", userData="<powershell>dir</PowerShell>")


def test_karpenters_examples_render(testdata):
    paths = (testdata / "upstream" / "karpenter-examples" / "pools").glob("*.yaml")
    objects = [item for path in paths for item in yaml.safe_load_all(path.read_text()) if item]
    specs = [item["spec"] for item in objects if item["kind"] == "EC2NodeClass"]
    assert specs
    for spec in specs:
        assert template(None, claim(), **spec)["ImageId"] == "ami-1"


@pytest.mark.parametrize(
    ("family", "own"),
    [
        ("Bottlerocket", "token = 12secret"),
        ("Bottlerocket", "token = 99999999999999999999912"),
        ("Bottlerocket", "token = true12"),
        ("AL2023", "apiVersion: node.eks.aws/v1alpha1\npassword: *12secret"),
    ],
)
def test_a_syntax_error_quotes_no_value(family, own):
    error = refusal(family, userData=own)
    assert "malformed" in error
    assert "12" not in error
