"""One test's AWS account: what is seeded in moto, the script, and the calls seen."""

import json
import threading
import uuid
from datetime import UTC, datetime, timedelta
from functools import cache
from http.client import HTTPConnection

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError
from moto import settings

from . import wire
from .compute import Compute
from .filters import tags_of
from .fleets import Fleets
from .market import CLUSTER, REGION, ZONES, Market
from .policy import Policy
from .wire import Refusal, Violation

LOOPBACK = "127.0.0.1"
SESSION = boto3.Session(region_name=REGION)
EVERYTHING = {"Effect": "Allow", "Action": "*", "Resource": "*"}
TRUST = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "*"}}
SIGNING_REGIONS = {"iam": ["us-east-1", REGION], "pricing": ["us-east-1"]}
THROTTLING = {"ec2": ("RequestLimitExceeded", "", 503), "iam": ("Throttling",)}


def _policy(statement):
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


class Account:
    def __init__(self, moto_port, policy_path):
        self._moto_port = moto_port
        self.calls, self.violations = [], []
        self.script = {
            "faults": {},
            "denied": [],
            "shortages": [],
            "reservations": [],
            "placement_groups": [],
            "statuses": [],
            "expired_keys": [],
            "invisible_seconds": 0,
            "shutdown_seconds": 0,
            "version": "1.34",
            "images": [],
            "page_size": 1000,
        }
        self.released = threading.Event()
        self._pages = {}
        self._lock = threading.Lock()
        self._key = self._create_user()
        self._keys = {self._key["AccessKeyId"]: self._key}
        self.client = cache(lambda service: self._connect(service, self._key))
        self.seeded = self._seed()
        market = Market(self.script)
        self.compute = Compute(self.script, market, self.client)
        self.policy = Policy(policy_path, self.compute)
        self._handlers = (self, market, self.compute, self.compute.templates, Fleets(self.compute))

    def _connect(self, service, key):
        return SESSION.client(
            service,
            endpoint_url=f"http://{LOOPBACK}:{self._moto_port}",
            aws_access_key_id=key["AccessKeyId"],
            aws_secret_access_key=key["SecretAccessKey"],
            config=Config(retries={"total_max_attempts": 1}, proxies={}),
        )

    def _create_user(self):
        """Empty moto, make the first user, and turn signature checking on."""
        settings.INITIAL_NO_AUTH_ACTION_COUNT = float("inf")
        self._to_moto("POST", "/moto-api/reset", {}, b"")
        iam = self._connect("iam", {"AccessKeyId": "none", "SecretAccessKey": "none"})
        iam.create_user(UserName="tenon")
        iam.put_user_policy(UserName="tenon", PolicyName="all", PolicyDocument=_policy(EVERYTHING))
        key = iam.create_access_key(UserName="tenon")["AccessKey"]
        settings.INITIAL_NO_AUTH_ACTION_COUNT = 0
        return key

    def _seed(self):
        ec2, iam = self.client("ec2"), self.client("iam")
        vpc = ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        subnets, groups = {}, {}
        for index, (name, zone) in enumerate([*zip(ZONES, ZONES, strict=True), ("other", None)]):
            place = {"VpcId": vpc, "AvailabilityZone": zone or "us-west-2b"}
            subnet = ec2.create_subnet(CidrBlock=f"10.0.{index}.0/24", **place)
            subnets[name] = subnet["Subnet"]["SubnetId"]
        for name in ("nodes", "other"):
            group = ec2.create_security_group(GroupName=name, Description=name, VpcId=vpc)
            groups[name] = group["GroupId"]
        ours = [found for name, found in (subnets | groups).items() if name != "other"]
        tags = [{"Key": key, "Value": CLUSTER} for key in ("cluster", "karpenter.sh/discovery")]
        ec2.create_tags(Resources=ours, Tags=tags)
        for role in ("node", f"KarpenterNodeRole-{CLUSTER}", "tenon"):
            created = iam.create_role(RoleName=role, AssumeRolePolicyDocument=_policy(TRUST))
        iam.put_role_policy(RoleName="tenon", PolicyName="all", PolicyDocument=_policy(EVERYTHING))
        return {
            "key": self._key,
            "subnets": subnets,
            "groups": groups,
            "role_arn": created["Role"]["Arn"],
            "queue_url": self.client("sqs").create_queue(QueueName=CLUSTER)["QueueUrl"],
        }

    def AssumeRoleWithWebIdentity(self, request):
        if request["WebIdentityToken"] != "web-token":
            raise Refusal("InvalidIdentityToken")
        names = {key: request[key] for key in ("RoleArn", "RoleSessionName")}
        credentials = self.client("sts").assume_role(**names)["Credentials"]
        self._keys[credentials["AccessKeyId"]] = credentials
        return {"Credentials": credentials | {"Expiration": datetime.now(UTC) + timedelta(hours=1)}}

    def answer(self, method, path, headers, body):
        """The status and body of the reply, or None to hang up."""
        signed = wire.AUTHORIZATION.fullmatch(headers.get("Authorization", ""))
        service = signed["service"] if signed else "sts"
        call = {"service": service, "key": signed and signed["key"]}
        try:
            call["action"], call["request"] = wire.decode(service, path, headers, body)
            if call["action"] != "AssumeRoleWithWebIdentity":
                wire.check_signature(signed, self._keys[call["key"]], method, path, headers, body)
                if signed["region"] not in SIGNING_REGIONS.get(service, [REGION]):
                    raise Violation(f"signed for {signed['region']}")
            fault = call["fault"] = self._next_fault(call)
            self.calls.append(call)
            self._refuse(call)
            reply = self._perform(call, lambda: self._to_moto(method, path, headers, body))
        except (Refusal, ClientError) as error:
            refusal = error if isinstance(error, Refusal) else Refusal.from_boto(error)
            call["error"] = refusal.code
            return refusal.status, wire.encode_refusal(service, refusal)
        except Exception as error:
            self.violations.append(f"{error!r} in {body[:300]!r}")
            return 400, wire.encode_refusal(service, Refusal("ValidationError", repr(error)))
        call["done"] = True
        if fault == "hold":
            self.released.wait()
        return {"lose": None, "hold": None, "empty": (200, b"")}.get(fault, reply)

    def _next_fault(self, call):
        with self._lock:
            waiting = self.script["faults"].get(call["action"])
            return waiting.pop(0) if waiting and not call["request"].get("DryRun") else None

    def _refuse(self, call):
        service, action = call["service"], call["action"]
        if call["key"] in self.script["expired_keys"]:
            codes = {"ec2": "RequestExpired", "iam": "ExpiredToken"}
            raise Refusal(codes.get(service, "ExpiredTokenException"))
        if call["fault"] == "throttle":
            raise Refusal(*THROTTLING.get(service, ("ThrottlingException",)))
        if call["fault"] == "error":
            raise Refusal("InternalError", status=500)
        denied = self.policy.first_denied(service, action, call["request"])
        if denied:
            self.violations.append(f"{action}: the IAM policy denies {denied[0]} on {denied[1]}")
        if denied or f"{service}:{action}" in self.script["denied"]:
            codes = {"ec2": "UnauthorizedOperation", "iam": "AccessDenied"}
            raise Refusal(codes.get(service, "AccessDeniedException"), "Not authorized.", 403)

    def _perform(self, call, forward):
        service, action, request = call["service"], call["action"], call["request"]
        operation = wire.model(service).operation_model(action)
        token_name = "Marker" if service == "iam" else "NextToken"
        if token := request.get(token_name):
            return 200, wire.encode(service, action, self._pages[token])
        if call["fault"] == "blank":
            return 200, wire.encode(service, action, {})
        handler = next((getattr(h, action) for h in self._handlers if hasattr(h, action)), None)
        result = handler(request) if handler else None
        paged = token_name in operation.input_shape.members
        if result is None:
            status, body = forward()
            if service == "ec2" and not action.startswith("Describe"):
                self.compute.changed()
            if status in (401, 403, 500):
                raise Violation(f"moto answered {action} with {status}: {body[:300]!r}")
            if status != 200 or not paged:
                return status, body
            result = wire.parse_reply(service, action, body)
        result = self._split(result, request, token_name) if paged else result
        return 200, wire.encode(service, action, result)

    def _split(self, result, request, token_name):
        """The first page. A reply of several pages starts with an empty one, as EC2's may."""
        key = next(key for key, value in result.items() if isinstance(value, list))
        size = min(self.script["page_size"], request.get("MaxResults", 1000))
        items, is_iam = result[key], token_name == "Marker"
        following = {"IsTruncated": False} if is_iam else {}
        if len(items) <= size:
            return result | following
        for start in reversed(range(0, len(items), size)):
            token = f"{uuid.uuid4()}+/="
            self._pages[token] = {key: items[start : start + size]} | following
            following = {token_name: token} | ({"IsTruncated": True} if is_iam else {})
        return {key: []} | following

    def boto(self, service, method, **parameters):
        result = getattr(self.client(service), method)(**parameters)
        if service == "ec2" and not method.startswith("describe"):
            self.compute.changed()
        return result

    def _to_moto(self, method, path, headers, body):
        connection = HTTPConnection(LOOPBACK, self._moto_port, timeout=120)
        try:
            connection.request(method, path, body, dict(headers))
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def instances(self):
        return [item | {"Tags": tags_of(item)} for item in self.compute.instances()]
