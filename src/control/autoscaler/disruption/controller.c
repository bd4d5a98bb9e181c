/* The disruption controller: routes changes and keys to its parts. */
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/autoscaler/disruption/command.h"
#include "control/autoscaler/disruption/notices.h"
#include "control/autoscaler/disruption/pace.h"
#include "control/autoscaler/disruption/record.h"
#include "control/autoscaler/disruption/scout.h"
#include "kube/clock.h"
#include "model/same.h"

bool disrupter_is_current(const struct disrupter *disrupter)
{
    const struct controller_spec *spec = disrupter->controller->spec;

    return cluster_sync_current(disrupter->control->sync, spec->watches | spec->reads) &&
           !kube_clock_is_ahead(disrupter->control->cluster);
}

static void observe_host(struct disrupter *disrupter, const struct object *object, bool gone)
{
    const char *claim = object->kind == KIND_NODE_CLAIM
                            ? object->name
                            : node_claim_name(disrupter->control->state, (const void *)object);
    const struct host *host = claim ? state_host_of_claim(disrupter->control->state, claim) : NULL;

    if (host && (host->condemned || marks_are_on(object) ||
                 (host->node && marks_are_on(&host->node->meta))))
        controller_wake(disrupter->controller, claim);

    /* A budget has room again. */
    if (object->kind == KIND_NODE_CLAIM && gone)
        scout_hurry(disrupter);
}

static bool arrives_on_condemned(const struct disrupter *disrupter, const struct pod *before,
                                 const struct pod *after)
{
    if (!after || !after->node_name || (before && before->node_name))
        return false;

    const struct host *host = state_host_of_node(disrupter->control->state, after->node_name->text);

    return host && host->condemned;
}

static bool becomes_victim(const struct pod *before, const struct pod *after)
{
    return before && after && after->preempted && !before->preempted;
}

static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    struct disrupter *disrupter = controller->data;
    const struct object *object = changed_object(before, after);

    if (!controller->running)
        return;
    if (!object_is_same(before, after))
        scout_note_change(disrupter);
    if (kind == KIND_POD && after && pod_is_provisionable(after))
        record_note_successor(disrupter, after);
    if (kind == KIND_POD && becomes_victim(before, after))
        record_note_victim(disrupter, after);
    if (kind == KIND_POD && arrives_on_condemned(disrupter, before, after))
        controller_wake(controller, COMMANDS_KEY);
    if (kind == KIND_NODE || kind == KIND_NODE_CLAIM)
        observe_host(disrupter, object, !after);
    if (kind == KIND_NODE_CLAIM && !before && text_empty(object->uid) && !disrupter->launching)
        record_attribute_claim(disrupter, after);
    if (kind == KIND_NODE_POOL) {
        pace_wake(disrupter, object->name);
        if (disrupter->commands.count)
            controller_wake(controller, COMMANDS_KEY);
    }
}

static int64_t reconcile(struct task *task)
{
    if (text_equal(task->key, SEARCH_KEY))
        return scout_reconcile(task);
    if (text_equal(task->key, COMMANDS_KEY))
        return commands_step(task->controller->data);
    if (text_starts_with(task->key, POOL_KEY_PREFIX))
        return pace_reconcile(task, task->key + strlen(POOL_KEY_PREFIX));
    return marks_reconcile(task);
}

static void init(struct controller *controller)
{
    struct disrupter *disrupter = NEW(struct disrupter);

    *disrupter = (struct disrupter){
        .controller = controller,
        .control = controller->control,
        .settings = &fleet_of(controller->control)->settings,
        .creator = {controller},
        .scout = scout_new(),
    };
    disrupter->notices = notices_new(disrupter);
    controller->data = disrupter;
}

static void done(struct controller *controller)
{
    struct disrupter *disrupter = controller->data;

    commands_done(disrupter);
    paces_done(disrupter);
    scout_free(disrupter->scout);
    notices_free(disrupter->notices);
    claim_creator_done(&disrupter->creator);
    free(disrupter);
}

const struct controller_ops DISRUPTION = {
    .init = init,
    .done = done,
    .observe = observe,
    .reconcile = reconcile,
};
