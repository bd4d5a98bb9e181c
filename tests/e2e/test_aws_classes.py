"""EC2NodeClasses on the real API server and a simulated account: status, profiles and drift."""

import base64
from datetime import UTC, datetime, timedelta

from support.aws.cloud import REGION
from support.fleet import name_of, wait_gone
from support.manifests import ec2_node_class, manifest, node_claim, node_pool, requirement
from tools.status import condition, is_true

CLASS = "EC2NodeClass"
OWNED = {"kubernetes.io/cluster/test": "owned", "topology.kubernetes.io/region": REGION}


def wait_for(tenon, api, name, reason="Ready", kind="Ready"):
    """The class, once this condition of its current spec has this reason."""

    def check():
        item = api.get(CLASS, name)
        found = condition(item, kind)
        current = found.get("observedGeneration") == item["metadata"]["generation"]
        return current and found["reason"] == reason and item

    return tenon.eventually(check, f"{kind} of {name} to be {reason}")


def wait_launched(tenon, api, name):
    tenon.eventually(lambda: is_true(api.get("NodeClaim", name), "Launched"), f"{name} to launch")


def ids(item, field):
    return [entry["id"] for entry in item["status"].get(field, [])]


def image(image_id, name, created, arch="x86_64", owner="123456789012", **fields):
    found = {"ImageId": image_id, "Name": name, "Architecture": arch, "OwnerId": owner}
    return found | {"State": "available", "CreationDate": f"{created}-01-01T00:00:00Z"} | fields


def reservation(number, **fields):
    return {
        "CapacityReservationId": f"cr-{number}",
        "OwnerId": "123456789012",
        "InstanceType": "c5.large",
        "AvailabilityZone": "us-west-2a",
        "InstanceMatchCriteria": "targeted",
        "AvailableInstanceCount": 2,
        "State": "active",
        "Tags": [{"Key": "team", "Value": "a"}],
    } | fields


def in_minutes(count):
    return (datetime.now(UTC) + timedelta(minutes=count)).strftime("%Y-%m-%dT%H:%M:%SZ")


def make_profile(aws, name, tags, path=f"/karpenter/{REGION}/test/old/"):
    tags = [{"Key": key, "Value": value} for key, value in tags.items()]
    aws.boto("iam", "create_instance_profile", InstanceProfileName=name, Path=path, Tags=tags)
    aws.boto("iam", "add_role_to_instance_profile", InstanceProfileName=name, RoleName="node")


def read_profile(aws, name):
    return aws.boto("iam", "get_instance_profile", InstanceProfileName=name)["InstanceProfile"]


def test_every_selector_is_resolved(api, aws, start_on_aws):
    aws.script(
        page_size=2,
        images=[
            image("ami-1", "mine-1", 2023),
            image("ami-2", "mine-2", 2024),
            image("ami-3", "mine-3", 2025, DeprecationTime="2025-06-01T00:00:00Z"),
            image("ami-4", "mine-4", 2026, owner="999999999999"),
            image("ami-5", "mine-5", 2020, "arm64", DeprecationTime="2021-01-01T00:00:00Z"),
            image("ami-6", "mine-6", 2026, "i386"),
        ],
        reservations=[
            reservation(1),
            reservation(2, ReservationType="capacity-block", EndDate=in_minutes(35), Tags=[]),
            reservation(3, State="expired"),
            reservation(4, Tags=[]),
        ],
        placement_groups=[
            {"GroupId": "pg-1", "GroupName": "near", "Strategy": "cluster", "State": "available"}
        ],
    )
    dns = manifest("v1", "Service", "kube-dns", spec={"ports": [{"port": 53}]})
    dns["metadata"]["namespace"] = "kube-system"
    dns_ip = api.create(dns)["spec"]["clusterIP"]
    picky = ec2_node_class(
        "picky",
        amiFamily="AL2023",
        amiSelectorTerms=[{"name": "mine-*"}],
        subnetSelectorTerms=[{"id": aws.subnets["other"]}, {"id": "subnet-0"}],
        securityGroupSelectorTerms=[{"name": "other"}, {"tags": {"cluster": "*"}}],
        capacityReservationSelectorTerms=[{"tags": {"team": "a"}}, {"id": "cr-2"}],
        placementGroupSelector={"name": "near"},
    )
    api.apply_all(ec2_node_class(), picky)
    aws.fail(DescribeSubnets=["throttle", "error"])
    tenon = start_on_aws()

    item = wait_for(tenon, api, "default")
    status = item["status"]
    assert {entry["type"]: entry["status"] for entry in status["conditions"]} == dict.fromkeys(
        [
            "SubnetsReady",
            "SecurityGroupsReady",
            "AMIsReady",
            "CapacityReservationsReady",
            "PlacementGroupReady",
            "InstanceProfileReady",
            "ValidationSucceeded",
            "Ready",
        ],
        "True",
    )
    assert {entry["zone"]: entry["id"] for entry in status["subnets"]} == {
        zone: subnet for zone, subnet in aws.subnets.items() if zone != "other"
    }
    assert status["securityGroups"] == [{"id": aws.groups["nodes"], "name": "nodes"}]
    version = api.request("GET", "/version")["minor"]
    assert len(status["amis"]) == 5
    assert all(f"/aws-k8s-1.{version}" in entry["name"] for entry in status["amis"])
    assert item["metadata"]["finalizers"] == ["karpenter.k8s.aws/termination"]

    item = wait_for(tenon, api, "picky")
    assert ids(item, "subnets") == [aws.subnets["other"]]
    assert ids(item, "securityGroups") == sorted(aws.groups.values())
    assert [(entry["id"], entry.get("deprecated")) for entry in item["status"]["amis"]] == [
        ("ami-2", None),
        ("ami-5", True),
    ]
    reservations = item["status"]["capacityReservations"]
    assert [(entry["id"], entry["state"]) for entry in reservations] == [
        ("cr-1", "active"),
        ("cr-2", "expiring"),
    ]

    templates = [call["request"] for call in aws.calls("CreateLaunchTemplate")]
    texts = [base64.b64decode(t["LaunchTemplateData"]["UserData"]).decode() for t in templates]
    assert all("https://cluster.invalid" in text and dns_ip in text for text in texts)
    assert any("10.100.0.0/16" in text for text in texts)


def test_conditions_say_what_is_wrong(api, aws, start_on_aws):
    nowhere = [{"tags": {"no": "such"}}]
    cases = {
        "SubnetsNotFound": {"subnetSelectorTerms": nowhere},
        "SecurityGroupsNotFound": {"securityGroupSelectorTerms": nowhere},
        "InvalidSelector": {"amiFamily": "Custom", "amiSelectorTerms": [{"tags": {}}]},
        "AMINotFound": {"amiSelectorTerms": [{"alias": "bottlerocket@never"}]},
        "UnsupportedAlias": {"amiSelectorTerms": [{"alias": "al2@latest"}]},
        "PlacementGroupNotFound": {"placementGroupSelector": {"id": "pg-0"}},
        "RoleNotFound": {"role": "no-node"},
        "TagValidationFailed": {"tags": {"aws:mine": "x"}},
        "UserDataSizeLimitExceeded": {"userData": f"[settings]\nmotd = '{'x' * 17000}'"},
        "CapacityReservationResolutionFailed": {
            "capacityReservationSelectorTerms": [{"id": "cr-1"}]
        },
        "ClusterCIDRResolutionFailed": {"amiSelectorTerms": [{"alias": "al2023@latest"}]},
        "CreateFleetAuthCheckFailed": {},
    }
    denied = {
        "CapacityReservationResolutionFailed": "ec2:DescribeCapacityReservations",
        "ClusterCIDRResolutionFailed": "eks:DescribeCluster",
        "CreateFleetAuthCheckFailed": "ec2:CreateFleet",
    }
    aws.script(denied=list(denied.values()))
    plain = {"amiFamily": "Bottlerocket", "amiSelectorTerms": [{"id": "ami-123"}]}
    for reason, spec in cases.items():
        aliased = "amiSelectorTerms" in spec
        api.apply(ec2_node_class(reason.lower(), **(spec if aliased else plain | spec)))
    tenon = start_on_aws("--cluster-endpoint", "https://given.invalid")

    for reason in cases:
        ready = condition(wait_for(tenon, api, reason.lower(), reason), "Ready")
        assert ready["status"] == "False"
        assert denied.get(reason, "") in ready["message"]
    wait_for(tenon, api, "subnetsnotfound", "DependenciesNotReady", "ValidationSucceeded")

    aws.script(denied=[])
    wait_for(tenon, api, "createfleetauthcheckfailed")


def test_profiles_are_adopted_replaced_and_collected(api, aws, start_on_aws):
    ours = OWNED | {"karpenter.k8s.aws/ec2nodeclass": "default"}
    make_profile(aws, "test_inherited", ours, "/")
    make_profile(aws, "test_unused", ours)
    make_profile(aws, "test_in_use", ours)
    make_profile(aws, "untagged", {})
    make_profile(aws, "elsewhere", ours | {"topology.kubernetes.io/region": "eu-west-1"})
    foreign = {"untagged", "elsewhere"}
    api.apply(ec2_node_class(tags={"team": "a"}))
    inherited = {"status": {"instanceProfile": "test_inherited"}}
    api.patch(CLASS, "default", inherited, subresource="status")

    # Its class is of a group that tenon does not serve, so that no controller touches it.
    claim = node_claim("user")
    claim["spec"]["nodeClassRef"]["group"] = "example.com"
    claim["metadata"]["annotations"] = {"karpenter.k8s.aws/instance-profile-name": "test_in_use"}
    api.apply(claim)
    tenon = start_on_aws()

    assert wait_for(tenon, api, "default")["status"]["instanceProfile"] == "test_inherited"
    tenon.eventually(lambda: "test_unused" not in aws.profiles(), "the unused profile to go")
    assert aws.profiles() == foreign | {"test_inherited", "test_in_use"}

    api.patch(CLASS, "default", {"spec": {"role": "KarpenterNodeRole-test"}})
    item = wait_for(tenon, api, "default")
    made = read_profile(aws, item["status"]["instanceProfile"])
    assert made["Path"] == f"/karpenter/{REGION}/test/{item['metadata']['uid']}/"
    assert [role["RoleName"] for role in made["Roles"]] == ["KarpenterNodeRole-test"]
    assert {tag["Key"]: tag["Value"] for tag in made["Tags"]} == ours | {
        "eks:eks-cluster-name": "test",
        "team": "a",
    }
    assert read_profile(aws, "test_inherited")["Roles"][0]["RoleName"] == "node"

    api.delete(CLASS, "default")
    wait_for(tenon, api, "default", "Terminating")
    assert made["InstanceProfileName"] in aws.profiles()
    assert aws.templates()
    api.delete("NodeClaim", "user")
    wait_gone(tenon, api, CLASS, "default")
    assert not aws.templates()
    assert made["InstanceProfileName"] not in aws.profiles()
    assert foreign <= aws.profiles()


def test_standby_writes_nothing(api, aws, cluster, start_tenon):
    held = {"holderIdentity": "other", "leaseDurationSeconds": 3600}
    lease = manifest("coordination.k8s.io/v1", "Lease", "karpenter-leader-election", spec=held)
    api.apply_all(lease, ec2_node_class())
    before = api.get(CLASS, "default")
    command = ["run", "--cluster-name", "test", "--leader-election-namespace", "default"]
    tenon = start_tenon(command=command, env=aws.env)

    tenon.eventually(lambda: aws.calls("DescribeInstanceTypes"), "the class to be resolved")
    assert all(call["action"].startswith(("Describe", "Get")) for call in aws.calls())
    assert api.get(CLASS, "default") == before

    api.patch("Lease", "karpenter-leader-election", {"spec": {"holderIdentity": ""}})
    wait_for(tenon, api, "default")


def test_drift_follows_the_selection_but_not_failures(api, aws, start_on_aws):
    zone = "us-west-2a"
    original = {
        "amiSelectorTerms": [{"id": "ami-123"}],
        "subnetSelectorTerms": [{"id": aws.subnets[zone]}],
        "securityGroupSelectorTerms": [{"id": aws.groups["nodes"]}],
    }
    aws.script(images=[image("ami-2", "newer", 2026)])
    api.apply_all(ec2_node_class(amiFamily="Bottlerocket", **original), node_pool())
    tenon = start_on_aws()
    wait_for(tenon, api, "default")
    claim = node_claim("one", [requirement("node.kubernetes.io/instance-type", "In", "c5.large")])
    claim["metadata"]["labels"] = {"karpenter.sh/nodepool": "default"}
    name = name_of(api.apply(claim))
    wait_launched(tenon, api, name)

    # A new process describes the instance at once, and finds nothing to change in the class.
    tenon.stop()
    tenon.wait()
    before, described = api.get(CLASS, "default"), len(aws.calls("DescribeImages"))
    tenon = start_on_aws()
    tenon.eventually(lambda: len(aws.calls("DescribeImages")) > described, "the class to be read")
    assert api.get(CLASS, "default")["status"] == before["status"]

    def drift():
        return condition(api.get("NodeClaim", name), "Drifted").get("reason")

    def edit(spec, reason, ready="Ready"):
        api.patch(CLASS, "default", {"spec": original | spec})
        wait_for(tenon, api, "default", ready)
        tenon.eventually(lambda: drift() == reason, f"drift to be {reason}")

    edit({"amiSelectorTerms": [{"id": "ami-123"}, {"id": "ami-2"}]}, "AMIDrift")
    edit({}, None)
    edit({"subnetSelectorTerms": [{"tags": {"no": "such"}}]}, None, "SubnetsNotFound")
    aws.script(denied=["ec2:DescribeSecurityGroups"])
    groups = {"securityGroupSelectorTerms": [{"name": "other"}, {"name": "nodes"}]}
    edit(groups, None, "SecurityGroupResolutionFailed")
    aws.script(denied=[])
    edit(groups, "SecurityGroupDrift")
    vpc = aws.instances()[0]["VpcId"]
    place = {"VpcId": vpc, "AvailabilityZone": zone, "CidrBlock": "10.0.9.0/24"}
    moved = aws.boto("ec2", "create_subnet", **place)["Subnet"]["SubnetId"]
    edit({"subnetSelectorTerms": [{"id": moved}]}, "SubnetDrift")
    edit({"detailedMonitoring": True}, "NodeClassDrift")
    assert len(aws.instances()) == 1


def test_an_ending_capacity_block_is_drained(api, aws, start_on_aws):
    block = reservation(1, ReservationType="capacity-block", EndDate=in_minutes(600))
    aws.script(reservations=[block])
    api.apply(ec2_node_class(capacityReservationSelectorTerms=[{"id": "cr-1"}]))
    tenon = start_on_aws()
    wait_for(tenon, api, "default")
    for kind in ("reserved", "on-demand"):
        claim = node_claim(kind, [requirement("karpenter.sh/capacity-type", "In", kind)])
        claim["metadata"]["labels"] = {"karpenter.sh/nodepool": "default"}
        api.apply(claim)
        wait_launched(tenon, api, kind)
    assert len(aws.instances()) == 2

    # The edit spares the wait for the next refresh.
    aws.script(reservations=[block | {"EndDate": in_minutes(39)}])
    by_tag = {"capacityReservationSelectorTerms": [{"tags": {"team": "a"}}]}
    api.patch(CLASS, "default", {"spec": by_tag})
    tenon.eventually(lambda: len(aws.instances()) == 1, "the block's instance to end")
    assert aws.instances()[0]["Tags"]["karpenter.sh/nodeclaim"] == "on-demand"
