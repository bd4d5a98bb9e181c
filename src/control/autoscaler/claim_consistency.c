/* Sets ConsistentStateFound: whether a Node has the capacity that its claim was promised. */
#include "control/autoscaler/fleet.h"

#define CONDITION_CONSISTENT "ConsistentStateFound"
#define LEAST_SHARE 0.9

/* The first requested resource of which the Node has too little, in words; or NULL. */
static const char *shortfall(const struct node_claim *claim, const struct node *node,
                             struct arena *arena)
{
    VEC_EACH(request, &claim->requests) {
        const struct atom *name = request->name;
        int64_t expected = resources_get(claim->capacity, name);
        int64_t found = resources_get(node->capacity, name);

        if (request->amount && (double)found < LEAST_SHARE * (double)expected)
            return arena_printf(arena, "the Node has %s of %s, where %s was expected",
                                quantity_format(name, found).text, name->text,
                                quantity_format(name, expected).text);
    }
    return NULL;
}

static int64_t reconcile(struct task *task)
{
    const struct node_claim *claim = task_claim(task);
    const struct node *node = claim ? claim_node(task->control->state, claim) : NULL;

    if (!node || claim->meta.deleted_ms ||
        !conditions_true(claim->conditions, CONDITION_INITIALIZED))
        return NEVER_MS;
    provider_node_seen(fleet_of(task->control)->provider, claim, node);

    SCOPED_STATUS_EDIT(edit, task, claim);
    const char *problem = shortfall(claim, node, &edit.arena);

    if (problem)
        status_set(&edit, CONDITION_CONSISTENT, CONDITION_FALSE, "ConsistencyCheckFailed", problem);
    else
        status_set_true(&edit, CONDITION_CONSISTENT);
    if (problem && edit.changed)
        control_warning(task->control, claim, "FailedConsistencyCheck", problem);
    status_write(&edit, task);
    return NEVER_MS;
}

const struct controller_ops CLAIM_CONSISTENCY = {.observe = wake_claims, .reconcile = reconcile};
