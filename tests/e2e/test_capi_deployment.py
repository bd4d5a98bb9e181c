"""MachineSets and MachineDeployments: scaling, rollouts, adoption and deletion."""

from support.capi import inherited
from support.capi.inherited import REVISION
from support.capi.manifests import (
    SET_LABEL,
    condition,
    control_plane_initialized,
    dig,
    owner_reference,
)
from tools.status import is_deleting


def names(items):
    return sorted(item["metadata"]["name"] for item in items)


def is_available(machine):
    return condition(machine, "Available").get("status") == "True" and not is_deleting(machine)


def wait_settled(capi, count):
    def settled(deployment):
        status = deployment.get("status", {})
        counters = status.get("v1beta2", status)
        return (
            status.get("observedGeneration") == deployment["metadata"]["generation"]
            and status["replicas"] == count
            and counters["availableReplicas"] == counters["upToDateReplicas"] == count
        )

    return capi.wait("MachineDeployment", "workers", settled)


def edit_template(capi, **parts):
    capi.patch("MachineDeployment", "workers", {"spec": {"template": parts}})


def test_a_deployment_scales_rolls_heals_and_goes(capi, start_capi):
    start_capi()
    capi.add_cluster()
    undrained = {"annotations": {"machine.cluster.x-k8s.io/exclude-node-draining": ""}}
    capi.add_deployment("workers", 3, template={"metadata": undrained})
    assert "deployment-name=workers" in wait_settled(capi, 3)["status"]["selector"]

    # The marked Machine goes, though the policy would take it last.
    *kept, chosen = names(capi.machines())
    mark = {"metadata": {"annotations": {"cluster.x-k8s.io/delete-machine": ""}}}
    capi.patch("Machine", chosen, mark)
    capi.patch("MachineDeployment", "workers", {"spec": {"replicas": 2}}, "scale")
    wait_settled(capi, 2)
    assert names(capi.machines()) == kept

    # A label comes and goes in place.
    for value in ("blue", None):
        edit_template(capi, metadata={"labels": {"team": value}})
        for kind in ("Machine", capi.build.kind("machine")):
            capi.wait(kind, kept[0], lambda m, v=value: m["metadata"]["labels"].get("team") == v)
    assert names(capi.machines()) == kept

    edit_template(capi, spec={"version": "v1.33.0"})
    for name in kept:
        capi.wait_gone("Machine", name)
    assert wait_settled(capi, 2)["metadata"]["annotations"][REVISION] == "2"
    assert [m["spec"]["version"] for m in capi.machines()] == ["v1.33.0"] * 2
    capi.history.when("Machine", kept[-1], type="DELETED")
    states = list(capi.history.states("Machine"))
    available = [sum(map(is_available, state)) for state in states]
    assert max(map(len, states)) == 3
    assert min(available[available.index(3) :]) == 2
    assert len(capi.history.names("Machine", "ADDED")) == 5

    sick, last = names(capi.machines())
    capi.create(capi.build.health_check("workers"))
    capi.set_node_ready(sick, "False")
    capi.wait_gone("Machine", sick)
    assert last in names(capi.wait_machines(2))
    assert len(capi.history.names("Machine", "ADDED")) == 6

    current = dig(capi.get("Machine", last), "metadata", "labels", SET_LABEL)
    capi.delete("MachineDeployment", "workers")
    order = [("Machine", last), ("MachineSet", current), ("MachineDeployment", "workers")]
    revisions = [capi.history.when(*item, type="DELETED") for item in order]
    assert revisions == sorted(revisions)


def test_what_upstream_left_is_taken_over_where_it_stood(capi, start_capi):
    founder = start_capi()
    capi.add_cluster()
    capi.wait_phase("Cluster", "main", "Provisioned")
    capi.wait("Cluster", "main", control_plane_initialized)
    founder.kill()

    # One deployment is at rest. The other is rolling, and waits for a Machine to boot.
    steady = inherited.add_deployment(capi, "steady", 2, revision=3)
    if capi.generation == "v1beta1":
        inherited.add_set(capi, steady, "bbbbb", 2, [], version="v1.33.0")
    inherited.add_set(capi, steady, "ccccc", 3, ["first", "second"])
    rolling = inherited.add_deployment(capi, "workers", 2, revision=8)
    old_set = inherited.add_set(capi, rolling, "ddddd", 7, ["old", "orphan"], version="v1.33.0")
    capi.providers.stall("machine", "new")
    inherited.add_set(capi, rolling, "fffff", 8, ["new"])
    for name in ("first", "second", "old", "orphan"):
        inherited.report_running(capi, name)
    capi.patch("Machine", "orphan", {"metadata": {"ownerReferences": None}})

    # An interrupted attempt made this, and no Machine.
    litter = capi.build.provider("bootstrap", "interrupted")
    litter["metadata"] |= {
        "annotations": {"cluster.x-k8s.io/cloned-from-name": "workers"},
        "ownerReferences": [owner_reference(old_set, False)],
    }
    capi.create(litter)

    def shapes(kind):
        parts = ("uid", "generation", "labels", "finalizers", "deletionTimestamp")
        return {
            item["metadata"]["name"]: [item["spec"], *map(item["metadata"].get, parts)]
            for item in capi.list(kind)
            if item["metadata"]["name"] != "new"
        }

    before = {kind: shapes(kind) for kind in ("MachineDeployment", "MachineSet", "Machine")}
    start_capi()
    for name in ("old", "orphan"):
        capi.wait("Machine", name, lambda m: condition(m, "UpToDate").get("status") == "False")
    capi.wait_gone(litter["kind"], "interrupted")
    for name in ("steady", "workers"):
        capi.wait(
            "MachineDeployment", name, lambda d: condition(d, "Available").get("status") == "True"
        )
    assert {kind: shapes(kind) for kind in before} == before
    assert len(capi.history.names("Machine", "ADDED")) == 5

    capi.providers.resume("machine", "new")
    for name in ("old", "orphan"):
        capi.wait_gone("Machine", name)
    assert wait_settled(capi, 2)["metadata"]["annotations"][REVISION] == "8"
    assert names(capi.wait_machines(2, "steady")) == ["first", "second"]
    assert len(capi.history.names("Machine", "ADDED")) == 6
    assert capi.history.names("MachineSet", "ADDED") == list(before["MachineSet"])
    assert max(map(len, capi.history.states("Machine"))) == 5
