apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
parallelism: 4
podInitialBackoffSeconds: 1
podMaxBackoffSeconds: 10
leaderElection: {leaderElect: true, leaseDuration: 15s, renewDeadline: 10s, retryPeriod: 2s}
clientConnection: {qps: 50, burst: 100}
extenders:
- {urlPrefix: "https://u:p@x.test/", filterVerb: f, prioritizeVerb: p, weight: 2, httpTimeout: 1s, enableHTTPS: true,
   tlsConfig: {caData: Y2E=}, managedResources: [{name: a.b/c, ignoredByScheduler: true}]}
profiles:
- schedulerName: a
  plugins: {score: {disabled: [{name: "*"}], enabled: [{name: NodeResourcesFit, weight: 2}]}, multiPoint: {disabled: [{name: NodePorts}]}}
  pluginConfig:
  - name: NodeResourcesFit
    args:
      ignoredResourceGroups: [d.e]
      scoringStrategy:
        type: RequestedToCapacityRatio
        resources: [{name: cpu, weight: 1}]
        requestedToCapacityRatio: {shape: [{utilization: 0, score: 0}, {utilization: 100, score: 10}]}
  - {name: PodTopologySpread, args: {defaultingType: List, defaultConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: ScheduleAnyway}]}}
  - {name: NodeAffinity, args: {addedAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Gt, values: ["1"]}]}]}}}}
  - {name: InterPodAffinity, args: {hardPodAffinityWeight: 1}}
  - {name: VolumeBinding, args: {bindTimeoutSeconds: 600}}
  - {name: DefaultPreemption, args: {minCandidateNodesPercentage: 10}}
