apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ec2nodeclasses.karpenter.k8s.aws
spec:
  group: karpenter.k8s.aws
  scope: Cluster
  names:
    kind: EC2NodeClass
    listKind: EC2NodeClassList
    plural: ec2nodeclasses
    singular: ec2nodeclass
    shortNames: [ec2nc, ec2ncs]
    categories: [karpenter]
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Role, type: string, priority: 1, jsonPath: .spec.role}
    schema:
      openAPIV3Schema:
        description: The image, network, disks and identity of EC2 nodes.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            required: [amiSelectorTerms, securityGroupSelectorTerms, subnetSelectorTerms]
            x-kubernetes-validations:
            - rule: has(self.role) != has(self.instanceProfile)
              message: give either role or instanceProfile
            - rule: has(self.amiFamily) || self.amiSelectorTerms.exists(t, has(t.alias))
              message: without an alias in amiSelectorTerms, amiFamily is needed
            - rule: >-
                !has(self.amiFamily) || self.amiFamily == 'Custom' || self.amiSelectorTerms.all(t,
                !has(t.alias) || t.alias.startsWith(self.amiFamily.lowerAscii() + '@'))
              message: amiFamily must be the alias's family, or Custom
            properties:
              amiFamily:
                description: Decides the form of user data and the default disks.
                type: string
                enum: [AL2, AL2023, Bottlerocket, Custom, Windows2019, Windows2022, Windows2025]
              amiSelectorTerms:
                description: An image qualifies if it matches every field of any one term.
                type: array
                minItems: 1
                maxItems: 30
                x-kubernetes-validations:
                - rule: size(self) == 1 || self.all(t, !has(t.alias))
                  message: a term with an alias must be the only term
                items:
                  type: object
                  x-kubernetes-validations:
                  - rule: >-
                      has(self.alias) || has(self.id) || has(self.name) ||
                      has(self.ssmParameter) || has(self.tags)
                    message: a term needs an alias, id, name, ssmParameter or tags
                  - rule: >-
                      [has(self.alias), has(self.id),
                      has(self.name) || has(self.owner) || has(self.tags)].filter(b, b).size() < 2
                    message: alias and id go neither together nor with name, owner or tags
                  properties:
                    alias:
                      description: An EKS-optimized image, as FAMILY@VERSION or FAMILY@latest.
                      type: string
                      maxLength: 30
                      x-kubernetes-validations:
                      - rule: self.matches('^(al2|al2023|bottlerocket|windows20(19|22|25))@.+$')
                        message: >-
                          write FAMILY@VERSION, where FAMILY is al2, al2023, bottlerocket,
                          windows2019, windows2022 or windows2025
                      - rule: "!self.startsWith('windows') || self.matches('^[^@]*@latest(@|$)')"
                        message: a Windows alias has no version but latest
                    id: {type: string, pattern: 'ami-[a-z0-9]+'}
                    name: {type: string}
                    owner: {type: string}
                    ssmParameter: {type: string}
                    tags: &tagSelector
                      description: Tags that must all be present; the value * matches any.
                      type: object
                      maxProperties: 20
                      additionalProperties: {type: string}
                      x-kubernetes-validations:
                      - rule: "!self.exists(k, k == '' || self[k] == '')"
                        message: every tag needs a key and a value
              subnetSelectorTerms:
                description: The subnets to launch into, and so the zones.
                type: array
                maxItems: 30
                x-kubernetes-validations:
                - rule: self.exists(t, !has(t.id) || !has(t.tags))
                  message: give a term with either an id or tags
                items:
                  type: object
                  x-kubernetes-validations:
                  - rule: has(self.id) || has(self.tags)
                    message: a term needs an id or tags
                  properties:
                    id: {type: string, pattern: 'subnet-[a-z0-9]+'}
                    tags: *tagSelector
              securityGroupSelectorTerms:
                description: Every matching security group is attached.
                type: array
                maxItems: 30
                x-kubernetes-validations:
                - rule: >-
                    self.exists(t, !has(t.id) || !has(t.name) && !has(t.tags)) &&
                    self.exists(t, !has(t.name) || !has(t.id) && !has(t.tags))
                  message: give a term with just one of id, name and tags
                items:
                  type: object
                  x-kubernetes-validations:
                  - rule: has(self.id) || has(self.name) || has(self.tags)
                    message: a term needs an id, a name or tags
                  properties:
                    id: {type: string, pattern: 'sg-[a-z0-9]+'}
                    name: {type: string}
                    tags: *tagSelector
              capacityReservationSelectorTerms:
                description: The capacity reservations that nodes may use.
                type: array
                maxItems: 30
                x-kubernetes-validations:
                - rule: >-
                    self.exists(t, !has(t.id) ||
                    !(has(t.instanceMatchCriteria) || has(t.ownerID) || has(t.tags)))
                  message: give a term with an id alone, or with no id
                items:
                  type: object
                  x-kubernetes-validations:
                  - rule: has(self.id) || has(self.instanceMatchCriteria) || has(self.tags)
                    message: a term needs an id, instanceMatchCriteria or tags
                  properties:
                    id: &reservationID {type: string, pattern: '^cr-[a-z0-9]+$'}
                    instanceMatchCriteria: &matchCriteria {type: string, enum: [open, targeted]}
                    ownerID: &accountID {type: string, pattern: '^\d{12}$'}
                    tags: *tagSelector
              placementGroupSelector:
                description: The placement group to launch into.
                type: object
                x-kubernetes-validations:
                - rule: has(self.id) != has(self.name)
                  message: give either id or name
                properties:
                  id: {type: string, pattern: '^pg-[a-z0-9]+$'}
                  name: {type: string, minLength: 1}
              role:
                description: The nodes' IAM role, for which an instance profile is made.
                type: string
                minLength: 1
              instanceProfile:
                description: An existing instance profile, instead of role.
                type: string
                minLength: 1
              userData:
                description: Merged with the user data that joins the node to the cluster.
                type: string
              tags:
                description: Tags for instances, volumes and launch templates.
                type: object
                additionalProperties: {type: string}
                x-kubernetes-validations:
                - rule: "!('' in self)"
                  message: every tag needs a key
                - rule: >-
                    !self.exists(k, k.startsWith('kubernetes.io/cluster') || k in [
                    'eks:eks-cluster-name', 'karpenter.k8s.aws/ec2nodeclass',
                    'karpenter.sh/nodeclaim', 'karpenter.sh/nodepool'])
                  message: the tags that name the cluster, class, pool and claim are reserved
              context:
                description: Passed to EC2 Fleet as its Context.
                type: string
              detailedMonitoring:
                description: Whether CloudWatch gets metrics every minute.
                type: boolean
              associatePublicIPAddress:
                description: Overrides the subnet's choice.
                type: boolean
              ipPrefixCount:
                description: How many address prefixes the first interface starts with.
                type: integer
                format: int32
                minimum: 0
              instanceStorePolicy:
                description: RAID0 stripes local disks and counts them as ephemeral storage.
                type: string
                enum: [RAID0]
              cpuOptions:
                type: object
                properties:
                  nestedVirtualization: {type: string, enum: [enabled, disabled]}
              connectionTracking:
                description: Seconds for which an interface remembers an idle connection.
                type: object
                minProperties: 1
                properties:
                  tcpEstablishedTimeout:
                    {type: integer, format: int32, minimum: 60, maximum: 432000}
                  udpStreamTimeout: {type: integer, format: int32, minimum: 60, maximum: 180}
                  udpTimeout: {type: integer, format: int32, minimum: 30, maximum: 60}
              metadataOptions:
                description: Access to the instance metadata service.
                type: object
                default:
                  httpEndpoint: enabled
                  httpProtocolIPv6: disabled
                  httpPutResponseHopLimit: 1
                  httpTokens: required
                properties:
                  httpEndpoint: {type: string, enum: [enabled, disabled], default: enabled}
                  httpProtocolIPv6: {type: string, enum: [enabled, disabled], default: disabled}
                  httpPutResponseHopLimit:
                    {type: integer, format: int64, minimum: 1, maximum: 64, default: 1}
                  httpTokens: {type: string, enum: [required, optional], default: required}
              networkInterfaces:
                description: The interfaces to attach at launch.
                type: array
                maxItems: 150
                x-kubernetes-validations:
                - rule: >-
                    size(self) == 0 || self.exists(i,
                    i.interfaceType == 'interface' && i.networkCardIndex == 0 && i.deviceIndex == 0)
                  message: device 0 of card 0 must be listed, with the type interface
                - rule: >-
                    self.all(i, self.exists_one(j, i.networkCardIndex == j.networkCardIndex &&
                    (i.deviceIndex == j.deviceIndex ||
                    i.interfaceType == 'efa-only' && j.interfaceType == 'efa-only')))
                  message: a card takes each deviceIndex once, and one efa-only interface at most
                items:
                  type: object
                  required: [deviceIndex, interfaceType, networkCardIndex]
                  properties:
                    networkCardIndex: &count {type: integer, format: int32, minimum: 0}
                    deviceIndex: *count
                    interfaceType: {type: string, enum: [interface, efa-only]}
              blockDeviceMappings:
                description: EBS volumes, instead of the family's default ones.
                type: array
                maxItems: 50
                x-kubernetes-validations:
                - rule: size(self.filter(m, has(m.rootVolume) && m.rootVolume)) < 2
                  message: only one mapping can be the rootVolume
                items:
                  type: object
                  properties:
                    deviceName: {type: string}
                    rootVolume:
                      description: Whether the kubelet keeps its data here.
                      type: boolean
                    ebs:
                      type: object
                      x-kubernetes-validations:
                      - rule: has(self.volumeSize) || has(self.snapshotID)
                        message: a volume needs a volumeSize or a snapshotID
                      - rule: >-
                          has(self.snapshotID) && size(self.snapshotID) > 0 ||
                          !has(self.volumeInitializationRate)
                        message: volumeInitializationRate needs a snapshotID
                      properties:
                        deleteOnTermination: {type: boolean}
                        encrypted: {type: boolean}
                        kmsKeyID: {type: string}
                        snapshotID: {type: string}
                        iops: {type: integer, format: int64}
                        throughput: {type: integer, format: int64}
                        volumeInitializationRate:
                          {type: integer, format: int32, minimum: 100, maximum: 300}
                        volumeType: {type: string, enum: [standard, io1, io2, gp2, sc1, st1, gp3]}
                        volumeSize:
                          description: A whole number of Gi, G, Ti or T, up to 64T.
                          type: string
                          # The gaps, such as 18Ti, are Karpenter's: manifests must work on both.
                          pattern: "^(([1-9]\\d{0,3}|[1-4]\\d{4}|5[0-8]\\d{3}|59000)Gi\
                            |([1-9]\\d{0,3}|[1-5]\\d{4}|6[0-3]\\d{3}|64000)G\
                            |([1-9]|[1-5][0-7]|58)?Ti|([1-9]|[1-5]\\d|6[0-4])?T)$"
              kubelet:
                description: Kubelet settings, which also decide how much a node can hold.
                type: object
                x-kubernetes-validations:
                - rule: >-
                    !has(self.imageGCLowThresholdPercent) ||
                    !has(self.imageGCHighThresholdPercent) ||
                    self.imageGCLowThresholdPercent < self.imageGCHighThresholdPercent
                  message: imageGCLowThresholdPercent must be below imageGCHighThresholdPercent
                - rule: >-
                    !has(self.evictionSoft) || self.evictionSoft.all(s,
                    has(self.evictionSoftGracePeriod) && s in self.evictionSoftGracePeriod)
                  message: each signal in evictionSoft needs an evictionSoftGracePeriod
                - rule: >-
                    !has(self.evictionSoftGracePeriod) || self.evictionSoftGracePeriod.all(s,
                    has(self.evictionSoft) && s in self.evictionSoft)
                  message: each signal in evictionSoftGracePeriod needs an evictionSoft threshold
                properties:
                  maxPods: *count
                  podsPerCore: *count
                  clusterDNS: {type: array, items: {type: string}}
                  cpuCFSQuota: {type: boolean}
                  imageGCHighThresholdPercent: &percent
                    {type: integer, format: int32, minimum: 0, maximum: 100}
                  imageGCLowThresholdPercent: *percent
                  kubeReserved: &reserved
                    description: Resources held back from pods.
                    type: object
                    additionalProperties:
                      type: string
                      pattern: '^\+?(\d+\.?\d*|\.\d+)([numk]|Ki|[MGTPE]i?|[eE][+-]?(\d+\.?\d*|\.\d+))?$'
                    x-kubernetes-validations:
                    - rule: self.all(k, k in ['cpu', 'ephemeral-storage', 'memory', 'pid'])
                      message: only cpu, ephemeral-storage, memory and pid can be reserved
                  systemReserved: *reserved
                  evictionHard: &thresholds
                    description: A quantity or percentage for each eviction signal.
                    type: object
                    additionalProperties:
                      type: string
                      pattern: "^((\\d\\d?(\\.\\d\\d?)?|100(\\.00?)?)%|[+-]?(\\d+\\.?\\d*|\\.\\d+)\
                        ([numk]|Ki|[MGTPE]i?|[eE][+-]?(\\d+\\.?\\d*|\\.\\d+))?)?$"
                    x-kubernetes-validations: &signals
                    - rule: >-
                        self.all(k,
                        k.matches('^((memory|pid)[.]available|(node|image)fs[.](available|inodesFree))$'))
                      message: >-
                        the signals are memory.available, pid.available, and .available or
                        .inodesFree of nodefs and imagefs
                  evictionSoft: *thresholds
                  evictionSoftGracePeriod:
                    type: object
                    additionalProperties: {type: string}
                    x-kubernetes-validations: *signals
                  evictionMaxPodGracePeriod: {type: integer, format: int32}
          status:
            description: What the selectors resolved to.
            type: object
            properties:
              instanceProfile: {type: string}
              amis:
                type: array
                items:
                  type: object
                  required: [id, requirements]
                  properties:
                    id: {type: string}
                    name: {type: string}
                    deprecated: {type: boolean}
                    requirements:
                      description: The instance types that can boot the image.
                      type: array
                      items:
                        type: object
                        required: [key, operator]
                        properties:
                          key: {type: string}
                          operator: {type: string}
                          values:
                            {type: array, x-kubernetes-list-type: atomic, items: {type: string}}
              subnets:
                type: array
                items:
                  type: object
                  required: [id, zone]
                  properties:
                    id: {type: string}
                    zone: {type: string}
                    zoneID: {type: string}
              securityGroups:
                type: array
                items:
                  type: object
                  required: [id]
                  properties:
                    id: {type: string}
                    name: {type: string}
              capacityReservations:
                type: array
                items:
                  type: object
                  required: [availabilityZone, id, instanceMatchCriteria, instanceType, ownerID]
                  properties:
                    id: *reservationID
                    ownerID: *accountID
                    instanceMatchCriteria: *matchCriteria
                    availabilityZone: {type: string}
                    instanceType: {type: string}
                    endTime: {type: string, format: date-time}
                    interruptible: {type: boolean}
                    reservationType:
                      {type: string, enum: [default, capacity-block], default: default}
                    state: {type: string, enum: [active, expiring], default: active}
              conditions:
                type: array
                items:
                  type: object
                  required: [lastTransitionTime, message, reason, status, type]
                  properties:
                    type:
                      type: string
                      maxLength: 316
                      pattern: '^([a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*/)?[[:alnum:]]([\w.-]*[[:alnum:]])?$'
                    status: {type: string, enum: ['True', 'False', Unknown]}
                    reason:
                      type: string
                      maxLength: 1024
                      pattern: '^[A-Za-z]([\w,:]*\w)?$'
                    message: {type: string, maxLength: 32768}
                    lastTransitionTime: {type: string, format: date-time}
                    observedGeneration: {type: integer, format: int64, minimum: 0}
