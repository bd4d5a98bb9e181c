#include "control/clusterapi/machine_marks.h"

#include <string.h>

#include "base/text.h"
#include "base/vec.h"
#include "kube/capi/object.h"

#define NODE_DOMAIN "node." CAPI_GROUP
#define LABELS_RECORD CAPI_GROUP "/labels-from-machine"
#define ANNOTATIONS_RECORD CAPI_GROUP "/annotations-from-machine"
#define TAINTS_RECORD CAPI_GROUP "/taints-from-machine"
#define UNINITIALIZED NODE_DOMAIN "/uninitialized:NoSchedule"
#define OUTDATED_KEY NODE_DOMAIN "/outdated-revision"

struct names {
    const char **items;
    uint32_t count;
    uint32_t capacity;
};

/* Sorts the members of `from` into "shared" and "others". */
static void divide(struct json *to, const struct json *from, const struct machine_keys *keys,
                   bool (*shares)(const struct machine_keys *keys, const char *key))
{
    JSON_EACH(member, from)
        json_set(json_ensure_object(to, shares(keys, json_key(member)) ? "shared" : "others"),
                 json_key(member), json_copy(member));
}

struct json *machine_marks_new(const struct json *machine, struct machine_traits traits)
{
    struct json *marks = json_new_object();
    struct json *identity = json_ensure_object(marks, "identity");
    const struct json *owner = capi_controller_of(machine);

    divide(json_ensure_object(marks, "labels"), json_at(machine, "metadata.labels"), traits.keys,
           machine_shares_label);
    divide(json_ensure_object(marks, "annotations"), json_at(machine, "metadata.annotations"),
           traits.keys, machine_shares_annotation);
    if (traits.interruptible)
        json_set_string(json_ensure_object(marks, "labels.shared"), CAPI_GROUP "/interruptible",
                        "");
    json_set_string(identity, CAPI_GROUP "/cluster-name", capi_cluster_name(machine));
    json_set_string(identity, CAPI_GROUP "/cluster-namespace", capi_namespace(machine));
    json_set_string(identity, CAPI_GROUP "/machine", capi_name(machine));
    json_set_string(identity, CAPI_GROUP "/owner-kind", json_string(json_get(owner, "kind")));
    json_set_string(identity, CAPI_GROUP "/owner-name", json_string(json_get(owner, "name")));
    JSON_EACH(taint, json_at(machine, "spec.taints"))
        json_append(json_ensure_array(marks, "taints"), json_copy(taint));
    json_set_bool(marks, "outdated", traits.outdated);
    return marks;
}

static struct names read_record(struct arena *arena, const struct json *node, const char *record)
{
    const char *text = capi_annotation(node, record);
    char *rest = arena_strdup(arena, text ? text : "");
    struct names names = {0};

    for (const char *name = strtok_r(rest, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
        vec_push_in(arena, &names, name);
    return names;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void write_record(struct json *node, const char *record, struct names names)
{
    SCOPED_BUF(text);

    vec_sort(&names, compare_names);
    VEC_EACH(name, &names) {
        buf_separate(&text, ",");
        buf_add_text(&text, *name);
    }
    capi_set_annotation(node, record, buf_text(&text));
}

/* A key that went under a pattern which is no longer given stays for as long as the Machine has
 * it: pods may select by it. */
static void apply_keys(struct json *node, const struct json *marks, const char *record,
                       void (*set)(struct json *object, const char *key, const char *value))
{
    SCOPED_ARENA(arena);
    struct names earlier = read_record(&arena, node, record);
    struct names keys = {0};

    VEC_EACH(key, &earlier) {
        const char *value = json_string(json_get(json_get(marks, "others"), *key));

        set(node, *key, value);
        if (value)
            vec_push_in(&arena, &keys, *key);
    }
    JSON_EACH(member, json_get(marks, "shared")) {
        set(node, json_key(member), json_string(member));
        vec_push_in(&arena, &keys, json_key(member));
    }
    write_record(node, record, keys);
}

/* "key:effect" */
static const char *taint_name(struct arena *arena, const struct json *taint)
{
    return arena_printf(arena, "%s:%s", json_string_or(json_get(taint, "key"), ""),
                        json_string_or(json_get(taint, "effect"), ""));
}

static struct json *find_taint(const struct json *taints, const char *name)
{
    SCOPED_ARENA(arena);

    JSON_EACH(taint, taints)
        if (text_equal(taint_name(&arena, taint), name))
            return taint;
    return NULL;
}

static void remove_taint(struct json *node, const char *name)
{
    struct json *taints = json_at(node, "spec.taints");

    json_free(json_detach(taints, find_taint(taints, name)));
}

static void put_taint(struct json *node, const char *key, const char *value, const char *effect)
{
    SCOPED_ARENA(arena);
    struct json *taints = json_ensure_array(node, "spec.taints");
    struct json *taint = find_taint(taints, arena_printf(&arena, "%s:%s", key, effect));

    if (!taint) {
        taint = json_append(taints, json_new_object());
        json_set_string(taint, "key", key);
        json_set_string(taint, "effect", effect);
    }
    if (*value)
        json_set_string(taint, "value", value);
    else
        json_remove(taint, "value");
}

/* The record's presence, even if it is empty, shows that the Node has had its initial taints. */
static void apply_taints(struct json *node, const struct json *wanted)
{
    SCOPED_ARENA(arena);
    bool initialized = capi_annotation(node, TAINTS_RECORD) != NULL;
    struct names earlier = read_record(&arena, node, TAINTS_RECORD);
    struct names kept = {0};

    VEC_EACH(name, &earlier)
        if (!find_taint(wanted, *name))
            remove_taint(node, *name);
    JSON_EACH(taint, wanted) {
        bool always = text_equal(json_string(json_get(taint, "propagation")), "Always");

        if (always)
            vec_push_in(&arena, &kept, taint_name(&arena, taint));
        if (always || !initialized)
            put_taint(node, json_string_or(json_get(taint, "key"), ""),
                      json_string_or(json_get(taint, "value"), ""),
                      json_string_or(json_get(taint, "effect"), ""));
    }
    write_record(node, TAINTS_RECORD, kept);
}

void machine_marks_apply(const struct json *marks, struct json *node)
{
    apply_keys(node, json_get(marks, "labels"), LABELS_RECORD, capi_set_label);
    apply_keys(node, json_get(marks, "annotations"), ANNOTATIONS_RECORD, capi_set_annotation);
    JSON_EACH(member, json_get(marks, "identity"))
        capi_set_annotation(node, json_key(member), json_string(member));
    apply_taints(node, json_get(marks, "taints"));
    remove_taint(node, UNINITIALIZED);
    if (json_is_true(json_get(marks, "outdated")))
        put_taint(node, OUTDATED_KEY, "", "PreferNoSchedule");
    else
        remove_taint(node, OUTDATED_KEY ":PreferNoSchedule");
}
