#include "codec/decode.h"

#include <assert.h>
#include <string.h>

#include "base/arena_room.h"
#include "base/text.h"
#include "codec/parts.h"
#include "model/names.h"
#include "model/object_room.h"

#define TRIAL_ROOM 4096

static kind_decode_fn namespace_decode;

static const struct {
    struct api_kind api;
    kind_decode_fn *decode;
} kinds[KIND_COUNT] = {
    [KIND_POD] = {{"", "v1", "Pod", "pods", true}, pod_decode},
    [KIND_NODE] = {{"", "v1", "Node", "nodes"}, node_decode},
    [KIND_NODE_CLAIM] = {{"karpenter.sh", "v1", "NodeClaim", "nodeclaims"}, node_claim_decode},
    [KIND_NODE_POOL] = {{"karpenter.sh", "v1", "NodePool", "nodepools"}, node_pool_decode},
    [KIND_NODE_CLASS] = {.decode = node_class_decode},
    [KIND_DAEMON_SET] = {{"apps", "v1", "DaemonSet", "daemonsets", true}, daemon_set_decode},
    [KIND_DISRUPTION_BUDGET] = {{"policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets",
                                 true},
                                disruption_budget_decode},
    [KIND_NAMESPACE] = {{"", "v1", "Namespace", "namespaces"}, namespace_decode},
    [KIND_VOLUME_CLAIM] = {{"", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", true},
                           volume_claim_decode},
    [KIND_VOLUME] = {{"", "v1", "PersistentVolume", "persistentvolumes"}, volume_decode},
    [KIND_STORAGE_CLASS] = {{"storage.k8s.io", "v1", "StorageClass", "storageclasses"},
                            storage_class_decode},
    [KIND_CSI_NODE] = {{"storage.k8s.io", "v1", "CSINode", "csinodes"}, csi_node_decode},
    [KIND_VOLUME_ATTACHMENT] = {{"storage.k8s.io", "v1", "VolumeAttachment", "volumeattachments"},
                                volume_attachment_decode},
    [KIND_SERVICE] = {{"", "v1", "Service", "services", true}, pod_set_decode},
    [KIND_REPLICA_SET] = {{"apps", "v1", "ReplicaSet", "replicasets", true}, pod_set_decode},
    [KIND_REPLICATION_CONTROLLER] = {{"", "v1", "ReplicationController", "replicationcontrollers",
                                      true},
                                     pod_set_decode},
    [KIND_STATEFUL_SET] = {{"apps", "v1", "StatefulSet", "statefulsets", true}, pod_set_decode},
    [KIND_CSI_DRIVER] = {{"storage.k8s.io", "v1", "CSIDriver", "csidrivers"}, csi_driver_decode},
    [KIND_STORAGE_CAPACITY] = {{"storage.k8s.io", "v1", "CSIStorageCapacity",
                                "csistoragecapacities", true},
                               storage_capacity_decode},
    [KIND_NODE_OVERLAY] = {{"karpenter.sh", "v1alpha1", "NodeOverlay", "nodeoverlays"},
                           node_overlay_decode},
    [KIND_CAPACITY_BUFFER] = {{"autoscaling.x-k8s.io", "v1beta1", "CapacityBuffer",
                               "capacitybuffers", true},
                              capacity_buffer_decode},
    [KIND_POD_TEMPLATE] = {{"", "v1", "PodTemplate", "podtemplates", true}, pod_template_decode},
    [KIND_SCALABLE_DEPLOYMENT] = {{"apps", "v1", "Deployment", "deployments", true},
                                  pod_template_decode},
    [KIND_SCALABLE_REPLICA_SET] = {{"apps", "v1", "ReplicaSet", "replicasets", true},
                                   pod_template_decode},
    [KIND_SCALABLE_STATEFUL_SET] = {{"apps", "v1", "StatefulSet", "statefulsets", true},
                                    pod_template_decode},
};

static const struct api_kind node_classes[] = {
    {"karpenter.k8s.aws", "v1", "EC2NodeClass", "ec2nodeclasses"},
    {"karpenter.kwok.sh", "v1alpha1", "KWOKNodeClass", "kwoknodeclasses"},
    {"karpenter.cluster.x-k8s.io", "v1alpha1", "ClusterAPINodeClass", "clusterapinodeclasses"},
};

const struct api_kind *api_kind_of(enum kind kind)
{
    return &kinds[kind].api;
}

static bool is_api_kind(const struct api_kind *api, const char *api_version, const char *name)
{
    if (!api->name || !api_version || !text_equal(name, api->name))
        return false;
    if (!*api->group)
        return text_equal(api_version, api->version);

    size_t length = strlen(api->group);

    return text_starts_with(api_version, api->group) && api_version[length] == '/' &&
           text_equal(api_version + length + 1, api->version);
}

bool api_kind_find(const char *api_version, const char *name, enum kind *out)
{
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        if (is_api_kind(&kinds[i].api, api_version, name)) {
            *out = (enum kind)i;
            return true;
        }
    }
    for (size_t i = 0; i < LENGTH(node_classes); i++) {
        if (is_api_kind(&node_classes[i], api_version, name)) {
            *out = KIND_NODE_CLASS;
            return true;
        }
    }
    return false;
}

/* The API server labels each namespace with its name. */
static void namespace_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct object *meta = object;
    struct label name = {KNOWN(LABEL_NAMESPACE_NAME), decoder_atom(d, meta->name)};
    const struct labels *own = labels_intern(d->interner, &name, 1);

    (void)source;
    meta->labels = labels_merge(d->interner, meta->labels, own);
    shared_give(d->arena, meta->labels);
    shared_release(own);
}

static void metadata_decode(struct decoder *d, const struct json *metadata, struct object *meta)
{
    int64_t version = 0;

    field_require(d, d->root, "metadata");
    meta->name = field_text(d, metadata, "name", "");
    if (!*meta->name)
        meta->name = field_text(d, metadata, "generateName", "");
    if (!*meta->name)
        field_malformed(d, metadata, "name", "is required");
    if (kinds[meta->kind].api.namespaced) {
        const char *namespace = field_string(d, metadata, "namespace", "");

        meta->namespace = decoder_atom(d, *namespace ? namespace : "default");
    }
    meta->uid = field_text(d, metadata, "uid", "");
    if (text_to_int(field_string(d, metadata, "resourceVersion", ""), &version))
        meta->version = (uint64_t)MAX(version, 0);
    if (!kind_is_pod_set(meta->kind))
        meta->labels = field_labels(d, metadata, "labels", NULL);
    meta->created_ms = field_time(d, metadata, "creationTimestamp");
    meta->deleted_ms = field_time(d, metadata, "deletionTimestamp");
}

static bool fill(struct decoder *d, struct object *object, struct error *err)
{
    struct kind_source source = {0};

    value_is(d, d->root, JSON_OBJECT);
    source.metadata = field_object(d, d->root, "metadata");
    source.spec = field_object(d, d->root, "spec");
    source.status = field_object(d, d->root, "status");
    metadata_decode(d, source.metadata, object);

    struct object named = *object;

    kinds[object->kind].decode(d, &source, object);
    return decoder_check(d, err) ||
           error_wrap(err, "%s%s%.320s",
                      json_string_or(json_get(d->root, "kind"), kind_name(object->kind)),
                      *named.name ? " " : "", *named.name ? object_key(d->scratch, &named) : "");
}

static struct object *pod_of(struct interner *interner, const struct json *json, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct decoder decoder = {interner, json, &scratch, &scratch};
    struct pod draft = {.meta.kind = KIND_POD};

    return fill(&decoder, &draft.meta, err) ? &pod_pack(&draft)->meta : NULL;
}

static struct object *decode_in_room(struct interner *interner, enum kind kind,
                                     const struct json *json, size_t room, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct object *object = object_new_with_room(kind, room);
    struct decoder decoder = {interner, json, object->arena, &scratch};

    if (fill(&decoder, object, err))
        return object;
    object_release(object);
    return NULL;
}

/* An object cannot be moved, so a first decoding finds out how much room it needs. */
static struct object *snug_object_of(struct interner *interner, enum kind kind,
                                     const struct json *json, struct error *err)
{
    struct object *trial = decode_in_room(interner, kind, json, TRIAL_ROOM, err);
    struct object *object =
        trial ? decode_in_room(interner, kind, json, arena_room_used(trial->arena), err) : NULL;

    object_release(trial);
    return object;
}

bool object_decode(struct interner *interner, enum kind kind, const struct json *json,
                   struct object **out, struct error *err)
{
    assert(kinds[kind].decode);

    struct object *object =
        kind == KIND_POD ? pod_of(interner, json, err) : snug_object_of(interner, kind, json, err);

    if (object)
        *out = object;
    return object != NULL;
}
