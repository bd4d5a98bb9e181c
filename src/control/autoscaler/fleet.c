/* Look-ups and small rules that several of the autoscaler's controllers need. */
#include "control/autoscaler/fleet.h"

#include "base/text.h"

const struct fleet *fleet_of(const struct control *control)
{
    return CONTAINER_OF(control, struct fleet, control);
}

bool fleet_serves(const struct control *control, const struct class_ref *ref)
{
    return provider_class_kind(fleet_of(control)->provider, ref) != NULL;
}

const struct node_claim *task_claim(const struct task *task)
{
    const struct node_claim *claim =
        state_get_confirmed(task->control->state, KIND_NODE_CLAIM, NULL, task->key);

    return claim && fleet_serves(task->control, &claim->spec.class_ref) ? claim : NULL;
}

const struct node_pool *task_pool(const struct task *task)
{
    const struct node_pool *pool =
        state_get_confirmed(task->control->state, KIND_NODE_POOL, NULL, task->key);

    return pool && fleet_serves(task->control, &pool->spec.class_ref) ? pool : NULL;
}

const struct node *claim_node(const struct state *state, const struct node_claim *claim)
{
    const struct host *host = state_host_of_claim(state, claim->meta.name);

    return host ? host->node : NULL;
}

const struct node_pool *claim_pool(const struct state *state, const struct node_claim *claim)
{
    return state_get(state, KIND_NODE_POOL, NULL, pool_name_of(claim));
}

struct metric *claims_disrupted_metric(struct metrics *metrics)
{
    return metrics_counter(metrics, "karpenter_nodeclaims_disrupted_total",
                           "NodeClaims that tenon chose to delete.",
                           METRIC_LABELS("reason", "nodepool", "capacity_type"));
}

const char *node_claim_name(const struct state *state, const struct node *node)
{
    const struct host *host =
        text_empty(node->provider_id) ? NULL : state_host_of_provider_id(state, node->provider_id);

    return host && host->claim ? host->claim->meta.name : NULL;
}

const char *pool_name_of(const void *object)
{
    return atom_text(labels_get(((const struct object *)object)->labels, KNOWN(LABEL_NODE_POOL)));
}

bool claim_became(const struct node_claim *before, const struct node_claim *after,
                  const char *condition)
{
    return before && after && !conditions_true(before->conditions, condition) &&
           conditions_true(after->conditions, condition);
}

void metadata_add_owner(struct json *metadata, const struct object *owner)
{
    const struct kube_resource *resource = kind_resource(owner->kind);
    struct json *reference =
        json_append(json_ensure_array(metadata, "ownerReferences"), json_new_object());
    SCOPED_BUF(api_version);

    kube_api_version(&api_version, resource);
    json_set_string(reference, "apiVersion", buf_text(&api_version));
    json_set_string(reference, "kind", resource->kind);
    json_set_string(reference, "name", owner->name);
    json_set_string(reference, "uid", owner->uid);
    json_set_bool(reference, "blockOwnerDeletion", true);
}

/* A class's status counts, since it shows what the provider compares claims with. */
static bool was_edited(enum kind kind, const void *before, const void *after)
{
    if (!before || !after)
        return true;
    if (kind == KIND_NODE_POOL) {
        const struct node_pool *a = before, *b = after;

        return a->generation != b->generation || a->annotations != b->annotations;
    }

    const struct node_class *a = before, *b = after;

    return a->generation != b->generation ||
           !json_equal(json_get(a->json, "status"), json_get(b->json, "status")) ||
           !json_equal(json_at(a->json, "metadata.annotations"),
                       json_at(b->json, "metadata.annotations"));
}

static void wake_children(struct controller *controller, const struct object *parent)
{
    STATE_EACH(struct node_claim, claim, controller->control->state, KIND_NODE_CLAIM)
        if (text_equal(parent->name, parent->kind == KIND_NODE_POOL ? pool_name_of(claim)
                                                                    : claim->spec.class_ref.key))
            controller_wake(controller, claim->meta.name);
}

void wake_claims(struct controller *controller, enum kind kind, const void *before,
                 const void *after)
{
    const void *object = changed_object(before, after);

    if (kind == KIND_NODE_CLAIM)
        controller_wake(controller, ((const struct object *)object)->name);
    else if (kind == KIND_NODE)
        controller_wake(controller, node_claim_name(controller->control->state, object));
    else if (was_edited(kind, before, after))
        wake_children(controller, object);
}

void wake_pools(struct controller *controller, enum kind kind, const void *before,
                const void *after)
{
    const struct object *object = changed_object(before, after);

    if (kind == KIND_NODE_POOL) {
        controller_wake(controller, object->name);
        return;
    }
    STATE_EACH(struct node_pool, pool, controller->control->state, KIND_NODE_POOL)
        if (text_equal(pool->spec.class_ref.key, object->name))
            controller_wake(controller, pool->meta.name);
}

bool pool_status_write(struct status_edit *edit, struct task *task)
{
    static const char *const parts[] = {CONDITION_VALIDATION_SUCCEEDED, CONDITION_NODE_CLASS_READY,
                                        NULL};

    status_set_ready(edit, parts);
    return status_write(edit, task);
}
