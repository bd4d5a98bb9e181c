/* Deletes a registered NodeClaim whose machine has gone, or whose Node has.
 *
 * A Ready Node is proof of its machine, whatever the cloud says. For any other, the cloud is asked
 * about that one instance, several times: what its lists omit counts for nothing. */
#include "base/alloc.h"
#include "control/autoscaler/brake.h"
#include "control/autoscaler/cloud_calls.h"
#include "control/autoscaler/removal.h"
#include "control/witness.h"
#include "model/repair.h"

#define MISSES 3
#define AFTER_MISS_MS (10 * SECOND_MS)
#define AFTER_VERDICT_MS MINUTE_MS
#define BOOT_WAIT_MS (2 * MINUTE_MS) /* a new instance may not be visible yet */

/* A kubelet that restarts registers its Node again. */
#define NODE_WAIT_MS (30 * SECOND_MS)

#define FEW_NODES 2U

struct inquiry {
    struct removal removal;
    struct witness node;
    bool cleared;    /* by the brake */
    uint32_t misses; /* in a row */
    int64_t ask_ms;
    int64_t nodeless_since_ms;
};

static void answered(void *context, const struct provider_reply *reply)
{
    struct task *task = context;
    struct inquiry *inquiry = task->memory;
    bool missing = reply->error.kind == ERROR_NOT_FOUND;

    inquiry->misses = missing ? inquiry->misses + 1 : 0;
    inquiry->ask_ms = control_now_ms(task->control) +
                      (missing && inquiry->misses < MISSES ? AFTER_MISS_MS : AFTER_VERDICT_MS);
    task_finish(task, missing ? NULL : &reply->error);
}

struct census {
    uint32_t registered;
    uint32_t nodeless;
    uint32_t unready;
};

static struct census take_census(const struct state *state)
{
    struct census census = {0};

    STATE_EACH(struct node_claim, claim, state, KIND_NODE_CLAIM) {
        if (claim->meta.deleted_ms || !conditions_true(claim->conditions, CONDITION_REGISTERED))
            continue;

        const struct node *node = claim_node(state, claim);

        census.registered++;
        census.nodeless += !node;
        census.unready += node && !node_is_ready(node);
    }
    return census;
}

/* Many Nodes that vanish together point to an accident, which someone may yet undo. And while most
 * are unready, the cloud's word is all there is, though it may be that of another account. The loss
 * of one zone in three is cleared up at once. */
static bool brake_allows(const struct task *task, const struct inquiry *inquiry, bool has_node)
{
    struct controller *controller = task->controller;
    struct census census = take_census(task->control->state);

    if (!has_node)
        return inquiry->misses >= MISSES || !repair_is_halted(census.nodeless, census.registered) ||
               brake_lets_one_go(controller->data, controller,
                                 (struct mass_removal){"node_missing", "NodeClaims have no Node",
                                                       census.nodeless, census.registered});
    return census.unready <= MAX(FEW_NODES, census.registered / 2) ||
           brake_lets_one_go(controller->data, controller,
                             (struct mass_removal){"instance_missing",
                                                   "Nodes are unready and may lack an instance",
                                                   census.unready, census.registered});
}

static bool seems_lost(const struct inquiry *inquiry, int64_t now_ms)
{
    return inquiry->misses >= MISSES ||
           (inquiry->nodeless_since_ms && now_ms - inquiry->nodeless_since_ms >= NODE_WAIT_MS);
}

static int64_t reconcile(struct task *task)
{
    const struct control *control = task->control;
    const struct node_claim *claim = task_claim(task);
    const struct node *node = claim ? claim_node(control->state, claim) : NULL;
    int64_t now_ms = control_now_ms(control);

    if (!claim || claim->meta.deleted_ms || (node && node_is_ready(node)) ||
        !conditions_true(claim->conditions, CONDITION_REGISTERED))
        return task_forget(task);
    if (node && !conditions_true(claim->conditions, CONDITION_INITIALIZED) &&
        now_ms < claim->meta.created_ms + BOOT_WAIT_MS)
        return claim->meta.created_ms + BOOT_WAIT_MS;
    if (!cluster_sync_current(control->sync, KIND_BIT(KIND_NODE) | KIND_BIT(KIND_NODE_CLAIM))) {
        task_forget(task);
        return now_ms + STALE_RETRY_MS;
    }

    struct inquiry *inquiry = task_memory(task, claim, sizeof(*inquiry));
    struct instance_ref ref = instance_ref_of(claim);

    if (node || !inquiry->nodeless_since_ms)
        inquiry->nodeless_since_ms = node ? 0 : now_ms;
    if (seems_lost(inquiry, now_ms)) {
        if (!witness_confirms(&inquiry->node, task, KIND_NODE, claim->node_name))
            return NEVER_MS;
        inquiry->cleared = inquiry->cleared || brake_allows(task, inquiry, node != NULL);
        if (inquiry->cleared)
            return removal_start(&inquiry->removal, task, claim, "garbage_collected");
    }
    if (now_ms < inquiry->ask_ms)
        return node ? inquiry->ask_ms : MIN(inquiry->ask_ms, now_ms + NODE_WAIT_MS);
    return task_get_instance(task, &ref, answered);
}

static void init(struct controller *controller)
{
    controller->data = NEW(struct brake);
}

static void done(struct controller *controller)
{
    free(controller->data);
}

const struct controller_ops CLAIM_GARBAGE = {
    .init = init,
    .done = done,
    .observe = wake_claims,
    .reconcile = reconcile,
};
