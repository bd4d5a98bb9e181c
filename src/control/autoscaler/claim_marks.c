/* Keeps a NodeClaim's Consolidatable and Drifted conditions, which are True or absent. */
#include "control/autoscaler/claim_marks.h"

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

struct drift_finding {
    const char *reason; /* NULL unless it has drifted */
    bool known;         /* the provider could tell, or did not have to */
    bool cleared;       /* a mark is to come off */
};

static bool can_judge_drift(const struct host *host, const struct node_pool *pool)
{
    return host && pool && !pool->invalid &&
           conditions_true(host->claim->conditions, CONDITION_LAUNCHED);
}

static struct drift_finding find_drift(const struct control *control, const struct host *host,
                                       const struct node_pool *pool)
{
    const struct catalog *catalog =
        state_get(control->state, KIND_CATALOG, NULL, pool->spec.class_ref.key);
    const char *reason =
        claim_drift(&(struct drift_case){host, pool, catalog, true, control_now_ms(control)});
    bool known = reason || provider_drift(fleet_of(control)->provider, host->claim, &reason);

    return (struct drift_finding){reason, known,
                                  !reason && (known || !drifted_by_provider(host->claim))};
}

bool drift_mark_is_stale(const struct control *control, const struct host *host)
{
    const struct node_pool *pool = claim_pool(control->state, host->claim);

    return conditions_true(host->claim->conditions, CONDITION_DRIFTED) &&
           can_judge_drift(host, pool) && find_drift(control, host, pool).cleared;
}

static int64_t mark_drifted(struct status_edit *edit, const struct task *task,
                            const struct node_claim *claim, const struct node_pool *pool)
{
    const struct host *host = state_host_of_claim(task->control->state, claim->meta.name);
    int64_t rotation_ms = claim_rotation_ms(claim, pool);

    if (!can_judge_drift(host, pool))
        return NEVER_MS;

    struct drift_finding found = find_drift(task->control, host, pool);

    if (found.reason && !conditions_true(claim->conditions, CONDITION_DRIFTED))
        log_debug(&task->controller->log, "drifted", "NodeClaim", task->key, "reason",
                  found.reason);
    if (found.reason)
        status_set(edit, CONDITION_DRIFTED, CONDITION_TRUE, found.reason, found.reason);
    else if (found.cleared)
        status_remove(edit, CONDITION_DRIFTED);
    return MIN(edit->now_ms + (found.known ? RECHECK_MS : UNKNOWN_RECHECK_MS),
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
