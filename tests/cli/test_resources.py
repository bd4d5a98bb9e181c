"""What pods and DaemonSets take from a node."""

import pytest

from support.manifests import daemon_set, deployment, ec2_node_class, manifest, pod, requirement
from support.scheduling import (
    ARCH,
    FAMILY,
    TYPE,
    ZONE,
    A,
    B,
    container,
    needs,
    node,
    one_of,
    pool,
    taint,
)

GPU = "nvidia.com/gpu"


def cpu(amount, name="main", **fields):
    return container(name, {"cpu": amount}, **fields)


def asking(**resources):
    return {"containers": [container(limits=resources)]}


def port(number, **fields):
    return {"containers": [cpu("100m", ports=[{"containerPort": 80, "hostPort": number} | fields])]}


SIDECAR = cpu("1", "sidecar", restartPolicy="Always")


@pytest.mark.parametrize(
    ("spec", "total"),
    [
        ({"containers": [cpu("1"), cpu("2", "second")]}, "3"),
        ({"initContainers": [cpu("3", "a"), cpu("2", "b")]}, "3"),
        ({"initContainers": [SIDECAR]}, "2"),
        ({"initContainers": [SIDECAR, cpu("3", "after")]}, "4"),
        ({"initContainers": [cpu("3", "before"), SIDECAR]}, "3"),
        ({"overhead": {"cpu": "250m"}}, "1250m"),
        ({"resources": {"requests": {"cpu": "5"}}, "overhead": {"cpu": "1"}}, "6"),
        ({"resources": {"limits": {"cpu": "5"}}, "containers": [container()]}, "5"),
        (asking(cpu="3"), "3"),
        ({"containers": [cpu("1", limits={"cpu": "8"})]}, "1"),
    ],
)
def test_effective_request(solve, spec, total):
    assert solve(pool(), pod("a", **spec)).claim["requested"]["cpu"] == total


def test_ephemeral_storage_follows_the_root_volume(solve):
    big = pod("a", **asking(**{"ephemeral-storage": "100Gi"}))
    assert "it needs 100Gi ephemeral-storage" in solve(pool(), big).reason
    disk = [{"deviceName": "/dev/xvdb", "ebs": {"volumeSize": "200Gi"}}]
    assert solve(pool(), ec2_node_class(blockDeviceMappings=disk), big).types == ["c5.large"]


def test_huge_pages_are_found_on_existing_nodes_alone(solve):
    host = node("n1")
    host["status"]["allocatable"]["hugepages-2Mi"] = "1Gi"
    web = deployment(replicas=2, **asking(**{"hugepages-2Mi": "1Gi", "memory": "1Gi"}))
    plan = solve(pool(), host, web)
    assert list(plan.node_of.values()) == ["n1"]
    assert "it needs 1Gi hugepages-2Mi" in plan.reason
    assert "1 existing node: not enough hugepages-2Mi" in plan.reason


def test_only_gpu_pods_pay_for_gpus(solve):
    mixed = pool(one_of(FAMILY, "c5", "g4dn"))
    plan = solve(mixed, deployment(replicas=2, **asking(**{GPU: 1})), pod("plain", cpu="7"))
    assert plan.pods_by("instanceType", "web").total() == 2
    assert all(name.startswith("g4dn") for name in plan.pods_by("instanceType", "web"))
    assert solve(mixed, pod("plain")).types == ["c5.large"]
    assert solve(mixed, pod("a", **asking(**{GPU: 3}))).types == ["g4dn.12xlarge"]


def test_pod_slots_run_out(solve):
    tiny = deployment(replicas=25, cpu="1m", memory="1Mi")
    plan = solve(pool(), ec2_node_class(kubelet={"maxPods": 11}), daemon_set("d", cpu="1m"), tiny)
    assert plan.types == ["c5.large"] * 3
    assert max(len(claim["pods"]) for claim in plan.claims) <= 10


@pytest.mark.parametrize(
    ("first", "second", "nodes"),
    [
        (port(80), port(80), 2),
        (port(80), port(81), 1),
        (port(80), port(80, protocol="UDP"), 1),
        (port(80, hostIP="10.0.0.1"), port(80, hostIP="0.0.0.0"), 2),
        (port(80), {"hostNetwork": True, **port(0)}, 2),
    ],
)
def test_host_ports(solve, first, second, nodes):
    assert len(solve(pool(), pod("a", **first), pod("b", **second)).claims) == nodes


def test_one_host_port_serves_two_addresses_of_an_existing_node(solve):
    pods = [pod(f"p{i}", **port(80, hostIP=f"10.0.0.{i}")) for i in (1, 2)]
    assert len(solve(pool(), node("n1"), *pods).node_of) == 2


def test_a_daemons_host_port_rules_out_its_nodes(solve):
    both = pool(one_of(FAMILY, "c5", "c6g"))
    on_arm = daemon_set("proxy", nodeSelector={ARCH: "arm64"}, **port(80))
    claim = solve(both, on_arm, pod("a", **port(80))).claim
    assert {name[:3] for name in [claim["instanceType"], *claim["alternatives"]]} == {"c5."}
    reason = solve(both, daemon_set("proxy", **port(80)), pod("a", **port(80))).reason
    assert reason == "pool default: host port 80 is taken by DaemonSet default/proxy"


def test_daemon_overhead_goes_by_instance_type(solve):
    heavy = daemon_set("heavy", cpu="1500m", nodeSelector={TYPE: "c6g.large"})
    claim = solve(pool(one_of(TYPE, "c5.large", "c6g.large")), heavy, pod("a")).claim
    assert (claim["instanceType"], claim["alternatives"]) == ("c5.large", [])
    assert claim["requested"]["cpu"] == "1"


def test_daemon_overhead_goes_by_zone(solve):
    heavy = daemon_set("heavy", nodeSelector={ZONE: A})
    claim = solve(pool(one_of(ZONE, A, B)), heavy, pod("a")).claim
    assert (claim["instanceType"], claim["zone"]) == ("c5.large", B)


@pytest.mark.parametrize(
    ("template", "daemon", "counts"),
    [
        ({"taints": [taint("x")]}, {}, False),
        ({"taints": [taint("x")]}, {"tolerations": [{"operator": "Exists"}]}, True),
        ({"taints": [taint("x", "PreferNoSchedule")]}, {}, True),
        ({"startupTaints": [taint("x")]}, {}, True),
        ({}, {"nodeSelector": {"karpenter.sh/initialized": "true"}}, True),
        ({}, {"nodeSelector": {"karpenter.sh/nodepool": "other"}}, False),
        ({}, {"affinity": needs([one_of(ARCH, "arm64")], [one_of(ARCH, "amd64")])}, True),
        ({}, {"affinity": needs([requirement("compute", "NotIn", "fargate")])}, True),
    ],
)
def test_which_daemons_count(solve, template, daemon, counts):
    app = pod("a", tolerations=[{"operator": "Exists"}])
    plan = solve(pool(template=template), daemon_set("d", **daemon), app)
    assert plan.types == ["c5.xlarge" if counts else "c5.large"]


@pytest.mark.parametrize("teams", [one_of("team", "a", "b"), requirement("team", "Exists")])
@pytest.mark.parametrize(
    ("selector", "total"), [({"team": "a"}, "2"), ({"team": "b"}, "1"), ({}, "1")]
)
def test_a_daemon_counts_only_for_its_value_of_a_custom_label(solve, teams, selector, total):
    agent = daemon_set("agent", nodeSelector={"team": "a"})
    claim = solve(pool(teams), agent, pod("a", nodeSelector=selector)).claim
    assert claim["requested"]["cpu"] == total
    assert claim["instanceType"] == {"1": "c5.large", "2": "c5.xlarge"}[total]


def test_an_existing_node_keeps_room_for_a_daemon_that_has_yet_to_start(solve):
    plan = solve(pool(), node("n1", cpu=4), daemon_set("d"), deployment(replicas=4))
    assert len(plan.node_of) == 3


def test_a_runtime_class_adds_overhead(solve):
    kata = manifest(
        "node.k8s.io/v1", "RuntimeClass", "kata", handler="kata", overhead={"podFixed": {"cpu": 1}}
    )
    assert solve(pool(), kata, pod("a", runtimeClassName="kata")).types == ["c5.xlarge"]
