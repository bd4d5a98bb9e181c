"""Watches a cluster, and notes each moment at which a budget is exceeded."""

import math
from collections.abc import Callable

from tools.localcluster import Api, Follower, Object
from tools.status import is_deleting, is_disrupted, is_true


class Referee:
    """Judges one pool's budget, and PodDisruptionBudgets that give `minAvailable` for an app.

    Each rule follows a single watch, so it sees every state that the API server has held.
    """

    def __init__(self, api: Api, percent: int, min_available: dict[str, int]) -> None:
        self._faults: list[str] = []
        self.disruptions = 0
        self.most_at_once = 0
        self._percent = percent
        self._min_available = min_available
        self._ready: dict[str, set[str]] = {app: set() for app in min_available}
        self._counted: set[str] = set()
        self._disrupted: set[str] = set()
        self._followers: list[Follower] = []
        self._follow(api, "NodeClaim", "", self._judge_claim)
        if min_available:
            self._follow(api, "Pod", f"app in ({','.join(min_available)})", self._judge_pod)

    @property
    def disrupting(self) -> int:
        return len(self._disrupted)

    @property
    def faults(self) -> list[str]:
        return self._faults + [each.failure for each in self._followers if each.failure]

    def _follow(
        self, api: Api, kind: str, selector: str, judge: Callable[[Object, bool], None]
    ) -> None:
        self._followers.append(Follower(api, kind, judge, labelSelector=selector))

    def _judge_claim(self, claim: Object, exists: bool) -> None:
        name = claim["metadata"]["name"]
        was_disrupted = name in self._disrupted
        self._counted.discard(name)
        self._disrupted.discard(name)
        if not exists or not is_true(claim, "Initialized") or is_true(claim, "InstanceTerminating"):
            return
        self._counted.add(name)
        if not is_disrupted(claim):
            return
        self._disrupted.add(name)
        if was_disrupted:
            return
        self.disruptions += 1
        self.most_at_once = max(self.most_at_once, self.disrupting)
        if self.disrupting > math.ceil(len(self._counted) * self._percent / 100):
            self._faults.append(f"{self.disrupting} of {len(self._counted)} nodes were disrupted")

    def _judge_pod(self, pod: Object, exists: bool) -> None:
        app, name = pod["metadata"]["labels"]["app"], pod["metadata"]["name"]
        ready = self._ready[app]
        if exists and is_true(pod, "Ready") and not is_deleting(pod):
            ready.add(name)
        elif name in ready:
            ready.remove(name)
            if len(ready) < self._min_available[app]:
                self._faults.append(f"{app} had {len(ready)} of {self._min_available[app]} pods")
