/* The course of a run: set-up, storm, calm, and stillness. */
#include "sim/world/world.h"

#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "sim/world/objects.h"
#include "sim/world/replicas.h"

#define OPENING_MS (15 * SECOND_MS)
#define DEED_GAP_MAX_MS (30 * SECOND_MS)
#define LOOK_MS (10 * SECOND_MS)

/* Nodes are spared for up to 30 minutes after a rollback, and a join may take 15 to time out. */
#define SETTLE_LIMIT_MS (90 * MINUTE_MS)

/* The short wait outlasts a stalled request; the long one, the slowest periodic search. */
#define STILL_SHORT_MS (70 * SECOND_MS)
#define STILL_LONG_MS (6 * MINUTE_MS)

#define EACH_PART(index, world) for (uint32_t index = 0; (index) < (world)->states.count; (index)++)

int64_t world_now_ms(const struct sim_world *world)
{
    return platform_now_ms(&world->bed->fake->platform);
}

bool world_chance(struct sim_world *world, double chance)
{
    return rng_fraction(&world->rng) < chance;
}

int64_t world_between(struct sim_world *world, int64_t min, int64_t max)
{
    return min + (int64_t)rng_below(&world->rng, (uint64_t)(max - min) + 1);
}

static void stop_timer(void *timer)
{
    timer_stop(timer);
}

struct timer *world_timer(struct sim_world *world, timer_fn *fire, void *context)
{
    struct timer *timer = ARENA_NEW(&world->arena, struct timer);

    timer_init(timer, &world->bed->fake->platform, fire, context);
    arena_defer(&world->arena, stop_timer, timer);
    return timer;
}

void *world_state(const struct sim_world *world, const struct part *part)
{
    EACH_PART(i, world)
        if (world->scene->parts[i] == part)
            return world->states.items[i];
    return NULL;
}

void world_fail(struct sim_world *world, const char *check, const char *format, ...)
{
    struct outcome *outcome = world->outcome;
    va_list arguments;

    if (outcome->check)
        return;
    va_start(arguments, format);
    error_set(&outcome->why, ERROR_FAILED, "%s", arena_vprintf(&world->arena, format, arguments));
    va_end(arguments);
    outcome->check = check;
    log_error(&world->log, "check failed", "check", check, "why", outcome->why.text);
}

void world_count(struct sim_world *world, const char *what, uint64_t times)
{
    struct map_entry *entry = map_entry_for(&world->outcome->counts, what, strlen(what));

    if (!entry->value)
        entry->value = calloc(1, sizeof(uint64_t));
    *(uint64_t *)entry->value += times;
}

uint64_t outcome_count(const struct outcome *outcome, const char *what)
{
    const uint64_t *count = map_get(&outcome->counts, what);

    return count ? *count : 0;
}

void outcome_done(struct outcome *outcome)
{
    map_done_with(&outcome->counts, free);
}

void world_stir(struct sim_world *world)
{
    world->stirred_ms = world_now_ms(world);
}

static void trace(struct sim_world *world, const char *text)
{
    uint64_t *hash = &world->outcome->trace;

    *hash = hash_mix(hash_mix(*hash, hash_text(text ? text : "")), (uint64_t)world_now_ms(world));
}

void world_serve(struct sim_world *world, struct fake_exchange *exchange)
{
    struct fake_platform *fake = world->bed->fake;

    trace(world, exchange->request.url);
    trace(world, exchange->request.body);
    EACH_PART(i, world)
        if (world->scene->parts[i]->serve &&
            world->scene->parts[i]->serve(world, world->states.items[i], exchange))
            return;

    /* A write that changes nothing, or is refused, is no stillness either. */
    if (!text_equal(exchange->request.method, "GET") && !strstr(exchange->path, "/leases"))
        world_stir(world);
    fake->serve(fake->serve_context, exchange);
}

static void log_write_of(const struct sim_world *world, const struct revision *revision)
{
    const struct api_request *request = world->bed->server->serving;
    bool in_full = text_equal(getenv("TENON_SIM_LOG"), "2");
    const char *change = revision->before ? "changed" : "created";
    SCOPED_BUF(content);

    if (revision->deleted || begins_deletion(revision))
        change = revision->deleted ? "removed" : "deleting";
    if (in_full)
        json_write(&content, request && request->body ? request->body : revision->object);
    log_info(&world->log, change, revision->plural, name_of(revision->object), "by",
             request ? request->agent : NULL, "stalled",
             request && request->received_ms < world_now_ms(world)
                 ? duration_format(world_now_ms(world) - request->received_ms).text
                 : NULL,
             "content", in_full ? buf_text(&content) : NULL);
}

static void on_commit(void *context, const struct revision *revision)
{
    struct sim_world *world = context;

    while (world->written_ms.count < revision->version)
        vec_push_in(&world->arena, &world->written_ms, world_now_ms(world));
    if (is_of(revision, "leases")) {
        replicas_note_lease(world, revision);
        return;
    }
    trace(world, name_of(revision->object));
    world_stir(world);
    if (world->log.stream)
        log_write_of(world, revision);
    EACH_PART(i, world)
        if (world->scene->parts[i]->check)
            world->scene->parts[i]->check(world, world->states.items[i], revision);
}

static void set_up(struct sim_world *world)
{
    const struct part *const *parts = world->scene->parts;

    api_store_listen(world->store, on_commit, world);
    world->replicas = replicas_new(world);
    for (uint32_t i = 0; parts[i]; i++) {
        vec_push_in(&world->arena, &world->states,
                    arena_alloc(&world->arena, 1, parts[i]->state_size + 1));
        if (parts[i]->setup)
            parts[i]->setup(world, world->states.items[i]);
    }
}

struct ticket {
    const struct deed *deed;
    void *state;
};

/* A seed that has few kinds of deed repeats them, and so gets further with each. */
static void storm(struct sim_world *world)
{
    VEC(struct ticket) tickets = {0};

    EACH_PART(i, world)
        for (const struct deed *deed = world->scene->parts[i]->deeds; deed && deed->name; deed++)
            for (uint32_t n = world_chance(world, 0.5) ? deed->weight : 0; n > 0; n--)
                vec_push_in(&world->arena, &tickets, (struct ticket){deed, world->states.items[i]});

    replicas_run(world, OPENING_MS);
    for (int64_t left = world_between(world, 3, 12); left > 0 && tickets.count; left--) {
        struct ticket ticket = tickets.items[rng_below(&world->rng, tickets.count)];

        if (world->outcome->check)
            return;
        if (ticket.deed->run(world, ticket.state)) {
            log_info(&world->log, ticket.deed->name);
            world_count(world, ticket.deed->name, 1);
        }
        replicas_run(
            world, world_between(world, 0, world_chance(world, 0.3) ? SECOND_MS : DEED_GAP_MAX_MS));
    }
}

static bool is_settled(struct sim_world *world, struct error *err)
{
    EACH_PART(i, world)
        if (world->scene->parts[i]->settled &&
            !world->scene->parts[i]->settled(world, world->states.items[i], err))
            return false;
    return true;
}

static void calm(struct sim_world *world)
{
    int64_t still_ms = world_chance(world, 0.1) ? STILL_LONG_MS : STILL_SHORT_MS;
    int64_t limit_ms = world_now_ms(world) + SETTLE_LIMIT_MS;
    struct error err;

    log_info(&world->log, "the calm begins");
    world->calm = true;
    world_stir(world);
    EACH_PART(i, world)
        if (world->scene->parts[i]->calm)
            world->scene->parts[i]->calm(world, world->states.items[i]);

    while (!world->outcome->check) {
        bool still = world_now_ms(world) - world->stirred_ms >= still_ms;

        if (still && is_settled(world, &err))
            return;
        if (world_now_ms(world) < limit_ms)
            replicas_run(world, LOOK_MS);
        else if (!is_settled(world, &err))
            world_fail(world, "settles", "%s", err.text);
        else
            world_fail(world, "goes-still", "the writes never cease");
    }
}

void world_run(uint64_t seed, struct outcome *outcome)
{
    struct testbed *bed = testbed_new(seed);
    struct sim_world world = {.bed = bed,
                              .store = bed->store,
                              .rng = {hash_mix(seed, 1)},
                              .log = bed->log,
                              .outcome = outcome};

    world.log.name = "world";
    world.scene = scene_pick(&world.rng);
    *outcome = (struct outcome){.scene = world.scene->name};
    set_up(&world);
    storm(&world);
    if (!outcome->check)
        calm(&world);
    world_count(&world, "API writes", api_store_version(world.store));
    world_count(&world, "simulated seconds",
                (uint64_t)((world_now_ms(&world) - FAKE_EPOCH_MS) / SECOND_MS));

    /* The servers hold requests that belong to the processes' platforms. */
    replicas_kill_all(&world);
    for (uint32_t i = world.states.count; i-- > 0;)
        if (world.scene->parts[i]->done)
            world.scene->parts[i]->done(&world, world.states.items[i]);
    arena_done(&world.arena);
    testbed_free(bed);
    replicas_free(world.replicas);
}
