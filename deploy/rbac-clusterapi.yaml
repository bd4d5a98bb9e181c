# What `tenon clusterapi` needs, for the ServiceAccount capi-system/tenon-clusterapi.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tenon-clusterapi
  namespace: capi-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-clusterapi
rules:
  # begin: generated from src/control/clusterapi/table.c
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [clusters]
    verbs: [get, list, watch, patch]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [clusters/status]
    verbs: [patch]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [machines]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [machines/status]
    verbs: [patch]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [machinesets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [machinesets/status]
    verbs: [patch]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [machinedeployments]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [machinedeployments/status]
    verbs: [patch]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [machinehealthchecks]
    verbs: [get, list, watch, patch]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [machinehealthchecks/status]
    verbs: [patch]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [machinedrainrules]
    verbs: [get, list, watch]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: [machinepools]
    verbs: [get, list, watch, delete]
  - apiGroups: ["addons.cluster.x-k8s.io"]
    resources: [clusterresourcesets]
    verbs: [get, list, watch]
  - apiGroups: ["infrastructure.cluster.x-k8s.io"]
    resources: ["*"]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: ["bootstrap.cluster.x-k8s.io"]
    resources: ["*"]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: ["controlplane.cluster.x-k8s.io"]
    resources: ["*"]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create]
  # end: generated
  # Some servers ask this of whoever sets an owner reference with blockOwnerDeletion.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines/finalizers, machinesets/finalizers, machinedeployments/finalizers]
    verbs: [update]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenon-clusterapi
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon-clusterapi}
subjects:
  - {kind: ServiceAccount, name: tenon-clusterapi, namespace: capi-system}
---
# Providers in other API groups grant access to their kinds by a ClusterRole with this label.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenon-clusterapi-providers
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {cluster.x-k8s.io/aggregate-to-manager: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenon-clusterapi-providers
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenon-clusterapi-providers}
subjects:
  - {kind: ServiceAccount, name: tenon-clusterapi, namespace: capi-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenon-clusterapi
  namespace: capi-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [controller-leader-election-capi]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenon-clusterapi
  namespace: capi-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenon-clusterapi}
subjects:
  - {kind: ServiceAccount, name: tenon-clusterapi, namespace: capi-system}
