"""MachineHealthChecks, against a management and a workload API server."""

import base64

from support.capi.crds import GROUP, REMEDIATION_GROUP
from support.capi.manifests import NAMESPACE, condition, dig, legacy_condition
from support.manifests import manifest

HEALTHY = "HealthCheckSucceeded"


def name_of(item):
    return item["metadata"]["name"]


def node_of(machine):
    return machine["status"]["nodeRef"]["name"]


def wait_condition(capi, kind, name, kind_of_condition, reason):
    def has_reason(found):
        return condition(found, kind_of_condition).get("reason") == reason

    return capi.wait(kind, name, has_reason, f"{kind} {name} to have the reason {reason}")


def wait_verdict(capi, machine, reason):
    return wait_condition(capi, "Machine", name_of(machine), HEALTHY, reason)


def wait_check(capi, reason):
    return wait_condition(capi, "MachineHealthCheck", "workers", "RemediationAllowed", reason)


def reasons_seen(capi, machine, kind):
    values = capi.history.values("Machine", name_of(machine), lambda m: condition(m, kind))
    return {value["reason"] for value in values if value}


def test_unhealthy_machines_are_replaced_within_the_limit(capi, start_capi):
    start_capi()
    capi.add_cluster()
    capi.add_deployment("workers", 3)
    broken, recovering, sound = capi.wait_machines(3, "workers")
    for machine in (broken, recovering):
        capi.set_node_ready(node_of(machine), "False")
        wait_condition(capi, "Machine", name_of(machine), "NodeReady", "NodeNotReady")
    if capi.generation == "v1beta1":
        limit = {"maxUnhealthy": "40%"}
    else:
        limit = {"remediation": {"triggerIf": {"unhealthyLessThanOrEqualTo": "40%"}}}
    capi.create(capi.build.health_check("workers", **limit))

    for machine in (broken, recovering):
        assert legacy_condition(wait_verdict(capi, machine, "UnhealthyNode"), HEALTHY)["severity"]
    check = wait_check(capi, "TooManyUnhealthy")
    counts = [check["status"][key] for key in ("expectedMachines", "currentHealthy")]
    assert counts == [3, 1]
    assert check["status"]["targets"] == sorted(map(name_of, (broken, recovering, sound)))
    assert check["metadata"]["ownerReferences"][0]["name"] == "main"
    assert not condition(capi.get("Machine", name_of(broken)), "OwnerRemediated")

    capi.set_node_ready(node_of(recovering), "True")
    capi.wait_gone("Machine", name_of(broken))
    capi.wait_machines(3, "workers")
    wait_verdict(capi, recovering, HEALTHY)
    assert not reasons_seen(capi, recovering, "OwnerRemediated")
    assert reasons_seen(capi, sound, HEALTHY) == {HEALTHY}

    capi.workload.api.delete("Node", node_of(sound))
    capi.wait_gone("Machine", name_of(sound))
    assert name_of(recovering) in map(name_of, capi.wait_machines(3, "workers"))


def test_nothing_is_marked_until_the_cluster_can_be_reached(capi, start_capi):
    """The check has a remediation template, whose request comes and goes with the fault."""
    start_capi()
    capi.add_cluster()
    capi.add_deployment("workers", 2)
    broken, exempt = capi.wait_machines(2, "workers")
    version = f"{REMEDIATION_GROUP}/v1"
    template = manifest(version, "RebootTemplate", "reboot", spec={"template": {"spec": {"n": 2}}})
    template["metadata"]["namespace"] = NAMESPACE
    ref = {"apiVersion": version, "kind": "RebootTemplate", "name": "reboot"}
    if capi.generation == "v1beta1":
        remedy = {"remediationTemplate": ref}
    else:
        remedy = {"remediation": {"templateRef": ref}}
    capi.create(template, capi.build.health_check("workers", seconds=3600, **remedy))
    wait_verdict(capi, broken, HEALTHY)
    capi.set_node_ready(node_of(broken), "False")
    capi.wait("MachineHealthCheck", "workers", lambda c: dig(c, "status", "currentHealthy") == 1)

    good = capi.get("Secret", "main-kubeconfig")["data"]
    text = base64.b64decode(good["value"]).decode()
    dead = text.replace(f":{capi.workload.port}", f":{capi.providers.dead_port}")
    value = base64.b64encode(dead.encode()).decode()
    capi.patch("Secret", "main-kubeconfig", {"data": {"value": value}})
    wait_check(capi, "ConnectionDown")
    overdue = capi.build.health_check("workers", seconds=0)["spec"]
    capi.patch("MachineHealthCheck", "workers", {"spec": overdue})
    skip = {f"{GROUP}/skip-remediation": ""}
    capi.patch("Machine", name_of(exempt), {"metadata": {"annotations": skip}})

    def has_seen_both(check):
        seen = condition(check, "RemediationAllowed")["observedGeneration"]
        return seen == 2 and check["status"]["targets"] == [name_of(broken)]

    capi.wait("MachineHealthCheck", "workers", has_seen_both)
    assert condition(capi.get("Machine", name_of(broken)), HEALTHY)["status"] == "True"
    assert not capi.list("Reboot")

    capi.patch("Secret", "main-kubeconfig", {"data": good})
    name = name_of(broken)
    wait_condition(capi, "Machine", name, "ExternallyRemediated", "WaitingForRemediation")
    request = capi.get("Reboot", name)
    assert request["spec"] == {"n": 2}
    assert request["metadata"]["ownerReferences"][0]["uid"] == broken["metadata"]["uid"]

    capi.set_node_ready(node_of(broken), "True")
    wait_verdict(capi, broken, HEALTHY)
    capi.wait_gone("Reboot", name)
    assert not reasons_seen(capi, broken, "OwnerRemediated")
