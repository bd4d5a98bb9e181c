- name: m5.2xlarge
  architecture: amd64
  operatingSystems: [linux, windows]
  resources: {cpu: 8, memory: 32Gi}
  offerings:
  - Price: 0.1
    Available: true
    ReservationCapacity: 2
    Requirements:
    - {key: topology.kubernetes.io/zone, operator: In, values: [a]}
    - {key: karpenter.sh/capacity-type, operator: In, values: [reserved]}
