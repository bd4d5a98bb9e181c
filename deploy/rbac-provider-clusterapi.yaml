# What `--provider clusterapi` needs on top of rbac.yaml, in the cluster that it scales.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-provider-clusterapi
rules:
  - apiGroups: ["karpenter.cluster.x-k8s.io"]
    resources: [clusterapinodeclasses]
    verbs: [get, list, watch]
  - apiGroups: ["karpenter.cluster.x-k8s.io"]
    resources: [clusterapinodeclasses/status]
    verbs: [patch]
  - apiGroups: ["karpenter.sh"]
    resources: [nodeclaims]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenon-provider-clusterapi
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon-provider-clusterapi}
subjects:
  - {kind: ServiceAccount, name: tenon, namespace: kube-system}
