"""`tenon clusterapi` as a whole: its Lease, what it refuses, --shadow, and CRDs that come late."""

import json
from datetime import UTC, datetime

import pytest

from support.capi import crds
from support.capi.manifests import NAMESPACE, Builder, condition, dig, merged
from support.manifests import manifest
from support.view import serving
from tools.localcluster import eventually

LEASE = "controller-leader-election-capi"
SYSTEM = "capi-system"

one_generation = pytest.mark.parametrize("generation", ["v1beta2"])


def holder(capi):
    return dig(capi.api.get("Lease", LEASE, SYSTEM), "spec", "holderIdentity")


def unsupported_objects(capi, name):
    build = capi.build
    topology = {"version": "v1.34.0", "classRef": {"name": "standard"}}
    template = {"spec": build.machine_spec(name)}
    selector = {"clusterSelector": {"matchLabels": {"cni": "any"}}}
    resource_set = build.core("ClusterResourceSet", name, selector)
    return [
        build.cluster(name, topology=topology),
        build.core("MachinePool", name, {"clusterName": "main", "template": template}),
        resource_set | {"apiVersion": f"{crds.ADDONS_GROUP}/{capi.generation}"},
    ]


@one_generation
def test_nothing_is_done_while_another_holds_the_lease(capi, start_capi):
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    spec = {"holderIdentity": "upstream", "leaseDurationSeconds": 3600, "renewTime": now}
    lease = manifest("coordination.k8s.io/v1", "Lease", LEASE, spec=spec)
    lease["metadata"]["namespace"] = SYSTEM
    capi.create(manifest("v1", "Namespace", SYSTEM), lease)
    created = capi.add_cluster(reachable=False)
    tenon = start_capi(elect=True)
    tenon.wait_for_log("another holds the lease.*upstream")

    # A standby keeps up with what it would have to refuse.
    pool = capi.create(unsupported_objects(capi, "early")[1])
    tenon.wait_for_log("refusing the Lease.*MachinePool fleet/early")
    assert tenon.probe("/readyz") == 503
    capi.delete(pool["kind"], "early")
    tenon.wait_ready()
    assert capi.get("Cluster", "main") == created
    assert holder(capi) == "upstream"
    assert not capi.list("Event")

    capi.api.patch("Lease", LEASE, {"spec": {"holderIdentity": ""}}, SYSTEM)
    capi.wait_phase("Cluster", "main", "Provisioned")
    assert holder(capi) not in (None, "", "upstream")

    capi.api.patch("Lease", LEASE, {"spec": spec}, SYSTEM)
    assert tenon.wait() == 1
    assert holder(capi) == "upstream"


@one_generation
def test_unsupported_objects_keep_it_from_the_lease_and_later_ones_get_events(capi, start_capi):
    created = capi.add_cluster(reachable=False)
    capi.create(*unsupported_objects(capi, "early"))
    tenon = start_capi(elect=True, ready=False)
    names = [
        "Cluster fleet/early (spec.topology)",
        "ClusterResourceSet fleet/early",
        "MachinePool fleet/early",
    ]
    while names:
        ending = "support: " + ", ".join(names)

        def is_refused(ending=ending):
            return any(r["error"].endswith(ending) for r in tenon.logged("refusing the Lease"))

        tenon.eventually(is_refused, f"a refusal that names {names}")
        assert tenon.probe("/readyz") == 503
        assert not capi.api.get("Lease", LEASE, SYSTEM)
        assert capi.get("Cluster", "main") == created
        capi.delete(names.pop().split()[0], "early")
    capi.wait_phase("Cluster", "main", "Provisioned")
    leader = holder(capi)
    assert leader

    capi.create(*unsupported_objects(capi, "late"))

    def warnings():
        events = capi.list("Event", fieldSelector="reason=Unsupported,type=Warning")
        assert len(events) == 3, events
        return {e["involvedObject"]["kind"]: e["message"] for e in events}

    messages = tenon.eventually(warnings)
    assert "not support ClusterClass topologies" in messages["Cluster"]
    assert "not support MachinePools" in messages["MachinePool"]
    assert "not support ClusterResourceSets" in messages["ClusterResourceSet"]
    capi.add_cluster("next", reachable=False)
    capi.wait_phase("Cluster", "next", "Provisioned")
    assert holder(capi) == leader
    assert not capi.get("Cluster", "late")["metadata"].get("finalizers")

    assert tenon.stop() == 0
    tenon.wait()
    assert not holder(capi)


@one_generation
def test_the_shadow_reports_writes_and_makes_none(capi, start_capi):
    tenon = start_capi()
    capi.add_cluster()
    capi.add_deployment("workers", 2)
    doomed = capi.wait_machines(2, "workers")[0]
    name, node = doomed["metadata"]["name"], doomed["status"]["nodeRef"]["name"]
    tenon.kill()

    owner = doomed["metadata"]["ownerReferences"][0]
    capi.patch("MachineSet", owner["name"], {"spec": {"replicas": 3}})
    capi.delete("Machine", name)
    capi.add_cluster("new", reachable=False)
    capi.create(unsupported_objects(capi, "pool")[1])

    def everything():
        kinds = [*crds.CORE_KINDS, *map(capi.build.kind, crds.ROLES), "Secret", "Event"]
        return {kind: capi.list(kind) for kind in kinds}

    before = everything()
    shadow = start_capi("--shadow", elect=True)

    def has_reported():
        writes = {(w["verb"], w["kind"], w["key"]) for w in shadow.logged("would write")}
        assert ("patch", "Cluster", "fleet/new") in writes
        assert ("patch", capi.build.kind("infrastructure"), "fleet/new") in writes
        assert any(kind == "Node" and key.endswith(node) for _, kind, key in writes), writes
        return any(write[:2] == ("create", "Machine") for write in writes)

    shadow.eventually(has_reported)
    assert shadow.metrics()['tenon_clusterapi_shadow_writes_total{verb="patch",kind="Cluster"}']
    assert "would refuse the Lease" in shadow.logged("unsupported object")[0]["error"]
    assert shadow.stop() == 0
    shadow.wait()
    assert everything() == before
    assert not capi.workload.api.get("Node", node)["spec"].get("unschedulable")
    assert not capi.api.get("Lease", LEASE, SYSTEM)


def test_crds_are_found_when_they_come(private_cluster, start_tenon):
    """Meanwhile, Clusters outside --namespace or --watch-filter are left alone."""
    cluster = private_cluster(crds=[], controller_manager=False, scheduler=False)
    api, build = cluster.api, Builder("v1beta2", "v1beta2")
    flags = ["--disable-leader-election", "--namespace", NAMESPACE, "--watch-filter", "ours"]
    tenon = start_tenon(*flags, command=["clusterapi"], cluster=cluster, ready=False)
    tenon.wait_for_log(r"clusters\.cluster\.x-k8s\.io is missing")
    assert tenon.probe("/readyz") == 503
    cluster.install_crds(*crds.core_crds("v1beta2"))
    tenon.wait_ready()

    def wait_infrastructure(status, words=""):
        def reported():
            found = condition(api.get("Cluster", "main", NAMESPACE), "InfrastructureReady")
            assert found.get("status") == status and words in found.get("message", ""), found
            return True

        tenon.eventually(reported)

    api.create(manifest("v1", "Namespace", NAMESPACE))
    ours = {"metadata": {"labels": {f"{crds.GROUP}/watch-filter": "ours"}}}
    elsewhere = api.create(merged(Builder("v1beta2", "v1beta2", "default").cluster(), ours))
    unlabelled = api.create(build.cluster("theirs"))
    api.create(merged(build.cluster(controlPlaneRef=None), ours))
    provider = crds.ProviderKind("infrastructure", "v1beta2")
    wait_infrastructure("Unknown", f"no CRD defines {provider.kind}")

    crd = crds.schemaless(provider.group, provider.kind, [provider.version])
    cluster.install_crds(crd)
    wait_infrastructure("Unknown", "needs a label")
    crd["metadata"]["labels"] = {f"{crds.GROUP}/v1beta2": provider.version}
    cluster.install_crds(crd)
    wait_infrastructure("False", "does not exist")

    api.create(build.provider("infrastructure", "main"))
    eventually(
        lambda: api.get(provider.kind, "main", NAMESPACE)["metadata"].get("ownerReferences"),
        "the infrastructure to be owned",
    )
    ready = {"status": {"initialization": {"provisioned": True}}}
    api.patch(provider.kind, "main", ready, NAMESPACE, "status")
    wait_infrastructure("True")

    api.delete("CustomResourceDefinition", crd["metadata"]["name"])
    wait_infrastructure("Unknown", f"no CRD defines {provider.kind}")
    assert api.get("Cluster", "main") == elsewhere
    assert api.get("Cluster", "theirs", NAMESPACE) == unlabelled


def test_the_page_shows_clusters_and_machines(capi, run_tenon, tenon_bin, tmp_path):
    def shown(frame):
        return [(item["kind"], item["name"]) for item in frame["picture"]["clusterApi"]]

    def wait_for(*expected):
        eventually(
            lambda: shown(json.loads(view.request("/picture").text)) == list(expected), expected
        )

    flags = "--kubeconfig", capi.management.kubeconfig
    capi.add_cluster("main", reachable=False)
    with serving(tenon_bin, tmp_path / "view.log", *flags) as view:
        wait_for(("Cluster", "main"))
        capi.add_machine("one")
        wait_for(("Cluster", "main"), ("Machine", "one"))
        assert '"name":"one"' in run_tenon("plan", "-o", "html", *flags).stdout
        capi.delete("Machine", "one")
        wait_for(("Cluster", "main"))
