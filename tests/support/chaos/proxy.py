"""A loopback proxy between tenon and an API server, which misbehaves as a test tells it to.

It speaks HTTP/2 and HTTP/1.1 to its clients, whichever they choose, and passes on bearer tokens.
"""

import json
import socket
import ssl
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from enum import Enum, auto
from http.client import HTTPException, HTTPSConnection, parse_headers
from urllib.parse import parse_qs, urlsplit

from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.events import DataReceived, RequestReceived, StreamEnded
from h2.exceptions import H2Error, StreamClosedError

from tools.localcluster.processes import LOOPBACK

PASSED_ON = ("accept", "authorization", "content-type", "user-agent")
PASSED_BACK = ("content-type", "date", "retry-after")
SLOW_PIECES = 8
SLOW_SECONDS = 0.05


class Fault(Enum):
    STALL = auto()  # the connection stays open and says nothing more, until `heal`
    DROP = auto()  # the connection is cut, and the server never hears of the request
    CUT = auto()  # the request is served, and the connection is cut halfway through the reply
    THROTTLE = auto()  # 429 with Retry-After
    SLOW = auto()  # the reply trickles


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    http2: bool
    body: bytes = b""

    @property
    def query(self):
        return parse_qs(urlsplit(self.target).query)

    @property
    def is_watch(self):
        return "watch" in self.query

    @property
    def is_write(self):
        return self.method != "GET"

    def is_for(self, plural):
        return plural in urlsplit(self.target).path.split("/")

    def is_whole_list_of(self, plural):
        """Whether it is an informer's list, and has no selector."""
        whole = self.query == {"limit": ["500"]}
        return whole and urlsplit(self.target).path.endswith(f"/{plural}")


class Hangup(Exception):
    """Ends a client's connection without warning."""


class Proxy:
    """`rule(request)` gives a Fault or None, for each request and each piece of a watch.

    `edit(request, body)` gives the body to send in place of a whole reply's.
    """

    def __init__(self, cluster):
        self.rule = self.edit = None
        self.met = Counter()  # by (Fault, "HTTP/2" or "HTTP/1.1")
        self.requests = []
        self._cluster = cluster
        self._healed = threading.Event()
        self._clients = set()
        pair = cluster.authority.server()
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(pair.certificate, pair.key)
        self._tls.set_alpn_protocols(["h2", "http/1.1"])
        self._upstream_tls = ssl.create_default_context(cafile=cluster.authority.root.certificate)
        self._listener = socket.create_server((LOOPBACK, 0))
        self.server = f"https://{LOOPBACK}:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.heal()
        self.cut_all()

    def route(self, kubeconfig):
        """A copy of a kubeconfig with a token, which leads through the proxy."""
        copy = kubeconfig.with_name(f"{kubeconfig.name}-proxied")
        copy.write_text(kubeconfig.read_text().replace(self._cluster.server, self.server))
        return copy

    def heal(self):
        """Behave from now on, and cut the stalled connections."""
        self.rule = self.edit = None
        healed, self._healed = self._healed, threading.Event()
        healed.set()

    def cut_all(self):
        for client in list(self._clients):
            with suppress(OSError):
                socket.socket.shutdown(client, socket.SHUT_RDWR)  # beneath TLS

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, plain):
        upstream = HTTPSConnection(LOOPBACK, self._cluster.port, context=self._upstream_tls)
        with (
            suppress(OSError, HTTPException, H2Error, Hangup),
            closing(upstream),
            self._tls.wrap_socket(plain, server_side=True) as client,
        ):
            self._clients.add(client)
            try:
                peer = (Http2 if client.selected_alpn_protocol() == "h2" else Http1)(client)
                while True:
                    self._relay(peer.next_request(), peer, upstream)
            finally:
                self._clients.discard(client)

    def _meet(self, request):
        healed, rule = self._healed, self.rule
        fault = rule(request) if rule else None
        if fault:
            self.met[fault, "HTTP/2" if request.http2 else "HTTP/1.1"] += 1
        if fault is Fault.STALL:
            healed.wait()
        if fault in (Fault.STALL, Fault.DROP):
            raise Hangup
        return fault

    def _relay(self, request, peer, upstream):
        self.requests.append(request)
        fault = self._meet(request)
        if fault is Fault.THROTTLE:
            status = {"kind": "Status", "code": 429, "reason": "TooManyRequests"}
            peer.begin(429, {"content-type": "application/json", "retry-after": "1"})
            peer.send(json.dumps(status).encode())
            peer.end()
            return
        headers = {name: request.headers[name] for name in PASSED_ON if name in request.headers}
        edit = self.edit
        if edit:
            headers["accept"] = "application/json"  # which is what edits can read
        upstream.request(request.method, request.target, request.body or None, headers)
        reply = upstream.getresponse()
        headers = {name: reply.headers[name] for name in PASSED_BACK if name in reply.headers}
        peer.begin(reply.status, headers)
        if request.is_watch:
            while piece := reply.read1(65536):
                _send(peer, piece, self._meet(request))
            reply.close()
        else:
            body = reply.read()
            _send(peer, edit(request, body) if edit else body, fault)
        peer.end()


def _send(peer, data, fault):
    if fault is Fault.CUT:
        peer.send(data[: len(data) // 2])
        raise Hangup
    size = len(data) // (SLOW_PIECES if fault is Fault.SLOW else 1) + 1
    for start in range(0, len(data), size):
        time.sleep(SLOW_SECONDS if start else 0)
        peer.send(data[start : start + size])


class Http1:
    def __init__(self, client):
        self._client = client
        self._file = client.makefile("rb", buffering=0)

    def next_request(self):
        line = self._file.readline().decode().split()
        if not line:
            raise Hangup
        headers = {name.lower(): value for name, value in parse_headers(self._file).items()}
        request = Request(line[0], line[1], headers, http2=False)
        while missing := int(headers.get("content-length", 0)) - len(request.body):
            request.body += _receive(self._client, missing)
        return request

    def begin(self, status, headers):
        fields = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        head = f"HTTP/1.1 {status} -\r\n{fields}transfer-encoding: chunked\r\n\r\n"
        self._client.sendall(head.encode())

    def send(self, data):
        if data:
            self._client.sendall(b"%x\r\n%b\r\n" % (len(data), data))

    def end(self):
        self._client.sendall(b"0\r\n\r\n")


class Http2:
    """Serves one stream at a time, which will do since tenon's watches use HTTP/1.1."""

    def __init__(self, client):
        self._client = client
        self._h2 = H2Connection(H2Configuration(client_side=False, header_encoding="utf-8"))
        self._h2.initiate_connection()
        self._arriving = {}
        self._whole = []
        self._stream = None

    def next_request(self):
        while not self._whole:
            self._pump()
        self._stream = self._whole.pop(0)
        return self._arriving.pop(self._stream)

    def begin(self, status, headers):
        self._on_stream(self._h2.send_headers, [(":status", str(status)), *headers.items()])

    def send(self, data):
        with suppress(StreamClosedError):
            while data:
                window = self._h2.local_flow_control_window(self._stream)
                size = min(window, self._h2.max_outbound_frame_size)
                if not size:
                    self._pump()
                self._on_stream(self._h2.send_data, data[:size])
                data = data[size:]

    def end(self):
        self._on_stream(self._h2.end_stream)

    def _on_stream(self, action, *arguments):
        with suppress(StreamClosedError):  # the client has cancelled it
            action(self._stream, *arguments)
        self._client.sendall(self._h2.data_to_send())

    def _pump(self):
        self._client.sendall(self._h2.data_to_send())
        for event in self._h2.receive_data(_receive(self._client, 65536)):
            if isinstance(event, RequestReceived):
                headers = dict(event.headers)
                request = Request(headers[":method"], headers[":path"], headers, http2=True)
                self._arriving[event.stream_id] = request
            elif isinstance(event, DataReceived):
                self._arriving[event.stream_id].body += event.data
                self._h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            elif isinstance(event, StreamEnded):
                self._whole.append(event.stream_id)


def _receive(client, most):
    data = client.recv(most)
    if not data:
        raise Hangup
    return data
