"""What the simulated region sells: instance types, prices, images and reservations."""

import hashlib
import json
import re
from datetime import UTC, datetime

from moto.ec2.models.instance_types import INSTANCE_TYPES

from .filters import having, select
from .wire import Refusal

ACCOUNT = "123456789012"
CLUSTER = "test"
REGION = "us-west-2"
ZONES = {"us-west-2a": "usw2-az2", "us-west-2b": "usw2-az1", "us-west-2c": "usw2-az3"}
# Each family's price against m5's. The figures are made up, so that a test can tell them from
# the built-in catalog's.
FAMILIES = {"c5": 1, "c5d": 1.1, "c6i": 1.02, "c6g": 0.8, "m5": 1, "m5d": 1.1, "m6i": 1.02}
FAMILIES |= {"m6g": 0.8, "r5": 1, "r6i": 1.02, "t3": 0.9, "i3": 1.3, "g4dn": 3, "inf2": 4}
SIZES = ("medium", "large", "xlarge", "2xlarge", "4xlarge", "8xlarge", "16xlarge")
TYPES = {
    name: INSTANCE_TYPES[name]
    for name in (f"{family}.{size}" for family in FAMILIES for size in SIZES)
    if name in INSTANCE_TYPES
}
MINOR, ARCH = r"1\.\d+", "(x86_64|arm64)"
AL2023 = rf"eks/optimized-ami/{MINOR}/amazon-linux-2023/({ARCH}/(standard|nvidia)|x86_64/neuron)"
ALIAS_PATHS = (
    rf"{AL2023}/(recommended|amazon-eks-node-al2023-{ARCH}-\w+-{MINOR}-v\d+)",
    rf"eks/optimized-ami/{MINOR}/amazon-linux-2(-arm64|-gpu)?/(recommended|amazon-eks-.*-v\d+)",
    rf"bottlerocket/aws-k8s-{MINOR}(-nvidia)?/{ARCH}/(latest|[\d.]+)",
    rf"ami-windows-latest/Windows_Server-20(19|22|25)-English-Core-EKS_Optimized-{MINOR}",
)


def price(name, zone=None):
    """The on-demand price, or the spot price in a zone: the first zone is cheapest."""
    cpus, mib = TYPES[name]["VCpuInfo"]["DefaultVCpus"], TYPES[name]["MemoryInfo"]["SizeInMiB"]
    hourly = (0.04 * cpus + 0.005 * mib / 1024) * FAMILIES[name.partition(".")[0]]
    return round(hourly * (0.3 + 0.05 * list(ZONES).index(zone) if zone else 1), 6)


class Market:
    """Methods named after an action answer it, or return None to leave it to moto."""

    def __init__(self, script):
        self.script = script
        self._images = {}
        self.add_image("ami-123", "custom-x86_64")
        self.add_image("ami-456", "custom-arm64")

    @property
    def images(self):
        return self._images | {image["ImageId"]: image for image in self.script["images"]}

    def add_image(self, image_id, name):
        self._images[image_id] = {
            "ImageId": image_id,
            "Name": name,
            "Architecture": "arm64" if "arm64" in name else "x86_64",
            "CreationDate": "2025-01-01T00:00:00.000Z",
            "State": "available",
            "ImageOwnerAlias": "amazon",
            "Platform": "windows" if "Windows" in name else None,
            "RootDeviceName": "/dev/xvda",
        }

    def GetParameter(self, request):
        path = request["Name"]
        if not path.startswith("/aws/"):
            return None
        if not any(re.fullmatch(f"/aws/service/{alias}/image_id", path) for alias in ALIAS_PATHS):
            raise Refusal("ParameterNotFound")
        image_id = "ami-" + hashlib.sha256(path.encode()).hexdigest()[:17]
        self.add_image(image_id, path)
        return {"Parameter": {"Name": path, "Type": "String", "Value": image_id, "Version": 1}}

    def DescribeImages(self, request):
        images = having(list(self.images.values()), "ImageId", request.get("ImageIds"))
        if owners := set(request.get("Owners", [])):
            owners |= {ACCOUNT} if "self" in owners else set()
            images = [i for i in images if owners & {i.get("OwnerId"), i.get("ImageOwnerAlias")}]
        if not request.get("IncludeDeprecated") and "ImageIds" not in request:
            now = datetime.now(UTC).isoformat()
            images = [image for image in images if image.get("DeprecationTime", "9") > now]
        fields = {"image-id": "ImageId", "name": "Name", "state": "State"}
        return {"Images": select(images, request, fields)}

    def DescribeInstanceTypes(self, request):
        fields = {
            "supported-virtualization-type": "SupportedVirtualizationTypes",
            "processor-info.supported-architecture": "ProcessorInfo.SupportedArchitectures",
        }
        return {"InstanceTypes": select(list(TYPES.values()), request, fields)}

    def DescribeInstanceTypeOfferings(self, request):
        kind = request.get("LocationType", "region")
        places = {"availability-zone": ZONES, "availability-zone-id": ZONES.values()}
        offerings = [
            {"InstanceType": name, "LocationType": kind, "Location": place}
            for name in TYPES
            for place in places.get(kind, [REGION])
        ]
        return {"InstanceTypeOfferings": select(offerings, request, {"location": "Location"})}

    def DescribeSpotPriceHistory(self, request):
        common = {"ProductDescription": "Linux/UNIX", "Timestamp": datetime.now(UTC)}
        prices = [
            {"InstanceType": name, "AvailabilityZone": zone, "SpotPrice": price(name, zone)}
            | {"AvailabilityZoneId": ZONES[zone]}
            | common
            for name in TYPES
            for zone in ZONES
        ]
        prices = having(prices, "ProductDescription", request.get("ProductDescriptions"))
        return {"SpotPriceHistory": select(prices, request, {})}

    def GetProducts(self, request):
        terms = {entry["Field"]: entry["Value"] for entry in request.get("Filters", [])}
        sold = terms.get("tenancy") == "Shared" and terms.get("regionCode") == REGION
        products = [json.dumps(_product(name)) for name in TYPES if sold]
        return {"FormatVersion": "aws_v1", "PriceList": products}

    def DescribeCapacityReservations(self, request):
        wanted = request.get("CapacityReservationIds")
        found = having(self.script["reservations"], "CapacityReservationId", wanted)
        fields = {"state": "State", "owner-id": "OwnerId"}
        fields["capacity-reservation-id"] = "CapacityReservationId"
        fields["instance-match-criteria"] = "InstanceMatchCriteria"
        return {"CapacityReservations": select(found, request, fields)}

    def DescribePlacementGroups(self, request):
        found = having(self.script["placement_groups"], "GroupId", request.get("GroupIds"))
        found = having(found, "GroupName", request.get("GroupNames"))
        if not found and ("GroupIds" in request or "GroupNames" in request):
            raise Refusal("InvalidPlacementGroup.Unknown")
        fields = {"state": "State", "group-name": "GroupName"}
        return {"PlacementGroups": select(found, request, fields)}

    def DescribeCluster(self, request):
        cluster = {
            "name": request["name"],
            "arn": f"arn:aws:eks:{REGION}:{ACCOUNT}:cluster/{request['name']}",
            "version": self.script["version"],
            "endpoint": "https://cluster.invalid",
            "certificateAuthority": {"data": "Y2VydGlmaWNhdGU="},
            "kubernetesNetworkConfig": {"serviceIpv4Cidr": "10.100.0.0/16", "ipFamily": "ipv4"},
        }
        return {"cluster": cluster}


def _product(name):
    dimension = {"unit": "Hrs", "pricePerUnit": {"USD": f"{price(name):.10f}"}}
    return {
        "product": {"attributes": {"instanceType": name, "regionCode": REGION}},
        "terms": {"OnDemand": {"SKU.TERM": {"priceDimensions": {"SKU.TERM.RATE": dimension}}}},
    }
