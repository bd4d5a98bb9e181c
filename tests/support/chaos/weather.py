"""Rules for the proxy."""

import json
import random

from .arena import SEED
from .proxy import Fault

CHANCES = {Fault.DROP: 0.02, Fault.CUT: 0.03, Fault.THROTTLE: 0.04, Fault.SLOW: 0.03}


def storm():
    """Troubles some of all requests and watches. It spares Leases, so that the leader stays."""
    draws = random.Random(SEED)
    weights = [1 - sum(CHANCES.values()), *CHANCES.values()]

    def rule(request):
        return None if request.is_for("leases") else draws.choices([None, *CHANCES], weights)[0]

    return rule


def stalled_watches(*plurals):
    def rule(request):
        return Fault.STALL if request.is_watch and any(map(request.is_for, plurals)) else None

    return rule


def first_writes_stall(otherwise):
    """For each account, the connection that carries its next write to a pod or claim goes dead."""
    stalled = set()

    def rule(request):
        account = request.headers["authorization"]
        if account in stalled or not request.is_write:
            return otherwise(request)
        if not (request.is_for("pods") or request.is_for("nodeclaims")):
            return None
        stalled.add(account)
        return Fault.STALL

    return rule


def shortened_lists(*plurals, keep=0):
    """Informers' lists of these resources are well-formed, but hold only so many items."""

    def edit(request, body):
        if not any(map(request.is_whole_list_of, plurals)):
            return body
        listed = json.loads(body)
        return json.dumps(listed | {"items": listed["items"][:keep]}).encode()

    return edit


def lists_cut_after_an_item(*plurals):
    """Such lists end, with no fault in HTTP, after their first item."""

    def edit(request, body):
        if not any(map(request.is_whole_list_of, plurals)):
            return body
        listed = json.loads(body)
        text = json.dumps({"metadata": listed["metadata"], "items": listed["items"][:1]})
        return text.removesuffix("]}").encode()

    return edit
