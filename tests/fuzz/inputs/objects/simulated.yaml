kind: ConfigMap
metadata:
  name: m
  labels: {tenon.sh/sim-instance: u}
  annotations: {tenon.sh/sim-boot-time: 2s, tenon.sh/sim-zones: "a, b", tenon.sh/sim-no-capacity-rate: "0.5"}
data:
  claim: c1
  offering: small/a/spot
  launchedAt: "2026-06-01T10:00:00Z"
  joinAt: Never
  readyAt: "2026-06-01T10:00:00Z"
  startupTaintTime: 1s
  startupTaints: "[]"
  labels: '{"a": "b"}'
  node: '{"metadata": {"name": "n"}, "spec": {"providerID": "p"}, "status": {"capacity": {"cpu": "1"}}}'
