apiVersion: v1
kind: Pod
metadata:
  name: web
  uid: web
  resourceVersion: "7"
  creationTimestamp: "2026-06-01T10:00:00Z"
  labels: {app: web, rev: "1"}
  annotations: {karpenter.sh/do-not-disrupt: 1h, tenon.sh/surge: 30m, controller.kubernetes.io/pod-deletion-cost: "5"}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: rs, controller: true}]
spec:
  priority: 5
  terminationGracePeriodSeconds: 30
  overhead: {cpu: 10m}
  resources: {requests: {memory: 1Gi}}
  initContainers: [{name: side, restartPolicy: Always, resources: {limits: {cpu: 100m}}}]
  containers:
  - name: app
    image: app:1
    ports: [{hostPort: 80, hostIP: 10.0.0.1, protocol: TCP}]
    resources: {requests: {cpu: 1, memory: 1Gi}}
  nodeSelector: {kubernetes.io/os: linux}
  tolerations: [{key: a, operator: Equal, value: b, effect: NoExecute, tolerationSeconds: 5}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: karpenter.kwok.sh/instance-cpu, operator: Gt, values: ["1"]}]
          matchFields: [{key: metadata.name, operator: NotIn, values: [z]}]
        - matchExpressions: [{key: kubernetes.io/arch, operator: Exists}]
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 1, preference: {matchExpressions: [{key: a, operator: DoesNotExist}]}}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        labelSelector: {matchLabels: {app: web}, matchExpressions: [{key: tier, operator: NotIn, values: [db]}]}
        namespaceSelector: {}
        mismatchLabelKeys: [rev]
    podAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 9, podAffinityTerm: {topologyKey: a, labelSelector: {}, namespaces: [default]}}
  topologySpreadConstraints:
  - {maxSkew: 1, minDomains: 2, topologyKey: topology.kubernetes.io/zone, matchLabelKeys: [rev],
     whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor, labelSelector: {matchLabels: {app: web}}}
  volumes:
  - {name: a, persistentVolumeClaim: {claimName: data}}
  - {name: b, ephemeral: {volumeClaimTemplate: {spec: {}}}}
  - {name: c, awsElasticBlockStore: {volumeID: v, readOnly: true}}
  - {name: d, rbd: {image: i, pool: p, monitors: [m]}}
status:
  phase: Running
  startTime: "2026-06-01T10:00:00Z"
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-06-01T10:00:00Z"}]
  containerStatuses: [{name: app, allocatedResources: {cpu: 2}, resources: {requests: {cpu: 2}}}]
