/* The API server's admission steps that change where a pod fits: Priority, RuntimeClass and
 * LimitRanger. They pass over a pod's fields of the wrong type, which its decoder then reports. */
#include "base/text.h"
#include "codec/parts.h"
#include "sync/files/manifest.h"

#define SYSTEM_CRITICAL_PRIORITY 2000000000

/* In the order in which they stand in for a container's missing request. */
static const char *const limit_range_defaults[] = {"defaultRequest", "default", "max", "min"};

static void prepare_limit_range(struct files *files, struct decoder *d, struct manifest *range)
{
    struct manifest_list *list = map_get(files->limit_ranges, range->namespace);

    JSON_EACH(limit, field_objects(d, field_object(d, d->root, "spec"), "limits"))
        for (size_t i = 0; i < LENGTH(limit_range_defaults); i++)
            field_resources(d, limit, limit_range_defaults[i]);
    if (!list) {
        list = ARENA_NEW(&files->arena, struct manifest_list);
        map_put(files->limit_ranges, range->namespace, list);
    }
    vec_push_in(&files->arena, list, range);
}

static int64_t priority_of(const struct manifest *class)
{
    return json_int_or(json_get(class->json, "value"), 0);
}

/* Of several defaults, the lowest counts. */
static void prepare_priority(struct files *files, struct decoder *d, const struct manifest *class)
{
    int32_t value = field_int_within(d, d->root, "value", 0, INT32_MIN, INT32_MAX);

    if (field_bool(d, d->root, "globalDefault") &&
        (!files->default_priority || value < priority_of(files->default_priority)))
        files->default_priority = class;
}

static void check_runtime_class(struct decoder *d)
{
    const struct json *scheduling = field_object(d, d->root, "scheduling");

    field_labels(d, scheduling, "nodeSelector", NULL);
    field_objects(d, scheduling, "tolerations");
    field_resources(d, field_object(d, d->root, "overhead"), "podFixed");
}

bool admission_prepare(struct files *files, struct error *err)
{
    VEC_EACH(item, &files->waiting) {
        SCOPED_ARENA(scratch);
        struct manifest *manifest = *item;
        struct decoder d = {state_interner(files->state), manifest->json, &scratch, &scratch};

        if (!manifest->json)
            continue;
        if (manifest->kind == MANIFEST_LIMIT_RANGE)
            prepare_limit_range(files, &d, manifest);
        else if (manifest->kind == MANIFEST_PRIORITY_CLASS)
            prepare_priority(files, &d, manifest);
        else if (manifest->kind == MANIFEST_RUNTIME_CLASS)
            check_runtime_class(&d);
        if (!decoder_check(&d, err))
            return manifest_blame(manifest, err);
    }
    return true;
}

static bool is_unset(const struct json *value)
{
    return json_type(value) == JSON_NULL;
}

static bool may_hold(const struct json *value, enum json_type type)
{
    return is_unset(value) || json_type(value) == type;
}

static void apply_priority(struct files *files, const struct manifest *manifest, struct json *spec)
{
    const char *name = json_string(json_get(spec, "priorityClassName"));
    const struct manifest *class = text_empty(name)
                                       ? files->default_priority
                                       : manifest_find(files, "PriorityClass", "", name);

    if (!is_unset(json_get(spec, "priority")))
        return;
    if (class)
        json_set_int(spec, "priority", priority_of(class));
    else if (text_equal(name, "system-cluster-critical"))
        json_set_int(spec, "priority", SYSTEM_CRITICAL_PRIORITY);
    else if (text_equal(name, "system-node-critical"))
        json_set_int(spec, "priority", SYSTEM_CRITICAL_PRIORITY + 1000);
    else if (!text_empty(name))
        manifest_warn(files, manifest, "PriorityClass %s is not in the input; assuming priority 0",
                      name);
}

static bool apply_runtime_class(const struct manifest *class, struct json *spec, struct error *err)
{
    const struct json *overhead = json_at(class->json, "overhead.podFixed");

    if (!may_hold(json_get(spec, "nodeSelector"), JSON_OBJECT) ||
        !may_hold(json_get(spec, "tolerations"), JSON_ARRAY))
        return true;
    if (overhead)
        json_set(spec, "overhead", json_copy(overhead));
    JSON_EACH(toleration, json_at(class->json, "scheduling.tolerations"))
        json_append(json_ensure_array(spec, "tolerations"), json_copy(toleration));
    JSON_EACH(label, json_at(class->json, "scheduling.nodeSelector")) {
        struct json *selector = json_ensure_object(spec, "nodeSelector");
        const struct json *own = json_get(selector, json_key(label));

        if (own && !json_equal(own, label))
            return error_set(err, ERROR_INVALID, "nodeSelector: %s conflicts with RuntimeClass %s",
                             json_key(label), class->name);
        json_set(selector, json_key(label), json_copy(label));
    }
    return true;
}

/* A container's own limit has become its request before admission sees it. */
static void default_requests(struct json *container, const struct json *defaults)
{
    if (json_type(container) != JSON_OBJECT ||
        !may_hold(json_get(container, "resources"), JSON_OBJECT) ||
        !may_hold(json_at(container, "resources.requests"), JSON_OBJECT))
        return;
    JSON_EACH(amount, defaults) {
        struct json *requests = json_ensure_object(container, "resources.requests");
        const char *name = json_key(amount);

        if (!json_get(requests, name) && !json_get(json_at(container, "resources.limits"), name))
            json_add(requests, name, json_copy(amount));
    }
}

static void apply_limit_range(const struct manifest *range, struct json *spec)
{
    JSON_EACH(limit, json_at(range->json, "spec.limits")) {
        if (!text_equal(json_string(json_get(limit, "type")), "Container"))
            continue;
        for (size_t i = 0; i < LENGTH(limit_range_defaults); i++) {
            const struct json *defaults = json_get(limit, limit_range_defaults[i]);

            JSON_EACH(container, json_get(spec, "containers"))
                default_requests(container, defaults);
            JSON_EACH(container, json_get(spec, "initContainers"))
                default_requests(container, defaults);
        }
    }
}

bool admission_apply(struct files *files, const struct manifest *manifest, struct json *spec,
                     struct error *err)
{
    const struct manifest_list *ranges = map_get(files->limit_ranges, manifest->namespace);

    if (json_type(spec) != JSON_OBJECT)
        return true;
    apply_priority(files, manifest, spec);
    for (uint32_t i = 0; ranges && i < ranges->count; i++)
        apply_limit_range(ranges->items[i], spec);

    const char *runtime = json_string(json_get(spec, "runtimeClassName"));

    if (text_empty(runtime))
        return true;

    const struct manifest *class = manifest_find(files, "RuntimeClass", "", runtime);

    if (class)
        return apply_runtime_class(class, spec, err) || manifest_blame(manifest, err);
    manifest_warn(files, manifest, "RuntimeClass %s is not in the input; assuming it adds nothing",
                  runtime);
    return true;
}
