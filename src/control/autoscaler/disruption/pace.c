/* The pace of each pool, and the nodes that are spared. */
#include "control/autoscaler/disruption/pace.h"

#include "base/alloc.h"
#include "base/text.h"
#include "control/autoscaler/disruption/scout.h"

#define HALT_POLL_MS (5 * SECOND_MS)
#define PROOF_LASTS_MS (10 * MINUTE_MS) /* a later drift may have another cause */
#define DELIVERED_SHARE 0.25            /* of the expected saving */
#define FORGET_AFTER_MS (6 * HOUR_MS)
#define FIRST_REST_MS (30 * SECOND_MS)
#define FIRST_SPARING_MS (2 * MINUTE_MS)
#define FIRST_DRIFT_PAUSE_MS MINUTE_MS
#define LONGEST_REST_MS (6 * HOUR_MS)
#define LONGEST_RETRY_MS (30 * MINUTE_MS)

/* A wait that is four times as long each time, until it has not been needed for hours. */
struct respite {
    int64_t length_ms;
    int64_t until_ms;
};

struct pace {
    char *uid;
    struct edition edition;
    int64_t proven_until_ms; /* drift may use the whole budget */
    struct respite drift_pause;
    struct halt halt;

    struct respite rest;
    double expected; /* by the consolidations that have settled and are yet to be judged */
    double realised;
};

static bool respite_is_forgotten(const struct respite *respite, int64_t now_ms)
{
    return now_ms > respite->until_ms + FORGET_AFTER_MS;
}

static void respite_begin(struct respite *respite, int64_t now_ms, int64_t first_ms,
                          int64_t longest_ms)
{
    if (now_ms < respite->until_ms)
        return;
    if (respite_is_forgotten(respite, now_ms))
        respite->length_ms = 0;
    respite->length_ms = MIN(MAX(first_ms, 4 * respite->length_ms), longest_ms);
    respite->until_ms = now_ms + respite->length_ms;
}

/* Whether it lasts, in which case `*next_ms` is brought forward to its end. */
static bool respite_lasts(const struct respite *respite, int64_t now_ms, int64_t *next_ms)
{
    if (now_ms < respite->until_ms)
        *next_ms = MIN(*next_ms, respite->until_ms);
    return now_ms < respite->until_ms;
}

static void pace_free(void *value)
{
    struct pace *pace = value;

    if (!pace)
        return;
    halt_clear(&pace->halt);
    free(pace->uid);
    free(pace);
}

void paces_done(struct disrupter *disrupter)
{
    map_done_with(&disrupter->paces, pace_free);
    map_done_with(&disrupter->spared, free);
}

/* NULL if there is no such pool. An edit to the pool or its class voids what drift has shown. */
static struct pace *pace_of(struct disrupter *disrupter, const char *name)
{
    const struct node_pool *pool = state_get(disrupter->control->state, KIND_NODE_POOL, NULL, name);
    struct pace *pace = map_get(&disrupter->paces, name);

    if (!pool || (pace && !text_equal(pace->uid, pool->meta.uid))) {
        pace_free(map_remove(&disrupter->paces, name));
        pace = NULL;
    }
    if (!pool)
        return NULL;
    if (!pace) {
        pace = NEW(struct pace);
        pace->uid = xstrdup(pool->meta.uid);
        pace->edition = edition_of(pool);
        halt_load(&pace->halt, pool);
        map_put(&disrupter->paces, name, pace);
    }
    if (!edition_is_current(pace->edition, pool)) {
        pace->edition = edition_of(pool);
        pace->proven_until_ms = 0;
        pace->drift_pause = (struct respite){0};
    }
    return pace;
}

static bool concerns(const struct command *command, enum disruption_reason reason, const char *pool)
{
    return command->reason == reason && command->stage <= STAGE_SETTLING &&
           texts_contain((struct texts){command->pools.items, command->pools.count}, pool);
}

/* Even a proven drift waits while the pods of a drained node have yet to come back. */
static uint32_t drift_width(const struct disrupter *disrupter, const char *pool, bool proven)
{
    VEC_EACH(command, &disrupter->commands)
        if (concerns(*command, REASON_DRIFTED, pool) && (!proven || (*command)->emptied_ms))
            return 0;
    return proven ? UINT32_MAX : 1;
}

struct names {
    const char **items;
    uint32_t count;
    uint32_t capacity;
};

/* The room that a command counts on must outlast it. */
static void spare_room(const struct command *command, struct names *names, struct arena *arena)
{
    VEC_EACH(purchase, &command->purchases) {
        const struct host *host =
            state_host_of_claim(command->disrupter->control->state, purchase->claim);

        if (host && !command->emptied_ms)
            vec_push_in(arena, names, arena_strdup(arena, host_name(host)));
    }
    if (command->stage <= STAGE_DELETING)
        VEC_EACH(name, &command->destinations)
            vec_push_in(arena, names, arena_strdup(arena, *name));
}

static struct texts spared_nodes(struct disrupter *disrupter, struct texts also, int64_t *next_ms,
                                 struct arena *arena)
{
    int64_t now_ms = control_now_ms(disrupter->control);
    struct names names = {0};
    struct names forgotten = {0};

    VEC_EACH(name, &also)
        vec_push_in(arena, &names, *name);
    VEC_EACH(command, &disrupter->commands)
        spare_room(*command, &names, arena);
    MAP_EACH(entry, &disrupter->spared) {
        if (respite_lasts(entry->value, now_ms, next_ms))
            vec_push_in(arena, &names, arena_strdup(arena, entry->key));
        else if (respite_is_forgotten(entry->value, now_ms))
            vec_push_in(arena, &forgotten, arena_strdup(arena, entry->key));
    }
    VEC_EACH(name, &forgotten)
        free(map_remove(&disrupter->spared, *name));
    return (struct texts){names.items, names.count};
}

int64_t pace_options(struct disrupter *disrupter, struct texts also_spared,
                     struct disruption_options *options, struct arena *arena)
{
    int64_t now_ms = control_now_ms(disrupter->control);
    int64_t next_ms = NEVER_MS;
    VEC(struct pool_pace) paces = {0};

    STATE_EACH(struct node_pool, pool, disrupter->control->state, KIND_NODE_POOL) {
        const char *name = pool->meta.name;
        const struct pace *pace = pace_of(disrupter, name);
        bool held = respite_lasts(&pace->drift_pause, now_ms, &next_ms) || pace->halt.on;

        vec_push_in(arena, &paces,
                    (struct pool_pace){
                        .pool = arena_strdup(arena, name),
                        .drift_width =
                            held ? 0 : drift_width(disrupter, name, now_ms < pace->proven_until_ms),
                        .resting = respite_lasts(&pace->rest, now_ms, &next_ms),
                    });
    }
    options->paces.items = paces.items;
    options->paces.count = paces.count;
    options->spared = spared_nodes(disrupter, also_spared, &next_ms, arena);
    return next_ms;
}

static void spare(struct disrupter *disrupter, const char *node)
{
    struct respite *respite = map_get(&disrupter->spared, node);

    if (!respite) {
        respite = NEW(struct respite);
        map_put(&disrupter->spared, node, respite);
    }
    respite_begin(respite, control_now_ms(disrupter->control), FIRST_SPARING_MS, LONGEST_RETRY_MS);
}

void pace_note_failure(const struct command *command)
{
    struct disrupter *disrupter = command->disrupter;
    struct pace *pace = pace_of(disrupter, command->pools.items[0]);

    VEC_EACH(target, &command->targets)
        spare(disrupter, target->node);
    if (!pace || command->reason != REASON_DRIFTED)
        return;

    /* The pool's next node would fail alike, and hold a budget that consolidation could use. */
    pace->proven_until_ms = 0;
    respite_begin(&pace->drift_pause, control_now_ms(disrupter->control), FIRST_DRIFT_PAUSE_MS,
                  LONGEST_RETRY_MS);
}

static bool batch_goes_on(const struct command *command, const char *pool)
{
    VEC_EACH(other, &command->disrupter->commands)
        if ((*other)->batch == command->batch && concerns(*other, REASON_UNDERUTILIZED, pool))
            return true;
    return false;
}

/* Commands that start together are judged together: their pods take each other's room. */
static void judge_savings(const struct command *command, const char *pool, struct pace *pace)
{
    const struct disrupter *disrupter = command->disrupter;

    if (pace->realised < DELIVERED_SHARE * pace->expected) {
        respite_begin(&pace->rest, control_now_ms(disrupter->control), FIRST_REST_MS,
                      LONGEST_REST_MS);
        log_info(&disrupter->controller->log, "consolidation did not deliver; resting", "NodePool",
                 pool, "expected-saving", LOG_VALUE("%.4f", pace->expected), "realised-saving",
                 LOG_VALUE("%.4f", pace->realised), "until", time_format(pace->rest.until_ms).text);
    }
    pace->expected = 0;
    pace->realised = 0;
}

void pace_note_saving(const struct command *command, double realised)
{
    VEC_EACH(pool, &command->pools) {
        struct pace *pace = pace_of(command->disrupter, *pool);

        if (!pace)
            continue;
        pace->expected += command->expected_saving;
        pace->realised += realised;
        if (!batch_goes_on(command, *pool))
            judge_savings(command, *pool, pace);
    }
    if (realised >= DELIVERED_SHARE * command->expected_saving)
        return;

    /* Its pods are on these now, and moving them again would repeat it. */
    VEC_EACH(purchase, &command->purchases) {
        const struct host *host =
            state_host_of_claim(command->disrupter->control->state, purchase->claim);

        if (host && !purchase->planned && host_is_in_use(host))
            spare(command->disrupter, host_name(host));
    }
}

/* The pace of a drift command's pool, unless the pool has been edited since the command began. */
static struct pace *pace_tested_by(const struct command *command)
{
    const char *name = command->pools.items[0];
    const struct node_pool *pool =
        state_get(command->disrupter->control->state, KIND_NODE_POOL, NULL, name);

    return pool && edition_is_current(command->edition, pool) ? pace_of(command->disrupter, name)
                                                              : NULL;
}

void pace_note_recovery(const struct command *command)
{
    struct pace *pace = pace_tested_by(command);

    if (!pace || pace->halt.on)
        return;
    pace->proven_until_ms = control_now_ms(command->disrupter->control) + PROOF_LASTS_MS;
    pace->drift_pause = (struct respite){0};
}

void pace_halt(const struct command *command, struct census *census)
{
    struct pace *pace = pace_tested_by(command);

    if (!pace)
        return;
    pace->proven_until_ms = 0;
    VEC_EACH(workload, &command->workloads)
        if (workload_is_ailing(workload, census))
            halt_add(&pace->halt, command->edition, workload);
    pace_wake(command->disrupter, command->pools.items[0]);
}

bool pace_is_halted(struct disrupter *disrupter, const char *pool)
{
    const struct pace *pace = pace_of(disrupter, pool);

    return pace && pace->halt.on;
}

void pace_wake(struct disrupter *disrupter, const char *pool)
{
    AUTO_FREE char *key = xprintf(POOL_KEY_PREFIX "%s", pool);

    controller_wake(disrupter->controller, key);
}

int64_t pace_reconcile(struct task *task, const char *name)
{
    struct disrupter *disrupter = task->controller->data;
    const struct node_pool *pool = state_get(task->control->state, KIND_NODE_POOL, NULL, name);
    struct pace *pace = pace_of(disrupter, name);

    if (!pace || !fleet_serves(task->control, &pool->spec.class_ref))
        return NEVER_MS;
    if (pace->halt.on && disrupter_is_current(disrupter) &&
        halt_is_over(&pace->halt, pool, task->control->state)) {
        log_info(&task->controller->log, "drift resumes", "NodePool", name);
        control_event(task->control, pool, "DriftResumed", "Drift resumes, with one node");
        halt_clear(&pace->halt);
        scout_hurry(disrupter);
    }
    halt_publish(&pace->halt, pool, task);
    return pace->halt.on ? control_now_ms(task->control) + HALT_POLL_MS : NEVER_MS;
}
