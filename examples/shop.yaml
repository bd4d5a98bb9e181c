# A shop of several services, and batch work on spot. It needs nodepool.yaml beside it.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: batch
spec:
  disruption:
    consolidateAfter: 0s
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      taints:
      - {key: batch, effect: NoSchedule}
      requirements:
      - {key: karpenter.sh/capacity-type, operator: In, values: [spot]}
      - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m]}
      - {key: karpenter.k8s.aws/instance-cpu, operator: In, values: ["8", "16"]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-agent
spec:
  selector:
    matchLabels: {app: log-agent}
  template:
    metadata:
      labels: {app: log-agent}
    spec:
      tolerations: [{operator: Exists}]
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 150m, memory: 256Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  replicas: 24
  selector:
    matchLabels: {app: storefront}
  template:
    metadata:
      labels: {app: storefront}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {app: storefront}}
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 750m, memory: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
spec:
  replicas: 9
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {app: checkout}}
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 1500m, memory: 3Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
spec:
  replicas: 6
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {app: search}}
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: "2", memory: 9Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sessions
spec:
  replicas: 3
  selector:
    matchLabels: {app: sessions}
  template:
    metadata:
      labels: {app: sessions}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {app: sessions}}
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: 500m, memory: 12Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reports
spec:
  replicas: 9
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports}
    spec:
      nodeSelector: {karpenter.sh/nodepool: batch}
      tolerations: [{key: batch}]
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {app: reports}}
      containers:
      - {name: main, image: registry.k8s.io/pause:3.10, resources: {requests: {cpu: "3", memory: 5Gi}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sessions
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: sessions}
