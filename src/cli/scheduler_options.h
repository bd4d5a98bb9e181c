/* The options of `tenon scheduler`: kube-scheduler's flags, and the way from them to its config. */
#pragma once

#include "base/log.h"
#include "cli/flags.h"
#include "codec/scheduler/config.h"
#include "codec/scheduler/legacy.h"
#include "kube/config.h"

/* Strings that are not set are NULL or empty. In the lists, each item may hold several values
 * between commas: flag_list_split separates them. */
struct serving_options {
    const char *bind_address;
    int64_t secure_port; /* 0: serve nothing */
    bool permit_port_sharing;
    const char *cert_dir;
    const char *tls_cert_file;
    const char *tls_key_file;
    const char *tls_min_version;        /* "VersionTLS12" */
    struct flag_list tls_cipher_suites; /* IANA's names */

    const char *client_ca_file;
    const char *authentication_kubeconfig;
    bool skip_lookup; /* of the cluster's client CA */
    bool tolerate_lookup_failure;
    int64_t token_ttl_ms;

    const char *authorization_kubeconfig;
    struct flag_list always_allow_paths; /* a final * matches any rest */
    int64_t authorized_ttl_ms;
    int64_t unauthorized_ttl_ms;

    struct flag_list disabled_metrics;
};

#define INERT_FLAG_COUNT 20

struct scheduler_options {
    const char *config;
    const char *write_config_to;
    const char *master;
    int64_t max_unschedulable_ms;
    struct flag_list feature_gates;
    struct flag_list emulated_versions;
    int64_t verbosity;
    enum {
        LOGGING_TEXT,
        LOGGING_JSON
    } logging_format;
    const char *version; /* see scheduler_options_want_version */

    /* These set fields of the configuration. They are as typed, and NULL unless they were. */
    const char *kubeconfig, *qps, *burst, *content_type, *profiling, *contention_profiling;
    const char *elect, *lease_duration, *renew_deadline, *retry_period;
    const char *lock, *lease_name, *lease_namespace;
    const char *scheduler_name, *affinity_weight;

    struct algorithm_source source; /* here several members may be set */
    bool prefer_policy_file;

    struct serving_options serving;
    const char *sni_certificate;
    const char *inert[INERT_FLAG_COUNT]; /* the values of scheduler_inert_flags */
};

#define SCHEDULER_SECTION_COUNT 7
extern const struct flag_section scheduler_sections[SCHEDULER_SECTION_COUNT];
extern const struct flag_group scheduler_inert_flags;

/* Whether --version asks to print the version and end. */
bool scheduler_options_want_version(const struct scheduler_options *options);

/* Standard error, with the level and format of -v and --logging-format. It has no clock yet. */
struct log scheduler_options_log(const struct scheduler_options *options);

/* Checks the flags, reads --config and applies the flags to it. A legacy Policy is translated,
 * after a blocking fetch if it is in a ConfigMap. Returns NULL on an error. */
MUST_CHECK struct scheduler_config *scheduler_options_load(const struct scheduler_options *options,
                                                           struct interner *interner,
                                                           const struct log *log,
                                                           struct error *err);

/* The same for a file alone, as if --config were the only flag. */
MUST_CHECK struct scheduler_config *scheduler_options_load_file(const char *path,
                                                                struct interner *interner,
                                                                const struct log *log,
                                                                struct error *err);

/* Does what --write-config-to asks. The command then ends. */
MUST_CHECK bool scheduler_options_write(const struct scheduler_options *options,
                                        const struct scheduler_config *config, struct error *err);

/* The API server to schedule for, given the config's kubeconfig and --master. NULL on an error. */
MUST_CHECK struct kube_config *scheduler_options_cluster(const struct scheduler_options *options,
                                                         const struct client_config *client,
                                                         struct error *err);
