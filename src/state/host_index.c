/* Each Node and each claim has a berth with a host in it. While two are joined, the Node's host
 * holds the claim too and stands for both. Marks stay with the claim when they part. */
#include "state/host_index.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "state/internal.h"

struct berth {
    struct host *host;
    struct berth *partner;
};

typedef VEC(struct berth *) berth_vec;

/* All that share a provider ID, and the pair chosen among them. */
struct machine {
    berth_vec nodes;
    berth_vec claims;
    struct berth *joined; /* the claim's berth, or NULL */
};

void host_retain(const struct host *host)
{
    ((struct host *)host)->refs++;
}

void host_release(const struct host *host)
{
    struct host *owned = (struct host *)host;

    if (--owned->refs)
        return;
    object_release(owned->node);
    object_release(owned->claim);
    VEC_EACH(pod, &owned->pods)
        object_release(*pod);
    vec_done(&owned->pods);
    vec_done(&owned->booked);
    free(owned);
}

static void book(struct host *host, struct seats seats)
{
    host->booked.count = 0;
    VEC_EACH(seat, &seats)
        vec_push(&host->booked, *seat);
}

static struct seats bookings_of(const struct host *host)
{
    return (struct seats){host->booked.items, host->booked.count};
}

/* The berth's host, copied first if a snapshot holds it. */
static struct host *edit(struct berth *berth)
{
    const struct host *shared = berth->host;

    if (shared->refs == 1)
        return berth->host;

    struct host *copy = NEW(struct host);

    *copy = (struct host){.refs = 1,
                          .condemned = shared->condemned,
                          .nominated_until_ms = shared->nominated_until_ms};
    OBJECT_ASSIGN(&copy->node, shared->node);
    OBJECT_ASSIGN(&copy->claim, shared->claim);
    VEC_EACH(pod, &shared->pods) {
        object_retain(*pod);
        vec_push(&copy->pods, *pod);
    }
    book(copy, bookings_of(shared));
    host_release(shared);
    berth->host = copy;
    return copy;
}

static void berth_free(void *value)
{
    struct berth *berth = value;

    host_release(berth->host);
    free(berth);
}

static struct berth *berth_for(struct map *berths, const char *name)
{
    struct map_entry *entry = map_entry_for(berths, name, strlen(name));

    if (!entry->value) {
        struct berth *berth = NEW(struct berth);

        berth->host = NEW(struct host);
        berth->host->refs = 1;
        entry->value = berth;
    }
    return entry->value;
}

static void drop_if_vacant(struct map *berths, const char *name, const struct berth *berth)
{
    if (!berth->host->node && !berth->host->claim && !berth->host->pods.count)
        berth_free(map_remove(berths, name));
}

static void machine_free(void *value)
{
    struct machine *machine = value;

    vec_done(&machine->nodes);
    vec_done(&machine->claims);
    free(machine);
}

void host_index_done(struct host_index *index)
{
    map_done_with(&index->by_node, berth_free);
    map_done_with(&index->by_claim, berth_free);
    map_done_with(&index->by_id, machine_free);
}

static const struct object *occupant(const struct berth *berth)
{
    return berth->host->node ? &berth->host->node->meta : &berth->host->claim->meta;
}

static bool is_older(const struct object *a, const struct object *b)
{
    return a->created_ms != b->created_ms ? a->created_ms < b->created_ms
                                          : object_compare(a, b) < 0;
}

/* The berth of that name, else the oldest; NULL if there is none. */
static struct berth *choose(const berth_vec *berths, const char *name)
{
    struct berth *oldest = NULL;

    VEC_EACH(berth, berths) {
        if (text_equal(occupant(*berth)->name, name))
            return *berth;
        if (!oldest || is_older(occupant(*berth), occupant(oldest)))
            oldest = *berth;
    }
    return oldest;
}

static void clear_marks(struct host *host)
{
    host->condemned = false;
    host->nominated_until_ms = 0;
    vec_done(&host->booked);
}

static void part(struct berth *claim)
{
    struct berth *node = claim->partner;
    struct host *host = edit(node);

    OBJECT_ASSIGN(&host->claim, NULL);
    clear_marks(host);
    node->partner = claim->partner = NULL;
}

static void join(struct berth *claim, struct berth *node)
{
    struct host *lone = edit(claim);
    struct host *host = edit(node);

    OBJECT_ASSIGN(&host->claim, lone->claim);
    host->condemned = lone->condemned = host->condemned || lone->condemned;
    if (lone->nominated_until_ms >= host->nominated_until_ms)
        book(host, bookings_of(lone));
    else
        book(lone, bookings_of(host));
    host->nominated_until_ms = MAX(host->nominated_until_ms, lone->nominated_until_ms);
    lone->nominated_until_ms = host->nominated_until_ms;
    node->partner = claim;
    claim->partner = node;
}

static void pair_up(struct machine *machine)
{
    struct berth *claim = choose(&machine->claims, NULL);
    struct berth *node = claim ? choose(&machine->nodes, claim->host->claim->node_name) : NULL;

    if (machine->joined && (machine->joined != claim || claim->partner != node))
        part(machine->joined);
    if (node)
        join(claim, node);
    machine->joined = node ? claim : NULL;
}

static const char *provider_id(const struct object *object)
{
    if (!object)
        return "";
    return object->kind == KIND_NODE ? ((const struct node *)object)->provider_id
                                     : ((const struct node_claim *)object)->provider_id;
}

static berth_vec *berths_of(struct machine *machine, const struct object *object)
{
    return object->kind == KIND_NODE ? &machine->nodes : &machine->claims;
}

static void leave_machine(struct host_index *index, struct berth *berth,
                          const struct object *object)
{
    struct machine *machine = map_get(&index->by_id, provider_id(object));
    berth_vec *berths = berths_of(machine, object);

    for (uint32_t i = berths->count; i-- > 0;)
        if (berths->items[i] == berth)
            vec_swap_remove(berths, i);
    pair_up(machine);
    if (!machine->nodes.count && !machine->claims.count)
        machine_free(map_remove(&index->by_id, provider_id(object)));
}

static void enter_machine(struct host_index *index, struct berth *berth,
                          const struct object *object, bool is_new)
{
    const char *id = provider_id(object);
    struct map_entry *entry = map_entry_for(&index->by_id, id, strlen(id));

    if (!entry->value)
        entry->value = NEW(struct machine);

    berth_vec *berths = berths_of(entry->value, object);

    if (is_new)
        vec_push(berths, berth);
    pair_up(entry->value);
}

static void update_occupant(struct host_index *index, const struct object *before,
                            const struct object *after)
{
    const struct object *either = after ? after : before;
    struct map *berths = either->kind == KIND_NODE ? &index->by_node : &index->by_claim;
    struct berth *berth = berth_for(berths, either->name);
    bool moved = !text_equal(provider_id(before), provider_id(after));

    if (moved && !text_empty(provider_id(before)))
        leave_machine(index, berth, before);

    struct host *host = edit(berth);

    if (either->kind == KIND_NODE)
        OBJECT_ASSIGN(&host->node, (const struct node *)after);
    else
        OBJECT_ASSIGN(&host->claim, (const struct node_claim *)after);
    if (!after)
        clear_marks(host);
    if (!text_empty(provider_id(after)))
        enter_machine(index, berth, after, moved);
    drop_if_vacant(berths, either->name, berth);
}

static bool is_hosted(const struct pod *pod)
{
    return pod && pod->node_name && !pod_is_terminal(pod);
}

static void update_pod(struct host_index *index, const struct pod *before, const struct pod *after)
{
    if (is_hosted(after)) {
        struct host *host = edit(berth_for(&index->by_node, after->node_name->text));

        object_retain(after);
        vec_push(&host->pods, after);
    }
    if (!is_hosted(before))
        return;

    struct berth *berth = berth_for(&index->by_node, before->node_name->text);
    struct host *host = edit(berth);
    uint32_t at = 0;

    while (host->pods.items[at] != before)
        at++;
    vec_swap_remove(&host->pods, at);
    drop_if_vacant(&index->by_node, before->node_name->text, berth);
    object_release(before);
}

void host_index_update(struct host_index *index, const struct object *before,
                       const struct object *after)
{
    enum kind kind = (after ? after : before)->kind;

    if (kind == KIND_POD)
        update_pod(index, (const struct pod *)before, (const struct pod *)after);
    else if (kind == KIND_NODE || kind == KIND_NODE_CLAIM)
        update_occupant(index, before, after);
}

const struct host *state_host_of_node(const struct state *state, const char *node_name)
{
    const struct berth *berth = map_get(&state->hosts.by_node, node_name);

    return berth && berth->host->node ? berth->host : NULL;
}

static const struct host *host_of_claim(const struct berth *berth)
{
    return berth->partner ? berth->partner->host : berth->host;
}

const struct host *state_host_of_claim(const struct state *state, const char *claim_name)
{
    const struct berth *berth = map_get(&state->hosts.by_claim, claim_name);

    return berth ? host_of_claim(berth) : NULL;
}

const struct host *state_host_of_provider_id(const struct state *state, const char *provider_id)
{
    const struct machine *machine = map_get(&state->hosts.by_id, provider_id);

    if (!machine)
        return NULL;
    if (machine->claims.count)
        return host_of_claim(choose(&machine->claims, NULL));
    return choose(&machine->nodes, NULL)->host;
}

uint32_t state_count_nodes_with_id(const struct state *state, const char *provider_id)
{
    const struct machine *machine = map_get(&state->hosts.by_id, provider_id);

    return machine ? machine->nodes.count : 0;
}

const struct host *state_next_host(const struct state *state, uint32_t *cursor)
{
    /* The cursor runs through the Nodes' table, and on through the claims'. */
    const struct table *nodes = &state->hosts.by_node.table;
    const struct map_entry *entry = NULL;

    while ((entry = table_next(nodes, cursor))) {
        const struct berth *berth = entry->value;

        if (berth->host->node)
            return berth->host;
    }

    uint32_t at = *cursor - nodes->capacity;

    do
        entry = table_next(&state->hosts.by_claim.table, &at);
    while (entry && ((const struct berth *)entry->value)->partner);
    *cursor = nodes->capacity + at;
    return entry ? ((const struct berth *)entry->value)->host : NULL;
}

/* The berth that `object`, which may be a later or earlier version, has now. */
static struct berth *find_again(const struct map *berths, const void *object)
{
    const struct object *meta = object;
    struct berth *berth = meta ? map_get(berths, meta->name) : NULL;

    if (!berth || (!berth->host->node && !berth->host->claim))
        return NULL;
    return text_empty(meta->uid) || text_equal(occupant(berth)->uid, meta->uid) ? berth : NULL;
}

static struct berth *berth_of_host(const struct host_index *index, const struct host *host)
{
    struct berth *berth = find_again(&index->by_claim, host->claim);

    return berth ? berth : find_again(&index->by_node, host->node);
}

/* The hosts that carry the marks of `host`, ready to be changed. Returns their number. */
static uint32_t edit_marks(struct state *state, const struct host *host, struct host *out[2])
{
    struct berth *berth = berth_of_host(&state->hosts, host);
    uint32_t count = 0;

    state->hosts.marks_stamp++;
    if (berth)
        out[count++] = edit(berth);
    if (berth && berth->partner)
        out[count++] = edit(berth->partner);
    return count;
}

void state_condemn(struct state *state, const struct host *host, bool condemned)
{
    struct host *marked[2];

    for (uint32_t i = edit_marks(state, host, marked); i-- > 0;)
        marked[i]->condemned = condemned;
}

void state_nominate(struct state *state, const struct host *host, struct seats seats,
                    int64_t until_ms)
{
    struct host *marked[2];

    for (uint32_t i = edit_marks(state, host, marked); i-- > 0;) {
        marked[i]->nominated_until_ms = until_ms;
        book(marked[i], seats);
    }
}

uint64_t state_marks_stamp(const struct state *state)
{
    return state->hosts.marks_stamp;
}
