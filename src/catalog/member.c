/* Reads a MachineDeployment as the cluster autoscaler's conventions have it: annotations first,
 * then the status of its machine template. */
#include "catalog/member.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "catalog/ec2.h"
#include "codec/parts.h"
#include "model/names.h"

#define DEFAULT_PODS 110
#define DEFAULT_GPU "nvidia.com/gpu"

/* Dollars an hour, for a machine whose price nobody has given. */
#define CPU_PRICE 0.03
#define GIB_PRICE 0.004
#define GPU_PRICE 1.0

struct reader {
    struct decoder d;
    const struct member *member;
    const struct json *annotations;
    struct member_shape *shape;
};

static const char *annotation(struct reader *r, const char *key)
{
    return field_string(&r->d, r->annotations, key, NULL);
}

static bool size_read(const struct json *deployment, const char *key, int64_t *out,
                      struct error *err)
{
    const struct json *value = json_get(json_at(deployment, "metadata.annotations"), key);

    if (value && (!text_to_int(json_string_or(value, ""), out) || *out < 0 || *out > INT32_MAX))
        return error_set(err, ERROR_INVALID, "annotation %s: must be a count, in quotes", key);
    return true;
}

bool deployment_sizes_read(const struct json *deployment, struct deployment_sizes *out,
                           struct error *err)
{
    struct deployment_sizes sizes = {json_int_or(json_at(deployment, "spec.replicas"), 0), 0,
                                     UNLIMITED};

    if (sizes.replicas < 0)
        return error_set(err, ERROR_INVALID, "spec.replicas: is negative");
    if (!size_read(deployment, PREFIX_GROUP_SIZE "min-size", &sizes.min, err) ||
        !size_read(deployment, PREFIX_GROUP_SIZE "max-size", &sizes.max, err))
        return false;
    if (sizes.min > sizes.max)
        return error_set(err, ERROR_INVALID,
                         "annotation " PREFIX_GROUP_SIZE "min-size: exceeds max-size");
    sizes.max = MIN(sizes.max, DEPLOYMENT_MAX_SIZE);
    *out = sizes;
    return true;
}

/* Cuts `text` at the first `separator`, and returns what follows it, or NULL. */
static char *cut(char *text, char separator)
{
    char *at = strchr(text, separator);

    if (at)
        *at++ = '\0';
    return at;
}

/* The items of a list with commas, without the white space around them. */
static struct texts annotation_items(struct reader *r, const char *key)
{
    const char *list = annotation(r, key);
    VEC(const char *) items = {0};

    while (!text_empty(list)) {
        list += strspn(list, ", \t\n");

        size_t whole = strcspn(list, ",");
        size_t length = whole;

        while (length && strchr(" \t\n", list[length - 1]))
            length--;
        if (length)
            vec_push_in(r->d.scratch, &items, arena_strndup(r->d.scratch, list, length));
        list += whole;
    }
    return (struct texts){items.items, items.count};
}

static void set_default(struct json *object, const char *key, const char *value)
{
    if (!json_get(object, key) && !text_empty(value))
        json_set_string(object, key, value);
}

/* Cluster API copies only these from a Machine to its Node. */
static bool reaches_node(const char *key)
{
    return text_starts_with(key, "node-role.kubernetes.io/") ||
           label_key_in_domain(key, "node-restriction.kubernetes.io") ||
           label_key_in_domain(key, "node.cluster.x-k8s.io");
}

static void read_labels(struct reader *r)
{
    const struct json *template = r->member->template;
    const char *name = json_string_or(json_at(r->d.root, "metadata.name"), "");
    struct json *labels = r->shape->labels;
    struct texts items = annotation_items(r, PREFIX_CAPACITY "labels");

    JSON_EACH(label, json_at(r->d.root, "spec.template.metadata.labels"))
        if (reaches_node(json_key(label)))
            json_set_string(labels, json_key(label), json_string_or(label, ""));
    VEC_EACH(item, &items) {
        char *key = arena_strdup(r->d.scratch, *item);
        const char *value = cut(key, '=');

        if (value && label_key_is_valid(key) && label_value_is_valid(value))
            json_set_string(labels, label_canonical_key(decoder_atom(&r->d, key))->text, value);
        else
            field_objection(&r->d, r->annotations, PREFIX_CAPACITY "labels",
                            "\"%s\" is not key=value", *item);
    }
    set_default(labels, LABEL_ARCH, json_string(json_at(template, "status.nodeInfo.architecture")));
    set_default(labels, LABEL_ARCH, "amd64");
    set_default(labels, LABEL_OS,
                json_string(json_at(template, "status.nodeInfo.operatingSystem")));
    set_default(labels, LABEL_OS, "linux");
    set_default(labels, LABEL_CAPACITY_TYPE, CAPACITY_ON_DEMAND);
    set_default(labels, LABEL_INSTANCE_TYPE,
                json_string(json_at(template, "spec.template.spec.instanceType")));
    set_default(labels, LABEL_INSTANCE_TYPE,
                json_string(json_at(template, "spec.template.spec.vmSize")));
    set_default(labels, LABEL_INSTANCE_TYPE, name);
    json_set_string(labels, LABEL_MACHINE_DEPLOYMENT, name);
    JSON_EACH(label, labels)
        if (!label_value_is_valid(json_string(label)))
            field_objection(&r->d, r->d.root, "metadata", "\"%s\" cannot be the value of label %s",
                            json_string(label), json_key(label));
    r->shape->type_name =
        decoder_atom(&r->d, json_string_or(json_get(labels, LABEL_INSTANCE_TYPE), ""));
    json_remove(labels, LABEL_INSTANCE_TYPE);
}

static void add_taint(struct reader *r, const struct taint *taint)
{
    if (taint->key && !taint_is_ephemeral(taint))
        r->shape->taints = taints_with(r->d.arena, r->shape->taints, taint);
}

static void read_taints(struct reader *r)
{
    struct taints own = field_taints(&r->d, json_at(r->d.root, "spec.template.spec"), "taints");
    struct texts items = annotation_items(r, PREFIX_CAPACITY "taints");

    VEC_EACH(taint, &own)
        add_taint(r, taint);
    VEC_EACH(item, &items) {
        char *key = arena_strdup(r->d.scratch, *item);
        const char *effect = cut(key, ':');
        const char *value = cut(key, '=');
        struct taint taint = {decoder_atom(&r->d, key), decoder_atom(&r->d, value ? value : "")};

        for (enum taint_effect each = EFFECT_NO_SCHEDULE; each <= EFFECT_NO_EXECUTE; each++)
            if (text_equal(effect, taint_effect_name(each)))
                taint.effect = each;
        if (taint.effect != EFFECT_ANY && label_key_is_valid(key))
            add_taint(r, &taint);
        else
            field_objection(&r->d, r->annotations, PREFIX_CAPACITY "taints",
                            "\"%s\" is not key=value:Effect", *item);
    }
}

static void set_amount(struct reader *r, struct resource resource)
{
    struct resources *capacity = &r->shape->capacity;
    VEC(struct resource) items = {0};

    VEC_EACH(other, capacity)
        if (other->name != resource.name)
            vec_push_in(r->d.scratch, &items, *other);
    vec_push_in(r->d.scratch, &items, resource);
    *capacity = resources_make(r->d.arena, items.items, items.count);
}

static void read_amount(struct reader *r, const char *key, const char *name)
{
    const char *text = annotation(r, key);
    struct resource resource = {decoder_atom(&r->d, name)};
    struct error err;

    if (text && quantity_parse(text, resource.name, &resource.amount, &err))
        set_amount(r, resource);
    else if (text)
        field_objection(&r->d, r->annotations, key, "%s", err.text);
}

static void require_amount(struct reader *r, const struct atom *name, const char *key)
{
    const char *why = r->member->template_error;

    if (!resources_get(r->shape->capacity, name))
        field_objection(
            &r->d, r->d.root, "metadata",
            "needs the annotation %s, or status.capacity.%s in its machine template%s%s", key,
            name->text, why ? ": " : "", why ? why : "");
}

static void read_capacity(struct reader *r)
{
    struct decoder template = {r->d.interner, r->member->template, r->d.arena, r->d.scratch};
    const char *gpu = annotation(r, PREFIX_CAPACITY "gpu-type");
    struct error err;

    r->shape->capacity = field_resources(&template, json_get(template.root, "status"), "capacity");
    if (!decoder_check(&template, &err))
        field_objection(&r->d, r->d.root, "spec", "its machine template: %s", err.text);
    if (!resources_find(r->shape->capacity, KNOWN(RESOURCE_PODS)))
        set_amount(r, (struct resource){KNOWN(RESOURCE_PODS), DEFAULT_PODS});
    read_amount(r, PREFIX_CAPACITY "cpu", RESOURCE_CPU);
    read_amount(r, PREFIX_CAPACITY "memory", RESOURCE_MEMORY);
    read_amount(r, PREFIX_CAPACITY "ephemeral-disk", RESOURCE_STORAGE);
    read_amount(r, PREFIX_CAPACITY "maxPods", RESOURCE_PODS);

    /* Devices that a DRA driver hands out are not among a Node's resources. */
    if (!annotation(r, PREFIX_CAPACITY "dra-driver"))
        read_amount(r, PREFIX_CAPACITY "gpu-count", text_empty(gpu) ? DEFAULT_GPU : gpu);
    require_amount(r, KNOWN(RESOURCE_CPU), PREFIX_CAPACITY "cpu");
    require_amount(r, KNOWN(RESOURCE_MEMORY), PREFIX_CAPACITY "memory");
}

static void read_volume_limit(struct reader *r)
{
    struct texts items = annotation_items(r, PREFIX_CAPACITY "csi-driver");
    int64_t limit = 0;

    if (!items.count)
        return;

    char *driver = arena_strdup(r->d.scratch, items.items[0]);
    const char *count = cut(driver, '=');

    if (items.count > 1 || !count || !text_to_int(count, &limit) || limit < 1 ||
        limit > INT32_MAX) {
        field_objection(&r->d, r->annotations, PREFIX_CAPACITY "csi-driver",
                        "must be one driver's name=limit");
        return;
    }
    r->shape->volume_driver = decoder_atom(&r->d, driver);
    r->shape->volume_limit = (uint32_t)limit;
}

static double list_price(const struct member_shape *shape, struct ec2_specs prices)
{
    double price =
        CPU_PRICE * (double)resources_get(shape->capacity, KNOWN(RESOURCE_CPU)) / 1000 +
        GIB_PRICE * (double)resources_get(shape->capacity, KNOWN(RESOURCE_MEMORY)) / (1 << 30);

    VEC_EACH(spec, &prices)
        if (spec->price > 0 && text_equal(spec->name, shape->type_name->text))
            return spec->price;
    VEC_EACH(resource, &shape->capacity)
        if (text_ends_with(resource->name->text, "/gpu"))
            price += GPU_PRICE * (double)resource->amount;
    return price;
}

static void read_price(struct reader *r, struct ec2_specs prices)
{
    struct member_shape *shape = r->shape;
    const char *text = annotation(r, ANNOTATION_PRICE);
    bool spot =
        text_equal(json_string(json_get(shape->labels, LABEL_CAPACITY_TYPE)), CAPACITY_SPOT);
    char *end = NULL;

    if (!text) {
        shape->price =
            ec2_price_share(list_price(shape, prices), spot ? 1 - DEFAULT_SPOT_DISCOUNT : 1);
        return;
    }
    shape->price = strtod(text, &end);
    if (end == text || *end || !isfinite(shape->price) || shape->price <= 0)
        field_objection(&r->d, r->annotations, ANNOTATION_PRICE,
                        "must be a price per hour above zero, such as \"0.25\"");
}

bool member_describe(struct interner *interner, const struct member *member,
                     struct ec2_specs prices, struct arena *arena, struct arena *scratch,
                     struct member_shape *out, struct error *err)
{
    struct member_shape shape = {.labels = json_new_object()};
    struct reader r = {{interner, member->deployment, arena, scratch},
                       member,
                       json_at(member->deployment, "metadata.annotations"),
                       &shape};

    json_give(scratch, shape.labels);
    read_labels(&r);
    read_taints(&r);
    read_capacity(&r);
    read_volume_limit(&r);
    read_price(&r, prices);
    if (!decoder_check(&r.d, err) || !deployment_sizes_read(member->deployment, &shape.sizes, err))
        return false;
    *out = shape;
    return true;
}
