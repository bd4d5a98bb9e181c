"""Where the built-in catalog offers its types."""

import pytest

from support.manifests import deployment, ec2_node_class
from support.scheduling import node, pool, spread, with_metadata

USUAL = {"us-east-1a", "us-east-1b", "us-east-1c"}


def stored(item):
    return with_metadata(item, resourceVersion="7")


def full_node(zone):
    return node(zone, zone=zone, cpu="1m")


def with_subnet(zone):
    return ec2_node_class() | {"status": {"subnets": [{"id": "subnet-1", "zone": zone}]}}


@pytest.mark.parametrize(
    ("objects", "zones"),
    [
        ([full_node("eu-west-1a")], USUAL | {"eu-west-1a"}),
        ([with_subnet("eu-west-1a")], USUAL | {"eu-west-1a"}),
        ([stored(full_node("eu-west-1a"))], {"eu-west-1a"}),
        ([stored(with_subnet("us-east-1d"))], {"us-east-1d"}),
        ([stored(full_node("us-east-1d"))], USUAL | {"us-east-1d"}),
        ([stored(full_node("rack-1"))], USUAL | {"rack-1"}),
    ],
)
def test_a_real_cluster_keeps_to_its_own_zones(solve, objects, zones):
    web = deployment(replicas=4, **spread())
    assert set(solve(pool(), web, *objects).pods_by("zone")) == zones
