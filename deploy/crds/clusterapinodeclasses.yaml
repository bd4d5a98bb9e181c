apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterapinodeclasses.karpenter.cluster.x-k8s.io
spec:
  group: karpenter.cluster.x-k8s.io
  scope: Cluster
  names:
    kind: ClusterAPINodeClass
    listKind: ClusterAPINodeClassList
    plural: clusterapinodeclasses
    singular: clusterapinodeclass
    shortNames: [capinc, capincs]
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
    schema:
      openAPIV3Schema:
        description: A choice of MachineDeployments from which NodePools may get nodes.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            properties:
              scalableResourceSelector:
                description: >-
                  Narrows the MachineDeployments that have the label
                  node.cluster.x-k8s.io/karpenter-member. Without it, the class offers them all.
                type: object
                x-kubernetes-map-type: atomic
                properties:
                  matchLabels:
                    type: object
                    additionalProperties: {type: string}
                  matchExpressions:
                    type: array
                    x-kubernetes-list-type: atomic
                    items:
                      type: object
                      required: [key, operator]
                      properties:
                        key: {type: string}
                        operator: {type: string}
                        values:
                          type: array
                          x-kubernetes-list-type: atomic
                          items: {type: string}
          status:
            type: object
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
