/* Runs the autoscaler, and pods' scheduler: tenon's in the same process, tenon's apart, or the
 * naive one. */
#include "codec/scheduler/config.h"
#include "control/autoscaler/autoscaler.h"
#include "control/scheduler/scheduler.h"
#include "sim/world/parts.h"
#include "sim/world/replicas.h"
#include "support/test.h"

struct roles {
    struct autoscaler_settings settings;
    bool delay_cache;
};

struct running {
    struct provider *provider;
    struct autoscaler *autoscaler;
    struct scheduler_config *config;
    struct scheduler *scheduler;
};

static void add_autoscaler(struct replica *replica, struct running *running)
{
    const struct roles *roles = world_state(replica->world, &ROLES);
    struct kube_cluster *cluster = replica_connect(replica, ROLE_AUTOSCALER, true);
    struct autoscaler_settings settings = roles->settings;

    if (running->config)
        settings.solve.profiles = settings.disruption.solve.profiles = running->config->profiles;
    running->provider = replica->world->scene->cloud->open(replica, cluster);
    running->autoscaler = autoscaler_new(&(struct autoscaler_options){
        .cluster = cluster,
        .provider = running->provider,
        .interner = &replica->interner,
        .settings = settings,
        .role = replica_role_options(replica, ROLE_AUTOSCALER),
    });
    replica_add_role(replica, autoscaler_role(running->autoscaler));
}

static void add_scheduler(struct replica *replica, struct running *running)
{
    struct error err;
    struct scheduler_setup setup = {
        .cluster = replica_connect(replica, ROLE_SCHEDULER, true),
        .interner = &replica->interner,
        .config = running->config,
        .host = replica->identity,
        .shared = running->autoscaler ? autoscaler_sync(running->autoscaler) : NULL,
        .role = replica_role_options(replica, ROLE_SCHEDULER),
    };

    running->scheduler = scheduler_new(&setup, &err);
    assert_ok(running->scheduler, &err);
    replica_add_role(replica, scheduler_role(running->scheduler));
}

static void *start_autoscaler(struct replica *replica)
{
    struct running *running = ARENA_NEW(&replica->arena, struct running);

    add_autoscaler(replica, running);
    return running;
}

static void *start_scheduler(struct replica *replica)
{
    const struct roles *roles = world_state(replica->world, &ROLES);
    struct running *running = ARENA_NEW(&replica->arena, struct running);

    running->config = scheduler_config_default(&replica->interner);
    running->config->delay_cache = roles->delay_cache;
    add_scheduler(replica, running);
    return running;
}

static void *start_both(struct replica *replica)
{
    struct running *running = ARENA_NEW(&replica->arena, struct running);

    running->config = scheduler_config_default(&replica->interner);
    add_autoscaler(replica, running);
    add_scheduler(replica, running);
    return running;
}

static void free_running(void *context)
{
    struct running *running = context;

    scheduler_free(running->scheduler);
    autoscaler_free(running->autoscaler);
    provider_free(running->provider);
    scheduler_config_free(running->config);
}

static void setup(struct sim_world *world, void *state)
{
    static const struct program autoscaler = {start_autoscaler, free_running};
    static const struct program scheduler = {start_scheduler, free_running};
    static const struct program both = {start_both, free_running};
    struct roles *roles = state;
    int64_t layout = world_between(world, 1, 10);

    roles->settings = (struct autoscaler_settings){
        DEFAULT_BATCH_IDLE_MS,
        DEFAULT_BATCH_MAX_MS,
        .steer = world_chance(world, 0.7),
        .node_repair = true,
        .validation_delay_ms = DEFAULT_VALIDATION_DELAY_MS,
        .drift_timeout_ms = DEFAULT_DRIFT_TIMEOUT_MS,
        .gates.static_capacity = true,
    };
    roles->delay_cache = world_chance(world, 0.3);
    if (layout <= 8)
        control_plane_stop_scheduling(world);
    replicas_deploy(world, layout <= 5 ? &both : &autoscaler);
    if (layout > 5 && layout <= 8)
        replicas_deploy(world, &scheduler);
}

const struct part ROLES = {sizeof(struct roles), setup};
