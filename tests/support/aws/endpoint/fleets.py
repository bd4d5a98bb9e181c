"""Instant fleets: the choice among overrides, capacity errors and dry runs."""

import uuid

from .filters import having, tags_of
from .market import TYPES, price
from .tokens import Tokens
from .wire import Refusal, Violation

MOST_OVERRIDES = 300


class Fleets:
    """Methods named after an action answer it."""

    def __init__(self, compute):
        self._compute, self._script = compute, compute.script
        self._tokens = Tokens()

    def RunInstances(self, request):
        if not request.get("DryRun"):
            raise Violation("RunInstances is only for dry runs")
        raise Refusal("DryRunOperation", status=412)

    def CreateFleet(self, request):
        if request.get("Type") != "instant":
            raise Violation("a fleet must be instant")
        if request.get("DryRun"):
            raise Refusal("DryRunOperation", status=412)
        return self._tokens.once(request, lambda: self._create(request))

    def _create(self, request):
        target = request["TargetCapacitySpecification"]
        lifecycle = "spot" if target["DefaultTargetCapacityType"] == "spot" else "on-demand"
        reply = {"FleetId": f"fleet-{uuid.uuid4()}", "Errors": [], "Instances": []}
        launched = 0
        for named, template, override in self._choices(request, lifecycle == "spot"):
            entry = {"LaunchTemplateSpecification": named, "Overrides": override}
            entry = {"LaunchTemplateAndOverrides": entry, "Lifecycle": lifecycle}
            ids, code = [], None
            while launched < target["TotalTargetCapacity"] and not code:
                if not (code := self._take_capacity(template, override, lifecycle)):
                    ids.append(self._launch(request, reply, launched, template, override))
                    launched += 1
            if ids:
                bought = {"InstanceIds": ids, "InstanceType": override["InstanceType"]}
                reply["Instances"].append(entry | bought)
            if code:
                reply["Errors"].append(entry | {"ErrorCode": code, "ErrorMessage": "scripted"})
        return reply

    def _choices(self, request, spot):
        """Every override, checked, and the best first."""
        subnets = self._compute.ec2.describe_subnets()["Subnets"]
        zones = {subnet["SubnetId"]: subnet["AvailabilityZone"] for subnet in subnets}
        choices = []
        for config in request["LaunchTemplateConfigs"]:
            named = config["LaunchTemplateSpecification"]
            template = self._compute.templates.find(named)
            for override in config["Overrides"]:
                zone = zones[override["SubnetId"]]
                image = override.get("ImageId") or template["LaunchTemplateData"]["ImageId"]
                runs = TYPES[override["InstanceType"]]["ProcessorInfo"]["SupportedArchitectures"]
                if self._compute.market.images[image]["Architecture"] not in runs:
                    raise Violation(f"{override} cannot run {image}")
                if override.get("AvailabilityZone", zone) != zone:
                    raise Violation(f"{override} names another zone than its subnet's")
                filled = override | {"AvailabilityZone": zone, "ImageId": image}
                choices.append((named, template, filled))
        if len(choices) > MOST_OVERRIDES:
            raise Violation(f"a fleet has {len(choices)} overrides")
        options = request.get("SpotOptions" if spot else "OnDemandOptions", {})

        def rank(choice):
            override = choice[2]
            if "prioritized" in options.get("AllocationStrategy", ""):
                return override["Priority"]
            return price(override["InstanceType"], override["AvailabilityZone"] if spot else None)

        return sorted(choices, key=rank)

    def _take_capacity(self, template, override, lifecycle):
        """The error's code, or None if one more instance may launch."""
        offering = override | {"Lifecycle": lifecycle}
        for shortage in self._script["shortages"]:
            if all(offering[key] == value for key, value in shortage.items() if key != "code"):
                return shortage.get("code", "InsufficientInstanceCapacity")
        wanted = template["LaunchTemplateData"].get("CapacityReservationSpecification", {})
        wanted = wanted.get("CapacityReservationTarget", {}).values()
        for reservation in having(self._script["reservations"], "CapacityReservationId", wanted):
            if reservation["AvailableInstanceCount"] == 0:
                return "ReservationCapacityExceeded"
            reservation["AvailableInstanceCount"] -= 1
        return None

    def _launch(self, request, reply, index, template, override):
        tags = {"aws:ec2:fleet-id": reply["FleetId"]}
        for entry in having(request.get("TagSpecifications", []), "ResourceType", ["instance"]):
            tags |= tags_of(entry)
        # The instance does not inherit the fleet's token.
        fields = {"ClientToken": f"{reply['FleetId']}-{index}"}
        kind = request["TargetCapacitySpecification"]["DefaultTargetCapacityType"]
        if kind != "on-demand":
            fields["InstanceLifecycle"] = kind
        if kind == "spot":
            fields["SpotInstanceRequestId"] = f"sir-{uuid.uuid4().hex[:8]}"
        return self._compute.launch(tags, template, override, **fields)
