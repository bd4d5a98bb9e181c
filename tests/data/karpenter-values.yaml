# Values in the shapes that Karpenter 1.14's chart takes, its empty defaults among them.
nameOverride: ""
fullnameOverride: ""
additionalLabels: {team: platform}
additionalAnnotations: {}
additionalClusterRoleRules:
  - {apiGroups: [policy], resources: [podsecuritypolicies], verbs: [use]}
imagePullPolicy: Always
imagePullSecrets: [{name: pull}]
service: {annotations: {prometheus.io/scrape: "true"}}
serviceAccount:
  create: true
  name: autoscaler
  annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/prod-karpenter"}
serviceMonitor:
  {enabled: true, additionalLabels: {}, relabelings: [], metricRelabelings: [], endpointConfig: {},
   sampleLimit: null}
replicas: 3
revisionHistoryLimit: 2
strategy: {rollingUpdate: {maxUnavailable: 1}}
podLabels: {tier: 1}
podAnnotations: {}
podDisruptionBudget: {name: autoscaler, maxUnavailable: 50%}
podSecurityContext: {fsGroup: 1000}
priorityClassName: system-node-critical
terminationGracePeriodSeconds:
hostNetwork: false
schedulerName: default-scheduler
dnsPolicy: Default
dnsConfig: {options: [{name: ndots, value: "1"}]}
initContainers: {}
nodeSelector: {eks.amazonaws.com/nodegroup: system}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions: [{key: karpenter.sh/nodepool, operator: DoesNotExist}]
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 1, podAffinityTerm: {topologyKey: topology.kubernetes.io/zone}}
topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}
tolerations: [{key: dedicated, value: system, effect: NoSchedule}]
extraVolumes: [{name: scratch, emptyDir: {}}]
controller:
  containerName: main
  env:
    - {name: AWS_REGION, value: us-west-2}
    - {name: BATCH_IDLE_DURATION, value: 2s}
    - {name: HOST, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
  envFrom: [{configMapRef: {name: proxy}}]
  securityContext: {appArmorProfile: {}, seLinuxOptions: {}, seccompProfile: {}}
  resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1, memory: 1Gi}}
  extraVolumeMounts: [{name: scratch, mountPath: /scratch}]
  sidecarContainer:
    - name: shipper
      image: shipper
      securityContext:
        {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  sidecarVolumeMounts: [{name: scratch, mountPath: /again}]
  metrics: {port: 8000}
  healthProbe: {port: 8001}
logLevel: debug
logOutputPaths: [stdout]
logErrorOutputPaths: [stderr]
settings:
  clusterName: prod
  clusterEndpoint: ""
  clusterCABundle: ""
  interruptionQueue: prod
  batchMaxDuration: 30s
  preferencePolicy: Ignore
  minValuesPolicy: BestEffort
  isolatedVPC: true
  eksControlPlane: true
  vmMemoryOverheadPercent: 0.05
  reservedENIs: "1"
  enableZonalShift: false
  ignoreDRARequests: true
  disableClusterStateObservability: false
  disableDryRun: false
  amiRefreshInterval: 5m
  subnetRefreshInterval: 1m
  featureGates: {spotToSpotConsolidation: true, nodeRepair: true, reservedCapacity: true}
