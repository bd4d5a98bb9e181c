/* Keeps a NodeClaim's Consolidatable and Drifted conditions, which are True or absent. */
#include "base/text.h"
#include "control/autoscaler/backlog.h"
#include "control/autoscaler/fleet.h"
#include "solve/candidacy.h"
#include "solve/drift.h"

/* For what changes without a word: the catalog, and whatever the provider compares. */
#define RECHECK_MS (5 * MINUTE_MS)
#define UNKNOWN_RECHECK_MS (30 * SECOND_MS)

static int64_t mark_consolidatable(struct status_edit *edit, const struct node_claim *claim,
                                   const struct node_pool *pool)
{
    int64_t quiet_ms = claim_consolidatable_ms(claim, pool);

    /* Pod events are rounded up to the second, which must not undo a consolidateAfter of 0s. */
    if (quiet_ms == NEVER_MS ||
        (edit->now_ms < quiet_ms && pool->disruption.consolidate_after_ms)) {
        status_remove(edit, CONDITION_CONSOLIDATABLE);
        return quiet_ms;
    }
    status_set_true(edit, CONDITION_CONSOLIDATABLE);
    return NEVER_MS;
}

static bool drifted_by_provider(const struct node_claim *claim)
{
    static const char *const own[] = {DRIFT_POOL, DRIFT_REQUIREMENTS, DRIFT_INSTANCE_TYPE,
                                      DRIFT_ROTATION};
    const struct condition *drifted = conditions_find(claim->conditions, CONDITION_DRIFTED);

    return drifted && !texts_contain((struct texts){own, LENGTH(own)}, drifted->reason);
}

static int64_t mark_drifted(struct status_edit *edit, const struct task *task,
                            const struct node_claim *claim, const struct node_pool *pool)
{
    const struct state *state = task->control->state;
    const struct host *host = state_host_of_claim(state, claim->meta.name);
    const struct catalog *catalog = state_get(state, KIND_CATALOG, NULL, pool->spec.class_ref.key);
    int64_t rotation_ms = claim_rotation_ms(claim, pool);

    if (!host || pool->invalid || !conditions_true(claim->conditions, CONDITION_LAUNCHED))
        return NEVER_MS;

    const char *reason = claim_drift(&(struct drift_case){host, pool, catalog, true, edit->now_ms});
    bool known = reason || provider_drift(fleet_of(task->control)->provider, claim, &reason);

    if (reason && !conditions_true(claim->conditions, CONDITION_DRIFTED))
        log_debug(&task->controller->log, "drifted", "NodeClaim", task->key, "reason", reason);
    if (reason)
        status_set(edit, CONDITION_DRIFTED, CONDITION_TRUE, reason, reason);
    else if (known || !drifted_by_provider(claim))
        status_remove(edit, CONDITION_DRIFTED);
    return MIN(edit->now_ms + (known ? RECHECK_MS : UNKNOWN_RECHECK_MS),
               rotation_ms > edit->now_ms ? rotation_ms : NEVER_MS);
}

static int64_t reconcile(struct task *task)
{
    const struct node_claim *claim = task_claim(task);
    const struct node_pool *pool = claim ? claim_pool(task->control->state, claim) : NULL;

    if (!pool || claim->meta.deleted_ms)
        return NEVER_MS;

    SCOPED_STATUS_EDIT(edit, task, claim);
    int64_t quiet_ms = mark_consolidatable(&edit, claim, pool);
    int64_t recheck_ms = mark_drifted(&edit, task, claim, pool);

    if (edit.changed && backlog_is_full(task))
        return edit.now_ms + BACKLOG_RETRY_MS;
    status_write(&edit, task);
    return MIN(quiet_ms, recheck_ms);
}

const struct controller_ops CLAIM_MARKS = {.observe = wake_claims, .reconcile = reconcile};
