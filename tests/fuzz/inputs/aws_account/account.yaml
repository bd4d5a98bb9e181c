class:
  apiVersion: karpenter.k8s.aws/v1
  kind: EC2NodeClass
  metadata: {name: default, uid: u, generation: 1, finalizers: [karpenter.k8s.aws/termination]}
  spec:
    instanceProfile: p
    amiFamily: AL2023
    amiSelectorTerms: [{ssmParameter: /a}]
    subnetSelectorTerms: [{tags: {a: b}}]
    securityGroupSelectorTerms: [{tags: {a: b}}]
    capacityReservationSelectorTerms: [{id: cr-1}]
    placementGroupSelector: {name: g}
/version: {major: "1", minor: 34+}
/clusters/test: {cluster: {endpoint: "https://eks.test", version: "1.34", certificateAuthority: {data: Y2E=},
  kubernetesNetworkConfig: {serviceIpv4Cidr: 10.100.0.0/16}}}
GetParameter: {Parameter: {Value: ami-1}}
DescribeImages: {imagesSet: [{imageId: ami-1, architecture: x86_64, creationDate: "2025-01-01T00:00:00.000Z"}]}
DescribeSubnets: {subnetSet: [{subnetId: subnet-1, availabilityZone: us-west-2a, availableIpAddressCount: 900}]}
DescribeSecurityGroups: {securityGroupInfo: [{groupId: sg-1}]}
DescribePlacementGroups: {placementGroupSet: [{groupId: pg-1, groupName: g, state: available, strategy: partition, partitionCount: 2}]}
DescribeCapacityReservations: {capacityReservationSet: [{capacityReservationId: cr-1, instanceType: c5.large, state: active,
  availabilityZone: us-west-2a, instanceMatchCriteria: open, availableInstanceCount: 1, endDate: "2027-01-01T00:00:00Z"}]}
DescribeInstanceTypes:
  instanceTypeSet:
  - instanceType: c5.large
    hypervisor: nitro
    processorInfo: {supportedArchitectures: [x86_64], sustainedClockSpeedInGhz: 3.4}
    vCpuInfo: {defaultVCpus: 2}
    memoryInfo: {sizeInMiB: 4096}
    supportedUsageClasses: [on-demand, spot]
    placementGroupInfo: {supportedStrategies: [partition]}
    instanceStorageInfo: {nvmeSupport: required, totalSizeInGB: 50}
    ebsInfo: {maximumEbsAttachments: 27, attachmentLimitType: shared}
    gpuInfo: {gpus: [{name: T4, manufacturer: NVIDIA, count: 1, memoryInfo: {sizeInMiB: 16384}}]}
    neuronInfo: {neuronDevices: [{name: a, count: 1, coreInfo: {count: 2}}]}
    networkInfo: {ipv4AddressesPerInterface: 10, efaInfo: {maximumEfaInterfaces: 1}, defaultNetworkCardIndex: 0,
      networkCards: [{networkCardIndex: 0, maximumNetworkInterfaces: 3, baselineBandwidthInGbps: 0.75}]}
DescribeInstanceTypeOfferings: {instanceTypeOfferingSet: [{instanceType: c5.large, location: us-west-2a}]}
DescribeSpotPriceHistory: {spotPriceHistorySet: [{instanceType: c5.large, availabilityZone: us-west-2a, spotPrice: 0.03, timestamp: "2026-06-01T00:00:00Z"}]}
GetProducts: {PriceList: ['{"product": {"attributes": {"instanceType": "c5.large"}}, "terms": {"OnDemand": {"a": {"priceDimensions": {"b": {"pricePerUnit": {"USD": "0.085"}}}}}}}']}
CreateLaunchTemplate: {launchTemplate: {launchTemplateId: lt-1}}
CreateFleet:
  fleetId: fleet-1
  errorSet: [{errorCode: InsufficientInstanceCapacity, launchTemplateAndOverrides: &where {overrides: {instanceType: c5.large,
    availabilityZone: us-west-2a, subnetId: subnet-1}}}]
  fleetInstanceSet: [{instanceIds: [i-2], instanceType: c5.large, lifecycle: on-demand, launchTemplateAndOverrides: *where}]
DescribeInstances: {reservationSet: [{instancesSet: [{instanceId: i-1, instanceType: c5.large, instanceState: {name: running},
  launchTime: "2026-06-01T00:00:00Z", placement: {availabilityZone: us-west-2a, partitionNumber: 1}, groupSet: [{groupId: sg-1}],
  tagSet: [{key: kubernetes.io/cluster/test, value: owned}, {key: "eks:eks-cluster-name", value: test},
    {key: karpenter.sh/nodepool, value: pool}, {key: karpenter.k8s.aws/ec2nodeclass, value: default}]}]}]}
DescribeInstanceStatus: {instanceStatusSet: [{instanceId: i-1, eventsSet: [{code: instance-stop}],
  systemStatus: {status: impaired, details: [{status: failed, impairedSince: "2026-06-01T00:00:00Z"}]}}]}
GetQueueUrl: {QueueUrl: "http://127.0.0.1:4566/1/queue"}
ReceiveMessage: {Messages: [{MessageId: m, ReceiptHandle: r,
  Body: '{"source": "aws.ec2", "version": "0", "detail-type": "EC2 Spot Instance Interruption Warning", "detail": {"instance-id": "i-1"}}'}]}
