apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kwoknodeclasses.karpenter.kwok.sh
spec:
  group: karpenter.kwok.sh
  scope: Cluster
  names:
    kind: KWOKNodeClass
    listKind: KWOKNodeClassList
    plural: kwoknodeclasses
    singular: kwoknodeclass
    shortNames: [kwoknc, kwokncs]
    categories: [karpenter]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema:
        description: Settings for simulated nodes of generic instance types.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            properties:
              nodeRegistrationDelay:
                description: The time from a launch until its Node appears.
                type: string
                pattern: '^(\d+[hms])+$'
          status:
            type: object
            # There is nothing to resolve, so a class is ready without any controller.
            default:
              conditions:
              - type: Ready
                status: 'True'
                reason: Ready
                message: ''
                lastTransitionTime: '2024-01-01T01:01:01Z'
            properties:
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
