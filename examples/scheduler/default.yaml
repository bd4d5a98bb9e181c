# In place of kube-scheduler: it takes the pods that name no scheduler, and kube-scheduler's Lease.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  qps: 200
  burst: 300
