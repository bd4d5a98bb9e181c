"""Renders launch template data through tests/drivers/boot.c, and reads it back independently."""

import base64
import email
import json
import subprocess
import tomllib

import yaml

from support import manifests
from support.tenon import ROOT, clean_environment, require_no_sanitizer_report

DRIVER = ROOT / "build" / "asan" / "tests" / "drive_boot"
CLUSTER = {
    "name": "demo",
    "endpoint": "https://demo.example",
    "ca": "Q0E=",
    "cidr": "10.100.0.0/16",
    "dns": "10.100.0.10",
}
FAMILIES = ["Bottlerocket", "AL2023", "AL2", "Windows2022"]  # those whose user data tenon writes
NODE_CONFIG = "application/node.eks.aws"
SCRIPT = "text/x-shellscript"

# Pieces of text that mean something in TOML, YAML, MIME, a shell or PowerShell.
AWKWARD = [
    'say "hi"',
    "it's",
    "'''\"\"\"",
    "two\nlines",
    "tab\tand\rreturn",
    "back\\slash\\",
    "$HOME `date` $(date); a | b",
    "a.b = c # d",
    "\n[settings]\n",
    "- key: {value}",
    "\n--tenon-part-0--\n",
    "\u2018curly\u2019",
    "é€\U0001f600\u2028\x85",
    "\x01\x1b\x7f",
    " padded ",
    "no",
    "0x10",
]


def claim(labels=None, **spec):
    made = manifests.node_claim("default-abcde", **spec)
    made["metadata"]["labels"] = {"karpenter.sh/nodepool": "default"} | (labels or {})
    return made


def ask(family="Bottlerocket", claim=None, cluster=None, variant=None, **spec):
    """The driver's reply. Keywords add to the class's spec; no claim validates the class."""
    defaults = {"amiFamily": family, "amiSelectorTerms": [{"id": "ami-1"}]}
    request = {
        "cluster": CLUSTER | (cluster or {}),
        "class": manifests.ec2_node_class(**defaults | spec),
        "variant": {"capacityType": "on-demand"} | (variant or {}),
    }
    result = subprocess.run(
        [DRIVER],
        input=json.dumps(request | ({"claim": claim} if claim else {})),
        env=clean_environment(),
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    require_no_sanitizer_report(result.stderr)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def template(*args, **keywords):
    reply = ask(*args, **keywords)
    assert "data" in reply, reply["error"]
    return reply["data"]


def refusal(*args, **keywords):
    reply = ask(*args, **keywords)
    assert "error" in reply
    return reply["error"]


def user_data(*args, **keywords):
    return base64.b64decode(template(*args, **keywords)["UserData"], validate=True).decode()


def settings(**keywords):
    """Bottlerocket's."""
    return tomllib.loads(user_data("Bottlerocket", **keywords))["settings"]


def parts(*args, **keywords):
    """The (media type, text) of each part, read as cloud-init reads them."""
    message = email.message_from_string(user_data(*args, **keywords))
    assert message.get_content_type() == "multipart/mixed"
    assert not any(part.defects for part in message.walk())
    leaves = [part for part in message.walk() if not part.is_multipart()]
    return [(part.get_content_type(), _text(part)) for part in leaves]


def _text(part):
    if part.get_content_type() == NODE_CONFIG:
        return part.get_payload()
    return part.get_payload(decode=True).decode()


def node_config(**keywords):
    """The spec of the NodeConfig that tenon adds on AL2023."""
    media_type, text = parts("AL2023", **keywords)[-1]
    config = yaml.safe_load(text)
    assert media_type == NODE_CONFIG
    assert (config["apiVersion"], config["kind"]) == ("node.eks.aws/v1alpha1", "NodeConfig")
    return config["spec"]


def class_schema():
    """The schemas of the fields of an EC2NodeClass's spec."""
    crd = yaml.safe_load((ROOT / "deploy" / "crds" / "ec2nodeclasses.yaml").read_text())
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"][
        "properties"
    ]
