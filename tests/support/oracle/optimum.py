"""The cheapest way to hold a few pods on new nodes, by trying every partition."""

import math
from functools import cache

from support.oracle import machines, rules


def optimum(cluster, names):
    """Exact if the pods have no rule that spans nodes, and the pools no limits or minValues."""
    nodes = sorted(machines.all_launches(cluster.pools), key=machines.price)

    @cache
    def holders(pods):
        if not pods:
            return nodes
        return [
            node
            for node in holders(pods[:-1])
            if not rules.local_objection(pods[-1], node, [*cluster.daemons_on(node), *pods[:-1]])
        ]

    def cheapest(parts, rest):
        if not all(holders(part) for part in parts):
            return math.inf
        if not rest:
            return sum(machines.price(holders(part)[0]) for part in parts)
        return min(
            cheapest([*parts[:at], (*part, rest[0]), *parts[at + 1 :]], rest[1:])
            for at, part in enumerate([*parts, ()])
        )

    return cheapest([], [cluster.pending[name] for name in names])
