apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepools.karpenter.sh
spec:
  group: karpenter.sh
  scope: Cluster
  names:
    kind: NodePool
    listKind: NodePoolList
    plural: nodepools
    singular: nodepool
    categories: [karpenter]
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.nodes}
    additionalPrinterColumns:
    - {name: NodeClass, type: string, jsonPath: .spec.template.spec.nodeClassRef.name}
    - {name: Nodes, type: string, jsonPath: .status.nodes}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Weight, type: integer, priority: 1, jsonPath: .spec.weight}
    - {name: CPU, type: string, priority: 1, jsonPath: .status.resources.cpu}
    - {name: Memory, type: string, priority: 1, jsonPath: .status.resources.memory}
    schema:
      openAPIV3Schema:
        description: Which nodes tenon may launch, how many, and when it may remove them.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            required: [template]
            x-kubernetes-validations:
            - rule: has(oldSelf.replicas) == has(self.replicas)
              message: replicas cannot be added to or removed from an existing pool
            - rule: >-
                !(has(self.replicas) && has(self.limits)) || self.limits.all(k, k == 'nodes')
              message: a pool with replicas may limit nothing but nodes
            - rule: '!(has(self.replicas) && has(self.weight))'
              message: a pool with replicas takes no weight
            properties:
              weight:
                description: Pools with more weight are tried first.
                type: integer
                format: int32
                minimum: 1
                maximum: 100
              replicas:
                description: A fixed number of nodes to keep, whatever pods there are.
                type: integer
                format: int64
                minimum: 0
              limits:
                description: Caps on the summed capacity of the pool's nodes, and on `nodes`.
                type: object
                additionalProperties: &quantity
                  x-kubernetes-int-or-string: true
                  anyOf: [{type: integer}, {type: string}]
                  pattern: '^[+-]?(\d+\.?\d*|\.\d+)([numk]|Ki|[MGTPE]i?|[eE][+-]?(\d+\.?\d*|\.\d+))?$'
              disruption:
                description: When nodes may be removed or replaced by choice.
                type: object
                default: {consolidateAfter: 0s}
                required: [consolidateAfter]
                properties:
                  consolidationPolicy:
                    description: Which nodes consolidation may consider.
                    type: string
                    enum: [WhenEmpty, WhenEmptyOrUnderutilized, Balanced]
                    default: WhenEmptyOrUnderutilized
                  consolidateAfter:
                    description: How long a node's pods must stay unchanged first, or Never.
                    type: string
                    pattern: '^(Never|(\d+[hms])+)$'
                  budgets:
                    description: Caps on nodes disrupted at once. The strictest active one holds.
                    type: array
                    maxItems: 50
                    x-kubernetes-list-type: atomic
                    default: [{nodes: 10%}]
                    items:
                      type: object
                      required: [nodes]
                      x-kubernetes-validations:
                      - rule: 'has(self.schedule) ? has(self.duration) : !has(self.duration)'
                        message: give both schedule and duration, or neither
                      properties:
                        nodes:
                          description: A count, or a percentage of the pool's nodes.
                          type: string
                          default: 10%
                          pattern: '^(\d+|\d\d?%|100%)$'
                        reasons:
                          description: The kinds of disruption that it caps; all if absent.
                          type: array
                          maxItems: 50
                          x-kubernetes-list-type: set
                          items: {type: string, enum: [Underutilized, Empty, Drifted]}
                        schedule:
                          description: When it becomes active, as a cron expression in UTC.
                          type: string
                          pattern: '^@(hourly|midnight|daily|weekly|monthly|yearly|annually)|(.+\s){4}.+$'
                        duration:
                          description: How long it then stays active, in hours and minutes.
                          type: string
                          pattern: '^(\d+h(\d+m)?|\d+m)(0s)?$'
              template:
                description: What each of the pool's NodeClaims starts from.
                type: object
                required: [spec]
                properties:
                  metadata:
                    type: object
                    properties:
                      annotations:
                        type: object
                        x-kubernetes-map-type: granular
                        additionalProperties: {type: string}
                      labels:
                        type: object
                        x-kubernetes-map-type: atomic
                        maxProperties: 100
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: '^([[:alnum:]]([\w.-]*[[:alnum:]])?)?$'
                        x-kubernetes-validations:
                        - rule: "!('kubernetes.io/hostname' in self)"
                          message: a template cannot set kubernetes.io/hostname
                        - rule: >-
                            self.all(k, k == 'karpenter.sh/capacity-type' ||
                            !k.matches('^[^/]*karpenter[.]sh(/|$)'))
                          message: capacity-type is the only karpenter.sh label that a pool may set
                        - rule: >-
                            self.all(k, !k.matches('^[^/]*karpenter[.]k8s[.]aws(/|$)') ||
                            k.startsWith('karpenter.k8s.aws/') && k.substring(18) in [
                            'capacity-reservation-id', 'capacity-reservation-interruptible',
                            'capacity-reservation-type', 'ec2nodeclass',
                            'instance-accelerator-count', 'instance-accelerator-manufacturer',
                            'instance-accelerator-name', 'instance-capability-flex',
                            'instance-category', 'instance-cpu', 'instance-cpu-manufacturer',
                            'instance-cpu-sustained-clock-speed-mhz', 'instance-ebs-bandwidth',
                            'instance-encryption-in-transit-supported', 'instance-family',
                            'instance-generation', 'instance-gpu-count',
                            'instance-gpu-manufacturer', 'instance-gpu-memory',
                            'instance-gpu-name', 'instance-hypervisor', 'instance-local-nvme',
                            'instance-memory', 'instance-network-bandwidth', 'instance-size',
                            'instance-tenancy', 'placement-group-id', 'placement-group-partition'
                            ])
                          message: only well-known labels may use the karpenter.k8s.aws domain
                  spec:
                    type: object
                    required: [nodeClassRef, requirements]
                    properties:
                      nodeClassRef:
                        x-kubernetes-validations:
                        - rule: oldSelf.group == self.group && oldSelf.kind == self.kind
                          message: the class's name may change, but not its group or kind
                        description: The object that holds the provider's settings.
                        type: object
                        required: [group, kind, name]
                        properties:
                          group: {type: string, pattern: '^[^/]+$'}
                          kind: {type: string, minLength: 1}
                          name: {type: string, minLength: 1}
                      requirements:
                        description: Conditions on the node's labels, all of which must hold.
                        type: array
                        maxItems: 100
                        x-kubernetes-list-type: atomic
                        items:
                          type: object
                          required: [key, operator]
                          x-kubernetes-validations:
                          - rule: >-
                              self.operator != 'In' || has(self.values) &&
                              size(self.values) >= (has(self.minValues) ? self.minValues : 1)
                            message: In needs a value, and no fewer values than minValues
                          - rule: >-
                              !(self.operator in ['Gt', 'Gte', 'Lt', 'Lte']) ||
                              has(self.values) && size(self.values) == 1 && int(self.values[0]) > -1
                            message: Gt, Gte, Lt and Lte need one value, an integer of 0 or more
                          properties:
                            key:
                              type: string
                              maxLength: 316
                              pattern: &qualifiedName '^([a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*/)?[[:alnum:]]([\w.-]*[[:alnum:]])?$'
                              x-kubernetes-validations:
                              - rule: self != 'kubernetes.io/hostname'
                                message: a node has no hostname until it exists
                              - rule: >-
                                  self == 'karpenter.sh/capacity-type' ||
                                  !self.matches('^[^/]*karpenter[.]sh(/|$)')
                                message: a pool may require no karpenter.sh label but capacity-type
                              - rule: >-
                                  !self.matches('^[^/]*karpenter[.]k8s[.]aws(/|$)') ||
                                  self.startsWith('karpenter.k8s.aws/') && self.substring(18) in [
                                  'capacity-reservation-id', 'capacity-reservation-interruptible',
                                  'capacity-reservation-type', 'ec2nodeclass',
                                  'instance-accelerator-count',
                                  'instance-accelerator-manufacturer',
                                  'instance-accelerator-name', 'instance-capability-flex',
                                  'instance-category', 'instance-cpu',
                                  'instance-cpu-manufacturer',
                                  'instance-cpu-sustained-clock-speed-mhz',
                                  'instance-ebs-bandwidth',
                                  'instance-encryption-in-transit-supported', 'instance-family',
                                  'instance-generation', 'instance-gpu-count',
                                  'instance-gpu-manufacturer', 'instance-gpu-memory',
                                  'instance-gpu-name', 'instance-hypervisor',
                                  'instance-local-nvme', 'instance-memory',
                                  'instance-network-bandwidth', 'instance-size',
                                  'instance-tenancy', 'placement-group-id',
                                  'placement-group-partition']
                                message: not a well-known karpenter.k8s.aws label
                            operator:
                              type: string
                              enum: [In, NotIn, Exists, DoesNotExist, Gt, Gte, Lt, Lte]
                            values: {type: array, x-kubernetes-list-type: atomic, items: {type: string}}
                            minValues:
                              description: How many different values a launch must be free to pick from.
                              type: integer
                              minimum: 1
                              maximum: 50
                      taints: &taints
                        description: Taints that keep away pods which do not tolerate them.
                        type: array
                        x-kubernetes-list-type: atomic
                        items:
                          type: object
                          required: [effect, key]
                          properties:
                            key: {type: string, pattern: *qualifiedName}
                            value: {type: string, pattern: *qualifiedName}
                            effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute]}
                            timeAdded: {type: string, format: date-time}
                      startupTaints:
                        <<: *taints
                        description: Taints that an agent lifts after boot. Planning ignores them.
                      expireAfter:
                        description: The age at which a node is removed, or Never.
                        type: string
                        default: 720h
                        pattern: '^(Never|(\d+[hms])+)$'
                      terminationGracePeriod:
                        description: How long a drain may last before pods are deleted outright.
                        type: string
                        pattern: '^(\d+[hms])+$'
          status:
            type: object
            properties:
              nodes:
                description: How many nodes the pool has.
                type: integer
                format: int64
                default: 0
              resources:
                description: The summed capacity of the pool's nodes.
                type: object
                additionalProperties: *quantity
              nodeClassObservedGeneration:
                description: The generation of the class that the conditions reflect.
                type: integer
                format: int64
              conditions:
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                type: array
                items:
                  type: object
                  required: [lastTransitionTime, message, reason, status, type]
                  properties:
                    type:
                      type: string
                      maxLength: 316
                      pattern: *qualifiedName
                    status: {type: string, enum: ['True', 'False', Unknown]}
                    reason:
                      type: string
                      maxLength: 1024
                      pattern: '^[A-Za-z]([\w,:]*\w)?$'
                    message: {type: string, maxLength: 32768}
                    lastTransitionTime: {type: string, format: date-time}
                    observedGeneration: {type: integer, format: int64, minimum: 0}
