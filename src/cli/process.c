/* Wires roles to the operating system. */
#include "cli/process.h"

#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "sync/leaders.h"

#define IDENTITY_SUFFIX_LENGTH 16

bool process_init(struct process *process, enum log_level level, bool json_log, struct error *err)
{
    *process = (struct process){.metrics = metrics_new(), .loop = loop_new(err)};
    interner_init(&process->interner);
    if (!process->loop)
        return false;
    process->log = (struct log){
        .stream = stderr,
        .level = level,
        .json = json_log,
        .now_ms = platform_log_clock,
        .context = loop_platform(process->loop),
    };
    return true;
}

void process_done(struct process *process)
{
    VEC_EACH(cluster, &process->clusters)
        kube_cluster_free(*cluster);
    vec_done(&process->clusters);
    vec_done(&process->roles);
    loop_free(process->loop);
    metrics_free(process->metrics);
    interner_done(&process->interner);
    if (process->own_log)
        fclose(process->own_log);
}

struct kube_cluster *process_connect_take(struct process *process, struct kube_config *config,
                                          struct kube_cluster_options options)
{
    options.log = process->log;
    options.metrics = process->metrics;
    vec_push(&process->clusters,
             kube_cluster_new_take(loop_platform(process->loop), config, &options));
    return vec_last(&process->clusters);
}

static void stop_roles(struct process *process)
{
    VEC_EACH(role, &process->roles)
        role_stop(*role);
}

static void role_stopped(void *context, const struct error *why)
{
    struct process *process = context;

    if (why) {
        log_error(&process->log,
                  why->kind == ERROR_EXISTS ? "exiting: another autoscaler is active"
                                            : "exiting: no longer the leader",
                  "error", why->text);
        process->lost_lease = true;
        stop_roles(process);
    }
    if (++process->stopped_count == process->roles.count)
        loop_stop(process->loop);
}

const char *process_host_name(struct arena *arena)
{
    char host[HOST_NAME_MAX + 1] = "";

    return arena_strdup(arena, gethostname(host, HOST_NAME_MAX) == 0 ? host : "tenon");
}

static const char *election_identity(struct platform *platform, const char *separator,
                                     struct arena *arena)
{
    char suffix[IDENTITY_SUFFIX_LENGTH + 1];

    rng_suffix(&platform->rng, suffix, IDENTITY_SUFFIX_LENGTH);
    return arena_printf(arena, "%s%s%s", process_host_name(arena), separator, suffix);
}

static struct role_options role_options(struct process *process,
                                        const struct kube_election_options *election,
                                        const char *separator, struct arena *arena)
{
    struct role_options options = {.stopped = role_stopped, .context = process};

    if (election) {
        struct kube_election_options *copy = arena_copy(arena, election, 1, sizeof(*election));

        copy->identity = election_identity(loop_platform(process->loop), separator, arena);
        options.election = copy;
    }
    return options;
}

struct role_options process_role_options(struct process *process,
                                         const struct kube_election_options *election,
                                         struct arena *arena)
{
    return role_options(process, election, "_", arena);
}

struct role_options process_autoscaler_options(struct process *process,
                                               const struct kube_election_options *election,
                                               const struct rival_options *rivals,
                                               struct arena *arena)
{
    struct role_options options = role_options(process, election, AUTOSCALER_IDENTITY_MARK, arena);

    options.rivals = rivals;
    return options;
}

void process_add_role(struct process *process, struct role *role)
{
    vec_push(&process->roles, role);
}

bool process_ready(const struct process *process, struct error *err)
{
    VEC_EACH(role, &process->roles)
        if (!role_ready(*role, err))
            return false;
    return true;
}

static void shut_down(void *context)
{
    struct process *process = context;

    log_info(&process->log, "shutting down");
    stop_roles(process);
}

bool process_run(struct process *process, struct error *err)
{
    loop_on_signal(process->loop, SIGTERM, shut_down, process);
    loop_on_signal(process->loop, SIGINT, shut_down, process);
    loop_run(process->loop);
    return !process->lost_lease || error_set(err, ERROR_FAILED, "%s", "");
}
