"""Holds calls to deploy/iam-policy.json, as IAM would.

It knows only the parts of the policy language that the file uses. What each action needs follows
AWS's Service Authorization Reference.
"""

import json
from fnmatch import fnmatchcase
from string import Template

from .filters import having, tags_of
from .market import ACCOUNT, CLUSTER, REGION

VARIABLES = {
    "AWS_PARTITION": "aws",
    "AWS_REGION": REGION,
    "AWS_ACCOUNT_ID": ACCOUNT,
    "CLUSTER_NAME": CLUSTER,
    "INTERRUPTION_QUEUE": CLUSTER,
    "NODE_ROLE": "*ode*",
}
OPERATORS = {
    "StringEquals": lambda value, wanted: value in wanted,
    "StringLike": lambda value, wanted: value is not None and _matches(value, wanted),
    "ForAllValues:StringEquals": lambda values, wanted: set(values or []) <= set(wanted),
}


class Policy:
    def __init__(self, path, compute):
        self._statements = json.loads(Template(path.read_text()).substitute(VARIABLES))["Statement"]
        self._compute = compute

    def first_denied(self, service, action, request):
        """The first action and resource that the call needs and the policy lacks, or None."""
        needs = getattr(self, f"_{service}")(f"{service}:{action}", request)
        return next((need[:2] for need in needs if not self._allows(*need)), None)

    def _allows(self, action, resource, context):
        context = context | {"aws:RequestedRegion": REGION}
        return any(
            _matches(action, statement["Action"])
            and _matches(resource, statement["Resource"])
            and all(
                OPERATORS[operator](context.get(key), _listed(wanted))
                for operator, tests in statement.get("Condition", {}).items()
                for key, wanted in tests.items()
            )
            for statement in self._statements
        )

    def _ec2(self, action, request):
        if action == "ec2:CreateLaunchTemplate":
            yield from _creation(action, action, "launch-template", [request])
        elif action == "ec2:CreateFleet":
            yield from _creation(action, action, "fleet", [request])
            for config in request["LaunchTemplateConfigs"]:
                yield from self._launch(action, request, config["LaunchTemplateSpecification"])
        elif action == "ec2:RunInstances":
            yield from self._launch(action, request, request["LaunchTemplate"])
        elif action == "ec2:DeleteLaunchTemplate":
            template = self._compute.templates.find(request)
            yield action, _arn("ec2", "launch-template/id"), _tags("Resource", template)
        elif action in ("ec2:CreateTags", "ec2:TerminateInstances"):
            ids = request.get("Resources") or request["InstanceIds"]
            for instance in having(self._compute.instances(), "InstanceId", ids):
                context = _tags("Request", request) | _tags("Resource", instance)
                yield action, _arn("ec2", f"instance/{instance['InstanceId']}"), context
            yield from ((action, other, {}) for other in ids if not other.startswith("i-"))
        else:
            yield action, "*", {}

    def _launch(self, cause, request, named):
        template = self._compute.templates.find(named)
        data = template["LaunchTemplateData"]
        used = ["image", "subnet", "security-group"]
        used += ["placement-group"] * any("Group" in key for key in data.get("Placement", {}))
        used += ["capacity-reservation"] * ("CapacityReservationTarget" in json.dumps(data))
        for action in (cause, "ec2:RunInstances"):
            yield action, _arn("ec2", "launch-template/id"), _tags("Resource", template)
            yield from ((action, _arn("ec2", f"{kind}/id"), {}) for kind in used)
            for kind in ("instance", "volume", "network-interface"):
                yield from _creation(action, cause, kind, [data, request])
        if profile := self._compute.profile_of(data):
            yield from (_passing(role["RoleName"]) for role in profile["Roles"])

    def _iam(self, action, request):
        name = request.get("InstanceProfileName")
        if action == "iam:CreateInstanceProfile":
            arn = _arn("iam", f"instance-profile{request.get('Path', '/')}{name}")
            yield action, arn, _tags("Request", request)
            yield "iam:TagInstanceProfile", arn, _tags("Request", request)
        elif name and not action.startswith("iam:Get"):
            found = self._compute.client("iam").get_instance_profile(InstanceProfileName=name)
            profile = found["InstanceProfile"]
            yield action, profile["Arn"], _tags("Resource", profile) | _tags("Request", request)
            if action == "iam:AddRoleToInstanceProfile":
                yield _passing(request["RoleName"])
        else:
            yield action, "*", {}

    def _ssm(self, action, request):
        # A parameter of the user's own needs a statement of the user's own.
        if request["Name"].startswith("/aws/"):
            yield action, f"arn:aws:ssm:{REGION}::parameter{request['Name']}", {}

    def _sqs(self, action, request):
        name = request.get("QueueName") or request["QueueUrl"].rpartition("/")[2]
        yield action, _arn("sqs", name), {}

    def _eks(self, action, request):
        yield action, _arn("eks", f"cluster/{request['name']}"), {}

    def _pricing(self, action, request):
        yield action, "*", {}

    def _sts(self, action, request):
        return ()


def _listed(value):
    return value if isinstance(value, list) else [value]


def _matches(value, patterns):
    return any(fnmatchcase(value, pattern) for pattern in _listed(patterns))


def _arn(service, resource):
    return f"arn:aws:{service}:{'' if service == 'iam' else REGION}:{ACCOUNT}:{resource}"


def _tags(source, item):
    tags = tags_of(item)
    context = {f"aws:{source}Tag/{key}": value for key, value in tags.items()}
    return context | ({"aws:TagKeys": list(tags)} if source == "Request" else {})


def _passing(role):
    return "iam:PassRole", _arn("iam", f"role/{role}"), {"iam:PassedToService": "ec2.amazonaws.com"}


def _creation(action, cause, kind, sources):
    entries = [entry for source in sources for entry in source.get("TagSpecifications", [])]
    tags = [tag for entry in having(entries, "ResourceType", [kind]) for tag in entry["Tags"]]
    arn, context = _arn("ec2", f"{kind}/id"), _tags("Request", {"Tags": tags})
    yield action, arn, context
    if tags:
        yield "ec2:CreateTags", arn, context | {"ec2:CreateAction": cause.removeprefix("ec2:")}
