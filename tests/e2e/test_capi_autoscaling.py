"""`tenon run --provider clusterapi` on a workload cluster, with `tenon clusterapi` behind it."""

import signal

import pytest

from support import chart
from support import manifests as m
from support.capi.crds import GROUP
from support.capi.manifests import NAMESPACE, dig, merged
from support.fleet import name_of, only_claim, wait_running

CLASS = {"group": f"karpenter.{GROUP}", "kind": "ClusterAPINodeClass", "name": "default"}
MEMBER = {f"node.{GROUP}/karpenter-member": ""}
SIZE = f"{GROUP}/cluster-api-autoscaler-node-group"
CAPACITY = "capacity.cluster-autoscaler.kubernetes.io"
RULES = {"consolidationPolicy": "WhenEmpty", "consolidateAfter": "0s", "budgets": [{"nodes": "9"}]}


@pytest.fixture
def start_autoscaler(capi, start_tenon):
    """Sets up a Cluster and a pool. In both clusters tenon has an account of the chart's."""
    capi.add_cluster("main")
    unreserved = {"key": "reserved", "operator": "DoesNotExist"}
    selection = {"scalableResourceSelector": {"matchExpressions": [unreserved]}}
    capi.workload.api.apply_all(
        m.manifest(f"{CLASS['group']}/v1alpha1", CLASS["kind"], CLASS["name"], spec=selection),
        m.node_pool(node_class=CLASS, disruption=RULES),
    )
    # A separate management cluster grants only what a release adds when it has none.
    values = {"provider": "clusterapi", "clusterAPI": {"namespace": NAMESPACE}}
    apart = chart.render(merged(values, {"clusterAPI": {"kubeconfigSecret": {"name": "other"}}}))
    added = [item for item in chart.render(values) if item not in apart]
    capi.api.apply_all(*chart.of_kind(added, *chart.ACCESS_KINDS))
    management = capi.management.service_account_kubeconfig("tenon", chart.NAMESPACE)

    return lambda: start_tenon(
        *("--cluster-name", "main", "--cluster-api-namespace", NAMESPACE),
        *("--cluster-api-kubeconfig", management, "--disable-leader-election"),
        *("--batch-idle-duration", "300ms", "--batch-max-duration", "1s"),
        *("--validation-delay", "1s"),
        command=["run", "--provider", "clusterapi"],
    )


def replicas_over_time(capi, name):
    return capi.history.values("MachineDeployment", name, lambda item: item["spec"]["replicas"])


def node_of(machine):
    return dig(machine, "status", "nodeRef", "name")


def wait_held(tenon, api, machines):
    """Wait until there is a Ready claim for each of these Machines, and no other claim."""

    def held():
        claims = api.list("NodeClaim")
        names = [dig(claim, "metadata", "annotations", "tenon.sh/machine") for claim in claims]
        assert sorted(map(str, names)) == sorted(f"{NAMESPACE}/{name}" for name in machines)
        return all(map(m.is_true, claims))

    tenon.eventually(held, "a claim for each Machine")


def test_a_pod_becomes_a_machine_which_goes_with_it(capi, start_capi, start_autoscaler):
    start_capi()
    api = capi.workload.api
    # One states its capacity in annotations, and the other only in its machine template.
    large = {f"{CAPACITY}/cpu": "16", f"{CAPACITY}/memory": "64Gi", "tenon.sh/price": "0.8"}
    capi.add_deployment(
        "large", 0, {"cpu": "16", "memory": "64Gi"}, labels=MEMBER, annotations=large
    )
    capi.add_deployment("small", 0, labels=MEMBER, annotations={"tenon.sh/price": "0.2"})
    cheapest = {"tenon.sh/price": "0.01"}
    capi.add_deployment("no-member", 0, annotations=cheapest)
    capi.add_deployment("unselected", 0, labels=MEMBER | {"reserved": ""}, annotations=cheapest)
    capi.wait(capi.build.kind("machine template"), "small", lambda item: "status" in item)
    tenon = start_autoscaler()

    machines = {}
    for app in ("first", "second", "third"):
        api.apply(m.deployment(app, cpu="3"))
        (pod,) = wait_running(tenon, api, app, 1)
        running = capi.wait_machines(len(machines) + 1, "small")
        (machines[app],) = (name_of(x) for x in running if node_of(x) == pod["spec"]["nodeName"])
        wait_held(tenon, api, machines.values())

    # Neither the oldest nor the newest, which a MachineSet might have picked by itself.
    api.delete("Deployment", "second")
    capi.history.when("Machine", machines["second"], type="DELETED")
    kept = capi.wait_machines(2)
    assert set(map(name_of, kept)) == {machines["first"], machines["third"]}
    wait_held(tenon, api, list(map(name_of, kept)))
    assert set(map(name_of, api.list("Node"))) == set(map(node_of, kept))
    assert len(capi.list(capi.build.kind("machine"))) == 2
    assert capi.history.names("Machine", "ADDED") == list(machines.values())
    assert replicas_over_time(capi, "small") == [0, 1, 2, 3, 2]
    for name in ("large", "no-member", "unselected"):
        assert replicas_over_time(capi, name) == [0]


@pytest.mark.parametrize(
    ("generation", "claim_survives"),
    [pytest.param("v1beta1", True, marks=pytest.mark.long), ("v1beta2", False)],
)
def test_a_kill_after_scaling_leaks_no_machine(capi, start_capi, start_autoscaler, claim_survives):
    manager = start_capi()
    api = capi.workload.api
    capi.add_deployment("workers", 0, labels=MEMBER)
    capi.wait_phase("Cluster", "main", "Provisioned")
    tenon = start_autoscaler()

    # While no Machine can appear, the autoscaler cannot have recorded one.
    manager.send_signal(signal.SIGSTOP)
    api.apply(m.deployment("web"))
    capi.wait("MachineDeployment", "workers", lambda item: item["spec"]["replicas"] == 1)
    tenon.kill()
    manager.send_signal(signal.SIGCONT)
    (machine,) = capi.wait_machines(1)
    (claim,) = api.list("NodeClaim")
    assert not dig(claim, "status", "providerID")

    if claim_survives:
        tenon = start_autoscaler()
        assert only_claim(tenon, api) == (name_of(claim), node_of(machine))
        wait_running(tenon, api, "web", 1)
        api.delete("Deployment", "web")
    else:
        api.delete("Deployment", "web", propagationPolicy="Foreground")
        manager.eventually(lambda: not api.list("Pod"), "the pod to go")
        api.delete("NodeClaim", name_of(claim))
        tenon = start_autoscaler()
    capi.wait_machines(0)
    tenon.eventually(lambda: not api.list("NodeClaim") + api.list("Node"), "no claim or Node")
    assert capi.history.names("Machine", "ADDED") == [name_of(machine)]
    assert replicas_over_time(capi, "workers") == [0, 1, 0]


@pytest.mark.parametrize("generation", ["v1beta2"])
def test_sizes_and_taints_hold(capi, start_capi, start_autoscaler):
    start_capi()
    api = capi.workload.api
    taint = {"key": "team", "value": "batch", "effect": "NoSchedule"}
    sizes = {f"{SIZE}-min-size": "1", f"{SIZE}-max-size": "2", "tenon.sh/price": "0.5"}
    capi.add_deployment("bounded", 0, labels=MEMBER, annotations=sizes)
    cheaper = {f"{CAPACITY}/taints": "team=batch:NoSchedule", "tenon.sh/price": "0.1"}
    capi.add_deployment("tainted", 0, taints=[taint], labels=MEMBER, annotations=cheaper)
    tenon = start_autoscaler()

    # The third pod finds one MachineDeployment full, and may not use the other.
    api.apply(m.deployment("web", 3, cpu="3"))
    wait_running(tenon, api, "web", 2)
    api.apply(m.deployment("batch", cpu="3", tolerations=[taint]))
    (pod,) = wait_running(tenon, api, "batch", 1)
    assert [node_of(x) for x in capi.wait_machines(1, "tainted")] == [pod["spec"]["nodeName"]]
    assert len(api.list("Pod", fieldSelector="status.phase=Pending")) == 1

    api.delete("Deployment", "web")
    (kept,) = capi.wait_machines(1, "bounded")
    # This later removal shows that the empty node has been considered again.
    api.delete("Deployment", "batch")
    assert list(map(name_of, capi.wait_machines(1))) == [name_of(kept)]
    bounded = replicas_over_time(capi, "bounded")
    assert (max(bounded), min(bounded[1:])) == (2, 1)
    assert replicas_over_time(capi, "tainted") == [0, 1, 0]


@pytest.mark.long
@pytest.mark.parametrize("generation", ["v1beta1"])
def test_a_rollout_hands_the_replacement_to_a_new_claim(capi, start_capi, start_autoscaler):
    start_capi()
    api = capi.workload.api
    capi.add_deployment("workers", 0, labels=MEMBER)
    tenon = start_autoscaler()
    api.apply(m.deployment("web"))
    (old,) = capi.wait_machines(1)
    wait_held(tenon, api, [name_of(old)])
    wait_running(tenon, api, "web", 1)

    upgrade = {"spec": {"template": {"spec": {"version": "v1.33.9"}}}}
    capi.patch("MachineDeployment", "workers", upgrade)
    capi.wait_gone("Machine", name_of(old))
    (new,) = capi.wait_machines(1)
    wait_held(tenon, api, [name_of(new)])
    (pod,) = wait_running(tenon, api, "web", 1)
    assert list(map(name_of, api.list("Node"))) == [node_of(new)] == [pod["spec"]["nodeName"]]
    assert replicas_over_time(capi, "workers") == [0, 1]
