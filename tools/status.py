"""Readers of what the cluster says about an object."""

from tools.localcluster import Object


def condition(item: Object, condition_type: str) -> Object:
    """The object's status condition of that type, or {}."""
    conditions = item.get("status", {}).get("conditions", [])
    return next((found for found in conditions if found["type"] == condition_type), {})


def is_true(item: Object, condition_type: str = "Ready") -> bool:
    return condition(item, condition_type).get("status") == "True"


def is_deleting(item: Object) -> bool:
    return "deletionTimestamp" in item["metadata"]


def is_disrupted(claim: Object) -> bool:
    return is_deleting(claim) or is_true(claim, "DisruptionReason")
