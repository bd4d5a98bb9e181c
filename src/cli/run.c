/* `tenon run`: wires the autoscaler to the operating system and runs it until it stops. */
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "base/text.h"
#include "base/version.h"
#include "cli/command.h"
#include "cli/run_options.h"
#include "net/server.h"

#define IDENTITY_SUFFIX_LENGTH 16

/* In the order in which the members are made. */
struct process {
    const struct run_options *options;
    struct interner interner;
    struct metrics *metrics;
    struct loop *loop;
    struct log log;
    struct kube_cluster *cluster;
    struct provider *provider;
    struct autoscaler *autoscaler;
    struct server *health_server;
    struct server *metrics_server;
    bool lost_lease;
};

static void process_done(struct process *process)
{
    server_free(process->metrics_server);
    server_free(process->health_server);
    autoscaler_free(process->autoscaler);
    provider_free(process->provider);
    kube_cluster_free(process->cluster);
    loop_free(process->loop);
    metrics_free(process->metrics);
    interner_done(&process->interner);
}

static bool open_loop(struct process *process, struct error *err)
{
    process->loop = loop_new(err);
    if (!process->loop)
        return false;
    process->log = (struct log){
        .stream = stderr,
        .level = process->options->log_level,
        .json = process->options->log_format == LOG_FORMAT_JSON,
        .now_ms = platform_log_clock,
        .context = loop_platform(process->loop),
    };
    return true;
}

static struct kube_config *load_config(const struct run_options *options, struct error *err)
{
    struct kube_config_sources sources =
        kube_config_environment(options->kubeconfig, options->context);

    return kube_config_load(&sources, err);
}

static bool open_cluster(struct process *process, struct error *err)
{
    struct kube_config *config = load_config(process->options, err);
    struct kube_cluster_options options = {
        .qps = (double)process->options->qps,
        .burst = (int)process->options->burst,
        .needs_lease = !process->options->disable_election,
        .log = process->log,
        .metrics = process->metrics,
    };

    if (!config)
        return false;
    process->cluster = kube_cluster_new_take(loop_platform(process->loop), config, &options);
    return true;
}

static struct provider *open_aws(struct process *process, struct error *err)
{
    struct aws_options options = process->options->aws;

    options.reserved_capacity = true; /* --feature-gates refuses to turn it off */
    return aws_provider_new(process->cluster, &process->interner, &options, err);
}

static struct provider *open_sim(struct process *process, struct error *err)
{
    struct kube_config *config = load_config(process->options, err);

    return config ? sim_provider_new_take(process->cluster, config, &process->interner,
                                          &process->options->sim, err)
                  : NULL;
}

static bool open_provider(struct process *process, struct error *err)
{
    process->provider = process->options->provider == PROVIDER_AWS ? open_aws(process, err)
                                                                   : open_sim(process, err);
    return process->provider != NULL;
}

static void stopped(void *context, const struct error *why)
{
    struct process *process = context;

    if (why)
        log_error(&process->log, "exiting: no longer the leader", "error", why->text);
    process->lost_lease = why != NULL;
    loop_stop(process->loop);
}

static const char *election_identity(struct platform *platform, struct arena *arena)
{
    char host[HOST_NAME_MAX + 1] = "";
    char suffix[IDENTITY_SUFFIX_LENGTH + 1];

    rng_suffix(&platform->rng, suffix, IDENTITY_SUFFIX_LENGTH);
    return arena_printf(arena, "%s_%s", gethostname(host, HOST_NAME_MAX) == 0 ? host : "tenon",
                        suffix);
}

static void start_autoscaler(struct process *process)
{
    SCOPED_ARENA(arena);
    const struct run_options *options = process->options;
    struct kube_election_options election = {
        .namespace = options->election_namespace,
        .name = options->election_name,
        .identity = election_identity(loop_platform(process->loop), &arena),
    };

    if (text_empty(election.namespace))
        election.namespace = kube_cluster_config(process->cluster)->namespace;
    process->autoscaler = autoscaler_new(&(struct autoscaler_options){
        .cluster = process->cluster,
        .provider = process->provider,
        .interner = &process->interner,
        .metrics = process->metrics,
        .settings = run_options_settings(options),
        .election = options->disable_election ? NULL : &election,
        .stopped = stopped,
        .context = process,
    });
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

    if (autoscaler_ready(process->autoscaler, &err)) {
        serve_health(context, request, response);
        return;
    }
    response->status = 503;
    buf_printf(&response->body, "%s\n", err.text);
}

static void serve_metrics(void *context, const struct server_request *request,
                          struct server_response *response)
{
    const struct process *process = context;

    (void)request;
    response->content_type = METRICS_CONTENT_TYPE;
    metrics_write(process->metrics, &response->body);
}

static bool open_servers(struct process *process, struct error *err)
{
    const struct run_options *options = process->options;
    const char *address = text_empty(options->bind_address) ? NULL : options->bind_address;
    struct server_options health = {address, (int)options->health_port};
    struct server_options metrics = {address, (int)options->metrics_port};

    process->health_server = server_new(process->loop, &health, err);
    if (!process->health_server)
        return error_wrap(err, "--health-probe-port");
    process->metrics_server = server_new(process->loop, &metrics, err);
    if (!process->metrics_server)
        return error_wrap(err, "--metrics-port");
    server_route(process->health_server, "/healthz", serve_health, process);
    server_route(process->health_server, "/readyz", serve_readiness, process);
    server_route(process->metrics_server, "/metrics", serve_metrics, process);
    return true;
}

static void announce(const struct process *process)
{
    const struct kube_config *config = kube_cluster_config(process->cluster);

    metric_set(metrics_gauge(process->metrics, "karpenter_build_info",
                             "Always 1; the label is tenon's version.", METRIC_LABELS("version")),
               METRIC_LABELS(tenon_version()), 1);
    log_info(&process->log, "starting", "version", tenon_version(), "credentials", config->source,
             "metrics-port", LOG_VALUE("%d", server_port(process->metrics_server)),
             "health-probe-port", LOG_VALUE("%d", server_port(process->health_server)));
}

static void shut_down(void *context)
{
    struct process *process = context;

    log_info(&process->log, "shutting down");
    autoscaler_stop(process->autoscaler);
}

static bool run(const void *options, struct flag_list operands, struct error *err)
{
    CLEANUP(process_done) struct process process = {.options = options, .metrics = metrics_new()};

    (void)operands;
    interner_init(&process.interner);
    if (!run_options_validate(options, err) || !open_loop(&process, err) ||
        !open_cluster(&process, err) || !open_provider(&process, err) ||
        !open_servers(&process, err))
        return false;
    announce(&process);

    /* Once the loop turns, it lists the cluster, campaigns for the Lease, and then acts. */
    start_autoscaler(&process);
    loop_on_signal(process.loop, SIGTERM, shut_down, &process);
    loop_on_signal(process.loop, SIGINT, shut_down, &process);
    loop_run(process.loop);

    return !process.lost_lease || error_set(err, ERROR_FAILED, "%s", "");
}

const struct command autoscaler_command = {
    .name = "run",
    .summary = "Run the autoscaler",
    .description = "Launches nodes for pending pods, and drains and terminates those that are\n"
                   "deleted. Of several replicas, the one that holds the Lease acts.\n",
    .examples = "  tenon run --cluster-name prod --interruption-queue prod\n"
                "  tenon run --provider sim --context dev --log-format text\n",
    .flags = {run_sections, RUN_SECTION_COUNT},
    .options_size = sizeof(struct run_options),
    .run = run,
};
