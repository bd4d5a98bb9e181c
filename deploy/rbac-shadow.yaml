# All that `tenon run --shadow` needs, with any provider, for the ServiceAccount
# kube-system/tenon-shadow. It can only read.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tenon-shadow
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-shadow
rules:
  # begin: generated from src/control/shadow/table.c
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
  - apiGroups: ["karpenter.sh"]
    resources: [nodeclaims]
    verbs: [list, watch]
  - apiGroups: ["karpenter.sh"]
    resources: [nodepools]
    verbs: [list, watch]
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
  - apiGroups: ["karpenter.sh"]
    resources: [nodeoverlays]
    verbs: [list, watch]
  - apiGroups: ["autoscaling.x-k8s.io"]
    resources: [capacitybuffers]
    verbs: [list, watch]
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
  - apiGroups: ["karpenter.k8s.aws"]
    resources: [ec2nodeclasses]
    verbs: [list, watch]
  - apiGroups: ["karpenter.kwok.sh"]
    resources: [kwoknodeclasses]
    verbs: [list, watch]
  - apiGroups: ["karpenter.cluster.x-k8s.io"]
    resources: [clusterapinodeclasses]
    verbs: [list, watch]
  - nonResourceURLs: [/version]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenon-shadow
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon-shadow}
subjects:
  - {kind: ServiceAccount, name: tenon-shadow, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenon-shadow-dns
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
  name: tenon-shadow-dns
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenon-shadow-dns}
subjects:
  - {kind: ServiceAccount, name: tenon-shadow, namespace: kube-system}
