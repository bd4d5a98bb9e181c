# The least that `tenon run` needs, for the ServiceAccount kube-system/tenon.
# The simulated cloud also needs rbac-sim.yaml.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tenon
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon
rules:
  # begin: generated from src/control/autoscaler/table.c
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: ["karpenter.sh"]
    resources: [nodeclaims]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: ["karpenter.sh"]
    resources: [nodeclaims/status]
    verbs: [patch]
  - apiGroups: ["karpenter.sh"]
    resources: [nodepools]
    verbs: [get, list, watch, patch]
  - apiGroups: ["karpenter.sh"]
    resources: [nodepools/status]
    verbs: [patch]
  - apiGroups: ["apps"]
    resources: [daemonsets]
    verbs: [list, watch]
  - apiGroups: ["policy"]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [list, watch]
  - apiGroups: ["storage.k8s.io"]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: ["storage.k8s.io"]
    resources: [csinodes]
    verbs: [list, watch]
  - apiGroups: ["storage.k8s.io"]
    resources: [volumeattachments]
    verbs: [list, watch]
  # end: generated
  - apiGroups: ["karpenter.k8s.aws"]
    resources: [ec2nodeclasses]
    verbs: [get, list, watch, patch]
  - apiGroups: ["karpenter.k8s.aws"]
    resources: [ec2nodeclasses/status]
    verbs: [patch]
  # To notice a Karpenter that leads under another name, or in another namespace.
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    verbs: [list]
  - nonResourceURLs: [/version]
    verbs: [get]
  - apiGroups: ["karpenter.kwok.sh"]
    resources: [kwoknodeclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenon
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon}
subjects:
  - {kind: ServiceAccount, name: tenon, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenon-election
  namespace: kube-system
rules:
  # RBAC cannot limit a creation by name.
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    verbs: [create]
  - apiGroups: ["coordination.k8s.io"]
    resources: [leases]
    resourceNames: [karpenter-leader-election]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenon-election
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenon-election}
subjects:
  - {kind: ServiceAccount, name: tenon, namespace: kube-system}
---
# AWS nodes are told the address of the cluster's DNS Service.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenon-dns
  namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [services]
    resourceNames: [kube-dns]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenon-dns
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenon-dns}
subjects:
  - {kind: ServiceAccount, name: tenon, namespace: kube-system}
