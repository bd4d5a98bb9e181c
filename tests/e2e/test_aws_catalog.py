"""`tenon catalog --provider aws` against moto's copy of EC2's instance type descriptions."""

import json

import pytest


def by_name(result):
    return {item["name"]: item for item in json.loads(result.stdout)["instanceTypes"]}


def test_the_catalog_from_aws_agrees_with_the_table_and_reads_back(aws, run_tenon, tmp_path):
    aws.script(page_size=40)
    listed = run_tenon("catalog", "--provider", "aws", "-o", "json", env=aws.env)
    types, builtin = by_name(listed), by_name(run_tenon("catalog", "-o", "json"))

    assert {"c6g.medium", "g4dn.xlarge", "i3.large", "inf2.8xlarge"} < set(types) < set(builtin)
    for field in ("labels", "cpuMilli", "memoryMiB", "pods", "resources", "capacity"):
        assert {name: types[name][field] for name in types} == {
            name: builtin[name][field] for name in types
        }

    m5 = types["m5.large"]
    spot = {
        (item["zone"], item["labels"]["topology.k8s.aws/zone-id"]): item["price"]
        for item in m5["offerings"]
        if item["capacityType"] == "spot"
    }
    assert m5["price"] == pytest.approx(0.12)
    assert spot == {
        ("us-west-2a", "usw2-az2"): 0.036,
        ("us-west-2b", "usw2-az1"): 0.042,
        ("us-west-2c", "usw2-az3"): 0.048,
    }

    path = tmp_path / "catalog.json"
    path.write_text(listed.stdout)
    again = run_tenon("catalog", "--catalog", path, "-o", "json")
    assert (by_name(again), again.stderr) == (types, "")

    aws.script(denied=["pricing:GetProducts"])
    command = ("catalog", "--provider", "aws", "-o", "json", "m5.large")
    refused = run_tenon(*command, env=aws.env, status=1)
    assert refused.stdout == ""
    assert "pricing:GetProducts" in refused.stderr
    isolated = by_name(run_tenon(*command, "--isolated-vpc", "--reserved-enis", "1", env=aws.env))
    assert (isolated["m5.large"]["price"], isolated["m5.large"]["pods"]) == (0.096, 20)
