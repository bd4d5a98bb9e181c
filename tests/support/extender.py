"""A scheduler extender over HTTPS on loopback, which demands a client certificate."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tools.localcluster.processes import LOOPBACK

GADGET = "example.com/gadget"


class Extender:
    """The last part of a path names the method that answers. `calls` has each path and body."""

    def __init__(self, cluster):
        self.calls = []
        self.client = cluster.authority.client("scheduler", ["system:masters"])
        self._cluster = cluster
        pair = cluster.authority.server()
        tls = ssl.create_default_context(
            ssl.Purpose.CLIENT_AUTH, cafile=cluster.authority.root.certificate
        )
        tls.load_cert_chain(pair.certificate, pair.key)
        tls.verify_mode = ssl.CERT_REQUIRED
        self._server = ThreadingHTTPServer((LOOPBACK, 0), _Handler)
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self._server.extender = self
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def config(self, name, **fields):
        """An entry for a KubeSchedulerConfiguration's `extenders`."""
        tls = {
            "caFile": str(self._cluster.authority.root.certificate),
            "certFile": str(self.client.certificate),
            "keyData": base64.b64encode(self.client.key.read_bytes()).decode(),
        }
        url = f"https://{LOOPBACK}:{self._server.server_port}/{name}"
        return {
            "urlPrefix": url,
            "enableHTTPS": True,
            "tlsConfig": tls,
            "httpTimeout": "60s",
        } | fields

    def fail(self, _arguments):
        return {"Error": "out of order"}

    def filter(self, arguments):
        if arguments["Pod"]["metadata"]["name"] == "faulty":
            return self.fail(arguments)
        kept = [
            node for node in arguments["Nodes"]["items"] if node["metadata"]["name"] != "barred"
        ]
        return {"nodes": {"items": kept}, "failedNodes": {"barred": "no gadget here"}}

    def score(self, arguments):
        return [{"host": name, "score": 10 * (name == "best")} for name in arguments["NodeNames"]]

    def preempt(self, arguments):
        victims = arguments["NodeNameToVictims"]["second"]["Pods"]
        uids = [{"uid": pod["metadata"]["uid"]} for pod in victims]
        return {"nodeNameToMetaVictims": {"second": {"pods": uids}}}

    def bind(self, arguments):
        api, name = self._cluster.api, arguments["PodName"]
        path = api.resource("Pod").path(arguments["PodNamespace"], name, "binding")
        api.request(
            "POST", path, {"metadata": {"name": name}, "target": {"name": arguments["Node"]}}
        )
        return {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        extender = self.server.extender
        arguments = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        extender.calls.append((self.path, arguments))
        reply = json.dumps(getattr(extender, self.path.rpartition("/")[2])(arguments)).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_arguments):
        pass
