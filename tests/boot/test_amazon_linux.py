"""The MIME archives of AL2023 and AL2, as Python's email, PyYAML and bash read them."""

import subprocess
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText

import pytest

from support.boot import AWKWARD, NODE_CONFIG, SCRIPT, ask, claim, node_config, parts, refusal

LABELS = (
    '--node-labels="karpenter.sh/capacity-type=on-demand,karpenter.sh/do-not-sync-taints=true,'
    'karpenter.sh/nodepool=default"'
)
TAINT = {"key": "team", "value": "a", "effect": "NoSchedule"}
OWN_CONFIG = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {kubelet: {}}\n"
both = pytest.mark.parametrize("family", ["AL2023", "AL2"])


def bootstrap_arguments(**keywords):
    """Runs AL2's script with a function in place of the image's bootstrap.sh."""
    media_type, script = parts("AL2", **keywords)[-1]
    assert media_type == SCRIPT
    assert script.startswith("#!/bin/bash")
    stand_in = r"""function /etc/eks/bootstrap.sh { printf '%s\0' "$@"; }"""
    output = subprocess.check_output(["bash", "-ec", f"{stand_in}\n{script}"])
    name, *options = output.decode().split("\0")[:-1]
    return {"name": name} | dict(zip(options[::2], options[1::2], strict=True))


def test_al2023_is_told_how_to_join():
    config = node_config(
        claim=claim(taints=[TAINT]), variant={"maxPods": 29}, instanceStorePolicy="RAID0"
    )
    unregistered = {"key": "karpenter.sh/unregistered", "effect": "NoExecute"}
    assert config == {
        "cluster": {
            "name": "demo",
            "apiServerEndpoint": "https://demo.example",
            "certificateAuthority": "Q0E=",
            "cidr": "10.100.0.0/16",
        },
        "kubelet": {
            "config": {
                "clusterDNS": ["10.100.0.10"],
                "maxPods": 29,
                "registerWithTaints": [TAINT, unregistered],
            },
            "flags": [LABELS],
        },
        "instance": {"localStorage": {"strategy": "RAID0"}},
    }


def test_only_al2023_waits_for_the_service_cidr():
    assert ask("AL2023", cluster={"cidr": None})["notReady"]
    assert "data" in ask("AL2", cluster={"cidr": None})


def test_al2_is_told_how_to_join():
    arguments = bootstrap_arguments(
        claim=claim(taints=[TAINT]),
        variant={"maxPods": 29},
        cluster={"ipv6": True, "dns": "fd00::a", "cidr": "fd00::/108"},
        instanceStorePolicy="RAID0",
    )
    assert arguments == {
        "name": "demo",
        "--apiserver-endpoint": "https://demo.example",
        "--b64-cluster-ca": "Q0E=",
        "--ip-family": "ipv6",
        "--service-ipv6-cidr": "fd00::/108",
        "--dns-cluster-ip": "fd00::a",
        "--use-max-pods": "false",
        "--local-disks": "raid0",
        "--kubelet-extra-args": f'{LABELS} --register-with-taints="team=a:NoSchedule,'
        'karpenter.sh/unregistered:NoExecute" --cluster-dns="fd00::a" --max-pods=29',
    }


def test_text_stays_text_in_yaml():
    taints = [{"key": text, "value": text, "effect": "NoSchedule"} for text in AWKWARD]
    name = "".join(AWKWARD)
    config = node_config(claim=claim(taints=taints), cluster={"name": name})
    assert config["cluster"]["name"] == name
    assert config["kubelet"]["config"]["registerWithTaints"][:-1] == taints


def test_text_stays_text_in_the_shell():
    name = "".join(AWKWARD)
    assert bootstrap_arguments(cluster={"name": name})["name"] == name


@pytest.mark.parametrize(
    ("family", "own", "media_type"),
    [
        ("AL2023", OWN_CONFIG, NODE_CONFIG),
        ("AL2023", '{"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig"}', NODE_CONFIG),
        ("AL2023", "#!/bin/sh\necho kind: NodeConfig\n", SCRIPT),
        ("AL2023", "echo note: this is YAML too", SCRIPT),
        ("AL2023", "#cloud-config\npackages: [jq]\n", "text/cloud-config"),
        ("AL2", "#cloud-boothook\necho early\n", "text/cloud-boothook"),
        ("AL2", "#!/bin/sh\n" + "".join(AWKWARD) * 3, SCRIPT),
        ("AL2", "#!/bin/sh\ncat <<E\n--tenon-part-0\n--tenon-part-1--\nE\n\n", SCRIPT),
    ],
)
def test_plain_user_data_becomes_the_first_part(family, own, media_type):
    assert parts(family, userData=own) == [(media_type, own), *parts(family)]


@both
def test_a_script_is_made_runnable(family):
    assert parts(family, userData="\r\n#!/bin/sh\r\ndate\r\n")[0] == (SCRIPT, "#!/bin/sh\ndate\n")
    assert parts(family, userData=" \n") == parts(family)


@both
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_archives_parts_come_first_and_unchanged(family, line_end):
    texts = ["#!/bin/sh\n--b-and-more\n", "#!/bin/sh\n" + "".join(AWKWARD), "#cloud-config\n{}"]
    nested = MIMEMultipart(_subparts=[MIMEText(texts[2], "cloud-config")])
    scripts = [MIMEText(text, "x-shellscript") for text in texts[:2]]
    archive = MIMEMultipart(boundary="b", _subparts=[*scripts, nested])
    archive.preamble, archive.epilogue = "before", "after"
    own = archive.as_string().replace("\n", line_end)
    expected = list(zip([SCRIPT, SCRIPT, "text/cloud-config"], texts, strict=True))
    assert parts(family, userData=own) == expected + parts(family)


@pytest.mark.parametrize(
    "own",
    [
        'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="//"\n\n--//\n{}\n--//--',
        'content-type: Multipart/Mixed; x="a;boundary=c";\n BOUNDARY=b\n\n--b \n{}\n--b--\n',
        "\nContent-Type: multipart/mixed; boundary=b\n\n--b\n{}",
        "Content-Type: multipart/mixed; boundary=b\n\n--b\n{}\n--b\n",
        "MIME-Version: 1.0\n{}",
    ],
)
def test_archives_as_people_write_them(own):
    part = f"Content-Type: {NODE_CONFIG}\n\n{OWN_CONFIG}"
    assert parts("AL2023", userData=own.format(part))[:-1] == [(NODE_CONFIG, OWN_CONFIG)]


@pytest.mark.parametrize(
    ("own", "complaint"),
    [
        ("MIME-Version: 1.0\n\ntext", "no Content-Type"),
        ("Content-Type: multipart/mixed\n\n--b\n", "no boundary"),
        ("Content-Type: multipart/mixed; boundary=b\n\n--c\n", "no line has the MIME boundary --b"),
        (OWN_CONFIG + "oops: [", "malformed NodeConfig"),
    ],
)
def test_bad_user_data_is_refused(own, complaint):
    error = refusal("AL2023", userData=own)
    assert error.startswith("spec.userData: ")
    assert complaint in error
