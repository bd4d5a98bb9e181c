#include "solve/schedule/nominations.h"

#include "base/alloc.h"

/* An unbound pod that has, or has had, a nomination or a reservation. */
struct nomination {
    const struct pod *pod;
    bool overridden;
    char *override; /* or NULL */
    char *reserved; /* or NULL */
};

static bool has_name(const void *nomination, const void *pod)
{
    return object_name_equal(object_name_of(&((const struct nomination *)nomination)->pod->meta),
                             object_name_of(pod));
}

static uint64_t hash_of(const struct pod *pod)
{
    return object_name_hash(object_name_of(&pod->meta));
}

static void nomination_free(struct nomination *nomination)
{
    object_release(nomination->pod);
    free(nomination->override);
    free(nomination->reserved);
    free(nomination);
}

void nominations_done(struct nominations *nominations)
{
    uint32_t cursor = 0;

    for (struct nomination *nomination = table_next(&nominations->pods, &cursor); nomination;
         nomination = table_next(&nominations->pods, &cursor))
        nomination_free(nomination);
    table_done(&nominations->pods);
}

static bool is_waiting(const struct pod *pod)
{
    return pod && !pod->node_name && !pod_is_terminal(pod);
}

static bool is_ours(const struct nominations *nominations, const struct pod *pod)
{
    VEC_EACH(profile, &nominations->profiles)
        if (profile->name == pod->class->scheduler_name)
            return true;
    return !nominations->profiles.count;
}

static const char *nominated_name(const struct nomination *nomination)
{
    const struct atom *reported = nomination->pod->extras->nominated_node;

    if (nomination->overridden)
        return nomination->override;
    return reported ? reported->text : NULL;
}

static void take_room(struct picture *picture, const struct nomination *nomination)
{
    if (nomination->reserved)
        picture_add_pod(picture, nomination->reserved, nomination->pod);
    else if (nominated_name(nomination))
        picture_hold(picture, nominated_name(nomination), nomination->pod);
}

static void yield_room(struct picture *picture, const struct nomination *nomination)
{
    if (nomination->reserved)
        picture_remove_pod(picture, nomination->reserved, nomination->pod);
    else if (nominated_name(nomination))
        picture_unhold(picture, nominated_name(nomination), nomination->pod);
}

/* The pod's entry, holding no room. */
static struct nomination *open_entry(struct nominations *nominations, const struct pod *pod)
{
    struct nomination *nomination = table_find(&nominations->pods, hash_of(pod), has_name, pod);

    if (nomination) {
        yield_room(nominations->picture, nomination);
    } else {
        nomination = NEW(struct nomination);
        table_add(&nominations->pods, hash_of(pod), nomination);
    }
    OBJECT_ASSIGN(&nomination->pod, pod);
    return nomination;
}

void nominations_update(struct nominations *nominations, const struct pod *before,
                        const struct pod *after)
{
    void **slot = is_waiting(before) && nominations->pods.count
                      ? table_slot(&nominations->pods, hash_of(before), has_name, before)
                      : NULL;

    if (is_waiting(after)) {
        if (slot || (after->extras->nominated_node && is_ours(nominations, after)))
            take_room(nominations->picture, open_entry(nominations, after));
    } else if (slot) {
        struct nomination *nomination = *slot;

        table_remove(&nominations->pods, slot);
        yield_room(nominations->picture, nomination);
        nomination_free(nomination);
    }
}

/* The caller's version may be old. NULL if the pod is bound or gone. */
static struct nomination *open_current(struct nominations *nominations, const struct pod *pod)
{
    const struct pod *current =
        state_get(nominations->picture->state, KIND_POD, pod->meta.namespace, pod->meta.name);

    return is_waiting(current) && pod_is_same(current, pod) ? open_entry(nominations, current)
                                                            : NULL;
}

static void set_name(char **holder, const char *name)
{
    char *copy = name ? xstrdup(name) : NULL;

    free(*holder);
    *holder = copy;
}

void nominations_override(struct nominations *nominations, const struct pod *pod,
                          const char *node_name)
{
    struct nomination *nomination = open_current(nominations, pod);

    if (!nomination)
        return;
    nomination->overridden = true;
    set_name(&nomination->override, node_name);
    take_room(nominations->picture, nomination);
}

void nominations_reserve(struct nominations *nominations, const struct pod *pod,
                         const char *node_name)
{
    struct nomination *nomination = open_current(nominations, pod);

    if (!nomination)
        return;
    set_name(&nomination->reserved, node_name);
    take_room(nominations->picture, nomination);
}

const struct node_info *nominations_node(const struct nominations *nominations,
                                         const struct pod *pod)
{
    const struct nomination *nomination =
        table_find(&nominations->pods, hash_of(pod), has_name, pod);
    const char *name = nomination ? nominated_name(nomination) : NULL;

    return name ? picture_find(nominations->picture, name) : NULL;
}
