/* Follows a command's pods until their successors have places, and works out what it saved. */
#include "control/autoscaler/disruption/record.h"

#include "control/autoscaler/disruption/notices.h"
#include "control/autoscaler/disruption/pace.h"
#include "state/pool_catalogs.h"

#define PATIENCE_MS (10 * MINUTE_MS)
#define SUCCESSOR_MS                                                                    \
    (2 * SECOND_MS)         /* for a controller to make a pod in place of one that went \
                             */
#define SHRUNK_MS MINUTE_MS /* after which one that has made none is taken to want none */
#define LOGGED_PODS 50

double claim_price(const struct state *state, const struct node_claim *claim)
{
    const struct catalog *catalog =
        state_catalog(state, pool_name_of(claim), claim->spec.class_ref.key);
    const struct atom *name = labels_get(claim->meta.labels, KNOWN(LABEL_INSTANCE_TYPE));
    const struct instance_type *type = catalog && name ? catalog_find(catalog, name) : NULL;
    const struct offering *offering =
        type ? instance_type_offering(type, claim->meta.labels) : NULL;

    return offering ? offering->price : 0;
}

static void share_seat(struct command *command, const struct pod *pod, uint32_t *displaced)
{
    uint64_t key = pod_seat_key(pod);

    map_entry_for(command->by_seat, &key, sizeof(key))->value = displaced;
}

static void note_workload(struct command *command, const struct pod *pod, struct census *census)
{
    struct arena *arena = &command->arena;
    struct headcount count = census_count(census, pod->owner->uid->text);
    struct workload workload = {
        .uid = arena_strdup(arena, pod->owner->uid->text),
        .name = arena_printf(arena, "%s %s/%s", pod->owner->kind_name->text,
                             atom_text(pod->meta.namespace), pod->owner->name->text),
        .ready = count.ready,
        .unplaced = count.unplaced,
    };

    vec_push_in(arena, &command->workloads, workload);
}

static void note_pod(struct command *command, const struct pod *pod, struct census *census)
{
    const char *owner = pod->owner ? pod->owner->uid->text : "";
    uint32_t *displaced = map_get(command->by_owner, owner);

    if (!displaced) {
        displaced = ARENA_NEW(&command->arena, uint32_t);
        map_put(command->by_owner, owner, displaced);
        if (pod->owner)
            note_workload(command, pod, census);
    }
    ++*displaced;
    share_seat(command, pod, displaced);
}

void record_note_successor(struct disrupter *disrupter, const struct pod *pod)
{
    if (!pod->owner)
        return;
    VEC_EACH(command, &disrupter->commands) {
        uint32_t *displaced = map_get((*command)->by_owner, pod->owner->uid->text);

        if (displaced)
            share_seat(*command, pod, displaced);
    }
}

static bool has_unplaced_pods(const struct command *command, struct census *census)
{
    VEC_EACH(workload, &command->workloads)
        if (census_count(census, workload->uid).unplaced > workload->unplaced)
            return true;
    return false;
}

void record_note_victim(struct disrupter *disrupter, const struct pod *pod)
{
    SCOPED_ARENA(arena);
    struct census census = {disrupter->control->state, &arena};

    VEC_EACH(entry, &disrupter->commands) {
        struct command *command = *entry;

        if (command->reason == REASON_UNDERUTILIZED && command->stage == STAGE_SETTLING &&
            has_unplaced_pods(command, &census)) {
            note_pod(command, pod, &census);
            return;
        }
    }
}

static const char *list_nodes(const struct command *command, struct buf *out)
{
    VEC_EACH(target, &command->targets) {
        buf_separate(out, ",");
        buf_add_text(out, target->node);
    }
    return buf_text(out);
}

static const char *list_purchases(const struct command *command, bool planned, struct buf *out)
{
    VEC_EACH(purchase, &command->purchases) {
        if (purchase->planned != planned)
            continue;
        buf_separate(out, ",");
        buf_add_text(out, purchase->claim);
    }
    return out->length ? buf_text(out) : NULL;
}

void record_start(struct command *command, struct pod_list pods, struct census *census)
{
    SCOPED_ARENA(arena);
    SCOPED_BUF(nodes);
    SCOPED_BUF(names);
    SCOPED_BUF(replacements);

    command->by_owner = map_new_in(&command->arena);
    command->by_seat = map_new_in(&command->arena);
    for (uint32_t i = 0; i < pods.count; i++) {
        note_pod(command, pods.items[i], census);
        if (i > LOGGED_PODS)
            continue;
        buf_separate(&names, ",");
        buf_add_text(&names, i < LOGGED_PODS ? object_key(&arena, &pods.items[i]->meta) : "...");
    }
    log_info(&command->disrupter->controller->log, "disrupting nodes", "command",
             LOG_VALUE("%u", command->id), "reason", disruption_reason_name(command->reason),
             "nodes", list_nodes(command, &nodes), "replacements",
             list_purchases(command, true, &replacements), "pod-count", LOG_VALUE("%u", pods.count),
             "pods", pods.count ? buf_text(&names) : NULL, "expected-saving",
             LOG_VALUE("%.4f", command->expected_saving));
}

void record_rollback(const struct command *command, const char *why)
{
    SCOPED_BUF(nodes);

    log_warn(&command->disrupter->controller->log, "disruption rolled back", "command",
             LOG_VALUE("%u", command->id), "reason", disruption_reason_name(command->reason),
             "nodes", list_nodes(command, &nodes), "cause", why);
}

/* Takes from `open` the seats that the command's pods account for, and returns their number. */
static uint32_t take_seats(struct command *command, struct seat *open, uint32_t count)
{
    uint32_t taken = 0;

    for (struct seat *seat = open; seat < open + count; seat++) {
        uint32_t *pods = map_get_bytes(command->by_seat, &seat->key, sizeof(seat->key));
        uint32_t shared = pods ? MIN(*pods, seat->count) : 0;

        if (shared == 0)
            continue;
        *pods -= shared;
        seat->count -= shared;
        taken += shared;
    }
    return taken;
}

void record_attribute_claim(struct disrupter *disrupter, const struct node_claim *claim)
{
    SCOPED_ARENA(arena);
    uint32_t total = 0;

    VEC_EACH(seat, &claim->seats)
        total += seat->count;
    if (total == 0)
        return;

    struct seat *open = arena_copy(&arena, claim->seats.items, claim->seats.count, sizeof(*open));

    VEC_EACH(entry, &disrupter->commands) {
        struct command *command = *entry;
        uint32_t taken =
            command->stage <= STAGE_SETTLING ? take_seats(command, open, claim->seats.count) : 0;

        if (taken)
            vec_push_in(&command->arena, &command->purchases,
                        (struct purchase){arena_strdup(&command->arena, claim->meta.name),
                                          (double)taken / total});
    }
}

int64_t record_patience_ms(const struct command *command)
{
    return command->reason == REASON_DRIFTED ? command->disrupter->settings->drift_timeout_ms
                                             : PATIENCE_MS;
}

static bool is_emptied(const struct command *command)
{
    VEC_EACH(target, &command->targets) {
        const struct host *host = target_host(target);

        if (host && host_is_in_use(host))
            return false;
    }
    return true;
}

static bool pods_have_places(const struct command *command, struct census *census)
{
    VEC_EACH(purchase, &command->purchases) {
        const struct node_claim *claim =
            state_get(census->state, KIND_NODE_CLAIM, NULL, purchase->claim);

        if (claim && !conditions_true(claim->conditions, CONDITION_LAUNCHED))
            return false;
    }
    return !has_unplaced_pods(command, census);
}

/* NULL while it is too early to say. */
static const char *judge_drift(struct command *command, struct census *census, int64_t now_ms)
{
    bool whole = command->emptied_ms != 0;
    bool ailing = false;
    bool tested = false;

    VEC_EACH(workload, &command->workloads) {
        whole &= census_count(census, workload->uid).ready >= workload->ready;
        ailing |= workload_is_ailing(workload, census);
        tested |= workload->ready > 0;
    }
    if (whole) {
        if (tested)
            pace_note_recovery(command);
        return "its pods are Ready";
    }
    if (ailing && now_ms >= command->timeout_ms) {
        pace_halt(command, census);
        return "its pods are not Ready";
    }
    if (!ailing && command->emptied_ms && now_ms >= command->emptied_ms + SHRUNK_MS)
        return "some of its pods have no successor";
    return now_ms >= command->timeout_ms ? "its nodes are still draining" : NULL;
}

static const char *judge(struct command *command, struct census *census, int64_t now_ms)
{
    if (!command->emptied_ms && is_emptied(command))
        command->emptied_ms = now_ms;

    bool left = command->emptied_ms && now_ms >= command->emptied_ms + SUCCESSOR_MS;

    if (!left && now_ms < command->timeout_ms)
        return NULL;
    if (command->reason == REASON_DRIFTED)
        return judge_drift(command, census, now_ms);
    if (left && pods_have_places(command, census))
        return "its pods have nodes";
    return now_ms >= command->timeout_ms ? "some of its pods have no node yet" : NULL;
}

static double realised_saving(const struct command *command)
{
    const struct state *state = command->disrupter->control->state;
    double saving = 0;

    VEC_EACH(target, &command->targets)
        saving += target->price;
    VEC_EACH(purchase, &command->purchases) {
        const struct node_claim *claim = state_get(state, KIND_NODE_CLAIM, NULL, purchase->claim);

        if (claim && !claim->meta.deleted_ms)
            saving -= purchase->share * claim_price(state, claim);
    }
    return saving;
}

void record_settle(struct command *command, struct census *census)
{
    const struct disrupter *disrupter = command->disrupter;
    const char *outcome = disrupter_is_current(disrupter)
                              ? judge(command, census, control_now_ms(disrupter->control))
                              : NULL;

    if (!outcome)
        return;

    SCOPED_BUF(nodes);
    SCOPED_BUF(extra);
    double saving = realised_saving(command);

    log_info(&disrupter->controller->log, "disruption settled", "command",
             LOG_VALUE("%u", command->id), "reason", disruption_reason_name(command->reason),
             "nodes", list_nodes(command, &nodes), "pod-count", LOG_VALUE("%u", command->pod_count),
             "outcome", outcome, "also-launched", list_purchases(command, false, &extra),
             "expected-saving", LOG_VALUE("%.4f", command->expected_saving), "realised-saving",
             LOG_VALUE("%.4f", saving));
    command->stage = STAGE_OVER;
    if (command->reason == REASON_UNDERUTILIZED)
        pace_note_saving(command, saving);
}
