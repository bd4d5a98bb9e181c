"""`tenon scheduler` and volumes, beside the real volume controller and kube-scheduler.

tenon has only kube-scheduler's built-in roles. The tests play the provisioner.
"""

from contextlib import ExitStack, closing
from itertools import count

import pytest

from support.differential.stage import Scheduler
from support.manifests import condition, manifest, pod
from support.scheduling import HOST, ZONE, A, B, node, one_of, with_metadata
from support.storage import EBS, attach_limit, bound, claim, mounts, storage_class, volume
from tools.localcluster import eventually

SELECTED = "volume.kubernetes.io/selected-node"
LOCAL = {"local": {"path": "/mnt/disk"}}
CLAIM = "PersistentVolumeClaim"
IQN = "iqn.2001-04.com.example:disk"


@pytest.fixture
def start(cluster, tenon_bin, tmp_path):
    kubeconfig = cluster.user_kubeconfig("system:kube-scheduler")
    fields = {
        "clientConnection": {"kubeconfig": str(kubeconfig)},
        "profiles": [{"schedulerName": "tenon"}],
    }
    numbers = count()

    def start_one():
        folder = tmp_path / f"scheduler-{next(numbers)}"
        scheduler = Scheduler([tenon_bin, "scheduler"], cluster, folder, **fields)
        return cleanup.enter_context(closing(scheduler))

    for name, zone in [("a", A), ("b", B)]:
        cluster.api.create(node(name, zone))
    with ExitStack() as cleanup:
        yield start_one


def user(name, scheduler="tenon", **spec):
    """No kubelet keeps the nodes ready, so it tolerates their taints."""
    tolerations = [{"operator": "Exists"}]
    return pod(name, cpu="10m", schedulerName=scheduler, tolerations=tolerations, **spec)


def node_of(api, name):
    return api.get("Pod", name)["spec"].get("nodeName")


def complaint(api, name):
    return (condition(api.get("Pod", name), "PodScheduled") or {}).get("message", "")


def selected_node(api, name):
    return api.get(CLAIM, name)["metadata"].get("annotations", {}).get(SELECTED)


def await_volumes(api):
    def are_available():
        return all(item["status"]["phase"] == "Available" for item in api.list("PersistentVolume"))

    eventually(are_available)


def test_each_local_volume_goes_to_one_pod_and_the_smallest_first(api, start):
    api.create(storage_class("kubernetes.io/no-provisioner"))
    for name, size in [("a-1", "1Gi"), ("a-2", "2Gi"), ("a-9", "9Gi"), ("b-3", "3Gi")]:
        api.create(volume(name, one_of(HOST, name[0]), size=size, **LOCAL))
    await_volumes(api)
    names = ["first", "second", "third", "fourth"]
    for name in names:
        api.create(claim(name, size="2Gi"))
    api.create(user("first", nodeSelector={HOST: "a"}, **mounts("first")))
    start()
    assert eventually(lambda: node_of(api, "first")) == "a"
    assert api.get(CLAIM, "first")["spec"]["volumeName"] == "a-2"

    for name in names[1:]:
        api.create(user(name, **mounts(name)))
    eventually(lambda: node_of(api, "second") and node_of(api, "third"))
    eventually(lambda: "didn't find available persistent volumes" in complaint(api, "fourth"))
    api.create(volume("b-4", one_of(HOST, "b"), size="4Gi", **LOCAL))
    eventually(lambda: node_of(api, "fourth"))
    given = {name: api.get(CLAIM, name)["spec"]["volumeName"] for name in names}
    assert sorted(given.values()) == ["a-2", "a-9", "b-3", "b-4"]
    assert all(node_of(api, name) == disk[0] for name, disk in given.items())


def capacity(zone, size):
    topology = {"matchLabels": {ZONE: zone}}
    fields = {"storageClassName": "disk", "nodeTopology": topology, "capacity": size}
    return manifest("storage.k8s.io/v1", "CSIStorageCapacity", zone, **fields)


def test_provisioning_moves_on_when_it_fails_and_outlasts_a_restart(api, start):
    driver = manifest("storage.k8s.io/v1", "CSIDriver", EBS, spec={"storageCapacity": True})
    api.apply_all(storage_class(), driver, capacity(A, "5Gi"), capacity(B, "1Mi"))
    scratch = {"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": claim()["spec"]}}}
    api.create(user("db", volumes=[scratch]))
    eventually(lambda: api.get(CLAIM, "db-data"))
    scheduler = start()
    assert eventually(lambda: selected_node(api, "db-data")) == "a"

    api.apply(capacity(A, "1Mi"))
    api.patch(CLAIM, "db-data", {"metadata": {"annotations": {SELECTED: None}}})
    eventually(lambda: "2 node(s) did not have enough free storage" in complaint(api, "db"))
    api.apply(capacity(B, "5Gi"))
    eventually(lambda: selected_node(api, "db-data") == "b")

    scheduler.kill()
    api.apply(capacity(A, "5Gi"))
    start()
    api.create(user("later"))
    eventually(lambda: node_of(api, "later"))
    assert not node_of(api, "db")
    metadata = api.get(CLAIM, "db-data")["metadata"]
    reference = {key: metadata[key] for key in ["namespace", "name", "uid"]}
    source = {"driver": EBS, "volumeHandle": "made"}
    api.create(volume("made", one_of(ZONE, B), csi=source, claimRef=reference))
    assert eventually(lambda: node_of(api, "db")) == "b"


def test_refusals_read_as_kube_schedulers(api, start):
    def of_class(name, item):
        item["spec"]["storageClassName"] = name
        return item

    topology = [{"matchLabelExpressions": [{"key": ZONE, "values": [A]}]}]
    zoned_claim, zoned = bound("zoned", A)
    single_claim, single_volume = bound("single", A, B, mode="ReadWriteOncePod")
    single_volume["spec"]["accessModes"] = ["ReadWriteOncePod"]
    disk = {"volumes": [{"name": "v", "iscsi": {"targetPortal": "h", "iqn": IQN, "lun": 0}}]}
    api.apply_all(storage_class(allowedTopologies=topology), attach_limit("a", 2))
    api.apply_all(with_metadata(zoned, labels={ZONE: B}), single_volume)
    await_volumes(api)
    for made in zoned_claim, single_claim:  # the controller can take 15 s to mark them itself
        api.create(with_metadata(made, annotations={"pv.kubernetes.io/bind-completed": "yes"}))
    api.apply_all(claim("x"), claim("y"), of_class("unknown", claim("now")), claim("taken-v"))
    api.create(user("holder-a", nodeName="a", **mounts("single")))
    api.create(user("holder-b", nodeName="b", **disk))
    template = {"volumeClaimTemplate": {"spec": claim()["spec"]}}
    cases = {
        "missing": (mounts("nothing"), '"nothing" not found'),
        "immediate": (mounts("now"), "unbound immediate"),
        "zoned": (mounts("zoned"), "1 node(s) had no available volume zone"),
        "single": (mounts("single"), "ReadWriteOncePod"),
        "many": (mounts("x", "y"), "1 node(s) exceed max volume count"),
        "both": (mounts("zoned", "x"), "node affinity"),
        "disk": (disk | {"nodeSelector": {HOST: "b"}}, "no available disk"),
    }
    start()

    def verdict(name):
        return complaint(api, name).partition(". ")[0].removesuffix(".")

    for name, (spec, _) in cases.items():
        api.create(user(f"{name}-ours", **spec))
        api.create(user(f"{name}-theirs", "default-scheduler", **spec))
    api.create(user("taken", volumes=[{"name": "v", "ephemeral": template}]))

    def agree():
        for name, (_, words) in cases.items():
            assert words in verdict(f"{name}-theirs")
            assert verdict(f"{name}-ours") == verdict(f"{name}-theirs")
        return "was not created for pod default/taken" in complaint(api, "taken")

    eventually(agree)
