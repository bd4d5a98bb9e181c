/* Subnets, images and roles are not simulated, so a class is Ready if its catalog can be built. */
#include "cloud/sim/class_status.h"

#include "base/text.h"
#include "codec/encode.h"

#define REASON_SIMULATED "Simulated"
#define REASON_INVALID "CannotSimulate"

static bool says(const struct condition *current, const struct condition *wanted)
{
    return current && current->status == wanted->status &&
           current->generation == wanted->generation &&
           text_equal(current->message, wanted->message);
}

void sim_class_tend(struct chores *chores, const struct market_class *entry, int64_t now_ms)
{
    const struct node_class *class = entry->class;
    bool kwok = market_class_is_kwok(entry);
    const struct condition *current = conditions_find(class->conditions, CONDITION_READY);
    struct condition ready = {
        .type = CONDITION_READY,
        .status = entry->listed ? CONDITION_TRUE : CONDITION_FALSE,
        .reason = entry->listed ? REASON_SIMULATED : REASON_INVALID,
        .message = entry->listed ? "its nodes are simulated" : entry->problem.text,
        .changed_ms = now_ms,
        .generation = class->generation,
    };

    /* A KWOKNodeClass is Ready by its CRD's default, and its status is otherwise its user's. */
    if (says(current, &ready) ||
        (kwok && entry->listed && current && !text_equal(current->reason, REASON_INVALID))) {
        chores_drop(chores, class->meta.name);
        return;
    }
    if (current && current->status == ready.status && current->changed_ms)
        ready.changed_ms = current->changed_ms;

    const struct kube_resource *kind = kwok ? &KUBE_KWOK_NODE_CLASSES : &KUBE_EC2_NODE_CLASSES;
    struct chore_plan plan = {chore_request(KUBE_MERGE_PATCH, kind, class->json), now_ms};
    AUTO_JSON struct json *patch = condition_patch(class->conditions, &ready);

    plan.request.subresource = "status";
    plan.request.body = patch;
    chores_plan(chores, class->meta.name, &plan);
}
