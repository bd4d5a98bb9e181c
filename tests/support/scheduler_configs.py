"""Tables of KubeSchedulerConfigurations, each without its apiVersion and kind."""

import random

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
URL = "urlPrefix: 'http://127.0.0.1:1/x'"
SPREAD = "maxSkew: 1, topologyKey: rack, whenUnsatisfiable: DoNotSchedule"


def plugins(text):
    return f"profiles: [{{plugins: {{{text}}}}}]"


def args(plugin, text):
    return f"profiles: [{{pluginConfig: [{{name: {plugin}, args: {{{text}}}}}]}}]"


def strategy(text):
    return args("NodeResourcesFit", f"scoringStrategy: {{{text}}}")


def shape(points):
    return strategy(
        f"type: RequestedToCapacityRatio, requestedToCapacityRatio: {{shape: {points}}}"
    )


def spreads(*constraints):
    listed = ", ".join(f"{{{text}}}" for text in constraints)
    return args("PodTopologySpread", f"defaultingType: List, defaultConstraints: [{listed}]")


def affinity(expression):
    terms = f"nodeSelectorTerms: [{{matchExpressions: [{{{expression}}}]}}]"
    return args("NodeAffinity", f"addedAffinity: {{{REQUIRED}: {{{terms}}}}}")


ACCEPTED = [
    "",
    "{profiles: [], extenders: null, leaderElection: {leaseDuration: 0s, resourceName: ''},"
    " clientConnection: {qps: 0, burst: 0}, enableProfiling: false}",
    """
    parallelism: 3
    percentageOfNodesToScore: 100
    podInitialBackoffSeconds: 2
    podMaxBackoffSeconds: 2
    delayCacheUntilActive: true
    enableContentionProfiling: false
    clientConnection: {qps: 0.5, burst: 7, contentType: application/json}
    leaderElection: {leaseDuration: 1m30s, retryPeriod: 1.5s, resourceNamespace: mine}
    profiles: [{percentageOfNodesToScore: 0}]
    """,
    "{leaderElection: {leaderElect: false, resourceLock: endpoints, leaseDuration: 1s},"
    " clientConnection: {qps: -1}}",
    f"""
    extenders:
    - {{{URL}, filterVerb: f, ignorable: true, nodeCacheCapable: true, httpTimeout: 30s}}
    - {{{URL}, prioritizeVerb: p, weight: 5, bindVerb: b, preemptVerb: e, enableHTTPS: true,
        tlsConfig: {{insecure: true, serverName: x}}}}
    - managedResources: [{{name: x.io/a, ignoredByScheduler: true}}, {{name: x.io/b}}]
    {args("NodeResourcesFit", "ignoredResources: [x.io/c]")}
    """,
    plugins("multiPoint: {disabled: [{name: EBSLimits}]}, score: {disabled: [{name: '*'}]}"),
    plugins("preFilter: {disabled: [{name: '*'}]}, filter: {disabled: [{name: '*'}]}"),
    plugins("postFilter: {disabled: [{name: DefaultPreemption}]}"),
    plugins(
        "multiPoint: {disabled: [{name: '*'}]}, queueSort: {enabled: [{name: PrioritySort}]},"
        " bind: {enabled: [{name: DefaultBinder}]}, filter: {enabled: [{name: NodeName}]}"
    ),
    f"""
    profiles:
    - schedulerName: a
      pluginConfig:
      - {{name: NodePorts}}
      - {{name: NodeResourcesFit}}
      - {{name: DefaultPreemption, args: {{minCandidateNodesPercentage: 0}}}}
      - {{name: DynamicResources, args: {{filterTimeout: 0s}}}}
      - {{name: InterPodAffinity, args: {{hardPodAffinityWeight: 0, kind: InterPodAffinityArgs}}}}
      - {{name: VolumeBinding, args: {{bindTimeoutSeconds: 0}}}}
      - {{name: NodeResourcesBalancedAllocation, args: {{resources: [{{name: x.io/a}}]}}}}
      - {{name: PodTopologySpread, args: {{defaultingType: List}}}}
    - schedulerName: b
      pluginConfig:
      - name: NodeResourcesFit
        args: {{ignoredResourceGroups: [x.io], scoringStrategy: {{type: MostAllocated,
          resources: [{{name: cpu, weight: 0}}, {{name: x.io/a, weight: 100}}]}}}}
      - name: NodeAffinity
        args: {{addedAffinity: {{{PREFERRED}: [{{weight: 3, preference: {{matchFields: [
          {{key: metadata.name, operator: In, values: [a]}}]}}}}]}}}}
    """,
    shape("[{utilization: 0, score: 10}, {utilization: 100}]"),
    spreads(SPREAD + ", minDomains: 2", SPREAD.replace("DoNotSchedule", "ScheduleAnyway")),
    affinity("key: cores, operator: Gt, values: ['4']"),
]

# Each with what tenon's error must name.
REFUSED = [
    ("metadata: {name: a}", "metadata"),
    ("Parallelism: 2", "Parallelism"),
    ("parallelism: 0", "parallelism"),
    ("parallelism: '2'", "parallelism"),
    ("parallelism: 1\nparallelism: 2", "parallelism"),
    ("percentageOfNodesToScore: 101", "percentageOfNodesToScore"),
    ("podInitialBackoffSeconds: 0", "podInitialBackoffSeconds"),
    ("podInitialBackoffSeconds: 11", "podMaxBackoffSeconds"),
    ("clientConnection: {burst: -1}", "clientConnection.burst"),
    ("leaderElection: {resourceLock: endpoints}", "leaderElection.resourceLock"),
    ("leaderElection: {leaseDuration: 10s}", "leaderElection.leaseDuration"),
    ("leaderElection: {retryPeriod: -1s}", "leaderElection.retryPeriod"),
    ("profiles: [{schedulerName: ''}]", "profiles[0].schedulerName"),
    ("profiles: [{schedulerName: a}, {}]", "profiles[1].schedulerName"),
    ("profiles: [{schedulerName: a}, {schedulerName: a}]", "profiles[1].schedulerName"),
    ("profiles: [{pluginConfig: [{name: NodeAffinity}, {name: NodeAffinity}]}]", "pluginConfig[1]"),
    (plugins("multiPoint: {enabled: [{name: Coscheduling}]}"), "Coscheduling"),
    (plugins("multiPoint: {enabled: [{name: NodePorts}, {name: NodePorts}]}"), "enabled[1]"),
    (plugins("filter: {enabled: [{name: ImageLocality}]}"), "ImageLocality"),
    (plugins("preFilter: {enabled: [{name: TaintToleration}]}"), "TaintToleration"),
    (plugins("permit: {enabled: [{name: VolumeBinding}]}"), "permit.enabled[0]"),
    (plugins("score: {enabled: [{name: NodeAffinity, weight: -2}]}"), "weight"),
    (plugins("queueSort: {disabled: [{name: '*'}]}"), "queueSort"),
    (plugins("bind: {disabled: [{name: DefaultBinder}]}"), "bind"),
    (args("NodeResourcesFit", "kind: NodeAffinityArgs"), "args.kind"),
    (args("NodeResourcesFit", "ignoredResources: ['a b']"), "ignoredResources[0]"),
    (args("NodeResourcesFit", "ignoredResourceGroups: [x.io/a]"), "ignoredResourceGroups[0]"),
    (strategy("resources: [{name: cpu}]"), "scoringStrategy.type"),
    (strategy("type: Most"), "scoringStrategy.type"),
    (strategy("type: MostAllocated, resources: [{name: cpu, weight: 101}]"), "weight"),
    (shape("[]"), "requestedToCapacityRatio"),
    (shape("[{utilization: 5}, {utilization: 5}]"), "shape[1].utilization"),
    (shape("[{score: 11}]"), "shape[0].score"),
    (args("NodeResourcesBalancedAllocation", "resources: [{name: cpu, weight: 2}]"), "weight"),
    (args("NodeResourcesBalancedAllocation", "resources: [{name: a}, {name: a}]"), "resources[1]"),
    (args("InterPodAffinity", "hardPodAffinityWeight: 101"), "hardPodAffinityWeight"),
    (args("VolumeBinding", "shape: [{score: 1}]"), "args.shape"),
    (args("DynamicResources", "filterTimeout: -1s"), "filterTimeout"),
    (
        args("DefaultPreemption", "minCandidateNodesPercentage: 0, minCandidateNodesAbsolute: 0"),
        "minCandidateNodesAbsolute",
    ),
    (args("PodTopologySpread", f"defaultConstraints: [{{{SPREAD}}}]"), "defaultingType"),
    (spreads(SPREAD + ", labelSelector: {}"), "labelSelector"),
    (spreads(SPREAD, SPREAD), "defaultConstraints[1]"),
    (spreads("maxSkew: 1, topologyKey: rack"), "whenUnsatisfiable"),
    (spreads(SPREAD.replace("1", "0")), "maxSkew"),
    (affinity("key: a, operator: In"), "values"),
    (affinity("key: a, operator: Gt, values: [many]"), "values[0]"),
    (f"extenders: [{{{URL}, prioritizeVerb: p}}]", "extenders[0].weight"),
    (f"extenders: [{{{URL}, bindVerb: b}}, {{{URL}, bindVerb: b}}]", "extenders[1].bindVerb"),
    (f"extenders: [{{{URL}, tlsConfig: {{insecure: true, caData: YQ==}}}}]", "insecure"),
    ("extenders: [{managedResources: [{name: cpu}]}]", "managedResources[0].name"),
]

# kube-scheduler writes these out, and then ignores the fault or fails on it.
REFUSED_BY_TENON_ALONE = [
    (plugins("score: {disabled: [{name: ImageLocalty}]}"), "ImageLocalty"),
    (args("Coscheduling", "a: 1"), "Coscheduling"),
    (plugins("preFilter: {disabled: [{name: NodePorts}]}"), "preFilter"),
    ("leaderElection: {retryPeriod: 9s}", "renewDeadline"),
    ("extenders: [{urlPrefix: localhost, filterVerb: f}]", "urlPrefix"),
]


def random_profiles(seed, count):
    """Profiles that enable and disable plugins every way, but keep to what both accept."""
    rng = random.Random(seed)
    filters = ["NodeName", "NodeUnschedulable", "TaintToleration", "NodeAffinity", "VolumeZone"]
    scores = [
        "NodeAffinity",
        "ImageLocality",
        "NodeResourcesFit",
        "NodeResourcesBalancedAllocation",
    ]
    others = ["NodePorts", "VolumeBinding", "InterPodAffinity", "DefaultPreemption"]

    def some(names):
        chosen = rng.sample(sorted(set(names)), rng.randrange(4))
        return [{"name": name, "weight": rng.randrange(5)} for name in chosen]

    def point(names, wildcard=("*",)):
        return {"enabled": some(names), "disabled": some([*names, *wildcard])}

    return [
        {
            "schedulerName": f"p{index}",
            "plugins": {
                "multiPoint": point(filters + scores + others, ()),
                "filter": point(filters),
                "score": point(scores),
            },
        }
        for index in range(count)
    ]
