apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: pool
  annotations:
    tenon.sh/headroom: cpu=2,memory=1Gi
    tenon.sh/default-requirements: kubernetes.io/arch
    tenon.sh/rotate-before: 1h
    tenon.sh/budget-time-zone: UTC
spec:
  weight: 10
  limits: {cpu: 100, nodes: 9}
  disruption:
    consolidateAfter: 1m
    consolidationPolicy: WhenEmptyOrUnderutilized
    budgets: [{nodes: 50%}, {nodes: "1", schedule: 0 9 * * mon-fri, duration: 8h, reasons: [Drifted]}]
  template:
    metadata: {labels: {team: a}}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      expireAfter: 720h
      terminationGracePeriod: 1h
      startupTaints: [{key: s, effect: NoSchedule}]
      requirements:
      - {key: kubernetes.io/arch, operator: In, values: [amd64]}
      - {key: node.kubernetes.io/instance-type, operator: Exists, minValues: 1}
---
apiVersion: v1
kind: Node
metadata:
  name: n1
  creationTimestamp: "2026-06-01T10:00:00Z"
  labels: {karpenter.sh/nodepool: pool, karpenter.sh/registered: "true", karpenter.sh/initialized: "true",
    karpenter.sh/capacity-type: on-demand, node.kubernetes.io/instance-type: large, team: a,
    topology.kubernetes.io/zone: a, kubernetes.io/hostname: n1, kubernetes.io/arch: amd64, kubernetes.io/os: linux}
spec: {providerID: id-1, taints: [{key: p, value: q, effect: PreferNoSchedule}]}
status:
  capacity: {cpu: 48, memory: 48Gi, pods: 20}
  allocatable: {cpu: 48, memory: 48Gi, pods: 20}
  conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-06-01T10:00:00Z"}]
  images: [{names: ["app:1"], sizeBytes: 100000000}]
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  name: c1
  creationTimestamp: "2026-06-01T10:00:00Z"
  annotations: {tenon.sh/seats: "1f=2", tenon.sh/launch-batch: 1780308000-b/0/2/c1, karpenter.sh/nodepool-hash: "1"}
  labels: {karpenter.sh/nodepool: pool, karpenter.sh/registered: "true", karpenter.sh/initialized: "true",
    karpenter.sh/capacity-type: on-demand, node.kubernetes.io/instance-type: large, team: a,
    topology.kubernetes.io/zone: a, kubernetes.io/hostname: n1, kubernetes.io/arch: amd64, kubernetes.io/os: linux}
spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: [], expireAfter: 720h,
  terminationGracePeriod: 1h, resources: {requests: {cpu: 1}}}
status:
  providerID: id-1
  nodeName: n1
  lastPodEventTime: "2026-06-01T10:00:00Z"
  allocatable: {cpu: 48, memory: 48Gi, pods: 20}
  conditions:
  - {type: Launched, status: "True"}
  - {type: Registered, status: "True"}
  - {type: Initialized, status: "True", lastTransitionTime: "2026-06-01T10:00:00Z"}
  - {type: Consolidatable, status: "True"}
---
apiVersion: v1
kind: Pod
metadata: {name: bound, uid: bound, labels: {app: web}, ownerReferences: [{kind: ReplicaSet, name: web, uid: rs, controller: true}]}
spec: {nodeName: n1, containers: [{name: a, resources: {requests: {cpu: 1}}}]}
status: {phase: Running}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: ds}
spec: {template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, resources: {requests: {cpu: 1}}}]}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: pdb}
spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}, unhealthyPodEvictionPolicy: AlwaysAllow}
status: {disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1, expectedPods: 2}
