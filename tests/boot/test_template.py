"""Launch template data: each field of a class, and the names that EC2's service model has."""

import json
import subprocess

import pytest

from support.boot import AWKWARD, claim, class_schema, refusal, template
from tools import install, moto

GROUPS = ["sg-1", "sg-2"]
OWN_TAGS = {
    "eks:eks-cluster-name": "demo",
    "karpenter.k8s.aws/ec2nodeclass": "default",
    "karpenter.sh/nodepool": "default",
    "kubernetes.io/cluster/demo": "owned",
}
EBS = {
    "deleteOnTermination": False,
    "encrypted": True,
    "iops": 4000,
    "kmsKeyID": "key",
    "snapshotID": "snap-1",
    "throughput": 250,
    "volumeInitializationRate": 200,
    "volumeSize": "100G",
    "volumeType": "gp3",
}
FULL_SPEC = {
    "associatePublicIPAddress": False,
    "blockDeviceMappings": [{"deviceName": "/dev/xvdb", "rootVolume": True, "ebs": EBS}],
    "connectionTracking": {"tcpEstablishedTimeout": 600, "udpStreamTimeout": 90, "udpTimeout": 45},
    "cpuOptions": {"nestedVirtualization": "enabled"},
    "detailedMonitoring": True,
    "ipPrefixCount": 2,
    "metadataOptions": {
        "httpEndpoint": "disabled",
        "httpProtocolIPv6": "enabled",
        "httpPutResponseHopLimit": 2,
        "httpTokens": "optional",
    },
    "networkInterfaces": [
        {"networkCardIndex": 0, "deviceIndex": 0, "interfaceType": "interface"},
        {"networkCardIndex": 1, "deviceIndex": 2, "interfaceType": "efa-only"},
    ],
    "tags": {"team": "a"},
}


def tags_by_resource(data):
    return {
        entry["ResourceType"]: {tag["Key"]: tag["Value"] for tag in entry["Tag"]}
        for entry in data["TagSpecification"]
    }


def test_the_defaults():
    data = template("Custom", claim())
    assert tags_by_resource(data) == {"network-interface": OWN_TAGS}
    del data["TagSpecification"]
    assert data == {
        "ImageId": "ami-1",
        "IamInstanceProfile": {"Name": "profile"},
        "Monitoring": {"Enabled": False},
        "MetadataOptions": {
            "HttpEndpoint": "enabled",
            "HttpPutResponseHopLimit": 1,
            "HttpTokens": "required",
            "InstanceMetadataTags": "disabled",
        },
        "NetworkInterface": [{"DeviceIndex": 0, "SecurityGroupId": GROUPS}],
        "Placement": {"Tenancy": "default"},
        "CapacityReservationSpecification": {"CapacityReservationPreference": "none"},
    }


@pytest.mark.parametrize(
    ("family", "sizes"),
    [
        ("Bottlerocket", {"/dev/xvda": 4, "/dev/xvdb": 20}),
        ("AL2023", {"/dev/xvda": 20}),
        ("AL2", {"/dev/xvda": 20}),
        ("Windows2025", {"/dev/sda1": 50}),
    ],
)
def test_each_family_has_its_disks(family, sizes):
    assert template(family)["BlockDeviceMapping"] == [
        {"DeviceName": name, "Ebs": {"Encrypted": True, "VolumeType": "gp3", "VolumeSize": size}}
        for name, size in sizes.items()
    ]


def test_every_field_reaches_the_template():
    data = template(**FULL_SPEC)
    ebs = {
        "DeleteOnTermination": False,
        "Encrypted": True,
        "Iops": 4000,
        "KmsKeyId": "key",
        "SnapshotId": "snap-1",
        "Throughput": 250,
        "VolumeInitializationRate": 200,
        "VolumeSize": 94,
        "VolumeType": "gp3",
    }
    assert data["BlockDeviceMapping"] == [{"DeviceName": "/dev/xvdb", "Ebs": ebs}]
    assert data["CpuOptions"] == {"NestedVirtualization": "enabled"}
    assert data["Monitoring"] == {"Enabled": True}
    assert data["MetadataOptions"] == {
        "HttpEndpoint": "disabled",
        "HttpProtocolIpv6": "enabled",
        "HttpPutResponseHopLimit": 2,
        "HttpTokens": "optional",
        "InstanceMetadataTags": "disabled",
    }
    tracking = {"TcpEstablishedTimeout": 600, "UdpStreamTimeout": 90, "UdpTimeout": 45}
    assert data["NetworkInterface"] == [
        {
            "NetworkCardIndex": 0,
            "DeviceIndex": 0,
            "InterfaceType": "interface",
            "SecurityGroupId": GROUPS,
            "AssociatePublicIpAddress": False,
            "Ipv4PrefixCount": 2,
            "ConnectionTrackingSpecification": tracking,
        },
        {
            "NetworkCardIndex": 1,
            "DeviceIndex": 2,
            "InterfaceType": "efa-only",
            "SecurityGroupId": GROUPS,
        },
    ]


def test_no_field_of_the_crd_is_forgotten():
    def require_all(schema, value):
        if "items" in schema:
            require_all(schema["items"], value[0])
        for name, member in schema.get("properties", {}).items():
            require_all(member, value[name])

    in_user_data = {"amiFamily", "instanceStorePolicy", "kubelet", "userData"}
    resolved = {"instanceProfile", "role", "placementGroupSelector"}
    in_the_fleet = {"context"}
    for name, schema in class_schema().items():
        if name not in in_user_data | resolved | in_the_fleet and "SelectorTerms" not in name:
            require_all(schema, FULL_SPEC[name])


def test_efas_each_take_a_card():
    interfaces = template(variant={"efa": 3})["NetworkInterface"]
    places = [(i["InterfaceType"], i["NetworkCardIndex"], i["DeviceIndex"]) for i in interfaces]
    assert places == [("efa", 0, 0), ("efa", 1, 1), ("efa", 2, 1)]
    assert template(variant={"efa": 3}, **FULL_SPEC) == template(**FULL_SPEC)


def test_an_ipv6_cluster_gets_ipv6_addresses():
    [interface] = template(cluster={"ipv6": True}, ipPrefixCount=1)["NetworkInterface"]
    addressing = {"Ipv6PrefixCount": 1, "Ipv6AddressCount": 1, "PrimaryIpv6": True}
    assert interface == {"DeviceIndex": 0, "SecurityGroupId": GROUPS} | addressing


def test_placement():
    data = template(variant={"tenancy": "dedicated", "group": "pg-1", "partition": 3})
    assert data["Placement"] == {"Tenancy": "dedicated", "GroupId": "pg-1", "PartitionNumber": 3}


@pytest.mark.parametrize(
    ("reservation", "market"),
    [
        ({"type": "default"}, None),
        ({"type": "capacity-block"}, "capacity-block"),
        ({"type": "default", "interruptible": True}, "interruptible-capacity-reservation"),
    ],
)
def test_a_reserved_launch_takes_its_reservation_or_nothing(reservation, market):
    data = template(
        variant={"capacityType": "reserved", "reservation": {"id": "cr-1"} | reservation}
    )
    assert data["CapacityReservationSpecification"] == {
        "CapacityReservationPreference": "capacity-reservations-only",
        "CapacityReservationTarget": {"CapacityReservationId": "cr-1"},
    }
    assert data.get("InstanceMarketOptions", {}).get("MarketType") == market


def test_without_the_gate_reservations_are_left_to_ec2():
    assert "CapacityReservationSpecification" not in template(variant={"ignoreReservations": True})


def test_tags_stay_text():
    tags = {text: text for text in AWKWARD} | {"Name": "", "é" * 128: "é" * 256}
    data = template(claim=claim(), variant={"capacityType": "spot"}, tags=tags)
    expected = tags | OWN_TAGS
    assert tags_by_resource(data) == {
        "network-interface": expected,
        "spot-instances-request": expected,
    }


def test_a_dry_run_has_the_tags_that_the_iam_policy_asks_for():
    assert tags_by_resource(template())["network-interface"].keys() == OWN_TAGS.keys()


@pytest.mark.parametrize(
    "key",
    [*OWN_TAGS, "kubernetes.io/cluster/other", "karpenter.sh/nodeclaim", "AWS:a", "tenon.sh/a"],
)
def test_reserved_tags_are_refused(key):
    error = refusal(tags={key: "x"})
    assert "spec.tags" in error
    assert key in error


def test_tags_past_ec2s_limits_are_refused():
    most = {f"key-{i}": "" for i in range(42)}
    assert "TagSpecification" in template(tags=most | {"Name": "counted already"})
    for tags in ({"k" * 129: ""}, {"": ""}, {"k": "v" * 257}, most | {"one-more": ""}):
        assert "spec.tags" in refusal(tags=tags)


@pytest.fixture(scope="module")
def ec2_shapes():
    try:
        python = moto.find_python()
    except install.InstallError as error:
        pytest.skip(f"botocore is not available: {error}")
    program = (
        "import json, botocore.loaders as loaders;"
        "print(json.dumps(loaders.Loader().load_service_model('ec2', 'service-2')['shapes']))"
    )
    return json.loads(subprocess.check_output([python, "-c", program]))


def test_names_and_types_are_those_of_ec2s_model(ec2_shapes):
    def wire_name(name, member):
        name = member.get("queryName") or member.get("locationName") or name
        return name[0].upper() + name[1:]

    def check(value, shape_name):
        shape = ec2_shapes[shape_name]
        kinds = {"structure": dict, "list": list, "string": str, "boolean": bool, "integer": int}
        assert type(value) is kinds[shape["type"]], shape_name
        assert value in shape.get("enum", [value])
        if shape["type"] == "list":
            for item in value:
                check(item, shape["member"]["shape"])
        elif shape["type"] == "structure":
            members = {wire_name(*entry): entry[1]["shape"] for entry in shape["members"].items()}
            for name, member in value.items():
                check(member, members[name])

    enclave = claim(resources={"requests": {"eks.amazonaws.com/nitro-sandbox": "1"}})
    block = {"id": "cr-1", "type": "capacity-block"}
    variant = {"group": "pg-1", "partition": 1, "reservation": block}
    full = template(claim=enclave, variant=variant, **FULL_SPEC)
    assert full["EnclaveOptions"] == {"Enabled": True}
    spot = template(cluster={"ipv6": True}, variant={"capacityType": "spot"}, ipPrefixCount=1)
    for data in (full, spot):
        check(data, "RequestLaunchTemplateData")
