#include "control/clusterapi/machine_set_propagation.h"

#include <string.h>

#include "base/text.h"
#include "base/time.h"

static const struct capi_field machine_fields[] = {
    {"nodeDrainTimeout", "deletion.nodeDrainTimeoutSeconds"},
    {"nodeVolumeDetachTimeout", "deletion.nodeVolumeDetachTimeoutSeconds"},
    {"nodeDeletionTimeout", "deletion.nodeDeletionTimeoutSeconds"},
    {"readinessGates", "readinessGates"},
    {NULL, "minReadySeconds"},
    {NULL, "taints"},
};

struct propagation propagation_begin(struct arena *arena, const struct json *parent)
{
    const char *record = capi_annotation(parent, ANNOTATION_PROPAGATED);
    struct error err;
    struct json *previous = record ? json_parse(record, strlen(record), &err) : NULL;
    struct json *wanted = json_new_object();

    if (previous)
        json_give(arena, previous);
    json_give(arena, wanted);
    return (struct propagation){wanted, previous};
}

static struct json *members_at(struct propagation *propagation, const char *path)
{
    struct json *members = json_get(propagation->wanted, path);

    return members ? members : json_set(propagation->wanted, path, json_new_object());
}

void propagation_add_all(struct propagation *propagation, const char *path,
                         const struct json *members)
{
    struct json *wanted = members_at(propagation, path);

    JSON_EACH(member, members)
        json_set(wanted, json_key(member), json_copy(member));
}

void propagation_add(struct propagation *propagation, const char *path, const struct json *value)
{
    SCOPED_ARENA(arena);
    const char *dot = strrchr(path, '.');
    struct json *wanted =
        members_at(propagation, arena_strndup(&arena, path, (size_t)(dot - path)));

    if (value && (json_type(value) != JSON_ARRAY || json_count(value) > 0))
        json_set(wanted, dot + 1, json_copy(value));
}

void propagation_add_machine_spec(struct propagation *propagation, const struct json *parent,
                                  const char *path)
{
    SCOPED_ARENA(arena);
    const struct json *spec = json_at(parent, "spec.template.spec");
    bool old = capi_version_of(parent) == CAPI_V1BETA1;

    for (size_t i = 0; i < LENGTH(machine_fields); i++) {
        const char *field = old ? machine_fields[i].v1beta1 : machine_fields[i].v1beta2;

        if (field)
            propagation_add(propagation, arena_printf(&arena, "%s.%s", path, field),
                            json_at(spec, field));
    }
}

/* Upstream's webhooks respell a duration such as "5m", and drop a zero. */
static bool is_satisfied(const char *path, const struct json *have, const struct json *want)
{
    int64_t have_ms = 0;
    int64_t want_ms = 0;
    struct error err;

    if (text_equal(path, "spec") && !have && json_int_or(want, -1) == 0)
        return true;
    if (text_ends_with(path, "spec") && json_string(have) && json_string(want) &&
        duration_parse(json_string(have), &have_ms, &err) &&
        duration_parse(json_string(want), &want_ms, &err))
        return have_ms == want_ms;
    return have && json_equal(have, want);
}

bool propagation_apply(const struct propagation *propagation, const char *prefix,
                       struct json *child)
{
    bool changed = false;

    JSON_EACH(wanted, propagation->wanted) {
        const char *path = json_key(wanted);

        if (!text_starts_with(path, prefix))
            continue;
        JSON_EACH(want, wanted) {
            if (!is_satisfied(path, json_get(json_at(child, path), json_key(want)), want)) {
                json_set(json_ensure_object(child, path), json_key(want), json_copy(want));
                changed = true;
            }
        }
        JSON_EACH(given, json_get(propagation->previous, path)) {
            const char *key = json_string_or(given, "");
            struct json *members = json_at(child, path);

            if (json_get(wanted, key) || !json_get(members, key))
                continue;
            json_remove(members, key);
            if (json_count(members) == 0) /* v1beta2 refuses empty objects */
                capi_set_take(child, path, NULL);
            changed = true;
        }
    }
    return changed;
}

static bool is_listed(const struct json *keys, const char *key)
{
    JSON_EACH(listed, keys)
        if (text_equal(json_string(listed), key))
            return true;
    return false;
}

/* Writes `record` with the wanted keys added, unless it has them all and `always` is false. */
static bool write_record(const struct propagation *propagation, struct json *record, bool always,
                         struct json *parent)
{
    SCOPED_BUF(text);
    bool write = always;

    JSON_EACH(wanted, propagation->wanted) {
        JSON_EACH(want, wanted) {
            struct json *keys = json_get(record, json_key(wanted));

            if (json_type(keys) != JSON_ARRAY)
                keys = json_set(record, json_key(wanted), json_new_array());
            if (!is_listed(keys, json_key(want))) {
                json_append(keys, json_new_string(json_key(want)));
                write = true;
            }
        }
    }
    if (write) {
        json_write(&text, record);
        capi_set_annotation(parent, ANNOTATION_PROPAGATED, buf_text(&text));
    }
    return write;
}

bool propagation_announce(const struct propagation *propagation, struct json *parent)
{
    AUTO_JSON struct json *record = json_type(propagation->previous) == JSON_OBJECT
                                        ? json_copy(propagation->previous)
                                        : json_new_object();

    return write_record(propagation, record, false, parent);
}

bool propagation_is_dropping(const struct propagation *propagation)
{
    JSON_EACH(wanted, propagation->wanted)
        JSON_EACH(given, json_get(propagation->previous, json_key(wanted)))
            if (!json_get(wanted, json_string_or(given, "")))
                return true;
    return false;
}

void propagation_record(const struct propagation *propagation, struct json *parent)
{
    AUTO_JSON struct json *record = json_new_object();

    write_record(propagation, record, true, parent);
}
