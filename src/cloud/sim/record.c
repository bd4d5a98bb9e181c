/* Writes and reads the ConfigMaps that stand for machines. */
#include "cloud/sim/record.h"

#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "cloud/sim/nodes.h"
#include "cloud/sim/status.h"
#include "codec/decode.h"
#include "codec/encode.h"
#include "model/names.h"

#define SIM_SCHEME "sim://"
#define KWOK_SCHEME "kwok://"
#define KWOK_MARK "kwok.x-k8s.io/node"
#define NAME_STEM_MAX 47 /* with a prefix and a suffix, a valid hostname label */

/* Deprecated and driver-specific labels that kubelets, cloud controllers and CSI drivers add. */
static const struct {
    const char *key;
    const char *twin;
} label_twins[] = {
    {LABEL_ARCH, "beta.kubernetes.io/arch"},
    {LABEL_OS, "beta.kubernetes.io/os"},
    {LABEL_INSTANCE_TYPE, "beta.kubernetes.io/instance-type"},
    {LABEL_ZONE, "failure-domain.beta.kubernetes.io/zone"},
    {LABEL_REGION, "failure-domain.beta.kubernetes.io/region"},
    {LABEL_ZONE, "topology.ebs.csi.aws.com/zone"},
};

const char *record_name(struct arena *arena, const char *claim_uid)
{
    return arena_printf(arena, "tenon-sim-%s", claim_uid);
}

bool record_owns_provider_id(const char *provider_id)
{
    return text_starts_with(provider_id, SIM_SCHEME) || text_starts_with(provider_id, KWOK_SCHEME);
}

static const char *node_name(struct arena *arena, const struct record_order *order)
{
    const struct object *claim = &order->claim->meta;
    char *name = arena_printf(arena, "%s-%.*s-%" PRIu32, order->kwok ? "kwok" : "sim",
                              NAME_STEM_MAX, claim->name, (uint32_t)hash_text(claim->uid));

    /* A stem that is cut at a dot would not be a valid name. */
    for (char *dot = strchr(name, '.'); dot; dot = strchr(dot, '.'))
        *dot = '-';
    return name;
}

static void set_labels(struct json *object, const struct labels *labels)
{
    for (uint32_t i = 0; labels && i < labels->count; i++)
        json_set_string(object, labels->items[i].key->text, labels->items[i].value->text);
}

static struct json *cloud_labels(struct arena *arena, const struct record_order *order)
{
    struct json *labels = labels_encode(order->choice.type->labels);

    set_labels(labels, order->choice.offering->labels);
    if (order->kwok) {
        json_set_string(labels, KWOK_MARK, "fake");
        json_set_string(labels, "kwok-partition", "a");
        json_set_string(labels, "eks-node-viewer/instance-price",
                        arena_printf(arena, "%f", order->choice.offering->price));
    }
    return labels;
}

static void label_node(struct json *node, const struct record_order *order,
                       const struct json *from_cloud)
{
    const struct object *claim = &order->claim->meta;
    struct json *labels = json_ensure_object(node, "metadata.labels");
    bool claim_is_hostname = order->kwok && strlen(claim->name) <= NAME_STEM_MAX;

    set_labels(labels, claim->labels);
    json_merge(labels, from_cloud);
    json_set_string(labels, LABEL_SIM_INSTANCE, claim->uid);
    json_set_string(labels, LABEL_HOSTNAME,
                    claim_is_hostname ? claim->name : kube_metadata(node, "name"));
    for (size_t i = 0; i < LENGTH(label_twins); i++) {
        const char *value = json_string(json_get(labels, label_twins[i].key));

        if (value)
            json_set_string(labels, label_twins[i].twin, value);
    }
}

static void describe_machine(struct json *node, const struct record_order *order)
{
    struct json *status = json_ensure_object(node, "status");
    struct json *info = json_ensure_object(status, "nodeInfo");
    const struct choice *choice = &order->choice;

    json_set(status, "capacity", resources_encode(choice->type->capacity));
    json_set(status, "allocatable", resources_encode(choice->type->allocatable));
    json_set_string(info, "architecture", atom_text(choice_label(choice, KNOWN(LABEL_ARCH))));
    json_set_string(info, "operatingSystem", atom_text(choice_label(choice, KNOWN(LABEL_OS))));
    json_set_string(info, "kubeletVersion", "simulated");
    sim_node_report_booting(node, order->launched_ms);
}

static struct json *node_manifest(struct arena *arena, const struct record_order *order,
                                  const struct json *from_cloud)
{
    const char *name = node_name(arena, order);
    const char *zone = atom_text(choice_label(&order->choice, KNOWN(LABEL_ZONE)));
    struct json *node = kube_object_new(&KUBE_NODES, NULL, name);
    struct json *annotations = json_ensure_object(node, "metadata.annotations");
    struct taint unregistered = {KNOWN(TAINT_UNREGISTERED), KNOWN(VALUE_EMPTY), EFFECT_NO_EXECUTE};

    label_node(node, order, from_cloud);
    json_set_string(annotations, ANNOTATION_PRICE,
                    arena_printf(arena, "%.10g", order->choice.offering->price));
    if (order->has_class_hash)
        stamp_encode(annotations, &order->class_hash, spec_hash_wanted(&order->class_hash));
    if (order->kwok)
        json_set_string(annotations, KWOK_MARK, "fake");
    json_set_string(json_ensure_object(node, "spec"), "providerID",
                    order->kwok ? arena_printf(arena, KWOK_SCHEME "%s", name)
                                : arena_printf(arena, SIM_SCHEME "/%s/%s", zone, name));
    json_append(json_ensure_array(node, "spec.taints"), taint_encode(&unregistered));
    describe_machine(node, order);
    return node;
}

static void set_document_take(struct json *data, const char *key, struct json *value)
{
    SCOPED_BUF(text);

    json_write(&text, value);
    json_set_string(data, key, buf_text(&text));
    json_free(value);
}

static void set_instant(struct json *data, const char *key, int64_t at_ms)
{
    json_set_string(data, key, at_ms == NEVER_MS ? "Never" : time_format_micro(at_ms).text);
}

struct json *record_encode(const char *namespace, const struct record_order *order)
{
    SCOPED_ARENA(arena);
    const struct node_claim *claim = order->claim;
    struct json *record =
        kube_object_new(&KUBE_CONFIG_MAPS, namespace, record_name(&arena, claim->meta.uid));
    struct json *data = json_ensure_object(record, "data");
    struct json *labels = cloud_labels(&arena, order);

    json_set_string(json_ensure_object(record, "metadata.labels"), LABEL_SIM_INSTANCE,
                    claim->meta.uid);
    json_set_bool(record, "immutable", true);
    json_set_string(data, "claim", claim->meta.name);
    json_set_string(data, "offering", choice_name(&arena, &order->choice));
    set_instant(data, "launchedAt", order->launched_ms);
    set_instant(data, "joinAt", order->join_ms);
    set_instant(data, "readyAt", order->ready_ms);
    json_set_string(data, "startupTaintTime",
                    order->startup_taint_ms == NEVER_MS
                        ? "Never"
                        : duration_format(order->startup_taint_ms).text);
    set_document_take(data, "startupTaints", taints_encode(claim->spec.startup_taints));
    set_document_take(data, "node", node_manifest(&arena, order, labels));
    set_document_take(data, "labels", labels);
    return record;
}

static void release_json(void *value)
{
    json_free(value);
}

static bool read_document(struct arena *arena, const struct json *data, const char *key,
                          const struct json **out, struct error *err)
{
    const char *text = json_string_or(json_get(data, key), "");
    struct json *value = json_parse(text, strlen(text), err);

    if (!value)
        return error_wrap(err, "data.%s", key);
    arena_defer(arena, release_json, value);
    *out = value;
    return true;
}

bool record_decode(struct arena *arena, const struct json *config_map, struct record *out,
                   struct error *err)
{
    const struct json *data = json_get(config_map, "data");
    const struct json *labels = json_at(config_map, "metadata.labels");
    struct record record = {
        .ref.claim_name = json_string_or(json_get(data, "claim"), ""),
        .ref.claim_uid = json_string_or(json_get(labels, LABEL_SIM_INSTANCE), ""),
        .offering = json_string_or(json_get(data, "offering"), ""),
        .launched_ms = sim_time_or(json_get(data, "launchedAt"), 0),
        .join_ms = sim_time_or(json_get(data, "joinAt"), NEVER_MS),
        .ready_ms = sim_time_or(json_get(data, "readyAt"), NEVER_MS),
    };

    if (!read_document(arena, data, "node", &record.node, err) ||
        !read_document(arena, data, "labels", &record.labels, err) ||
        !read_document(arena, data, "startupTaints", &record.startup_taints, err) ||
        !sim_delay_parse(json_string_or(json_get(data, "startupTaintTime"), "Never"),
                         &record.startup_taint_ms, err))
        return error_wrap(err, "ConfigMap %s", kube_metadata(config_map, "name"));
    record.node_name = kube_metadata(record.node, "name");
    record.ref.provider_id = json_string_or(json_at(record.node, "spec.providerID"), "");
    *out = record;
    return true;
}

bool record_describe(struct arena *arena, struct interner *interner, const struct record *record,
                     struct instance *out, struct error *err)
{
    AUTO_JSON struct json *manifest = json_copy(record->node);
    struct object *object = NULL;

    /* The claim gets the cloud's labels, and not those that the kubelet adds. */
    json_set(json_ensure_object(manifest, "metadata"), "labels", json_copy(record->labels));
    if (!object_decode(interner, KIND_NODE, manifest, &object, err))
        return false;
    object_give(arena, object);

    const struct node *node = CONTAINER_OF(object, struct node, meta);

    *out = (struct instance){
        .ref = record->ref,
        .launched_ms = record->launched_ms,
        .labels = node->meta.labels,
        .annotations = node->annotations,
        .capacity = node->capacity,
        .allocatable = node->allocatable,
        .image_id = "",
    };
    return true;
}
