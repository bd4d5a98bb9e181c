"""Instances and their profiles. moto holds them; this adds what EC2 does and moto does not."""

import threading
import time

from botocore.exceptions import ClientError

from .filters import having, select, tags_of
from .market import TYPES, ZONES
from .templates import Templates
from .wire import Refusal, Violation

PENDING_SECONDS = 1
INSTANCE_FILTERS = {
    "instance-id": "InstanceId",
    "instance-state-name": "State.Name",
    "client-token": "ClientToken",
}
STATUS_FILTERS = {
    "instance-status.status": "InstanceStatus.Status",
    "system-status.status": "SystemStatus.Status",
    "instance-status.reachability": "InstanceStatus.Details.Status",
    "system-status.reachability": "SystemStatus.Details.Status",
    "event.code": "Events.Code",
}


class Compute:
    """Methods named after an action answer it, or return None to leave it to moto."""

    def __init__(self, script, market, client):
        self.script, self.market, self.client = script, market, client
        self.ec2 = client("ec2")
        self.templates = Templates(self.ec2)
        self._amended = {}
        self._launched_at, self._terminated_at = {}, {}
        self._listing = None
        self._lock = threading.RLock()

    def DescribeInstances(self, request):
        wanted = request.get("InstanceIds")
        if wanted and "MaxResults" in request:
            raise Violation("DescribeInstances takes InstanceIds or MaxResults, not both")
        if any(len(entry["Values"]) > 200 for entry in request.get("Filters", [])):
            raise Refusal("FilterLimitExceeded")
        found = select(self._visible(wanted), request, INSTANCE_FILTERS)
        return {"Reservations": [{"Instances": [item]} for item in found]}

    def TerminateInstances(self, request):
        for instance in self._visible(request["InstanceIds"]):
            self._terminated_at.setdefault(instance["InstanceId"], time.monotonic())

    def CreateTags(self, request):
        self._visible([found for found in request["Resources"] if found.startswith("i-")])

    def DescribeInstanceStatus(self, request):
        found = having(self.script["statuses"], "InstanceId", request.get("InstanceIds"))
        return {"InstanceStatuses": select(found, request, STATUS_FILTERS)}

    def ListInstanceProfiles(self, request):
        profiles = self.client("iam").list_instance_profiles()["InstanceProfiles"]
        prefix = request.get("PathPrefix", "/")
        # IAM leaves tags out of listings.
        found = [item | {"Tags": None} for item in profiles if item["Path"].startswith(prefix)]
        for role in (role for item in found for role in item["Roles"]):
            role.pop("AssumeRolePolicyDocument", None)
        return {"InstanceProfiles": found}

    def profile_of(self, data):
        """The instance profile that a template's data names, if any."""
        named = data.get("IamInstanceProfile")
        if not named:
            return None
        name = named.get("Name") or named["Arn"].rpartition("/")[2]
        try:
            found = self.client("iam").get_instance_profile(InstanceProfileName=name)
        except ClientError:
            message = f"Value ({name}) for parameter iamInstanceProfile.name is invalid."
            message += " Invalid IAM Instance Profile name"
            raise Refusal("InvalidParameterValue", message) from None
        return found["InstanceProfile"]

    def instances(self):
        """Every instance as it really is. moto is slow to list them, so the listing is kept."""
        with self._lock:
            if self._listing is None:
                self._listing = self.ec2.describe_instances(MaxResults=10_000)["Reservations"]
            found = (item for reservation in self._listing for item in reservation["Instances"])
            return [item | self._amended.get(item["InstanceId"], {}) for item in found]

    def changed(self):
        with self._lock:
            self._listing = None

    def amend(self, instance_id, **fields):
        self._amended[instance_id] = self._amended.get(instance_id, {}) | fields

    def launch(self, tags, template, override, **fields):
        data, zone = template["LaunchTemplateData"], override["AvailabilityZone"]
        groups = data.get("SecurityGroupIds") or data.get("NetworkInterfaces", [{}])[0].get(
            "Groups"
        )
        for entry in having(data.get("TagSpecifications", []), "ResourceType", ["instance"]):
            tags = tags_of(entry) | tags
        tags = tags | {
            "aws:ec2launchtemplate:id": template["LaunchTemplateId"],
            "aws:ec2launchtemplate:version": str(template["VersionNumber"]),
        }
        tag_list = [{"Key": key, "Value": value} for key, value in tags.items()]
        placement = {"Tenancy": "default", **data.get("Placement", {})}
        reservation = data.get("CapacityReservationSpecification", {})
        profile = self.profile_of(data)
        with self._lock:
            (instance,) = self.ec2.run_instances(
                **{key: override[key] for key in ("ImageId", "InstanceType", "SubnetId")},
                MinCount=1,
                MaxCount=1,
                SecurityGroupIds=groups or [],
                TagSpecifications=[{"ResourceType": "instance", "Tags": tag_list}],
            )["Instances"]
            self._launched_at[instance["InstanceId"]] = time.monotonic()
            self.amend(
                instance["InstanceId"],
                **reservation.get("CapacityReservationTarget", {}),
                **fields,
                Placement=placement | {"AvailabilityZone": zone, "AvailabilityZoneId": ZONES[zone]},
                IamInstanceProfile=profile and {"Arn": profile["Arn"]},
                MetadataOptions=data.get("MetadataOptions"),
                # These three are for the tests; no reply has a place for them.
                Template=template,
                Type=TYPES[override["InstanceType"]],
                Image=self.market.images[override["ImageId"]],
            )
            self.changed()
        return instance["InstanceId"]

    def _visible(self, wanted):
        """The instances as EC2 describes them: new ones late, and with the passing states."""
        found = []
        for item in having(self.instances(), "InstanceId", wanted):
            age = _since(self._launched_at, item)
            state = item["State"]
            if _since(self._terminated_at, item) < self.script["shutdown_seconds"]:
                state = {"Code": 32, "Name": "shutting-down"}
            elif age < PENDING_SECONDS and state["Name"] == "running":
                state = {"Code": 0, "Name": "pending"}
            if age >= self.script["invisible_seconds"]:
                found.append(item | {"State": state})
        if missing := sorted(set(wanted or []) - {item["InstanceId"] for item in found}):
            message = f"The instance IDs '{', '.join(missing)}' do not exist"
            raise Refusal("InvalidInstanceID.NotFound", message)
        return found


def _since(times, instance):
    return time.monotonic() - times.get(instance["InstanceId"], float("-inf"))
