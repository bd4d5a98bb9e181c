/* Patches and the subresources of pods. */
#include "sim/api_verbs.h"

#include "base/text.h"
#include "kube/resource.h"

/* The lists that a strategic patch merges, and the key of their items; NULL for strings. */
static const struct merged_list {
    const char *parent;
    const char *name;
    const char *key;
} merged_lists[] = {
    {"status", "conditions", "type"},
    {"metadata", "ownerReferences", "uid"},
    {"metadata", "finalizers", NULL},
};

static void merge_item(struct json *list, const struct json *item, const char *key)
{
    bool removes = text_equal(json_string(json_get(item, "$patch")), "delete");

    JSON_EACH(present, list) {
        if (!(key ? json_equal(json_get(present, key), json_get(item, key))
                  : json_equal(present, item)))
            continue;
        if (removes)
            json_free(json_detach(list, present));
        else if (key)
            json_merge(present, item);
        return;
    }
    if (removes)
        return;
    if (key)
        json_merge(json_append(list, json_new_object()), item);
    else
        json_append(list, json_copy(item));
}

/* Turns a strategic patch into a plain one, by giving it each merged list in full. */
static void resolve_lists(struct json *patch, const struct json *current)
{
    for (size_t i = 0; i < LENGTH(merged_lists); i++) {
        const struct merged_list *rule = &merged_lists[i];
        struct json *parent = json_get(patch, rule->parent);
        const struct json *present = json_get(json_get(current, rule->parent), rule->name);

        if (json_type(json_get(parent, rule->name)) != JSON_ARRAY)
            continue;

        struct json *merged = present ? json_copy(present) : json_new_array();

        JSON_EACH(item, json_get(parent, rule->name))
            merge_item(merged, item, rule->key);
        json_set(parent, rule->name, merged);
    }
}

struct api_result api_patch(struct api_store *store, struct api_key key, const struct json *patch,
                            bool strategic, enum api_scope scope)
{
    const struct json *current = api_store_get(store, key);

    if (!current)
        return api_not_found(key);

    AUTO_JSON struct json *plain = json_copy(patch);
    AUTO_JSON struct json *next = json_copy(current);

    if (strategic)
        resolve_lists(plain, current);
    json_merge(next, plain);
    return api_store_update(store, key, next, scope);
}

static bool budget_covers(const struct json *budget, const struct json *pod)
{
    JSON_EACH(label, json_at(budget, "spec.selector.matchLabels"))
        if (!json_equal(label, json_get(json_at(pod, "metadata.labels"), json_key(label))))
            return false;
    return text_equal(kube_metadata(budget, "namespace"), kube_metadata(pod, "namespace"));
}

static bool spend_budget(struct api_store *store, const struct json *pod)
{
    SCOPED_ARENA(arena);
    struct api_list budgets = api_store_list(store, "poddisruptionbudgets", &arena);

    VEC_EACH(budget, &budgets) {
        AUTO_JSON struct json *next = json_copy((*budget)->object);
        int64_t allowed = json_int_or(json_at(next, "status.disruptionsAllowed"), 0);

        if (!budget_covers(next, pod))
            continue;
        if (allowed <= 0)
            return false;
        json_set_int(json_get(next, "status"), "disruptionsAllowed", allowed - 1);
        return api_succeeded(
            api_store_update(store, api_key_of((*budget)->plural, next), next, API_STATUS));
    }
    return true;
}

static bool is_other_uid(const struct json *pod, const struct json *uid)
{
    return json_string(uid) && !text_equal(json_string(uid), kube_metadata(pod, "uid"));
}

static struct api_result acknowledge(struct api_result result)
{
    if (!http_is_success(result.status))
        return result;
    json_free(result.body);
    return api_status(201, "", "");
}

struct api_result api_evict(struct api_store *store, struct api_key pod,
                            const struct json *eviction)
{
    const struct json *current = api_store_get(store, pod);
    const struct json *options = json_get(eviction, "deleteOptions");

    if (!current)
        return api_not_found(pod);
    if (is_other_uid(current, json_at(options, "preconditions.uid")))
        return api_status(409, "Conflict", "the pod has been replaced");
    if (text_equal(json_string(json_at(current, "status.phase")), "Running") &&
        !json_at(current, "metadata.deletionTimestamp") && !spend_budget(store, current))
        return api_status(429, "TooManyRequests", "a disruption budget forbids the eviction");
    return acknowledge(api_store_delete(store, pod, options));
}

struct api_result api_bind(struct api_store *store, struct api_key pod, const struct json *binding)
{
    const struct json *current = api_store_get(store, pod);

    if (!current)
        return api_not_found(pod);
    if (is_other_uid(current, json_at(binding, "metadata.uid")) ||
        json_at(current, "spec.nodeName") || json_at(current, "metadata.deletionTimestamp"))
        return api_status(409, "Conflict", "the pod cannot be bound");

    AUTO_JSON struct json *patch = json_new_object();
    struct json *scheduled =
        json_append(json_ensure_array(patch, "status.conditions"), json_new_object());

    json_set_string(json_ensure_object(patch, "spec"), "nodeName",
                    json_string(json_at(binding, "target.name")));
    json_set_string(scheduled, "type", "PodScheduled");
    json_set_string(scheduled, "status", "True");
    json_set_string(scheduled, "reason", NULL);
    return acknowledge(api_patch(store, pod, patch, true, API_WHOLE));
}
