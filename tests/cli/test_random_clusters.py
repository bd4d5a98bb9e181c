"""Plans for seeded random clusters, held against the naive rules in support/oracle."""

import pytest

from support.oracle.cluster import Cluster
from support.oracle.generate import LOCAL_FEATURES, random_cluster
from support.oracle.optimum import optimum
from support.oracle.planning import plan_of, seeds
from support.oracle.relaunch import in_flight
from support.oracle.validate import counts_daemons_widely, validate


@pytest.mark.parametrize("seed", seeds(50))
def test_a_plan_is_valid_complete_repeatable_and_launched_once(run_tenon, seed):
    objects = random_cluster(seed)
    plan = validate(Cluster(objects), plan_of(run_tenon, objects))
    again = plan_of(run_tenon, objects[::-1])
    assert again | {"solveSeconds": 0} == plan.report | {"solveSeconds": 0}
    if not any(counts_daemons_widely(pod, plan.cluster) for pod in plan.cluster.pending.values()):
        assert not plan_of(run_tenon, in_flight(plan, launched=seed % 2))["nodeClaims"]


def has_preferences(cluster):
    """tenon shuns soft taints and takes a pod's first workable term, whatever they cost."""
    terms = [
        pod.node_terms["nodeSelectorTerms"] for pod in cluster.pending.values() if pod.node_terms
    ]
    return "PreferNoSchedule" in str(cluster.pools) or any(len(each) > 1 for each in terms)


def test_the_optimum_lies_between_the_bound_and_the_plan(run_tenon):
    ratios = []
    for seed in seeds(30):
        objects = random_cluster(seed, LOCAL_FEATURES, most_apps=4, replicas=(1, 2))
        plan = validate(Cluster(objects), plan_of(run_tenon, objects, "--spread-replicas=false"))
        best = optimum(plan.cluster, [pod for claim in plan.claims for pod in claim["pods"]])
        cost = plan.report["cost"]
        assert cost["lowerBound"] - 1e-8 <= best <= cost["launch"] + 1e-8, f"seed {seed}"
        if best and not has_preferences(plan.cluster):
            ratios.append(cost["launch"] / best)
    optimal = sum(ratio < 1 + 1e-6 for ratio in ratios)
    mean = sum(ratios) / len(ratios)
    print(f"{optimal} of {len(ratios)} optimal; mean {mean:.4f}, worst {max(ratios):.3f} times")
    assert mean < 1.03
