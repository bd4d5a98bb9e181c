/* The options of `tenon run`: as flags and variables give them, and then checked. */
#pragma once

#include "cli/daemon.h"
#include "cli/karpenter_flags.h"
#include "cli/solve_flags.h"
#include "cloud/aws/aws.h"
#include "cloud/clusterapi/provider.h"
#include "cloud/sim/sim.h"
#include "control/autoscaler/autoscaler.h"

/* In the order of the flag's choices. */
enum provider_name {
    PROVIDER_AWS,
    PROVIDER_CLUSTER_API,
    PROVIDER_SIM,
};

struct run_options {
    enum provider_name provider;
    int64_t batch_idle_ms;
    int64_t batch_max_ms;
    bool steer;
    bool shadow;
    const char *scheduler_config; /* a path */
    int64_t validation_delay_ms;
    int64_t drift_timeout_ms;
    bool hide_cluster_state;
    struct solve_settings solve;

    struct daemon_options daemon;
    const char *election_name;
    const char *election_namespace;
    struct flag_list ignored_leases;

    const char *management_kubeconfig;
    const char *management_context;
    const char *management_namespace;

    struct aws_options aws;
    struct sim_options sim;
    struct karpenter_settings karpenter;
};

#define RUN_SECTION_COUNT 9
extern const struct flag_section run_sections[RUN_SECTION_COUNT];

/* What no single flag's type can check. Errors are ERROR_USAGE. */
MUST_CHECK bool run_options_validate(const struct run_options *options, struct error *err);

struct autoscaler_settings run_options_settings(const struct run_options *options);
