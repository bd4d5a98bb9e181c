# What `tenon run` needs besides rbac.yaml, with the feature gate NodeOverlay.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-node-overlay
rules:
  # begin: generated from src/control/autoscaler/table.c
  - apiGroups: ["karpenter.sh"]
    resources: [nodeoverlays]
    verbs: [get, list, watch]
  - apiGroups: ["karpenter.sh"]
    resources: [nodeoverlays/status]
    verbs: [patch]
  # end: generated
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenon-node-overlay
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon-node-overlay}
subjects:
  - {kind: ServiceAccount, name: tenon, namespace: kube-system}
