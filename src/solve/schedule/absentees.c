#include "solve/schedule/absentees.h"

#include "base/alloc.h"

struct answer {
    uint64_t pods_stamp;
    bool known;
    struct daemon_list daemons;
};

struct absentees {
    struct state *state;
    bool stale;
    struct arena arena; /* holds all below, and the DaemonSets */
    struct daemons daemons;
    VEC(struct answer) answers; /* by slot */
};

static bool template_is_alike(const struct daemon_set *a, const struct daemon_set *b)
{
    return a && b && a->pod->class == b->pod->class && a->meta.deleted_ms == b->meta.deleted_ms;
}

/* Admission may give a DaemonSet's pods larger requests and a priority. */
static bool is_news(const struct absentees *absentees, const struct pod *pod)
{
    const struct daemon *daemon = daemons_find(&absentees->daemons, pod);

    if (!daemon)
        return false;
    VEC_EACH(request, &pod->class->requests)
        if (request->amount > resources_get(daemon->requests, request->name))
            return true;
    return pod->class->priority != daemon->priority;
}

static void observe(void *context, enum kind kind, const void *before, const void *after)
{
    struct absentees *absentees = context;
    const struct pod *was = before, *pod = after;

    if (absentees->stale)
        return;
    if (kind == KIND_DAEMON_SET)
        absentees->stale = !template_is_alike(before, after);
    else if (kind == KIND_POD && pod && pod->node_name && !(was && was->node_name))
        absentees->stale = is_news(absentees, pod);
}

struct absentees *absentees_new(struct state *state)
{
    struct absentees *absentees = NEW(struct absentees);

    *absentees = (struct absentees){.state = state, .stale = true};
    state_observe(state, observe, absentees);
    return absentees;
}

void absentees_free(struct absentees *absentees)
{
    if (!absentees)
        return;
    state_forget(absentees->state, absentees);
    arena_done(&absentees->arena);
    free(absentees);
}

void absentees_refresh(struct absentees *absentees)
{
    if (!absentees->stale)
        return;

    struct arena *arena = &absentees->arena;
    struct snapshot *snapshot = snapshot_take(absentees->state, 0);
    struct axes axes;

    arena_done(arena);
    *absentees = (struct absentees){.state = absentees->state};
    axes_init(&axes, arena);
    absentees->daemons = daemons_collect(snapshot, &axes, arena);

    /* The daemons outlive the snapshot that they borrow from. */
    VEC_EACH(set, &snapshot->objects[KIND_DAEMON_SET]) {
        object_retain(*set);
        object_give(arena, *set);
    }
    VEC_EACH(daemon, &absentees->daemons) {
        VEC_EACH(request, &daemon->requests) {
            shared_retain(request->name);
            shared_give(arena, request->name);
        }
    }
    snapshot_free(snapshot);
}

static bool could_hold(const struct node *node, const struct daemon *daemon)
{
    VEC_EACH(request, &daemon->requests)
        if (request->amount > resources_get(node->allocatable, request->name))
            return false;
    return true;
}

static void work_out(struct absentees *absentees, const struct node_info *info,
                     struct daemon_list *absent)
{
    SCOPED_ARENA(scratch);
    const struct daemons *daemons = &absentees->daemons;
    const struct host *host = state_host_of_node(absentees->state, info->name);
    uint64_t *present = bitset_new(&scratch, bitset_words(daemons->count));

    /* A starting node is judged as it will be, without the taints that it is to shed. */
    struct site site = {
        .host = host, .labels = host_labels(host), .taints = host_taints(host, &scratch)};

    VEC_EACH(resident, &info->pods) {
        const struct daemon *daemon = daemons_find(daemons, resident->pod);

        if (daemon)
            bitset_add(present, (uint32_t)(daemon - daemons->items));
    }
    absent->count = 0;
    for (uint32_t i = 0; i < daemons->count; i++) {
        const struct daemon *daemon = &daemons->items[i];

        if (!bitset_has(present, i) && site_attracts_daemon(&site, daemon) &&
            could_hold(info->node, daemon))
            vec_push_in(&absentees->arena, absent, daemon);
    }
}

const struct daemon_list *absentees_of(struct absentees *absentees, const struct node_info *info)
{
    while (absentees->answers.count <= info->site.index)
        vec_push_in(&absentees->arena, &absentees->answers, (struct answer){0});

    struct answer *answer = &absentees->answers.items[info->site.index];

    if (absentees->daemons.count && (!answer->known || answer->pods_stamp != info->pods_stamp)) {
        work_out(absentees, info, &answer->daemons);
        answer->pods_stamp = info->pods_stamp;
        answer->known = true;
    }
    return &answer->daemons;
}
