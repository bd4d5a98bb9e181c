"""What `--provider aws` launches, and what it leaves, on the real API server and moto."""

import base64
import email
import tomllib

import yaml

from support.aws.cloud import CLUSTER, REGION, provider_id, user_data
from support.aws.kubelet import node_name
from support.aws.steps import (
    CAPACITY_LABEL,
    TYPE_LABEL,
    ZONE_LABEL,
    cluster_tags,
    offering_of,
    pool_selling,
    reservation,
    tag_list,
    wait_launched,
)
from support.fleet import POOL_LABEL, events, name_of, only_claim, pool_of, wait_gone, wait_running
from support.manifests import (
    class_ref,
    deployment,
    ec2_node_class,
    is_true,
    node_pool,
    pod,
    requirement,
)

AWKWARD = 'a "quoted" <b> & c+d=e%20\nnext *line*'


def add_old_instance(aws, tags):
    (instance,) = aws.boto(
        "ec2",
        "run_instances",
        ImageId="ami-123",
        InstanceType="c5.large",
        SubnetId=aws.subnets["us-west-2a"],
        MinCount=1,
        MaxCount=1,
        TagSpecifications=[{"ResourceType": "instance", "Tags": tag_list(tags)}],
    )["Instances"]
    aws.amend(instance["InstanceId"], LaunchTime="2025-01-01T00:00:00.000Z")
    return instance["InstanceId"]


def add_lookalikes(aws):
    """What another cluster, or a person, made under names like tenon's."""
    theirs = cluster_tags("other")
    add_old_instance(aws, theirs)
    add_old_instance(aws, {f"kubernetes.io/cluster/{CLUSTER}": "owned", "Name": "a node group's"})
    aws.boto(
        "ec2",
        "create_launch_template",
        LaunchTemplateName="karpenter.k8s.aws/123",
        LaunchTemplateData={"ImageId": "ami-123"},
        TagSpecifications=[{"ResourceType": "launch-template", "Tags": tag_list(theirs)}],
    )
    profile = {"InstanceProfileName": f"{CLUSTER}_123", "Tags": tag_list(theirs)}
    aws.boto("iam", "create_instance_profile", Path=f"/karpenter/{REGION}/{CLUSTER}/1/", **profile)


def inventory(aws):
    instances = {item["InstanceId"]: item["Tags"] for item in aws.instances()}
    return instances, aws.templates(), aws.profiles()


def test_the_iam_policy_keeps_tenon_to_its_own(aws):
    add_lookalikes(aws)
    instances, (template,), (profile,) = inventory(aws)
    ours = add_old_instance(aws, cluster_tags())
    allows, name = aws.policy_allows, tag_list({"Name": "node"})

    assert allows("ec2", "TerminateInstances", InstanceIds=[ours])
    assert allows("ec2", "CreateTags", Resources=[ours], Tags=name)
    assert not allows("ec2", "CreateTags", Resources=[ours], Tags=tag_list({"team": "web"}))
    for theirs in instances:
        assert not allows("ec2", "TerminateInstances", InstanceIds=[theirs])
        assert not allows("ec2", "CreateTags", Resources=[theirs], Tags=tag_list(cluster_tags()))
    assert not allows("ec2", "DeleteLaunchTemplate", LaunchTemplateName=template)
    assert not allows("ec2", "CreateLaunchTemplate", LaunchTemplateName="untagged")
    assert not allows("iam", "DeleteInstanceProfile", InstanceProfileName=profile)
    assert not allows("sqs", "GetQueueUrl", QueueName="other")


def test_a_node_from_pending_pod_to_nothing_left(api, aws, kubelets, start_on_aws):
    add_lookalikes(aws)
    before = inventory(aws)
    leaked = add_old_instance(aws, cluster_tags())
    aws.script(shutdown_seconds=1)
    tenon = start_on_aws()
    families = requirement("karpenter.k8s.aws/instance-category", "In", "c", "m", "r")
    both = requirement(CAPACITY_LABEL, "In", "spot", "on-demand")
    place = {ZONE_LABEL: "us-west-2b", "kubernetes.io/arch": "amd64"}
    api.apply_all(
        ec2_node_class(tags={"note": AWKWARD}),
        node_pool(requirements=[families, both], labels={"team": "web"}),
        deployment(cpu="3", nodeSelector=place),
    )

    claim_name, node = only_claim(tenon, api)
    ((claim, first),) = wait_launched(tenon, api, aws, 1)
    assert offering_of(first) == ("c5.xlarge", "us-west-2b", "spot")
    assert first["SubnetId"] == aws.subnets["us-west-2b"]
    assert [group["GroupId"] for group in first["SecurityGroups"]] == [aws.groups["nodes"]]
    assert "/bottlerocket/aws-k8s-1.34/x86_64/latest/" in first["Image"]["Name"]
    assert first["Tags"].items() >= (cluster_tags() | {"note": AWKWARD}).items()
    assert first["MetadataOptions"]["HttpTokens"] == "required"
    settings = tomllib.loads(user_data(first))["settings"]["kubernetes"]
    assert settings["cluster-name"] == CLUSTER
    assert settings["api-server"] == "https://cluster.invalid"

    assert is_true(claim, "Initialized")
    assert (node, claim["status"]["imageID"]) == (node_name(first), first["ImageId"])
    labels = {"team": "web", CAPACITY_LABEL: "spot", "topology.k8s.aws/zone-id": "usw2-az1"}
    assert api.get("Node", node)["metadata"]["labels"].items() >= labels.items()
    wait_running(tenon, api, "web", 1)
    names = {"Name": node, "karpenter.sh/nodeclaim": claim_name}.items()
    tenon.eventually(lambda: inventory(aws)[0][first["InstanceId"]].items() >= names, "its name")

    aws.warn_of_reclaim(first)
    wait_gone(tenon, api, "NodeClaim", claim_name)
    assert events(api, "SpotInterrupted", claim_name)
    assert not api.get("Node", node)
    assert provider_id(first) in map(provider_id, aws.instances("terminated"))
    (web,) = wait_running(tenon, api, "web", 1)
    ((claim, second),) = wait_launched(tenon, api, aws, 1)
    assert offering_of(second) == ("c6i.xlarge", "us-west-2b", "spot")
    assert web["spec"]["nodeName"] == node_name(second)
    assert not is_true(claim, "Drifted")
    tenon.eventually(lambda: aws.calls("DeleteMessage"), "the warning to be acknowledged")

    tenon.eventually(lambda: leaked not in inventory(aws)[0], "the leaked instance to go")
    api.delete("NodePool", "default")
    api.delete("EC2NodeClass", "default")
    wait_gone(tenon, api, "EC2NodeClass", "default")
    assert inventory(aws) == before
    assert api.list("NodeClaim") == api.list("Node") == []


def test_a_pod_chooses_its_network_template_or_gpu(api, aws, start_on_aws):
    own_data = {
        "ImageId": "ami-123",
        "SecurityGroupIds": [aws.groups["other"]],
        "UserData": base64.b64encode(b"my own").decode(),
    }
    aws.boto("ec2", "create_launch_template", LaunchTemplateName="own", LaunchTemplateData=own_data)
    own = ec2_node_class("own")
    own["metadata"]["annotations"] = {"tenon.sh/launch-template": "own"}
    private = ec2_node_class(
        "private",
        subnetSelectorTerms=[{"id": aws.subnets["other"]}],
        securityGroupSelectorTerms=[{"name": "other"}],
    )
    devices = {"gpu": "nvidia.com/gpu", "neuron": "aws.amazon.com/neuron"}
    pods = {
        name: pod(name, nodeSelector={POOL_LABEL: name}) for name in ("default", "own", *devices)
    }
    pods["private"] = pod("private", nodeSelector={"example.com/network": "private"})
    for name, resource in devices.items():
        pods[name]["spec"]["containers"][0]["resources"]["limits"] = {resource: "1"}

    tenon = start_on_aws()
    api.apply_all(
        *(ec2_node_class(), own, private),
        ec2_node_class("al2023", amiSelectorTerms=[{"alias": "al2023@latest"}]),
        pool_selling(["c5.large"]),
        pool_selling(["c6g.large", "c5.large"], name="own", node_class=class_ref("own")),
        node_pool("private", [], class_ref("private"), {"example.com/network": "private"}),
        node_pool("gpu"),
        node_pool("neuron", node_class=class_ref("al2023")),
        *pods.values(),
    )
    got = {pool_of(claim): found for claim, found in wait_launched(tenon, api, aws, len(pods))}

    def network(pool):
        return got[pool]["SubnetId"], [group["GroupName"] for group in got[pool]["SecurityGroups"]]

    assert network("private") == (aws.subnets["other"], ["other"])
    assert network("default")[0] != aws.subnets["other"]
    assert network("default")[1] == ["nodes"]
    assert got["default"]["Template"]["LaunchTemplateName"].startswith("karpenter.k8s.aws/")
    assert got["own"]["Template"]["LaunchTemplateName"] == "own"
    assert (user_data(got["own"]), network("own")[1]) == ("my own", ["other"])
    assert got["own"]["Tags"][f"kubernetes.io/cluster/{CLUSTER}"] == "owned"
    assert got["gpu"]["InstanceType"] == "g4dn.xlarge"
    assert "/bottlerocket/aws-k8s-1.34-nvidia/x86_64/" in got["gpu"]["Image"]["Name"]
    assert got["neuron"]["InstanceType"] == "inf2.xlarge"
    assert "/amazon-linux-2023/x86_64/neuron/" in got["neuron"]["Image"]["Name"]


def test_special_capacity_is_asked_for_as_ec2_expects(api, aws, start_on_aws):
    group = {"GroupId": "pg-1", "GroupName": "racks", "State": "available"}
    aws.script(
        reservations=[
            reservation("cr-1", "c5.large", ReservationType="capacity-block"),
            reservation("cr-2", "m5.large", Interruptible=True),
        ],
        placement_groups=[group | {"Strategy": "partition", "PartitionCount": 3}],
    )
    tenon = start_on_aws()
    own = "karpenter.k8s.aws/"
    wants = {
        "block": {own + "capacity-reservation-type": "capacity-block"},
        "interruptible": {own + "capacity-reservation-interruptible": "true"},
        "dedicated": {own + "instance-tenancy": "dedicated", CAPACITY_LABEL: "on-demand"},
        "partition": {own + "placement-group-partition": "2"},
    }
    classes = {
        "block": {"capacityReservationSelectorTerms": [{"id": "cr-1"}]},
        "interruptible": {"capacityReservationSelectorTerms": [{"id": "cr-2"}]},
        "partition": {"placementGroupSelector": {"name": "racks"}},
    }
    for name, labels in wants.items():
        api.apply(ec2_node_class(name, **classes.get(name, {})))
        api.apply(node_pool(name, node_class=class_ref(name)))
        api.apply(pod(name, nodeSelector=labels | {POOL_LABEL: name}))

    got = {}
    for claim, instance in wait_launched(tenon, api, aws, len(wants)):
        assert claim["metadata"]["labels"].items() >= wants[pool_of(claim)].items()
        got[pool_of(claim)] = instance
    assert got["block"]["CapacityReservationId"] == "cr-1"
    assert got["block"]["InstanceLifecycle"] == "capacity-block"
    assert got["interruptible"]["CapacityReservationId"] == "cr-2"
    assert got["dedicated"]["Placement"]["Tenancy"] == "dedicated"
    assert (
        got["partition"]["Placement"].items() >= {"GroupId": "pg-1", "PartitionNumber": 2}.items()
    )


def load_examples(folder):
    """Each pool with its class, renamed after their file so that all fit in one cluster."""
    for path in sorted(folder.glob("*.yaml")):
        text = path.read_text().replace("${CLUSTER_NAME}", CLUSTER)
        objects = [found for found in yaml.safe_load_all(text) if found]
        (node_class,) = (found for found in objects if found["kind"] == "EC2NodeClass")
        node_class["metadata"]["name"] = path.stem
        for pool in (found for found in objects if found["kind"] == "NodePool"):
            pool["metadata"]["name"] = f"{path.stem}-{name_of(pool)}"
            # One example writes a version into the group, which no CRD accepts.
            pool["spec"]["template"]["spec"]["nodeClassRef"] = class_ref(path.stem)
            yield pool, node_class


def labels_by_ec2(instance):
    """The labels that the examples constrain, worked out from EC2's facts alone."""
    facts, family = instance["Type"], instance["InstanceType"].partition(".")[0]
    own = {
        "category": family[0],
        "generation": family[1],
        "family": family,
        "cpu": facts["VCpuInfo"]["DefaultVCpus"],
        "memory": facts["MemoryInfo"]["SizeInMiB"],
        "local-nvme": facts.get("InstanceStorageInfo", {}).get("TotalSizeInGB"),
    }
    return {f"karpenter.k8s.aws/instance-{key}": str(value) for key, value in own.items()} | {
        "kubernetes.io/arch": instance["Image"]["Architecture"].replace("x86_64", "amd64"),
        "kubernetes.io/os": instance["Image"]["Platform"] or "linux",
        CAPACITY_LABEL: offering_of(instance)[2],
        TYPE_LABEL: instance["InstanceType"],
    }


def check_requirements(pool, claim, instance):
    labels = labels_by_ec2(instance)
    for rule in pool["spec"]["template"]["spec"]["requirements"]:
        value = labels[rule["key"]]
        assert claim["metadata"]["labels"][rule["key"]] == value
        if rule["operator"] == "Gt":
            assert int(value) > int(rule["values"][0])
        elif rule["operator"] != "Exists":
            assert (value in rule["values"]) == (rule["operator"] == "In")


def check_image_and_disks(spec, instance):
    term = spec["amiSelectorTerms"][0]
    if "alias" in term:
        family, _, version = term["alias"].partition("@")
        marks = {"al2023": "amazon-linux-2023", "bottlerocket": "bottlerocket"}
        assert marks.get(family, f"Windows_Server-{family[-4:]}") in instance["Image"]["Name"]
        assert version == "latest" or version in instance["Image"]["Name"]
    else:
        assert {"id": instance["ImageId"]} in spec["amiSelectorTerms"]
    disks = instance["Template"]["LaunchTemplateData"].get("BlockDeviceMappings", [])
    sizes = {disk["DeviceName"]: f"{disk['Ebs']['VolumeSize']}Gi" for disk in disks}
    for wanted in spec.get("blockDeviceMappings", []):
        assert sizes[wanted["deviceName"]] == wanted["ebs"]["volumeSize"]


def check_user_data(spec, pool_name, text):
    """It parses, keeps the user's own, and joins the cluster as a node of the pool."""
    family = spec.get("amiFamily") or spec["amiSelectorTerms"][0]["alias"].partition("@")[0]
    family, own, label = family.lower(), spec.get("userData", ""), f"{POOL_LABEL}={pool_name}"
    if family == "custom":
        assert text == own
    elif family == "bottlerocket":
        settings = tomllib.loads(text)["settings"]["kubernetes"]
        assert settings["node-labels"][POOL_LABEL] == pool_name
        own_settings = tomllib.loads(own).get("settings", {}).get("kubernetes", {})
        assert settings.items() >= own_settings.items()
    elif family.startswith("windows"):
        assert text.startswith("<powershell>")
        assert own.strip() in text
        assert label in text
    else:
        parts = [part.get_payload() for part in email.message_from_string(text).get_payload()]
        for part in email.message_from_string(own).get_payload() if own else []:
            assert any(part.get_payload().strip() in found for found in parts)
        (joining,) = (part for part in parts if label in part)
        if family == "al2":
            assert "/etc/eks/bootstrap.sh" in joining
        else:
            assert yaml.safe_load(joining)["spec"]["cluster"]["cidr"] == "10.100.0.0/16"


def test_every_upstream_example_pool_launches(testdata, api, aws, start_on_aws):
    examples = list(load_examples(testdata / "upstream/karpenter-examples/pools"))
    assert examples
    # Windows Server 2025 has no image for earlier versions.
    aws.script(version="1.35")
    tenon = start_on_aws("--eks-control-plane")
    for pool, node_class in examples:
        api.apply_all(
            node_class, pool, pod(name_of(pool), nodeSelector={POOL_LABEL: name_of(pool)})
        )

    launches = {pool_of(pair[0]): pair for pair in wait_launched(tenon, api, aws, len(examples))}
    for pool, node_class in examples:
        print("checking", name_of(pool))
        claim, instance = launches[name_of(pool)]
        check_requirements(pool, claim, instance)
        check_image_and_disks(node_class["spec"], instance)
        check_user_data(node_class["spec"], name_of(pool), user_data(instance))
    assert len(aws.instances()) == len(examples)
