"""`tenon scheduler` alone, on an API server that has no CRDs, controllers or other scheduler."""

from contextlib import ExitStack, closing
from itertools import count

import pytest

from support import manifests as m
from support.differential.stage import OPTIONS, Scheduler
from tools.localcluster import ApiError, Cluster, eventually

ADMISSION = "admissionregistration.k8s.io/v1"
LEASE = "tenon-scheduler"
GATES = [{"name": "example.com/wait"}]
FULL = "0/1 nodes are available: 1 Insufficient cpu."


@pytest.fixture(scope="module")
def _bare_cluster():
    with Cluster(OPTIONS) as bare:
        for name, value in {"low": 1, "middle": 2, "high": 3}.items():
            bare.api.apply(m.manifest("scheduling.k8s.io/v1", "PriorityClass", name, value=value))
        yield bare


@pytest.fixture
def cluster(_bare_cluster):
    yield _bare_cluster
    api = _bare_cluster.api
    for kind, namespace in ("Pod", "default"), ("Node", None), ("Lease", "kube-system"):
        api.request("DELETE", api.resource(kind).path(namespace), {"gracePeriodSeconds": 0})


@pytest.fixture
def start(cluster, tenon_bin, tmp_path):
    """Starts the second scheduler `tenon`, or with `default=True` a kube-scheduler's stand-in."""
    numbers = count()

    def start_one(default=False):
        if default:
            kubeconfig = cluster.user_kubeconfig("system:kube-scheduler")
            fields = {"leaderElection": {}, "clientConnection": {"kubeconfig": str(kubeconfig)}}
        else:
            fields = {
                "leaderElection": {"resourceName": LEASE, "retryPeriod": "200ms"},
                "profiles": [{"schedulerName": "tenon"}],
            }
        folder = tmp_path / str(next(numbers))
        scheduler = Scheduler([tenon_bin, "scheduler"], cluster, folder, **fields)
        cleanup.enter_context(closing(scheduler))
        cleanup.callback(lambda: print(scheduler.log()))
        eventually(lambda: "caches synced" in scheduler.log(), "the caches to fill")
        return scheduler

    with ExitStack() as cleanup:
        yield start_one


def add_node(api, name, cpu):
    room = {"cpu": cpu, "memory": "64Gi", "pods": "110"}
    api.create(m.manifest("v1", "Node", name, status={"capacity": room, "allocatable": room}))


def add_pod(api, name, **spec):
    pod = m.pod(name, **{"schedulerName": "tenon"} | spec)
    pod["metadata"]["labels"] = {"app": name}
    return api.create(pod)


def node_of(api, name):
    return api.get("Pod", name)["spec"].get("nodeName")


def await_node(api, name):
    return eventually(lambda: node_of(api, name), f"{name} to be bound")


def await_verdict(api, name, reason):
    def message():
        verdict = m.condition(api.get("Pod", name), "PodScheduled")
        return verdict.get("reason") == reason and verdict["message"]

    return eventually(message, f"{name} to be marked {reason}")


def await_event(api, pod, reason):
    selector = f"regarding.uid={pod['metadata']['uid']},reason={reason}"

    def found():
        query = {"fieldSelector": selector}
        return api.request("GET", "/apis/events.k8s.io/v1/events", None, query)["items"]

    return eventually(found, f"a {reason} Event")[0]


def holder(api, lease=LEASE):
    found = api.get("Lease", lease, "kube-system")
    return found and found["spec"].get("holderIdentity")


def test_in_place_of_kube_scheduler_under_its_built_in_roles(api, start):
    def add(name, **spec):
        return add_pod(api, name, schedulerName="default-scheduler", **spec)

    add_node(api, "n1", "1")
    low = add("a-low", priorityClassName="low")
    middle = add("b-middle", priorityClassName="middle")
    add("c-gated", priorityClassName="high", schedulingGates=GATES)
    add("dra", cpu="0", resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}])
    scheduler = start(default=True)

    assert await_node(api, "b-middle") == "n1"
    assert holder(api, "kube-scheduler")
    event = await_event(api, middle, "Scheduled")
    assert event["note"] == "Successfully assigned default/b-middle to n1"
    assert (event["action"], event["reportingController"]) == ("Binding", "default-scheduler")
    message = await_verdict(api, "a-low", "Unschedulable")
    assert message.startswith(FULL + " preemption: ")
    assert await_event(api, low, "FailedScheduling")["note"] == message
    assert "resourceClaims" in await_verdict(api, "dra", "Unschedulable")
    await_verdict(api, "c-gated", "SchedulingGated")

    add_node(api, "n2", "1")
    assert await_node(api, "a-low") == "n2"
    api.patch("Pod", "c-gated", {"spec": {"schedulingGates": None}})
    await_event(api, low, "Preempted")
    api.delete("Pod", "a-low", gracePeriodSeconds="0")
    assert await_node(api, "c-gated") == "n2"
    assert node_of(api, "dra") is None
    assert scheduler.stop() == 0
    assert "forbidden" not in scheduler.log().lower()


def test_a_second_scheduler_preempts_around_a_budget(api, start):
    for node, name, priority in ("n1", "guarded", "low"), ("n2", "exposed", "middle"):
        add_node(api, node, "1")
        victim = add_pod(api, name, nodeName=node, priorityClassName=priority)
    api.apply(m.disruption_budget("guarded", minAvailable=1))
    foreign = add_pod(api, "foreign", cpu="0", schedulerName="default-scheduler")
    scheduler = start()

    urgent = add_pod(api, "urgent", priorityClassName="high")
    event = await_event(api, victim, "Preempted")
    assert event["note"] == f"Preempted by pod {urgent['metadata']['uid']} on node n2"
    leaving = api.get("Pod", "exposed")
    assert m.is_deleting(leaving)
    assert m.condition(leaving, "DisruptionTarget")["reason"] == "PreemptionByScheduler"
    await_verdict(api, "urgent", "Unschedulable")
    assert api.get("Pod", "urgent")["status"]["nominatedNodeName"] == "n2"

    api.delete("Pod", "exposed", gracePeriodSeconds="0")
    assert await_node(api, "urgent") == "n2"
    assert not m.is_deleting(api.get("Pod", "guarded"))
    assert api.get("Pod", "foreign") == foreign
    assert "forbidden" not in scheduler.log().lower()


def test_a_refused_binding_gives_its_room_back(api, start):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"]}
    policy = {
        "matchConstraints": {"resourceRules": [rule | {"resources": ["pods/binding"]}]},
        "validations": [{"expression": "object.metadata.name != 'barred'", "message": "not now"}],
    }
    use = {"policyName": "bar", "validationActions": ["Deny"]}
    api.apply(m.manifest(ADMISSION, "ValidatingAdmissionPolicy", "bar", spec=policy))
    api.apply(m.manifest(ADMISSION, "ValidatingAdmissionPolicyBinding", "bar", spec=use))
    add_node(api, "n1", "1")
    add_pod(api, "barred")

    def policy_applies():
        binding = m.manifest("v1", "Binding", "barred", target={"name": "n1"})
        path = api.resource("Pod").path("default", "barred", "binding")
        try:
            api.request("POST", path, binding, {"dryRun": "All"})
        except ApiError as error:
            return "not now" in str(error)
        return False

    eventually(policy_applies, "the policy to apply")
    start()
    assert "not now" in await_verdict(api, "barred", "SchedulerError")
    add_pod(api, "next")
    assert await_node(api, "next") == "n1"

    await_verdict(api, "barred", "Unschedulable")
    api.delete("ValidatingAdmissionPolicyBinding", "bar")
    add_node(api, "n2", "1")
    assert await_node(api, "barred") == "n2"


def test_the_lease_is_handed_over_and_its_loss_ends_the_process(api, start):
    add_node(api, "n1", "2")
    leader = start()
    identity = eventually(lambda: holder(api), "a leader")
    standby = start()
    add_pod(api, "first")
    await_node(api, "first")
    assert "starting controllers" not in standby.log()

    assert leader.stop() == 0
    assert holder(api) != identity, "the lease was left to run out"
    add_pod(api, "second")
    add_pod(api, "third")
    await_node(api, "second")
    assert await_verdict(api, "third", "Unschedulable").startswith(FULL)

    usurper = {"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}}
    api.patch("Lease", LEASE, usurper, "kube-system")
    assert standby.wait(90) == 1
    assert holder(api) == "another"
