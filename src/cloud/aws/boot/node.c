/* Gathers what a node is told from its class, its claim and the cluster. */
#include "cloud/aws/boot/node.h"

#include <string.h>

#include "base/text.h"
#include "codec/field.h"
#include "model/names.h"

#define SIZE_LIMIT_TEXT "EC2's limit for user data"

const struct kubelet_setting KUBELET_SETTINGS[] = {
    {"clusterDNS", JSON_ARRAY, "--cluster-dns", "cluster-dns-ip"},
    {"maxPods", JSON_NUMBER, "--max-pods", "max-pods"},
    {"podsPerCore", JSON_NUMBER, "--pods-per-core", NULL},
    {"systemReserved", JSON_OBJECT, "--system-reserved", "system-reserved", '='},
    {"kubeReserved", JSON_OBJECT, "--kube-reserved", "kube-reserved", '='},
    {"evictionHard", JSON_OBJECT, "--eviction-hard", "eviction-hard", '<'},
    {"evictionSoft", JSON_OBJECT, "--eviction-soft", "eviction-soft", '<'},
    {"evictionSoftGracePeriod", JSON_OBJECT, "--eviction-soft-grace-period",
     "eviction-soft-grace-period", '='},
    {"evictionMaxPodGracePeriod", JSON_NUMBER, "--eviction-max-pod-grace-period",
     "eviction-max-pod-grace-period"},
    {"imageGCHighThresholdPercent", JSON_NUMBER, "--image-gc-high-threshold",
     "image-gc-high-threshold-percent", .bottlerocket_quotes = true},
    {"imageGCLowThresholdPercent", JSON_NUMBER, "--image-gc-low-threshold",
     "image-gc-low-threshold-percent", .bottlerocket_quotes = true},
    {"cpuCFSQuota", JSON_BOOL, "--cpu-cfs-quota", "cpu-cfs-quota-enforced"},
    {0},
};

static int compare_keys(const void *a, const void *b)
{
    return strcmp(json_key(*(const struct json *const *)a),
                  json_key(*(const struct json *const *)b));
}

struct json *boot_sorted(const struct json *mapping)
{
    VEC(const struct json *) members = {0};
    struct json *sorted = json_new_object();

    JSON_EACH(member, mapping)
        vec_push(&members, member);
    vec_sort(&members, compare_keys);
    VEC_EACH(member, &members)
        json_add(sorted, json_key(*member), json_copy(*member));
    vec_done(&members);
    return sorted;
}

/* NULL if the setting is missing, empty or malformed. */
static struct json *copy_setting(struct decoder *d, const struct json *value, enum json_type type)
{
    if (!value_is(d, value, type))
        return NULL;
    if (type == JSON_NUMBER && json_int_or(value, -1) < 0)
        field_objection(d, value, NULL, "must be a whole number, not negative");
    if (type != JSON_ARRAY && type != JSON_OBJECT)
        return json_copy(value);
    JSON_EACH(member, value)
        if (!json_string(member))
            field_malformed(d, member, NULL, "must be a string");
    if (!json_first(value))
        return NULL;
    return type == JSON_OBJECT ? boot_sorted(value) : json_copy(value);
}

static bool is_setting(const char *field)
{
    for (const struct kubelet_setting *setting = KUBELET_SETTINGS; setting->field; setting++)
        if (text_equal(setting->field, field))
            return true;
    return false;
}

static struct json *read_kubelet(struct decoder *d, const struct boot_input *input,
                                 const struct json *written)
{
    struct json *kubelet = json_new_object();

    JSON_EACH(member, written)
        if (!is_setting(json_key(member)))
            field_objection(d, member, NULL, "is not a setting that can be passed to a node");
    for (const struct kubelet_setting *setting = KUBELET_SETTINGS; setting->field; setting++) {
        struct json *value = copy_setting(d, json_get(written, setting->field), setting->type);

        if (value)
            json_add(kubelet, setting->field, value);
    }
    if (!json_get(kubelet, "clusterDNS") && !text_empty(input->facts->dns_ip))
        json_append(json_ensure_array(kubelet, "clusterDNS"),
                    json_new_string(input->facts->dns_ip));
    if (!json_get(kubelet, "maxPods") && input->variant.max_pods > 0)
        json_set_int(kubelet, "maxPods", input->variant.max_pods);
    return kubelet;
}

/* A kubelet refuses to start with most labels of Kubernetes' own domains, and finds the rest for
 * itself. Registration copies them from the claim. */
static struct json *gather_labels(const struct boot_input *input)
{
    AUTO_JSON struct json *labels = json_new_object();
    const struct labels *claimed = input->claim ? input->claim->meta.labels : labels_none();

    for (uint32_t i = 0; i < claimed->count; i++) {
        const char *key = claimed->items[i].key->text;

        if (!label_key_in_domain(key, "kubernetes.io") && !label_key_in_domain(key, "k8s.io"))
            json_set_string(labels, key, claimed->items[i].value->text);
    }
    if (input->variant.capacity_type)
        json_set_string(labels, LABEL_CAPACITY_TYPE, input->variant.capacity_type);

    /* The node comes with its taints. Were registration to add them too, it could bring back a
     * startup taint that a daemon has already removed. */
    json_set_string(labels, LABEL_DO_NOT_SYNC_TAINTS, VALUE_TRUE);
    return boot_sorted(labels);
}

static struct taints gather_taints(const struct node_claim *claim, struct arena *arena)
{
    struct taint unregistered = {KNOWN(TAINT_UNREGISTERED), KNOWN(VALUE_EMPTY), EFFECT_NO_EXECUTE};
    struct taints taints = {0};

    if (claim) {
        taints = claim->spec.taints;
        VEC_EACH(taint, &claim->spec.startup_taints)
            if (!taints_find(taints, taint->key, taint->effect))
                taints = taints_with(arena, taints, taint);
    }
    return taints_with(arena, taints, &unregistered);
}

bool boot_node_read(const struct boot_input *input, struct arena *arena, struct boot_node *out,
                    struct error *err)
{
    struct decoder d = {.root = input->class->json, .arena = arena, .scratch = arena};
    const struct json *spec = field_object(&d, d.root, "spec");
    struct ec2_class class;

    if (!ec2_class_read(d.root, arena, &class, err))
        return false;
    *out = (struct boot_node){
        .input = input,
        .facts = input->facts,
        .spec = spec,
        .family = class.family,
        .raid0 = class.raid0,
        .user_data = field_string(&d, spec, "userData", ""),
        .labels = gather_labels(input),
        .kubelet = read_kubelet(&d, input, field_object(&d, spec, "kubelet")),
        .taints = gather_taints(input->claim, arena),
    };
    json_give(arena, out->labels);
    json_give(arena, out->kubelet);
    return decoder_check(&d, err);
}

static bool check_size(size_t bytes, const char *with, struct error *err)
{
    return bytes <= AWS_USER_DATA_MAX_BYTES ||
           error_set(err, ERROR_INVALID, "spec.userData: %zu bytes%s is over %d, " SIZE_LIMIT_TEXT,
                     bytes, with, AWS_USER_DATA_MAX_BYTES);
}

bool boot_error_is_size_limit(const struct error *err)
{
    return err->kind == ERROR_INVALID && text_ends_with(err->text, SIZE_LIMIT_TEXT);
}

/* NULL for a family that takes the user's data as it is. */
static boot_writer_fn *writer_of(const struct ami_family *family)
{
    if (family->windows_build)
        return boot_write_windows;
    if (text_equal(family->name, "Bottlerocket"))
        return boot_write_bottlerocket;
    if (text_equal(family->name, "AL2023"))
        return boot_write_al2023;
    return text_equal(family->name, "AL2") ? boot_write_al2 : NULL;
}

bool boot_write_node(const struct boot_node *node, struct buf *out, struct error *err)
{
    boot_writer_fn *writer = writer_of(node->family);
    SCOPED_BUF(text);

    if (!check_size(strlen(node->user_data), "", err))
        return false;
    if (!writer) {
        buf_add_text(out, node->user_data);
        return true;
    }
    if (text_empty(node->facts->name) || text_empty(node->facts->endpoint))
        return error_set(err, ERROR_NOT_READY, "the cluster's name and endpoint are not known yet");
    if (!writer(node, &text, err) || !check_size(text.length, ", with the node's settings,", err))
        return false;
    buf_add(out, text.data, text.length);
    return true;
}
