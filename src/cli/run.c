/* `tenon run`: wires the autoscaler, and the scheduler if it is asked for, to the operating system
 * and runs them until they stop. */
#include "base/text.h"
#include "base/version.h"
#include "cli/command.h"
#include "cli/run_options.h"
#include "cli/scheduler_options.h"
#include "cli/scheduler_start.h"

/* In the order in which the members are made. */
struct run {
    const struct run_options *options;
    struct arena arena;
    struct process process;
    struct kube_cluster *cluster;
    struct scheduler_config *scheduler_config; /* NULL without a scheduler */
    struct provider *provider;
    struct daemon_servers servers;
    struct autoscaler *autoscaler;
    struct scheduler *scheduler;
};

static void run_done(struct run *run)
{
    scheduler_free(run->scheduler);
    autoscaler_free(run->autoscaler);
    daemon_servers_done(&run->servers);
    provider_free(run->provider);
    scheduler_config_free(run->scheduler_config);
    process_done(&run->process);
    arena_done(&run->arena);
}

static const char *election_namespace(const struct run *run)
{
    const char *given = run->options->election_namespace;

    return text_empty(given) ? kube_cluster_config(run->cluster)->namespace : given;
}

static bool load_scheduler_config(struct run *run, struct error *err)
{
    const struct run_options *options = run->options;
    const char *path = options->scheduler_config;

    if (text_empty(path))
        return true;
    run->scheduler_config =
        scheduler_options_load_file(path, &run->process.interner, &run->process.log, err);
    if (!run->scheduler_config)
        return false;

    const struct election_config *election = &run->scheduler_config->election;

    if (!text_empty(run->scheduler_config->client.kubeconfig))
        return error_set(err, ERROR_USAGE,
                         "%s: clientConnection.kubeconfig must not be set: both roles use the "
                         "cluster of --kubeconfig",
                         path);
    if (election->enabled && !options->daemon.disable_election &&
        text_equal(election->name, options->election_name) &&
        text_equal(election->namespace, election_namespace(run)))
        return error_set(err, ERROR_USAGE,
                         "%s: leaderElection names the autoscaler's Lease; each role needs its own",
                         path);
    return true;
}

static struct provider *open_aws(struct run *run, struct error *err)
{
    struct aws_options options = run->options->aws;

    options.reserved_capacity = !solve_settings_gates(&run->options->solve).no_reserved_capacity;
    return aws_provider_new(run->cluster, &run->process.interner, &options, err);
}

static struct provider *open_sim(struct run *run, struct error *err)
{
    struct kube_config *config = daemon_load_config(&run->options->daemon, err);

    return config ? sim_provider_new_take(run->cluster, config, &run->process.interner,
                                          &run->options->sim, err)
                  : NULL;
}

static struct provider *open_cluster_api(struct run *run, struct error *err)
{
    const struct run_options *options = run->options;
    bool apart = !text_empty(options->management_kubeconfig);
    struct kube_config_sources sources = kube_config_environment(
        apart ? options->management_kubeconfig : options->daemon.kubeconfig,
        apart || !text_empty(options->management_context) ? options->management_context
                                                          : options->daemon.context);
    struct kube_config *config = kube_config_load(&sources, err);

    if (!config) {
        error_wrap(err, "the management cluster");
        return NULL;
    }

    struct kube_cluster_options limits = {(double)options->daemon.qps, (int)options->daemon.burst,
                                          .read_only = options->shadow};

    return cluster_api_provider_new(&(struct cluster_api_options){
        .workload = run->cluster,
        .management = process_connect_take(&run->process, config, limits),
        .interner = &run->process.interner,
        .namespace = text_empty(options->management_namespace) ? config->namespace
                                                               : options->management_namespace,
        .cluster_name = options->aws.cluster_name,
    });
}

static bool open_provider(struct run *run, struct error *err)
{
    switch (run->options->provider) {
    case PROVIDER_AWS:
        run->provider = open_aws(run, err);
        break;
    case PROVIDER_CLUSTER_API:
        run->provider = open_cluster_api(run, err);
        break;
    case PROVIDER_SIM:
        run->provider = open_sim(run, err);
        break;
    }
    return run->provider != NULL;
}

static void start_autoscaler(struct run *run)
{
    SCOPED_ARENA(arena);
    const struct run_options *options = run->options;
    struct kube_election_options election = {
        .namespace = election_namespace(run),
        .name = options->election_name,
    };
    struct flag_list ignored = flag_list_split(options->ignored_leases, &run->arena);
    struct rival_options rivals = {{ignored.items, ignored.count}};
    struct autoscaler_settings settings = run_options_settings(options);
    bool elects = !options->daemon.disable_election && !options->shadow;

    if (run->scheduler_config)
        settings.solve.profiles = settings.disruption.solve.profiles =
            run->scheduler_config->profiles;
    run->autoscaler = autoscaler_new(&(struct autoscaler_options){
        .cluster = run->cluster,
        .provider = run->provider,
        .interner = &run->process.interner,
        .metrics = run->process.metrics,
        .settings = settings,
        .role = process_autoscaler_options(&run->process, elects ? &election : NULL,
                                           options->shadow ? NULL : &rivals, &arena),
    });
    process_add_role(&run->process, autoscaler_role(run->autoscaler));
}

/* It shares the autoscaler's cache, but has a handle, and so a gate and a rate limit, of its own.
 */
static bool start_scheduler(struct run *run, struct error *err)
{
    struct kube_config *server = daemon_load_config(&run->options->daemon, err);

    if (server)
        run->scheduler = scheduler_start_take(&run->process, server, run->scheduler_config,
                                              autoscaler_sync(run->autoscaler), err);
    return run->scheduler != NULL;
}

static void publish_version(const struct run *run)
{
    metric_set(metrics_gauge(run->process.metrics, "karpenter_build_info",
                             "Always 1; the label is tenon's version.", METRIC_LABELS("version")),
               METRIC_LABELS(tenon_version()), 1);
}

static bool run_roles(const void *flags, struct flag_list operands, struct error *err)
{
    const struct run_options *options = flags;
    const struct daemon_options *daemon = &options->daemon;

    (void)operands;
    if (!run_options_validate(options, err))
        return false;

    CLEANUP(run_done) struct run run = {.options = options};

    if (!daemon_init_process(&run.process, daemon, err))
        return false;
    run.cluster = daemon_connect(&run.process, daemon, options->shadow, err);
    if (!run.cluster || !load_scheduler_config(&run, err) || !open_provider(&run, err) ||
        !daemon_serve(&run.servers, &run.process, daemon, run.cluster, err))
        return false;
    publish_version(&run);
    if (options->shadow)
        log_info(&run.process.log, "shadow mode: nothing is written to the cluster or the cloud");

    /* Once the loop turns, it lists the cluster, campaigns for the Lease, and then acts. */
    start_autoscaler(&run);
    return (!run.scheduler_config || start_scheduler(&run, err)) && process_run(&run.process, err);
}

const struct command autoscaler_command = {
    .name = "run",
    .summary = "Run the autoscaler",
    .description = "Launches nodes for pending pods, and drains and terminates those that are\n"
                   "deleted. Of several replicas, the one that holds the Lease acts.\n",
    .examples = "  tenon run --cluster-name prod --interruption-queue prod\n"
                "  tenon run --cluster-name prod --shadow\n"
                "  tenon run --provider sim --context dev --log-format text\n"
                "  tenon run --cluster-name prod --scheduler-config scheduler.yaml\n",
    .flags = {run_sections, RUN_SECTION_COUNT},
    .options_size = sizeof(struct run_options),
    .run = run_roles,
};
