/* Sorting documents by kind. What needs nothing else goes into the state at once, so that a large
 * cluster's JSON is not kept; the rest waits for files_finish. */
#include "sync/files.h"

#include <string.h>

#include "base/alloc.h"
#include "base/spelling.h"
#include "base/text.h"
#include "codec/decode.h"
#include "codec/unicode.h"
#include "codec/yaml.h"
#include "sync/assume.h"
#include "sync/files/manifest.h"

#define MAX_NAME_LENGTH 253

static const struct {
    const char *api_version;
    const char *name;
    enum manifest_kind kind;
    bool namespaced;
} file_kinds[] = {
    {"apps/v1", "StatefulSet", MANIFEST_STATEFUL_SET, true},
    {"apps/v1", "Deployment", MANIFEST_DEPLOYMENT, true},
    {"apps/v1", "ReplicaSet", MANIFEST_REPLICA_SET, true},
    {"v1", "ReplicationController", MANIFEST_REPLICATION_CONTROLLER, true},
    {"batch/v1", "Job", MANIFEST_JOB, true},
    {"v1", "LimitRange", MANIFEST_LIMIT_RANGE, true},
    {"scheduling.k8s.io/v1", "PriorityClass", MANIFEST_PRIORITY_CLASS},
    {"node.k8s.io/v1", "RuntimeClass", MANIFEST_RUNTIME_CLASS},
    {"cluster.x-k8s.io/v1beta1", "MachineDeployment", MANIFEST_MACHINE_DEPLOYMENT, true},
    {"cluster.x-k8s.io/v1beta2", "MachineDeployment", MANIFEST_MACHINE_DEPLOYMENT, true},
};

/* Kinds that matter to a plan, under a version or name that is no longer served. */
static const struct {
    const char *group;
    const char *name;
    const char *successor;
} retired_kinds[] = {
    {"karpenter.sh/", "Provisioner", "karpenter.sh/v1 NodePool"},
    {"karpenter.sh/", "NodePool", "karpenter.sh/v1 NodePool"},
    {"karpenter.sh/", "Machine", "karpenter.sh/v1 NodeClaim"},
    {"karpenter.sh/", "NodeClaim", "karpenter.sh/v1 NodeClaim"},
    {"karpenter.sh/", "NodeOverlay", "karpenter.sh/v1alpha1 NodeOverlay"},
    {"autoscaling.x-k8s.io/", "CapacityBuffer", "autoscaling.x-k8s.io/v1beta1 CapacityBuffer"},
    {"karpenter.k8s.aws/", "AWSNodeTemplate", "karpenter.k8s.aws/v1 EC2NodeClass"},
    {"karpenter.k8s.aws/", "EC2NodeClass", "karpenter.k8s.aws/v1 EC2NodeClass"},
    {"karpenter.k8s.aws/", "NodePool", "karpenter.sh/v1 NodePool"},
    {"karpenter.sh/", "EC2NodeClass", "karpenter.k8s.aws/v1 EC2NodeClass"},
    {"scheduling.k8s.io/", "PriorityClass", "scheduling.k8s.io/v1 PriorityClass"},
    {"node.k8s.io/", "RuntimeClass", "node.k8s.io/v1 RuntimeClass"},
    {"storage.k8s.io/", "StorageClass", "storage.k8s.io/v1 StorageClass"},
    {"storage.k8s.io/", "CSINode", "storage.k8s.io/v1 CSINode"},
    {"policy/", "PodDisruptionBudget", "policy/v1 PodDisruptionBudget"},
};

struct files *files_new(struct state *state, const struct files_options *options)
{
    struct files *files = NEW(struct files);

    files->state = state;
    files->options = *options;
    files->by_key = map_new_in(&files->arena);
    files->warned = map_new_in(&files->arena);
    files->harmless_fields = map_new_in(&files->arena);
    files->limit_ranges = map_new_in(&files->arena);
    return files;
}

void files_free(struct files *files)
{
    if (!files)
        return;
    VEC_EACH(manifest, &files->waiting)
        json_free((*manifest)->json);
    arena_done(&files->arena);
    free(files);
}

/* Workloads wait as JSON, and become the model's kinds only where they are needed. */
static bool is_read_directly(enum kind kind)
{
    return !kind_is_pod_set(kind) && !(SCALABLE_KINDS & KIND_BIT(kind));
}

static bool classify(const char *api_version, struct manifest *manifest, bool *namespaced)
{
    if (api_kind_find(api_version, manifest->kind_name, &manifest->model_kind) &&
        is_read_directly(manifest->model_kind)) {
        *namespaced = api_kind_of(manifest->model_kind)->namespaced;
        return true;
    }
    for (size_t i = 0; i < LENGTH(file_kinds); i++) {
        if (text_equal(file_kinds[i].api_version, api_version) &&
            text_equal(file_kinds[i].name, manifest->kind_name)) {
            manifest->kind = file_kinds[i].kind;
            *namespaced = file_kinds[i].namespaced;
            return true;
        }
    }
    return false;
}

/* What to write in place of a kind that was not recognized; NULL if it is an unrelated one. Only
 * Kubernetes' own groups have no dot, so a custom kind may share a built-in kind's name. */
static const char *find_successor(struct arena *arena, const char *api_version, const char *name)
{
    static const char *const versions[] = {"v1", "apps/v1", "batch/v1"};

    for (size_t i = 0; i < LENGTH(retired_kinds); i++)
        if (text_starts_with(api_version, retired_kinds[i].group) &&
            text_equal(name, retired_kinds[i].name))
            return retired_kinds[i].successor;
    for (size_t i = 0; i < LENGTH(versions) && !strchr(api_version, '.'); i++)
        if (classify(versions[i], &(struct manifest){.kind_name = name}, &(bool){false}))
            return arena_printf(arena, "%s %s", versions[i], name);
    return NULL;
}

/* The kind of this API version that `name` nearly spells, or NULL. */
static const char *guess_kind(const char *api_version, const char *name)
{
    struct guess guess = {name, 2};

    for (size_t i = 0; i < LENGTH(file_kinds); i++)
        guess_offer(&guess, file_kinds[i].name);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (api_kind_of(kind)->name && is_read_directly(kind))
            guess_offer(&guess, api_kind_of(kind)->name);
    guess_offer(&guess, "EC2NodeClass");
    if (guess.best &&
        classify(api_version, &(struct manifest){.kind_name = guess.best}, &(bool){false}))
        return guess.best;
    return NULL;
}

/* A Prometheus, a Rollout and the like. Cluster API's replicas are machines. */
static bool is_custom_workload(const char *api_version, const struct json *json)
{
    return strchr(api_version, '.') && !strstr(api_version, "cluster.x-k8s.io/") &&
           (json_at(json, "spec.replicas") || json_at(json, "spec.template.spec.containers"));
}

static bool skip_unknown(struct files *files, const struct manifest *manifest,
                         const char *api_version, struct error *err)
{
    const char *name = manifest->kind_name;
    const char *successor = find_successor(&files->arena, api_version, name);

    if (successor || !*api_version)
        return error_set(err, ERROR_INVALID, "apiVersion: \"%s\" is not served%s%s", api_version,
                         successor ? "; use " : "", successor ? successor : "") ||
               manifest_blame(manifest, err);

    if (files->options.machines)
        machines_note(files->options.machines, manifest->json);

    const char *meant = guess_kind(api_version, name);

    if (meant)
        manifest_warn_at(files, manifest, json_get(manifest->json, "kind"),
                         "unknown kind, skipped; did you mean %s?", meant);
    else if (!unicode_is_ascii(name) || !unicode_is_ascii(api_version))
        manifest_warn(files, manifest, "unknown kind, skipped; its %s is not all ASCII",
                      unicode_is_ascii(name) ? "apiVersion" : "kind");
    if (text_starts_with(api_version, "batch/") && text_equal(name, "CronJob"))
        manifest_warn(files, manifest, "the plan leaves out every %s", name);
    else if (is_custom_workload(api_version, manifest->json))
        manifest_warn(
            files, manifest,
            "the plan leaves out every %.64s: only its controller knows which pods it makes", name);
    return true;
}

/* Gives the manifest, and its JSON, the name and namespace that the API server would. */
static bool identify(struct files *files, struct manifest *manifest, bool namespaced,
                     struct error *err)
{
    struct json *metadata = json_get(manifest->json, "metadata");
    const char *prefix = json_string(json_get(metadata, "generateName"));
    const struct json *namespace = json_get(metadata, "namespace");

    if (prefix && !*manifest->name) {
        manifest->name = arena_printf(&files->arena, "%s%u", prefix, files->generated_names++);
        json_set_string(metadata, "name", manifest->name);
    }
    if (!*manifest->name)
        return error_set(
            err, ERROR_INVALID,
            "metadata.name: is required; put a number or yes, no, on or off in quotes");
    if (strlen(manifest->name) > MAX_NAME_LENGTH)
        return error_set(err, ERROR_INVALID, "metadata.name: is longer than %d characters",
                         MAX_NAME_LENGTH);
    if (json_type(namespace) != JSON_NULL && !json_string(namespace))
        return error_set(err, ERROR_INVALID, "metadata.namespace: must be a string");
    manifest->name = arena_strdup(&files->arena, manifest->name);
    if (namespaced)
        manifest->namespace = text_empty(json_string(namespace))
                                  ? "default"
                                  : arena_strdup(&files->arena, json_string(namespace));
    return true;
}

static bool has_ephemeral_volume(const struct json *pod)
{
    JSON_EACH(volume, json_at(pod, "spec.volumes"))
        if (json_get(volume, "ephemeral"))
            return true;
    return false;
}

/* A pod with a UID comes from a cluster, which has admitted it. */
static bool is_admitted(const struct manifest *pod)
{
    return json_at(pod->json, "metadata.uid");
}

static bool must_wait(const struct manifest *manifest)
{
    if (manifest->kind != MANIFEST_MODEL || manifest->model_kind == KIND_DAEMON_SET)
        return true;
    return manifest->model_kind == KIND_POD &&
           (!is_admitted(manifest) || has_ephemeral_volume(manifest->json));
}

static bool put_in_state(struct files *files, const struct manifest *manifest, struct error *err)
{
    struct object *object =
        manifest_decode(files, manifest, manifest->model_kind, manifest->json, NULL, err);

    if (!object)
        return false;
    if (object->kind == KIND_NODE_POOL) {
        struct node_pool *pool = (struct node_pool *)object;

        assume_ready(pool);
        pool->edited = manifest->edited;
        if (pool->invalid)
            manifest_warn(files, manifest, "may launch nothing: %s", pool->invalid);
        else if (pool->disruption.budget_fault)
            manifest_warn(files, manifest, "its budgets allow no disruption: %s",
                          pool->disruption.budget_fault);
        else if (!pool->meta.version)
            pool_schema_check(files, manifest);
    }
    state_put(files->state, object);
    object_release(object);
    return true;
}

static void replace_earlier(struct files *files, struct manifest *manifest)
{
    struct manifest *earlier = manifest_register(files, manifest);

    manifest->edited = earlier || files->editing;
    if (!earlier)
        return;
    manifest_warn(files, manifest, "replaces the one at line %d of %s", earlier->line,
                  earlier->file);
    json_free(earlier->json);
    earlier->json = NULL;
}

static bool add_object_take(const struct source *source, struct json *json, struct error *err)
{
    AUTO_JSON struct json *owned = json;
    struct files *files = source->files;
    const char *api_version = json_string_or(json_get(json, "apiVersion"), "");
    bool namespaced = false;
    struct manifest draft = {
        .kind_name = json_string(json_get(json, "kind")),
        .namespace = "",
        .name = json_string_or(json_at(json, "metadata.name"), ""),
        .file = source->name,
        .line = json_line(json),
        .live = source->ready_made && !files->editing,
        .json = json,
    };

    if (!classify(api_version, &draft, &namespaced))
        return skip_unknown(files, &draft, api_version, err);
    if (!identify(files, &draft, namespaced, err))
        return manifest_blame(&draft, err);
    if (gated_is_off(files, &draft))
        return true;
    if (++files->objects > FILES_MAX_OBJECTS)
        return error_set(err, ERROR_INVALID, "the input may hold at most %d objects",
                         FILES_MAX_OBJECTS) ||
               manifest_blame(&draft, err);
    if (!source->ready_made)
        proofread(files, &draft);
    if (manifest_divert(files, &draft)) {
        owned = NULL;
        return true;
    }

    struct manifest *manifest = arena_copy(&files->arena, &draft, 1, sizeof(draft));

    manifest->kind_name = arena_strdup(&files->arena, draft.kind_name);
    replace_earlier(files, manifest);
    if (!must_wait(manifest)) {
        manifest->json = NULL;
        draft.edited = manifest->edited;
        return put_in_state(files, &draft, err);
    }
    vec_push_in(&files->arena, &files->waiting, manifest);
    owned = NULL;
    return true;
}

bool files_add_object_take(struct files *files, const char *origin, struct json *object,
                           struct error *err)
{
    return add_object_take(&(struct source){files, origin, .ready_made = true}, object, err);
}

static bool add_document_take(const struct source *source, struct json *json, struct error *err);

/* The items of a PodList, as the API server sends it, do not repeat their kind. */
static bool add_items(const struct source *source, const struct json *list, struct json *items,
                      struct error *err)
{
    const char *list_kind = json_string_or(json_get(list, "kind"), "List");
    AUTO_FREE char *kind = xstrndup(list_kind, strlen(list_kind) - strlen("List"));

    while (json_first(items)) {
        struct json *item = json_detach(items, json_first(items));

        if (*kind && json_type(item) == JSON_OBJECT && !json_get(item, "kind")) {
            json_set_string(item, "kind", kind);
            json_set_string(item, "apiVersion", json_string(json_get(list, "apiVersion")));
        }
        if (!add_document_take(source, item, err))
            return false;
    }
    return true;
}

/* Why a document may have been read as one string; or "". */
static const char *explain_stray_text(const char *text)
{
    if (text_starts_with(text, "//") || text_starts_with(text, "/*"))
        return "; a comment must begin with #";
    return strstr(text, ":\xc2\xa0") ? "; a colon is followed by a no-break space" : "";
}

static bool add_document_take(const struct source *source, struct json *json, struct error *err)
{
    const char *kind = json_string(json_get(json, "kind"));
    struct json *items = json_type(json) == JSON_ARRAY ? json : json_get(json, "items");
    bool list =
        json_type(items) == JSON_ARRAY && (items == json || (kind && text_ends_with(kind, "List")));

    /* A chart's values may have a `kind` too. */
    if (source->in_folder && !json_get(json, "apiVersion") && !json_get(json, "metadata"))
        kind = NULL;
    if (kind && !list)
        return add_object_take(source, json, err);

    AUTO_JSON struct json *owned = json;

    if (list)
        return add_items(source, json, items, err);
    if ((source->in_folder && !json_get(json, "spec")) ||
        (json_type(json) == JSON_OBJECT && !json_first(json)))
        return true;
    return error_set(err, ERROR_INVALID, "%s: line %d: not a Kubernetes object: it has no kind%s",
                     source->name, MAX(json_line(json), 1),
                     explain_stray_text(json_string_or(json, "")));
}

struct reading {
    struct source source;
    bool has_documents;
    bool object_failed; /* its error names the file already */
};

static bool visit_document(void *context, struct json *document, struct error *err)
{
    struct reading *reading = context;

    reading->has_documents = true;
    source_tell_progress(&reading->source);
    reading->object_failed = !add_document_take(&reading->source, document, err);
    return !reading->object_failed;
}

/* Text with a NUL is UTF-16, in which the words would not be found. */
static bool may_hold_manifest(const char *text, size_t length)
{
    return memchr(text, 0, length) || memmem(text, length, "kind", strlen("kind")) ||
           memmem(text, length, "apiVersion", strlen("apiVersion"));
}

bool source_add_text(struct source source, const char *text, size_t length, struct error *err)
{
    source.name = arena_strdup(&source.files->arena, source.name);

    struct reading reading = {source};

    source_tell_progress(&source);
    if (!yaml_parse_each(text, length, visit_document, &reading, err)) {
        if (reading.object_failed)
            return false;
        if (!source.in_folder || may_hold_manifest(text, length))
            return error_wrap(err, "%s", source.name);
        error_wrap(err, "skipped, as it holds no manifest");
        path_warn(source.files, source.name, err->text);
    }

    /* Usually all that a failed command leaves in a pipe or a file. */
    if (!reading.has_documents && !source.in_folder)
        path_warn(source.files, source.name, "is empty");
    return true;
}

bool files_add_text(struct files *files, const char *name, const char *text, size_t length,
                    struct error *err)
{
    return source_add_text((struct source){files, name}, text, length, err);
}

static bool finish_pod_source(struct files *files, struct manifest *manifest, struct error *err)
{
    bool pod = manifest->model_kind == KIND_POD;
    struct json *spec = json_at(manifest->json, pod ? "spec" : "spec.template.spec");

    if (!(pod && is_admitted(manifest)) && !admission_apply(files, manifest, spec, err))
        return false;
    if (!put_in_state(files, manifest, err) ||
        (pod && !workloads_add_ephemeral_claims(files, manifest, err)))
        return false;
    json_free(manifest->json);
    manifest->json = NULL;
    return true;
}

/* Namespace selectors see a namespace's name as a label, even if the input leaves it out. */
static bool add_implied_namespaces(struct files *files, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct map *names = map_new_in(&scratch);

    STATE_EACH(struct pod, pod, files->state, KIND_POD)
        map_put(names, atom_text(pod->meta.namespace), NULL);
    MAP_EACH(entry, names) {
        if (state_get(files->state, KIND_NAMESPACE, NULL, entry->key))
            continue;

        AUTO_JSON struct json *json = json_new_object();
        struct manifest implied = {MANIFEST_MODEL, KIND_NAMESPACE, .file = "input", .json = json};

        json_set_string(json_ensure_object(json, "metadata"), "name", entry->key);
        if (!put_in_state(files, &implied, err))
            return false;
    }
    return true;
}

bool files_finish(struct files *files, struct error *err)
{
    if (!admission_prepare(files, err))
        return false;
    VEC_EACH(manifest, &files->waiting)
        if ((*manifest)->json && (*manifest)->kind == MANIFEST_MODEL &&
            !finish_pod_source(files, *manifest, err))
            return false;
    return workloads_add_replicas(files, err) && add_implied_namespaces(files, err) &&
           catalogs_add(files, err) && gated_finish(files, err);
}

void files_begin_edits(struct files *files)
{
    files->editing = true;
}
