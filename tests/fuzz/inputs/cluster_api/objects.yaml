cluster:
  apiVersion: cluster.x-k8s.io/v1beta2
  metadata: {name: c}
  status:
    initialization: {infrastructureProvisioned: true, controlPlaneInitialized: true}
    conditions: [{type: ControlPlaneInitialized, status: "True", lastTransitionTime: "2026-06-01T10:00:00Z"}]
deployment:
  apiVersion: cluster.x-k8s.io/v1beta2
  metadata: {name: md}
  spec: {rollout: {after: "2026-06-01T11:00:00Z"}, template: &template {spec: {version: v1.34.0, infrastructureRef: {kind: K, name: a}}}}
set:
  apiVersion: cluster.x-k8s.io/v1beta2
  metadata: {name: ms, annotations: {machinedeployment.clusters.x-k8s.io/revision: "2"}}
  spec: {deletion: {order: Oldest}, template: *template}
machines:
- apiVersion: cluster.x-k8s.io/v1beta2
  metadata: {name: m1, creationTimestamp: "2026-06-01T10:00:00Z", labels: {app: web, node-role.kubernetes.io/a: ""}}
  spec: {taints: [{key: a, effect: NoSchedule, propagation: Always}]}
  status: {nodeRef: {name: n1}, conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-06-01T10:00:00Z"}]}
- {apiVersion: cluster.x-k8s.io/v1beta1, metadata: {name: m2}}
check:
  apiVersion: cluster.x-k8s.io/v1beta2
  metadata: {name: h}
  spec:
    selector: {matchLabels: {app: web}, matchExpressions: [{key: tier, operator: NotIn, values: [db]}]}
    checks:
      nodeStartupTimeoutSeconds: 600
      unhealthyNodeConditions: [{type: Ready, status: "False", timeoutSeconds: 300}]
      unhealthyMachineConditions: [{type: Ready, status: "False", timeoutSeconds: 300}]
    remediation: {triggerIf: {unhealthyLessThanOrEqualTo: 40%}}
rules:
- metadata: {name: r}
  spec:
    drain: {behavior: Drain, order: 5}
    machines: [{selector: {}, clusterSelector: {}}]
    pods: [{selector: {matchLabels: {app: web}}, namespaceSelector: {}}]
provided:
  metadata: {name: p}
  spec: {controlPlaneEndpoint: {host: h, port: 6443}}
  status: {ready: true, initialization: {provisioned: true}, failureDomains: [{name: a, controlPlane: true, attributes: {b: c}}]}
node:
  metadata: {name: n1, annotations: {cluster.x-k8s.io/labels-from-machine: "a,b", cluster.x-k8s.io/taints-from-machine: "b:NoSchedule"}}
  spec: {taints: [{key: b, effect: NoSchedule}]}
  status: {conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-06-01T10:00:00Z"}]}
pod: {metadata: {name: p, labels: {app: web}}}
