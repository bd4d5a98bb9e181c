/* Asks the solver's engine, in a world without nodes, and remembers its answer for each class. */
#include "solve/schedule/openings.h"

#include "base/alloc.h"
#include "model/object_sort.h"
#include "solve/domains.h"
#include "state/pool_catalogs.h"

#define MOST_CLASSES 4096

struct opening {
    const struct atom *key;
    struct atoms values;
};

struct answer {
    struct opening *items;
    uint32_t count;
    uint32_t capacity;
};

struct openings {
    struct state *state;
    struct arena arena;
    struct map *answers; /* by class; NULL while there are none */
};

static void forget_all(struct openings *openings)
{
    arena_done(&openings->arena);
    openings->answers = NULL;
}

/* A pool's status changes with every node that it gains. */
static bool pool_is_alike(const struct node_pool *a, const struct node_pool *b)
{
    return a && b && a->generation && a->generation == b->generation && a->ready == b->ready &&
           a->annotations == b->annotations && a->meta.deleted_ms == b->meta.deleted_ms;
}

static void observe(void *context, enum kind kind, const void *before, const void *after)
{
    if (kind == KIND_CATALOG || kind == KIND_NODE_OVERLAY ||
        (kind == KIND_NODE_POOL && !pool_is_alike(before, after)))
        forget_all(context);
}

struct openings *openings_new(struct state *state)
{
    struct openings *openings = NEW(struct openings);

    openings->state = state;
    state_observe(state, observe, openings);
    return openings;
}

void openings_free(struct openings *openings)
{
    if (!openings)
        return;
    state_forget(openings->state, openings);
    forget_all(openings);
    free(openings);
}

static struct object_list list_kind(const struct state *state, enum kind kind, struct arena *arena)
{
    VEC(const struct object *) objects = {0};

    STATE_EACH(struct object, object, state, kind)
        vec_push_in(arena, &objects, object);
    objects_sort(objects.items, objects.count);
    return (struct object_list){objects.items, objects.count};
}

static void keep(struct openings *openings, const void *shared)
{
    shared_retain(shared);
    shared_give(&openings->arena, shared);
}

static void note(struct openings *openings, struct answer *answer, const struct counter *counter)
{
    VEC(const struct atom *) values = {0};

    VEC_EACH(value, &counter->openable) {
        keep(openings, *value);
        vec_push_in(&openings->arena, &values, *value);
    }
    vec_push_in(&openings->arena, answer,
                (struct opening){counter->key, {values.items, values.count}});
}

static struct answer *work_out(struct openings *openings, const struct pod *pod,
                               const struct profile *profile)
{
    SCOPED_ARENA(scratch);
    struct answer *answer = ARENA_NEW(&openings->arena, struct answer);
    struct snapshot supply = {0};
    struct pod bare = *pod;
    struct pod_extras extras = *pod->extras;
    const struct pod *pods[] = {&bare};
    struct fit_options options = {.ignore_preferences = true, .profiles = {profile, 1}};
    struct group *group = NULL;

    bare.extras = &extras;
    extras.volume_claims = (struct texts){0};
    supply.objects[KIND_NODE_POOL] = list_kind(openings->state, KIND_NODE_POOL, &scratch);
    supply.objects[KIND_CATALOG] = list_kind(openings->state, KIND_CATALOG, &scratch);
    supply.pool_catalogs = state_pool_catalogs(openings->state);

    struct world *world = world_new(&supply, &options, pods, 1, &group, &scratch);

    keep(openings, pod->class);
    if (group->refusal)
        return answer;
    domains_open(world, group);
    VEC_EACH(check, &group->traits->checks)
        if (check->kind == CHECK_SPREAD)
            note(openings, answer, check->counter);
    return answer;
}

struct atoms openings_for(struct openings *openings, const struct pod *pod,
                          const struct profile *profile, const struct atom *key)
{
    const void *class = pod->class;

    if (openings->answers && map_count(openings->answers) > MOST_CLASSES &&
        !map_get_bytes(openings->answers, (const void *)&class, sizeof(class)))
        forget_all(openings);
    if (!openings->answers)
        openings->answers = map_new_in(&openings->arena);

    struct map_entry *entry = map_entry_for(openings->answers, (const void *)&class, sizeof(class));

    if (!entry->value)
        entry->value = work_out(openings, pod, profile);
    VEC_EACH(opening, (const struct answer *)entry->value)
        if (opening->key == key)
            return opening->values;
    return (struct atoms){0};
}
