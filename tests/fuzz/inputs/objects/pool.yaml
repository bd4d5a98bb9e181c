apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: pool
  annotations:
    tenon.sh/headroom: cpu=2,memory=1Gi
    tenon.sh/default-requirements: kubernetes.io/arch
    tenon.sh/drift-halt: '{"poolGeneration": 1, "awaits": [{"uid": "u", "name": "n", "ready": 1}]}'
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
