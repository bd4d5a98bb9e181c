#include "cli/karpenter_flags.h"

#define MEMBER(name) offsetof(struct karpenter_settings, name)

static const struct flag flags[] = {
    {"ignore-dra-requests", FLAG_BOOL, MEMBER(ignore_dra_requests),
     "Launch no node for a pod with a DRA claim. false is refused.", "true", "IGNORE_DRA_REQUESTS"},
    {"enable-zonal-shift", FLAG_BOOL, MEMBER(zonal_shift),
     "true is refused: tenon does not follow zonal shifts.", NULL, "ENABLE_ZONAL_SHIFT"},
    {"cpu-requests", FLAG_STRING, MEMBER(unused_text),
     "No effect: there are no pools of goroutines to size.", NULL, "CPU_REQUESTS", "MILLICORES"},
    {"memory-limit", FLAG_STRING, MEMBER(unused_text),
     "No effect: there is no garbage collector to tune.", NULL, "MEMORY_LIMIT", "BYTES"},
    {"enable-profiling", FLAG_BOOL, MEMBER(unused_switch), "No effect: pprof is Go's.", NULL,
     "ENABLE_PROFILING"},
    {"disable-controller-warmup", FLAG_BOOL, MEMBER(unused_switch),
     "No effect: a standby always keeps its cache warm.", NULL, "DISABLE_CONTROLLER_WARMUP"},
    {"karpenter-service", FLAG_STRING, MEMBER(unused_text), "No effect: there is no webhook.", NULL,
     "KARPENTER_SERVICE", "NAME"},
    {"log-error-output-paths", FLAG_STRING, MEMBER(unused_text),
     "No effect: it is for the faults of Go's logger. Errors go to the log.", NULL,
     "LOG_ERROR_OUTPUT_PATHS", "PATH,..."},
};

const struct flag_group karpenter_flags = {"Accepted for Karpenter's manifests", flags,
                                           LENGTH(flags)};

bool karpenter_settings_check(const struct karpenter_settings *settings, struct error *err)
{
    if (!settings->ignore_dra_requests)
        return error_set(err, ERROR_USAGE,
                         "--ignore-dra-requests=false (IGNORE_DRA_REQUESTS) is not supported: "
                         "tenon cannot launch nodes for pods with DRA claims");
    if (settings->zonal_shift)
        return error_set(err, ERROR_USAGE,
                         "--enable-zonal-shift (ENABLE_ZONAL_SHIFT) is not supported: tenon would "
                         "go on launching in a zone that is shifted away from");
    return true;
}
