/* The flags of `tenon run`. Those that Karpenter has too keep its names, variables and defaults. */
#include "cli/run_options.h"

#include <string.h>

#include "base/text.h"
#include "cli/aws_flags.h"
#include "cli/sim_flags.h"
#include "sync/leaders.h"

#define MEMBER(name) offsetof(struct run_options, name)
#define MAX_BATCH_MS HOUR_MS

static const struct flag autoscaling[] = {
    {"provider", FLAG_CHOICE, MEMBER(provider),
     "Where machines come from: EC2, Cluster API's MachineDeployments, or the simulated cloud.",
     "aws", .value_name = "aws|clusterapi|sim"},
    {"shadow", FLAG_BOOL, MEMBER(shadow),
     "Write nothing and take no Lease; report what tenon would do, and what that would save.", NULL,
     "TENON_SHADOW"},
    {"batch-idle-duration", FLAG_DURATION, MEMBER(batch_idle_ms),
     "Plan once no further pod has turned pending for this long.", "1s", "BATCH_IDLE_DURATION"},
    {"batch-max-duration", FLAG_DURATION, MEMBER(batch_max_ms),
     "Plan at the latest this long after a batch's first pod.", "10s", "BATCH_MAX_DURATION"},
    {"steer-pods", FLAG_BOOL, MEMBER(steer),
     "Nominate planned pods to a new node before it opens, so that the scheduler follows the plan.",
     "true", "TENON_STEER_PODS"},
    {"scheduler-config", FLAG_STRING, MEMBER(scheduler_config),
     "Also run the scheduler, with this KubeSchedulerConfiguration. It follows the plan.", NULL,
     "TENON_SCHEDULER_CONFIG", "FILE"},
    {"validation-delay", FLAG_DURATION, MEMBER(validation_delay_ms),
     "Remove or consolidate nodes only if that still holds after this long.", "15s",
     "TENON_VALIDATION_DELAY"},
    {"drift-timeout", FLAG_DURATION, MEMBER(drift_timeout_ms),
     "Halt a pool's drift if the pods that it displaced are not Ready after this long.", "10m",
     "TENON_DRIFT_TIMEOUT"},
    {"disable-cluster-state-observability", FLAG_BOOL, MEMBER(hide_cluster_state),
     "Serve no metrics of single pods, nodes and pools, and report no changes of conditions.", NULL,
     "DISABLE_CLUSTER_STATE_OBSERVABILITY"},
};

static const struct flag lease[] = {
    {"leader-election-name", FLAG_STRING, MEMBER(election_name), "The Lease's name.",
     DEFAULT_AUTOSCALER_LEASE, "LEADER_ELECTION_NAME", "NAME"},
    {"leader-election-namespace", FLAG_STRING, MEMBER(election_namespace),
     "The Lease's namespace. Without it: that of the service account or the context.", NULL,
     "LEADER_ELECTION_NAMESPACE", "NAME"},
    {"ignore-lease", FLAG_LIST, MEMBER(ignored_leases),
     "Run beside the holder of this Lease, although it looks like another autoscaler. Safe only if "
     "the two share no NodePool.",
     NULL, "TENON_IGNORE_LEASE", "NAMESPACE/NAME,..."},
};

static const struct flag cluster_api[] = {
    {"cluster-api-kubeconfig", FLAG_STRING, MEMBER(management_kubeconfig),
     "The management cluster. Without it: the cluster that is scaled.", NULL,
     "CLUSTER_API_KUBECONFIG", "FILE"},
    {"cluster-api-context", FLAG_STRING, MEMBER(management_context),
     "A context other than that kubeconfig's current one.", .value_name = "NAME"},
    {"cluster-api-namespace", FLAG_STRING, MEMBER(management_namespace),
     "The namespace of the Cluster that --cluster-name names. Without it: the context's.",
     .value_name = "NAME"},
};

static const struct flag_group groups[] = {
    {"Autoscaling", autoscaling, LENGTH(autoscaling)},
    {"Lease", lease, LENGTH(lease)},
    {"Cluster API", cluster_api, LENGTH(cluster_api)},
};

const struct flag_section run_sections[RUN_SECTION_COUNT] = {
    {&groups[0], 0},
    {&solve_flags, MEMBER(solve)},
    {&daemon_cluster_flags, MEMBER(daemon)},
    {&groups[1], 0},
    {&daemon_monitoring_flags, MEMBER(daemon)},
    {&aws_flags, MEMBER(aws)},
    {&groups[2], 0},
    {&sim_flags, MEMBER(sim)},
    {&karpenter_flags, MEMBER(karpenter)},
};

static bool check_ignored_leases(struct flag_list given, struct error *err)
{
    SCOPED_ARENA(arena);
    struct flag_list keys = flag_list_split(given, &arena);

    VEC_EACH(key, &keys) {
        const char *slash = strchr(*key, '/');

        if (!slash || slash == *key || !slash[1] || strchr(slash + 1, '/'))
            return error_set(err, ERROR_USAGE, "--ignore-lease: \"%.80s\" is not NAMESPACE/NAME",
                             *key);
    }
    return true;
}

bool run_options_validate(const struct run_options *options, struct error *err)
{
    if (options->provider == PROVIDER_CLUSTER_API && text_empty(options->aws.cluster_name))
        return error_set(err, ERROR_USAGE,
                         "--provider clusterapi needs --cluster-name: the name of this cluster's "
                         "Cluster object");
    if (options->provider == PROVIDER_AWS && !aws_options_check(&options->aws, err))
        return false;
    if (options->shadow && !text_empty(options->scheduler_config))
        return error_set(err, ERROR_USAGE,
                         "--shadow cannot be used with --scheduler-config or "
                         "TENON_SCHEDULER_CONFIG: the scheduler has no shadow mode");
    if (options->batch_idle_ms > MAX_BATCH_MS || options->batch_max_ms > MAX_BATCH_MS)
        return error_set(err, ERROR_USAGE,
                         "--batch-idle-duration and --batch-max-duration may be at most %s",
                         duration_format(MAX_BATCH_MS).text);
    if (options->validation_delay_ms > MAX_BATCH_MS)
        return error_set(err, ERROR_USAGE, "--validation-delay may be at most %s",
                         duration_format(MAX_BATCH_MS).text);
    if (options->drift_timeout_ms < SECOND_MS)
        return error_set(err, ERROR_USAGE, "--drift-timeout must be at least 1s");
    if (options->aws.ami_refresh_ms < MINUTE_MS || options->aws.subnet_refresh_ms < MINUTE_MS)
        return error_set(
            err, ERROR_USAGE,
            "--ami-refresh-interval and --subnet-refresh-interval must be at least 1m");
    if (!daemon_options_check(&options->daemon, err) ||
        !karpenter_settings_check(&options->karpenter, err))
        return false;
    if (!options->daemon.disable_election && text_empty(options->election_name))
        return error_set(err, ERROR_USAGE, "--leader-election-name must not be empty");
    if (!check_ignored_leases(options->ignored_leases, err))
        return false;
    return solve_settings_check(&options->solve, err);
}

struct autoscaler_settings run_options_settings(const struct run_options *options)
{
    static const char *const providers[] = {
        [PROVIDER_AWS] = "aws", [PROVIDER_CLUSTER_API] = "clusterapi", [PROVIDER_SIM] = "sim"};

    return (struct autoscaler_settings){
        .provider_name = providers[options->provider],
        .hide_cluster_state = options->hide_cluster_state,
        .batch_idle_ms = options->batch_idle_ms,
        .batch_max_ms = options->batch_max_ms,
        .steer = options->steer,
        .shadow = options->shadow,
        .validation_delay_ms = options->validation_delay_ms,
        .drift_timeout_ms = options->drift_timeout_ms,
        .solve = solve_settings_options(&options->solve),
        .disruption = solve_settings_disruption(&options->solve),
        .gated_on = solve_settings_gated_kinds(&options->solve),
        .node_repair = solve_settings_repairs(&options->solve),
        .gates = solve_settings_gates(&options->solve),
    };
}
