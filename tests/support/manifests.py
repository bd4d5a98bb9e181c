"""Builders of small valid manifests, and readers of what the cluster made of them."""

from tools.status import condition as condition
from tools.status import is_deleting
from tools.status import is_true as is_true

AWS_GROUP = "karpenter.k8s.aws"
KWOK_GROUP = "karpenter.kwok.sh"


def manifest(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def requirement(key, operator, *values, **fields):
    return {"key": key, "operator": operator, "values": list(values), **fields}


def class_ref(name="default", kind="EC2NodeClass"):
    group = {"EC2NodeClass": AWS_GROUP, "KWOKNodeClass": KWOK_GROUP}[kind]
    return {"group": group, "kind": kind, "name": name}


def node_pool(name="default", requirements=(), node_class=None, labels=None, template=None, **spec):
    """`template` adds to spec.template.spec (taints, ...), keywords to spec (limits, ...)."""
    claim = {"nodeClassRef": node_class or class_ref(), "requirements": list(requirements)}
    body = {"spec": claim | (template or {})}
    if labels:
        body["metadata"] = {"labels": labels}
    return manifest("karpenter.sh/v1", "NodePool", name, spec={"template": body, **spec})


def node_claim(name, requirements=(), **spec):
    spec = {"nodeClassRef": class_ref(), "requirements": list(requirements), **spec}
    return manifest("karpenter.sh/v1", "NodeClaim", name, spec=spec)


def ec2_node_class(name="default", **spec):
    defaults = {
        "role": "node",
        "amiSelectorTerms": [{"alias": "bottlerocket@latest"}],
        "subnetSelectorTerms": [{"tags": {"cluster": "test"}}],
        "securityGroupSelectorTerms": [{"tags": {"cluster": "test"}}],
    }
    return manifest(f"{AWS_GROUP}/v1", "EC2NodeClass", name, spec=defaults | spec)


def kwok_node_class(name="default", **spec):
    return manifest(f"{KWOK_GROUP}/v1alpha1", "KWOKNodeClass", name, spec=spec)


def pod_spec(cpu="1", memory="256Mi", **fields):
    """Keywords add to the pod's spec: nodeSelector, tolerations, ..."""
    resources = {"requests": {"cpu": cpu, "memory": memory}}
    container = {"name": "main", "image": "registry.k8s.io/pause:3.10", "resources": resources}
    return {"containers": [container], "terminationGracePeriodSeconds": 1, **fields}


def pod(name, **spec):
    return manifest("v1", "Pod", name, spec=pod_spec(**spec))


def _workload(kind, name, spec, **fields):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod_spec(**spec)}
    body = {"selector": {"matchLabels": labels}, "template": template, **fields}
    return manifest("apps/v1", kind, name, spec=body)


def deployment(name="web", replicas=1, **spec):
    """Its pods carry the label app=NAME. Keywords go to `pod_spec`."""
    return _workload("Deployment", name, spec, replicas=replicas)


def daemon_set(name, **spec):
    return _workload("DaemonSet", name, spec)


def disruption_budget(app, **spec):
    spec = {"selector": {"matchLabels": {"app": app}}, **spec}
    return manifest("policy/v1", "PodDisruptionBudget", app, spec=spec)


def running_pods(api, app):
    """The Running pods labelled app=APP that are not being deleted."""
    pods = api.list("Pod", labelSelector=f"app={app}", fieldSelector="status.phase=Running")
    return [found for found in pods if not is_deleting(found)]
