# Cases for test_score.c. A step puts or removes objects, or scores a pod under a profile with
# `args`, on the nodes that `scores` names. Scores are unweighted. Each was worked out by hand, and
# is what kube-scheduler 1.34.3 logs at -v=10.
name: resources
steps:
  - put:
      Node:
        - {metadata: {name: a}, status: {allocatable: {cpu: 4, memory: 8Gi, x.io/gpu: 4}}}
        - {metadata: {name: b}, status: {allocatable: {cpu: 2, memory: 2Gi}}}
        - {metadata: {name: c}, status: {allocatable: {cpu: 1, memory: 1000Mi, x.io/gpu: 2}}}
      Pod:
        - metadata: {name: busy}
          spec:
            nodeName: a
            containers: [{resources: {limits: {cpu: 1, memory: 1Gi, x.io/gpu: 1}}}]
        - {metadata: {name: bare}, spec: {nodeName: b, containers: [{}]}}
  - pod: &half {spec: {containers: [{resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}
    scores:
      NodeResourcesFit: {a: 71, b: 67, c: 49}
      NodeResourcesBalancedAllocation: {a: 90, b: 100, c: 99}
  - why: a pod without requests is padded for one plugin, and skipped by the other
    pod: {spec: {containers: [{}]}}
    scores:
      NodeResourcesFit: {a: 78, b: 85, c: 85}
      NodeResourcesBalancedAllocation: {a: 0, b: 0, c: 0}
  - why: a stated zero is not padded
    pod: {spec: {containers: [{resources: {requests: {cpu: 0, memory: 0}}}]}}
    scores: {NodeResourcesFit: {a: 81, b: 92, c: 100}}
  - why: a full resource scores nothing
    pod: {spec: {containers: [{resources: {requests: {cpu: 3, memory: 512Mi}}}]}}
    scores:
      NodeResourcesFit: {a: 40, b: 32, c: 24}
      NodeResourcesBalancedAllocation: {a: 59, b: 62, c: 75}
  - why: one plugin overlooks a pod-level request, and pads the containers
    pod: {spec: {resources: {requests: {cpu: 1}}, containers: [{}, {}]}}
    scores:
      NodeResourcesFit: {a: 76, b: 77, c: 70}
      NodeResourcesBalancedAllocation: {a: 81, b: 75, c: 50}
  - args: {NodeResourcesFit: {scoringStrategy: {type: MostAllocated}}}
    pod: *half
    scores: {NodeResourcesFit: {a: 27, b: 32, c: 50}}
  - why: the ratio's mean leaves out a zero (a), and rounds to the nearest (b)
    args:
      NodeResourcesFit:
        scoringStrategy:
          type: RequestedToCapacityRatio
          resources: [{name: cpu, weight: 1}, {name: memory, weight: 2}]
          requestedToCapacityRatio:
            shape:
              - {utilization: 20, score: 0}
              - {utilization: 50, score: 10}
              - {utilization: 100, score: 3}
    pod: *half
    scores: {NodeResourcesFit: {a: 56, b: 42, c: 99}}
  - why: an extended resource counts only if the pod asks for it
    args: &gpus
      NodeResourcesFit:
        scoringStrategy:
          type: MostAllocated
          resources: [{name: cpu, weight: 1}, {name: x.io/gpu, weight: 3}, {name: pods, weight: 9}]
      NodeResourcesBalancedAllocation:
        resources: [{name: cpu}, {name: memory}, {name: x.io/gpu}]
    pod: *half
    scores: {NodeResourcesFit: {a: 37, b: 30, c: 50}}
  - why: and only where the node has it
    args: *gpus
    pod: {spec: {containers: [{resources: {limits: {cpu: 500m, memory: 512Mi, x.io/gpu: 1}}}]}}
    scores:
      NodeResourcesFit: {a: 46, b: 30, c: 50}
      NodeResourcesBalancedAllocation: {a: 87, b: 100, c: 99}
  - why: scores follow pods and nodes; on a node, a pod-level request ends the padding of memory
    put:
      Node: [{metadata: {name: b}, status: {allocatable: {cpu: 6, memory: 2Gi}}}]
      Pod:
        - metadata: {name: whole}
          spec:
            nodeName: c
            resources: {requests: {cpu: 250m}}
            containers: [{resources: {requests: {memory: 100Mi}}}, {}]
    pod: *half
    scores: {NodeResourcesFit: {a: 71, b: 77, c: 31}}
  - remove: {Pod: [whole], Node: [b]}
    put: {Node: [{metadata: {name: d}, status: {allocatable: {cpu: 1, memory: 1Gi}}}]}
    pod: *half
    scores: {NodeResourcesFit: {a: 71, c: 49, d: 50}}
---
name: taints and node affinity
steps:
  - put:
      Node:
        - {metadata: {name: a, labels: {disk: ssd, size: "8"}}}
        - {metadata: {name: b, labels: {size: "8"}}}
        - {metadata: {name: c, labels: {size: "2"}}}
    pod: &plain {spec: {containers: [{}]}}
    scores: {TaintToleration: {a: 100, b: 100, c: 100}, NodeAffinity: {a: 0, b: 0, c: 0}}
  - pod: &choosy
      spec:
        containers: [{}]
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - {weight: 20, preference: {matchExpressions: [{key: disk, operator: Exists}]}}
              - weight: 10
                preference: {matchExpressions: [{key: size, operator: Gt, values: ["4"]}]}
              - {weight: 99, preference: {}}
    scores: {NodeAffinity: {a: 100, b: 33, c: 0}}
  - args: &added
      NodeAffinity:
        addedAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 70
              preference: {matchFields: [{key: metadata.name, operator: In, values: [c]}]}
    pod: *choosy
    scores: {NodeAffinity: {a: 42, b: 14, c: 100}}
  - {args: *added, pod: *plain, scores: {NodeAffinity: {a: 0, b: 0, c: 100}}}
  - put:
      Node:
        - metadata: {name: b, labels: {disk: hdd}}
          spec: {taints: [&old {key: old, effect: PreferNoSchedule}]}
        - metadata: {name: c}
          spec:
            taints:
              - *old
              - {key: slow, effect: PreferNoSchedule}
              - {key: loud, effect: PreferNoSchedule}
    pod: *choosy
    scores: {TaintToleration: {a: 100, b: 67, c: 0}, NodeAffinity: {a: 100, b: 66, c: 0}}
  - why: a toleration of another effect does not help
    pod:
      spec:
        containers: [{}]
        tolerations:
          - {key: slow, operator: Exists}
          - {key: old, operator: Exists, effect: NoSchedule}
    scores: {TaintToleration: {a: 100, b: 50, c: 0}}
---
name: spread
steps:
  - put:
      Node:
        - metadata: {name: a, labels: {kubernetes.io/hostname: a, topology.kubernetes.io/zone: x}}
        - metadata: {name: b, labels: {kubernetes.io/hostname: b, topology.kubernetes.io/zone: x}}
        - metadata: {name: c, labels: {kubernetes.io/hostname: c, topology.kubernetes.io/zone: z}}
        - metadata: {name: d, labels: {kubernetes.io/hostname: d}}
      Pod:
        - {metadata: {name: w1, labels: &one {app: web, v: one}}, spec: {nodeName: a, containers: [{}]}}
        - {metadata: {name: w2, labels: *one}, spec: {nodeName: a, containers: [{}]}}
        - {metadata: {name: w3, labels: {app: web}}, spec: {nodeName: b, containers: [{}]}}
        - {metadata: {name: w4, labels: {app: web}}, spec: {nodeName: c, containers: [{}]}}
  - why: 3 ln 4 + 1 is 5 and ln 4 + 1 is 2; a node without the key gets nothing
    pod:
      spec:
        containers: [{}]
        topologySpreadConstraints:
          - &zones {topologyKey: topology.kubernetes.io/zone, maxSkew: 2,
                    whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: web}}}
    scores: {PodTopologySpread: {a: 40, b: 40, c: 100, d: 0}}
  - why: nothing selects the pod, so there is no default
    pod: &web {metadata: {labels: *one}, spec: {containers: [{}]}}
    scores: {PodTopologySpread: &none {a: 0, b: 0, c: 0, d: 0}}
  - why: the System default sums to 14, 13, 9 and, without a zone, 2
    put:
      Service:
        - {metadata: {name: web}, spec: {selector: {app: web}}}
        - {metadata: {name: other}, spec: {selector: {app: web, v: two}}}
        - {metadata: {name: external}, spec: {}}
    pod: *web
    scores: {PodTopologySpread: {a: 14, b: 21, c: 50, d: 100}}
  - why: the controller narrows the selection, to sums of 13, 9, 6 and 2
    put: {ReplicaSet: [{metadata: {name: web}, spec: {selector: {matchLabels: {v: one}}}}]}
    pod:
      metadata:
        labels: *one
        ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: u, controller: true}]
      spec: {containers: [{}]}
    scores: {PodTopologySpread: &narrow {a: 15, b: 46, c: 69, d: 100}}
  - put: {ReplicationController: [{metadata: {name: old}, spec: {selector: {v: one}}}]}
    pod:
      metadata:
        labels: *one
        ownerReferences:
          - {apiVersion: v1, kind: ReplicationController, name: old, uid: u, controller: true}
      spec: {containers: [{}]}
    scores: {PodTopologySpread: *narrow}
  - why: a List default needs its key, as a pod's own does
    args:
      PodTopologySpread:
        defaultingType: List
        defaultConstraints:
          - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
    pod: *web
    scores: {PodTopologySpread: {a: 25, b: 25, c: 100, d: 0}}
  - why: a required constraint of its own turns the defaults off
    pod:
      metadata: {labels: *one}
      spec:
        containers: [{}]
        topologySpreadConstraints: [{<<: *zones, whenUnsatisfiable: DoNotSchedule}]
    scores: {PodTopologySpread: *none}
  - why: by hostname, nodes that share a value still count apart, to 4, 2, 2 and 0
    put: {Node: [{metadata: {name: d, labels: {kubernetes.io/hostname: a}}}]}
    pod:
      spec:
        containers: [{}]
        topologySpreadConstraints: [{<<: *zones, topologyKey: kubernetes.io/hostname, maxSkew: 1}]
    scores: {PodTopologySpread: {a: 0, b: 50, c: 50, d: 100}}
  - why: an owner that is not the controller selects nothing
    remove: {Service: [web]}
    pod:
      metadata:
        labels: *one
        ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: u}]
      spec: {containers: [{}]}
    scores: {PodTopologySpread: *none}
---
name: pod affinity
steps:
  - put:
      Node:
        - metadata: {name: a, labels: {host: a}}
        - metadata: {name: b, labels: {host: b}}
        - metadata: {name: c, labels: {host: c}}
      Pod:
        - metadata: {name: fan, labels: {app: db}}
          spec:
            nodeName: a
            containers: [{}]
            affinity:
              podAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  - &web {topologyKey: host, labelSelector: {matchLabels: {app: web}}}
        - metadata: {name: foe}
          spec:
            nodeName: b
            containers: [{}]
            affinity:
              podAntiAffinity:
                preferredDuringSchedulingIgnoredDuringExecution: [{weight: 29, podAffinityTerm: *web}]
    pod: {spec: {containers: [{}]}}
    scores: {InterPodAffinity: &none {a: 0, b: 0, c: 0}}
  - why: the others' terms give 1, -29 and 0
    pod: &pod {metadata: {labels: {app: web}}, spec: {containers: [{}]}}
    scores: {InterPodAffinity: {a: 100, b: 0, c: 96}}
  - why: 29 of 100 rounds down in floating point
    args: {InterPodAffinity: {hardPodAffinityWeight: 71}}
    pod: *pod
    scores: {InterPodAffinity: {a: 100, b: 0, c: 28}}
  - args: &ignoring {InterPodAffinity: {ignorePreferredTermsOfExistingPods: true}}
    pod: *pod
    scores: {InterPodAffinity: *none}
  - why: with a preference of its own it heeds them again, to -9, -29 and 0
    args: *ignoring
    pod:
      metadata: {labels: {app: web}}
      spec:
        containers: [{}]
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
              - weight: 10
                podAffinityTerm: {topologyKey: host, labelSelector: {matchLabels: {app: db}}}
    scores: {InterPodAffinity: {a: 68, b: 0, c: 100}}
---
name: images
steps:
  - put:
      Node:
        - metadata: {name: a}
          status:
            images:
              - &big {names: ["host:5000/big:latest", "big@sha256:00"], sizeBytes: 1048576000}
              - {names: ["huge:1"], sizeBytes: 10485760000}
        - {metadata: {name: b}, status: {images: [*big]}}
        - {metadata: {name: c}, status: {images: [{names: ["tiny:1"], sizeBytes: 83886080}]}}
        - {metadata: {name: d}}
  - why: half of 1000Mi, on a scale from 23Mi to 1000Mi
    pod: &pod {spec: {containers: [{image: "host:5000/big"}]}}
    scores: {ImageLocality: {a: 48, b: 48, c: 0, d: 0}}
  - why: an init container doubles the scale; a quarter of 80Mi is below it
    pod: {spec: {initContainers: [{image: "tiny:1"}], containers: [{image: "big@sha256:00"}]}}
    scores: {ImageLocality: {a: 24, b: 24, c: 0, d: 0}}
  - pod: {spec: {containers: [{image: "huge:1"}]}}
    scores: {ImageLocality: {a: 100, b: 0, c: 0, d: 0}}
  - why: an image volume does not count
    pod: {spec: {containers: [{}], volumes: [{name: v, image: {reference: "huge:1"}}]}}
    scores: {ImageLocality: {a: 0, b: 0, c: 0, d: 0}}
  - remove: {Node: [a]}
    put: {Node: [{metadata: {name: b}}, {metadata: {name: d}, status: {images: [*big]}}]}
    pod: *pod
    scores: {ImageLocality: {b: 0, c: 0, d: 31}}
