volumeDriver: d
instanceTypes:
- {name: c5.large, price: 0.085, cpuMilli: 1930, memoryMiB: 3114, pods: 29}
- name: big
  price: 1.5
  cpuMilli: 32000
  memoryMiB: 131072
  pods: 110
  volumeLimit: 9
  resources: {a.b/c: 1}
  capacity: {cpu: 33}
  labels: {kubernetes.io/arch: arm64}
  offerings: [{zone: a, capacityType: spot, price: 0.48}, {zone: b, capacityType: reserved, available: 4, labels: {c: d}}]
