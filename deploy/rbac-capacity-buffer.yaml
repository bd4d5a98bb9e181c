# What `tenon run` needs besides rbac.yaml, with the feature gate CapacityBuffer.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-capacity-buffer
rules:
  # begin: generated from src/control/autoscaler/table.c
  - apiGroups: ["autoscaling.x-k8s.io"]
    resources: [capacitybuffers]
    verbs: [get, list, watch]
  - apiGroups: ["autoscaling.x-k8s.io"]
    resources: [capacitybuffers/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [list, watch]
  - apiGroups: ["apps"]
    resources: [deployments]
    verbs: [list, watch]
  - apiGroups: ["apps"]
    resources: [replicasets]
    verbs: [list, watch]
  - apiGroups: ["apps"]
    resources: [statefulsets]
    verbs: [list, watch]
  # end: generated
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenon-capacity-buffer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon-capacity-buffer}
subjects:
  - {kind: ServiceAccount, name: tenon, namespace: kube-system}
