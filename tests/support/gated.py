"""NodeOverlays and CapacityBuffers."""

from support.manifests import manifest, pod_spec

GATES = ("--feature-gates", "NodeOverlay=true,CapacityBuffer=true")
FUSE = "example.com/fuse"


def overlay(name, *requirements, **spec):
    spec = {"requirements": list(requirements), **spec}
    return manifest("karpenter.sh/v1alpha1", "NodeOverlay", name, spec=spec)


def asking(item, resource, amount):
    """Adds an extended resource to a pod or a workload."""
    spec = item["spec"].get("template", item)["spec"]
    resources = spec["containers"][0]["resources"]
    resources["requests"][resource] = amount
    resources["limits"] = {resource: amount}
    return item


def template(name="shape", **spec):
    """Its pods carry the label app=NAME."""
    body = {"metadata": {"labels": {"app": name}}, "spec": pod_spec(**spec)}
    return manifest("v1", "PodTemplate", name, template=body)


def buffer(name="spare", of=None, **spec):
    """`of` is a workload or PodTemplate; by default the PodTemplate `shape`."""
    kind, target = (of["kind"], of["metadata"]["name"]) if of else ("PodTemplate", "shape")
    if kind == "PodTemplate":
        spec = {"podTemplateRef": {"name": target}, **spec}
    else:
        spec = {"scalableRef": {"apiGroup": "apps", "kind": kind, "name": target}, **spec}
    return manifest("autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", name, spec=spec)
