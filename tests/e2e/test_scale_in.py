"""A small version of bench/scale_in.py: the cluster follows its workload down, within budgets."""

import pytest

from bench.referee import Referee
from bench.scale_in import BUDGET_PERCENT, guard, replicas_of, scale, with_budgets
from bench.steering import generate, multiply, plan_cost
from support.fleet import QUICK
from tools.demo import read_nodes


@pytest.mark.parametrize("steering", ["true", pytest.param("false", marks=pytest.mark.long)])
def test_a_cluster_shrinks_to_near_its_bound(cluster, start_tenon, tenon_bin, tmp_path, steering):
    api = cluster.api
    workload = generate(deployments=8)
    workload = with_budgets(workload, guard(workload))
    few, many = multiply(workload, 1), multiply(workload, 3)
    bound = plan_cost(few, tmp_path, tenon_bin)["lowerBound"]
    tenon = start_tenon(*QUICK, "--validation-delay", "1s", f"--steer-pods={steering}")

    def runs(items):
        ready = [item["status"].get("readyReplicas") for item in api.list("Deployment")]
        return sorted(filter(None, ready)) == sorted(replicas_of(items).values())

    def price():
        return sum(node.price for node in read_nodes(api))

    api.apply_all(*many)
    tenon.eventually(lambda: runs(many), "the large workload")
    assert price() > 2 * bound
    referee = Referee(api, BUDGET_PERCENT, guard(workload))

    scale(api, few)
    tenon.eventually(lambda: price() <= 1.3 * bound and runs(few), "a small cluster", 300)
    assert referee.disruptions > 0
    assert referee.faults == []
