"""`tenon plan -f`, from manifests to what it prints."""

import json

import pytest
import yaml

from support.manifests import class_ref, deployment, manifest, node_pool, pod, requirement

CAPACITY_TYPE = "karpenter.sh/capacity-type"


def c5_pool(capacity_type="on-demand"):
    return node_pool(
        requirements=[
            requirement("node.kubernetes.io/instance-type", "In", "c5.large"),
            requirement(CAPACITY_TYPE, "In", capacity_type),
        ]
    )


@pytest.fixture
def show(run_tenon):
    def run(objects, *args, **options):
        return run_tenon("plan", "-f", "-", *args, stdin=yaml.safe_dump_all(objects), **options)

    return run


@pytest.fixture
def plan(show):
    return lambda objects, *args: json.loads(show(objects, "-o", "json", *args).stdout)


def test_json_names_claims_pods_and_cost(plan):
    result = plan([c5_pool(), deployment(replicas=2)])
    claims = result["nodeClaims"]
    assert [claim["name"] for claim in claims] == ["default-0", "default-1"]
    assert sorted(claim["pods"] for claim in claims) == [["default/web-0"], ["default/web-1"]]
    for claim in claims:
        assert (claim["nodePool"], claim["instanceType"]) == ("default", "c5.large")
        assert (claim["capacityType"], claim["price"]) == ("on-demand", 0.085)
        assert claim["zone"] in {"us-east-1a", "us-east-1b", "us-east-1c"}
        assert claim["alternatives"] == []
    assert result["existingNodes"] == result["unschedulable"] == result["disruptions"] == []
    assert 0 <= result["cost"]["lowerBound"] <= result["cost"]["launch"] == 0.17
    assert result["solveSeconds"] > 0


def test_yaml_says_what_json_says(show, plan):
    objects = [c5_pool(), deployment(), pod("huge", cpu="64")]
    as_yaml = yaml.safe_load(show(objects, "-o", "yaml").stdout)
    assert as_yaml | {"solveSeconds": 0} == plan(objects) | {"solveSeconds": 0}


def test_an_existing_node_is_used_first(plan):
    status = {
        "allocatable": {"cpu": 2, "memory": "4Gi", "pods": 10},
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    result = plan([c5_pool(), manifest("v1", "Node", "n1", status=status), deployment()])
    assert result["existingNodes"] == [{"name": "n1", "pods": ["default/web-0"]}]
    assert result["nodeClaims"] == []


def test_spot_prices_are_declared_an_assumption(show, plan):
    objects = [c5_pool("spot"), deployment()]
    cost = plan(objects, "--spot-discount", "0.2")["cost"]
    assert (cost["launch"], cost["assumedSpotDiscount"]) == (0.068, 0.2)
    assert "assumption: 60% below on-demand" in show(objects).stdout
    assert "assumption" not in show([c5_pool(), deployment()]).stdout


def test_strict_fails_on_an_unschedulable_pod_but_still_prints(show):
    objects = [c5_pool(), pod("huge", cpu="64")]
    assert show(objects, "--strict", status=1).stdout == show(objects).stdout
    assert "default/huge" in show(objects).stdout
    assert "$0.0850 an hour, $62.05 a month" in show([c5_pool(), pod("a")], "--strict").stdout


def test_a_kwok_pool_uses_the_given_types(plan, tmp_path):
    where = [
        requirement("topology.kubernetes.io/zone", "In", "lab"),
        requirement(CAPACITY_TYPE, "In", "on-demand"),
    ]
    box = {
        "name": "box",
        "architecture": "amd64",
        "operatingSystems": ["linux"],
        "resources": {"cpu": "4", "memory": "8Gi"},
        "offerings": [{"Price": 2, "Requirements": where}],
    }
    (tmp_path / "types.json").write_text(json.dumps([box]))
    objects = [node_pool(node_class=class_ref(kind="KWOKNodeClass")), deployment()]
    [claim] = plan(objects, "--instance-types-file-path", tmp_path / "types.json")["nodeClaims"]
    assert (claim["instanceType"], claim["zone"], claim["price"]) == ("box", "lab", 2)


def test_a_folder_is_read_at_any_depth_and_in_any_encoding(run_tenon, tmp_path):
    (tmp_path / "apps").mkdir()
    (tmp_path / "apps/loop").symlink_to(tmp_path)
    (tmp_path / "apps/web.yml").write_text(yaml.dump(deployment()), "utf-16", newline="\r\n")
    (tmp_path / "pool.json").write_text(json.dumps(c5_pool(), indent="\t"), "utf-8-sig")
    (tmp_path / "values.yaml").write_text("replicas: 3")
    (tmp_path / "notes.txt").write_text("{")
    result = run_tenon("plan", "-f", tmp_path, "-o", "wide")
    assert "default/web-0" in result.stdout
    assert result.stderr == ""


def test_bad_input_names_the_file_line_object_and_field(run_tenon, tmp_path):
    path = tmp_path / "web.yaml"
    path.write_text("\n\n" + yaml.dump(deployment(cpu="1 core")))
    result = run_tenon("plan", "-f", path, status=1)
    field = "spec.template.spec.containers[0].resources.requests.cpu"
    assert f"{path}: line 3: Deployment default/web: {field}" in result.stderr
    assert result.stdout == ""
    assert "absent.yaml" in run_tenon("plan", "-f", tmp_path / "absent.yaml", status=1).stderr


def test_names_cannot_control_the_terminal(show):
    evil = pod("a\x1b[2J", priorityClassName="b\x1b]0;x\x07")
    result = show([evil], "-o", "wide")
    assert "\\x1b[2J" in result.stdout
    assert "warning" in result.stderr
    assert "\x1b" not in result.stdout + result.stderr


def test_upstream_examples_are_read(run_tenon, testdata):
    examples = testdata / "upstream/karpenter-examples"
    for path in sorted((examples / "pools").glob("*.yaml")):
        result = run_tenon("plan", "-f", path, "-f", examples / "workloads")
        assert "may launch nothing" not in result.stderr, path


def test_headroom_has_a_price(show, plan):
    pool, pods = c5_pool(), deployment(replicas=2, cpu="900m")
    assert "headroom" not in plan([pool, pods])["cost"]
    pool["metadata"]["annotations"] = {"tenon.sh/headroom": "cpu=500m"}
    assert plan([pool, pods], "--spread-replicas=false")["cost"]["headroom"] == 0.085
    assert "Headroom accounts for $0.0850" in show([pool, pods], "--spread-replicas=false").stdout


def test_a_claim_shows_what_is_pinned(plan):
    zone = "topology.kubernetes.io/zone"
    (claim,) = plan([c5_pool(), pod("p", nodeSelector={zone: "us-east-1b"})])["nodeClaims"]
    assert requirement(zone, "In", "us-east-1b") in claim["requirements"]
