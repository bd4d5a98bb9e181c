# Where Karpenter's chart has a value for the same thing, the name is the same. Unknown names are
# refused. docs/helm.md has examples.

# What this release runs: autoscaler, scheduler or clusterapi. Install one release for each.
role: autoscaler
# Where the autoscaler gets machines: aws, clusterapi or sim.
provider: aws
# Report what would be done, with an account that can only read.
shadow: false

# The Lease. To take over from Karpenter, give the namespace that Karpenter runs in.
leaderElection:
  # If empty: that of the program whose place tenon takes.
  name: ""
  # If empty: the release's, or capi-system for the role clusterapi.
  namespace: ""

crds:
  # Add the autoscaler's CRDs that the cluster lacks. They stay after an uninstall.
  install: false

# The autoscaler's settings. Each sets the variable of the flag with the like name, unless empty.
settings:
  # Required by the providers aws and clusterapi.
  clusterName: ""
  batchIdleDuration: 1s
  batchMaxDuration: 10s
  preferencePolicy: Respect
  minValuesPolicy: Strict
  disableClusterStateObservability: false
  # Only true is accepted.
  ignoreDRARequests: true
  featureGates:
    capacityBuffer: false
    nodeOverlay: false
    nodeRepair: false
    reservedCapacity: true
    spotToSpotConsolidation: false
    staticCapacity: false

  # For the provider aws.
  clusterEndpoint: ""
  clusterCABundle: ""
  interruptionQueue: ""
  eksControlPlane: false
  isolatedVPC: false
  vmMemoryOverheadPercent: 0.075
  reservedENIs: 0
  disableDryRun: false
  amiRefreshInterval: 1m
  subnetRefreshInterval: 1m
  # Only false is accepted.
  enableZonalShift: false

  # Karpenter has none of these.
  consolidateAdopted: ""
  driftTimeout: ""
  ignoreLease: ""
  minSaving: ""
  nodeCost: ""
  spreadReplicas: ""
  steerPods: ""
  validationDelay: ""

# For the provider clusterapi.
clusterAPI:
  # The namespace of the Cluster that settings.clusterName names.
  namespace: default
  # A Secret with the management cluster's kubeconfig. Without one, this cluster manages itself.
  kubeconfigSecret:
    name: ""
    key: value

scheduler:
  # Run the scheduler inside the autoscaler. The role scheduler does not need this.
  enabled: false
  # A KubeSchedulerConfiguration, less its apiVersion and kind. The profiles decide the Lease:
  # kube-scheduler's if one is default-scheduler, and otherwise tenon-scheduler.
  config:
    profiles:
      - schedulerName: tenon

# debug, info, warn or error.
logLevel: info
logOutputPaths: []
logErrorOutputPaths: []

controller:
  image:
    # Required. No image is published: build the Dockerfile, and push it to a registry of yours.
    repository: ""
    # If empty: the chart's appVersion.
    tag: ""
    digest: ""
  containerName: controller
  # Flags that have no value here, such as --log-format=text.
  extraArgs: []
  # A variable here replaces the one that a setting gives.
  env: []
  envFrom: []
  # Enough for 5,000 nodes and 150,000 pods. A limit must not be below its request.
  resources:
    requests:
      cpu: 100m
      memory: 192Mi
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities:
      drop: [ALL]
  # The role scheduler serves its probes on this port too, over HTTPS.
  metrics:
    port: 8080
  healthProbe:
    port: 8081
  # Mounted in tenon's container and in the sidecars.
  extraVolumeMounts: []
  sidecarContainer: []
  sidecarVolumeMounts: []

replicas: 2
revisionHistoryLimit: 10
strategy:
  rollingUpdate:
    maxUnavailable: 1
podDisruptionBudget:
  # If empty: the Deployment's.
  name: ""
  maxUnavailable: 1

# Every node term also gets "karpenter.sh/nodepool DoesNotExist", unless it or nodeSelector names
# that label. A pod term or spread without a labelSelector selects this release's pods.
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists
priorityClassName: system-cluster-critical
schedulerName: default-scheduler

podLabels: {}
podAnnotations: {}
podSecurityContext:
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
imagePullPolicy: IfNotPresent
imagePullSecrets: []
initContainers:
extraVolumes: []
hostNetwork: false
dnsPolicy: ClusterFirst
dnsConfig: {}
terminationGracePeriodSeconds: 30

serviceAccount:
  create: true
  # If empty: the Deployment's.
  name: ""
  annotations: {}
additionalClusterRoleRules: []

service:
  annotations: {}
serviceMonitor:
  # It is left out while the cluster lacks monitoring.coreos.com/v1.
  enabled: false
  additionalLabels: {}
  relabelings: []
  metricRelabelings: []
  # Further fields of the endpoint, such as interval.
  endpointConfig: {}
  # 0 is no limit.
  sampleLimit: 0

nameOverride: ""
fullnameOverride: ""
# For every object but the pods and the CRDs.
additionalLabels: {}
additionalAnnotations: {}
