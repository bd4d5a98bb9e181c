"""`tenon catalog`, and `--catalog` reading what it writes."""

import json

import pytest
import yaml

from support.manifests import deployment, ec2_node_class, node_pool, requirement

ON_DEMAND = requirement("karpenter.sh/capacity-type", "In", "on-demand")
BOX = {"name": "box", "price": 1, "cpuMilli": 1000, "memoryMiB": 1024, "pods": 10}


@pytest.fixture
def plan_with(run_tenon, tmp_path):
    def run(catalog, objects, **options):
        path = tmp_path / "catalog"
        path.write_text(catalog if isinstance(catalog, str) else json.dumps(catalog))
        args = ["plan", "-f", "-", "-o", "json", "--catalog", path]
        return run_tenon(*args, stdin=yaml.safe_dump_all(objects), **options)

    return run


def claims(result):
    return json.loads(result.stdout)["nodeClaims"]


def test_json_and_table_give_allocatable(run_tenon):
    (found,) = json.loads(run_tenon("catalog", "c5.large", "-o", "json").stdout)["instanceTypes"]
    assert [found[key] for key in BOX] == ["c5.large", 0.085, 1930, 3114, 29]
    table = run_tenon("catalog").stdout.splitlines()
    assert max(map(len, table)) <= 80
    rows = [" ".join(line.split()) for line in table]
    assert "c5.large amd64 1.93 3.04 29 0.0850 62.05 0.0340" in rows


def test_a_node_class_changes_allocatable(run_tenon):
    stdin = yaml.safe_dump(ec2_node_class(kubelet={"maxPods": 7}))
    result = run_tenon("catalog", "c5.large", "-f", "-", "-o", "json", stdin=stdin)
    assert json.loads(result.stdout)["instanceTypes"][0]["pods"] == 7


@pytest.mark.parametrize("output", ["json", "yaml"])
def test_what_it_writes_reads_back(run_tenon, plan_with, output):
    written = run_tenon("catalog", "-o", output).stdout
    assert run_tenon("catalog", "-o", output, "--catalog", "-", stdin=written).stdout == written
    objects = [node_pool(), deployment(replicas=9)]
    builtin = run_tenon("plan", "-f", "-", "-o", "json", stdin=yaml.safe_dump_all(objects))
    assert claims(plan_with(written, objects)) == claims(builtin)


def test_an_edited_price_counts(run_tenon, plan_with):
    catalog = json.loads(run_tenon("catalog", "c5.large", "-o", "json").stdout)
    catalog["instanceTypes"][0]["price"] = 2
    objects = [node_pool(requirements=[ON_DEMAND]), deployment()]
    assert claims(plan_with(catalog, objects))[0]["price"] == 2


def test_a_minimal_entry_takes_the_labels_of_its_namesake(plan_with):
    catalog = {"instanceTypes": [BOX, {**BOX, "name": "m6g.large", "price": 3}]}
    arm = deployment("arm", nodeSelector={"kubernetes.io/arch": "arm64"})
    result = plan_with(catalog, [node_pool(requirements=[ON_DEMAND]), arm, deployment()])
    assert {c["pods"][0]: c["instanceType"] for c in claims(result)} == {
        "default/arm-0": "m6g.large",
        "default/web-0": "box",
    }


def test_reservations_run_out_and_spot_prices_are_believed(plan_with):
    offerings = [
        {"zone": "a", "capacityType": "reserved", "price": 0, "available": 2},
        {"zone": "b", "capacityType": "spot", "price": 0.25},
    ]
    catalog = {"instanceTypes": [{**BOX, "offerings": offerings}]}
    result = plan_with(catalog, [node_pool(), deployment(replicas=3)])
    bought = sorted((c["zone"], c["capacityType"], c["price"]) for c in claims(result))
    assert bought == [("a", "reserved", 0), ("a", "reserved", 0), ("b", "spot", 0.25)]
    assert "assumedSpotDiscount" not in result.stdout


def test_it_reads_kwok_types(plan_with):
    labels = {"topology.kubernetes.io/zone": "z", "karpenter.sh/capacity-type": "on-demand"}
    rules = [{"key": key, "values": [value]} for key, value in labels.items()]
    kwok = {
        "name": "k",
        "architecture": "amd64",
        "operatingSystems": ["linux"],
        "resources": {"cpu": "2", "memory": "2Gi"},
        "offerings": [{"Price": 0.5, "Requirements": rules}],
    }
    assert claims(plan_with([kwok], [node_pool(), deployment()]))[0]["price"] == 0.5


@pytest.mark.parametrize(
    ("types", "fault"),
    [
        ([{**BOX, "price": -1}], "price"),
        ([{**BOX, "cpuMilli": "many"}], "cpuMilli"),
        ([{"name": "box"}], "price"),
        ([BOX, BOX], "twice"),
        ([{**BOX, "offerings": [{"zone": "a", "capacityType": "reserved"}]}], "available"),
        ([{**BOX, "offerings": [{"zone": "a", "capacityType": "cheap"}]}], "capacityType"),
        (None, "instanceTypes"),
    ],
)
def test_a_bad_catalog_is_refused(plan_with, types, fault):
    assert fault in plan_with({"instanceTypes": types}, [node_pool()], status=1).stderr


def test_a_misspelt_field_gets_a_warning(plan_with):
    assert "offerrings" in plan_with({"instanceTypes": [{**BOX, "offerrings": []}]}, []).stderr
