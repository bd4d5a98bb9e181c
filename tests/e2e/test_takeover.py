"""tenon takes over an AWS cluster that Karpenter left with claims in every phase."""

from itertools import count

from support import manifests as m
from support.aws import legacy as k
from support.aws.cloud import provider_id
from support.fleet import events, name_of, wait_gone
from support.kubelet import now

LEASE = "karpenter-leader-election"
STARTING = ["unlaunched", "launched", "unrecorded", "registered"]
SETTLED = ["settled", "condemned", "recovered"]
LEAVING = ["drifted", "draining", "terminating"]


def build_cluster(api, aws):
    karpenter = k.Legacy(api, aws)
    initialized = SETTLED + LEAVING
    for name in STARTING + initialized:
        stamp = k.POOL_STAMP | ({k.POOL_HASH: "1"} if name == "drifted" else {})
        karpenter.create(name, "m5.large" if name == "unlaunched" else "c5.large", stamp)
    # Only the claims tell the instance of `launched` from that of `unrecorded`, which is younger.
    for name in STARTING[1:] + initialized:
        karpenter.run_instance(name)
    for name in ["launched", "registered", *initialized]:
        karpenter.record(name)
    for name in ["unrecorded", "registered", *initialized]:
        karpenter.boot(name)
    for name in ["registered", *initialized]:
        karpenter.register(name)
    for name in initialized:
        karpenter.initialize(name)
    for name in [*SETTLED, "draining"]:
        api.create(m.pod(name, cpu="100m", nodeName=karpenter.node(name)))

    karpenter.condemn("condemned")
    karpenter.mark("drifted", "Drifted", reason="NodePoolDrifted")
    karpenter.mark("recovered", "Drifted", reason="AMIDrift")
    keep = {"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}}
    api.patch("Node", karpenter.node("recovered"), keep)
    karpenter.delete("draining")
    karpenter.mark("draining", "Drained", "Unknown", "Draining")
    karpenter.delete("terminating")
    for step in ("Drained", "VolumesDetached", "InstanceTerminating"):
        karpenter.mark("terminating", step)
    ending = karpenter.instances["terminating"]["InstanceId"]
    aws.boto("ec2", "terminate_instances", InstanceIds=[ending])
    return karpenter


def version_of(api, kind):
    return api.request("GET", api.resource(kind).path())["metadata"]["resourceVersion"]


def changes(api, kind, since):
    return [item for _, item in api.watch(kind, seconds=1, resourceVersion=since)]


def stamps(item):
    annotations = item["metadata"]["annotations"]
    return {key: annotations.get(key) for key in k.POOL_STAMP | k.CLASS_STAMP if key in annotations}


def test_no_settled_node_drifts_or_is_replaced(api, aws, kubelets, start_on_aws):
    karpenter = build_cluster(api, aws)
    spec = {"holderIdentity": "karpenter-0", "leaseDurationSeconds": 600, "renewTime": now("%S.%f")}
    lease = m.manifest("coordination.k8s.io/v1", "Lease", LEASE, spec=spec)
    lease["metadata"]["namespace"] = "kube-system"
    api.apply(lease)
    since = {kind: version_of(api, kind) for kind in ("NodeClaim", "EC2NodeClass")}

    election = ("--disable-leader-election=false", "--leader-election-namespace", "kube-system")
    tenon = start_on_aws(*election, "--cluster-ca-bundle", k.CA_BUNDLE)
    assert changes(api, "NodeClaim", since["NodeClaim"]) == []
    assert aws.calls("CreateFleet") == []
    released = {"holderIdentity": "", "leaseDurationSeconds": 1}
    api.patch("Lease", LEASE, {"spec": released}, "kube-system")

    def claim(name):
        return api.get("NodeClaim", name)

    tenon.eventually(lambda: m.is_true(claim("unrecorded"), "Launched"), "the instance's adoption")
    karpenter.boot("launched")
    tenon.eventually(lambda: all(m.is_true(claim(name)) for name in STARTING), "Ready claims")
    for name in LEAVING:
        wait_gone(tenon, api, "NodeClaim", name)

    pokes = count()

    # This condition goes only once the image, subnet and groups have all been found to agree.
    def cleared():
        api.patch("NodeClaim", "recovered", {"metadata": {"labels": {"poke": str(next(pokes))}}})
        return not m.condition(claim("recovered"), "Drifted")

    tenon.eventually(cleared)
    assert not api.get("Node", karpenter.node("condemned"))["spec"].get("taints")
    assert not m.condition(claim("condemned"), "DisruptionReason")
    assert sorted(map(name_of, api.list("Pod", "default"))) == sorted(SETTLED)

    kept = {name_of(item): item for item in api.list("NodeClaim")}
    assert sorted(kept) == sorted(STARTING + SETTLED)
    for name, item in kept.items():
        assert stamps(item) == k.POOL_STAMP | k.CLASS_STAMP
        if name != "unlaunched":
            assert item["status"]["providerID"] == provider_id(karpenter.instances[name])
    assert len(aws.calls("CreateFleet")) == 1
    running = {provider_id(instance): instance for instance in aws.instances()}
    assert set(running) == {item["status"]["providerID"] for item in kept.values()}
    assert aws.profiles() == {k.PROFILE}
    assert all(i["IamInstanceProfile"]["Arn"].endswith(k.PROFILE) for i in running.values())

    for item in changes(api, "NodeClaim", since["NodeClaim"]):
        if name_of(item) not in LEAVING:
            assert not m.is_deleting(item)
            assert name_of(item) == "recovered" or not m.condition(item, "Drifted")
    for item in changes(api, "EC2NodeClass", since["EC2NodeClass"]):
        assert m.is_true(item)
        assert (stamps(item), item["status"]["instanceProfile"]) == (k.CLASS_STAMP, k.PROFILE)
    assert stamps(api.get("NodePool", "default")) == k.POOL_STAMP
    assert events(api, "HashNotReproduced") == []
