# What `--provider clusterapi` needs in the management cluster. Put the RoleBinding in the Cluster's
# namespace, and make the subjects whoever --cluster-api-kubeconfig authenticates as.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-scale-machines
rules:
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [clusters]
    verbs: [get, list, watch]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [machinedeployments]
    verbs: [get, list, watch, patch]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [machines]
    verbs: [get, list, watch, patch, delete]
  # Machine templates. Add your provider's group if it is another.
  - apiGroups: ["infrastructure.cluster.x-k8s.io"]
    resources: ["*"]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenon-scale-machines
  namespace: default
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon-scale-machines}
subjects:
  - {kind: ServiceAccount, name: tenon, namespace: kube-system}
---
# CRDs say which versions to use.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-read-crds
rules:
  - apiGroups: ["apiextensions.k8s.io"]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenon-read-crds
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon-read-crds}
subjects:
  - {kind: ServiceAccount, name: tenon, namespace: kube-system}
