apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: pool}
spec: {replicas: 2, limits: {nodes: 3}, template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: []}}}
