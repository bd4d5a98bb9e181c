/* Warnings of fields and names that the decoders pass over, though their author meant something by
 * them. The manifest is walked beside data/fields.yaml. */
#include <assert.h>
#include <string.h>

#include "base/spelling.h"
#include "base/text.h"
#include "codec/parts.h"
#include "codec/yaml.h"
#include "model/names.h"
#include "sync/files/known_names.h"
#include "sync/files/manifest.h"

#define SEARCH_DEPTH 5 /* from a workload down to a container's resources */

extern const char fields_yaml[];

struct walk {
    struct files *files;
    const struct manifest *manifest;
    struct arena *scratch;
};

/* A mapping on the way down from the manifest's root. */
struct level {
    const struct level *parent;
    const char *key;
    const struct json *type;
};

static void load_types(struct files *files)
{
    struct error err;
    struct json *table = yaml_parse(fields_yaml, strlen(fields_yaml), &err);

    assert(table);
    json_give(&files->arena, table);
    files->types = map_new_in(&files->arena);
    JSON_EACH(type, table)
        map_put(files->types, json_key(type), type);
}

static const struct json *type_of(const struct walk *w, const struct json *field)
{
    return json_string(field) ? map_get(w->files->types, json_string(field)) : NULL;
}

static const char *join(const struct walk *w, const char *path, const char *key)
{
    return arena_printf(w->scratch, "%s%s%s", path, *path && *key ? "." : "", key);
}

static const char *path_of(const struct walk *w, const struct level *level)
{
    return level->parent ? join(w, path_of(w, level->parent), level->key) : "";
}

/* The path to a mapping, exactly `depth` levels below `type`, that has the field; or NULL. */
static const char *find_below(const struct walk *w, const struct json *type, const char *key,
                              int depth)
{
    if (!depth)
        return json_get(type, key) ? "" : NULL;
    JSON_EACH(field, type) {
        const char *rest = find_below(w, type_of(w, field), key, depth - 1);

        if (rest)
            return join(w, json_key(field), rest);
    }
    return NULL;
}

static const char *find_home(const struct walk *w, const struct level *level, const char *key)
{
    for (; level; level = level->parent) {
        for (int depth = 0; depth <= SEARCH_DEPTH; depth++) {
            const char *rest = find_below(w, level->type, key, depth);

            if (rest)
                return join(w, path_of(w, level), rest);
        }
    }
    return NULL;
}

/* A long name that was cut short counts too. */
static const char *nearest_field(const struct json *type, const char *key, size_t most_edits)
{
    struct guess guess = {key, most_edits};

    JSON_EACH(field, type)
        guess_offer(&guess, json_key(field));
    JSON_EACH(field, type)
        if (!guess.best && most_edits > 1 && text_starts_with(json_key(field), key))
            return json_key(field);
    return guess.best;
}

static const char *advise_on_field(const struct walk *w, const struct level *level, const char *key)
{
    const char *meant = nearest_field(level->type, key, 1);
    const char *home = meant ? NULL : find_home(w, level, key);

    if (json_get(level->type, "requests") && !advise_on_resource(w->scratch, key))
        home = join(w, path_of(w, level), "requests");
    if (home)
        return arena_printf(w->scratch, "it belongs %s%s", *home ? "under " : "at the top", home);
    if (!meant)
        meant = nearest_field(level->type, key, 1 + (strlen(key) / 5));
    return meant ? arena_printf(w->scratch, "did you mean %s?", meant) : NULL;
}

/* A cluster may be newer than the table, and people keep YAML anchors at the top of a document.
 * There, only a field that resembles a known one is worth a warning. */
static void report_field(const struct walk *w, const struct level *level, const struct json *member)
{
    const char *key = json_key(member);
    bool tolerated = !level->parent || json_at(w->manifest->json, "metadata.uid");
    const char *memo = join(w, json_key(level->type), key);

    if (tolerated && map_get(w->files->harmless_fields, memo))
        return;

    const char *advice = advise_on_field(w, level, key);

    if (advice || !tolerated)
        manifest_warn_at(w->files, w->manifest, member, "unknown field, ignored%s%s",
                         advice ? "; " : "", advice ? advice : "");
    else
        map_put(w->files->harmless_fields, memo, w->files);
}

static void check_name(const struct walk *w, const struct json *where, const char *name,
                       const char *what, advice_fn *advise)
{
    const char *advice = name ? advise(w->scratch, name) : NULL;

    if (advice)
        manifest_warn_at(w->files, w->manifest, where, "unknown %s %.320s; %s", what, name, advice);
}

static void check_keys(const struct walk *w, const struct json *mapping, const char *what,
                       advice_fn *advise)
{
    JSON_EACH(member, mapping)
        check_name(w, member, json_key(member), what, advise);
}

static void check_bytes(const struct walk *w, const struct json *amount)
{
    const char *text = json_string_or(amount, "");
    quantity_milli milli = 0;
    struct error err;

    /* kubectl prints 1.1Gi as 1181116006400m, which is no mistake. */
    if (text_ends_with(text, "m") && quantity_read(amount, &milli, &err) && milli &&
        milli < (quantity_milli)1000 << 20)
        manifest_warn_at(w->files, w->manifest, amount,
                         "%.32s is in thousandths of a byte; did you mean %.*sMi?", text,
                         (int)MIN(strlen(text) - 1, 32), text);
}

static bool is_one_of(const char *key, const char *const *words)
{
    while (*words && !text_equal(key, *words))
        words++;
    return *words != NULL;
}

static bool names_node_label(const struct level *level, const char *key)
{
    static const char *const types[] = {"NodeSelectorRequirement",
                                        "TopologySelectorLabelRequirement", NULL};

    if (!text_equal(key, "key"))
        return text_equal(key, "topologyKey");
    return text_equal(level->key, "requirements") || is_one_of(json_key(level->type), types);
}

/* The fields whose keys or value the author chooses. */
static void check_free_names(const struct walk *w, const struct level *level,
                             const struct json *member)
{
    static const char *const resource_lists[] = {"requests",       "limits",         "overhead",
                                                 "podFixed",       "kubeReserved",   "default",
                                                 "defaultRequest", "systemReserved", NULL};
    const char *key = json_key(member);

    if (json_type(member) == JSON_STRING && names_node_label(level, key))
        check_name(w, member, json_string(member), "label", advise_on_node_label);
    if (json_type(member) != JSON_OBJECT)
        return;
    if (text_equal(key, "nodeSelector"))
        check_keys(w, member, "label", advise_on_node_label);
    if (text_equal(key, "annotations"))
        check_keys(w, member, "annotation", advise_on_annotation);
    if (!is_one_of(key, resource_lists))
        return;
    if (!text_equal(level->key, "kubelet")) /* which also reserves process IDs */
        check_keys(w, member, "resource", advise_on_resource);
    check_bytes(w, json_get(member, RESOURCE_MEMORY));
    check_bytes(w, json_get(member, RESOURCE_STORAGE));
}

static void walk_value(const struct walk *w, const struct level *level, const struct json *value)
{
    JSON_EACH(member, value) {
        if (w->files->field_warnings > FILES_MAX_WARNINGS)
            return;
        if (json_type(value) == JSON_ARRAY) {
            walk_value(w, level, member);
            continue;
        }

        const struct json *field = json_get(level->type, json_key(member));
        struct level inner = {level, json_key(member), type_of(w, field)};

        if (!field)
            report_field(w, level, member);
        else if (inner.type)
            walk_value(w, &inner, member);
        else
            check_free_names(w, level, member);
    }
}

void proofread(struct files *files, const struct manifest *manifest)
{
    SCOPED_ARENA(scratch);

    if (!files->types)
        load_types(files);

    struct level root = {.key = "", .type = map_get(files->types, manifest->kind_name)};
    struct walk w = {files, manifest, &scratch};

    if (root.type)
        walk_value(&w, &root, manifest->json);
    else if (manifest->kind == MANIFEST_MACHINE_DEPLOYMENT)
        check_keys(&w, json_at(manifest->json, "metadata.annotations"), "annotation",
                   advise_on_deployment_annotation);
}
