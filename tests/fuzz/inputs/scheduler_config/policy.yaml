apiVersion: v1
kind: Policy
hardPodAffinitySymmetricWeight: 2
predicates:
- {name: GeneralPredicates}
- {name: a, argument: {labelsPresence: {labels: [a], presence: true}}}
priorities:
- {name: LeastRequestedPriority, weight: 1}
- {name: b, weight: 1, argument: {labelPreference: {label: a, presence: true}}}
extenders: [{urlPrefix: "http://x.test", filterVerb: f, httpTimeout: 1000000000}]
