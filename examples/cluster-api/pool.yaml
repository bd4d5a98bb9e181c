# For the workload cluster. See docs/cluster-api-autoscaling.md.
apiVersion: karpenter.cluster.x-k8s.io/v1alpha1
kind: ClusterAPINodeClass
metadata:
  name: metal
  annotations:
    tenon.sh/launch-timeout: 45m
    tenon.sh/registration-timeout: 20m
spec:
  scalableResourceSelector:
    matchLabels: {hardware: metal}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: metal
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.cluster.x-k8s.io, kind: ClusterAPINodeClass, name: metal}
      requirements:
        - {key: kubernetes.io/arch, operator: In, values: [amd64]}
      expireAfter: Never
  disruption:
    consolidateAfter: 30m
