/* Interned values are equal if their addresses are. */
#include "model/same.h"

#include "base/text.h"
#include "base/vec.h"
#include "model/node.h"
#include "model/pod.h"

static bool same_texts(struct texts a, struct texts b)
{
    for (uint32_t i = 0; i < MIN(a.count, b.count); i++)
        if (!text_equal(a.items[i], b.items[i]))
            return false;
    return a.count == b.count;
}

static bool same_taints(struct taints a, struct taints b)
{
    for (uint32_t i = 0; i < MIN(a.count, b.count); i++)
        if (a.items[i].key != b.items[i].key || a.items[i].value != b.items[i].value ||
            a.items[i].effect != b.items[i].effect || a.items[i].added_ms != b.items[i].added_ms)
            return false;
    return a.count == b.count;
}

static bool same_condition(const struct condition *a, const struct condition *b)
{
    return text_equal(a->type, b->type) && a->status == b->status &&
           text_equal(a->reason, b->reason) && text_equal(a->message, b->message) &&
           a->changed_ms == b->changed_ms && a->generation == b->generation;
}

static bool same_conditions(struct conditions a, struct conditions b)
{
    for (uint32_t i = 0; i < MIN(a.count, b.count); i++)
        if (!same_condition(&a.items[i], &b.items[i]))
            return false;
    return a.count == b.count;
}

static bool same_node(const struct node *a, const struct node *b)
{
    return a->annotations == b->annotations && same_texts(a->finalizers, b->finalizers) &&
           text_equal(a->provider_id, b->provider_id) && same_taints(a->taints, b->taints) &&
           resources_equal(a->capacity, b->capacity) &&
           resources_equal(a->allocatable, b->allocatable) &&
           same_conditions(a->conditions, b->conditions) && a->makeup == b->makeup &&
           a->cordoned == b->cordoned;
}

static bool same_pod_spec(const struct pod *a, const struct pod *b)
{
    return a->class == b->class && a->makeup == b->makeup && a->owner == b->owner &&
           a->controlled == b->controlled && a->node_name == b->node_name &&
           a->target_node == b->target_node && a->extras->gate == b->extras->gate &&
           same_texts(a->extras->volume_claims, b->extras->volume_claims) &&
           a->extras->ephemeral_claims == b->extras->ephemeral_claims &&
           same_texts(a->extras->resource_claims, b->extras->resource_claims) &&
           a->extras->protected_for_ms == b->extras->protected_for_ms &&
           a->grace_period_ms == b->grace_period_ms &&
           a->extras->deletion_cost == b->extras->deletion_cost &&
           a->extras->surge_seconds == b->extras->surge_seconds && a->released == b->released &&
           a->never_preempts == b->never_preempts;
}

static bool same_pod_status(const struct pod *a, const struct pod *b)
{
    return a->phase == b->phase && a->ready == b->ready && a->started_ms == b->started_ms &&
           a->extras->nominated_node == b->extras->nominated_node &&
           a->nomination_ours == b->nomination_ours && a->verdict == b->verdict &&
           a->extras->verdict_hash == b->extras->verdict_hash &&
           a->unschedulable == b->unschedulable && a->preempted == b->preempted;
}

bool object_is_same(const struct object *a, const struct object *b)
{
    if (!a || !b || a->kind != b->kind || a->namespace != b->namespace ||
        !text_equal(a->name, b->name) || !text_equal(a->uid, b->uid) || a->labels != b->labels ||
        a->created_ms != b->created_ms || a->deleted_ms != b->deleted_ms)
        return false;
    if (a->kind == KIND_NODE)
        return same_node((const struct node *)a, (const struct node *)b);
    return a->kind == KIND_POD && same_pod_spec((const struct pod *)a, (const struct pod *)b) &&
           same_pod_status((const struct pod *)a, (const struct pod *)b);
}
