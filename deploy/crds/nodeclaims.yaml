apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeclaims.karpenter.sh
spec:
  group: karpenter.sh
  scope: Cluster
  names:
    kind: NodeClaim
    listKind: NodeClaimList
    plural: nodeclaims
    singular: nodeclaim
    categories: [karpenter]
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Type, type: string, jsonPath: .metadata.labels.node\.kubernetes\.io/instance-type}
    - {name: Capacity, type: string, jsonPath: .metadata.labels.karpenter\.sh/capacity-type}
    - {name: Zone, type: string, jsonPath: .metadata.labels.topology\.kubernetes\.io/zone}
    - {name: Node, type: string, jsonPath: .status.nodeName}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: ImageID, type: string, priority: 1, jsonPath: .status.imageID}
    - {name: ID, type: string, priority: 1, jsonPath: .status.providerID}
    - {name: NodePool, type: string, priority: 1, jsonPath: .metadata.labels.karpenter\.sh/nodepool}
    - {name: NodeClass, type: string, priority: 1, jsonPath: .spec.nodeClassRef.name}
    - name: Drifted
      type: string
      priority: 1
      jsonPath: '.status.conditions[?(@.type=="Drifted")].status'
    schema:
      openAPIV3Schema:
        description: A request for one node, and the record of the machine that answers it.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            required: [nodeClassRef, requirements]
            x-kubernetes-validations:
            - rule: oldSelf == self
              message: a NodeClaim's spec cannot change; delete the claim to replace its node
            properties:
              nodeClassRef:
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
                          self.matches('^karpenter[.]sh/(capacity-type|nodepool)$') ||
                          !self.matches('^[^/]*karpenter[.]sh(/|$)')
                        message: only capacity-type and nodepool may use the karpenter.sh domain
                      - rule: >-
                          !self.matches('^[^/]*karpenter[.]k8s[.]aws(/|$)') ||
                          self.startsWith('karpenter.k8s.aws/') && self.substring(18) in [
                          'capacity-reservation-id', 'capacity-reservation-interruptible',
                          'capacity-reservation-type', 'ec2nodeclass',
                          'instance-accelerator-count', 'instance-accelerator-manufacturer',
                          'instance-accelerator-name', 'instance-capability-flex',
                          'instance-category', 'instance-cpu', 'instance-cpu-manufacturer',
                          'instance-cpu-sustained-clock-speed-mhz', 'instance-ebs-bandwidth',
                          'instance-encryption-in-transit-supported', 'instance-family',
                          'instance-generation', 'instance-gpu-count',
                          'instance-gpu-manufacturer', 'instance-gpu-memory', 'instance-gpu-name',
                          'instance-hypervisor', 'instance-local-nvme', 'instance-memory',
                          'instance-network-bandwidth', 'instance-size', 'instance-tenancy',
                          'placement-group-id', 'placement-group-partition']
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
              resources:
                type: object
                properties:
                  requests:
                    description: What the node must have room for.
                    type: object
                    additionalProperties: &quantity
                      x-kubernetes-int-or-string: true
                      anyOf: [{type: integer}, {type: string}]
                      pattern: '^[+-]?(\d+\.?\d*|\.\d+)([numk]|Ki|[MGTPE]i?|[eE][+-]?(\d+\.?\d*|\.\d+))?$'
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
              providerID: {type: string, description: The cloud's name for the machine.}
              imageID: {type: string, description: The image that it booted.}
              nodeName: {type: string, description: The Node that it registered as.}
              capacity:
                description: The machine's resources.
                type: object
                additionalProperties: *quantity
              allocatable:
                description: The share of them that pods can use.
                type: object
                additionalProperties: *quantity
              lastPodEventTime:
                description: When a pod last arrived or left; consolidateAfter counts from here.
                type: string
                format: date-time
              conditions:
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                type: array
                items:
                  type: object
                  required: [lastTransitionTime, status, type]
                  properties:
                    type:
                      type: string
                      maxLength: 316
                      pattern: *qualifiedName
                    status: {type: string, enum: ['True', 'False', Unknown]}
                    reason:
                      type: string
                      maxLength: 1024
                      pattern: '^([A-Za-z]([\w,:]*\w)?)?$'
                    message: {type: string, maxLength: 32768}
                    lastTransitionTime: {type: string, format: date-time}
                    observedGeneration: {type: integer, format: int64, minimum: 0}
