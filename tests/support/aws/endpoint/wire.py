"""Reads requests strictly, and writes replies, by botocore's service models."""

import base64
import json
import re
from datetime import datetime
from functools import cache
from urllib.parse import parse_qsl, unquote
from xml.sax.saxutils import escape

import botocore.session
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.parsers import create_parser
from botocore.validate import ParamValidator

PROTOCOLS = {"ec2": "ec2", "iam": "query", "sts": "query", "eks": "rest-json"}
AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(?P<key>\w+)/\d{8}/(?P<region>[\w-]+)/(?P<service>\w+)"
    r"/aws4_request, ?SignedHeaders=(?P<headers>[^,]+), ?Signature=(?P<signature>\w+)"
)


class Violation(Exception):
    """A request that no AWS SDK would have sent. It fails the test."""


class Refusal(Exception):
    """An error that AWS would answer with."""

    def __init__(self, code, message="", status=400):
        super().__init__(message or code)
        self.code, self.status = code, status

    @classmethod
    def from_boto(cls, error):
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        return cls(error.response["Error"]["Code"], error.response["Error"]["Message"], status)


@cache
def model(service):
    return botocore.session.get_session().get_service_model(service)


def protocol(service):
    return PROTOCOLS.get(service, "json")


def check_signature(signed, key, method, path, headers, body):
    if headers.get("X-Amz-Security-Token") != key.get("SessionToken"):
        raise Violation("the session token is not the key's")
    names = signed["headers"].split(";")
    required = {"host"} | {name.lower() for name in headers if name.lower().startswith("x-amz-")}
    if missing := required - set(names):
        raise Violation(f"unsigned headers: {sorted(missing)}")
    url = f"http://{headers['Host']}{path}"
    request = AWSRequest(method, url, {name: headers[name] for name in names}, body)
    request.context["timestamp"] = headers["X-Amz-Date"]
    credentials = Credentials(signed["key"], key["SecretAccessKey"])
    signer = SigV4Auth(credentials, signed["service"], signed["region"])
    text = signer.string_to_sign(request, signer.canonical_request(request))
    if signer.signature(text, request) != signed["signature"]:
        raise Violation("the signature differs from botocore's")


def decode(service, path, headers, body):
    """The action, and its parameters as boto3 would take them."""
    metadata = model(service).metadata
    if service == "eks":
        action, parameters = "DescribeCluster", {"name": unquote(path.removeprefix("/clusters/"))}
    elif protocol(service) == "json":
        prefix, _, action = headers["X-Amz-Target"].partition(".")
        content_type = f"application/x-amz-json-{metadata['jsonVersion']}"
        if (prefix, headers["Content-Type"]) != (metadata["targetPrefix"], content_type):
            raise Violation(f"{action}: wrong target or content type")
        parameters = json.loads(body)
    else:
        form = dict(parse_qsl(body.decode(), keep_blank_values=True, strict_parsing=True))
        action = form.pop("Action")
        if form.pop("Version") != metadata["apiVersion"]:
            raise Violation(f"{action}: wrong version")
        parameters = _take(model(service).operation_model(action).input_shape, form, "", service)
        if form:
            raise Violation(f"{action}: unknown parameters {sorted(form)}")
    shape = model(service).operation_model(action).input_shape
    report = ParamValidator().validate(parameters or {}, shape)
    if report.has_errors():
        raise Violation(f"{action}: {report.generate_report()}")
    return action, parameters or {}


def _take(shape, form, key, service):
    """Remove the value at `key` from the form and return it, or None if there is none."""
    if shape.type_name not in ("structure", "list"):
        return _scalar(shape, key, form.pop(key)) if key in form else None
    prefix = f"{key}." if key else ""
    if not any(name.startswith(prefix) for name in form):
        return None
    if shape.type_name == "list":
        prefix += "" if service == "ec2" else "member."
        items = []
        while (item := _take(shape.member, form, f"{prefix}{len(items) + 1}", service)) is not None:
            items.append(item)
        return items
    members = {
        name: _take(member, form, prefix + _form_name(name, member), service)
        for name, member in shape.members.items()
    }
    return {name: value for name, value in members.items() if value is not None}


def _form_name(name, shape):
    name = shape.serialization.get("queryName") or shape.serialization.get("name", name)
    return name[0].upper() + name[1:]


def _scalar(shape, key, text):
    readers = {"integer": int, "long": int, "double": float, "float": float}
    readers["boolean"] = {"true": True, "false": False}.__getitem__
    try:
        value = readers.get(shape.type_name, str)(text)
    except (KeyError, ValueError):
        raise Violation(f"{key}: {text!r} is no {shape.type_name}") from None
    size = len(value) if isinstance(value, str) else value
    if text not in shape.metadata.get("enum", [text]) or size > shape.metadata.get("max", size):
        raise Violation(f"{key}: {text!r} is out of range")
    return value


def parse_reply(service, action, body):
    shape = model(service).operation_model(action).output_shape
    reply = {"body": body, "headers": {}, "status_code": 200}
    result = create_parser(protocol(service)).parse(reply, shape)
    result.pop("ResponseMetadata", None)
    return result


def encode(service, action, result):
    if "json" in protocol(service):
        return json.dumps(result, default=datetime.timestamp).encode()
    shape = model(service).operation_model(action).output_shape
    content = _xml(shape, result) if shape else ""
    if service == "ec2":
        content = f"<requestId>scripted</requestId>{content}"
    else:
        content = _element(f"{action}Result", content)
    namespace = model(service).metadata["xmlNamespace"]
    root = f'<{action}Response xmlns="{namespace}">{content}</{action}Response>'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{root}'.encode()


def encode_refusal(service, refusal):
    if "json" in protocol(service):
        return json.dumps({"__type": refusal.code, "message": str(refusal)}).encode()
    fields = _element("Code", refusal.code) + _element("Message", escape(str(refusal)))
    error = _element("Error", fields)
    if service == "ec2":
        return _element("Response", _element("Errors", error)).encode()
    return _element("ErrorResponse", error).encode()


def _element(name, content):
    return f"<{name}>{content}</{name}>" if content else f"<{name}/>"


def _xml(shape, value):
    if shape.type_name == "structure":
        return "".join(
            _element(member.serialization.get("name", name), _xml(member, value[name]))
            for name, member in shape.members.items()
            if value.get(name) is not None
        )
    if shape.type_name == "list":
        name = shape.member.serialization.get("name", "member")
        return "".join(_element(name, _xml(shape.member, item)) for item in value)
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%S.000Z")
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return str(value).lower() if isinstance(value, bool) else escape(str(value))
