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
---
{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {selector: {app: web}}}
---
{apiVersion: v1, kind: PodTemplate, metadata: {name: t}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, resources: {requests: {cpu: 1}}}]}}}
