/* The marks of a condemned host: the taint on its Node and DisruptionReason on its claim.
 *
 * They follow from whether a command holds the host, not from the command's steps. So the same code
 * sets them, takes them back, repeats a failed write and cleans up after an earlier leader. */
#include "control/autoscaler/disruption/command.h"

static const struct taint DISRUPTED = {KNOWN(TAINT_DISRUPTED), KNOWN(VALUE_EMPTY),
                                       EFFECT_NO_SCHEDULE};

bool marks_are_on(const struct object *object)
{
    if (object->kind == KIND_NODE)
        return taints_find(((const struct node *)object)->taints, DISRUPTED.key, DISRUPTED.effect);
    return conditions_find(((const struct node_claim *)object)->conditions,
                           CONDITION_DISRUPTION_REASON);
}

bool marks_are_set(const struct state *state, const struct host *host)
{
    const struct object *node =
        host->node ? state_get_confirmed(state, KIND_NODE, NULL, host->node->meta.name) : NULL;

    return node && marks_are_on(node) && marks_are_on(&host->claim->meta);
}

int64_t marks_reconcile(struct task *task)
{
    const struct disrupter *disrupter = task->controller->data;
    const struct node_claim *claim = task_claim(task);
    const struct command *command = map_get(&disrupter->condemned, task->key);
    const struct node *node = claim ? claim_node(task->control->state, claim) : NULL;

    if (!claim || claim->meta.deleted_ms || (node && node->meta.deleted_ms))
        return NEVER_MS;
    if (node && marks_are_on(&node->meta) != (command != NULL))
        return task_set_taint(task, node, &DISRUPTED, command != NULL);

    SCOPED_STATUS_EDIT(edit, task, claim);

    if (command)
        status_set(&edit, CONDITION_DISRUPTION_REASON, CONDITION_TRUE,
                   disruption_reason_name(command->reason), "");
    else
        status_remove(&edit, CONDITION_DISRUPTION_REASON);
    if (!status_write(&edit, task) && command)
        controller_wake(task->controller, COMMANDS_KEY);
    return NEVER_MS;
}
