/* Pending pods are counted as they come and go. The rest is laid out afresh when hosts or bookings
 * change, and once a second; in between, each binding takes its seat. */
#include "solve/schedule/seating.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "base/time.h"

#define REFRESH_MS SECOND_MS
#define PATIENCE_MS (5 * MINUTE_MS) /* of pods with a node that is starting */

/* After these, a claim's seats are history: pods of that key come for other reasons. */
#define SETTLING_MS (2 * MINUTE_MS)
#define STARTING_LIMIT_MS (20 * MINUTE_MS)

struct crowd {
    const struct pod_class *class; /* retained */
    uint32_t count;
};

struct seating {
    struct state *state;
    struct map crowds; /* of pending pods, by seat key */

    int64_t made_ms;
    uint64_t marks_stamp;
    bool stale;
    struct arena arena;
    struct map *parties; /* by seat key */
    struct map *venues;  /* by Node name */
};

static void crowd_free(void *value)
{
    shared_release(((struct crowd *)value)->class);
    free(value);
}

static struct party *find_party(const struct seating *seating, uint64_t key)
{
    return map_get_bytes(seating->parties, &key, sizeof(key));
}

static void meet(struct seating *seating, struct party *party, const struct pod_class *class)
{
    if (party->class)
        return;
    party->class = class;
    shared_retain(class);
    shared_give(&seating->arena, class);
}

static void count_pending(struct seating *seating, const struct pod *pod, bool comes)
{
    if (!pod || !pod_awaits_node(pod))
        return;

    uint64_t key = pod_seat_key(pod);
    struct map_entry *entry = map_entry_for(&seating->crowds, &key, sizeof(key));
    struct party *party = find_party(seating, key);
    struct crowd *crowd = entry->value;

    if (!crowd) {
        entry->value = crowd = NEW(struct crowd);
        crowd->class = pod->class;
        shared_retain(pod->class);
    }
    crowd->count = comes ? crowd->count + 1 : crowd->count - 1;
    if (party) {
        party->pending = crowd->count;
        meet(seating, party, pod->class);
    }
    if (!crowd->count)
        crowd_free(map_remove_bytes(&seating->crowds, &key, sizeof(key)));
}

static void take_seat(struct seating *seating, const struct pod *pod)
{
    const struct venue *venue = seating_venue(seating, pod->node_name->text);

    if (!venue)
        return;

    uint64_t key = pod_seat_key(pod);

    VEC_EACH(vacancy, &venue->vacancies)
        if ((*vacancy)->party->key == key && (*vacancy)->count)
            (*vacancy)->count--;
}

static void pod_changed(struct seating *seating, const struct pod *before, const struct pod *after)
{
    bool was_bound = before && before->node_name;

    count_pending(seating, after, true);
    count_pending(seating, before, false);
    if (after && after->node_name && !was_bound)
        take_seat(seating, after);
    else if (after && !after->node_name && was_bound) /* its binding has failed */
        seating->stale = true;
}

static bool node_is_alike(const struct node *a, const struct node *b)
{
    return a && b && a->meta.labels == b->meta.labels && a->meta.deleted_ms == b->meta.deleted_ms &&
           text_equal(a->provider_id, b->provider_id);
}

static bool same_seats(struct seats a, struct seats b)
{
    for (uint32_t i = 0; i < MIN(a.count, b.count); i++)
        if (a.items[i].key != b.items[i].key || a.items[i].count != b.items[i].count)
            return false;
    return a.count == b.count;
}

static bool same_stages(struct conditions a, struct conditions b)
{
    VEC_EACH(condition, &a) {
        const struct condition *other = conditions_find(b, condition->type);

        if (!other || other->status != condition->status ||
            other->changed_ms != condition->changed_ms)
            return false;
    }
    return a.count == b.count;
}

/* Each pod that comes or goes, and each failed launch, brings a new version of a claim. */
static bool claim_is_alike(const struct node_claim *a, const struct node_claim *b)
{
    return a && b && a->meta.labels == b->meta.labels && a->meta.created_ms == b->meta.created_ms &&
           a->meta.deleted_ms == b->meta.deleted_ms && text_equal(a->provider_id, b->provider_id) &&
           same_seats(a->seats, b->seats) && same_stages(a->conditions, b->conditions);
}

static void observe(void *context, enum kind kind, const void *before, const void *after)
{
    struct seating *seating = context;

    if (kind == KIND_POD)
        pod_changed(seating, before, after);
    else if ((kind == KIND_NODE_CLAIM && !claim_is_alike(before, after)) ||
             (kind == KIND_NODE && !node_is_alike(before, after)))
        seating->stale = true;
}

static void clear_layout(struct seating *seating)
{
    arena_done(&seating->arena);
    seating->parties = map_new_in(&seating->arena);
    seating->venues = map_new_in(&seating->arena);
}

struct seating *seating_new(struct state *state)
{
    struct seating *seating = NEW(struct seating);
    uint32_t cursor = 0;

    *seating = (struct seating){.state = state, .stale = true};
    clear_layout(seating);
    for (const struct pod *pod; (pod = state_next_unbound(state, &cursor));)
        count_pending(seating, pod, true);
    state_observe(state, observe, seating);
    return seating;
}

void seating_free(struct seating *seating)
{
    if (!seating)
        return;
    state_forget(seating->state, seating);
    arena_done(&seating->arena);
    map_done_with(&seating->crowds, crowd_free);
    free(seating);
}

int64_t host_initialized_ms(const struct host *host)
{
    if (!host->claim)
        return 0;

    const struct condition *condition =
        conditions_find(host->claim->conditions, CONDITION_INITIALIZED);

    return condition && condition->status == CONDITION_TRUE ? condition->changed_ms : NEVER_MS;
}

/* A claim whose creation is in flight has no time yet. */
static int64_t age_of(const struct node_claim *claim, int64_t now_ms)
{
    return claim->meta.created_ms ? now_ms - claim->meta.created_ms : 0;
}

static bool is_new(const struct host *host, int64_t now_ms)
{
    int64_t initialized_ms = host_initialized_ms(host);

    if (initialized_ms == NEVER_MS)
        return age_of(host->claim, now_ms) < STARTING_LIMIT_MS;
    return now_ms < initialized_ms + SETTLING_MS;
}

static bool has_failed(const struct node_claim *claim, const char *stage)
{
    const struct condition *condition = conditions_find(claim->conditions, stage);

    return condition && condition->status == CONDITION_FALSE;
}

static bool is_worth_waiting_for(const struct host *host, int64_t now_ms)
{
    return !host_is_initialized(host) && age_of(host->claim, now_ms) < PATIENCE_MS &&
           !has_failed(host->claim, CONDITION_LAUNCHED) &&
           !has_failed(host->claim, CONDITION_REGISTERED);
}

static struct party *party_for(struct seating *seating, uint64_t key)
{
    struct map_entry *entry = map_entry_for(seating->parties, &key, sizeof(key));

    if (entry->value)
        return entry->value;

    const struct crowd *crowd = map_get_bytes(&seating->crowds, &key, sizeof(key));
    struct party *party = ARENA_NEW(&seating->arena, struct party);

    party->key = key;
    if (crowd) {
        party->pending = crowd->count;
        meet(seating, party, crowd->class);
    }
    entry->value = party;
    return party;
}

static void add_venue(struct seating *seating, const struct host *host, int64_t now_ms)
{
    struct arena *arena = &seating->arena;
    SCOPED_ARENA(scratch);
    struct seats seats = host_vacant_seats(host, is_new(host, now_ms), now_ms, &scratch);

    if (!seats.count)
        return;

    struct venue *venue = ARENA_NEW(arena, struct venue);

    venue->initialized = host_is_initialized(host);
    venue->awaited = is_worth_waiting_for(host, now_ms);
    if (host->node) {
        venue->node_name = arena_strdup(arena, host->node->meta.name);
        map_put(seating->venues, venue->node_name, venue);
    }
    VEC_EACH(seat, &seats) {
        struct vacancy *vacancy = ARENA_NEW(arena, struct vacancy);

        *vacancy = (struct vacancy){party_for(seating, seat->key), venue, seat->count};
        vec_push_in(arena, &venue->vacancies, vacancy);
        vec_push_in(arena, &vacancy->party->vacancies, vacancy);
    }
}

static void count_displaced(struct seating *seating, const struct host *host)
{
    VEC_EACH(pod, &host->pods) {
        if (!pod_is_reschedulable(*pod))
            continue;

        struct party *party = party_for(seating, pod_seat_key(*pod));

        party->displaced++;
        meet(seating, party, (*pod)->class);
    }
}

void seating_refresh(struct seating *seating, int64_t now_ms)
{
    uint64_t marks_stamp = state_marks_stamp(seating->state);
    uint32_t cursor = 0;

    if (!seating->stale && marks_stamp == seating->marks_stamp && now_ms >= seating->made_ms &&
        now_ms < seating->made_ms + REFRESH_MS)
        return;
    seating->stale = false;
    seating->marks_stamp = marks_stamp;
    seating->made_ms = now_ms;
    clear_layout(seating);
    for (const struct host *host; (host = state_next_host(seating->state, &cursor));) {
        if (host_is_leaving(host))
            count_displaced(seating, host);
        else
            add_venue(seating, host, now_ms);
    }
}

const struct party *seating_party(const struct seating *seating, const struct pod *pod)
{
    const struct party *party =
        map_count(seating->parties) ? find_party(seating, pod_seat_key(pod)) : NULL;

    return party && party->vacancies.count ? party : NULL;
}

const struct venue *seating_venue(const struct seating *seating, const char *node_name)
{
    return map_count(seating->venues) ? map_get(seating->venues, node_name) : NULL;
}
