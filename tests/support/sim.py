"""Steers the simulated cloud, and waits for what it does."""

from support.manifests import is_true


def simulate(manifest, **settings):
    """simulate(node_class, never_join="*") adds the annotation tenon.sh/sim-never-join."""
    annotations = manifest["metadata"].setdefault("annotations", {})
    for name, value in settings.items():
        annotations["tenon.sh/sim-" + name.replace("_", "-")] = value
    return manifest


def ready_claims(api):
    return [claim for claim in api.list("NodeClaim") if is_true(claim)]


def wait_for_ready_pod(tenon, api, name):
    """Returns the pod and its Node."""

    def ready_pod():
        pod = api.get("Pod", name)
        return is_true(pod) and pod

    pod = tenon.eventually(ready_pod, f"pod {name} to be Ready")
    return pod, api.get("Node", pod["spec"]["nodeName"])
