"""`--provider aws` launches like claims with one fleet."""

from datetime import UTC, datetime, timedelta

from support.aws.cloud import provider_id
from support.aws.steps import pool_selling, tag_list, wait_launched
from support.fleet import name_of, wait_running
from support.manifests import deployment, ec2_node_class, is_true

BATCH = "tenon.sh/launch-batch"
# Such a pod has a node of two CPUs to itself.
WHOLE_NODE = "1500m"


def start_on_burst(api, start_on_aws, replicas):
    """The pods come first, so that one plan sees them all."""
    api.apply(deployment(replicas=replicas, cpu=WHOLE_NODE))
    tenon = start_on_aws("--spread-replicas=false")
    tenon.eventually(lambda: len(api.list("Pod")) == replicas, "the pods to exist")
    api.apply_all(ec2_node_class(), pool_selling(["c5.large"]))
    return tenon


def kill_in_mid_batch(api, aws, start_on_aws, size):
    aws.fail(CreateFleet=["hold"])
    tenon = start_on_burst(api, start_on_aws, size)
    tenon.eventually(lambda: len(aws.instances()) == len(api.list("NodeClaim")) == size)
    tenon.kill()
    assert not any(is_true(claim, "Launched") for claim in api.list("NodeClaim"))


def require_one_each(tenon, api, aws, count):
    launches = wait_launched(tenon, api, aws, count)
    recorded = sorted(claim["status"]["providerID"] for claim, _ in launches)
    assert recorded == sorted(map(provider_id, aws.instances()))
    return launches


def targets(aws):
    requests = [call["request"] for call in aws.calls("CreateFleet")]
    return [request["TargetCapacitySpecification"]["TotalTargetCapacity"] for request in requests]


def test_a_burst_takes_one_fleet_and_survives_a_kill(api, aws, kubelets, start_on_aws):
    # EC2 denies that the instances exist, so the next process has to repeat the request.
    aws.script(invisible_seconds=3600)
    kill_in_mid_batch(api, aws, start_on_aws, 6)
    tenon = start_on_aws("--spread-replicas=false")
    launches = require_one_each(tenon, api, aws, 6)
    assert targets(aws) == [6, 6]
    assert len(aws.instances(None)) == 6

    aws.script(invisible_seconds=0)
    wait_running(tenon, api, "web", 6)
    owners = {instance["InstanceId"]: name_of(claim) for claim, instance in launches}

    def tagged_owners():
        return {i["InstanceId"]: i["Tags"].get("karpenter.sh/nodeclaim") for i in aws.instances()}

    tenon.eventually(lambda: tagged_owners() == owners, "the instances to name their claims")


def test_only_instances_that_no_member_awaits_are_leaks(api, aws, kubelets, start_on_aws):
    def put_in_batch(ids, batch):
        aws.boto("ec2", "create_tags", Resources=ids, Tags=tag_list({BATCH: batch}))

    def running():
        return {instance["InstanceId"] for instance in aws.instances()}

    kill_in_mid_batch(api, aws, start_on_aws, 5)
    batch = aws.instances()[0]["Tags"][BATCH]
    ids = sorted(running())
    spared, strays = set(ids[:2]), ids[2:]
    old_enough = (datetime.now(UTC) - timedelta(minutes=5)).strftime("%Y-%m-%dT%H:%M:%SZ")
    for instance_id in ids:
        aws.amend(instance_id, LaunchTime=old_enough)

    # The next process cannot repeat the request, and sees only part of the batch. The rest seem to
    # be of a batch without members, and most Ready nodes are theirs.
    put_in_batch(strays, "1-other")
    untag = {"Resources": [aws.subnets["us-west-2c"]], "Tags": [{"Key": "cluster"}]}
    aws.boto("ec2", "delete_tags", **untag)
    tenon = start_on_aws("--spread-replicas=false")
    tenon.eventually(lambda: not running() & set(strays), "the strays to be collected")
    assert running() == spared
    assert aws.calls("CreateFleet")[-1]["error"] == "IdempotentParameterMismatch"

    # Members whose instances were terminated are given up, and their pods planned again.
    put_in_batch(strays, batch)
    wait_running(tenon, api, "web", 5)
    require_one_each(tenon, api, aws, 5)
    assert spared < running()
