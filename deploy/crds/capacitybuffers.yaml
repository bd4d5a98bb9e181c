apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: capacitybuffers.autoscaling.x-k8s.io
spec:
  group: autoscaling.x-k8s.io
  scope: Namespaced
  names:
    kind: CapacityBuffer
    listKind: CapacityBufferList
    plural: capacitybuffers
    singular: capacitybuffer
    shortNames: [cb]
    categories: [autoscaling]
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Strategy, type: string, jsonPath: .spec.provisioningStrategy}
    - {name: PodTemplate, type: string, jsonPath: .status.podTemplateRef.name}
    - {name: Replicas, type: integer, jsonPath: .status.replicas}
    - {name: ConditionsType, type: string, jsonPath: '.status.conditions[*].type'}
    - {name: ConditionsStatus, type: string, jsonPath: '.status.conditions[*].status'}
    - {name: ConditionsReason, type: string, jsonPath: '.status.conditions[*].reason'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: Spare room to keep in the cluster, counted in pods of one shape.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            x-kubernetes-validations:
            - rule: '!has(self.podTemplateRef) || !has(self.scalableRef)'
              message: give podTemplateRef or scalableRef, not both
            - rule: has(self.replicas) || has(self.limits) || !has(self.podTemplateRef)
              message: podTemplateRef needs replicas or limits to size the buffer
            properties:
              podTemplateRef: &podTemplateRef
                description: The PodTemplate in this namespace that gives the shape.
                type: object
                required: [name]
                properties:
                  name: {type: string, minLength: 1}
              scalableRef:
                description: The workload in this namespace whose pods give the shape.
                type: object
                required: [kind, name]
                properties:
                  apiGroup: {type: string}
                  kind: {type: string, minLength: 1}
                  name: {type: string, minLength: 1}
              replicas:
                description: How many pods to keep room for.
                type: integer
                format: int32
                minimum: 0
              percentage:
                description: The same, as a share of the workload's replicas.
                type: integer
                format: int32
                minimum: 0
              limits:
                description: Caps on the buffer's summed requests.
                type: object
                additionalProperties:
                  x-kubernetes-int-or-string: true
                  anyOf: [{type: integer}, {type: string}]
                  pattern: '^[+-]?(\d+\.?\d*|\.\d+)([numk]|Ki|[MGTPE]i?|[eE][+-]?(\d+\.?\d*|\.\d+))?$'
              provisioningStrategy:
                description: How the room is held.
                type: string
                default: buffer.x-k8s.io/active-capacity
          status:
            type: object
            properties:
              podTemplateRef: *podTemplateRef
              podTemplateGeneration: {type: integer, format: int64}
              provisioningStrategy: {type: string}
              replicas:
                description: How many pods the spec works out to.
                type: integer
                format: int32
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
