apiVersion: kubescheduler.config.k8s.io/v1alpha1
kind: KubeSchedulerConfiguration
schedulerName: a
algorithmSource: {provider: DefaultProvider}
hardPodAffinitySymmetricWeight: 2
disablePreemption: true
bindTimeoutSeconds: 60
leaderElection: {resourceLock: endpoints, lockObjectName: a, leaseDuration: 15s}
