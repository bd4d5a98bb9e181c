/* Deletes the claim of a Node that has been unhealthy for too long, and lets nothing hold up its
 * drain. Keys are claims' names. */
#include "base/alloc.h"
#include "base/text.h"
#include "control/autoscaler/removal.h"
#include "control/autoscaler/shutdown.h"
#include "kube/clock.h"
#include "model/repair.h"

#define BLOCKED_RETRY_MS MINUTE_MS
#define CONSULTED (KIND_BIT(KIND_NODE) | KIND_BIT(KIND_NODE_CLAIM) | KIND_BIT(KIND_NODE_POOL))

struct repair {
    struct removal removal;
    struct witness node;
};

static void report_outbreak(const struct control *control, const struct node_claim *claim)
{
    const void *objects[] = {claim, claim_node(control->state, claim),
                             claim_pool(control->state, claim)};
    AUTO_FREE char *message = xprintf("More than 20%% of the %s's nodes are unhealthy",
                                      text_empty(pool_name_of(claim)) ? "cluster" : "NodePool");

    for (size_t i = 0; i < LENGTH(objects); i++)
        if (objects[i])
            control_warning(control, objects[i], "NodeRepairBlocked", message);
}

static void count_repair(const struct control *control, const struct removal *removal,
                         const struct node_claim *claim, const char *condition)
{
    SCOPED_BUF(label);

    for (const char *at = condition; *at; at++) {
        bool upper = *at >= 'A' && *at <= 'Z';

        buf_printf(&label, "%s%c", upper && at != condition ? "_" : "",
                   upper ? *at - 'A' + 'a' : *at);
    }
    metric_add(
        metrics_counter(control->metrics, "karpenter_nodeclaims_unhealthy_disrupted_total",
                        "NodeClaims deleted because their Node stayed unhealthy.",
                        METRIC_LABELS("condition", "nodepool", "capacity_type", "image_id")),
        METRIC_LABELS(buf_text(&label), removal->pool, removal->capacity_type, claim->image_id), 1);
}

static int64_t reconcile(struct task *task)
{
    const struct control *control = task->control;
    const struct node_claim *claim = task_claim(task);
    const struct node *node = claim ? claim_node(control->state, claim) : NULL;
    int64_t now_ms = control_now_ms(control);

    if (!node || !fleet_of(control)->settings.node_repair)
        return task_forget(task);

    const struct catalog *catalog =
        state_get(control->state, KIND_CATALOG, NULL, claim->spec.class_ref.key);
    struct ailment ailment = node_ailment(node, catalog);

    if (now_ms < ailment.due_ms)
        return ailment.due_ms;

    struct repair *repair = task_memory(task, claim, sizeof(*repair));
    struct removal *removal = &repair->removal;

    if (removal->deleted) {
        removal->deleted = false;
        count_repair(control, removal, claim, ailment.condition->type);
    }
    if (removal_paused(control, claim) ||
        (claim->meta.deleted_ms && claim_deadline_ms(claim) <= now_ms))
        return NEVER_MS;
    if (!cluster_sync_current(control->sync, CONSULTED) || kube_clock_is_ahead(control->cluster))
        return now_ms + STALE_RETRY_MS;

    /* Of what candidacy asks, only the share of unhealthy nodes is left to fail. */
    if (!removal_allowed(control, claim, METHOD_REPAIR)) {
        report_outbreak(control, claim);
        return now_ms + BLOCKED_RETRY_MS;
    }
    if (!witness_confirms(&repair->node, task, KIND_NODE, node->meta.name) ||
        !removal_confirms_pool(removal, task, claim))
        return NEVER_MS;

    /* Whoever deleted it, its pods would otherwise wait on a node that cannot stop them. */
    if (claim->meta.deleted_ms) {
        removal_force(task, claim);
        return NEVER_MS;
    }
    return removal_start(removal, task, claim, "unhealthy");
}

const struct controller_ops NODE_REPAIR = {.observe = wake_claims, .reconcile = reconcile};
