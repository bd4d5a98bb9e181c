"""Judges every state of a cluster on the simulated cloud, through restarts of its API server."""

import threading
import time
from collections import Counter
from contextlib import suppress
from http.client import HTTPException

from bench.referee import Referee
from support.fleet import instances, name_of
from support.settled import DO_NOT_DISRUPT
from tools.localcluster import ClusterError
from tools.status import is_deleting, is_disrupted, is_true

WATCH_SECONDS = 3600
FOREIGN = "chaos.tenon.sh/foreign"


def _revision(item):
    return int(item["metadata"]["resourceVersion"])


def _milli(quantity):
    return int(quantity[:-1]) if quantity.endswith("m") else int(quantity) * 1000


def is_foreign(item):
    return FOREIGN in item["metadata"].get("labels", {})


class ChaosReferee(Referee):
    """Adds to the budgets' rules. Objects with the label FOREIGN are not tenon's to touch."""

    def __init__(self, api, percent, min_available):
        self.launches = Counter()  # by claim
        self._api = api
        self._closing = threading.Event()
        self._moved_at = time.monotonic()
        self._bound = {}  # pod's name: (node, millicores)
        self._peak_cpu = Counter()
        self._allocatable = Counter()
        self._node_of_claim = {}
        self._machines = set()
        self._terminated = {}  # claim: revision
        self._stays = {}  # pod's name: (node, the revision at which it had left, or None)
        super().__init__(api, percent, min_available)
        self._follow(api, "Pod", f"!{FOREIGN}", self._judge_placement)
        self._follow(api, "Node", f"!{FOREIGN}", self._note_node)
        self._follow(api, "ConfigMap", "tenon.sh/sim-instance", self._judge_instance)
        for kind in ("Pod", "Node", "NodeClaim"):
            self._follow(api, kind, FOREIGN, self._judge_foreign)

    def close(self):
        """The watches end with the API server, or with their next change."""
        self._closing.set()

    def still_for(self):
        """Seconds since a pod, Node, claim or instance last changed."""
        return time.monotonic() - self._moved_at

    def verdict(self):
        """Every fault so far. Rules that span kinds need all watches to have caught up."""
        overfilled = [
            f"{node} held {cpu}m of {self._allocatable[node]}m"
            for node, cpu in self._peak_cpu.items()
            if cpu > self._allocatable[node]
        ]
        ended = {self._node_of_claim.get(claim): at for claim, at in self._terminated.items()}
        undrained = [
            f"{node} was terminated under {pod}"
            for pod, (node, left) in self._stays.items()
            if node in ended and (left is None or left > ended[node])
        ]
        return self.faults + overfilled + undrained

    def require_tidy(self):
        """Claims, instances and Nodes pair off, and all are in service."""
        claims = [claim for claim in self._api.list("NodeClaim") if not is_foreign(claim)]
        nodes = [node for node in self._api.list("Node") if not is_foreign(node)]
        assert all(is_true(claim) and not is_disrupted(claim) for claim in claims)
        assert not [node["spec"]["taints"] for node in nodes if node["spec"].get("taints")]
        assert sorted(map(name_of, nodes)) == sorted(c["status"]["nodeName"] for c in claims)
        owners = [record["data"]["claim"] for record in instances(self._api)]
        assert sorted(owners) == sorted(map(name_of, claims))

    def _follow(self, api, kind, selector, judge):
        """After a gap in the watch, what has changed meanwhile is judged as it stands."""
        seen = {}

        def note(item, exists):
            seen[name_of(item)] = item
            if not exists:
                del seen[name_of(item)]
            if not is_foreign(item):
                self._moved_at = time.monotonic()
            judge(item, exists)

        def catch_up():
            listed = api.request(
                "GET", api.resource(kind).path(), None, {"labelSelector": selector}
            )
            gone = set(seen) - set(map(name_of, listed["items"]))
            for item in listed["items"]:
                if item != seen.get(name_of(item)):
                    note(item, True)
            for name in gone:
                # The gap hides when it went. A pod may have gone at once, and an instance last.
                if kind == "ConfigMap":
                    seen[name]["metadata"]["resourceVersion"] = listed["metadata"][
                        "resourceVersion"
                    ]
                note(seen[name], False)
            return listed["metadata"]["resourceVersion"]

        def follow(version):
            while not self._closing.is_set():
                with suppress(OSError, HTTPException, ValueError, ClusterError):
                    query = {"labelSelector": selector, "resourceVersion": version or catch_up()}
                    for change, item in api.watch(kind, None, WATCH_SECONDS, **query):
                        if self._closing.is_set():
                            return
                        note(item, change != "DELETED")
                version = None
                self._closing.wait(0.5)

        def guarded(version):
            try:
                follow(version)
            except Exception as error:
                self._faults.append(f"the referee of {kind}s failed: {error!r}")

        threading.Thread(target=guarded, args=[catch_up()], daemon=True).start()

    def _judge_claim(self, claim, exists):
        # If the reply to a termination is lost, the claim never gets InstanceTerminating.
        ended = set(self._terminated.copy())
        self._counted -= ended
        self._disrupted -= ended
        super()._judge_claim(claim, exists and name_of(claim) not in ended)
        node = claim.get("status", {}).get("nodeName")
        if node and self._node_of_claim.setdefault(name_of(claim), node) != node:
            self._faults.append(f"claim {name_of(claim)} has had two Nodes")

    def _judge_pod(self, pod, exists):
        """Only a deletion breaks a budget: an outage that silences kubelets makes pods unready."""
        if exists and not is_deleting(pod) and not is_true(pod):
            self._ready[pod["metadata"]["labels"]["app"]].discard(name_of(pod))
        super()._judge_pod(pod, exists)

    def _note_node(self, node, _exists):
        self._allocatable[name_of(node)] = _milli(node["status"]["allocatable"]["cpu"])

    def _judge_instance(self, record, exists):
        claim = record["data"]["claim"]
        if not exists:
            self._terminated[claim] = _revision(record)
        elif record["metadata"]["uid"] not in self._machines:
            self._machines.add(record["metadata"]["uid"])
            self.launches[claim] += 1
            if self.launches[claim] > 1:
                self._faults.append(f"claim {claim} has had two instances")

    def _judge_placement(self, pod, exists):
        name, node = name_of(pod), pod["spec"].get("nodeName")
        if DO_NOT_DISRUPT in pod["metadata"].get("annotations", {}) and is_deleting(pod):
            self._faults.append(f"{name} was disrupted despite its annotation")
        self._bound.pop(name, None)
        if not node:
            return
        self._stays[name] = node, None if exists else _revision(pod)
        if exists:
            (container,) = pod["spec"]["containers"]
            self._bound[name] = node, _milli(container["resources"]["requests"]["cpu"])
            held = sum(cpu for place, cpu in self._bound.values() if place == node)
            self._peak_cpu[node] = max(self._peak_cpu[node], held)

    def _judge_foreign(self, item, exists):
        writers = {entry["manager"] for entry in item["metadata"]["managedFields"]}
        if not exists or is_deleting(item) or any(name.startswith("tenon") for name in writers):
            self._faults.append(f"the foreign {name_of(item)} was touched")
