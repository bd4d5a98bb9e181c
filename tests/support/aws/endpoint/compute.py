"""Fleets, templates and instances. moto holds them; this adds what EC2 does and moto does not."""

import base64
import threading
import time

from .filters import having, select, tags_of
from .market import TYPES, ZONES, price
from .wire import Refusal, Violation

USER_DATA_LIMIT = 16384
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
        self.launched = {}
        self._visible_at = {}
        self._replies = {}
        self._lock = threading.Lock()

    def CreateLaunchTemplate(self, request):
        user_data = request["LaunchTemplateData"].get("UserData", "")
        if len(base64.b64decode(user_data, validate=True)) > USER_DATA_LIMIT:
            raise Refusal("InvalidUserData.Malformed", "User data is limited to 16384 bytes.")
        if "ClientToken" in request:
            return self._once(request, lambda: self.ec2.create_launch_template(**request))
        return None

    def DeleteLaunchTemplate(self, request):
        self._template(request)

    def RunInstances(self, request):
        if not request.get("DryRun"):
            raise Violation("RunInstances is only for dry runs")
        raise Refusal("DryRunOperation", status=412)

    def CreateFleet(self, request):
        if request.get("DryRun"):
            raise Refusal("DryRunOperation", status=412)
        if request.get("Type") != "instant":
            raise Violation("a fleet must be instant")
        return self._once(request, lambda: self._fleet(request))

    def DescribeInstances(self, request):
        wanted = request.get("InstanceIds")
        if wanted and "MaxResults" in request:
            raise Violation("DescribeInstances takes InstanceIds or MaxResults, not both")
        found = [item for item in self.instances() if self._is_visible(item["InstanceId"])]
        _require_all(wanted or [], {item["InstanceId"] for item in found})
        found = select(having(found, "InstanceId", wanted), request, INSTANCE_FILTERS)
        return {"Reservations": [{"Instances": [item]} for item in found]}

    def TerminateInstances(self, request):
        _require_all(request["InstanceIds"], set(filter(self._is_visible, request["InstanceIds"])))

    def CreateTags(self, request):
        self.DescribeInstances({"InstanceIds": [r for r in request["Resources"] if r[:2] == "i-"]})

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
        return {"InstanceProfiles": found, "IsTruncated": False}

    def instances(self):
        with self._lock:
            reservations = self.ec2.describe_instances()["Reservations"]
        found = (item for reservation in reservations for item in reservation["Instances"])
        return [item | self.launched.get(item["InstanceId"], {}) for item in found]

    def _is_visible(self, instance_id):
        return self._visible_at.get(instance_id, 0) <= time.monotonic()

    def _once(self, request, act):
        """A repeated token gets the first reply, but only for the same parameters."""
        with self._lock:
            token = request.get("ClientToken") or object()
            if isinstance(token, str) and len(token) > 64:
                raise Violation("ClientToken is longer than 64 characters")
            if token not in self._replies:
                self._replies[token] = (request, act())
            first, reply = self._replies[token]
        if first != request:
            raise Refusal("IdempotentParameterMismatch")
        return reply

    def _template(self, named):
        key = "LaunchTemplateId" if "LaunchTemplateId" in named else "LaunchTemplateName"
        templates = self.ec2.describe_launch_templates()["LaunchTemplates"]
        for template in having(templates, key, [named[key]]):
            versions = self.ec2.describe_launch_template_versions(
                LaunchTemplateId=template["LaunchTemplateId"]
            )
            return versions["LaunchTemplateVersions"][-1]
        raise Refusal(f"Invalid{key}.NotFound" + ("Exception" if key.endswith("Name") else ""))

    def _fleet(self, request):
        target = request["TargetCapacitySpecification"]
        spot = target["DefaultTargetCapacityType"] == "spot"
        lifecycle = "spot" if spot else "on-demand"
        reply = {"FleetId": f"fleet-{len(self._replies):08}", "Errors": [], "Instances": []}
        for named, template, override in self._choices(request, spot):
            entry = {"LaunchTemplateSpecification": named, "Overrides": override}
            entry = {"LaunchTemplateAndOverrides": entry, "Lifecycle": lifecycle}
            if code := self._shortage(override, lifecycle):
                reply["Errors"].append(entry | {"ErrorCode": code, "ErrorMessage": "scripted"})
                continue
            ids = [
                self._launch(request, reply["FleetId"], template, override, spot)
                for _ in range(target["TotalTargetCapacity"])
            ]
            entry |= {"InstanceIds": ids, "InstanceType": override["InstanceType"]}
            return reply | {"Instances": [entry]}
        return reply

    def _choices(self, request, spot):
        """Every override, checked, and the best first."""
        subnets = self.ec2.describe_subnets()["Subnets"]
        zones = {subnet["SubnetId"]: subnet["AvailabilityZone"] for subnet in subnets}
        choices = []
        for config in request["LaunchTemplateConfigs"]:
            named = config["LaunchTemplateSpecification"]
            template = self._template(named)
            for override in config["Overrides"]:
                zone = zones[override["SubnetId"]]
                image = override.get("ImageId") or template["LaunchTemplateData"]["ImageId"]
                runs = TYPES[override["InstanceType"]]["ProcessorInfo"]["SupportedArchitectures"]
                if self.market.images[image]["Architecture"] not in runs:
                    raise Violation(f"{override} cannot run {image}")
                if override.get("AvailabilityZone", zone) != zone:
                    raise Violation(f"{override} names another zone than its subnet's")
                filled = override | {"AvailabilityZone": zone, "ImageId": image}
                choices.append((named, template, filled))
        options = request.get("SpotOptions" if spot else "OnDemandOptions", {})

        def rank(choice):
            override = choice[2]
            if "prioritized" in options.get("AllocationStrategy", ""):
                return override["Priority"]
            return price(override["InstanceType"], override["AvailabilityZone"] if spot else None)

        return sorted(choices, key=rank)

    def _shortage(self, override, lifecycle):
        offering = override | {"Lifecycle": lifecycle}
        for shortage in self.script["shortages"]:
            if all(offering[key] == value for key, value in shortage.items() if key != "code"):
                return shortage.get("code", "InsufficientInstanceCapacity")
        return None

    def _launch(self, request, fleet_id, template, override, spot):
        data = template["LaunchTemplateData"]
        tags = {"aws:ec2:fleet-id": fleet_id}
        tags["aws:ec2launchtemplate:id"] = template["LaunchTemplateId"]
        for source in (data, request):
            for entry in having(source.get("TagSpecifications", []), "ResourceType", ["instance"]):
                tags |= tags_of(entry)
        groups = data.get("SecurityGroupIds") or data["NetworkInterfaces"][0]["Groups"]
        tag_list = [{"Key": key, "Value": value} for key, value in tags.items()]
        (instance,) = self.ec2.run_instances(
            **{key: override[key] for key in ("ImageId", "InstanceType", "SubnetId")},
            MinCount=1,
            MaxCount=1,
            SecurityGroupIds=groups,
            TagSpecifications=[{"ResourceType": "instance", "Tags": tag_list}],
        )["Instances"]
        instance_id, zone = instance["InstanceId"], override["AvailabilityZone"]
        reservation = data.get("CapacityReservationSpecification", {})
        self._visible_at[instance_id] = time.monotonic() + self.script["invisible_seconds"]
        self.launched[instance_id] = reservation.get("CapacityReservationTarget", {}) | {
            "ClientToken": request.get("ClientToken"),
            "Placement": {"Tenancy": "default", **data.get("Placement", {})}
            | {"AvailabilityZone": zone, "AvailabilityZoneId": ZONES[zone]},
            "InstanceLifecycle": "spot" if spot else None,
            "SpotInstanceRequestId": f"sir-{instance_id[2:10]}" if spot else None,
            # These three are for the tests; no reply has a place for them.
            "Template": template,
            "Type": TYPES[override["InstanceType"]],
            "Image": self.market.images[override["ImageId"]],
        }
        return instance_id


def _require_all(wanted, known):
    if missing := [instance_id for instance_id in wanted if instance_id not in known]:
        message = f"The instance IDs '{', '.join(missing)}' do not exist"
        raise Refusal("InvalidInstanceID.NotFound", message)
