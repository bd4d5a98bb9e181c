#include "cli/scheduler_gates.h"

#include <string.h>

#include "base/spelling.h"
#include "base/text.h"

#define MOST_EDITS 3

/* These affect placement or the election, and only their defaults are implemented. */
static const char always_on[] =
    "CSIMigrationPortworx InPlacePodVerticalScaling MatchLabelKeysInPodAffinity "
    "MatchLabelKeysInPodTopologySpread NodeInclusionPolicyInPodTopologySpread PodLevelResources "
    "PodSchedulingReadiness SchedulerQueueingHints SidecarContainers VolumeAttributesClass";
static const char always_off[] =
    "AllAlpha CoordinatedLeaderElection DRAExtendedResource NominatedNodeNameForExpectation "
    "StorageCapacityScoring";

/* The other gates of Kubernetes 1.34. They concern other components, Go's libraries, the timing of
 * kube-scheduler's requests, or pods with resource claims, which tenon never places. */
static const char either_way[] =
    "APIResponseCompression APIServerIdentity APIServerTracing APIServingWithRoutine "
    "AggregatedDiscoveryRemoveBetaType AllowDNSOnlyNodeCSR "
    "AllowInsecureKubeletCertificateSigningRequests AllowOverwriteTerminationGracePeriodSeconds "
    "AllowParsingUserUIDFromCertAuth AllowServiceLBStatusOnNonLB "
    "AllowUnsafeMalformedObjectDeletion AnonymousAuthConfigurableEndpoints AnyVolumeDataSource "
    "AuthorizeNodeWithSelectors AuthorizeWithSelectors BtreeWatchCache CBORServingAndStorage "
    "CPUManagerPolicyAlphaOptions CPUManagerPolicyBetaOptions CPUManagerPolicyOptions "
    "CRDValidationRatcheting CSIVolumeHealth ClearingNominatedNodeNameAfterBinding "
    "ClientsAllowCBOR ClientsPreferCBOR CloudControllerManagerWebhook ClusterTrustBundle "
    "ClusterTrustBundleProjection ComponentFlagz ComponentSLIs ComponentStatusz "
    "ConcurrentWatchObjectDecode ConsistentListFromCache ContainerCheckpoint "
    "ContainerRestartRules ContainerStopSignals ContextualLogging CronJobsScheduledAnnotation "
    "CrossNamespaceVolumeDataSource CustomCPUCFSQuotaPeriod CustomResourceFieldSelectors "
    "DRAAdminAccess DRAConsumableCapacity DRADeviceBindingConditions DRADeviceTaints "
    "DRAPartitionableDevices DRAPrioritizedList DRAResourceClaimDeviceStatus "
    "DRASchedulerFilterTimeout DeclarativeValidation DeclarativeValidationTakeover "
    "DeploymentReplicaSetTerminatingReplicas DetectCacheInconsistency DisableAllocatorDualWrite "
    "DisableCPUQuotaWithExclusiveCPUs DisableNodeKubeProxyVersion DynamicResourceAllocation "
    "EnvFiles EventedPLEG ExecProbeTimeout ExternalServiceAccountTokenSigner GitRepoVolumeDriver "
    "GracefulNodeShutdown GracefulNodeShutdownBasedOnPodPriority HPAConfigurableTolerance "
    "HPAScaleToZero HonorPVReclaimPolicy HostnameOverride ImageMaximumGCAge ImageVolume "
    "InOrderInformers InPlacePodVerticalScalingAllocatedStatus "
    "InPlacePodVerticalScalingExclusiveCPUs InPlacePodVerticalScalingExclusiveMemory "
    "InTreePluginPortworxUnregister InformerResourceVersion JobBackoffLimitPerIndex JobManagedBy "
    "JobPodReplacementPolicy JobSuccessPolicy KMSv1 KubeletCgroupDriverFromCRI "
    "KubeletCrashLoopBackOffMax KubeletEnsureSecretPulledImages KubeletFineGrainedAuthz "
    "KubeletInUserNamespace KubeletPSI KubeletPodResourcesDynamicResources KubeletPodResourcesGet "
    "KubeletPodResourcesListUseActivePods KubeletRegistrationGetOnExistsOnly "
    "KubeletSeparateDiskGC KubeletServiceAccountTokenForCredentialProviders KubeletTracing "
    "ListFromCacheSnapshot LoadBalancerIPMode LocalStorageCapacityIsolationFSQuotaMonitoring "
    "LogarithmicScaleDown LoggingAlphaOptions LoggingBetaOptions "
    "MatchLabelKeysInPodTopologySpreadSelectorMerge MaxUnavailableStatefulSet MemoryManager "
    "MemoryQoS MultiCIDRServiceAllocator MutableCSINodeAllocatableCount MutatingAdmissionPolicy "
    "NFTablesProxyMode NodeLogQuery NodeSwap OpenAPIEnums OrderedNamespaceDeletion "
    "PodAndContainerStatsFromCRI PodCertificateRequest PodDeletionCost PodIndexLabel "
    "PodLifecycleSleepAction PodLifecycleSleepActionAllowZero PodLogsQuerySplitStreams "
    "PodObservedGenerationTracking PodReadyToStartContainersCondition PodTopologyLabelsAdmission "
    "PortForwardWebsockets PreferSameTrafficDistribution PreventStaticPodAPIReferences "
    "ProbeHostPodSecurityStandards ProcMountType QOSReserved RecoverVolumeExpansionFailure "
    "RecursiveReadOnlyMounts ReduceDefaultCrashLoopBackOffDecay RelaxedDNSSearchValidation "
    "RelaxedEnvironmentVariableValidation RelaxedServiceNameValidation "
    "ReloadKubeletServerCertificateFile RemoteRequestHeaderUID ResilientWatchCacheInitialization "
    "ResourceHealthStatus RetryGenerateName RotateKubeletServerCertificate "
    "RuntimeClassInImageCriApi SELinuxChangePolicy SELinuxMount SELinuxMountReadWriteOncePod "
    "SchedulerAsyncAPICalls SchedulerAsyncPreemption SchedulerPopFromBackoffQ "
    "SeparateCacheWatchRPC SeparateTaintEvictionController ServiceAccountNodeAudienceRestriction "
    "ServiceAccountTokenJTI ServiceAccountTokenNodeBinding "
    "ServiceAccountTokenNodeBindingValidation ServiceAccountTokenPodNodeInfo "
    "ServiceTrafficDistribution SizeBasedListCostEstimate SizeMemoryBackedVolumes "
    "StatefulSetAutoDeletePVC StatefulSetSemanticRevisionComparison StorageNamespaceIndex "
    "StorageVersionAPI StorageVersionHash StorageVersionMigrator "
    "StreamingCollectionEncodingToJSON StreamingCollectionEncodingToProtobuf "
    "StrictCostEnforcementForVAP StrictCostEnforcementForWebhooks StrictIPCIDRValidation "
    "StructuredAuthenticationConfiguration StructuredAuthenticationConfigurationEgressSelector "
    "StructuredAuthorizationConfiguration SupplementalGroupsPolicy SystemdWatchdog "
    "TokenRequestServiceAccountUIDValidation TopologyAwareHints TopologyManagerPolicyAlphaOptions "
    "TopologyManagerPolicyBetaOptions TopologyManagerPolicyOptions "
    "TranslateStreamCloseWebsocketRequests UnauthenticatedHTTP2DOSMitigation "
    "UnknownVersionInteroperabilityProxy UserNamespacesPodSecurityStandards UserNamespacesSupport "
    "WatchCacheInitializationPostStartHook WatchFromStorageWithoutResourceVersion WatchList "
    "WatchListClient WinDSR WinOverlay WindowsCPUAndMemoryAffinity WindowsGracefulNodeShutdown "
    "WindowsHostNetwork";

static bool is_among(struct guess *guess, const char *names, struct arena *arena)
{
    for (char *rest = arena_strdup(arena, names); rest && !guess->known;)
        guess_offer(guess, strsep(&rest, " "));
    return guess->known;
}

static bool check_gate(const char *text, struct arena *arena, struct error *err)
{
    char *value =
        arena_strdup(arena, text + (text_starts_with(text, "kube:") ? strlen("kube:") : 0));
    const char *name = strsep(&value, "= ");
    struct guess guess = {name, MOST_EDITS};
    bool open = false;
    bool implemented = true;

    if (!value)
        return error_set(err, ERROR_USAGE, "expected %.80s=true or %.80s=false", name, name);
    if (!flag_read_bool(value + strspn(value, "= "), &open, err))
        return error_wrap(err, "%.80s", name);
    if (text_equal(name, "AllBeta"))
        implemented = false; /* either value changes one of the gates above */
    else if (is_among(&guess, always_on, arena))
        implemented = open;
    else if (is_among(&guess, always_off, arena))
        implemented = !open;
    else if (!is_among(&guess, either_way, arena))
        return error_set(err, ERROR_USAGE, "Kubernetes 1.34 has no gate %.80s%s", name,
                         guess.best ? arena_printf(arena, "; did you mean %s?", guess.best) : "");
    return implemented ||
           error_set(err, ERROR_USAGE, "%s=%s would change scheduling in a way that tenon lacks",
                     name, open ? "true" : "false");
}

bool scheduler_gates_check(struct flag_list gates, struct error *err)
{
    SCOPED_ARENA(arena);
    struct flag_list all = flag_list_split(gates, &arena);

    VEC_EACH(gate, &all)
        if (!check_gate(*gate, &arena, err))
            return error_wrap(err, "--feature-gates");
    return true;
}
