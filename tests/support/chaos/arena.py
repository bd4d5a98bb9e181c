"""A workload, the autoscaler and the scheduler that serve it, and the steps of a round."""

import os
import random
import time
from itertools import count

from support import chart
from support import manifests as m
from support.differential.stage import Scheduler
from support.fleet import QUICK
from support.settled import DO_NOT_DISRUPT
from tools.localcluster import eventually
from tools.status import is_disrupted

from .referee import FOREIGN, ChaosReferee, is_foreign

ROUNDS = int(os.environ.get("TENON_CHAOS_ROUNDS", "1"))
SEED = int(os.environ.get("TENON_CHAOS_SEED", "1"))
PATIENCE_SECONDS = 300
STILL_SECONDS = 3
BUDGET_PERCENT = 50
GUARDED, GUARDED_MINIMUM = 3, 2
FEW, MANY = 1, 12
SCHEDULER = "tenon"
EDITION = "example.com/edition"
TYPES = m.requirement("node.kubernetes.io/instance-type", "In", "c5.large", "c5.xlarge")
FLAGS = (*QUICK, "--validation-delay", "1s")


def _bystanders():
    """A Node, a pod on it and another provider's claim."""
    room = {"cpu": "1", "memory": "1Gi", "pods": "10"}
    node = m.manifest("v1", "Node", "bystander", spec={"unschedulable": True})
    node["status"] = {"capacity": room, "allocatable": room}
    pod = m.pod("bystander", cpu="1", nodeName="bystander", tolerations=[{"operator": "Exists"}])
    theirs = {"group": "example.com", "kind": "OtherNodeClass", "name": "theirs"}
    items = [node, pod, m.node_claim("bystander", nodeClassRef=theirs)]
    for item in items:
        item["metadata"]["labels"] = {FOREIGN: "true"}
    return items


class Arena:
    """`web` scales, a PodDisruptionBudget covers `guarded`, and `pinned` may not be disrupted."""

    def __init__(self, cluster, start_tenon, tenon_bin, folder):
        self.cluster = cluster
        self.api = cluster.api
        self.random = random.Random(SEED)
        self.replicas = {"web": FEW, "guarded": GUARDED, "pinned": 1}
        self.edition = "0"
        self._start_tenon = start_tenon
        self._tenon_bin = tenon_bin
        self._folders = (folder / f"scheduler-{number}" for number in count())
        self._schedulers = []
        self.api.apply_all(*_bystanders(), m.ec2_node_class())
        self._apply_pool()
        for app in self.replicas:
            self._apply_app(app)
        self.api.apply(m.disruption_budget("guarded", minAvailable=GUARDED_MINIMUM))
        self.start_referee()

    def start_referee(self):
        self.referee = ChaosReferee(self.api, BUDGET_PERCENT, {"guarded": GUARDED_MINIMUM})

    def close(self):
        self.referee.close()
        for scheduler in self._schedulers:
            scheduler.close()
        if self._schedulers:
            print(self._schedulers[-1].log_tail(40))

    def start_autoscaler(self, elect=False, proxy=None, kubeconfig=None, ready=False):
        flags = FLAGS if elect else (*FLAGS, "--disable-leader-election")
        values = chart.values_for(["run", "--provider", "sim", *flags])
        kubeconfig = kubeconfig or chart.account_kubeconfig(self.cluster, values)
        kubeconfig = proxy.route(kubeconfig) if proxy else kubeconfig
        return self._start_tenon(*flags, kubeconfig=kubeconfig, ready=ready)

    def start_scheduler(self, elect=False, proxy=None, kubeconfig=None):
        election = {"leaderElect": elect, "resourceName": "tenon-scheduler"}
        values = chart.scheduler_values(election)
        kubeconfig = kubeconfig or chart.account_kubeconfig(self.cluster, values)
        scheduler = Scheduler(
            [self._tenon_bin, "scheduler"],
            self.cluster,
            next(self._folders),
            clientConnection={"kubeconfig": str(proxy.route(kubeconfig) if proxy else kubeconfig)},
            leaderElection=election,
            profiles=[{"schedulerName": SCHEDULER}],
        )
        self._schedulers.append(scheduler)
        return scheduler

    def scale(self, replicas):
        self.replicas["web"] = replicas
        self._apply_app("web")

    def drift(self):
        self.edition = str(int(self.edition) + 1)
        self._apply_pool()

    def protect_all(self):
        mark = {"metadata": {"annotations": {DO_NOT_DISRUPT: "true"}}}
        for pod in self.api.list("Pod", labelSelector="app"):
            self.api.patch("Pod", pod["metadata"]["name"], mark)

    def claims(self):
        return [claim for claim in self.api.list("NodeClaim") if not is_foreign(claim)]

    def is_disrupting(self):
        return any(map(is_disrupted, self.claims()))

    def runs(self):
        return all(len(m.running_pods(self.api, app)) == n for app, n in self.replicas.items())

    def has_replaced(self):
        """Whether every node but the pinned pod's is of the latest edition."""
        pinned = [pod["spec"]["nodeName"] for pod in m.running_pods(self.api, "pinned")]
        return all(
            claim["metadata"]["labels"][EDITION] == self.edition
            or claim.get("status", {}).get("nodeName") in pinned
            for claim in self.claims()
        )

    def has_shrunk(self):
        """Five pods of 700m need at most three of the smallest nodes."""
        return len(self.claims()) <= 3

    def wait(self, check):
        return eventually(check, timeout=PATIENCE_SECONDS)

    def play(self, trouble):
        """A burst, a drift and a scale-in. `trouble(step)` follows the start of each."""
        for _ in range(ROUNDS):
            self.scale(MANY)
            trouble("burst")
            self.wait(self.runs)
            self.drift()
            trouble("replacement")
            self.wait(self.has_replaced)
            self.scale(FEW)
            trouble("scale-in")
            self.wait(self.has_shrunk)

    def pause(self, most_seconds):
        time.sleep(self.random.uniform(0, most_seconds))

    def settle(self):
        """Wait until all pods run, nothing is left over and nothing moves; then judge."""

        def settled():
            self.referee.require_tidy()
            return self.runs() and self.referee.still_for() > STILL_SECONDS

        self.wait(settled)
        faults = self.referee.verdict()
        assert not faults, faults

    def _apply_pool(self):
        disruption = {"consolidateAfter": "0s", "budgets": [{"nodes": f"{BUDGET_PERCENT}%"}]}
        labels = {EDITION: self.edition}
        self.api.apply(m.node_pool(requirements=[TYPES], labels=labels, disruption=disruption))

    def _apply_app(self, app):
        deployment = m.deployment(app, self.replicas[app], cpu="700m", schedulerName=SCHEDULER)
        if app == "pinned":
            deployment["spec"]["template"]["metadata"]["annotations"] = {DO_NOT_DISRUPT: "true"}
        self.api.apply(deployment)
