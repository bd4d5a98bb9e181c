"""Objects of the shape and size that an API server returns for a cluster on EKS."""

import json
import uuid
from collections.abc import Iterable
from hashlib import sha256

from tools.localcluster import Object

THEN = "2025-01-06T09:00:00Z"
HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
EBS = "ebs.csi.aws.com"
REGISTRY = "123456789012.dkr.ecr.us-west-2.amazonaws.com"
TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"
# Lists whose items a manager owns one by one, with the field that names an item.
KEYED_LISTS = {
    "containers": "name",
    "initContainers": "name",
    "env": "name",
    "volumes": "name",
    "volumeMounts": "mountPath",
    "ports": "containerPort",
    "conditions": "type",
    "ownerReferences": "uid",
    "podIPs": "ip",
}
UNOWNED = {"name", "namespace", "uid", "resourceVersion", "creationTimestamp", "generation"}


def digest(text: str, length: int = 64) -> str:
    return sha256(text.encode()).hexdigest()[:length]


def uid_of(text: str) -> str:
    return str(uuid.UUID(digest(text, 32)))


def _owned(value: object, name: str = "") -> Object:
    if isinstance(value, dict) and value:
        return {".": {}} | {f"f:{key}": _owned(item, key) for key, item in value.items()}
    key = KEYED_LISTS.get(name)
    if isinstance(value, list) and key and all(key in item for item in value):
        return {"k:" + json.dumps({key: item[key]}): _owned(item) for item in value}
    return {}


def _manager(name: str, api_version: str, fields: Object) -> Object:
    entry = {"manager": name, "operation": "Update", "apiVersion": api_version, "time": THEN}
    return entry | {"fieldsType": "FieldsV1", "fieldsV1": _owned(fields)}


def stored(api_version: str, kind: str, metadata: Object, **fields: Object) -> Object:
    """With the metadata that the server adds, managedFields included."""
    own = {key: value for key, value in metadata.items() if key not in UNOWNED}
    managers = [_manager("controller", api_version, {"metadata": own, "spec": fields.get("spec")})]
    if "status" in fields:
        managers.append(_manager("agent", api_version, {"status": fields["status"]}))
    uid = uid_of(f"{kind}/{metadata.get('namespace')}/{metadata['name']}")
    added = {"uid": uid, "resourceVersion": "1", "generation": 1, "creationTimestamp": THEN}
    metadata = {"name": metadata["name"]} | added | metadata | {"managedFields": managers}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def owned_by(owner: Object) -> list[Object]:
    names = {key: owner["metadata"][key] for key in ("name", "uid")}
    kind = {key: owner[key] for key in ("apiVersion", "kind")}
    return [kind | names | {"controller": True, "blockOwnerDeletion": True}]


def condition(kind: str, status: str = "True", **more: object) -> Object:
    return {"type": kind, "status": status, "lastTransitionTime": THEN, **more}


def _probe(path: str) -> Object:
    times = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}
    return {"httpGet": {"path": path, "port": 8080, "scheme": "HTTP"}, **times}


def container(app: str, cpu_milli: int, memory_mib: int) -> Object:
    settings = ("DATABASE_HOST", "CACHE_HOST", "QUEUE_URL", "OTEL_EXPORTER_OTLP_ENDPOINT")
    own = {"POD_NAME": "metadata.name", "POD_IP": "status.podIP"}
    memory = f"{memory_mib}Mi"
    return {
        "name": "main",
        "image": f"{REGISTRY}/{app}:{digest(app, 12)}",
        "args": ["serve", "--config=/etc/app/config.yaml"],
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "env": [{"name": name, "value": f"{app}.internal.example.com"} for name in settings]
        + [
            {"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}}
            for name, path in own.items()
        ],
        "resources": {
            "limits": {"memory": memory},
            "requests": {"cpu": f"{cpu_milli}m", "memory": memory},
        },
        "volumeMounts": [{"name": "config", "readOnly": True, "mountPath": "/etc/app"}],
        "livenessProbe": _probe("/healthz"),
        "readinessProbe": _probe("/readyz"),
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "imagePullPolicy": "IfNotPresent",
    }


def with_sidecar(main: Object) -> list[Object]:
    """Two containers that ask for as much CPU as `main` alone."""
    cpu_milli = int(main["resources"]["requests"]["cpu"].removesuffix("m"))
    main["resources"]["requests"]["cpu"] = f"{cpu_milli - 50}m"
    return [main, container("mesh-proxy", 50, 64) | {"name": "proxy", "ports": []}]


def pod_template(app: str, containers: list[Object], **spec: object) -> Object:
    labels = {"app.kubernetes.io/name": app, "app.kubernetes.io/instance": app, "tier": "backend"}
    annotations = {"checksum/config": digest(app), "prometheus.io/scrape": "true"}
    usual = {
        "volumes": [{"name": "config", "configMap": {"name": app, "defaultMode": 420}}],
        "containers": containers,
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": 30,
        "dnsPolicy": "ClusterFirst",
        "serviceAccountName": app,
        "serviceAccount": app,
        "securityContext": {"runAsNonRoot": True},
        "schedulerName": "default-scheduler",
    }
    return {"metadata": {"labels": labels, "annotations": annotations}, "spec": usual | spec}


def _token_volume() -> Object:
    namespace = {"apiVersion": "v1", "fieldPath": "metadata.namespace"}
    sources = [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": namespace}]}},
    ]
    projected = {"sources": sources, "defaultMode": 420}
    return {"name": "kube-api-access-%(token)s", "projected": projected}


def _container_status(spec: Object) -> Object:
    return {
        "name": spec["name"],
        "state": {"running": {"startedAt": THEN}},
        "lastState": {},
        "ready": True,
        "restartCount": 0,
        "image": spec["image"],
        "imageID": f"{spec['image'].partition(':')[0]}@sha256:{digest(spec['image'])}",
        "containerID": "containerd://%(hash)s",
        "started": True,
        "allocatedResources": spec["resources"]["requests"],
        "resources": spec["resources"],
        "volumeMounts": [m | {"recursiveReadOnly": "Disabled"} for m in spec["volumeMounts"]],
    }


def _running(containers: list[Object]) -> Object:
    steps = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    return {
        "phase": "Running",
        "conditions": [condition(step, lastProbeTime=None) for step in steps],
        "hostIP": "%(host_ip)s",
        "hostIPs": [{"ip": "%(host_ip)s"}],
        "podIP": "%(ip)s",
        "podIPs": [{"ip": "%(ip)s"}],
        "startTime": THEN,
        "containerStatuses": [_container_status(spec) for spec in containers],
        "qosClass": "Burstable",
    }


def pod_form(owner: Object, labels: Object, pending: bool = False, **more: object) -> Object:
    """One of `owner`'s pods, with %(name)s and the like where pods differ."""
    template = owner["spec"]["template"]
    spec = template["spec"] | more
    mount = {"name": "kube-api-access-%(token)s", "readOnly": True, "mountPath": TOKEN_PATH}
    containers = [c | {"volumeMounts": [*c["volumeMounts"], mount]} for c in spec["containers"]]
    patience = {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    troubles = [{"key": f"node.kubernetes.io/{key}"} for key in ("not-ready", "unreachable")]
    metadata = {
        "name": "%(name)s",
        "generateName": owner["metadata"]["name"] + "-",
        "namespace": owner["metadata"]["namespace"],
        "uid": "%(uid)s",
        "labels": template["metadata"]["labels"] | labels,
        "annotations": template["metadata"]["annotations"],
        "ownerReferences": owned_by(owner),
    }
    pod = stored("v1", "Pod", metadata, spec=spec, status={} if pending else _running(containers))
    pod["spec"] = spec | {
        "volumes": [*spec["volumes"], _token_volume()],
        "containers": containers,
        "tolerations": spec.get("tolerations", []) + [key | patience for key in troubles],
        "priority": 0,
        "enableServiceLinks": True,
        "preemptionPolicy": "PreemptLowerPriority",
    }
    if pending:
        refused = condition("PodScheduled", "False", reason="Unschedulable")
        pod["status"] = {"phase": "Pending", "conditions": [refused]}
    else:
        pod["spec"]["nodeName"] = "%(node)s"
    return pod


def node_status(name: str, address: str, machine: Object, images: Iterable[str]) -> Object:
    reports = {
        "MemoryPressure": (
            "False",
            "KubeletHasSufficientMemory",
            "has sufficient memory available",
        ),
        "DiskPressure": ("False", "KubeletHasNoDiskPressure", "has no disk pressure"),
        "PIDPressure": ("False", "KubeletHasSufficientPID", "has sufficient PID available"),
        "Ready": ("True", "KubeletReady", "is posting ready status"),
    }
    return machine | {
        "conditions": [
            condition(kind, state, lastHeartbeatTime=THEN, reason=why, message=f"kubelet {text}")
            for kind, (state, why, text) in reports.items()
        ],
        "addresses": [
            {"type": "InternalIP", "address": address},
            {"type": "InternalDNS", "address": name},
            {"type": "Hostname", "address": name},
        ],
        "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
        "nodeInfo": {
            "machineID": digest(name, 32),
            "systemUUID": uid_of(name),
            "bootID": uid_of(address),
            "kernelVersion": "6.12.40-64.114.amzn2023.x86_64",
            "osImage": "Amazon Linux 2023",
            "containerRuntimeVersion": "containerd://2.1.4",
            "kubeletVersion": "v1.34.1",
            "operatingSystem": "linux",
            "architecture": "amd64",
        },
        "images": [
            {
                "names": [f"{image.partition(':')[0]}@sha256:{digest(image)}", image],
                "sizeBytes": 20_000_000 + int(digest(image, 7), 16),
            }
            for image in images
        ],
    }


def volume_objects(namespace: str, claim: str, node: str, zone: str) -> list[Object]:
    """A bound claim, its volume and the volume's attachment."""
    name = f"pvc-{uid_of(f'PersistentVolumeClaim/{namespace}/{claim}')}"
    size = {"storage": "50Gi"}
    common = {"accessModes": ["ReadWriteOnce"], "storageClassName": "gp3"}
    notes = {"pv.kubernetes.io/bind-completed": "yes", "volume.kubernetes.io/selected-node": node}
    in_zone = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}
    disk = {
        "capacity": size,
        "csi": {"driver": EBS, "volumeHandle": f"vol-{digest(name, 17)}", "fsType": "ext4"},
        "claimRef": {"namespace": namespace, "name": claim, "uid": name.removeprefix("pvc-")},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [in_zone]}},
    }
    return [
        stored(
            "v1",
            "PersistentVolumeClaim",
            {"name": claim, "namespace": namespace, "annotations": notes},
            spec=common | {"resources": {"requests": size}, "volumeName": name},
            status={"phase": "Bound", "capacity": size},
        ),
        stored(
            "v1", "PersistentVolume", {"name": name}, spec=common | disk, status={"phase": "Bound"}
        ),
        stored(
            "storage.k8s.io/v1",
            "VolumeAttachment",
            {"name": f"csi-{digest(name)}"},
            spec={"attacher": EBS, "source": {"persistentVolumeName": name}, "nodeName": node},
            status={"attached": True},
        ),
    ]
