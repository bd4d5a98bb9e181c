"""A stand-in for the API server that costs little more than copying bytes.

It serves paged lists and watches as JSON, and stores writes without validating them. It speaks
HTTP/1.1, with a connection for each request under way, and so does without TLS.
"""

import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, islice
from pathlib import Path
from threading import Condition, RLock, Thread
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from bench.scale_fleet import Item, render
from bench.scale_objects import uid_of
from tools.localcluster import Object
from tools.localcluster.processes import LOOPBACK

Key = tuple[str, str]
PATH = re.compile(
    r"/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/(?P<namespace>[^/]+))?"
    r"/(?P<plural>[^/]+)(?:/(?P<name>[^/]+))?(?:/(?P<subresource>[^/]+))?"
)
SERVER_VERSION = b'{"major":"1","minor":"34","gitVersion":"v1.34.1"}'
VERSION = re.compile(rb'"resourceVersion":"\d+"')


def plural_of(kind: str) -> str:
    return kind.lower() + ("es" if kind.endswith("s") else "s")


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def merge(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge(merged.get(key), value)
    return merged


def failure(code: int, reason: str) -> bytes:
    status = {"kind": "Status", "code": code, "reason": reason, "message": reason}
    return json.dumps(status | {"details": {"name": "it"}}).encode()


class Store:
    """Objects by their resource's plural name, and the changes since the last `expire`."""

    def __init__(self, items: Iterable[Item]) -> None:
        self.objects: dict[str, dict[Key, bytes]] = defaultdict(dict)
        self.writes: Counter[str] = Counter()  # of clients, by verb and resource
        self.watches: Counter[str] = Counter()  # those open, by resource
        self.lists: Counter[str] = Counter()  # those sent to their end, by resource
        self.closed = False
        self._lock = RLock()
        self._changed: dict[str, Condition] = defaultdict(lambda: Condition(self._lock))
        self._events: dict[str, list[tuple[int, bytes]]] = defaultdict(list)
        self._version = self._oldest = 1
        self._pages: dict[str, tuple[int, list[bytes]]] = {}
        self._tokens = count()
        self._on_node: dict[str, list[Key]] = defaultdict(list)
        for item in sorted(items, key=lambda item: (item.namespace, item.name)):
            self.objects[plural_of(item.kind)][item.namespace, item.name] = item.text
            self._on_node[item.node].append((item.namespace, item.name))

    def get(self, plural: str, key: Key) -> Object | None:
        text = self.objects[plural].get(key)
        return dict(json.loads(text)) if text else None

    def put(self, item: Item) -> bytes:
        plural, key = plural_of(item.kind), (item.namespace, item.name)
        with self._lock:
            change = b"MODIFIED" if key in self.objects[plural] else b"ADDED"
            self.objects[plural][key] = text = self._announce(plural, change, item.text)
        return text

    def patch(self, plural: str, key: Key, patch: Object) -> bytes | None:
        with self._lock:
            found = self.get(plural, key)
            return self.put(render(merge(found, patch))) if found else None

    def bind(self, pod: Key, node: str) -> bytes | None:
        self._on_node[node].append(pod)
        return self.patch("pods", pod, {"spec": {"nodeName": node}})

    def remove(self, plural: str, key: Key) -> bytes | None:
        with self._lock:
            text = self.objects[plural].pop(key, None)
            return text and self._announce(plural, b"DELETED", text)

    def expire(self, unseen: Iterable[Key]) -> None:
        """End every watch with "410 Gone", after changes to pods that none of them gets to see."""
        with self._lock:
            pods = self.objects["pods"]
            for key in unseen:
                pods[key] = self._announce("pods", b"MODIFIED", pods[key])
            self._version += 1
            self._oldest = self._version
            self._events.clear()
            self.watches = Counter()
            for changed in self._changed.values():
                changed.notify_all()

    def page(self, plural: str, query: dict[str, str]) -> bytes:
        # Other selectors would leave out next to nothing here.
        node = query.get("fieldSelector", "").partition("spec.nodeName=")[2]
        with self._lock:
            objects = self.objects[plural]
            if query.get("limit") == "1":  # asked for the sake of the version
                version, rest = self._version, list(islice(objects.values(), 1))
            elif "continue" in query:
                version, rest = self._pages.pop(query["continue"])
            else:
                keys = filter(objects.get, self._on_node[node]) if node else objects
                version, rest = self._version, [objects[key] for key in keys]
        limit = int(query.get("limit", len(rest)))
        metadata = {"resourceVersion": str(version)}
        if len(rest) > limit:
            metadata["continue"] = str(next(self._tokens))
            self._pages[metadata["continue"]] = version, rest[limit:]
        else:
            self.lists[plural] += 1
        head = json.dumps(metadata).encode()
        return b'{"metadata":%s,"items":[%s]}' % (head, b",".join(rest[:limit]))

    def watch(self, plural: str, version: int, seconds: float) -> Iterator[bytes]:
        deadline = time.monotonic() + seconds
        watches, oldest, position = self.watches, self._oldest, 0
        watches[plural] += version >= oldest
        try:
            while version >= self._oldest and not self.closed:
                with self._lock:
                    events = self._events[plural]
                    if len(events) <= position and self._oldest == oldest:
                        self._changed[plural].wait(deadline - time.monotonic())
                    fresh, position, latest = events[position:], len(events), self._version
                    if self._oldest != oldest:
                        break
                if lines := b"".join(line for at, line in fresh if at > version):
                    yield lines
                if time.monotonic() >= deadline:
                    mark = b'{"metadata":{"resourceVersion":"%d"}}' % latest
                    yield b'{"type":"BOOKMARK","object":%s}\n' % mark
                    return
            yield b'{"type":"ERROR","object":%s}\n' % failure(410, "Expired")
        finally:
            watches[plural] -= version >= oldest

    def _announce(self, plural: str, change: bytes, text: bytes) -> bytes:
        self._version += 1
        text = VERSION.sub(b'"resourceVersion":"%d"' % self._version, text, 1)
        line = b'{"type":"%s","object":%s}\n' % (change, text)
        self._events[plural].append((self._version, line))
        self._changed[plural].notify_all()
        return text


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError):
            super().handle()

    def reply(self, status: int, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))


class ApiHandler(Handler):
    server: "Replay"

    def do_GET(self) -> None:
        url, store = urlsplit(self.path), self.server.store
        query, target = dict(parse_qsl(url.query)), PATH.fullmatch(url.path)
        if not target:
            self._answer(SERVER_VERSION if url.path == "/version" else None)
        elif target["name"]:
            key = target["namespace"] or "", target["name"]
            self._answer(store.objects[target["plural"]].get(key))
        elif "watch" in query:
            since, seconds = int(query["resourceVersion"]), int(query["timeoutSeconds"])
            self._stream(store.watch(target["plural"], since, seconds))
        else:
            self._answer(store.page(target["plural"], query))

    def do_POST(self) -> None:
        target, body = PATH.fullmatch(urlsplit(self.path).path), json.loads(self.body())
        assert target
        plural, subresource = target["plural"], target["subresource"]
        name = target["name"] or body["metadata"]["name"]
        self.server.store.writes[f"{self.command} {plural} {subresource or ''}".rstrip()] += 1
        self._answer(self._write(plural, (target["namespace"] or "", name), subresource, body))

    do_PUT = do_PATCH = do_DELETE = do_POST

    def _write(self, plural: str, key: Key, subresource: str | None, body: Object) -> bytes | None:
        store = self.server.store
        if plural == "events":
            return b"{}"
        if subresource == "binding":
            return store.bind(key, body["target"]["name"])
        if self.command == "DELETE" and plural != "pods":
            return store.patch(plural, key, {"metadata": {"deletionTimestamp": now()}})
        if self.command == "DELETE" or subresource == "eviction":
            return store.remove(plural, key)
        if self.command == "PATCH":
            return store.patch(plural, key, body)
        added = {"uid": uid_of(str(key)), "resourceVersion": "1", "creationTimestamp": now()}
        body["metadata"] = added | {"generation": 1} | body["metadata"]
        return store.put(render(body))

    def _answer(self, body: bytes | None) -> None:
        self.reply(200 if body else 404, body or failure(404, "NotFound"))

    def _stream(self, lines: Iterator[bytes]) -> None:
        self.send_response_only(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for line in lines:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
        self.wfile.write(b"0\r\n\r\n")


class Server(ThreadingHTTPServer):
    """Serves on a free loopback port from `start` until `close`."""

    request_queue_size = 256

    def __init__(self, handler: type[Handler]) -> None:
        super().__init__((LOOPBACK, 0), handler)
        self.port = self.server_address[1]

    def start(self) -> None:
        Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.socket.close()


class Replay(Server):
    def __init__(self, items: Iterable[Item], folder: Path) -> None:
        super().__init__(ApiHandler)
        self.store = Store(items)
        cluster = {"server": f"http://{LOOPBACK}:{self.port}"}
        config = {
            "clusters": [{"name": "replay", "cluster": cluster}],
            "users": [{"name": "replay", "user": {}}],
            "contexts": [{"name": "replay", "context": {"cluster": "replay", "user": "replay"}}],
            "current-context": "replay",
        }
        self.kubeconfig = folder / f"kubeconfig-{self.port}"
        self.kubeconfig.write_text(json.dumps(config))
        self.start()

    def close(self) -> None:
        self.store.closed = True
        super().close()
