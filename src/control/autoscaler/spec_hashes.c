/* Keeps the hash annotations of NodePools, and of node classes: two controllers of one design.
 *
 * A key is a parent's name in the cache, or CLAIM_PREFIX and a claim's. Claims that need another
 * stamp get it before their parent does, because it follows from what the parent has now. */
#include <string.h>

#include "base/text.h"
#include "codec/encode.h"
#include "codec/shape_hash.h"
#include "control/autoscaler/fleet.h"
#include "solve/drift.h"

#define CLAIM_PREFIX "claim:"

static enum kind parent_kind(const struct task *task)
{
    return task->controller->spec->ops == &POOL_HASH ? KIND_NODE_POOL : KIND_NODE_CLASS;
}

static const char *parent_name(const struct task *task, const struct node_claim *claim)
{
    return parent_kind(task) == KIND_NODE_POOL ? pool_name_of(claim) : claim->spec.class_ref.key;
}

/* Returns the parent, or NULL if it is missing, another provider's or of a kind without a hash. */
static const void *find_parent(const struct task *task, const char *name, struct arena *arena,
                               struct spec_hash *out)
{
    const struct control *control = task->control;
    const struct object *parent =
        state_get_confirmed(control->state, parent_kind(task), NULL, name);

    if (!parent || parent->deleted_ms)
        return NULL;
    if (parent->kind == KIND_NODE_CLASS)
        return provider_class_hash(fleet_of(control)->provider,
                                   CONTAINER_OF(parent, struct node_class, meta), arena, out)
                   ? parent
                   : NULL;

    const struct node_pool *pool = CONTAINER_OF(parent, struct node_pool, meta);

    *out = pool->hash;
    return fleet_serves(control, &pool->spec.class_ref) ? pool : NULL;
}

/* Returns whether `out` differs from what it has. One that has not launched is stamped then. */
static bool needs_stamp(const struct spec_hash *hash, const struct node_claim *claim,
                        struct stamp *out)
{
    struct stamp own = spec_hash_read(hash, claim->annotations);

    *out = spec_hash_for_claim(hash, own, conditions_true(claim->conditions, CONDITION_DRIFTED));
    return !stamp_equal(own, *out) && !claim->meta.deleted_ms &&
           (own.hash || !text_empty(claim->provider_id));
}

static int64_t write_stamp(struct task *task, const void *object, const struct spec_hash *hash,
                           struct stamp stamp)
{
    struct json *patch = json_new_object();
    struct json *annotations = json_ensure_object(patch, "metadata.annotations");

    stamp_encode(annotations, hash, stamp);
    if (((const struct object *)object)->kind != KIND_NODE_CLAIM)
        spec_hash_note(annotations, hash, stamp);
    return task_patch_take(task, object, patch, WRITE_IF_UNCHANGED);
}

/* Karpenter repairs claims of the private version only under a parent of that version, so the
 * parent takes it first. Its hash, and what was seen with it, stay for the claims' sake. */
static int64_t turn_private(struct task *task, const void *parent, struct spec_hash hash)
{
    hash.computed.hash = hash.seen;
    return write_stamp(task, parent, &hash, (struct stamp){hash.stored.hash, PRIVATE_HASH_VERSION});
}

static int64_t stamp_claim(struct task *task, const char *name)
{
    SCOPED_ARENA(arena);
    const struct node_claim *claim =
        state_get_confirmed(task->control->state, KIND_NODE_CLAIM, NULL, name);
    struct spec_hash hash;
    struct stamp stamp;

    if (!claim || !find_parent(task, parent_name(task, claim), &arena, &hash) ||
        !needs_stamp(&hash, claim, &stamp))
        return NEVER_MS;
    return write_stamp(task, claim, &hash, stamp);
}

/* Returns whether there were any. */
static bool wake_unstamped(struct task *task, const struct spec_hash *hash, struct arena *arena)
{
    struct stamp stamp;
    bool any = false;

    STATE_EACH(struct node_claim, claim, task->control->state, KIND_NODE_CLAIM) {
        if (text_equal(parent_name(task, claim), task->key) && needs_stamp(hash, claim, &stamp)) {
            controller_wake(task->controller,
                            arena_printf(arena, CLAIM_PREFIX "%s", claim->meta.name));
            any = true;
        }
    }
    return any;
}

/* Once in each process, since Events expire. */
static void report_foreign(struct task *task, const void *parent, const struct spec_hash *hash,
                           struct arena *arena)
{
    bool *reported = task_memory(task, parent, sizeof(*reported));

    if (*reported)
        return;
    *reported = true;

    const char *message = arena_printf(
        arena,
        "Its stored hash is %s (%s) and tenon computes %s (%s). The stored one stays, so nodes "
        "drift only for edits from now on",
        hash->stored.hash, hash->stored.version, hash->computed.hash, hash->computed.version);

    log_warn(&task->controller->log, "keeping a hash that cannot be reproduced", "name", task->key,
             "detail", message);
    control_warning(task->control, parent, "HashNotReproduced", message);
}

static int64_t reconcile(struct task *task)
{
    SCOPED_ARENA(arena);
    struct spec_hash hash;

    if (text_starts_with(task->key, CLAIM_PREFIX))
        return stamp_claim(task, task->key + strlen(CLAIM_PREFIX));

    const void *parent = find_parent(task, task->key, &arena, &hash);

    if (!parent)
        return task_forget(task);

    struct stamp wanted = spec_hash_wanted(&hash);

    if (!text_equal(wanted.version, PRIVATE_HASH_VERSION) && !stamp_equal(wanted, hash.computed))
        report_foreign(task, parent, &hash, &arena);
    if (stamp_equal(wanted, hash.stored) && text_equal(hash.seen, hash.computed.hash))
        return NEVER_MS;
    if (text_equal(wanted.version, PRIVATE_HASH_VERSION) &&
        !text_equal(hash.stored.version, PRIVATE_HASH_VERSION))
        return turn_private(task, parent, hash);
    if (wake_unstamped(task, &hash, &arena))
        return control_now_ms(task->control) + STALE_RETRY_MS;
    return write_stamp(task, parent, &hash, wanted);
}

static void observe(struct controller *controller, enum kind kind, const void *before,
                    const void *after)
{
    (void)kind;
    controller_wake(controller, ((const struct object *)changed_object(before, after))->name);
}

const struct controller_ops POOL_HASH = {.observe = observe, .reconcile = reconcile};
const struct controller_ops CLASS_HASH = {.observe = observe, .reconcile = reconcile};
