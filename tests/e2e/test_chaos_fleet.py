"""The autoscaler and the scheduler under crashes, pauses, outages and a bad network."""

import re
import signal
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import pytest

from support.chaos import weather
from support.chaos.arena import FEW, MANY, ROUNDS, Arena
from support.chaos.proxy import Fault, Proxy
from support.fleet import instances, name_of
from tools.status import is_deleting

WRITES = {"create", "update", "patch", "delete", "deletecollection"}


@pytest.fixture
def enter(start_tenon, tenon_bin, tmp_path):
    """enter(cluster) gives an Arena and a Proxy."""

    def enter_cluster(cluster):
        proxy = cleanup.enter_context(closing(Proxy(cluster)))
        return cleanup.enter_context(
            closing(Arena(cluster, start_tenon, tenon_bin, tmp_path))
        ), proxy

    with ExitStack() as cleanup:
        yield enter_cluster


def fleet(arena):
    return sorted(map(name_of, instances(arena.api)))


def test_kills_during_bursts_replacements_and_drains(cluster, enter):
    arena, _ = enter(cluster)
    running = [arena.start_autoscaler(), arena.start_scheduler()]
    arena.wait(arena.runs)

    def crash(within_seconds):
        arena.pause(within_seconds)
        for process in running:
            process.require_running()
            process.kill()
        running[:] = arena.start_autoscaler(ready=True), arena.start_scheduler()

    def is_draining():
        return any(map(is_deleting, arena.claims())) or arena.has_replaced()

    def trouble(step):
        if step == "burst":
            for _ in range(3):
                crash(0.8)
            return
        arena.wait(lambda: arena.is_disrupting() or (step == "scale-in" and arena.has_shrunk()))
        crash(2)
        arena.wait(is_draining)
        crash(3)

    arena.play(trouble)
    arena.settle()
    assert arena.referee.disruptions > 0
    print(f"{7 * ROUNDS} kills, {len(arena.referee.launches)} launches")


@pytest.mark.long
def test_a_proxy_that_stalls_cuts_and_throttles(cluster, enter):
    arena, proxy = enter(cluster)
    processes = arena.start_autoscaler(True, proxy), arena.start_scheduler(True, proxy)
    arena.wait(arena.runs)
    storm = weather.storm()

    def trouble(step):
        # Each role's shared connection dies silently under a write, and must be given up.
        if step == "burst":
            proxy.rule = weather.first_writes_stall(otherwise=storm)

    arena.play(trouble)
    proxy.heal()
    arena.settle()
    for process in processes:
        process.require_running()
    assert proxy.met[Fault.STALL, "HTTP/2"] == 2 * ROUNDS
    assert {fault for fault, _ in proxy.met} == set(Fault)
    print(f"{proxy.met.total()} faults, {len(arena.referee.launches)} launches")


def test_wrong_lists_cost_no_node(cluster, enter):
    arena, proxy = enter(cluster)
    arena.start_scheduler()
    tenon = arena.start_autoscaler(proxy=proxy)
    arena.scale(3)
    arena.settle()
    before = fleet(arena)

    def restart_behind(edit):
        tenon.kill()
        proxy.edit = edit
        return arena.start_autoscaler(proxy=proxy)

    tenon = restart_behind(weather.lists_cut_after_an_item("pods", "nodes", "nodeclaims"))
    tenon.wait_for_log("not a whole list")
    assert tenon.probe("/readyz") != 200

    # Every node looks empty. tenon condemns them, and then learns better from the server.
    tenon = restart_behind(weather.shortened_lists("pods"))
    tenon.wait_for_log("cannot follow a resource.*which the cache lacks")
    proxy.heal()
    arena.settle()
    assert fleet(arena) == before


def test_a_pod_behind_a_silent_watch_keeps_its_node(cluster, enter):
    arena, proxy = enter(cluster)
    arena.start_scheduler()
    tenon = arena.start_autoscaler(True, proxy)
    arena.scale(3)
    arena.settle()
    before = fleet(arena)

    # The Lease is renewed all along, and nothing says that these watches are dead.
    proxy.rule = weather.stalled_watches("pods", "poddisruptionbudgets")
    arena.protect_all()
    arena.drift()
    tenon.wait_for_log("karpenter.sh/do-not-disrupt")
    assert proxy.met[Fault.STALL, "HTTP/1.1"] > 0
    proxy.heal()
    arena.settle()
    assert fleet(arena) == before


@pytest.mark.long
def test_leaders_paused_past_their_leases_write_nothing(private_cluster, enter):
    cluster = private_cluster(scheduler=False, audit=True)
    arena, _ = enter(cluster)

    def start_both(user):
        kubeconfig = cluster.user_kubeconfig(user, ["system:masters"])
        autoscaler = arena.start_autoscaler(True, kubeconfig=kubeconfig)
        return autoscaler, arena.start_scheduler(True, kubeconfig=kubeconfig)

    def writes_by(user, since=""):
        return [
            f"{event['verb']} {event['requestURI']}"
            for event in cluster.audit_events()
            if event["user"]["username"] == user and event["verb"] in WRITES
            if event["requestReceivedTimestamp"] > since
        ]

    leaders = start_both("leader-0")
    arena.wait(arena.runs)
    for number in range(ROUNDS):
        standbys = start_both(f"leader-{number + 1}")
        arena.scale(MANY)
        arena.pause(1)
        for leader in leaders:
            leader.send_signal(signal.SIGSTOP)
        arena.scale(MANY + 1)
        arena.wait(arena.runs)

        # They wake with a stale cache, overdue timers and work to do.
        arena.scale(FEW)
        woken = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        for leader in leaders:
            leader.send_signal(signal.SIGCONT)
        assert [leader.wait() for leader in leaders] == [1, 1]
        arena.wait(arena.has_shrunk)
        assert writes_by(f"leader-{number}")
        assert writes_by(f"leader-{number}", woken) == []
        leaders = standbys
    arena.settle()


def wait_for_fresh_nodes(arena, process, restores):
    """Until then, the scheduler may bind a pod to a Node that is newer than the backup."""

    def has_listed_nodes_again():
        lines = [line for line in process.log().splitlines() if '"logger":"sim"' not in line]
        news = [line for line in lines if re.search(r'resource(=|":")nodes\b', line)]
        noticed = sum("watch nodes: the server has gone back" in line for line in news)
        return noticed >= restores and "following a resource again" in news[-1]

    arena.wait(has_listed_nodes_again)


@pytest.mark.long
def test_a_restart_a_compaction_and_a_restored_backup(private_cluster, enter):
    cluster = private_cluster(scheduler=False)
    arena, proxy = enter(cluster)
    processes = arena.start_autoscaler(proxy=proxy), arena.start_scheduler(proxy=proxy)
    arena.settle()

    def cut_off():
        proxy.rule = lambda _request: Fault.DROP
        proxy.cut_all()

    for number in range(1, ROUNDS + 1):
        before = fleet(arena)
        cluster.back_up_etcd()
        cut_off()
        arena.scale(MANY)
        arena.wait(lambda: len(arena.api.list("Pod", labelSelector="app=web")) == MANY)
        cluster.restart_api_server()
        cluster.compact_etcd()
        proxy.heal()
        arena.settle()
        for process in processes:
            assert process.log().count("version expired") >= number

        # The simulated cloud lives in etcd, and goes back with it.
        cut_off()
        arena.referee.close()
        cluster.restore_etcd()
        arena.start_referee()
        proxy.heal()
        for process in processes:
            wait_for_fresh_nodes(arena, process, number)
        arena.scale(FEW + 2)
        arena.settle()
        assert set(before) <= set(fleet(arena))
        arena.scale(FEW)
        if number < ROUNDS:
            arena.settle()
