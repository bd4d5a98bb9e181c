apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: default}
spec:
  amiSelectorTerms: [{alias: al2023@latest}]
  userData: "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n"
  instanceStorePolicy: RAID0
  tags: {a: b}
  ipPrefixCount: 1
  associatePublicIPAddress: false
  metadataOptions: {httpTokens: required, httpPutResponseHopLimit: 1}
  connectionTracking: {tcpEstablishedTimeout: 60}
  cpuOptions: {nestedVirtualization: enabled}
  networkInterfaces: [{networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}, {networkCardIndex: 1, deviceIndex: 1, interfaceType: efa-only}]
  blockDeviceMappings: [{deviceName: /dev/xvda, rootVolume: true, ebs: {volumeSize: 20Gi, iops: 3000, encrypted: true}}]
  kubelet:
    maxPods: 20
    podsPerCore: 8
    clusterDNS: [10.0.0.10]
    cpuCFSQuota: true
    kubeReserved: {cpu: 100m, memory: 1Gi}
    systemReserved: {memory: 1Gi, ephemeral-storage: 1Gi}
    evictionHard: {memory.available: 5%, nodefs.available: 1Gi}
    evictionSoftGracePeriod: {memory.available: 1m}
    imageGCHighThresholdPercent: 80
---
{metadata: {name: c, labels: {a: b}}, spec: {requirements: [], taints: [{key: a, value: b, effect: NoSchedule}],
  nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}}}
