/* `tenon scheduler`: from flags to a configuration, and from that to a running scheduler. */
#include "base/version.h"
#include "cli/command.h"
#include "cli/scheduler_options.h"
#include "cli/scheduler_server.h"
#include "cli/scheduler_start.h"

/* In the order in which the members are made. */
struct service {
    const struct scheduler_options *options;
    struct process process;
    struct scheduler_config *config;
    struct scheduler *scheduler;
    struct scheduler_server *server;
};

static void service_done(struct service *service)
{
    scheduler_server_free(service->server);
    scheduler_free(service->scheduler);
    scheduler_config_free(service->config);
    process_done(&service->process);
}

static bool configure(struct service *service, struct error *err)
{
    struct process *process = &service->process;
    struct log log = scheduler_options_log(service->options);

    if (!process_init(process, log.level, log.json, err))
        return false;
    service->config =
        scheduler_options_load(service->options, &process->interner, &process->log, err);
    return service->config != NULL;
}

static bool start_scheduler(struct service *service, struct error *err)
{
    struct kube_config *server =
        scheduler_options_cluster(service->options, &service->config->client, err);

    if (!server)
        return false;
    log_info(&service->process.log, "starting", "version", tenon_version(), "credentials",
             server->source);
    service->scheduler =
        scheduler_start_take(&service->process, server, service->config, NULL, err);
    return service->scheduler != NULL;
}

static bool is_ready(void *process, struct error *err)
{
    return process_ready(process, err);
}

static bool open_server(struct service *service, struct error *err)
{
    struct scheduler_server_parts parts = {
        .loop = service->process.loop,
        .log = &service->process.log,
        .metrics = service->process.metrics,
        .options = service->options,
        .config = service->config,
        .scheduler = service->scheduler,
        .ready = is_ready,
        .context = &service->process,
    };

    return scheduler_server_new(&parts, &service->server, err);
}

static bool run(const void *flags, struct flag_list operands, struct error *err)
{
    const struct scheduler_options *options = flags;

    if (scheduler_options_want_version(options))
        return version_command.run(NULL, operands, err);

    CLEANUP(service_done) struct service service = {.options = options};

    if (!configure(&service, err))
        return false;
    if (options->write_config_to && *options->write_config_to)
        return scheduler_options_write(options, service.config, err);

    /* Once the loop turns, it lists the cluster, campaigns for the Lease, and then acts. */
    return start_scheduler(&service, err) && open_server(&service, err) &&
           process_run(&service.process, err);
}

const struct command scheduler_command = {
    .name = "scheduler",
    .summary = "Run the scheduler",
    .description =
        "Binds pending pods to nodes, in place of kube-scheduler or beside it, and takes\n"
        "its flags and configuration. Of several replicas, the one that holds the Lease\n"
        "acts.\n",
    .examples = "  tenon scheduler --kubeconfig /etc/kubernetes/scheduler.conf\n"
                "  tenon scheduler --config scheduler.yaml --secure-port 0\n",
    .flags = {scheduler_sections, SCHEDULER_SECTION_COUNT},
    .options_size = sizeof(struct scheduler_options),
    .run = run,
};
