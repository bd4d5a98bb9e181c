/* Relabels a reserved NodeClaim and its Node as on-demand once their machine has outlived its
 * reservation, so that prices, drift and pods' selectors go by what it now is. */
#include "control/autoscaler/fleet.h"

#define RECHECK_MS (30 * SECOND_MS) /* the provider answers from memory */

static bool is_reserved(const struct object *object)
{
    return !object->deleted_ms &&
           labels_get(object->labels, KNOWN(LABEL_CAPACITY_TYPE)) == KNOWN(CAPACITY_RESERVED);
}

static int64_t relabel(struct task *task, const struct object *object, struct texts stale_keys)
{
    struct json *patch = json_new_object();
    struct json *labels = json_ensure_object(patch, "metadata.labels");

    json_set_string(labels, LABEL_CAPACITY_TYPE, CAPACITY_ON_DEMAND);
    VEC_EACH(key, &stale_keys)
        json_set_string(labels, *key, NULL);
    log_info(&task->controller->log, "no longer in a reservation; relabelling as on-demand",
             kind_name(object->kind), object->name);
    return task_patch_take(task, object, patch, 0);
}

static int64_t reconcile(struct task *task)
{
    const struct control *control = task->control;
    const struct node_claim *claim = task_claim(task);

    if (!claim || claim->meta.deleted_ms || !conditions_true(claim->conditions, CONDITION_LAUNCHED))
        return NEVER_MS;

    /* Registration copies the claim's labels, so a Node waits until that is over. */
    const struct node *node = claim_node(control->state, claim);
    const struct object *stale = is_reserved(&claim->meta) ? &claim->meta : NULL;
    struct texts keys;

    if (!stale && node && node_is_registered(node) && is_reserved(&node->meta))
        stale = &node->meta;
    if (!stale)
        return NEVER_MS;
    if (!provider_left_reservation(fleet_of(control)->provider, claim, &keys))
        return control_now_ms(control) + RECHECK_MS;
    return relabel(task, stale, keys);
}

static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    if (after && is_reserved(after))
        wake_claims(controller, kind, before, after);
}

const struct controller_ops CLAIM_CAPACITY_TYPE = {.observe = observe, .reconcile = reconcile};
