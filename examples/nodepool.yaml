# On-demand Bottlerocket nodes of the compute, general and memory families.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: default
spec:
  limits:
    cpu: 1000
  disruption:
    consolidateAfter: 0s
    # Half of the nodes may be on their way out at once. The default of 10% is gentler and slower.
    budgets:
    - nodes: 50%
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: default
      requirements:
      - {key: kubernetes.io/arch, operator: In, values: [amd64]}
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
      - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["4"]}
      # Small nodes keep down how many pods one failure takes away.
      - {key: karpenter.k8s.aws/instance-cpu, operator: Lt, values: ["17"]}
---
# The simulated cloud needs none of these names to exist. On AWS, use your own.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: default
spec:
  amiSelectorTerms:
  - alias: bottlerocket@latest
  role: demo-node
  subnetSelectorTerms:
  - tags: {karpenter.sh/discovery: demo}
  securityGroupSelectorTerms:
  - tags: {karpenter.sh/discovery: demo}
