# For the management cluster. spec.replicas is left out, so that applying this does not reset it.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: prod-small
  namespace: fleet
  labels:
    node.cluster.x-k8s.io/karpenter-member: ""
    hardware: metal
  annotations:
    capacity.cluster-autoscaler.kubernetes.io/cpu: "8"
    capacity.cluster-autoscaler.kubernetes.io/memory: 32Gi
    capacity.cluster-autoscaler.kubernetes.io/labels: >-
      node.kubernetes.io/instance-type=small,topology.kubernetes.io/zone=rack-1
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "10"
    tenon.sh/price: "0.20"
spec:
  clusterName: prod
  selector:
    matchLabels: {cluster.x-k8s.io/deployment-name: prod-small}
  template:
    metadata:
      labels: {cluster.x-k8s.io/deployment-name: prod-small}
    spec:
      clusterName: prod
      version: v1.34.0
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: prod}
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: Metal3MachineTemplate
        name: prod-small
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: prod-large
  namespace: fleet
  labels:
    node.cluster.x-k8s.io/karpenter-member: ""
    hardware: metal
  annotations:
    capacity.cluster-autoscaler.kubernetes.io/cpu: "64"
    capacity.cluster-autoscaler.kubernetes.io/memory: 256Gi
    capacity.cluster-autoscaler.kubernetes.io/labels: >-
      node.kubernetes.io/instance-type=large,topology.kubernetes.io/zone=rack-1
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size: "0"
    cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size: "4"
    tenon.sh/price: "1.10"
spec:
  clusterName: prod
  selector:
    matchLabels: {cluster.x-k8s.io/deployment-name: prod-large}
  template:
    metadata:
      labels: {cluster.x-k8s.io/deployment-name: prod-large}
    spec:
      clusterName: prod
      version: v1.34.0
      bootstrap:
        configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: KubeadmConfigTemplate, name: prod}
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: Metal3MachineTemplate
        name: prod-large
