#include "solve/schedule/attach_limits.h"

#include "base/alloc.h"
#include "base/text.h"

struct attachments {
    const struct volume_attachment **items;
    uint32_t count;
    uint32_t capacity;
};

struct attach_limits {
    struct state *state;
    struct map by_node; /* name -> struct attachments, borrowed from the state */
};

static void attachments_free(void *value)
{
    vec_done((struct attachments *)value);
    free(value);
}

static void index_attachment(struct map *by_node, const struct volume_attachment *attachment)
{
    const struct atom *node = attachment->node_name;
    struct map_entry *entry = map_entry_for(by_node, node->text, node->length);

    if (!entry->value)
        entry->value = NEW(struct attachments);
    vec_push((struct attachments *)entry->value, attachment);
}

static void unindex_attachment(struct map *by_node, const struct volume_attachment *attachment)
{
    struct attachments *all = map_get(by_node, attachment->node_name->text);

    if (!all)
        return;
    for (uint32_t i = all->count; i-- > 0;)
        if (all->items[i] == attachment)
            vec_swap_remove(all, i);
    if (!all->count)
        attachments_free(map_remove(by_node, attachment->node_name->text));
}

static void observe(void *context, enum kind kind, const void *before, const void *after)
{
    struct attach_limits *limits = context;

    if (kind != KIND_VOLUME_ATTACHMENT)
        return;
    if (before)
        unindex_attachment(&limits->by_node, before);
    if (after)
        index_attachment(&limits->by_node, after);
}

struct attach_limits *attach_limits_new(struct state *state)
{
    struct attach_limits *limits = NEW(struct attach_limits);

    limits->state = state;
    STATE_EACH(struct volume_attachment, attachment, state, KIND_VOLUME_ATTACHMENT)
        index_attachment(&limits->by_node, attachment);
    state_observe(state, observe, limits);
    return limits;
}

void attach_limits_free(struct attach_limits *limits)
{
    if (!limits)
        return;
    state_forget(limits->state, limits);
    map_done_with(&limits->by_node, attachments_free);
    free(limits);
}

static bool contains(const struct attachables *all, const struct attachable *one)
{
    VEC_EACH(other, all)
        if (other->driver == one->driver && other->claim == one->claim &&
            text_equal(other->handle, one->handle))
            return true;
    return false;
}

static void add(struct attachables *all, struct attachable one, struct arena *arena)
{
    if (one.driver && (one.handle || one.claim) && !contains(all, &one))
        vec_push_in(arena, all, one);
}

static const struct volume *find_volume(const struct state *state, const char *name)
{
    return name ? state_get(state, KIND_VOLUME, NULL, name) : NULL;
}

static void add_claim(struct attachables *all, const struct state *state,
                      const struct volume_claim *claim, struct arena *arena)
{
    const struct volume *volume = find_volume(state, claim->volume_name);
    const struct storage_class *class =
        volume || !claim->storage_class
            ? NULL
            : state_get(state, KIND_STORAGE_CLASS, NULL, claim->storage_class);

    if (volume)
        add(all, (struct attachable){volume->driver, volume->handle}, arena);
    else if (class)
        add(all, (struct attachable){class->driver, .claim = claim}, arena);
}

static void add_pod(struct attachables *all, const struct state *state, const struct pod *pod,
                    struct arena *arena)
{
    VEC_EACH(name, &pod->extras->volume_claims) {
        const struct volume_claim *claim =
            state_get(state, KIND_VOLUME_CLAIM, pod->meta.namespace, *name);

        if (claim)
            add_claim(all, state, claim, arena);
    }
    VEC_EACH(disk, &pod->class->disks)
        add(all, (struct attachable){disk->driver, disk->handle->text}, arena);
}

struct attachables attach_limits_wanted(const struct attach_limits *limits, const struct pod *pod,
                                        struct arena *arena)
{
    struct attachables wanted = {0};

    add_pod(&wanted, limits->state, pod, arena);
    return wanted;
}

/* Whether the limits hold even if no volume is named twice, which needs no look-ups. */
static bool is_far_from_limits(const struct csi_node *node, const struct attachables *wanted,
                               const struct node_info *info, const struct attachments *attachments)
{
    uint32_t lowest = UINT32_MAX;
    uint32_t most = wanted->count + (attachments ? attachments->count : 0);

    VEC_EACH(one, wanted) {
        const struct volume_limit *limit = csi_node_limit(node, one->driver);

        if (limit)
            lowest = MIN(lowest, limit->count);
    }
    VEC_EACH(resident, &info->pods)
        most += resident->pod->extras->volume_claims.count + resident->pod->class->disks.count;
    return most <= lowest;
}

static uint32_t count_of(const struct attachables *all, const struct atom *driver)
{
    uint32_t count = 0;

    VEC_EACH(one, all)
        count += one->driver == driver;
    return count;
}

/* An attachment that no pod of the node uses is on its way out, so even a pod that wants that very
 * volume needs a further place. */
bool attach_limits_allow(const struct attach_limits *limits, const struct attachables *wanted,
                         const struct node_info *info)
{
    const struct csi_node *node = state_get(limits->state, KIND_CSI_NODE, NULL, info->name);
    const struct attachments *attachments = map_get(&limits->by_node, info->name);

    if (!node || is_far_from_limits(node, wanted, info, attachments))
        return true;

    SCOPED_ARENA(scratch);
    struct attachables present = {0};
    struct attachables further = {0};

    VEC_EACH(resident, &info->pods)
        add_pod(&present, limits->state, resident->pod, &scratch);
    VEC_EACH(one, wanted)
        if (!contains(&present, one))
            vec_push_in(&scratch, &further, *one);
    for (uint32_t i = 0; attachments && i < attachments->count; i++) {
        const struct volume *volume =
            find_volume(limits->state, attachments->items[i]->volume_name);

        if (volume)
            add(&present, (struct attachable){volume->driver, volume->handle}, &scratch);
    }
    VEC_EACH(limit, &node->limits) {
        uint32_t more = count_of(&further, limit->driver);

        if (more && count_of(&present, limit->driver) + more > limit->count)
            return false;
    }
    return true;
}
