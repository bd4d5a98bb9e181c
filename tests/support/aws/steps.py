"""Steps and look-ups that the tests on AWS share."""

from support.fleet import POOL_LABEL
from support.manifests import is_true, node_pool, requirement

from .cloud import CLUSTER, provider_id

CAPACITY_LABEL = "karpenter.sh/capacity-type"
TYPE_LABEL = "node.kubernetes.io/instance-type"
ZONE_LABEL = "topology.kubernetes.io/zone"


def pool_selling(types, capacity_types=("on-demand",), **fields):
    requirements = [
        requirement(TYPE_LABEL, "In", *types),
        requirement(CAPACITY_LABEL, "In", *capacity_types),
    ]
    return node_pool(requirements=requirements, **fields)


def cluster_tags(cluster=CLUSTER):
    return {
        f"kubernetes.io/cluster/{cluster}": "owned",
        "eks:eks-cluster-name": cluster,
        "karpenter.k8s.aws/ec2nodeclass": "default",
        POOL_LABEL: "default",
    }


def tag_list(tags):
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def reservation(reservation_id, instance_type, **fields):
    """Room for one instance in us-west-2c."""
    return {
        "CapacityReservationId": reservation_id,
        "OwnerId": "123456789012",
        "InstanceType": instance_type,
        "InstancePlatform": "Linux/UNIX",
        "AvailabilityZone": "us-west-2c",
        "Tenancy": "default",
        "InstanceMatchCriteria": "targeted",
        "ReservationType": "default",
        "State": "active",
        "AvailableInstanceCount": 1,
    } | fields


def offering_of(instance):
    zone = instance["Placement"]["AvailabilityZone"]
    return instance["InstanceType"], zone, instance.get("InstanceLifecycle", "on-demand")


def offerings_asked(aws, call):
    """What a call of CreateFleet would have accepted, each as in `offering_of`."""
    zones = {subnet: zone for zone, subnet in aws.subnets.items()}
    kind = call["request"]["TargetCapacitySpecification"]["DefaultTargetCapacityType"]
    return {
        (override["InstanceType"], zones[override["SubnetId"]], kind)
        for config in call["request"]["LaunchTemplateConfigs"]
        for override in config["Overrides"]
    }


def wait_launched(tenon, api, aws, count):
    """Each claim with its instance, once there are `count` claims and all have launched."""

    def launched():
        claims = api.list("NodeClaim")
        return len(claims) == count and all(is_true(c, "Launched") for c in claims) and claims

    claims = tenon.eventually(launched, f"{count} launched claims")
    instances = {provider_id(instance): instance for instance in aws.instances()}
    return [(claim, instances[claim["status"]["providerID"]]) for claim in claims]
