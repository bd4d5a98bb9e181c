"""`--provider aws` while AWS runs short, fails or loses replies."""

import pytest

from support.aws.cloud import provider_id
from support.aws.kubelet import node_name
from support.aws.steps import (
    CAPACITY_LABEL,
    offering_of,
    offerings_asked,
    pool_selling,
    reservation,
    wait_launched,
)
from support.fleet import name_of, wait_gone, wait_running
from support.manifests import deployment, ec2_node_class, is_true, pod, running_pods

WARNING_SECONDS = 120
# Such a pod has a node of two CPUs to itself.
WHOLE_NODE = "1500m"


@pytest.mark.long
def test_a_wave_of_reclaims_amid_capacity_errors(api, aws, kubelets, start_on_aws):
    def sell(*types):
        disruption = {"consolidateAfter": "0s", "budgets": [{"nodes": "100%"}]}
        api.apply(pool_selling(types, ["spot", "on-demand"], disruption=disruption))

    def fleet():
        return sorted(map(offering_of, aws.instances()))

    hasty = ("--validation-delay", "1s", "--batch-max-duration", "1s")
    tenon = start_on_aws(*hasty, "--spread-replicas=false")
    sell("c5.large", "c6i.large")
    api.apply_all(ec2_node_class(), deployment(replicas=10, cpu=WHOLE_NODE))
    wait_running(tenon, api, "web", 10)
    reclaimed = ("c5.large", "us-west-2a", "spot")
    assert fleet() == [reclaimed] * 10

    # EC2 would still sell the reclaimed offering, and no other spot.
    short = [{"InstanceType": "c6i.large"}, *({"AvailabilityZone": f"us-west-2{z}"} for z in "bc")]
    aws.script(shortages=[entry | {"Lifecycle": "spot"} for entry in short])
    earlier = len(aws.calls("CreateFleet"))
    victims = aws.instances()[:3]
    for victim in victims:
        aws.warn_of_reclaim(victim)

    def pods_have_moved():
        nodes = [found["spec"]["nodeName"] for found in running_pods(api, "web")]
        return len(nodes) == 10 and not set(nodes) & set(map(node_name, victims))

    tenon.eventually(pods_have_moved, timeout=WARNING_SECONDS)
    assert [offering[2] for offering in fleet()].count("on-demand") == 3

    # Consolidation leaves on-demand as soon as it can, but not for the cheapest spot of all.
    sell("c5.large", "c6i.large", "m5.large")
    settled = [reclaimed] * 7 + [("m5.large", "us-west-2a", "spot")] * 3
    tenon.eventually(lambda: fleet() == settled, "consolidation onto other spot")
    later = aws.calls("CreateFleet")[earlier:]
    assert not any(reclaimed in offerings_asked(aws, call) for call in later)
    assert len(aws.instances(None)) == 16


def test_reserved_then_spot_then_on_demand(api, aws, start_on_aws):
    aws.script(reservations=[reservation("cr-0123", "c5.large")])
    tenon = start_on_aws()
    api.apply(ec2_node_class(capacityReservationSelectorTerms=[{"id": "cr-0123"}]))
    api.apply(pool_selling(["c5.large"], ["reserved", "spot", "on-demand"]))
    seen = set()

    def launch(name):
        api.apply(pod(name, cpu=WHOLE_NODE))
        launches = wait_launched(tenon, api, aws, len(seen) + 1)
        ((claim, instance),) = (pair for pair in launches if name_of(pair[0]) not in seen)
        seen.add(name_of(claim))
        zone = instance["Placement"]["AvailabilityZone"]
        return claim["metadata"]["labels"][CAPACITY_LABEL], zone[-1]

    assert launch("first") == ("reserved", "c")
    assert aws.instances()[0]["CapacityReservationId"] == "cr-0123"
    full = {"SubnetId": aws.subnets["us-west-2a"], "code": "InsufficientFreeAddressesInSubnet"}
    aws.script(shortages=[full])
    assert launch("second") == ("spot", "b")

    earlier = len(aws.calls("CreateFleet"))
    aws.script(shortages=[{"Lifecycle": "spot"}])
    assert launch("third")[0] == "on-demand"
    asked = [offerings_asked(aws, call) for call in aws.calls("CreateFleet")[earlier:]]
    assert asked == [
        {("c5.large", zone, kind) for zone in ("us-west-2b", "us-west-2c")}
        for kind in ("spot", "on-demand")
    ]
    assert len(aws.instances(None)) == 3


def test_throttled_paged_and_empty_replies_and_expired_credentials(
    api, aws, kubelets, start_on_aws, tmp_path
):
    token = tmp_path / "token"
    token.write_text("web-token")
    role = {"AWS_ROLE_ARN": aws.role_arn, "AWS_WEB_IDENTITY_TOKEN_FILE": token}
    faults = {
        "AssumeRoleWithWebIdentity": ["error"],
        "DescribeInstanceTypes": ["throttle", "empty"],
        "DescribeSpotPriceHistory": ["blank"],
        "GetProducts": ["throttle"],
        "DescribeSubnets": ["empty", "throttle"],
        "GetParameter": ["throttle"],
        "CreateInstanceProfile": ["lose"],
        "AddRoleToInstanceProfile": ["throttle", "lose"],
        "CreateLaunchTemplate": ["lose"],
        "CreateFleet": ["throttle", "error", "empty"],
        "TerminateInstances": ["throttle", "lose"],
    }
    aws.fail(**faults)
    aws.script(page_size=25)
    tenon = start_on_aws(env=aws.keyless_env | role)
    # EC2 lists this type on a later page.
    api.apply_all(ec2_node_class(), pool_selling(["i3.large"]), deployment(cpu=WHOLE_NODE))
    wait_running(tenon, api, "web", 1)
    assert any("NextToken" in call["request"] for call in aws.calls("DescribeInstanceTypes"))

    expired = sorted({call["key"] for call in aws.calls() if call["key"]})
    aws.script(expired_keys=expired, page_size=1)
    api.apply(deployment(replicas=2, cpu=WHOLE_NODE))
    wait_running(tenon, api, "web", 2)
    assert aws.calls("CreateFleet")[-1]["key"] not in expired
    assert len(aws.instances(None)) == 2
    assert len(aws.profiles()) == 1

    api.delete("NodePool", "default")
    tenon.eventually(lambda: not aws.instances(), "the instances to go")
    suffered = {action: [c["fault"] for c in aws.calls(action) if c["fault"]] for action in faults}
    assert suffered == faults
    assert "web-token" not in tenon.log()


def test_a_claim_never_gets_two_instances(api, aws, start_on_aws):
    def launch_and_kill(name):
        aws.fail(CreateFleet=["hold"])
        count = len(aws.instances())
        api.apply(pod(name, cpu=WHOLE_NODE))
        tenon.eventually(lambda: len(aws.instances()) > count, "EC2 to launch")
        tenon.kill()
        (claim,) = (found for found in api.list("NodeClaim") if not is_true(found, "Launched"))
        return name_of(claim)

    def require_one_each(count):
        launches = wait_launched(tenon, api, aws, count)
        recorded = sorted(claim["status"]["providerID"] for claim, _ in launches)
        assert recorded == sorted(map(provider_id, aws.instances(None)))

    # EC2 denies that new instances exist, so looking for them is not enough.
    aws.script(invisible_seconds=3600)
    aws.fail(CreateFleet=["lose"])
    tenon = start_on_aws()
    api.apply_all(ec2_node_class(), pool_selling(["c5.large", "m5.large"]))
    api.apply(pod("lost-reply", cpu=WHOLE_NODE))
    require_one_each(1)
    assert len(aws.calls("CreateFleet")) == 2

    launch_and_kill("killed")
    tenon = start_on_aws()
    require_one_each(2)

    # The next process sees other subnets, so it cannot repeat the request.
    launch_and_kill("killed-and-changed")
    untag = {"Resources": [aws.subnets["us-west-2c"]], "Tags": [{"Key": "cluster"}]}
    aws.boto("ec2", "delete_tags", **untag)
    tenon = start_on_aws()
    tenon.eventually(lambda: "error" in aws.calls("CreateFleet")[-1], "EC2 to refuse the token")
    assert aws.calls("CreateFleet")[-1]["error"] == "IdempotentParameterMismatch"
    aws.script(invisible_seconds=0)
    require_one_each(3)

    unrecorded = launch_and_kill("killed-and-deleted")
    api.delete("Pod", "killed-and-deleted")
    api.delete("NodeClaim", unrecorded)
    tenon = start_on_aws()
    wait_gone(tenon, api, "NodeClaim", unrecorded)
    assert (len(aws.instances()), len(aws.instances("terminated"))) == (3, 1)
