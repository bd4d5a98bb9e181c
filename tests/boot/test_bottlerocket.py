"""Bottlerocket's user data, as tomllib reads it."""

import json
import re
import tomllib

import pytest

from support.boot import AWKWARD, ask, claim, refusal, settings, user_data


def test_the_node_is_told_how_to_join():
    taints = [
        {"key": "team", "value": "a", "effect": "NoSchedule"},
        {"key": "team", "effect": "NoExecute"},
    ]
    assert settings(claim=claim(taints=taints), variant={"maxPods": 29}) == {
        "kubernetes": {
            "cluster-name": "demo",
            "api-server": "https://demo.example",
            "cluster-certificate": "Q0E=",
            "cluster-dns-ip": "10.100.0.10",
            "max-pods": 29,
            "node-labels": {
                "karpenter.sh/capacity-type": "on-demand",
                "karpenter.sh/do-not-sync-taints": "true",
                "karpenter.sh/nodepool": "default",
            },
            "node-taints": {
                "team": ["a:NoSchedule", ":NoExecute"],
                "karpenter.sh/unregistered": [":NoExecute"],
            },
        }
    }


def test_the_class_and_claim_win_over_the_users_toml():
    own = """
        [settings.kubernetes]
        cluster-name = "other"
        max-pods = 500
        kube-api-qps = 30
        node-labels = {mine = "kept", team = "replaced"}
        node-taints.unplanned = [":NoSchedule"]
        eviction-hard."nodefs.available" = "1%"
        kube-reserved.cpu = "1"
    """
    kubernetes = settings(
        userData=own,
        claim=claim({"team": "a"}),
        variant={"maxPods": 29},
        kubelet={"evictionHard": {"memory.available": "5%"}},
    )["kubernetes"]
    assert (kubernetes["cluster-name"], kubernetes["max-pods"]) == ("demo", 29)
    assert kubernetes["node-labels"].items() >= {"mine": "kept", "team": "a"}.items()
    assert list(kubernetes["node-taints"]) == ["karpenter.sh/unregistered"]
    assert kubernetes["eviction-hard"] == {"memory.available": "5%"}
    assert (kubernetes["kube-api-qps"], kubernetes["kube-reserved"]) == (30, {"cpu": "1"})


def test_every_kind_of_toml_value_survives():
    own = r"""
        [settings]
        motd = '''
        "quoted" \n
        é'''
        numbers = [0xff, 0o17, 0b11, -9223372036854775808, 9007199254740993, 0.1, 1e300, 2.0, -inf]
        times = [1979-05-27T07:32:00.5-07:30, 1979-05-27, 07:32:00]
        mixed = [[], {}, {a = {b = [{c = true}]}}, ""]
        "" = "no key"
        [settings.kernel.sysctl]
        "net.core.somaxconn" = "1024"
        [settings.empty]
        [[settings.container-registry.mirrors]]
        registry = "*"
        [[settings.container-registry.mirrors]]
        endpoint = ["https://a", "https://b"]
    """
    merged = settings(userData=own)
    del merged["kubernetes"]
    assert merged == tomllib.loads(own)["settings"]


def test_text_stays_text():
    labels = {re.sub("[\n\t']", "", text): text for text in AWKWARD}
    taints = [{"key": key, "value": text, "effect": "NoSchedule"} for key, text in labels.items()]
    name = "".join(AWKWARD)
    merged = settings(claim=claim(labels, taints=taints), cluster={"name": name})
    assert list(merged) == ["kubernetes"]
    kubernetes = merged["kubernetes"]
    assert kubernetes["cluster-name"] == name
    assert kubernetes["node-labels"].items() >= labels.items()
    for key, text in labels.items():
        assert kubernetes["node-taints"][key] == [f"{text}:NoSchedule"]


@pytest.mark.parametrize("key", ["two\nlines", "two\ttabs", "two's"])
def test_a_key_that_cannot_be_written_is_refused(key):
    assert 'key that starts "two"' in refusal(claim=claim({key: "x"}))
    assert 'key that starts "two"' in refusal(userData=f"a = [[{{{json.dumps(key)} = 1}}]]")


@pytest.mark.parametrize(
    ("selector", "image_name", "names_directories"),
    [
        ({"alias": "bottlerocket@latest"}, None, False),
        ({"alias": "bottlerocket@v1.46.0"}, None, False),
        ({"alias": "bottlerocket@v1.9.0"}, None, True),
        ({"id": "ami-1"}, "bottlerocket-aws-k8s-1.34-x86_64-v1.100.0-ab", False),
        ({"id": "ami-1"}, "bottlerocket-aws-k8s-1.34-x86_64-v1.45.9-ab", True),
        ({"id": "ami-1"}, "our-own-v1.99.0", True),
    ],
)
def test_raid0_suits_the_release(selector, image_name, names_directories):
    commands = settings(
        instanceStorePolicy="RAID0",
        amiSelectorTerms=[selector],
        variant={"imageName": image_name},
        userData='settings.bootstrap-commands.mine.mode = "once"',
    )["bootstrap-commands"]
    directories = ["--dirs", "/var/lib/containerd", "/var/lib/kubelet", "/var/log/pods"]
    storage = ["apiclient", "ephemeral-storage"]
    assert commands == {
        "mine": {"mode": "once"},
        "000-mount-instance-storage": {
            "mode": "always",
            "essential": True,
            "commands": [[*storage, "init"], [*storage, "bind", *directories * names_directories]],
        },
    }


@pytest.mark.parametrize(
    ("own", "complaint"),
    [
        ("#!/bin/bash\necho hi", "line 2: malformed TOML"),
        ("a = 1\n\na = 2", "line 3: malformed TOML"),
        ('a = "open', "line 1: malformed TOML"),
        ("[=]", "line 1: malformed TOML"),
        ("a = [}", "line 1: malformed TOML"),
        ("a = 1979-05-27T", "line 1: malformed TOML"),
        ("caf\u00e9 = 1", "line 1: malformed TOML"),
        ("a = 1\u3001", "line 1: malformed TOML"),
        ("settings = 1", "line 1: settings must be a table"),
        ("\n[[settings.kubernetes]]", "line 2: kubernetes must be a table"),
        pytest.param("a = " + "[" * 16000, "line 1: malformed TOML", id="nested"),
    ],
)
def test_bad_toml_is_refused_by_line(own, complaint):
    assert refusal(userData=own).startswith(f"spec.userData: {complaint}")


def test_inline_tables_are_merged_too():
    kubernetes = settings(userData="settings = {kubernetes = {log-level = 2}}")["kubernetes"]
    assert kubernetes == settings()["kubernetes"] | {"log-level": 2}


def test_the_deepest_table_that_fits_is_handled():
    assert ask(userData="a." * 8180 + "a = 1")["sizeLimit"]


def test_layout_and_comments_make_no_difference():
    one = user_data(userData="[settings.b]\ny = 1\nx = 'a' # note\n[settings.a]\nz = 2")
    assert one == user_data(userData='[settings]\na.z = 2\nb.x = "a"\nb.y = 1')
