/* Deletes a registered NodeClaim whose machine has gone, or whose Node has.
 *
 * A Ready Node is proof of its machine, whatever the cloud says. For any other, the cloud is asked
 * about that one instance, several times: what its lists omit counts for nothing. */
#include "control/autoscaler/cloud_calls.h"
#include "control/autoscaler/removal.h"
#include "model/repair.h"

#define MISSES 3
#define AFTER_MISS_MS (10 * SECOND_MS)
#define AFTER_HIT_MS MINUTE_MS
#define BOOT_WAIT_MS (2 * MINUTE_MS) /* a new instance may not be visible yet */

/* A kubelet that restarts registers its Node again. */
#define NODE_WAIT_MS (30 * SECOND_MS)
#define MANY_NODES_WAIT_MS (15 * MINUTE_MS)

struct inquiry {
    struct removal removal;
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
    inquiry->ask_ms = control_now_ms(task->control) + (missing ? AFTER_MISS_MS : AFTER_HIT_MS);
    task_finish(task, missing ? NULL : &reply->error);
}

/* Many Nodes that vanish together point to an accident, which someone may yet undo. */
static bool many_lack_nodes(const struct state *state)
{
    uint32_t registered = 0;
    uint32_t nodeless = 0;

    STATE_EACH(struct node_claim, claim, state, KIND_NODE_CLAIM) {
        if (!claim->meta.deleted_ms && conditions_true(claim->conditions, CONDITION_REGISTERED)) {
            registered++;
            nodeless += !claim_node(state, claim);
        }
    }
    return repair_is_halted(nodeless, registered);
}

static bool node_is_lost(const struct state *state, const struct inquiry *inquiry, int64_t now_ms)
{
    int64_t waited_ms = inquiry->nodeless_since_ms ? now_ms - inquiry->nodeless_since_ms : 0;

    return waited_ms >= MANY_NODES_WAIT_MS ||
           (waited_ms >= NODE_WAIT_MS && !many_lack_nodes(state));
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
    if (inquiry->misses >= MISSES || node_is_lost(control->state, inquiry, now_ms))
        return removal_start(&inquiry->removal, task, claim, "garbage_collected");
    if (now_ms < inquiry->ask_ms)
        return node ? inquiry->ask_ms : MIN(inquiry->ask_ms, now_ms + NODE_WAIT_MS);
    return task_get_instance(task, &ref, answered);
}

const struct controller_ops CLAIM_GARBAGE = {.observe = wake_claims, .reconcile = reconcile};
