"""EC2 for a fleet: its instances come from pre-rendered pages, and the rest from the simulator of
the end-to-end tests, which could not hold so many. Launches are throttled, and so never happen."""

import json
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import parse_qsl

from bench import scale_fleet as fleet
from bench.scale_objects import THEN, digest, uid_of
from bench.scale_replay import Handler, Server
from tools.demo import ROOT, tenon_environment
from tools.localcluster import Object, Ports, Process, eventually
from tools.localcluster.processes import LOOPBACK
from tools.moto import find_python

THROTTLED = (
    b"<Response><Errors><Error><Code>RequestLimitExceeded</Code></Error></Errors></Response>"
)
INTERFACES = 3
ADDRESSES = 10  # on each: the VPC CNI gives every pod one


class Account(Process):
    def __init__(self, ports: Ports, folder: Path) -> None:
        self.port = ports.take()
        command = [str(find_python()), "-m", "endpoint", str(self.port), str(ports.take())]
        env = tenon_environment() | {"MOTO_EC2_LOAD_DEFAULT_AMIS": "false"}
        env["PYTHONPATH"] = str(ROOT / "tests" / "support" / "aws")
        super().__init__([*command, ROOT / "deploy" / "iam-policy.json"], folder / "aws.log", env)
        eventually(self._listens, "moto to start", 300)
        self.seeded = json.loads(self.send("/script/reset", {}, b"{}")[1])

    def send(self, path: str, headers: dict[str, str], body: bytes | None) -> tuple[int, bytes]:
        with closing(HTTPConnection(LOOPBACK, self.port, timeout=300)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()

    def _listens(self) -> bool:
        self.require_running()
        return "listening" in self.log()


def xml(value: object) -> str:
    if isinstance(value, dict):
        return "".join(f"<{key}>{xml(item)}</{key}>" for key, item in value.items())
    if isinstance(value, list):
        return "".join(f"<item>{xml(item)}</item>" for item in value)
    return str(value)


def instance(index: int, image_id: str, seeded: Object) -> Object:
    name, zone, ip = fleet.node_name(index), fleet.zone_of(index), fleet.address(index)
    groups = [{"groupId": seeded["groups"]["nodes"], "groupName": "nodes"}]
    network = {"subnetId": seeded["subnets"][zone], "vpcId": "vpc-0123456789abcdef0"}
    own = {"privateIpAddress": ip, "privateDnsName": name}
    attached = {"status": "attached", "attachTime": THEN, "deleteOnTermination": "true"}
    interface = network | own | {"networkInterfaceId": f"eni-{digest(name, 17)}"}
    interface |= {"groupSet": groups, "attachment": attached, "macAddress": "02:00:00:00:00:01"}
    interface["privateIpAddressesSet"] = [own | {"primary": "false"}] * ADDRESSES
    tags = {
        "Name": name,
        f"kubernetes.io/cluster/{fleet.CLUSTER}": "owned",
        "eks:eks-cluster-name": fleet.CLUSTER,
        "karpenter.k8s.aws/ec2nodeclass": fleet.CLASS["name"],
        "karpenter.sh/nodepool": fleet.pool_of(index),
        "karpenter.sh/nodeclaim": fleet.claim_name(index),
        "tenon.sh/nodeclaim-uid": uid_of(f"NodeClaim/None/{fleet.claim_name(index)}"),
        "aws:ec2:fleet-id": f"fleet-{uid_of(name)}",
    }
    return {
        "instanceId": fleet.instance_id(index),
        "imageId": image_id,
        "instanceState": {"code": 16, "name": "running"},
        "instanceType": fleet.TYPE,
        "launchTime": THEN,
        "placement": {"availabilityZone": zone, "tenancy": "default"},
        **network,
        **own,
        "groupSet": groups,
        "blockDeviceMapping": [{"deviceName": "/dev/xvda", "ebs": attached}],
        "clientToken": digest(name),
        "tagSet": [{"key": key, "value": value} for key, value in tags.items()],
        "networkInterfaceSet": [interface] * INTERFACES,
        "metadataOptions": {"state": "applied", "httpTokens": "required"},
    }


class CloudHandler(Handler):
    server: "Cloud"

    def do_POST(self) -> None:
        body = self.body()
        request = dict(parse_qsl(body.decode()))
        if request.get("Action") == "DescribeInstances":
            self.reply(200, self.server.describe(request))
        elif request.get("Action") == "CreateFleet" and "DryRun" not in request:
            self.reply(503, THROTTLED)
        else:
            sent = body if self.command == "POST" else None
            self.reply(*self.server.account.send(self.path, dict(self.headers), sent))

    do_GET = do_POST


class Cloud(Server):
    def __init__(self, account: Account, nodes: int = 0, image_id: str = "") -> None:
        super().__init__(CloudHandler)
        self.account = account
        self._reservations = {
            fleet.instance_id(index): xml(
                [{"instancesSet": [instance(index, image_id, account.seeded)]}]
            ).encode()
            for index in range(nodes)
        }
        self.env = tenon_environment() | {
            "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{self.port}",
            "AWS_REGION": fleet.REGION,
            "AWS_ACCESS_KEY_ID": account.seeded["key"]["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": account.seeded["key"]["SecretAccessKey"],
        }
        self.start()

    def describe(self, request: dict[str, str]) -> bytes:
        """All instances for the cluster's listing, and otherwise those that the request names."""
        if "tag-key" in request.values():
            found = list(self._reservations.values())
        else:
            found = [self._reservations[v] for v in request.values() if v in self._reservations]
        first = int(request.get("NextToken", 0))
        end = first + int(request.get("MaxResults", len(found)))
        more = b"<nextToken>%d</nextToken>" % end if end < len(found) else b""
        page = b"<reservationSet>%s</reservationSet>%s" % (b"".join(found[first:end]), more)
        return b"<DescribeInstancesResponse>%s</DescribeInstancesResponse>" % page
