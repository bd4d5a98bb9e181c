"""Readers of `tenon plan -o json`."""


def planned_pods(plan):
    """The names of the pods that get a node, without namespaces, sorted."""
    nodes = plan["nodeClaims"] + plan["existingNodes"]
    return sorted(key.split("/")[1] for node in nodes for key in node["pods"])
