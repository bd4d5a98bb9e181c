"""`plan`, `explain`, `snapshot` and `--catalog` against a real API server."""

import json

import yaml

from support import fleet, manifests
from support.manifests import manifest

SECRET = "hunter2"
PAGE = 500


def populate(api):
    app = manifests.deployment(replicas=2, nodeSelector={"kubernetes.io/arch": "arm64"})
    template = app["spec"]["template"]
    template["metadata"]["annotations"] = {"note": SECRET}
    template["spec"]["containers"][0].update(env=[{"name": "A", "value": SECRET}], args=[SECRET])
    pool = manifests.node_pool()
    pool["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": SECRET}
    node_class = manifests.ec2_node_class(userData=SECRET, kubelet={"maxPods": 200})
    storage = manifest("storage.k8s.io/v1", "StorageClass", "gp3", provisioner="ebs.csi.aws.com")
    storage.update(volumeBindingMode="WaitForFirstConsumer", parameters={"key": SECRET})
    size = {"requests": {"storage": "1Gi"}}
    spec = {"storageClassName": "gp3", "accessModes": ["ReadWriteOnce"], "resources": size}
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    api.apply_all(app, pool, node_class, storage, manifests.daemon_set("agent", cpu="100m"))
    api.create(manifest("v1", "PersistentVolumeClaim", "data", spec=spec))
    api.create(manifests.pod("db", volumes=volumes))
    for i in range(PAGE):
        api.create(manifests.pod(f"p{i}", cpu="10m"))
    return app


def test_looking_at_a_cluster(private_cluster, run_tenon):
    cluster = private_cluster(scheduler=False, audit=True)
    app = populate(cluster.api)
    assert len(cluster.api.list("Pod")) == PAGE + 3
    env = {"KUBECONFIG": str(cluster.user_kubeconfig("viewer", ["system:masters"]))}

    def plan(*args, stdin=""):
        result = json.loads(run_tenon("plan", "-o", "json", *args, stdin=stdin, env=env).stdout)
        del result["solveSeconds"]
        return result

    def pods(result):
        return [pod for claim in result["nodeClaims"] for pod in claim["pods"]]

    live = plan()
    assert len(pods(live)) == PAGE + 3
    for output in ("yaml", "json"):
        snapshot = run_tenon("snapshot", "-o", output, env=env).stdout
        assert SECRET not in snapshot
        assert "managedFields" not in snapshot
        assert plan("-f", "-", stdin=snapshot) == live

    app["spec"]["replicas"] = 5
    assert len(pods(plan("--live", "-f", "-", stdin=yaml.safe_dump(app)))) == PAGE + 6
    arm = manifests.node_pool(requirements=[manifests.requirement("kubernetes.io/arch", "In", "x")])
    assert not plan("--live", "-f", "-", stdin=yaml.safe_dump(arm))["nodeClaims"]
    assert "new node" in run_tenon("explain", "pod", "default/db", env=env).stdout

    events = [e for e in cluster.audit_events() if e["user"].get("username") == "viewer"]
    assert {event["verb"] for event in events} == {"list"}
    assert any("continue=" in event["requestURI"] for event in events)

    cluster.api.delete("CustomResourceDefinition", "kwoknodeclasses.karpenter.kwok.sh")
    cluster.api.delete("CustomResourceDefinition", "nodeclaims.karpenter.sh")
    assert plan() == live

    stranger = cluster.user_kubeconfig("stranger")
    assert "forbidden" in run_tenon("plan", "--kubeconfig", stranger, status=1).stderr
    cluster.stop_api_server()
    assert "cannot read the cluster" in run_tenon("snapshot", env=env, status=1).stderr


def test_the_simulated_cloud_sells_a_catalog_file(api, start_tenon, tmp_path):
    box = {"name": "box", "price": 1, "cpuMilli": 2000, "memoryMiB": 2048, "pods": 10}
    path = tmp_path / "catalog.json"
    path.write_text(json.dumps({"instanceTypes": [box]}))
    tenon = start_tenon("--catalog", str(path), *fleet.QUICK)
    api.apply_all(manifests.ec2_node_class(), manifests.node_pool(), manifests.deployment())
    tenon.eventually(lambda: api.list("Node"))
    assert api.list("Node")[0]["metadata"]["labels"]["node.kubernetes.io/instance-type"] == "box"
