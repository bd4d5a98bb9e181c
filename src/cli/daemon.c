/* Flags that Karpenter has too keep its names, variables and defaults. */
#include "cli/daemon.h"

#include "base/text.h"
#include "base/version.h"
#include "cli/log_outputs.h"
#include "cli/process_meters.h"
#include "net/server.h"

#define MEMBER(name) offsetof(struct daemon_options, name)
#define MAX_PORT 65535
#define MAX_RATE 1e6

static const struct flag cluster_flags[] = {
    {"kubeconfig", FLAG_STRING, MEMBER(kubeconfig),
     "The cluster to manage. Without it: $KUBECONFIG, the pod's service account, ~/.kube/config.",
     .value_name = "FILE"},
    {"context", FLAG_STRING, MEMBER(context), "A context other than the kubeconfig's current one.",
     .value_name = "NAME"},
    {"kube-client-qps", FLAG_INT, MEMBER(qps), "Requests a second to the API server, sustained.",
     "200", "KUBE_CLIENT_QPS", .min = 1, .max = MAX_RATE},
    {"kube-client-burst", FLAG_INT, MEMBER(burst), "Requests that may be sent at once.", "300",
     "KUBE_CLIENT_BURST", .min = 1, .max = MAX_RATE},
    {"disable-leader-election", FLAG_BOOL, MEMBER(disable_election),
     "Act without holding the Lease. Safe only with a single replica.", NULL,
     "DISABLE_LEADER_ELECTION"},
};

static const struct flag monitoring[] = {
    {"bind-address", FLAG_STRING, MEMBER(bind_address),
     "The address on which both ports listen. Without it: every address.", .value_name = "IP"},
    {"metrics-port", FLAG_INT, MEMBER(metrics_port), "Serves /metrics. 0 picks a free port.",
     "8080", "METRICS_PORT", "PORT", .max = MAX_PORT},
    {"health-probe-port", FLAG_INT, MEMBER(health_port),
     "Serves /healthz and /readyz. 0 picks a free port.", "8081", "HEALTH_PROBE_PORT", "PORT",
     .max = MAX_PORT},
    {"log-level", FLAG_CHOICE, MEMBER(log_level), "The least severe lines to log.", "info",
     "LOG_LEVEL", "debug|info|warn|error"},
    {"log-format", FLAG_CHOICE, MEMBER(log_format), "How the log's lines are written.", "json",
     .value_name = "json|text"},
    {"log-output-paths", FLAG_STRING, MEMBER(log_paths),
     "Where the log goes: stdout, stderr or files to append to.", "stderr", "LOG_OUTPUT_PATHS",
     "PATH,..."},
};

const struct flag_group daemon_cluster_flags = {"Cluster", cluster_flags, LENGTH(cluster_flags)};
const struct flag_group daemon_monitoring_flags = {"Monitoring", monitoring, LENGTH(monitoring)};

bool daemon_options_check(const struct daemon_options *options, struct error *err)
{
    if (options->metrics_port != 0 && options->metrics_port == options->health_port)
        return error_set(err, ERROR_USAGE, "--metrics-port and --health-probe-port must differ");
    return true;
}

bool daemon_init_process(struct process *process, const struct daemon_options *options,
                         struct error *err)
{
    if (!process_init(process, options->log_level, options->log_format == LOG_FORMAT_JSON, err))
        return false;
    process->log.stream = process->own_log = log_outputs_open(options->log_paths, err);
    return process->own_log || error_wrap(err, "--log-output-paths");
}

struct kube_config *daemon_load_config(const struct daemon_options *options, struct error *err)
{
    struct kube_config_sources sources =
        kube_config_environment(options->kubeconfig, options->context);

    return kube_config_load(&sources, err);
}

struct kube_cluster *daemon_connect(struct process *process, const struct daemon_options *options,
                                    bool read_only, struct error *err)
{
    struct kube_config *config = daemon_load_config(options, err);
    struct kube_cluster_options cluster = {
        .qps = (double)options->qps,
        .burst = (int)options->burst,
        .read_only = read_only,
        .needs_lease = !options->disable_election,
    };

    return config ? process_connect_take(process, config, cluster) : NULL;
}

/* An answer of any kind shows that the loop turns. */
static void serve_health(void *context, const struct server_request *request,
                         struct server_response *response)
{
    (void)context;
    (void)request;
    buf_add_text(&response->body, "ok\n");
}

static void serve_readiness(void *context, const struct server_request *request,
                            struct server_response *response)
{
    const struct process *process = context;
    struct error err = {0};

    if (process_ready(process, &err)) {
        serve_health(context, request, response);
        return;
    }
    response->status = 503;
    buf_printf(&response->body, "%s\n", err.text);
}

static bool continue_scrape(void *scrape, struct buf *out)
{
    return metrics_scrape_more(scrape, out);
}

static void end_scrape(void *scrape)
{
    metrics_scrape_free(scrape);
}

static void serve_metrics(void *context, const struct server_request *request,
                          struct server_response *response)
{
    const struct process *process = context;

    (void)request;
    response->content_type = METRICS_CONTENT_TYPE;
    response->rest = (struct server_stream){continue_scrape, end_scrape,
                                            metrics_scrape_new(process->metrics, &response->body)};
}

bool daemon_serve(struct daemon_servers *servers, struct process *process,
                  const struct daemon_options *options, const struct kube_cluster *cluster,
                  struct error *err)
{
    const char *address = text_empty(options->bind_address) ? NULL : options->bind_address;
    struct server_options health = {address, (int)options->health_port};
    struct server_options metrics = {address, (int)options->metrics_port};

    servers->health = server_new(process->loop, &health, err);
    if (!servers->health)
        return error_wrap(err, "--health-probe-port");
    servers->metrics = server_new(process->loop, &metrics, err);
    if (!servers->metrics)
        return error_wrap(err, "--metrics-port");
    server_route(servers->health, "/healthz", serve_health, process);
    server_route(servers->health, "/readyz", serve_readiness, process);
    server_route(servers->metrics, "/metrics", serve_metrics, process);
    process_meters_start(process);
    log_info(&process->log, "starting", "version", tenon_version(), "credentials",
             kube_cluster_config(cluster)->source, "metrics-port",
             LOG_VALUE("%d", server_port(servers->metrics)), "health-probe-port",
             LOG_VALUE("%d", server_port(servers->health)));
    return true;
}

void daemon_servers_done(struct daemon_servers *servers)
{
    server_free(servers->metrics);
    server_free(servers->health);
}
