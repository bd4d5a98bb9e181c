/* The flags that `tenon run` and `tenon clusterapi` share, and the ports that those open. */
#pragma once

#include "cli/flags.h"
#include "cli/process.h"

/* In the order of the flag's choices. */
enum log_format {
    LOG_FORMAT_JSON,
    LOG_FORMAT_TEXT,
};

struct daemon_options {
    const char *kubeconfig;
    const char *context;
    int64_t qps;
    int64_t burst;
    bool disable_election;

    const char *bind_address;
    int64_t metrics_port;
    int64_t health_port;
    enum log_level log_level;
    enum log_format log_format;
    const char *log_paths;
};

/* Both fill a struct daemon_options. */
extern const struct flag_group daemon_cluster_flags;
extern const struct flag_group daemon_monitoring_flags;

MUST_CHECK bool daemon_options_check(const struct daemon_options *options, struct error *err);

/* process_init, with the log that the options describe. */
MUST_CHECK bool daemon_init_process(struct process *process, const struct daemon_options *options,
                                    struct error *err);
struct kube_config *daemon_load_config(const struct daemon_options *options, struct error *err);

/* A handle that the process owns, or NULL. */
struct kube_cluster *daemon_connect(struct process *process, const struct daemon_options *options,
                                    bool read_only, struct error *err);

struct daemon_servers {
    struct server *health;
    struct server *metrics;
};

/* Opens both ports, and logs the start. Call daemon_servers_done even after a failure. */
MUST_CHECK bool daemon_serve(struct daemon_servers *servers, struct process *process,
                             const struct daemon_options *options,
                             const struct kube_cluster *cluster, struct error *err);
void daemon_servers_done(struct daemon_servers *servers);
