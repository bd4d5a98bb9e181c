"""Seeded random profiles of a KubeSchedulerConfiguration, without their names."""

from support.oracle.machines import GPU, RACK, ZONE
from support.oracle.rules import HOSTNAME, REQUIRED
from support.scheduling import PREFERRED

BALANCE = "NodeResourcesBalancedAllocation"
TWO_WAY = ["TaintToleration", "NodeAffinity", "PodTopologySpread", "InterPodAffinity"]
SCORES = [*TWO_WAY, "NodeResourcesFit", BALANCE, "ImageLocality"]
FILTERS = [
    *TWO_WAY,
    *["NodeResourcesFit", "NodeUnschedulable", "NodePorts"],
    *["VolumeRestrictions", "NodeVolumeLimits", "VolumeZone"],
]


def _named(names):
    return [{"name": name} for name in names]


def _weighted(rng, names):
    return [{"name": name, "weight": rng.choice([1, 2, 5, 20])} for name in names]


def _plugins(rng):
    if rng.chance(0.4):  # with few scores, none hides behind another
        return {"score": {"disabled": _named("*"), "enabled": _weighted(rng, rng.some(SCORES))}}
    everywhere, plugins = {}, {}
    if rng.chance(0.5):
        everywhere["enabled"] = _weighted(rng, rng.some(SCORES, 3))
    if rng.chance(0.4):
        kept = {plugin["name"] for plugin in everywhere.get("enabled", [])}
        names = rng.some([*FILTERS, BALANCE, "ImageLocality", "DefaultPreemption"])
        everywhere["disabled"] = _named(name for name in names if name not in kept)
    if rng.chance(0.4):
        plugins["score"] = {"enabled": _weighted(rng, rng.some([BALANCE, "ImageLocality"]))}
    elif rng.chance(0.4):
        plugins["score"] = {"disabled": _named(rng.some(SCORES))}
    if rng.chance(0.25):
        plugins["filter"] = {"disabled": _named(rng.some(FILTERS))}
    return plugins | {"multiPoint": everywhere}


def _resources(rng):
    return rng.sample(["cpu", "memory", GPU, "ephemeral-storage"], rng.randint(1, 4))


def _fit(rng):
    strategy = {"type": rng.choice(["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"])}
    if rng.chance(0.6):
        strategy["resources"] = _weighted(rng, _resources(rng))
    if strategy["type"] == "RequestedToCapacityRatio":
        points = sorted(rng.sample(range(0, 101, 5), rng.randint(2, 4)))
        shape = [{"utilization": point, "score": rng.randint(0, 10)} for point in points]
        strategy["requestedToCapacityRatio"] = {"shape": shape}
    ignored = rng.maybe(0.1, ignoredResources=[GPU], ignoredResourceGroups=["nvidia.com"])
    return {"scoringStrategy": strategy, **ignored}


def _spread(rng):
    constraints = [
        {
            "topologyKey": key,
            "maxSkew": rng.randint(1, 3),
            "whenUnsatisfiable": rng.choice(["ScheduleAnyway", "DoNotSchedule"]),
        }
        for key in rng.sample([HOSTNAME, ZONE, RACK], rng.randint(0, 2))
    ]
    return {"defaultingType": "List", "defaultConstraints": constraints}


def _added_affinity(rng):
    required = {REQUIRED: {"nodeSelectorTerms": [rng.node_term(), rng.node_term()]}}
    preferred = {PREFERRED: [{"weight": rng.randint(1, 100), "preference": rng.node_term()}]}
    return {"addedAffinity": rng.choice([required, preferred, required | preferred])}


def random_profile(rng):
    """`rng` is the cluster's generator."""
    arguments = rng.maybe(0.8, NodeResourcesFit=_fit(rng)) | rng.maybe(
        0.25,
        PodTopologySpread=_spread(rng),
        NodeAffinity=_added_affinity(rng),
        NodeResourcesBalancedAllocation={"resources": _named(_resources(rng))},
        InterPodAffinity={
            "hardPodAffinityWeight": rng.choice([0, 1, 40]),
            "ignorePreferredTermsOfExistingPods": rng.chance(0.5),
        },
    )
    configs = [{"name": name, "args": args} for name, args in arguments.items()]
    return {"plugins": _plugins(rng), "pluginConfig": configs}
