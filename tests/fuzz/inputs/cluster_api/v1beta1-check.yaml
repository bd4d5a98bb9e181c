machines: [{metadata: {name: m1, creationTimestamp: "2026-06-01T10:00:00Z"}}]
check:
  apiVersion: cluster.x-k8s.io/v1beta1
  metadata: {name: h}
  spec: {unhealthyRange: "[1-3]", nodeStartupTimeout: 10m, unhealthyConditions: [{type: Ready, status: Unknown, timeout: 5m}]}
