/* Files laid over a live cluster. Their objects are held back while the cluster's stream past, so
 * that each can inherit from its namesake. */
#include <string.h>

#include "base/text.h"
#include "codec/shape_hash.h"
#include "kube/resource.h"
#include "sync/files/manifest.h"
#include "sync/live.h"

#define ORIGIN "the cluster"

struct held {
    const char *origin;
    struct json *object;
    struct held *earlier; /* of the same name */
};

struct overlay {
    struct files *files;
    struct arena *arena;
    VEC(struct held *) held;
    struct map *by_key;
};

/* What the server and its controllers fill in, and applying a manifest leaves alone. */
static const struct {
    const char *kind;   /* NULL for all */
    const char *parent; /* NULL for the object itself */
    const char *key;    /* NULL for each member of `parent` */
} inherited[] = {
    {NULL, NULL, "status"},
    {NULL, "metadata", "uid"},
    {NULL, "metadata", "generation"},
    {NULL, "metadata", "creationTimestamp"},
    {NULL, "metadata", "deletionTimestamp"},
    {NULL, "metadata", "ownerReferences"},
    {NULL, "metadata", "finalizers"},
    {"Pod", "spec", "nodeName"},
    {"Pod", "spec", "priority"},
    {"Pod", "spec", "overhead"},
    {"Node", "spec", "providerID"},
    {"Node", "metadata.labels"},
    {"NodePool", "metadata.annotations", ANNOTATION_POOL_HASH},
    {"NodePool", "metadata.annotations", ANNOTATION_POOL_HASH "-version"},
    {"NodePool", "metadata.annotations", ANNOTATION_SEEN_HASH},
    {"NodePool", "metadata.annotations", ANNOTATION_SEEN_STAMP},
    {"NodeClaim", "metadata.labels"},
    {"NodeClaim", "metadata.annotations"},
    {"PersistentVolumeClaim", "spec", "volumeName"},
    {"PersistentVolumeClaim", "spec", "storageClassName"},
    {"PersistentVolumeClaim", "metadata.annotations"},
    {"Deployment", "spec", "replicas"},
    {"StatefulSet", "spec", "replicas"},
};

static const char *kind_of(const struct json *object)
{
    return json_string_or(json_get(object, "kind"), "");
}

/* `kubectl create --dry-run` writes "status: {}" and "creationTimestamp: null". */
static bool is_unset(const struct json *value)
{
    return json_type(value) == JSON_NULL || (json_type(value) == JSON_OBJECT && !json_first(value));
}

static void inherit(struct json *object, const struct json *live)
{
    for (size_t i = 0; i < LENGTH(inherited); i++) {
        const char *path = inherited[i].parent;
        const struct json *from = path ? json_at(live, path) : live;
        enum json_type own = json_type(path ? json_at(object, path) : object);

        if ((inherited[i].kind && !text_equal(inherited[i].kind, kind_of(live))) ||
            json_type(from) != JSON_OBJECT || (own != JSON_OBJECT && own != JSON_NULL))
            continue;

        struct json *to = path ? json_ensure_object(object, path) : object;

        JSON_EACH(member, from)
            if ((!inherited[i].key || text_equal(inherited[i].key, json_key(member))) &&
                is_unset(json_get(to, json_key(member))))
                json_set(to, json_key(member), json_copy(member));
    }
}

static void hold(void *context, const char *origin, const char *key, struct json *object)
{
    struct overlay *overlay = context;
    struct held *held = ARENA_NEW(overlay->arena, struct held);

    *held = (struct held){origin, object, map_put(overlay->by_key, key, held)};
    vec_push_in(overlay->arena, &overlay->held, held);
}

static void warn(void *context, const char *message)
{
    const struct files_options *options = &((const struct overlay *)context)->files->options;

    if (options->warn)
        options->warn(options->context, message);
}

static void warn_if_not_ready(struct overlay *overlay, const struct json *pool)
{
    JSON_EACH(condition, json_at(pool, "status.conditions"))
        if (text_equal(json_string(json_get(condition, "type")), CONDITION_READY) &&
            text_equal(json_string(json_get(condition, "status")), "False"))
            warn(overlay, arena_printf(overlay->arena,
                                       "NodePool %s is not Ready; the plan assumes that it is",
                                       kube_metadata(pool, "name")));
}

/* Where Karpenter runs, nothing else would tell an edit from a hash that tenon cannot reproduce. */
static void note_seen_hash(struct overlay *overlay, struct json *pool)
{
    struct json *annotations = json_ensure_object(pool, "metadata.annotations");
    struct spec_hash hash =
        spec_hash_make(overlay->arena, json_get(pool, "metadata"), ANNOTATION_POOL_HASH,
                       POOL_HASH_VERSION, pool_template_hash(json_at(pool, "spec.template")));

    if (!hash.seen)
        spec_hash_note(annotations, &hash, hash.stored);
}

/* The cluster's own controllers have made the pods that its workloads call for. */
static bool is_workload(const char *kind)
{
    static const char *const kinds[] = {"Deployment", "StatefulSet", "Job"};

    return texts_contain((struct texts){kinds, LENGTH(kinds)}, kind);
}

static bool add_live(void *context, struct json *live, struct error *err)
{
    SCOPED_BUF(key);
    struct overlay *overlay = context;
    const char *kind = kind_of(live);

    buf_printf(&key, "%s/%s/%s", kind, kube_metadata(live, "namespace"),
               kube_metadata(live, "name"));

    struct held *namesake = map_get(overlay->by_key, buf_text(&key));

    if (text_equal(kind, "NodePool") && !namesake)
        warn_if_not_ready(overlay, live);
    if (text_equal(kind, "NodePool") && namesake)
        note_seen_hash(overlay, live);
    if (!namesake && (!is_workload(kind) || workload_is_template_only(live)))
        return files_add_object_take(overlay->files, ORIGIN, live, err);
    for (; namesake; namesake = namesake->earlier)
        inherit(namesake->object, live);
    json_free(live);
    return true;
}

bool live_add_to_files(struct files *files, const struct kube_config_sources *sources,
                       struct texts paths, struct surroundings *surroundings, struct error *err)
{
    SCOPED_ARENA(arena);
    struct overlay overlay = {files, &arena, .by_key = map_new_in(&arena)};
    struct live_reader reader = {add_live,
                                 warn,
                                 &overlay,
                                 .surroundings = surroundings,
                                 .gated_on = GATED_KINDS & ~files->options.gated_off,
                                 .progress = files->options.progress};
    VEC(const struct json *) others = {0};
    bool ok = true;

    reader.machines = files->options.machines;
    files_divert(files, hold, &overlay);
    VEC_EACH(path, &paths)
        ok = ok && files_add_path(files, *path, err);
    files_divert(files, NULL, NULL);
    VEC_EACH(held, &overlay.held) {
        reader.workloads |= is_workload(kind_of((*held)->object));
        vec_push_in(&arena, &others, (*held)->object);
    }
    reader.others.items = others.items;
    reader.others.count = others.count;
    ok = ok && live_read(sources, &reader, err);
    files_begin_edits(files);
    VEC_EACH(held, &overlay.held) {
        if (ok)
            ok = files_add_object_take(files, (*held)->origin, (*held)->object, err);
        else
            json_free((*held)->object);
    }
    return ok;
}
