"""Volume topology, StorageClasses and attach limits."""

import pytest

from support.manifests import deployment, pod
from support.scheduling import (
    HOST,
    TYPE,
    ZONE,
    A,
    B,
    C,
    apart,
    node,
    one_of,
    pool,
    running,
    spread,
    with_metadata,
)
from support.storage import EBS, attach_limit, bound, claim, mounts, storage_class, volume


def stateful_set(replicas, **spec):
    made = deployment("db", replicas, cpu="10m", memory="1Mi", **spec) | {"kind": "StatefulSet"}
    made["spec"]["volumeClaimTemplates"] = [claim()]
    return made


def test_bound_volumes_fix_the_zone(solve):
    objects = *bound("x", A, C), *bound("y", B, C), pod("a", **mounts("x", "y"))
    assert solve(pool(), *objects).claim["zone"] == C


def test_many_volumes_with_the_same_terms_count_as_one_rule(solve):
    names = [f"d{i}" for i in range(12)]
    disks = [made for name in names for made in bound(name, B, C)]
    assert solve(pool(), *disks, pod("a", **mounts(*names))).claim["zone"] in {B, C}


def test_an_unbound_claim_follows_its_class_or_its_selected_node(solve):
    app = pod("a", **mounts("data"))
    only_b = [{"matchLabelExpressions": [{"key": ZONE, "values": [B]}]}]
    assert solve(pool(), storage_class(allowedTopologies=only_b), claim(), app).claim["zone"] == B
    chosen = with_metadata(claim(), annotations={"volume.kubernetes.io/selected-node": "n1"})
    assert solve(pool(), storage_class(), node("n1", C, cpu=0), chosen, app).claim["zone"] == C


def test_each_pods_reason_names_its_own_claim_and_volume(solve):
    pods = [pod(name, **mounts(name)) for name in "xy"]
    plan = solve(pool(one_of(ZONE, A)), *bound("x", C), *bound("y", C), *pods)
    for name in "xy":
        assert plan.reasons[name] == (
            f"pool default: its volume needs {ZONE} in [{C}], but the pool requires {ZONE} in "
            f"[{A}]; PersistentVolumeClaim default/{name} uses PersistentVolume pv-{name}, which "
            f"needs {ZONE} in [{C}]"
        )


@pytest.mark.parametrize(
    ("objects", "fault"),
    [
        ([], "does not exist"),
        ([claim()], "needs StorageClass disk, which does not exist"),
        ([claim(storageClassName="")], "is not bound and has no StorageClass"),
        ([claim(), storage_class(mode="Immediate")], "StorageClass disk has volumeBindingMode"),
        ([claim(volumeName="gone")], "is bound to PersistentVolume gone, which does not exist"),
        ([claim() | {"status": {"phase": "Lost"}}], "has lost its volume"),
        ([with_metadata(claim(), deletionTimestamp="2026-01-01T00:00:00Z")], "is being deleted"),
    ],
)
def test_an_unusable_claim_is_named(solve, objects, fault):
    reason = solve(pool(), *objects, pod("a", **mounts("data"))).reason
    assert reason.startswith("PersistentVolumeClaim default/data ")
    assert fault in reason


def test_one_pod_gets_a_read_write_once_pod_claim(solve):
    objects = storage_class(), claim(mode="ReadWriteOncePod")
    plan = solve(pool(), *objects, deployment(replicas=2, **mounts("data")))
    assert list(plan.claim_of) == ["web-0"]
    assert "in use by pod default/web-0" in plan.reasons["web-1"]


def test_attach_limits_hold_on_old_and_new_nodes(solve):
    old = node("n1"), attach_limit("n1", 3), *bound("x", A), running("old", "n1", **mounts("x"))
    plan = solve(pool(one_of(TYPE, "c5.4xlarge")), storage_class(), *old, stateful_set(42))
    assert (len(plan.node_of), len(plan.claims), plan.reasons) == (2, 2, {})


def test_a_pod_with_more_volumes_than_any_type_takes_launches_nothing(solve):
    names = [f"d{i}" for i in range(40)]
    plan = solve(pool(), storage_class(), *map(claim, names), pod("a", **mounts(*names)))
    assert f"it needs 40 {EBS} volumes" in plan.reason


def test_a_shared_volume_is_attached_once(solve):
    readers = deployment(replicas=50, cpu="10m", memory="1Mi", **mounts("x", "x"))
    shared = bound("x", A, mode="ReadOnlyMany")
    assert len(solve(pool(one_of(TYPE, "c5.4xlarge")), *shared, readers).claim["pods"]) == 50
    old = node("n1"), attach_limit("n1", 1), running("old", "n1", **mounts("x"))
    assert len(solve(pool(), *shared, *old, readers).node_of) == 50
    assert solve(pool(), *shared, node("n1"), attach_limit("n1", 0), readers).node_of == {}


def test_pods_of_one_read_write_once_volume_share_a_node(solve):
    pods = pod("big", cpu="35", **mounts("x")), pod("small", **mounts("x"))
    assert solve(pool(), *bound("x", B), *pods, spread_replicas=True).types == ["c5.12xlarge"]
    old = node("n1"), node("n2"), running("old", "n2", **mounts("x"))
    assert solve(pool(), *bound("x", A), *old, pods[1]).node_of == {"small": "n2"}


def test_pods_of_one_unbound_claim_share_a_zone(solve):
    apart_by_host = deployment(replicas=3, affinity=apart("web", HOST), **mounts("data"))
    plan = solve(pool(), storage_class(), claim(), apart_by_host, spread_replicas=True)
    assert list(plan.pods_by().values()) == [3]
    by_zone = deployment(replicas=3, **spread(), **mounts("data"))
    plan = solve(pool(), storage_class(), claim(), by_zone)
    assert len(plan.claim_of) == 1
    assert "default/data is not bound, so its 3 pods need one zone" in plan.reason
    plan = solve(pool(), storage_class("efs.csi.aws.com"), claim(mode="ReadWriteMany"), by_zone)
    assert plan.pods_by() == {A: 1, B: 1, C: 1}


LOCAL = storage_class("kubernetes.io/no-provisioner")


def test_each_local_volume_serves_one_claim(solve):
    disks = [volume(f"{name}-{i}", one_of(HOST, name)) for name in ("n1", "n2") for i in (1, 2)]
    cluster = pool(), LOCAL, node("n1"), node("n2"), node("n3"), *disks
    plan = solve(*cluster, stateful_set(2, affinity=apart("db", HOST)))
    assert sorted(plan.node_of.values()) == ["n1", "n2"]
    plan = solve(*cluster, stateful_set(5))
    assert (len(plan.node_of), plan.claims) == (4, [])
    assert "neither a provisioner nor an available PersistentVolume" in plan.reason


def test_a_local_volume_must_match_and_its_node_suit(solve):
    names = ["full", "small", "block", "promised", "used", "z-right"]
    disks = {name: volume(name, one_of(HOST, name), size="9Gi") for name in names}
    disks["small"]["spec"]["capacity"]["storage"] = "1Gi"
    disks["block"]["spec"]["volumeMode"] = "Block"
    disks["promised"]["spec"]["claimRef"] = {"namespace": "default", "name": "other"}
    disks["used"]["status"] = {"phase": "Released"}
    nodes = [node(name, cpu=0 if name == "full" else 4) for name in names]
    app = claim(size="5Gi"), pod("a", **mounts("data"))
    assert solve(pool(), LOCAL, *nodes, *disks.values(), *app).node_of == {"a": "z-right"}
