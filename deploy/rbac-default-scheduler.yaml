# Lets `tenon run --scheduler-config` take kube-scheduler's Lease, and so its place.
# It adds to rbac.yaml and rbac-scheduler.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenon-default-scheduler
  namespace: kube-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kube-scheduler]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenon-default-scheduler
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenon-default-scheduler}
subjects:
  - {kind: ServiceAccount, name: tenon, namespace: kube-system}
