# Beside kube-scheduler: it takes the pods with `schedulerName: tenon`, and a Lease of its own.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: tenon
leaderElection:
  resourceName: tenon-scheduler
clientConnection:
  qps: 200
  burst: 300
