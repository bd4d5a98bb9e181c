"""`tenon clusterapi` under crashes, a pause, a bad network and wrong lists."""

import base64
import random
import signal
import time
from contextlib import closing

import pytest

from support import chart
from support.capi.manifests import condition
from support.chaos import weather
from support.chaos.arena import PATIENCE_SECONDS, ROUNDS, SEED
from support.chaos.proxy import Proxy
from support.fleet import name_of
from support.manifests import manifest
from tools.localcluster import eventually
from tools.status import is_deleting

REPLICAS = 3
UNDRAINED = {"annotations": {"machine.cluster.x-k8s.io/exclude-node-draining": ""}}

pytestmark = pytest.mark.parametrize("generation", ["v1beta2"])


@pytest.fixture
def proxy(capi):
    with closing(Proxy(capi.management)) as running:
        yield running


@pytest.fixture
def start_proxied(capi, start_capi, proxy):
    def start(**options):
        account = chart.account_kubeconfig(capi.management, chart.values_for(["clusterapi"]))
        return start_capi(kubeconfig=proxy.route(account), **options)

    capi.create(manifest("v1", "Namespace", "capi-system"))
    return start


def roll(capi, number):
    version = f"v1.33.{number}"
    capi.patch(
        "MachineDeployment", "workers", {"spec": {"template": {"spec": {"version": version}}}}
    )
    return version


def wait_rolled(capi, version):
    """Every Machine is new, and each has one provider object of each kind and one Node."""

    def rolled():
        assert [machine["spec"]["version"] for machine in capi.machines()] == [version] * REPLICAS
        names = sorted(map(name_of, capi.wait_machines(REPLICAS)))
        for role in ("machine", "bootstrap"):
            assert sorted(map(name_of, capi.list(capi.build.kind(role)))) == names
        return sorted(map(name_of, capi.workload.api.list("Node"))) == names

    eventually(rolled, timeout=PATIENCE_SECONDS)


def require_orderly_rollouts(capi, rollouts):
    """A surge of one, none unavailable, and no Machine made in vain."""

    def is_available(machine):
        return condition(machine, "Available").get("status") == "True" and not is_deleting(machine)

    states = list(capi.history.states("Machine"))
    available = [sum(map(is_available, state)) for state in states]
    assert max(map(len, states)) == REPLICAS + 1
    assert min(available[available.index(REPLICAS) :]) == REPLICAS
    assert len(capi.history.names("Machine", "ADDED")) == REPLICAS * (rollouts + 1)


def add_workers(capi, **options):
    capi.add_cluster()
    capi.add_deployment("workers", REPLICAS, **options)
    return capi.wait_machines(REPLICAS)


@pytest.mark.long
def test_rollouts_through_kills_a_storm_and_a_pause(capi, start_capi, start_proxied, proxy):
    draws = random.Random(SEED)
    tenon = start_proxied()
    add_workers(capi, template={"metadata": UNDRAINED})
    capi.wait(
        "MachineDeployment", "workers", lambda d: d["status"]["availableReplicas"] == REPLICAS
    )
    for number in range(ROUNDS):
        proxy.rule = weather.storm()
        version = roll(capi, number)
        for _ in range(4):
            time.sleep(draws.uniform(0, 1.5))
            tenon.kill()
            tenon = start_proxied()
        wait_rolled(capi, version)
    proxy.heal()
    tenon.kill()

    # Only the leader goes through the proxy, which therefore has all that it sends.
    leader = start_proxied(elect=True)
    leader.wait_for_log("starting controllers")
    start_capi(elect=True)
    version = roll(capi, ROUNDS)
    time.sleep(draws.uniform(0, 0.5))
    leader.send_signal(signal.SIGSTOP)
    wait_rolled(capi, version)
    sent = len(proxy.requests)
    leader.send_signal(signal.SIGCONT)
    assert leader.wait() == 1
    assert [request.target for request in proxy.requests[sent:] if request.is_write] == []
    require_orderly_rollouts(capi, ROUNDS + 1)
    print(f"{4 * ROUNDS} kills, {proxy.met.total()} faults")


def lead_to_workload(capi, proxy):
    """Has tenon reach the workload cluster through this proxy."""
    account = {"kind": "ServiceAccount", "name": "capi", "namespace": "default"}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"}
    binding = manifest("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "capi")
    capi.workload.api.apply(binding | {"roleRef": role, "subjects": [account]})
    kubeconfig = proxy.route(capi.workload.service_account_kubeconfig("capi")).read_bytes()
    capi.patch(
        "Secret", "main-kubeconfig", {"data": {"value": base64.b64encode(kubeconfig).decode()}}
    )


def test_wrong_lists_cost_no_machine_and_skip_no_drain(capi, start_proxied, proxy):
    tenon = start_proxied()
    first, *others = sorted(map(name_of, add_workers(capi)))
    capi.create(capi.build.health_check("workers"))
    tenon.kill()

    # The set seems to have one Machine. It neither makes more nor deletes any.
    proxy.edit = weather.shortened_lists("machines", keep=1)
    proxy.requests.clear()
    tenon = start_proxied()

    def has_asked_again():
        selective = (request for request in proxy.requests if "labelSelector" in request.query)
        return sum(request.is_for("machines") for request in selective) > 2

    tenon.eventually(has_asked_again)
    tenon.kill()
    proxy.heal()

    with closing(Proxy(capi.workload)) as workload_proxy:
        lead_to_workload(capi, workload_proxy)
        workload_proxy.edit = weather.shortened_lists("nodes", keep=1)
        tenon = start_proxied()
        capi.delete("Machine", others[0])
        tenon.wait_for_log("cannot follow a resource.*which the cache lacks")
        assert not is_deleting(capi.get(capi.build.kind("machine"), others[0]))
        workload_proxy.heal()
        capi.wait_gone("Machine", others[0])
        assert {first, others[1]} < set(map(name_of, capi.wait_machines(REPLICAS)))
    reasons = capi.history.values("Machine", others[0], lambda m: condition(m, "Deleting"))
    assert "DrainingNode" in {found.get("reason") for found in reasons}
    assert len(capi.history.names("Machine", "ADDED")) == REPLICAS + 1
