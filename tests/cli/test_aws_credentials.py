"""Credentials from real sockets and processes reach AWS, which denies everything, over TLS."""

import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tools.localcluster.pki import Authority
from tools.localcluster.processes import LOOPBACK

KEYS = {
    "AccessKeyId": "AKID",
    "SecretAccessKey": "hush-secret",
    "Expiration": "2200-01-01T00:00:00Z",
}
ROLES = "/latest/meta-data/iam/security-credentials/"
METADATA = {
    "/latest/dynamic/instance-identity/document": json.dumps({"region": "eu-west-1"}),
    ROLES: "node",
    ROLES + "node": json.dumps(KEYS | {"Code": "Success", "Token": "hush-token"}),
}
DENIAL = "<Response><Errors><Error><Code>UnauthorizedOperation</Code></Error></Errors></Response>"


class Handler(BaseHTTPRequestHandler):
    def do_PUT(self):
        valid = self.path == "/latest/api/token" and self.headers["Content-Length"] == "0"
        self.answer(200 if valid else 400, "session")

    def do_GET(self):
        if self.headers["X-aws-ec2-metadata-token"] == "session":
            self.answer(200, METADATA[self.path])
        elif self.headers["Authorization"] == "hush-pod":
            self.answer(200, METADATA[ROLES + "node"])
        else:
            self.answer(401, "")

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append(self.headers)
        self.answer(403, DENIAL)

    def answer(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving(pair=None):
    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        server.calls = []
        server.url = f"{'https' if pair else 'http'}://{LOOPBACK}:{server.server_port}"
        if pair:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(pair.certificate, pair.key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def cloud(tmp_path):
    authority = Authority(tmp_path)
    with serving(authority.server()) as server:
        server.env = {"AWS_ENDPOINT_URL": server.url, "AWS_CA_BUNDLE": authority.root.certificate}
        yield server


@pytest.mark.parametrize("source", ["instance", "pod", "process"])
def test_each_source_signs_a_call(source, cloud, run_tenon, tmp_path):
    (tmp_path / "token").write_text("hush-pod\n")
    (tmp_path / "my keys").write_text(
        json.dumps(KEYS | {"Version": 1, "SessionToken": "hush-token"})
    )
    (tmp_path / "config").write_text(
        f"[default]\nregion = eu-west-1\ncredential_process = cat '{tmp_path}/my keys'\n"
    )
    with serving() as local:
        env = {
            "instance": {
                "AWS_EC2_METADATA_SERVICE_ENDPOINT": local.url,
                "AWS_EC2_METADATA_DISABLED": "false",
            },
            "pod": {
                "AWS_REGION": "eu-west-1",
                "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{local.url}/v1/credentials",
                "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": tmp_path / "token",
            },
            "process": {"AWS_CONFIG_FILE": tmp_path / "config"},
        }[source]
        result = run_tenon("catalog", "--provider", "aws", env=cloud.env | env, status=1)
    assert "ec2:Describe" in result.stderr
    assert "is denied: UnauthorizedOperation" in result.stderr
    assert "hush" not in result.stderr
    call = next(call for call in cloud.calls if "/ec2/" in call["Authorization"])
    assert "Credential=AKID/" in call["Authorization"]
    assert "/eu-west-1/ec2/" in call["Authorization"]
    assert call["X-Amz-Security-Token"] == "hush-token"
    assert call.get_all("Host") == [cloud.url.removeprefix("https://")]


def test_an_endpoint_that_is_not_trusted_gets_no_request(cloud, run_tenon):
    env = {"AWS_ACCESS_KEY_ID": "AKID", "AWS_SECRET_ACCESS_KEY": "s", "AWS_REGION": "eu-west-1"}
    env["AWS_ENDPOINT_URL"] = cloud.url
    assert "certificate" in run_tenon("catalog", "--provider", "aws", env=env, status=1).stderr
    assert cloud.calls == []
