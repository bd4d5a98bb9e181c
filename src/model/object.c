#include "model/object.h"

#include <assert.h>
#include <string.h>

#include "base/arena_room.h"
#include "base/text.h"
#include "base/vec.h"
#include "model/buffer.h"
#include "model/catalog.h"
#include "model/node_overlay.h"
#include "model/object_room.h"
#include "model/pod.h"
#include "model/pool.h"
#include "model/volume.h"

static const struct {
    const char *name;
    size_t size;
} kinds[KIND_COUNT] = {
    [KIND_POD] = {"Pod", sizeof(struct pod)},
    [KIND_NODE] = {"Node", sizeof(struct node)},
    [KIND_NODE_CLAIM] = {"NodeClaim", sizeof(struct node_claim)},
    [KIND_NODE_POOL] = {"NodePool", sizeof(struct node_pool)},
    [KIND_NODE_CLASS] = {"NodeClass", sizeof(struct node_class)},
    [KIND_CATALOG] = {"Catalog", sizeof(struct catalog)},
    [KIND_DAEMON_SET] = {"DaemonSet", sizeof(struct daemon_set)},
    [KIND_DISRUPTION_BUDGET] = {"PodDisruptionBudget", sizeof(struct disruption_budget)},
    [KIND_NAMESPACE] = {"Namespace", sizeof(struct object)},
    [KIND_VOLUME_CLAIM] = {"PersistentVolumeClaim", sizeof(struct volume_claim)},
    [KIND_VOLUME] = {"PersistentVolume", sizeof(struct volume)},
    [KIND_STORAGE_CLASS] = {"StorageClass", sizeof(struct storage_class)},
    [KIND_CSI_NODE] = {"CSINode", sizeof(struct csi_node)},
    [KIND_VOLUME_ATTACHMENT] = {"VolumeAttachment", sizeof(struct volume_attachment)},
    [KIND_SERVICE] = {"Service", sizeof(struct pod_set)},
    [KIND_REPLICA_SET] = {"ReplicaSet", sizeof(struct pod_set)},
    [KIND_REPLICATION_CONTROLLER] = {"ReplicationController", sizeof(struct pod_set)},
    [KIND_STATEFUL_SET] = {"StatefulSet", sizeof(struct pod_set)},
    [KIND_CSI_DRIVER] = {"CSIDriver", sizeof(struct csi_driver)},
    [KIND_STORAGE_CAPACITY] = {"CSIStorageCapacity", sizeof(struct storage_capacity)},
    [KIND_NODE_OVERLAY] = {"NodeOverlay", sizeof(struct node_overlay)},
    [KIND_CAPACITY_BUFFER] = {"CapacityBuffer", sizeof(struct capacity_buffer)},
    [KIND_POD_TEMPLATE] = {"PodTemplate", sizeof(struct pod_template)},
    [KIND_SCALABLE_DEPLOYMENT] = {"Deployment", sizeof(struct pod_template)},
    [KIND_SCALABLE_REPLICA_SET] = {"ReplicaSet", sizeof(struct pod_template)},
    [KIND_SCALABLE_STATEFUL_SET] = {"StatefulSet", sizeof(struct pod_template)},
};

const char *kind_name(enum kind kind)
{
    return kinds[kind].name;
}

bool kind_is_pod_set(enum kind kind)
{
    return kind >= KIND_SERVICE && kind <= KIND_STATEFUL_SET;
}

static void *object_new_in(enum kind kind, struct arena first)
{
    struct arena *arena = ARENA_NEW(&first, struct arena);

    *arena = first;

    struct object *object = arena_alloc(arena, 1, kinds[kind].size);

    *object = (struct object){
        .refs = 1, .kind = kind, .arena = arena, .name = "", .uid = "", .labels = labels_none()};
    return object;
}

void *object_new(enum kind kind)
{
    return object_new_in(kind, (struct arena){0});
}

void *object_new_with_room(enum kind kind, size_t room)
{
    return object_new_in(kind, arena_with_room(room));
}

static void release_deferred(void *object)
{
    object_release(object);
}

void object_give(struct arena *arena, const void *object)
{
    arena_defer(arena, release_deferred, (void *)object);
}

void *object_derive(const void *object)
{
    const struct object *original = object;
    struct object *copy = object_new(original->kind);
    struct arena *arena = copy->arena;

    memcpy(copy, original, kinds[original->kind].size);
    copy->refs = 1;
    copy->arena = arena;
    object_retain(original);
    object_give(arena, original);
    return copy;
}

void object_retain(const void *object)
{
    if (object)
        ((struct object *)object)->refs++;
}

void object_release(const void *object)
{
    struct object *meta = (struct object *)object;

    if (!meta)
        return;
    assert(meta->refs > 0);
    if (--meta->refs)
        return;
    if (meta->arena)
        arena_done(meta->arena);
    else
        pod_destroy((struct pod *)meta);
}

int object_compare(const struct object *a, const struct object *b)
{
    int order = atom_compare(a->namespace, b->namespace);

    return order ? order : text_compare_natural(a->name, b->name);
}

const char *object_key(struct arena *arena, const struct object *object)
{
    if (!object->namespace)
        return arena_strdup(arena, object->name);
    return arena_printf(arena, "%s/%s", object->namespace->text, object->name);
}

bool texts_contain(struct texts texts, const char *text)
{
    VEC_EACH(item, &texts)
        if (text_equal(*item, text))
            return true;
    return false;
}

const struct condition *conditions_find(struct conditions conditions, const char *type)
{
    VEC_EACH(condition, &conditions)
        if (text_equal(condition->type, type))
            return condition;
    return NULL;
}

bool conditions_true(struct conditions conditions, const char *type)
{
    const struct condition *condition = conditions_find(conditions, type);

    return condition && condition->status == CONDITION_TRUE;
}

const char *condition_status_name(enum condition_status status)
{
    static const char *const names[] = {
        [CONDITION_UNKNOWN] = "Unknown", [CONDITION_TRUE] = "True", [CONDITION_FALSE] = "False"};

    return names[status];
}
