"""`tenon scheduler` decides as the real kube-scheduler does."""

import re
import socket
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial

import pytest

from support.differential.duel import Duel
from support.differential.generate import Scenario
from support.differential.stage import OPTIONS, Scheduler, Stage
from support.manifests import condition, manifest, pod
from support.oracle.planning import seeds
from support.scheduling import node, taint
from tools.localcluster import Cluster, eventually


@pytest.fixture(scope="module")
def stage():
    with Cluster(OPTIONS) as cluster:
        yield Stage(cluster)


@pytest.fixture(params=["kube-scheduler", "tenon"])
def start(request, stage, tenon_bin, tmp_path):
    """start(**configuration) starts a scheduler. A test that uses it runs once with each."""
    commands = {
        "kube-scheduler": [stage.cluster.programs["kube-scheduler"]],
        "tenon": [tenon_bin, "scheduler"],
    }

    def start_scheduler(**fields):
        scheduler = Scheduler(commands[request.param], stage.cluster, tmp_path / "run", **fields)
        return cleanup.enter_context(closing(scheduler))

    with ExitStack() as cleanup:
        cleanup.callback(stage.clear)
        yield start_scheduler


def bound(stage, made):
    def node_name():
        return stage.api.get("Pod", made["metadata"]["name"])["spec"].get("nodeName")

    return eventually(node_name)


def event(stage, made, reason):
    selector = f"regarding.uid={made['metadata']['uid']},reason={reason}"
    listing = partial(stage.api.list, "Event.events.k8s.io", fieldSelector=selector)
    return eventually(listing, f"a {reason} Event")[0]


@pytest.mark.long
def test_random_clusters_get_the_same_decisions(stage, tenon_bin, tmp_path):
    tally, faults = Counter(), []
    for seed in seeds(12):
        with closing(Duel(stage, Scenario(seed), tenon_bin, tmp_path / str(seed))) as duel:
            for fault in duel.run():
                print(f"seed {seed}: {fault}\n", flush=True)
                faults.append(seed)
            tally.update(duel.tally)
    print(dict(tally))
    assert not faults, "the captured output describes each disagreement"
    assert tally["decided by scores"]


def test_the_queue_goes_by_priority_and_then_arrival(stage, start):
    stage.create(node("small", cpu=3))
    classes = {"a": "low", "b": "low", "c": "low", "d": "high"}
    pods = {
        name: stage.create(pod(name, cpu="1", priorityClassName=f"{priority}-polite"))
        for name, priority in classes.items()
    }
    gated = stage.create(pod("gated", cpu="1", schedulingGates=[{"name": "example.com/wait"}]))
    assert condition(gated, "PodScheduled")["reason"] == "SchedulingGated"
    start()
    assert [bound(stage, pods[name]) for name in "dab"] == ["small"] * 3
    refusal = event(stage, pods["c"], "FailedScheduling")
    assert (refusal["type"], refusal["action"]) == ("Warning", "Scheduling")
    assert refusal["note"].startswith("0/1 nodes are available: 1 Insufficient cpu. ")
    assert stage.api.get("Pod", "gated") == gated


def test_a_nominated_node_is_tried_first(stage, start):
    stage.create(node("better", cpu=64))
    stage.create(node("worse", taints=[taint("aging", "PreferNoSchedule")]))
    nominated, plain = stage.create(pod("nominated")), stage.create(pod("plain"))
    nomination = {"status": {"nominatedNodeName": "worse"}}
    stage.api.patch("Pod", "nominated", nomination, subresource="status")
    start()
    assert (bound(stage, nominated), bound(stage, plain)) == ("worse", "better")


def test_a_preemption_is_told_in_events_and_conditions(stage, start):
    stage.create(node("only", cpu=1))
    victim = stage.create(pod("victim", cpu="1", nodeName="only"))
    start(profiles=[{"schedulerName": "second"}])
    urgent = stage.create(pod("urgent", cpu="1", priorityClassName="high", schedulerName="second"))

    preempted = event(stage, victim, "Preempted")
    assert preempted["note"] == f"Preempted by pod {urgent['metadata']['uid']} on node only"
    assert (preempted["type"], preempted["action"]) == ("Normal", "Preempting")
    assert preempted["related"]["name"] == "urgent"
    target = condition(stage.api.get("Pod", "victim"), "DisruptionTarget")
    assert (target["status"], target["reason"]) == ("True", "PreemptionByScheduler")
    assert target["message"] == "second: preempting to accommodate a higher priority pod"

    stage.remove(victim)
    scheduled = event(stage, urgent, "Scheduled")
    assert scheduled["note"] == "Successfully assigned default/urgent to only"
    assert (scheduled["type"], scheduled["action"]) == ("Normal", "Binding")
    assert {found["reportingController"] for found in (preempted, scheduled)} == {"second"}
    assert scheduled["reportingInstance"].startswith("second-")
    assert condition(stage.api.get("Pod", "urgent"), "PodScheduled")["status"] == "True"


def test_the_lease_is_taken_and_given_up(stage, start):
    stage.create(manifest("coordination.k8s.io/v1", "Lease", "contest", spec={}))
    election = {"leaderElect": True, "resourceName": "contest", "resourceNamespace": "default"}
    scheduler = start(leaderElection=election)
    eventually(lambda: stage.api.get("Lease", "contest")["spec"].get("holderIdentity"))
    spec = stage.api.get("Lease", "contest")["spec"]
    assert re.fullmatch(rf"{re.escape(socket.gethostname())}_[\w-]{{16,}}", spec["holderIdentity"])
    assert (spec["leaseDurationSeconds"], spec["leaseTransitions"]) == (15, 1)
    assert all(re.search(r"\.\d{6}Z$", spec[time]) for time in ("acquireTime", "renewTime"))
    assert scheduler.stop() == 0
    assert not stage.api.get("Lease", "contest")["spec"].get("holderIdentity")
