/* One clock drives every platform. A dead process's platform stays, since servers may still hold
 * its requests. */
#include "sim/world/replicas.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "sim/world/objects.h"

#define LEASE_NAMESPACE "kube-system"
#define RESTART_MAX_MS (10 * SECOND_MS)

/* A place in a Deployment. */
struct slot {
    struct sim_world *world;
    const struct program *program;
    struct replica *replica; /* NULL while it waits to restart */
    struct timer *restart;
};

struct replicas {
    struct kube_election_options timing;
    VEC(struct slot *) slots;
    VEC(struct replica *) all;
};

struct replicas *replicas_new(struct sim_world *world)
{
    /* Renewals cost more than all else, so most seeds make them rarer than the defaults do. */
    static const struct kube_election_options usual = {
        .lease_duration_ms = 15000, .renew_deadline_ms = 10000, .retry_period_ms = 2000};
    static const struct kube_election_options slow = {
        .lease_duration_ms = 40000, .renew_deadline_ms = 32000, .retry_period_ms = 10000};
    struct replicas *replicas = NEW(struct replicas);

    replicas->timing = world_chance(world, 0.15) ? usual : slow;
    return replicas;
}

int64_t replicas_lease_ms(const struct sim_world *world)
{
    return world->replicas->timing.lease_duration_ms;
}

static void note(const struct replica *replica, const char *what)
{
    log_info(&replica->world->log, what, "process", replica->identity);
    world_count(replica->world, what, 1);
}

void replica_crash(struct replica *replica)
{
    replica->doomed = true;
    replica->fake->serve = NULL;
}

static void serve(void *context, struct fake_exchange *exchange)
{
    struct replica *replica = context;
    struct faults *faults = replica->world->bed->faults;
    bool counts = replica->writes_left && !replica->world->calm &&
                  !text_equal(exchange->request.method, "GET") &&
                  !strstr(exchange->path, "/leases") && !strstr(exchange->path, "/events");

    if (counts && --replica->writes_left == 0) {
        note(replica, "process: deaths at a write");
        replica_crash(replica);
        faults->next_write = replica->last_write;
    }
    world_serve(replica->world, exchange);
    faults->next_write = FATE_SERVED;
}

static void start(void *context)
{
    struct slot *slot = context;
    struct sim_world *world = slot->world;
    struct replica *replica = NEW(struct replica);

    *replica = (struct replica){
        .world = world,
        .program = slot->program,
        .identity = arena_printf(&world->arena, "p%u", world->replicas->all.count + 1),
        .fake = fake_platform_new(rng_next(&world->rng)),
    };
    replica->fake->monotonic_ms = world->bed->fake->monotonic_ms;
    replica->fake->work_ms = world_chance(world, 0.2) ? world_between(world, 1, 2000) : 1;
    replica->fake->serve = serve;
    replica->fake->serve_context = replica;
    interner_init(&replica->interner);
    vec_push(&world->replicas->all, replica);
    slot->replica = replica;
    note(replica, "process: starts");
    replica->running = slot->program->start(replica);
}

void replicas_deploy(struct sim_world *world, const struct program *program)
{
    for (int left = world_chance(world, 0.3) ? 2 : 1; left > 0; left--) {
        struct slot *slot = ARENA_NEW(&world->arena, struct slot);

        *slot = (struct slot){world, program, .restart = world_timer(world, start, slot)};
        vec_push(&world->replicas->slots, slot);
        timer_after(slot->restart, world_between(world, 0, SECOND_MS));
    }
}

static void bury(struct slot *slot)
{
    struct replica *replica = slot->replica;

    replica->program->free(replica->running);
    replica->running = NULL;
    VEC_EACH(cluster, &replica->clusters)
        kube_cluster_free(*cluster);
    interner_done(&replica->interner);
    arena_done(&replica->arena);
    slot->replica = NULL;
}

struct kube_cluster *replica_connect(struct replica *replica, const char *role, bool needs_lease)
{
    struct kube_cluster_options options = {
        .needs_lease = needs_lease,
        .user_agent = arena_printf(&replica->arena, "%s/%s", role, replica->identity),
        .log = replica->world->bed->log,
    };
    struct kube_cluster *cluster =
        kube_cluster_new_take(&replica->fake->platform, kube_config_new(TESTBED_SERVER), &options);

    vec_push_in(&replica->arena, &replica->clusters, cluster);
    return cluster;
}

static void on_stopped(void *context, const struct error *why)
{
    struct replica *replica = context;

    if (why)
        note(replica, "process: Leases lost");
    if (why || ++replica->roles_stopped == replica->roles.count)
        replica_crash(replica);
}

struct role_options replica_role_options(struct replica *replica, const char *role)
{
    struct kube_election_options *election =
        ARENA_NEW(&replica->arena, struct kube_election_options);

    *election = replica->world->replicas->timing;
    election->namespace = LEASE_NAMESPACE;
    election->name = role;
    election->identity = replica->identity;
    return (struct role_options){election, on_stopped, replica};
}

void replica_add_role(struct replica *replica, struct role *role)
{
    vec_push_in(&replica->arena, &replica->roles, role);
}

bool written_by(const struct sim_world *world, const char *role)
{
    const struct api_request *request = world->bed->server->serving;
    const char *slash = request ? strchr(request->agent, '/') : NULL;

    return slash && (!role || (text_starts_with(request->agent, role) &&
                               request->agent + strlen(role) == slash));
}

static const char *holder_of(const struct json *lease)
{
    return text_at(lease, "spec.holderIdentity");
}

bool written_by_deposed(const struct sim_world *world, const char *role)
{
    const struct api_request *request = world->bed->server->serving;
    const struct json *lease =
        api_store_get(world->store, (struct api_key){"leases", LEASE_NAMESPACE, role});

    return written_by(world, role) && request->received_ms < world_now_ms(world) &&
           !text_equal(holder_of(lease), strchr(request->agent, '/') + 1);
}

void replicas_note_lease(struct sim_world *world, const struct revision *lease)
{
    const char *holder = holder_of(lease->object);

    if (!*holder || text_equal(holder, holder_of(lease->before)))
        return;
    log_info(&world->log, "new leader", "role", name_of(lease->object), "process", holder);
    if (lease->before)
        world_count(world, "process: changes of leader", 1);
}

static bool is_paused(const struct replica *replica)
{
    return replica->paused_until_ms > replica->world->bed->fake->monotonic_ms;
}

bool replica_is_up(const struct replica *replica)
{
    return replica && !replica->doomed && !is_paused(replica);
}

struct replica *replica_of_write(const struct sim_world *world)
{
    VEC_EACH(replica, &world->replicas->all)
        if (written_by(world, NULL) &&
            text_equal((*replica)->identity, strchr(world->bed->server->serving->agent, '/') + 1))
            return *replica;
    return NULL;
}

struct replica *replicas_pick(struct sim_world *world)
{
    const struct replicas *replicas = world->replicas;
    struct replica *found = NULL;

    for (int tries = 0; tries < 3 && replicas->slots.count; tries++) {
        struct replica *replica =
            replicas->slots.items[rng_below(&world->rng, replicas->slots.count)]->replica;

        if (!replica_is_up(replica))
            continue;
        found = replica;
        if (role_is_acting(replica->roles.items[0]))
            break;
    }
    return found;
}

void replica_terminate(struct replica *replica)
{
    VEC_EACH(role, &replica->roles)
        role_stop(*role);
}

void replica_pause(struct replica *replica, int64_t duration_ms)
{
    replica->paused_until_ms = replica->fake->monotonic_ms + duration_ms;
}

static int64_t next_turn_ms(const struct replica *replica)
{
    return replica->doomed ? 0
                           : MAX(timer_queue_next_ms(&replica->fake->platform.timers),
                                 replica->paused_until_ms);
}

static void set_clocks(struct sim_world *world, int64_t monotonic_ms)
{
    world->bed->fake->monotonic_ms = monotonic_ms;
    VEC_EACH(slot, &world->replicas->slots)
        if ((*slot)->replica)
            (*slot)->replica->fake->monotonic_ms = monotonic_ms;
}

static void take_turn(struct slot *slot, int64_t monotonic_ms)
{
    struct replica *replica = slot->replica;

    if (!replica->doomed)
        timer_queue_run(&replica->fake->platform.timers, monotonic_ms);
    if (replica->doomed) {
        bury(slot);
        timer_after(slot->restart, world_between(slot->world, 0, RESTART_MAX_MS));
    }
}

void replicas_run(struct sim_world *world, int64_t duration_ms)
{
    struct fake_platform *fake = world->bed->fake;
    int64_t until_ms = fake->monotonic_ms + duration_ms;

    while (!world->outcome->check) {
        int64_t next_ms = timer_queue_next_ms(&fake->platform.timers);

        VEC_EACH(slot, &world->replicas->slots)
            if ((*slot)->replica)
                next_ms = MIN(next_ms, next_turn_ms((*slot)->replica));
        set_clocks(world, MAX(fake->monotonic_ms, MIN(next_ms, until_ms)));
        if (next_ms > until_ms)
            return;
        timer_queue_run(&fake->platform.timers, fake->monotonic_ms);
        VEC_EACH(slot, &world->replicas->slots)
            if ((*slot)->replica && next_turn_ms((*slot)->replica) <= fake->monotonic_ms)
                take_turn(*slot, fake->monotonic_ms);
    }
}

void replicas_kill_all(struct sim_world *world)
{
    VEC_EACH(slot, &world->replicas->slots)
        if ((*slot)->replica)
            bury(*slot);
}

void replicas_free(struct replicas *replicas)
{
    VEC_EACH(replica, &replicas->all) {
        fake_platform_free((*replica)->fake);
        free(*replica);
    }
    vec_done(&replicas->all);
    vec_done(&replicas->slots);
    free(replicas);
}
