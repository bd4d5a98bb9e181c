"""Builders of storage objects. They are of the class `disk` unless told otherwise."""

from support.manifests import manifest
from support.scheduling import ZONE, node_terms, one_of

EBS = "ebs.csi.aws.com"


def storage_class(provisioner=EBS, mode="WaitForFirstConsumer", **fields):
    fields |= {"provisioner": provisioner, "volumeBindingMode": mode}
    return manifest("storage.k8s.io/v1", "StorageClass", "disk", **fields)


def claim(name="data", mode="ReadWriteOnce", size="1Gi", **spec):
    spec |= {"accessModes": [mode], "resources": {"requests": {"storage": size}}}
    return manifest("v1", "PersistentVolumeClaim", name, spec={"storageClassName": "disk"} | spec)


def volume(name, *places, size="1Gi", **spec):
    """It may be used where any of `places` holds."""
    spec |= {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": size}}
    spec["nodeAffinity"] = {"required": node_terms(*([place] for place in places))}
    return manifest("v1", "PersistentVolume", name, spec={"storageClassName": "disk"} | spec)


def bound(name, *zones, **fields):
    places = [one_of(ZONE, zone) for zone in zones]
    disk = volume(f"pv-{name}", *places, csi={"driver": EBS, "volumeHandle": name})
    return claim(name, volumeName=f"pv-{name}", **fields), disk


def mounts(*names):
    claims = [{"claimName": name} for name in names]
    return {
        "volumes": [{"name": f"v{i}", "persistentVolumeClaim": c} for i, c in enumerate(claims)]
    }


def attach_limit(name, count):
    drivers = [{"name": EBS, "nodeID": name, "allocatable": {"count": count}}]
    return manifest("storage.k8s.io/v1", "CSINode", name, spec={"drivers": drivers})
