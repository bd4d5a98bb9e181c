"""Puts each pod to kube-scheduler, undoes what that did, and then puts it to tenon."""

import re
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial

from support.differential.generate import SIDES, mount
from support.differential.stage import Scheduler
from support.manifests import condition, is_deleting
from support.oracle.generate import named
from support.scheduling import taint
from tools.localcluster import eventually

UPSTREAM, TENON = SIDES
VERBOSE = "--vmodule=schedule_one=10,preemption=2"
# With DRA on, 1.34 adds remarks about claims to the message of every pod, even one that has none.
NO_DRA = "--feature-gates=DynamicResourceAllocation=false"
SCORE = r'"Plugin scored node for pod".* pod="{}" plugin="(\w+)" node="(\w+)" score=(\d+)'
TOTAL = r'"Calculated node\'s final score for pod".* pod="{}" node="(\w+)" score=(\d+)'
VICTIM = r'"Preemptor Pod preempted victim Pod".* preemptor="{}" victim="\w+/([^"]+)"'
PREEMPTED = r'"Async Preemption finished completely".* preemptor="{}"'
SELECTED_NODE = "volume.kubernetes.io/selected-node"


@dataclass
class Outcome:
    pod: dict = field(repr=False)
    node: str | None = None
    message: str | None = None
    nominated: str | None = None
    victims: frozenset = frozenset()
    volume: str | None = None
    follower: "Outcome | None" = None
    # From kube-scheduler's log, which has none when just one node fits.
    totals: dict = field(default_factory=dict)
    scores: dict = field(default_factory=dict, repr=False)

    @property
    def best(self):
        top = max(self.totals.values(), default=0)
        return {node for node, total in self.totals.items() if total == top} or {self.node}


def difference(expected, found):
    """What tenon did otherwise than kube-scheduler might have, or None."""
    if found.node not in expected.best:
        scores = "".join(f"\n  {node}: {parts}" for node, parts in expected.scores.items())
        return f"the node differs{scores}"
    for name in ("nominated", "victims", "message"):
        if getattr(expected, name) != getattr(found, name):
            return f"{name} differs"
    if expected.node == found.node and expected.volume != found.volume:
        return "the volume differs"
    if expected.follower and (fault := difference(expected.follower, found.follower)):
        return f"for the follower, {fault}"
    return None


@dataclass
class Resident:
    manifest: dict
    second: int
    pod: dict


class Duel:
    """The schedulers start once the cluster is built, so only pods change under them."""

    def __init__(self, stage, scenario, tenon_bin, folder):
        self.tally = Counter()
        self._stage = stage
        self._scenario = scenario
        self._residents = {}
        self._seconds = iter(scenario.sample(range(1000), 1000))
        self._attempts = 0
        self._schedulers = {}
        commands = {
            UPSTREAM: [stage.cluster.programs["kube-scheduler"], VERBOSE, NO_DRA],
            TENON: [tenon_bin, "scheduler"],
        }
        with ExitStack() as cleanup:
            cleanup.callback(stage.clear)
            for item in scenario.objects:
                stage.create(item)
            for manifest in scenario.residents:
                self._settle(manifest, next(self._seconds))
            for side, command in commands.items():
                profiles = [
                    profile | {"schedulerName": f"{side}-{index}"}
                    for index, profile in enumerate(scenario.profiles)
                ]
                scheduler = Scheduler(command, stage.cluster, folder / side, profiles=profiles)
                self._schedulers[side] = cleanup.enter_context(closing(scheduler))
            self.close = cleanup.pop_all().close

    def run(self):
        """Yield a description of each disagreement."""
        refusals = Counter()
        for trial in self._scenario.trials:
            app = trial.pod["metadata"]["labels"]["app"]
            if refusals[app] >= 2 and not trial.claim:
                continue
            if trial.change and trial.change.node:
                self._change_node(trial.change)
            elif trial.change and self._residents:
                self._change_pod(trial.change)
            expected = self._ask_upstream(trial)
            refusals[app] += not expected.node and not expected.nominated
            found = self._ask(TENON, trial, expected.victims)
            if not difference(expected, found):
                self._count(expected)
                self._keep(trial, found)
                continue
            # kube-scheduler's queue and cache hear of pods separately, so on a busy machine it may
            # have decided on an old picture. tenon gets no second try.
            self._undo(found)
            expected = self._ask_upstream(trial)
            if fault := difference(expected, found):
                profile = self._scenario.profiles[trial.profile]
                yield f"{fault}\nupstream: {expected}\ntenon:    {found}\n{trial}\n{profile}"

    def _change_pod(self, change):
        name = self._scenario.choice(list(self._residents))
        api, metadata = self._stage.api, self._residents[name].manifest["metadata"]
        if change.action == "relabel pod":
            metadata["labels"] = change.labels
            api.patch("Pod", name, {"metadata": {"labels": change.labels}}, metadata["namespace"])
        elif change.action == "finish pod":
            del self._residents[name]
            finished = {"status": {"phase": "Succeeded"}}
            api.patch("Pod", name, finished, metadata["namespace"], "status")
        else:
            self._stage.remove(self._residents.pop(name).pod)

    def _change_node(self, change):
        """A scheduler has seen the change once it binds a pod to a node that came after it."""
        if change.action == "put node":
            self._stage.put_node(change.node)
        else:
            self._stage.api.delete("Node", change.node["metadata"]["name"])
        mark = {"example.com/mark": str(self._attempts)}
        status = {"allocatable": {"pods": "9"}}
        spec = {"taints": [taint("marker")]}
        self._stage.put_node(
            named("v1", "Node", "marker", {"labels": mark}, spec=spec, status=status)
        )
        for side in SIDES:
            spec = {
                "schedulerName": f"{side}-0",
                "priorityClassName": "top-polite",
                "nodeSelector": mark,
                "tolerations": [{"operator": "Exists"}],
                "containers": [{"name": "main", "image": "pause"}],
            }
            probe = self._stage.create(named("v1", "Pod", "probe", {}, spec=spec))
            self._wait(side, partial(self._is_bound, probe), "a probe to be bound")
            self._stage.remove(probe)

    def _is_bound(self, pod):
        return any("nodeName" in version["spec"] for version in self._stage.versions(pod))

    def _count(self, outcome):
        self.tally["pods"] += 1
        self.tally["bound"] += bool(outcome.node)
        self.tally["decided by scores"] += len(outcome.best) < len(outcome.totals)
        self.tally["refused"] += not outcome.node and not outcome.nominated
        self.tally["preempting"] += bool(outcome.nominated)
        self.tally["beside a nomination"] += bool(outcome.follower)

    def _settle(self, manifest, second, pod=None):
        pod = pod or self._stage.create(manifest)
        self._stage.start(pod, second)
        if is_deleting(manifest):
            self._stage.remove(pod, grace=3600)
        self._residents[pod["metadata"]["name"]] = Resident(manifest, second, pod)

    def _wait(self, side, check, what):
        for _ in range(60):
            self._schedulers[side].require_running()
            if result := self._stage.wait(check, 1):
                return result
        raise TimeoutError(f"{side}: waited for {what}\n{self._schedulers[side].log_tail()}")

    def _submit(self, side, manifest, profile, claim=None):
        manifest = deepcopy(manifest)
        self._attempts += 1
        manifest["metadata"]["name"] += f"-try{self._attempts}"
        manifest["spec"]["schedulerName"] = f"{side}-{profile}"
        if claim:
            manifest["spec"].setdefault("volumes", []).append(mount(claim))
        pod = self._stage.create(manifest)

        def verdict():
            for version in self._stage.versions(pod):
                if node := version["spec"].get("nodeName"):
                    return Outcome(pod, node)
                if refusal := condition(version, "PodScheduled"):
                    nominated = version["status"].get("nominatedNodeName")
                    message = f"{refusal['reason']}: {refusal['message']}"
                    return Outcome(pod, message=message, nominated=nominated)
            return None

        if claim:
            outcome = eventually(lambda: verdict() or self._claimed(pod, claim), "a volume")
        else:
            outcome = self._wait(side, verdict, f"a verdict on {manifest}")
        if side == UPSTREAM and outcome.node:
            outcome.totals = {node: int(total) for node, total in self._logged(TOTAL, pod)}
            outcome.scores = defaultdict(dict)
            for plugin, node, score in self._logged(SCORE, pod):
                outcome.scores[node][plugin] = int(score)
        return outcome

    def _claimed(self, pod, name):
        """No controller completes a binding, so the node is read from the claim or its volume."""
        api = self._stage.api
        claim = api.get("PersistentVolumeClaim", name, pod["metadata"]["namespace"])
        if node := claim["metadata"].get("annotations", {}).get(SELECTED_NODE):
            return Outcome(pod, node)
        for spec in (volume["spec"] for volume in api.list("PersistentVolume")):
            if spec.get("claimRef", {}).get("uid") == claim["metadata"]["uid"]:
                [term] = spec["nodeAffinity"]["required"]["nodeSelectorTerms"]
                [node] = term["matchExpressions"][0]["values"]
                return Outcome(pod, node, volume=spec["capacity"]["storage"])
        return None

    def _logged(self, pattern, pod):
        name = "{namespace}/{name}".format(**pod["metadata"])
        return re.findall(pattern.format(name), self._schedulers[UPSTREAM].log())

    def _victims(self):
        return frozenset(
            name
            for name, resident in self._residents.items()
            for version in self._stage.versions(resident.pod)[-1:]
            if is_deleting(version)
            and condition(version, "DisruptionTarget").get("reason") == "PreemptionByScheduler"
        )

    def _ask(self, side, trial, victims=frozenset()):
        """Victims go one by one, so `victims` says how many to wait for."""
        claim = trial.claim and f"{trial.claim}-{side}"
        outcome = self._submit(side, trial.pod, trial.profile, claim)
        if not outcome.nominated:
            return outcome
        if side == UPSTREAM:
            eventually(lambda: self._logged(PREEMPTED, outcome.pod), "the end of a preemption")
            victims = self._logged(VICTIM, outcome.pod)
        self._stage.wait(lambda: len(self._victims()) >= max(len(victims), 1))
        if trial.follower:
            outcome.follower = self._submit(side, trial.follower, trial.profile)
            self._stage.remove(outcome.follower.pod)
        outcome.victims = self._victims()
        return outcome

    def _ask_upstream(self, trial):
        outcome = self._ask(UPSTREAM, trial)
        self._undo(outcome)
        return outcome

    def _undo(self, outcome):
        self._stage.remove(outcome.pod)
        for resident in map(self._residents.pop, outcome.victims):
            self._stage.remove(resident.pod)
            self._settle(resident.manifest, resident.second)

    def _keep(self, trial, outcome):
        """Leave the pod where tenon put it. A preemptor moves there once its victims have gone."""
        may_clash = trial.profile != 0 and self._scenario.exclusive(trial.pod)
        if trial.claim or may_clash or not (outcome.node or outcome.nominated):
            self._undo(outcome)
            return
        manifest = deepcopy(trial.pod)
        manifest["metadata"]["name"] = outcome.pod["metadata"]["name"]
        manifest["spec"]["nodeName"] = outcome.node or outcome.nominated
        if outcome.node:
            self._settle(manifest, next(self._seconds), outcome.pod)
            return
        self._stage.remove(outcome.pod)
        for name in outcome.victims:
            self._stage.remove(self._residents.pop(name).pod)
        self._settle(manifest, next(self._seconds))
