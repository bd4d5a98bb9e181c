# What `--provider sim` needs on top of rbac.yaml, to play the cloud and the kubelets.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-sim
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [create]
  - apiGroups: [""]
    resources: [nodes/status, pods/status]
    verbs: [patch]
  - apiGroups: ["karpenter.kwok.sh"]
    resources: [kwoknodeclasses/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenon-sim
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon-sim}
subjects:
  - {kind: ServiceAccount, name: tenon, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenon-sim-instances
  namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenon-sim-instances
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenon-sim-instances}
subjects:
  - {kind: ServiceAccount, name: tenon, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenon-sim-heartbeats
  namespace: kube-node-lease
rules:
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenon-sim-heartbeats
  namespace: kube-node-lease
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenon-sim-heartbeats}
subjects:
  - {kind: ServiceAccount, name: tenon, namespace: kube-system}
