apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeoverlays.karpenter.sh
spec:
  group: karpenter.sh
  scope: Cluster
  names:
    kind: NodeOverlay
    listKind: NodeOverlayList
    plural: nodeoverlays
    singular: nodeoverlay
    shortNames: [overlays]
    categories: [karpenter]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Weight, type: integer, priority: 1, jsonPath: .spec.weight}
    schema:
      openAPIV3Schema:
        description: A correction to the price or capacity of some instance types.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            required: [requirements]
            x-kubernetes-validations:
            - rule: '!(has(self.price) && has(self.priceAdjustment))'
              message: give price or priceAdjustment, not both
            properties:
              weight:
                description: Where overlays overlap, the one with more weight wins.
                type: integer
                format: int32
                minimum: 1
                maximum: 10000
              price:
                description: The hourly price to use instead of the listed one.
                type: string
                pattern: '^\d+(\.\d+)?$'
              priceAdjustment:
                description: A signed amount or percentage to add to the listed price.
                type: string
                pattern: '^([+-]\d*\.?\d+|(\+\d*\.?\d+|-\d\d?(\.\d+)?|-100)%)$'
              capacity:
                description: Extended resources to add.
                type: object
                x-kubernetes-validations:
                - rule: "!['cpu', 'memory', 'ephemeral-storage', 'pods'].exists(k, k in self)"
                  message: an overlay cannot change cpu, memory, ephemeral-storage or pods
                additionalProperties:
                  x-kubernetes-int-or-string: true
                  anyOf: [{type: integer}, {type: string}]
                  pattern: '^[+-]?(\d+\.?\d*|\.\d+)([numk]|Ki|[MGTPE]i?|[eE][+-]?(\d+\.?\d*|\.\d+))?$'
              requirements:
                description: Selects the offerings to correct.
                type: array
                maxItems: 100
                x-kubernetes-list-type: atomic
                items:
                  type: object
                  required: [key, operator]
                  x-kubernetes-validations:
                  - rule: "!(self.operator in ['In', 'NotIn']) || has(self.values) && size(self.values) > 0"
                    message: In and NotIn need a value
                  - rule: >-
                      !(self.operator in ['Gt', 'Gte', 'Lt', 'Lte']) ||
                      has(self.values) && size(self.values) == 1 && int(self.values[0]) > -1
                    message: Gt, Gte, Lt and Lte need one value, an integer of 0 or more
                  properties:
                    key:
                      type: string
                      maxLength: 316
                      pattern: '^([a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*/)?[[:alnum:]]([\w.-]*[[:alnum:]])?$'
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
                          'ec2nodeclass', 'instance-accelerator-count',
                          'instance-accelerator-manufacturer', 'instance-accelerator-name',
                          'instance-capability-flex', 'instance-category', 'instance-cpu',
                          'instance-cpu-manufacturer', 'instance-cpu-sustained-clock-speed-mhz',
                          'instance-ebs-bandwidth', 'instance-encryption-in-transit-supported',
                          'instance-family', 'instance-generation', 'instance-gpu-count',
                          'instance-gpu-manufacturer', 'instance-gpu-memory', 'instance-gpu-name',
                          'instance-hypervisor', 'instance-local-nvme', 'instance-memory',
                          'instance-network-bandwidth', 'instance-size']
                        message: not a well-known karpenter.k8s.aws label
                    operator:
                      type: string
                      enum: [In, NotIn, Exists, DoesNotExist, Gt, Gte, Lt, Lte]
                    values: {type: array, x-kubernetes-list-type: atomic, items: {type: string}}
          status:
            type: object
            properties:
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
                      pattern: '^([a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*/)?[[:alnum:]]([\w.-]*[[:alnum:]])?$'
                    status: {type: string, enum: ['True', 'False', Unknown]}
                    reason:
                      type: string
                      maxLength: 1024
                      pattern: '^[A-Za-z]([\w,:]*\w)?$'
                    message: {type: string, maxLength: 32768}
                    lastTransitionTime: {type: string, format: date-time}
                    observedGeneration: {type: integer, format: int64, minimum: 0}
