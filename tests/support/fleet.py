"""Steps and look-ups that tests of the autoscaler share."""

from tools.localcluster import ApiError

from .manifests import is_true, running_pods

QUICK = ("--batch-idle-duration", "300ms", "--sim-boot-time", "200ms")
POOL_LABEL = "karpenter.sh/nodepool"
FINALIZER = "karpenter.sh/termination"


def name_of(item):
    return item["metadata"]["name"]


def pool_of(item):
    return item["metadata"]["labels"][POOL_LABEL]


def instances(api):
    """The simulated cloud's records of its machines."""
    return api.list("ConfigMap", labelSelector="tenon.sh/sim-instance")


def events(api, reason, name=None):
    """The Events that tenon, not the scheduler, recorded."""
    selector = f"source=karpenter,reason={reason}"
    if name:
        selector += f",involvedObject.name={name}"
    return api.list("Event", fieldSelector=selector)


def wait_running(tenon, api, app, count):
    def running():
        pods = running_pods(api, app)
        return len(pods) == count and pods

    return tenon.eventually(running, f"{count} running pods of {app}")


def wait_gone(tenon, api, kind, name):
    tenon.eventually(lambda: not api.get(kind, name), f"{kind} {name} to go")


def only_claim(tenon, api):
    tenon.eventually(lambda: any(map(is_true, api.list("NodeClaim"))), "a Ready claim")
    (claim,) = api.list("NodeClaim")
    return name_of(claim), claim["status"]["nodeName"]


def remove_taint(tenon, api, name, key):
    def removed():
        node = api.get("Node", name)
        kept = [taint for taint in node["spec"]["taints"] if taint["key"] != key]
        version = {"resourceVersion": node["metadata"]["resourceVersion"]}
        try:
            return api.patch("Node", name, {"metadata": version, "spec": {"taints": kept}})
        except ApiError as error:
            assert error.code == 409
            return None

    tenon.eventually(removed)
