/* Karpenter would not remove a gate, and launches nothing for a pod that is nominated. While a
 * claim that was given up has no instance, it launches nothing at all. */
#include "control/autoscaler/leftovers.h"

#include "control/autoscaler/claim_stages.h"
#include "control/autoscaler/gate.h"
#include "control/autoscaler/nominator.h"

static void open_gate(const struct control *control, const void *node)
{
    if (node_is_gated(node))
        writer_untaint(control->writer, node, &GATE, NULL, NULL);
}

static void reprieve(const struct control *control, const void *object)
{
    const struct node *node = object;
    const struct host *host = state_host_of_node(control->state, node->meta.name);
    const struct node_claim *claim = host ? host->claim : NULL;
    const struct taint *taint =
        taints_find(node->taints, KNOWN(TAINT_DISRUPTED), EFFECT_NO_SCHEDULE);

    if (taint && claim && !claim->meta.deleted_ms && !node->meta.deleted_ms &&
        fleet_serves(control, &claim->spec.class_ref))
        writer_untaint(control->writer, node, taint, NULL, NULL);
}

static void clear_claim(const struct control *control, const void *object)
{
    const struct node_claim *claim = object;

    if (claim_failure_of(claim) && !claim->meta.deleted_ms &&
        fleet_serves(control, &claim->spec.class_ref))
        writer_delete(control->writer, claim, DEFAULT_GRACE, NULL, NULL);
}

static void clear_pod(const struct control *control, const void *object)
{
    const struct pod *pod = object;

    if (pod->nomination_ours && !pod->node_name)
        nomination_write(control->writer, pod, NULL, NULL, NULL);
}

/* The objects are held first, since starting a write changes the state. */
static void clear_each(const struct control *control, enum kind kind,
                       void (*clear)(const struct control *control, const void *object))
{
    SCOPED_ARENA(arena);
    VEC(const void *) objects = {0};

    STATE_EACH(struct object, object, control->state, kind) {
        object_retain(object);
        object_give(&arena, object);
        vec_push_in(&arena, &objects, object);
    }
    VEC_EACH(object, &objects)
        clear(control, *object);
}

void leftovers_clear(const struct control *control, bool alone)
{
    clear_each(control, KIND_NODE, open_gate);
    if (alone)
        clear_each(control, KIND_NODE, reprieve);
    clear_each(control, KIND_NODE_CLAIM, clear_claim);
    clear_each(control, KIND_POD, clear_pod);
}
