/* Patches and the subresources of pods. */
#include "sim/api_verbs.h"

#include "base/text.h"
#include "control/clusterapi/machine_set_children.h"
#include "kube/resource.h"
#include "sim/api_selector.h"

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

    AUTO_JSON struct json *resolved = strategic ? json_copy(patch) : NULL;
    struct json *next = json_copy(current);

    resolve_lists(resolved, current);
    json_merge(next, resolved ? resolved : patch);
    return api_store_update_take(store, key, next, scope);
}

/* Whether a PodDisruptionBudget selects the pod. */
static bool api_budget_covers(const struct json *budget, const struct json *pod)
{
    SCOPED_ARENA(arena);
    const struct json *labels = json_at(budget, "spec.selector");
    struct api_selector selector = {0};

    if (!labels || !text_equal(kube_metadata(budget, "namespace"), kube_metadata(pod, "namespace")))
        return false;
    api_selector_add(&selector, &arena, children_selector_text(&arena, labels), true);
    return api_selector_matches(&selector, pod);
}

static bool is_unready(const struct json *pod)
{
    JSON_EACH(condition, json_at(pod, "status.conditions"))
        if (text_equal(json_string(json_get(condition, "type")), "Ready"))
            return !text_equal(json_string(json_get(condition, "status")), "True");
    return true;
}

/* A pod that is not ready adds nothing to its application's health. */
static bool goes_free(const struct json *budget, const struct json *pod)
{
    const char *policy = json_string(json_at(budget, "spec.unhealthyPodEvictionPolicy"));
    int64_t desired = json_int_or(json_at(budget, "status.desiredHealthy"), 0);
    int64_t healthy = json_int_or(json_at(budget, "status.currentHealthy"), 0);

    return is_unready(pod) &&
           (text_equal(policy, "AlwaysAllow") || (desired > 0 && healthy >= desired));
}

static bool spend(struct api_store *store, const struct revision *budget, const struct json *pod)
{
    int64_t allowed = json_int_or(json_at(budget->object, "status.disruptionsAllowed"), 0);
    int64_t generation = json_int_or(json_at(budget->object, "metadata.generation"), 0);

    if (allowed <= 0 ||
        json_int_or(json_at(budget->object, "status.observedGeneration"), generation) < generation)
        return false;

    struct json *next = json_copy(budget->object);

    json_set_int(json_get(next, "status"), "disruptionsAllowed", allowed - 1);
    json_set_string(json_ensure_object(next, "status.disruptedPods"), kube_metadata(pod, "name"),
                    time_format(platform_now_ms(store->platform)).text);
    return api_succeeded(
        api_store_update_take(store, api_key_of(budget->plural, budget->object), next, API_STATUS));
}

/* The HTTP status with which the pod's budgets answer its eviction. */
static int ask_budgets(struct api_store *store, const struct json *pod)
{
    const struct revision *found = NULL;

    if (!text_equal(json_string(json_at(pod, "status.phase")), "Running") ||
        json_at(pod, "metadata.deletionTimestamp"))
        return 200;
    VEC_EACH(budget, &api_store_shelf(store, "poddisruptionbudgets")->live) {
        if (!api_budget_covers((*budget)->object, pod))
            continue;
        if (found)
            return 500;
        found = *budget;
    }
    return !found || goes_free(found->object, pod) || spend(store, found, pod) ? 200 : 429;
}

static bool is_other_uid(const struct json *pod, const struct json *uid)
{
    return json_string(uid) && !text_equal(json_string(uid), kube_metadata(pod, "uid"));
}

static struct api_result acknowledge(struct api_result result)
{
    if (!http_is_success(result.status))
        return result;
    api_succeeded(result);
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

    int verdict = ask_budgets(store, current);

    if (verdict == 500)
        return api_status(500, "", "the pod has more than one PodDisruptionBudget");
    if (verdict == 429)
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
