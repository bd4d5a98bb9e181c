/* A key is a pool's name, or a class's GROUP/KIND/NAME. */
#include "control/autoscaler/meters/expiry.h"

#include <ctype.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/autoscaler/fleet.h"

void series_expiry_done(struct series_expiry *expiry)
{
    map_done_with(&expiry->due_ms, free);
}

static bool exists(const struct state *state, const char *key)
{
    return state_get(state, strchr(key, '/') ? KIND_NODE_CLASS : KIND_NODE_POOL, NULL, key);
}

/* Its claims and Nodes may outlast it, and are still counted under its name. */
static bool is_in_use(const struct state *state, const char *key)
{
    STATE_EACH(struct node_claim, claim, state, KIND_NODE_CLAIM)
        if (text_equal(pool_name_of(claim), key) || text_equal(claim->spec.class_ref.key, key))
            return true;
    STATE_EACH(struct node, node, state, KIND_NODE)
        if (text_equal(pool_name_of(node), key))
            return true;
    return exists(state, key);
}

static void put_off(struct series_expiry *expiry, struct controller *controller, const char *key)
{
    int64_t *due_ms = NEW(int64_t);

    *due_ms = control_now_ms(controller->control) + SERIES_LINGER_MS;
    free(map_put(&expiry->due_ms, key, due_ms));
    controller_wake_after(controller, key, SERIES_LINGER_MS);
}

void series_expiry_observe(struct series_expiry *expiry, struct controller *controller,
                           const struct object *gone)
{
    const char *keys[2] = {0};

    if (gone->kind == KIND_NODE_POOL || gone->kind == KIND_NODE_CLASS)
        keys[0] = gone->name;
    if (gone->kind == KIND_NODE || gone->kind == KIND_NODE_CLAIM)
        keys[0] = pool_name_of(gone);
    if (gone->kind == KIND_NODE_CLAIM)
        keys[1] = ((const struct node_claim *)gone)->spec.class_ref.key;
    for (size_t i = 0; i < LENGTH(keys); i++)
        if (!text_empty(keys[i]) && !exists(controller->control->state, keys[i]))
            put_off(expiry, controller, keys[i]);
}

static void drop_series(struct metrics *metrics, const char *key)
{
    const char *slash = strrchr(key, '/');

    if (!slash) {
        metrics_drop_series(metrics, "nodepool", key);
        metrics_drop_series(metrics, "karpenter_sh_nodepool", key);
        return;
    }

    AUTO_FREE char *label = xprintf("%.*s", (int)(slash - key), key);

    for (char *at = label; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower((unsigned char)*at) : '_';
    metrics_drop_series(metrics, label, slash + 1);
}

int64_t series_expiry_reconcile(struct series_expiry *expiry, const struct task *task)
{
    const int64_t *due_ms = map_get(&expiry->due_ms, task->key);

    if (due_ms && control_now_ms(task->control) < *due_ms)
        return *due_ms;
    free(map_remove(&expiry->due_ms, task->key));
    if (!is_in_use(task->control->state, task->key))
        drop_series(task->control->metrics, task->key);
    return NEVER_MS;
}
