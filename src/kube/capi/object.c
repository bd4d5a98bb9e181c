/* Metadata, read from and written to JSON. */
#include "kube/capi/object.h"

#include <string.h>

#include "base/text.h"
#include "base/time.h"
#include "codec/parts.h"

static const char *text_at(const struct json *object, const char *path)
{
    return json_string_or(json_at(object, path), "");
}

const char *capi_name(const struct json *object)
{
    return kube_metadata(object, "name");
}

const char *capi_namespace(const struct json *object)
{
    return kube_metadata(object, "namespace");
}

const char *capi_uid(const struct json *object)
{
    return kube_metadata(object, "uid");
}

const char *capi_kind_name(const struct json *object)
{
    return text_at(object, "kind");
}

static bool is_core_kind(const struct json *typed, const char *kind)
{
    return text_equal(capi_kind_name(typed), kind) &&
           text_starts_with(text_at(typed, "apiVersion"), CAPI_GROUP "/");
}

const char *capi_cluster_name(const struct json *object)
{
    const char *label = capi_label(object, CAPI_CLUSTER_NAME_LABEL);
    const char *named = text_at(object, "spec.clusterName");

    if (is_core_kind(object, "Cluster"))
        return capi_name(object);

    /* To a provider, spec.clusterName may be the name that its cloud uses. */
    if (*named && is_core_kind(object, capi_kind_name(object)))
        return named;
    return label ? label : "";
}

int64_t capi_time_ms(const struct json *timestamp)
{
    struct error err;
    int64_t at_ms = 0;

    return json_string(timestamp) && time_parse(json_string(timestamp), &at_ms, &err) ? at_ms : 0;
}

bool capi_is_deleting(const struct json *object)
{
    return *kube_metadata(object, "deletionTimestamp") != '\0';
}

bool capi_is_paused(const struct json *cluster, const struct json *object)
{
    return json_is_true(json_at(cluster, "spec.paused")) ||
           capi_annotation(object, CAPI_PAUSED_ANNOTATION);
}

const char *capi_label(const struct json *object, const char *key)
{
    return json_string(json_get(json_at(object, "metadata.labels"), key));
}

const char *capi_annotation(const struct json *object, const char *key)
{
    return json_string(json_get(json_at(object, "metadata.annotations"), key));
}

static void set_entry(struct json *object, const char *path, const char *key, const char *value)
{
    struct json *entries = json_at(object, path);

    if (text_equal(json_string(json_get(entries, key)), value))
        return;
    if (value)
        json_set_string(json_ensure_object(object, path), key, value);
    else
        json_remove(entries, key);
}

void capi_set_label(struct json *object, const char *key, const char *value)
{
    set_entry(object, "metadata.labels", key, value);
}

void capi_set_annotation(struct json *object, const char *key, const char *value)
{
    set_entry(object, "metadata.annotations", key, value);
}

static bool matches(struct interner *interner, const struct json *selector,
                    const struct json *object)
{
    SCOPED_ARENA(arena);
    AUTO_JSON struct json *root = json_new_object();
    struct decoder d = {.interner = interner, .root = root, .arena = &arena, .scratch = &arena};

    json_set(root, "selector", json_copy(selector));

    struct selector decoded = field_selector(&d, root, "selector");

    return !d.malformed.text && !d.objection.text &&
           selector_matches(&decoded,
                            field_labels(&d, json_get(object, "metadata"), "labels", NULL));
}

bool capi_selects(const struct json *selector, const struct json *object)
{
    if (json_type(selector) != JSON_OBJECT)
        return false;

    /* Most selectors have no expressions, and are asked about each Machine of a Cluster. */
    if (json_count(selector) == 1 && json_type(json_get(selector, "matchLabels")) == JSON_OBJECT) {
        JSON_EACH(label, json_get(selector, "matchLabels"))
            if (!json_string(label) ||
                !text_equal(capi_label(object, json_key(label)), json_string(label)))
                return false;
        return true;
    }

    struct interner interner;

    interner_init(&interner);

    bool selected = matches(&interner, selector, object);

    interner_done(&interner);
    return selected;
}

static struct json *find_finalizer(const struct json *object, const char *finalizer)
{
    JSON_EACH(held, json_at(object, "metadata.finalizers"))
        if (text_equal(json_string(held), finalizer))
            return held;
    return NULL;
}

bool capi_has_finalizer(const struct json *object, const char *finalizer)
{
    return find_finalizer(object, finalizer) != NULL;
}

bool capi_set_finalizer(struct json *object, const char *finalizer, bool present)
{
    struct json *held = find_finalizer(object, finalizer);

    if (present == (held != NULL) || (present && capi_is_deleting(object)))
        return false;
    if (present)
        json_append(json_ensure_array(object, "metadata.finalizers"), json_new_string(finalizer));
    else
        json_free(json_detach(json_at(object, "metadata.finalizers"), held));
    return true;
}

static struct json *owners_of(const struct json *object)
{
    return json_at(object, "metadata.ownerReferences");
}

const struct json *capi_controller_of(const struct json *object)
{
    JSON_EACH(reference, owners_of(object))
        if (json_is_true(json_get(reference, "controller")))
            return reference;
    return NULL;
}

const struct json *capi_owner_of_kind(const struct json *object, const char *kind)
{
    JSON_EACH(reference, owners_of(object))
        if (is_core_kind(reference, kind))
            return reference;
    return NULL;
}

const char *capi_group_of(struct arena *arena, const struct json *typed)
{
    const char *api_version = text_at(typed, "apiVersion");
    const char *slash = strchr(api_version, '/');

    if (!*api_version)
        return text_at(typed, "apiGroup");
    return slash ? arena_strndup(arena, api_version, (size_t)(slash - api_version)) : "";
}

static struct json *find_owner(const struct json *object, const struct json *owner)
{
    SCOPED_ARENA(arena);

    JSON_EACH(reference, owners_of(object))
        if (text_equal(text_at(reference, "name"), capi_name(owner)) &&
            text_equal(capi_kind_name(reference), capi_kind_name(owner)) &&
            text_equal(capi_group_of(&arena, reference), capi_group_of(&arena, owner)))
            return reference;
    return NULL;
}

bool capi_is_owned_by(const struct json *object, const struct json *owner)
{
    return find_owner(object, owner) != NULL;
}

bool capi_set_owner(struct json *object, const struct json *owner, bool controller)
{
    struct json *reference = find_owner(object, owner);
    const struct json *in_control = capi_controller_of(object);

    if (controller && in_control && in_control != reference)
        return false;
    if (!reference)
        reference =
            json_append(json_ensure_array(object, "metadata.ownerReferences"), json_new_object());
    json_set_string(reference, "apiVersion", text_at(owner, "apiVersion"));
    json_set_string(reference, "kind", capi_kind_name(owner));
    json_set_string(reference, "name", capi_name(owner));
    json_set_string(reference, "uid", capi_uid(owner));
    if (controller) {
        json_set_bool(reference, "controller", true);
        json_set_bool(reference, "blockOwnerDeletion", true);
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the parser allows. */
struct json *capi_diff(const struct json *before, const struct json *after)
{
    struct json *patch = json_new_object();

    JSON_EACH(old, before)
        if (json_type(old) != JSON_NULL && json_type(json_get(after, json_key(old))) == JSON_NULL)
            json_add(patch, json_key(old), json_new_null());
    JSON_EACH(member, after) {
        const struct json *old = json_get(before, json_key(member));
        struct json *change = NULL;

        if (json_type(old) == JSON_OBJECT && json_type(member) == JSON_OBJECT)
            change = capi_diff(old, member);
        else if (json_type(member) != JSON_NULL && !json_equal(old, member))
            change = json_copy(member);
        if (change)
            json_add(patch, json_key(member), change);
    }
    if (json_first(patch))
        return patch;
    json_free(patch);
    return NULL;
}
