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
