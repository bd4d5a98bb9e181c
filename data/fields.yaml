# Each type's fields, and the types of those. Written by `python3 -m tools.fields`.
Affinity: {nodeAffinity: NodeAffinity, podAffinity: PodAffinity, podAntiAffinity: PodAntiAffinity}
CapacityBuffer: {apiVersion, kind, metadata: ObjectMeta, spec: CapacityBuffer.spec, status}
CapacityBuffer.spec: {limits, percentage, podTemplateRef: CapacityBuffer.spec.podTemplateRef,
  provisioningStrategy, replicas, scalableRef: CapacityBuffer.spec.scalableRef}
CapacityBuffer.spec.podTemplateRef: {name}
CapacityBuffer.spec.scalableRef: {apiGroup, kind, name}
ClusterAPINodeClass: {apiVersion, kind, metadata: ObjectMeta, spec: ClusterAPINodeClass.spec,
  status}
ClusterAPINodeClass.spec:
  {scalableResourceSelector: ClusterAPINodeClass.spec.scalableResourceSelector}
ClusterAPINodeClass.spec.scalableResourceSelector:
  {matchExpressions: ClusterAPINodeClass.spec.scalableResourceSelector.matchExpressions,
  matchLabels}
ClusterAPINodeClass.spec.scalableResourceSelector.matchExpressions: {key, operator, values}
Container: {args, command, env, envFrom, image, imagePullPolicy, lifecycle, livenessProbe, name,
  ports: ContainerPort, readinessProbe, resizePolicy, resources: ResourceRequirements,
  restartPolicy, restartPolicyRules, securityContext, startupProbe, stdin, stdinOnce,
  terminationMessagePath, terminationMessagePolicy, tty, volumeDevices, volumeMounts, workingDir}
ContainerPort: {containerPort, hostIP, hostPort, name, protocol}
DaemonSet: {apiVersion, kind, metadata: ObjectMeta, spec: DaemonSetSpec, status}
DaemonSetSpec: {minReadySeconds, revisionHistoryLimit, selector: LabelSelector,
  template: PodTemplateSpec, updateStrategy}
Deployment: {apiVersion, kind, metadata: ObjectMeta, spec: DeploymentSpec, status}
DeploymentSpec: {minReadySeconds, paused, progressDeadlineSeconds, replicas, revisionHistoryLimit,
  selector: LabelSelector, strategy, template: PodTemplateSpec}
EC2NodeClass: {apiVersion, kind, metadata: ObjectMeta, spec: EC2NodeClass.spec, status}
EC2NodeClass.spec: {amiFamily, amiSelectorTerms: EC2NodeClass.spec.amiSelectorTerms,
  associatePublicIPAddress, blockDeviceMappings: EC2NodeClass.spec.blockDeviceMappings,
  capacityReservationSelectorTerms, connectionTracking, context, cpuOptions, detailedMonitoring,
  instanceProfile, instanceStorePolicy, ipPrefixCount, kubelet: EC2NodeClass.spec.kubelet,
  metadataOptions, networkInterfaces, placementGroupSelector, role, securityGroupSelectorTerms,
  subnetSelectorTerms, tags, userData}
EC2NodeClass.spec.amiSelectorTerms: {alias, id, name, owner, ssmParameter, tags}
EC2NodeClass.spec.blockDeviceMappings: {deviceName, ebs: EC2NodeClass.spec.blockDeviceMappings.ebs,
  rootVolume}
EC2NodeClass.spec.blockDeviceMappings.ebs: {deleteOnTermination, encrypted, iops, kmsKeyID,
  snapshotID, throughput, volumeInitializationRate, volumeSize, volumeType}
EC2NodeClass.spec.kubelet: {clusterDNS, cpuCFSQuota, evictionHard, evictionMaxPodGracePeriod,
  evictionSoft, evictionSoftGracePeriod, imageGCHighThresholdPercent, imageGCLowThresholdPercent,
  kubeReserved, maxPods, podsPerCore, systemReserved}
EphemeralVolumeSource: {volumeClaimTemplate: PersistentVolumeClaimTemplate}
Job: {apiVersion, kind, metadata: ObjectMeta, spec: JobSpec, status}
JobSpec: {activeDeadlineSeconds, backoffLimit, backoffLimitPerIndex, completionMode, completions,
  managedBy, manualSelector, maxFailedIndexes, parallelism, podFailurePolicy, podReplacementPolicy,
  selector: LabelSelector, successPolicy, suspend, template: PodTemplateSpec,
  ttlSecondsAfterFinished}
LabelSelector: {matchExpressions: LabelSelectorRequirement, matchLabels}
LabelSelectorRequirement: {key, operator, values}
LimitRange: {apiVersion, kind, metadata: ObjectMeta, spec: LimitRangeSpec}
LimitRangeItem: {default, defaultRequest, max, maxLimitRequestRatio, min, type}
LimitRangeSpec: {limits: LimitRangeItem}
Node: {apiVersion, kind, metadata: ObjectMeta, spec: NodeSpec, status}
NodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: PreferredSchedulingTerm,
  requiredDuringSchedulingIgnoredDuringExecution: NodeSelector}
NodeClaim: {apiVersion, kind, metadata: ObjectMeta, spec: NodeClaim.spec, status}
NodeClaim.spec: {expireAfter, nodeClassRef: NodeClaim.spec.nodeClassRef,
  requirements: NodeClaim.spec.requirements, resources: NodeClaim.spec.resources,
  startupTaints: NodeClaim.spec.startupTaints, taints: NodeClaim.spec.taints,
  terminationGracePeriod}
NodeClaim.spec.nodeClassRef: {group, kind, name}
NodeClaim.spec.requirements: {key, minValues, operator, values}
NodeClaim.spec.resources: {requests}
NodeClaim.spec.startupTaints: {effect, key, timeAdded, value}
NodeClaim.spec.taints: {effect, key, timeAdded, value}
NodeOverlay: {apiVersion, kind, metadata: ObjectMeta, spec: NodeOverlay.spec, status}
NodeOverlay.spec: {capacity, price, priceAdjustment, requirements: NodeOverlay.spec.requirements,
  weight}
NodeOverlay.spec.requirements: {key, operator, values}
NodePool: {apiVersion, kind, metadata: ObjectMeta, spec: NodePool.spec, status}
NodePool.spec: {disruption: NodePool.spec.disruption, limits, replicas,
  template: NodePool.spec.template, weight}
NodePool.spec.disruption: {budgets: NodePool.spec.disruption.budgets, consolidateAfter,
  consolidationPolicy}
NodePool.spec.disruption.budgets: {duration, nodes, reasons, schedule}
NodePool.spec.template: {metadata: NodePool.spec.template.metadata,
  spec: NodePool.spec.template.spec}
NodePool.spec.template.metadata: {annotations, labels}
NodePool.spec.template.spec: {expireAfter, nodeClassRef: NodePool.spec.template.spec.nodeClassRef,
  requirements: NodePool.spec.template.spec.requirements,
  startupTaints: NodePool.spec.template.spec.startupTaints,
  taints: NodePool.spec.template.spec.taints, terminationGracePeriod}
NodePool.spec.template.spec.nodeClassRef: {group, kind, name}
NodePool.spec.template.spec.requirements: {key, minValues, operator, values}
NodePool.spec.template.spec.startupTaints: {effect, key, timeAdded, value}
NodePool.spec.template.spec.taints: {effect, key, timeAdded, value}
NodeSelector: {nodeSelectorTerms: NodeSelectorTerm}
NodeSelectorRequirement: {key, operator, values}
NodeSelectorTerm: {matchExpressions: NodeSelectorRequirement, matchFields: NodeSelectorRequirement}
NodeSpec: {configSource, externalID, podCIDR, podCIDRs, providerID, taints: Taint, unschedulable}
ObjectMeta: {annotations, creationTimestamp, deletionGracePeriodSeconds, deletionTimestamp,
  finalizers, generateName, generation, labels, managedFields, name, namespace, ownerReferences,
  resourceVersion, selfLink, uid}
Overhead: {podFixed}
PersistentVolume: {apiVersion, kind, metadata: ObjectMeta, spec: PersistentVolumeSpec, status}
PersistentVolumeClaim: {apiVersion, kind, metadata: ObjectMeta, spec: PersistentVolumeClaimSpec,
  status}
PersistentVolumeClaimSpec: {accessModes, dataSource, dataSourceRef,
  resources: VolumeResourceRequirements, selector: LabelSelector, storageClassName,
  volumeAttributesClassName, volumeMode, volumeName}
PersistentVolumeClaimTemplate: {metadata: ObjectMeta, spec: PersistentVolumeClaimSpec}
PersistentVolumeClaimVolumeSource: {claimName, readOnly}
PersistentVolumeSpec: {accessModes, awsElasticBlockStore, azureDisk, azureFile, capacity, cephfs,
  cinder, claimRef, csi, fc, flexVolume, flocker, gcePersistentDisk, glusterfs, hostPath, iscsi,
  local, mountOptions, nfs, nodeAffinity: VolumeNodeAffinity, persistentVolumeReclaimPolicy,
  photonPersistentDisk, portworxVolume, quobyte, rbd, scaleIO, storageClassName, storageos,
  volumeAttributesClassName, volumeMode, vsphereVolume}
Pod: {apiVersion, kind, metadata: ObjectMeta, spec: PodSpec, status}
PodAffinity: {preferredDuringSchedulingIgnoredDuringExecution: WeightedPodAffinityTerm,
  requiredDuringSchedulingIgnoredDuringExecution: PodAffinityTerm}
PodAffinityTerm: {labelSelector: LabelSelector, matchLabelKeys, mismatchLabelKeys,
  namespaceSelector: LabelSelector, namespaces, topologyKey}
PodAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: WeightedPodAffinityTerm,
  requiredDuringSchedulingIgnoredDuringExecution: PodAffinityTerm}
PodDisruptionBudget: {apiVersion, kind, metadata: ObjectMeta, spec: PodDisruptionBudgetSpec, status}
PodDisruptionBudgetSpec: {maxUnavailable, minAvailable, selector: LabelSelector,
  unhealthyPodEvictionPolicy}
PodOS: {name}
PodResourceClaim: {name, resourceClaimName, resourceClaimTemplateName}
PodSchedulingGate: {name}
PodSpec: {activeDeadlineSeconds, affinity: Affinity, automountServiceAccountToken,
  containers: Container, dnsConfig, dnsPolicy, enableServiceLinks, ephemeralContainers, hostAliases,
  hostIPC, hostNetwork, hostPID, hostUsers, hostname, hostnameOverride, imagePullSecrets,
  initContainers: Container, nodeName, nodeSelector, os: PodOS, overhead, preemptionPolicy,
  priority, priorityClassName, readinessGates, resourceClaims: PodResourceClaim,
  resources: ResourceRequirements, restartPolicy, runtimeClassName, schedulerName,
  schedulingGates: PodSchedulingGate, securityContext, serviceAccount, serviceAccountName,
  setHostnameAsFQDN, shareProcessNamespace, subdomain, terminationGracePeriodSeconds,
  tolerations: Toleration, topologySpreadConstraints: TopologySpreadConstraint, volumes: Volume}
PodTemplate: {apiVersion, kind, metadata: ObjectMeta, template: PodTemplateSpec}
PodTemplateSpec: {metadata: ObjectMeta, spec: PodSpec}
PreferredSchedulingTerm: {preference: NodeSelectorTerm, weight}
PriorityClass: {apiVersion, description, globalDefault, kind, metadata: ObjectMeta,
  preemptionPolicy, value}
ReplicaSet: {apiVersion, kind, metadata: ObjectMeta, spec: ReplicaSetSpec, status}
ReplicaSetSpec: {minReadySeconds, replicas, selector: LabelSelector, template: PodTemplateSpec}
ReplicationController: {apiVersion, kind, metadata: ObjectMeta, spec: ReplicationControllerSpec,
  status}
ReplicationControllerSpec: {minReadySeconds, replicas, selector, template: PodTemplateSpec}
ResourceClaim: {name, request}
ResourceRequirements: {claims: ResourceClaim, limits, requests}
RuntimeClass: {apiVersion, handler, kind, metadata: ObjectMeta, overhead: Overhead,
  scheduling: Scheduling}
Scheduling: {nodeSelector, tolerations: Toleration}
StatefulSet: {apiVersion, kind, metadata: ObjectMeta, spec: StatefulSetSpec, status}
StatefulSetOrdinals: {start}
StatefulSetSpec: {minReadySeconds, ordinals: StatefulSetOrdinals,
  persistentVolumeClaimRetentionPolicy, podManagementPolicy, replicas, revisionHistoryLimit,
  selector: LabelSelector, serviceName, template: PodTemplateSpec, updateStrategy,
  volumeClaimTemplates: PersistentVolumeClaim}
StorageClass: {allowVolumeExpansion, allowedTopologies: TopologySelectorTerm, apiVersion, kind,
  metadata: ObjectMeta, mountOptions, parameters, provisioner, reclaimPolicy, volumeBindingMode}
Taint: {effect, key, timeAdded, value}
Toleration: {effect, key, operator, tolerationSeconds, value}
TopologySelectorLabelRequirement: {key, values}
TopologySelectorTerm: {matchLabelExpressions: TopologySelectorLabelRequirement}
TopologySpreadConstraint: {labelSelector: LabelSelector, matchLabelKeys, maxSkew, minDomains,
  nodeAffinityPolicy, nodeTaintsPolicy, topologyKey, whenUnsatisfiable}
Volume: {awsElasticBlockStore, azureDisk, azureFile, cephfs, cinder, configMap, csi, downwardAPI,
  emptyDir, ephemeral: EphemeralVolumeSource, fc, flexVolume, flocker, gcePersistentDisk, gitRepo,
  glusterfs, hostPath, image, iscsi, name, nfs,
  persistentVolumeClaim: PersistentVolumeClaimVolumeSource, photonPersistentDisk, portworxVolume,
  projected, quobyte, rbd, scaleIO, secret, storageos, vsphereVolume}
VolumeNodeAffinity: {required: NodeSelector}
VolumeResourceRequirements: {limits, requests}
WeightedPodAffinityTerm: {podAffinityTerm: PodAffinityTerm, weight}
