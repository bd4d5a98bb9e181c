kind: List
items:
- {apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, default: {cpu: 2}, defaultRequest: {memory: 1Gi}, max: {cpu: 4}}]}}
- {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: p}, value: 5, globalDefault: true}
- {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: r}, overhead: {podFixed: {cpu: 1}}, scheduling: {nodeSelector: {a: b}, tolerations: [{key: a}]}}
- apiVersion: batch/v1
  kind: Job
  metadata: {generateName: j-}
  spec:
    parallelism: 2
    completions: 3
    template: {spec: {runtimeClassName: r, priorityClassName: p, containers: [{name: a}], volumes: [{name: e, ephemeral: {volumeClaimTemplate: {spec: {}}}}]}}
  status: {succeeded: 1}
---
apiVersion: karpenter.sh/v1alpha1
kind: NodeOverlay
metadata: {name: o}
spec: {weight: 1, priceAdjustment: -10%, capacity: {a.b/c: 1}, requirements: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}
---
apiVersion: autoscaling.x-k8s.io/v1beta1
kind: CapacityBuffer
metadata: {name: b}
spec: {replicas: 2, percentage: 10, limits: {cpu: 5}, scalableRef: {apiGroup: apps, kind: StatefulSet, name: web}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: web}
spec:
  replicas: 2
  ordinals: {start: 1}
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, resources: {requests: {cpu: 1}}}]}}
  volumeClaimTemplates: [{metadata: {name: d}, spec: {resources: {requests: {storage: 1Gi}}}}]
