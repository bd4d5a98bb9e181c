"""Checks the JSON of `tenon plan` against a cluster. A fault raises AssertionError."""

import random
from collections import Counter

from pytest import approx

from support.oracle import machines, rules
from support.oracle.machines import CAPACITY_TYPE, TYPE, TYPES, ZONE

ORDER_TRIES = 40
STEPS_PER_TRY = 300


class Plan:
    def __init__(self, cluster, report):
        self.cluster = cluster
        self.report = report
        self.claims = report["nodeClaims"]
        self.launches = {
            claim["name"]: machines.launches(
                claim["name"], cluster.pools[claim["nodePool"]], claim["requirements"]
            )
            for claim in self.claims
        }

    def preferred(self, claim):
        wanted = {
            TYPE: claim["instanceType"],
            ZONE: claim["zone"],
            CAPACITY_TYPE: claim["capacityType"],
        }
        found = [n for n in self.launches[claim["name"]] if wanted.items() <= n.labels.items()]
        assert found, f"requirements: {claim['name']} may not launch as planned"
        return found[0]

    def nodes(self, rng=None):
        """The cluster's nodes once each claim has launched as preferred, or else at random."""
        return list(self.cluster.nodes.values()) + [
            rng.choice(self.launches[claim["name"]]) if rng else self.preferred(claim)
            for claim in self.claims
        ]

    def placements(self, nodes):
        by_name = {node.name: node for node in nodes}
        return [
            (self.cluster.pending[name], by_name[entry["name"]])
            for entry in self.report["existingNodes"] + self.claims
            for name in entry["pods"]
        ]


def _entangled_sets(placements):
    """Splits placements into sets whose orders of binding have no bearing on each other."""

    def depends(pod, other):
        return any(pod.means(rule, other) for rule in pod.spreads + pod.attractions)

    sets = []
    for pod, node in placements:
        near = [s for s in sets if any(depends(pod, p) or depends(p, pod) for p, _ in s)]
        sets = [s for s in sets if s not in near]
        sets.append([(pod, node), *(placement for s in near for placement in s)])
    return sets


def _search_order(waiting, bound, nodes):
    """Depth first, in several short tries that share their dead ends."""
    dead_ends = set()
    rng = random.Random(0)

    def extend(order, rest):
        nonlocal steps
        if not any(pod.spreads or pod.attractions for pod, _ in rest):
            return order + rest
        state = frozenset(Counter((str(p.labels), id(n)) for p, n in rest).items())
        if state in dead_ends:
            return None
        steps -= 1
        for at, (pod, node) in enumerate(rest):
            if not rules.order_objection(pod, node, bound + order, nodes):
                found = extend([*order, rest[at]], rest[:at] + rest[at + 1 :])
                if found or steps < 0:
                    return found
        dead_ends.add(state)
        return None

    for _ in range(ORDER_TRIES):
        steps = STEPS_PER_TRY
        # Pods that only get counted are most often harmless at the end.
        found = extend([], sorted(waiting, key=lambda p: not (p[0].spreads or p[0].attractions)))
        if found or steps >= 0:
            return found
        waiting = rng.sample(waiting, len(waiting))
    return None


def counts_daemons_widely(pod, cluster):
    """tenon leaves planned nodes' DaemonSet pods out of a spread over zones and the like."""
    wide = [spread for spread in pod.spreads if spread["topologyKey"] != rules.HOSTNAME]
    return any(pod.means(spread, daemon) for spread in wide for daemon in cluster.daemons)


def binding_order(plan, nodes):
    """An order in which the scheduler would accept each (pod, node), with all nodes present."""
    residents = plan.cluster.residents(nodes)
    placements = plan.placements(nodes)
    for at, (pod, node) in enumerate(placements):
        others = residents + placements[:at]
        why = rules.local_objection(pod, node, [p for p, there in others if there is node])
        assert not why, f"{why}: {pod.name} on {node.labels}"
        assert not rules.repelled(pod, node, others), f"anti-affinity: {pod.name} on {node.labels}"
    order = []
    for waiting in _entangled_sets(placements):
        found = _search_order(waiting, residents, nodes)
        if not found and any(counts_daemons_widely(pod, plan.cluster) for pod, _ in waiting):
            continue
        assert found, f"no order of binding: {[(p.name, n.name) for p, n in waiting]}"
        order += found
    return order


def _check_accounts(plan):
    report = plan.report
    listed = [pod for entry in plan.claims + report["existingNodes"] for pod in entry["pods"]]
    listed += [entry["pod"] for entry in report["unschedulable"]]
    assert sorted(listed) == sorted(plan.cluster.pending), "accounts: each pod is listed once"
    assert all(entry["reason"] for entry in report["unschedulable"]), "accounts: no reason"
    cost = report["cost"]
    assert cost["launch"] == approx(sum(c["price"] for c in plan.claims)), "price: the sum"
    assert 0 <= cost["lowerBound"] <= cost["launch"] + 1e-8, "bound: above the plan"


def _check_claim(plan, claim):
    name = claim["name"]
    nodes = plan.launches[name]
    pods = [plan.cluster.pending[pod] for pod in claim["pods"]]
    assert pods, f"empty: {name}"
    types = {node.labels[TYPE] for node in nodes}
    assert types == {claim["instanceType"], *claim["alternatives"]}, f"alternatives: {name}"
    for item in machines.pool_requirements(plan.cluster.pools[claim["nodePool"]]):
        assert all(rules.meets(n.labels, [item]) for n in nodes), f"pool: {name} breaks {item}"
        values = {node.labels.get(item["key"]) for node in nodes}
        assert len(values) >= item.get("minValues", 0), f"minValues: {name}"
    for node in nodes:
        everyone = plan.cluster.daemons_on(node) + pods
        for pod in pods:
            why = rules.local_objection(pod, node, [p for p in everyone if p is not pod])
            assert not why, f"{why}: {pod.name} on the alternative {node.labels}"
    least = machines.price(plan.preferred(claim))
    # Spot is priced over several offerings, none dearer than 1.5 times the cheapest.
    most = least * (1.5 if claim["capacityType"] == "spot" else 1)
    assert least - 1e-8 <= claim["price"] <= most + 1e-8, f"price: {name}"


def _limits_left(plan, pool):
    """What is left under the pool's limits if each claim launches as its largest type."""
    left = {name: int(limit) for name, limit in pool["spec"].get("limits", {}).items()}
    possible = [[node] for node in plan.cluster.nodes.values()] + list(plan.launches.values())
    for nodes in possible:
        if nodes[0].labels.get(machines.POOL) == pool["metadata"]["name"]:
            charge = {"nodes": 1, "cpu": max(TYPES[node.labels[TYPE]].cpus for node in nodes)}
            left = {name: left[name] - charge[name] for name in left}
    return left


def _check_limits(plan):
    for name in {claim["nodePool"] for claim in plan.claims}:
        left = _limits_left(plan, plan.cluster.pools[name])
        assert min(left.values(), default=0) >= 0, f"limits: {name} has {left}"


def _new_nodes(plan):
    """Nodes that could certainly be launched besides the plan's."""
    for pool in plan.cluster.pools.values():
        requirements = machines.pool_requirements(pool)
        left = _limits_left(plan, pool)
        if left.get("nodes", 1) > 0 and not any("minValues" in item for item in requirements):
            for node in machines.launches("extra", pool, requirements):
                if TYPES[node.labels[TYPE]].cpus <= left.get("cpu", float("inf")):
                    yield node


def _check_complete(plan):
    """No unschedulable pod has a place, whichever way the claims launch."""
    cluster = plan.cluster
    left_out = [cluster.pending[entry["pod"]] for entry in plan.report["unschedulable"]]
    if not left_out:
        return
    rng = random.Random(0)
    outcomes = [plan.nodes(), *(plan.nodes(rng) for _ in range(8))]
    outcomes = [(nodes, cluster.residents(nodes) + plan.placements(nodes)) for nodes in outcomes]
    candidates = [*cluster.nodes.values(), *_new_nodes(plan)]
    possible = machines.all_launches(cluster.pools)

    def fits(pod, node, nodes, bound):
        if node not in nodes:
            daemons = cluster.daemons_on(node)
            if any(rules.repelled(daemon, node, bound) for daemon in daemons):
                return False
            nodes, bound = [*nodes, node], bound + [(daemon, node) for daemon in daemons]
        # As in Karpenter, a spread also reckons with the domains that pools could open.
        return not rules.objection(pod, node, bound, nodes) and rules.within_skew(
            pod, node, bound, nodes + possible
        )

    for pod in {str(pod.labels): pod for pod in left_out}.values():
        for node in candidates:
            placeable = pod.accepts(node) and all(fits(pod, node, *each) for each in outcomes)
            assert not placeable, f"left out: {pod.name} fits {node.labels}"


def validate(cluster, report):
    plan = Plan(cluster, report)
    _check_accounts(plan)
    for claim in plan.claims:
        _check_claim(plan, claim)
    _check_limits(plan)
    rng = random.Random(0)
    for nodes in plan.nodes(), plan.nodes(rng), plan.nodes(rng):
        binding_order(plan, nodes)
    _check_complete(plan)
    return plan
