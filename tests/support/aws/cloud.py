"""The tests' handle on the simulated AWS account."""

import base64
import json
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection
from pathlib import Path

from support.tenon import ROOT, clean_environment
from tools.localcluster import Process, eventually
from tools.localcluster.processes import LOOPBACK

CLUSTER = "test"
REGION = "us-west-2"
POLICY = ROOT / "deploy/iam-policy.json"


def provider_id(instance):
    return f"aws:///{instance['Placement']['AvailabilityZone']}/{instance['InstanceId']}"


def user_data(instance):
    return base64.b64decode(instance["Template"]["LaunchTemplateData"].get("UserData", "")).decode()


class Aws(Process):
    """moto and the scripted endpoint. `reset` gives a fresh account with a VPC, roles and a queue.

    `subnets` (by zone) and `groups["nodes"]` are tagged for the cluster; those named "other" are
    not.
    """

    def __init__(self, python, ports, log_path):
        self.port = ports.take()
        env = {"PYTHONPATH": Path(__file__).parent, "MOTO_EC2_LOAD_DEFAULT_AMIS": "false"}
        command = [python, "-m", "endpoint", str(self.port), str(ports.take()), POLICY]
        super().__init__(command, log_path, clean_environment(env))

    def reset(self):
        eventually(lambda: self.require_running() or "listening" in self.log(), "moto to start")
        seeded = self._command("reset")
        self.subnets, self.groups = seeded["subnets"], seeded["groups"]
        self.role_arn, self.queue_url = seeded["role_arn"], seeded["queue_url"]
        self.keyless_env = {"AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{self.port}"}
        self.keyless_env["AWS_REGION"] = REGION
        self.env = self.keyless_env | {
            "AWS_ACCESS_KEY_ID": seeded["key"]["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": seeded["key"]["SecretAccessKey"],
        }

    def script(self, **settings):
        """Replace settings of the endpoint.

        denied: IAM actions. expired_keys: access key IDs. page_size: items in a page.
        invisible_seconds: how long EC2 denies that a new instance exists.
        shutdown_seconds: how long a terminated one is shutting down. version: the EKS cluster's.
        shortages: offerings without capacity, each any of InstanceType, AvailabilityZone, SubnetId
        and Lifecycle, with an optional error `code`.
        images, reservations, placement_groups, statuses: as boto3 would return them.
        """
        self._command("set", **settings)

    def fail(self, **actions):
        """fail(CreateFleet=["throttle", "lose"]) spoils an action's next calls, dry runs apart.

        With "throttle", "error" (a 500) and "blank" (a valid reply that lists nothing) the call
        has no effect. With "lose", "empty" and "hold" it has, and the reply is dropped, has no
        body or never comes.
        """
        self.script(faults=actions)

    def amend(self, instance_id, **fields):
        """Change how EC2 describes an instance."""
        self._command("amend", instance_id=instance_id, **fields)

    def boto(self, service, method, **parameters):
        """Call moto directly, unrecorded."""
        return self._command("boto", service=service, method=method, **parameters)

    def calls(self, action=None):
        """tenon's calls; if of one action, without the dry runs.

        Each has its service, action, request, key and fault, and then `done` or an `error`.
        """
        return [
            call
            for call in self._command("calls")
            if not action or (call["action"] == action and not call["request"].get("DryRun"))
        ]

    def policy_allows(self, service, action, **request):
        return not self._command("denial", service=service, action=action, request=request)

    def violations(self):
        return self._command("violations")

    def instances(self, state="running"):
        """Instances, with Tags as a dictionary; a fleet's also have Template, Type and Image."""
        found = self._command("instances")
        return [item for item in found if state in (None, item["State"]["Name"])]

    def templates(self):
        found = self.boto("ec2", "describe_launch_templates", MaxResults=10_000)["LaunchTemplates"]
        return {template["LaunchTemplateName"] for template in found}

    def profiles(self):
        found = self.boto("iam", "list_instance_profiles")["InstanceProfiles"]
        return {profile["InstanceProfileName"] for profile in found}

    def warn_of_reclaim(self, instance):
        event = {
            "version": "0",
            "source": "aws.ec2",
            "detail-type": "EC2 Spot Instance Interruption Warning",
            "time": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "detail": {"instance-id": instance["InstanceId"], "instance-action": "terminate"},
        }
        self.boto("sqs", "send_message", QueueUrl=self.queue_url, MessageBody=json.dumps(event))

    def _command(self, name, **arguments):
        with closing(HTTPConnection(LOOPBACK, self.port, timeout=120)) as connection:
            connection.request("POST", f"/script/{name}", json.dumps(arguments))
            response = connection.getresponse()
            body = response.read().decode()
        if response.status != 200:
            raise RuntimeError(f"{name}: {body}")
        return json.loads(body)
