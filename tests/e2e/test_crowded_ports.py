"""tenon's own ports, under clients that take all they can."""

import os
import socket
import ssl
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPSConnection

import pytest

from support import manifests as m
from tools.localcluster.processes import LOOPBACK

CONNECTIONS = 128
SCRAPES = 16
REQUEST_BYTES = 32 << 10


@pytest.fixture
def connect():
    def open_one(port, text=b""):
        client = cleanup.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 536)  # keeps tenon's buffer small
        client.settimeout(60)
        client.connect((LOOPBACK, port))
        client.sendall(text)
        return client

    with ExitStack() as cleanup:
        yield open_one


def status_of(client):
    return int(client.recv(len("HTTP/1.1 200"), socket.MSG_WAITALL).split()[1])


def answer(port, path, secure=False):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    options = {"context": tls} if secure else {}
    kind = HTTPSConnection if secure else HTTPConnection
    with closing(kind(LOOPBACK, port, timeout=60, **options)) as client:
        client.request("GET", path)
        return client.getresponse().status


def open_files(process):
    return len(os.listdir(f"/proc/{process.pid}/fd"))


def test_a_crowd_neither_uses_up_files_nor_keeps_probes_out(start_tenon, connect):
    tenon = start_tenon()
    before = open_files(tenon)
    for port, path in (tenon.health_port, "/healthz"), (tenon.metrics_port, "/metrics"):
        for i in range(3 * CONNECTIONS):
            connect(port, b"GET / HTTP/1.1\r\nHost:"[: i % 22])
            if i % 64 == 63:
                assert answer(port, path) == 200
    assert open_files(tenon) < before + 2 * CONNECTIONS + 32

    long_header = b"GET /healthz HTTP/1.1\r\nA: " + b"a" * REQUEST_BYTES + b"\r\n\r\n"
    long_body = b"GET /healthz HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (REQUEST_BYTES + 1)
    assert status_of(connect(tenon.health_port, long_header)) in (400, 413)
    assert status_of(connect(tenon.health_port, long_body)) == 413


def test_only_so_many_scrapes_are_under_way(api, start_tenon, connect):
    for i in range(150):
        gated = m.pod(f"{i}-" + "a" * 240, schedulingGates=[{"name": "a"}])
        api.create(gated)
    tenon = start_tenon()
    stalled = []

    def refused():
        # The answers fill the socket, most often in the middle of one.
        requests = b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 100
        stalled.append(connect(tenon.metrics_port, requests))
        return status_of(stalled[-1]) == 503

    tenon.eventually(refused)
    assert len(stalled) > SCRAPES
    assert tenon.probe("/healthz") == 200
    for client in stalled:
        client.close()
    tenon.eventually(lambda: answer(tenon.metrics_port, "/metrics") == 200, "a scrape to get in")
