"""The file reader against what a real API server and its controllers make of manifests."""

import json
import time

from support import manifests
from support.plans import planned_pods
from tools import fields


def test_the_table_of_fields_is_the_servers(cluster):
    assert fields.TABLE.read_text() == fields.render(cluster)


def plan_of(run_tenon, *items):
    text = json.dumps(
        {"apiVersion": "v1", "kind": "List", "items": [manifests.node_pool(), *items]}
    )
    result = run_tenon("plan", "-f", "-", "-o", "json", stdin=text)
    assert result.stderr == ""
    return json.loads(result.stdout)


def test_a_rollout_in_progress_is_counted_once(api, run_tenon):
    for cpu, pods in (("1", 4), ("2", 5)):
        api.apply(manifests.deployment("rolling", 4, cpu=cpu))
        deadline = time.monotonic() + 30
        while len(api.list("ReplicaSet")) < int(cpu) or len(api.list("Pod")) < pods:
            assert time.monotonic() < deadline
            time.sleep(0.1)
    lists = [
        api.request("GET", f"{group}/namespaces/default/{plural}")
        for group, plural in (
            ("/apis/apps/v1", "deployments"),
            ("/apis/apps/v1", "replicasets"),
            ("/api/v1", "pods"),
        )
    ]
    live = [item["metadata"] for item in lists[-1]["items"]]
    names = sorted(item["name"] for item in live if "deletionTimestamp" not in item)
    assert planned_pods(plan_of(run_tenon, *lists)) == names


def test_requests_are_defaulted_as_the_server_defaults_them(api, run_tenon):
    def container(name, **resources):
        return {"name": name, "image": "app", "resources": resources}

    limits = {"limits": {"cpu": "3", "memory": "2Gi"}}
    for spec, cpu, memory in [
        ({"containers": [container("a", **limits)]}, "3", "2Gi"),
        ({"containers": [container("a", **limits, requests={"cpu": "1"})]}, "1", "2Gi"),
        ({"containers": [container("a")], "resources": limits}, "3", "2Gi"),
        ({"containers": [container("a", limits={"cpu": "1"})], "resources": limits}, "1", "2Gi"),
        (
            {
                "containers": [container("a", requests={"cpu": "1", "memory": "1Gi"})],
                "resources": {"requests": {"cpu": "2"}},
            },
            "2",
            "1Gi",
        ),
    ]:
        written = manifests.manifest("v1", "Pod", "a", spec=spec)
        for item in (written, api.create(written, dryRun="All")):
            requested = plan_of(run_tenon, item)["nodeClaims"][0]["requested"]
            assert (requested["cpu"], requested["memory"]) == (cpu, memory), item
