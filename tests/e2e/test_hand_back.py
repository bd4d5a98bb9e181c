"""tenon stops in mid-launch and mid-drain, and the steps in docs/migrating.md are followed."""

import os
import re
import subprocess
from contextlib import ExitStack, closing

import pytest

from support import manifests as m
from support.fleet import QUICK, events, name_of, pool_of, wait_running
from support.sim import simulate
from support.tenon import ROOT
from tools.karpenter import Kwok, start_karpenter
from tools.localcluster import Ports, eventually

GATE, AGENT = "tenon.sh/steering", "example.com/agent"
HASH = "karpenter.sh/nodepool-hash"

# What Karpenter 1.14.1 stamps on these pools.
HASHES = {
    "default": "12745407319442031341",
    "held": "1248870497984111927",
    "slow": "17815190617028826473",
}


def pool(name, **template):
    small = m.requirement("karpenter.kwok.sh/instance-cpu", "In", "2")
    return m.node_pool(
        name,
        [small],
        m.class_ref(name, "KWOKNodeClass"),
        template=template,
        disruption={"consolidateAfter": "Never"},
    )


def install_pools(api):
    """The nodes of `held` keep a startup taint, and those of `slow` do not join."""
    api.apply_all(
        m.kwok_node_class("default"),
        simulate(m.kwok_node_class("held"), startup_taint_time="Never"),
        simulate(m.kwok_node_class("slow"), never_join="*"),
        pool("default"),
        pool("held", startupTaints=[{"key": AGENT, "effect": "NoSchedule"}]),
        pool("slow"),
    )


def on(pool_name):
    return {"nodeSelector": {"karpenter.sh/nodepool": pool_name}}


def nodes_with(api, key):
    nodes = api.list("Node")
    return [name_of(n) for n in nodes if key in [t["key"] for t in n["spec"].get("taints", [])]]


def nominated(api):
    unbound = api.list("Pod", fieldSelector="spec.nodeName=")
    return [name_of(pod) for pod in unbound if pod["status"].get("nominatedNodeName")]


def released(api):
    return api.list("Pod", labelSelector="tenon.sh/surge-of")


def get_busy(tenon, api):
    """Bring about a gated node, a nomination, a launch without a Node and a surge in a drain."""
    solo = m.deployment("solo", cpu="1500m", **on("default"))
    solo["spec"]["template"]["metadata"]["annotations"] = {"tenon.sh/surge": "true"}
    api.apply_all(solo, m.deployment("gated", **on("held")), m.deployment("late", **on("slow")))

    # No scheduler has this name, so the nomination stands until someone withdraws it.
    api.apply(m.pod("nominee", schedulerName="absent", **on("default")))
    failed = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    api.patch("Pod", "nominee", {"status": {"conditions": [failed]}}, subresource="status")

    (old,) = wait_running(tenon, api, "solo", 1)
    tenon.eventually(lambda: m.is_true(api.get("Pod", name_of(old))), "a Ready pod")
    # The successor cannot start while its ReplicaSet's pods are shut out by a quota.
    quota = m.manifest("v1", "ResourceQuota", "none", spec={"hard": {"pods": "0"}})
    api.apply(quota)
    tenon.eventually(lambda: api.get("ResourceQuota", "none")["status"], "the quota to count")
    api.delete("Node", old["spec"]["nodeName"])

    def busy():
        launched = {pool_of(c) for c in api.list("NodeClaim") if m.is_true(c, "Launched")}
        gated = set(nodes_with(api, GATE)) & set(nodes_with(api, AGENT))
        return released(api) and gated and "nominee" in nominated(api) and "slow" in launched

    tenon.eventually(busy)
    return old["spec"]["nodeName"]


def add_failed_claim(api):
    """One that tenon had given up, and not yet deleted."""
    api.create(m.node_claim("failed", nodeClassRef=m.class_ref("default", "KWOKNodeClass")))
    failed = {"type": "Launched", "status": "False", "reason": "InsufficientCapacityError"}
    failed |= {"message": "", "lastTransitionTime": "2025-01-01T00:00:00Z"}
    api.patch("NodeClaim", "failed", {"status": {"conditions": [failed]}}, subresource="status")


def follow_documented_steps(cluster):
    section = (ROOT / "docs/migrating.md").read_text().partition("## 5. Hand back")[2]
    script = re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1]
    path = f"{cluster.programs['kubectl'].parent}:{os.environ['PATH']}"
    env = {"PATH": path, "KUBECONFIG": str(cluster.kubeconfig), "HOME": str(cluster.folder)}
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], env=env, check=True, timeout=120)


def assert_hashes_are_karpenters(api):
    pools = [(name_of(item), item) for item in api.list("NodePool")]
    for name, item in pools + [(pool_of(claim), claim) for claim in api.list("NodeClaim")]:
        annotations = item["metadata"]["annotations"]
        assert (annotations[HASH], annotations[f"{HASH}-version"]) == (HASHES[name], "v3")
        assert not m.condition(item, "Drifted")


@pytest.mark.parametrize("signal", ["SIGTERM", "SIGKILL"])
def test_nothing_is_left_that_karpenter_would_trip_on(cluster, api, start_tenon, signal):
    tenon = start_tenon(*QUICK)
    install_pools(api)
    draining = get_busy(tenon, api)

    if signal == "SIGTERM":
        assert tenon.stop() == 0
        tenon.wait()
        assert not api.get("Lease", "karpenter-leader-election")["spec"].get("holderIdentity")
        assert (nodes_with(api, GATE), nominated(api)) == ([], [])
    else:
        tenon.kill()
        add_failed_claim(api)
        assert nodes_with(api, GATE)
        assert nominated(api)
    follow_documented_steps(cluster)

    assert (nodes_with(api, GATE), nominated(api)) == ([], [])
    assert nodes_with(api, AGENT), "another's taint went too"
    assert not api.get("NodeClaim", "failed")
    assert_hashes_are_karpenters(api)

    # The drain stays as Karpenter's own would be, and takes the released pod with it.
    assert nodes_with(api, "karpenter.sh/disrupted") == [draining]
    assert m.is_deleting(api.get("Node", draining))
    assert [pod["spec"]["nodeName"] for pod in released(api)] == [draining]


@pytest.mark.skipif(not os.environ.get("TENON_KARPENTER"), reason="TENON_KARPENTER is not set")
def test_there_and_back_with_a_real_karpenter(cluster, api, start_tenon, tmp_path):
    with ExitStack() as cleanup:
        ports = cleanup.enter_context(closing(Ports()))
        cleanup.enter_context(closing(Kwok(api)))

        def start():
            binary, log_path = os.environ["TENON_KARPENTER"], tmp_path / "karpenter.log"
            karpenter = start_karpenter(binary, cluster, ports, log_path)
            cleanup.callback(karpenter.kill)
            return karpenter

        def wait(check, what):
            return eventually(check, what, 180)

        def ready_claims():
            claims = api.list("NodeClaim")
            return {name_of(c) for c in claims if m.is_true(c) and not m.is_deleting(c)}

        def scale_web(count):
            api.apply(m.deployment("web", count, cpu="1500m", **on("default")))
            wait(lambda: len(m.running_pods(api, "web")) == count, f"{count} pods of web")

        karpenter = start()
        install_pools(api)
        scale_web(2)
        wait(lambda: len(ready_claims()) == 2, "Karpenter's nodes")
        settled = ready_claims()
        assert_hashes_are_karpenters(api)

        tenon = start_tenon(*QUICK)
        assert "starting controllers" not in tenon.log()
        karpenter.stop()
        scale_web(3)
        draining = get_busy(tenon, api)
        assert events(api, "HashNotReproduced") == []
        tenon.kill()
        assert settled < ready_claims()
        settled = ready_claims()
        follow_documented_steps(cluster)

        start()
        api.delete("ResourceQuota", "none")
        wait(lambda: not api.get("Node", draining), "Karpenter to finish the drain")
        assert released(api) == []
        for node in nodes_with(api, AGENT):
            api.patch("Node", node, {"spec": {"taints": []}})
        scale_web(4)
        wait(lambda: m.running_pods(api, "gated") and m.running_pods(api, "solo"), "the others")
        assert settled < ready_claims()
        assert_hashes_are_karpenters(api)
