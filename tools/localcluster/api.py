"""A small Kubernetes REST client, quick enough to poll with."""

import builtins
import json
import select
import ssl
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

import yaml

from .errors import ClusterError
from .processes import LOOPBACK

Object = dict[str, Any]

JSON = "application/json"
DISCOVERY = f"{JSON};g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
TIMEOUT_SECONDS = 90


def load_manifests(path: Path) -> list[Object]:
    """The objects in a YAML file, or in a folder's *.yaml files."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    files = sorted(path.glob("*.yaml")) if path.is_dir() else [path]
    return [item for file in files for item in yaml.load_all(file.read_text(), loader) if item]


class ApiError(ClusterError):
    """The server refused a request; `code` is the HTTP status."""

    def __init__(self, request: str, code: int, body: bytes) -> None:
        self.code = code
        try:
            self.message = str(json.loads(body)["message"])
        except (ValueError, KeyError):
            self.message = body.decode(errors="replace")
        super().__init__(f"{request}: {code}: {self.message}")


@dataclass(frozen=True)
class Resource:
    group: str
    version: str
    kind: str
    plural: str
    namespaced: bool
    verbs: tuple[str, ...]

    def path(self, namespace: str | None = None, name: str = "", subresource: str = "") -> str:
        parts = ["apis" if self.group else "api", self.group, self.version]
        if self.namespaced and namespace:
            parts += ["namespaces", namespace]
        parts += [self.plural, name, subresource]
        return "".join(f"/{quote(part, safe='')}" for part in parts if part)


class Api:
    """Addresses objects by kind: "Pod", or "Kind.group" where the kind alone is ambiguous.

    Single objects default to the namespace "default", lists and watches to all namespaces. Extra
    keywords become query parameters, such as labelSelector="app=web" or dryRun="All". Threads
    may share an instance.
    """

    def __init__(self, port: int, tls: ssl.SSLContext) -> None:
        self._port = port
        self._tls = tls
        self._lock = threading.Lock()
        self._connection = self._connect()
        self._resources: builtins.list[Resource] = []

    def close(self) -> None:
        self._connection.close()

    def with_own_connection(self) -> "Api":
        """Threads that share an instance take turns. The caller closes the new one."""
        other = Api(self._port, self._tls)
        other._resources = self._resources
        return other

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        """Send any request. Returns the decoded JSON, or the text of another type of reply."""
        target = f"{path}?{urlencode(query)}" if query else path
        payload = None if body is None else json.dumps(body, default=str).encode()
        with self._lock:
            connection = self._connection
            # An idle connection is readable only if the server has closed it.
            if connection.sock and select.select([connection.sock], [], [], 0)[0]:
                connection.close()
            try:
                connection.request(
                    method, target, payload, {"Content-Type": JSON, **(headers or {})}
                )
                response = connection.getresponse()
                content = response.read()
            except BaseException:
                connection.close()
                raise
        if response.status >= 300:
            raise ApiError(f"{method} {path}", response.status, content)
        is_json = response.getheader("Content-Type", "").startswith(JSON)
        return json.loads(content) if is_json else content.decode()

    def discover(self) -> builtins.list[Resource]:
        """Every served resource: the core group first, and each group's preferred version first."""
        self._resources = [
            Resource(
                group["metadata"].get("name", ""),
                version["version"],
                resource["responseKind"]["kind"],
                resource["resource"],
                resource["scope"] == "Namespaced",
                tuple(resource["verbs"]),
            )
            for root in ("/api", "/apis")
            for group in self.request("GET", root, headers={"Accept": DISCOVERY})["items"]
            for version in group["versions"]
            for resource in version.get("resources", [])
        ]
        return self._resources

    def resource(self, kind: str, version: str = "") -> Resource:
        for fresh in (False, True):
            for known in self.discover() if fresh else self._resources:
                named = kind in (known.kind, f"{known.kind}.{known.group}")
                if named and version in ("", known.version):
                    return known
        raise ClusterError(f"the API server does not serve {kind} {version}".rstrip())

    def get(self, kind: str, name: str, namespace: str = "default") -> Object | None:
        """The object, or None if there is none."""
        return self._request_if_found("GET", self.resource(kind).path(namespace, name))

    def list(self, kind: str, namespace: str | None = None, **query: str) -> builtins.list[Object]:
        return list(self.request("GET", self.resource(kind).path(namespace), None, query)["items"])

    def create(self, manifest: Object, **query: str) -> Object:
        return dict(self.request("POST", self._path_of(manifest), manifest, query))

    def apply(self, manifest: Object, **query: str) -> Object:
        """Create or update by server-side apply, taking over any conflicting field."""
        path = self._path_of(manifest, manifest["metadata"]["name"])
        query = {"fieldManager": "localcluster", "force": "true", **query}
        headers = {"Content-Type": "application/apply-patch+yaml"}
        return dict(self.request("PATCH", path, manifest, query, headers))

    def apply_all(self, *sources: Object | Path) -> None:
        """Apply objects, YAML files and folders of them, in order."""
        for source in sources:
            for manifest in load_manifests(source) if isinstance(source, Path) else [source]:
                self.apply(manifest)

    def patch(
        self,
        kind: str,
        name: str,
        patch: Object | builtins.list[Object],
        namespace: str = "default",
        subresource: str = "",
        **query: str,
    ) -> Object:
        """Send a dictionary as a merge patch, or a list as a JSON patch."""
        style = "merge" if isinstance(patch, dict) else "json"
        path = self.resource(kind).path(namespace, name, subresource)
        headers = {"Content-Type": f"application/{style}-patch+json"}
        return dict(self.request("PATCH", path, patch, query, headers))

    def delete(self, kind: str, name: str, namespace: str = "default", **query: str) -> bool:
        """Ask for deletion without waiting for it. Returns whether the object existed."""
        path = self.resource(kind).path(namespace, name)
        return self._request_if_found("DELETE", path, query) is not None

    def watch(
        self, kind: str, namespace: str | None = None, seconds: int = 60, **query: str
    ) -> Iterator[tuple[str, Object]]:
        """Yield (type, object) for `seconds`. Without resourceVersion, what exists comes first."""
        path = self.resource(kind).path(namespace)
        if "resourceVersion" not in query:
            # With an old etcd the server cannot send the initial state itself.
            listed = self.request("GET", path, None, query)
            query["resourceVersion"] = listed["metadata"]["resourceVersion"]
            yield from (("ADDED", item) for item in listed["items"])
        query |= {"watch": "true", "timeoutSeconds": str(seconds)}
        connection = self._connect(seconds + TIMEOUT_SECONDS)
        try:
            connection.request("GET", f"{path}?{urlencode(query)}")
            response = connection.getresponse()
            if response.status != 200:
                raise ApiError(f"watch {path}", response.status, response.read())
            for event in map(json.loads, response):
                if event["type"] == "ERROR":
                    raise ClusterError(f"watch {path}: {event['object']['message']}")
                yield event["type"], event["object"]
        finally:
            connection.close()

    def _connect(self, timeout: int = TIMEOUT_SECONDS) -> HTTPSConnection:
        return HTTPSConnection(LOOPBACK, self._port, context=self._tls, timeout=timeout)

    def _path_of(self, manifest: Object, name: str = "") -> str:
        group, _, version = manifest["apiVersion"].rpartition("/")
        resource = self.resource(f"{manifest['kind']}.{group}", version)
        return resource.path(manifest["metadata"].get("namespace", "default"), name)

    def _request_if_found(
        self, method: str, path: str, query: Mapping[str, str] | None = None
    ) -> Object | None:
        try:
            return dict(self.request(method, path, None, query))
        except ApiError as error:
            if error.code == 404:
                return None
            raise
