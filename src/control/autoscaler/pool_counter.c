/* Keeps a NodePool's status.resources and status.nodes: the capacity that its limits apply to. */
#include "codec/encode.h"
#include "control/autoscaler/fleet.h"
#include "model/same.h"

#define GATHER_MS SECOND_MS /* a burst of launches costs one count and one write */

/* Shown even at zero, for `kubectl get nodepools`. */
static const struct atom *const ALWAYS_SHOWN[] = {
    KNOWN(RESOURCE_CPU),  KNOWN(RESOURCE_MEMORY), KNOWN(RESOURCE_STORAGE),
    KNOWN(RESOURCE_PODS), KNOWN(RESOURCE_NODES),
};

static bool amounts_match(struct resources part, struct resources other)
{
    VEC_EACH(resource, &part)
        if (resources_get(other, resource->name) != resource->amount)
            return false;
    return true;
}

static struct json *counts_patch(struct resources shown, struct resources usage)
{
    struct json *patch = json_new_object();
    struct json *status = json_ensure_object(patch, "status");
    struct json *resources = json_set(status, "resources", resources_encode(usage));

    for (size_t i = 0; i < LENGTH(ALWAYS_SHOWN); i++)
        if (!json_get(resources, ALWAYS_SHOWN[i]->text))
            json_set_string(resources, ALWAYS_SHOWN[i]->text, "0");
    VEC_EACH(old, &shown)
        if (!json_get(resources, old->name->text))
            json_set_string(resources, old->name->text, NULL);
    json_set_int(status, "nodes", resources_get(usage, KNOWN(RESOURCE_NODES)));
    return patch;
}

static int64_t reconcile(struct task *task)
{
    const struct node_pool *pool = task_pool(task);

    if (!pool)
        return NEVER_MS;

    SCOPED_ARENA(arena);
    struct resources shown = pool->status_resources;
    struct resources usage = state_pool_usage(task->control->state, task->key, &arena);

    if (shown.count > 0 && amounts_match(shown, usage) && amounts_match(usage, shown))
        return NEVER_MS;
    return task_patch_take(task, pool, counts_patch(shown, usage), WRITE_STATUS);
}

static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    if (kind == KIND_NODE_POOL) {
        if (after)
            controller_wake_after(controller, ((const struct object *)after)->name, GATHER_MS);
        return;
    }
    if (object_is_same(before, after))
        return;
    if (before)
        controller_wake_after(controller, pool_name_of(before), GATHER_MS);
    if (after)
        controller_wake_after(controller, pool_name_of(after), GATHER_MS);
}

const struct controller_ops POOL_COUNTER = {.observe = observe, .reconcile = reconcile};
