apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: md
  generation: 1
  labels: {node.cluster.x-k8s.io/karpenter-member: ""}
  annotations:
    capacity.cluster-autoscaler.kubernetes.io/memory: 32Gi
    capacity.cluster-autoscaler.kubernetes.io/maxPods: "110"
    capacity.cluster-autoscaler.kubernetes.io/gpu-count: "1"
    capacity.cluster-autoscaler.kubernetes.io/gpu-type: a.b/c
    capacity.cluster-autoscaler.kubernetes.io/labels: a=b,topology.kubernetes.io/zone=z
    capacity.cluster-autoscaler.kubernetes.io/taints: a=b:NoSchedule,c:NoExecute
    capacity.cluster-autoscaler.kubernetes.io/csi-driver: d=3
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "10"
    tenon.sh/price: "0.20"
    tenon.sh/claims: '{"old": {"machine": "m1"}, "next": {"at": "2026-06-01T11:00:00Z", "except": ["m1"]}, "gone": {"machine": "m3", "released": "2026-06-01T11:00:00Z"}}'
spec: {replicas: 2, template: {metadata: {labels: {node-role.kubernetes.io/a: ""}}, spec: {failureDomain: z}}}
status: {observedGeneration: 1}
---
status: {capacity: {cpu: 8}, nodeInfo: {architecture: arm64, operatingSystem: linux}}
---
metadata: {annotations: {tenon.sh/launch-timeout: 1h}}
spec: {scalableResourceSelector: {matchLabels: {app: web}, matchExpressions: [{key: tier, operator: NotIn, values: [db]}]}}
---
metadata: {name: m1, creationTimestamp: "2026-06-01T10:00:00Z", labels: {cluster.x-k8s.io/deployment-name: md}}
spec: {providerID: id-1}
---
metadata: {name: m2, creationTimestamp: "2026-06-01T11:30:00Z", labels: {cluster.x-k8s.io/deployment-name: md}}
