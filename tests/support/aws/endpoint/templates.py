"""Launch templates. moto holds them; this adds EC2's checks."""

import base64

from .filters import having, select
from .tokens import Tokens
from .wire import Refusal

USER_DATA_LIMIT = 16384
TAGGABLE = {"instance", "volume", "network-interface", "spot-instances-request"}


class Templates:
    """Methods named after an action answer it, or return None to leave it to moto."""

    def __init__(self, ec2):
        self._ec2 = ec2
        self._tokens = Tokens()
        self._as_sent = {}

    def CreateLaunchTemplate(self, request):
        data = request["LaunchTemplateData"]
        if len(base64.b64decode(data.get("UserData", ""), validate=True)) > USER_DATA_LIMIT:
            raise Refusal("InvalidUserData.Malformed", "User data is limited to 16384 bytes.")
        if {entry["ResourceType"] for entry in data.get("TagSpecifications", [])} - TAGGABLE:
            raise Refusal("InvalidParameterValue", "That resource type cannot be tagged.")
        return self._tokens.once(request, lambda: self._create(request))

    def DeleteLaunchTemplate(self, request):
        self.find(request)

    def DescribeLaunchTemplates(self, request):
        # moto stops at 15 unless told otherwise, and gives no token for the rest.
        names = {key: value for key, value in request.items() if key == "LaunchTemplateNames"}
        found = self._ec2.describe_launch_templates(MaxResults=10_000, **names)["LaunchTemplates"]
        for key in ("LaunchTemplateId", "LaunchTemplateName"):
            wanted = request.get(f"{key}s")
            found = having(found, key, wanted)
            if wanted and len(found) < len(set(wanted)):
                raise _not_found(key)
        fields = {"launch-template-name": "LaunchTemplateName"}
        return {"LaunchTemplates": select(found, request, fields)}

    def find(self, named):
        """The version of a template that a request names, with the template's tags."""
        key = "LaunchTemplateId" if "LaunchTemplateId" in named else "LaunchTemplateName"
        (template,) = self.DescribeLaunchTemplates({f"{key}s": [named[key]]})["LaunchTemplates"]
        template_id, wanted = template["LaunchTemplateId"], named.get("Version", "$Default")
        number = template.get(f"{wanted.lstrip('$')}VersionNumber") or int(wanted)
        if number == 1 and template_id in self._as_sent:
            first = {"VersionNumber": 1, "LaunchTemplateData": self._as_sent[template_id]}
            return template | first
        found = self._ec2.describe_launch_template_versions(LaunchTemplateId=template_id)
        for version in having(found["LaunchTemplateVersions"], "VersionNumber", [number]):
            return template | version
        raise Refusal("InvalidLaunchTemplateId.VersionNotFound")

    def _create(self, request):
        reply = self._ec2.create_launch_template(**request)
        self._as_sent[reply["LaunchTemplate"]["LaunchTemplateId"]] = request["LaunchTemplateData"]
        return reply


def _not_found(key):
    return Refusal(f"Invalid{key}.NotFound" + ("Exception" if key.endswith("Name") else ""))
