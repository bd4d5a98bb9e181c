"""Turns a plan into the NodeClaims that carrying it out would make."""

from support.manifests import class_ref
from support.oracle.generate import named, ready_node
from support.oracle.machines import POOL, RACK
from support.oracle.rules import HOSTNAME, objection


def _claims(plan, launched):
    """Claims that have no machine yet or, if `launched`, one that has no Node yet."""
    claims = []
    for claim in plan.claims:
        node = plan.preferred(claim)
        template = plan.cluster.pools[claim["nodePool"]]["spec"]["template"]
        labels = template.get("metadata", {}).get("labels", {})
        labels = labels | {key: node.labels[key] for key in (POOL, RACK) if key in node.labels}
        status = {}
        if launched:
            labels = {key: value for key, value in node.labels.items() if key != HOSTNAME}
            status = ready_node(node.name, labels, [], node.allocatable)["status"]
            status |= {"providerID": f"aws:///{node.name}", "conditions": []}
        metadata = {"labels": labels, "annotations": {"tenon.sh/seats": claim["seats"]}}
        spec = {
            "nodeClassRef": class_ref(),
            "requirements": claim["requirements"],
            "taints": node.taints,
        }
        claims.append(
            named("karpenter.sh/v1", "NodeClaim", node.name, metadata, spec=spec, status=status)
        )
    return claims


def _bound_at_once(plan):
    """The pods planned for existing nodes that the scheduler would accept straight away."""
    nodes = list(plan.cluster.nodes.values())
    bound = plan.cluster.residents(nodes)
    accepted = {}
    for pod, node in plan.placements(plan.nodes()):
        if node in nodes and not objection(pod, node, bound, nodes):
            bound.append((pod, node))
            accepted[pod.name] = pod.manifest | {"spec": pod.spec | {"nodeName": node.name}}
    return accepted


def in_flight(plan, launched):
    """The cluster a moment after the plan, less the pods that it left out."""
    pending = {name: pod.manifest for name, pod in plan.cluster.pending.items()}
    others = [item for item in plan.cluster.objects if item not in pending.values()]
    for entry in plan.report["unschedulable"]:
        del pending[entry["pod"]]
    return [*others, *(pending | _bound_at_once(plan)).values(), *_claims(plan, launched)]
