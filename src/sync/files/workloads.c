/* The pods and volume claims that Kubernetes' controllers would add to the input. A template is
 * decoded once, and its replicas are copies. */
#include "sync/files/workloads.h"

#include <inttypes.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "codec/decode.h"
#include "codec/parts.h"

struct expansion {
    struct files *files;
    struct arena *arena;
    VEC(struct workload *) workloads;
    struct map *by_manifest; /* keyed by address */
    struct error *err;
};

static bool add_claim_template(struct expansion *x, const struct manifest *manifest,
                               const struct json *json, struct claim_template template,
                               struct claim_templates *out)
{
    AUTO_JSON struct json *claim = json_type(json) == JSON_OBJECT ? json_copy(json) : NULL;

    if (!claim || !template.prefix || !template.suffix)
        return error_set(x->err, ERROR_INVALID, "a volume needs a name and a claim template") ||
               manifest_blame(manifest, x->err);

    struct json *metadata = json_ensure_object(claim, "metadata");

    json_set_string(metadata, "name", manifest->name);
    json_set_string(metadata, "namespace", manifest->namespace);
    template.claim = manifest_decode(
        x->files, manifest, KIND_VOLUME_CLAIM, claim,
        *template.prefix ? "spec.volumeClaimTemplates" : "ephemeral.volumeClaimTemplate", x->err);
    if (!template.claim)
        return false;
    object_give(x->arena, template.claim);
    vec_push_in(x->arena, out, template);
    return true;
}

/* Moves a pod's ephemeral volumes out of its spec. */
static bool take_ephemeral_volumes(struct expansion *x, const struct manifest *manifest,
                                   struct json *spec, struct claim_templates *out)
{
    struct json *volumes = json_get(spec, "volumes");
    struct json *next = NULL;

    for (struct json *volume = json_first(volumes); volume; volume = next) {
        const char *name = json_string(json_get(volume, "name"));
        struct claim_template template = {.prefix = ""};

        next = json_next(volume);
        if (json_type(json_get(volume, "ephemeral")) == JSON_NULL)
            continue;
        template.suffix = name ? arena_printf(x->arena, "-%s", name) : NULL;
        if (!add_claim_template(x, manifest, json_at(volume, "ephemeral.volumeClaimTemplate"),
                                template, out))
            return false;
        json_free(json_detach(volumes, volume));
    }
    return true;
}

/* A StatefulSet's claim takes the place of the template's volume of that name. */
static bool take_stateful_volumes(struct expansion *x, struct workload *workload, struct json *spec)
{
    const struct manifest *manifest = workload->manifest;
    const struct json *claims = json_at(manifest->json, "spec.volumeClaimTemplates");
    struct json *volumes = json_get(spec, "volumes");

    JSON_EACH(claim, claims) {
        const char *name = json_string(json_at(claim, "metadata.name"));
        struct claim_template template = {.suffix = ""};
        struct json *namesake = json_first(volumes);

        template.prefix = name ? arena_printf(x->arena, "%s-", name) : NULL;
        if (!add_claim_template(x, manifest, claim, template, &workload->claims))
            return false;
        while (namesake && !text_equal(json_string(json_get(namesake, "name")), name))
            namesake = json_next(namesake);
        json_free(json_detach(volumes, namesake));
    }
    return true;
}

/* Returns the claim's name, in `arena`. A claim of that name in the input stays as it is. */
static const char *add_claim(struct state *state, const struct claim_template *template,
                             const char *pod_name, struct arena *arena)
{
    const char *name = arena_printf(arena, "%s%s%s", template->prefix, pod_name, template->suffix);

    if (!state_get(state, KIND_VOLUME_CLAIM, template->claim->meta.namespace, name)) {
        struct volume_claim *claim = object_derive(template->claim);

        claim->meta.name = arena_strdup(claim->meta.arena, name);
        state_put(state, claim);
        object_release(claim);
    }
    return name;
}

bool workloads_add_ephemeral_claims(struct files *files, const struct manifest *pod,
                                    struct error *err)
{
    SCOPED_ARENA(scratch);
    struct expansion x = {files, &scratch, .err = err};
    struct claim_templates claims = {0};

    if (!take_ephemeral_volumes(&x, pod, json_get(pod->json, "spec"), &claims))
        return false;
    VEC_EACH(claim, &claims)
        add_claim(files->state, claim, pod->name, &scratch);
    return true;
}

static int64_t read_count(struct decoder *d, const struct json *parent, const char *key,
                          int32_t fallback)
{
    return field_int_within(d, parent, key, fallback, 0, INT32_MAX);
}

static bool job_has_stopped(const struct json *job)
{
    static const char *const endings[] = {"Complete", "Failed", "SuccessCriteriaMet",
                                          "FailureTarget"};

    JSON_EACH(condition, json_at(job, "status.conditions"))
        if (text_equal(json_string(json_get(condition, "status")), "True") &&
            texts_contain((struct texts){endings, LENGTH(endings)},
                          json_string(json_get(condition, "type"))))
            return true;
    return false;
}

static int64_t count_job_pods(struct decoder *d, const struct json *spec)
{
    int64_t parallelism = read_count(d, spec, "parallelism", 1);
    int64_t completions = read_count(d, spec, "completions", -1);
    int64_t succeeded = read_count(d, field_object(d, d->root, "status"), "succeeded", 0);

    if (field_bool(d, spec, "suspend") || job_has_stopped(d->root))
        return 0;

    /* Without a number of completions, the first success ends the starting of pods. */
    if (completions < 0)
        return succeeded ? 0 : parallelism;
    return MIN(parallelism, MAX(completions - succeeded, 0));
}

/* A ReplicationController's selector is a plain mapping, and defaults to the template's labels. */
static struct selector read_selector(struct decoder *d, const struct manifest *manifest)
{
    const struct json *spec = json_get(d->root, "spec");

    if (manifest->kind != MANIFEST_REPLICATION_CONTROLLER)
        return field_selector(d, spec, "selector");

    const struct json *labels = field_object(d, spec, "selector");
    AUTO_JSON struct json *modern = json_new_object();

    field_labels(d, spec, "selector", NULL);
    if (!json_first(labels))
        labels = json_at(spec, "template.metadata.labels");
    if (json_first(labels))
        json_set(json_ensure_object(modern, "selector"), "matchLabels", json_copy(labels));
    return field_selector(d, modern, "selector");
}

static bool read_spec(struct expansion *x, struct workload *workload)
{
    const struct manifest *manifest = workload->manifest;
    struct decoder d = {state_interner(x->files->state), manifest->json, x->arena, x->arena};
    const struct json *spec = field_object(&d, d.root, "spec");
    const struct json *template = field_object(&d, spec, "template");

    field_require(&d, d.root, "spec");
    field_require(&d, spec, "template");
    field_require(&d, template, "spec");
    field_object(&d, template, "spec");
    field_labels(&d, field_object(&d, template, "metadata"), "labels", NULL);
    field_objects(&d, spec, "volumeClaimTemplates");
    workload->selector = read_selector(&d, manifest);
    workload->indexed = manifest->kind == MANIFEST_STATEFUL_SET ||
                        (manifest->kind == MANIFEST_JOB &&
                         text_equal(field_string(&d, spec, "completionMode", ""), "Indexed"));
    workload->missing = manifest->kind == MANIFEST_JOB ? count_job_pods(&d, spec)
                                                       : read_count(&d, spec, "replicas", 1);
    if (field_time(&d, json_get(d.root, "metadata"), "deletionTimestamp"))
        workload->missing = 0;
    workload->first_ordinal = read_count(&d, field_object(&d, spec, "ordinals"), "start", 0);
    workload->ordinals = manifest->kind == MANIFEST_STATEFUL_SET ? workload->missing : INT32_MAX;
    return decoder_check(&d, x->err) || manifest_blame(manifest, x->err);
}

static bool read_template(struct expansion *x, struct workload *workload)
{
    const struct manifest *manifest = workload->manifest;
    AUTO_JSON struct json *pod = json_copy(json_at(manifest->json, "spec.template"));
    struct json *spec = json_get(pod, "spec");

    workload_adopt(workload, pod);
    if (!admission_apply(x->files, manifest, spec, x->err) ||
        (manifest->kind == MANIFEST_STATEFUL_SET && !take_stateful_volumes(x, workload, spec)) ||
        !take_ephemeral_volumes(x, manifest, spec, &workload->claims))
        return false;
    workload->pod = manifest_decode(x->files, manifest, KIND_POD, pod, "spec.template", x->err);
    object_give(x->arena, workload->pod);
    return workload->pod != NULL;
}

static struct workload *workload_of(const struct expansion *x, const struct manifest *manifest)
{
    return map_get_bytes(x->by_manifest, (const void *)&manifest, sizeof(const struct manifest *));
}

/* The Deployment of the input that controls a ReplicaSet, and speaks for it; or NULL. */
static const struct manifest *deployment_of(struct files *files, const struct manifest *set)
{
    JSON_EACH(owner, json_at(set->json, "metadata.ownerReferences"))
        if (text_equal(json_string(json_get(owner, "kind")), "Deployment"))
            return manifest_find(files, "Deployment", set->namespace,
                                 json_string_or(json_get(owner, "name"), ""));
    return NULL;
}

static bool add_workload(struct expansion *x, const struct manifest *manifest)
{
    const struct manifest *deployment =
        manifest->kind == MANIFEST_REPLICA_SET ? deployment_of(x->files, manifest) : NULL;
    struct workload *workload = workload_of(x, deployment);

    if (workload) {
        workload->has_sets = true;
        if (replica_set_is_current(manifest, deployment))
            workload->current_set = manifest;
        return true;
    }
    workload = ARENA_NEW(x->arena, struct workload);
    workload->manifest = manifest;
    vec_push_in(x->arena, &x->workloads, workload);
    map_entry_for(x->by_manifest, (const void *)&manifest, sizeof(const struct manifest *))->value =
        workload;
    return read_spec(x, workload);
}

static struct workload *find_by_selector(const struct expansion *x, const struct pod *pod)
{
    VEC_EACH(item, &x->workloads) {
        struct workload *workload = *item;

        if (workload->missing > 0 &&
            text_equal(workload->manifest->namespace, atom_text(pod->meta.namespace)) &&
            (!pod->owner || workload->manifest->kind == MANIFEST_DEPLOYMENT) &&
            selector_matches(&workload->selector, pod->meta.labels))
            return workload;
    }
    return NULL;
}

/* The workload of which `pod` is a replica, or NULL. Owners decide where they can, since the
 * selectors of two workloads may overlap. */
static struct workload *find_workload(const struct expansion *x, const struct pod *pod)
{
    if (!pod->owner)
        return find_by_selector(x, pod);

    const char *namespace = atom_text(pod->meta.namespace);
    const char *name = atom_text(pod->owner->name);
    const struct manifest *owner =
        manifest_find(x->files, atom_text(pod->owner->kind_name), namespace, name);

    if (owner)
        return workload_of(x, workload_of(x, owner) ? owner : deployment_of(x->files, owner));
    if (pod->owner->kind != OWNER_REPLICA_SET)
        return NULL;

    /* A Deployment names its ReplicaSets after itself and the hash of their template. */
    const char *dash = strrchr(name, '-');
    bool hashed =
        dash && text_equal(dash + 1, labels_get_text(pod->meta.labels, LABEL_TEMPLATE_HASH));
    AUTO_FREE char *stem = hashed ? xstrndup(name, (size_t)(dash - name)) : xstrdup(name);

    owner = manifest_find(x->files, "Deployment", namespace, stem);
    return owner || hashed ? workload_of(x, owner) : find_by_selector(x, pod);
}

static bool is_newer(const struct pod *pod, const struct pod *other)
{
    int order = other ? COMPARE(pod->meta.created_ms, other->meta.created_ms) : 1;

    return (order ? order : object_compare(&pod->meta, &other->meta)) > 0;
}

static void subtract_existing_pods(const struct expansion *x)
{
    STATE_EACH(struct pod, pod, x->files->state, KIND_POD) {
        struct workload *workload = pod_is_active(pod) ? find_workload(x, pod) : NULL;

        if (workload && workload->missing > 0)
            workload->missing--;
        if (workload && workload->manifest->kind == MANIFEST_DEPLOYMENT &&
            is_newer(pod, workload->newest_pod))
            workload->newest_pod = pod;
    }
}

static void add_replica(struct state *state, const struct workload *workload, const char *name,
                        int64_t ordinal)
{
    SCOPED_ARENA(scratch);
    VEC(const char *) claims = {0};

    VEC_EACH(claim, &workload->pod->extras->volume_claims)
        vec_push_in(&scratch, &claims, *claim);
    VEC_EACH(template, &workload->claims)
        vec_push_in(&scratch, &claims, add_claim(state, template, name, &scratch));

    struct pod draft = *workload->pod;

    draft.meta.labels = workload_replica_labels(state_interner(state), workload, name, ordinal);

    struct pod *pod = pod_replicate(&draft, name, (struct texts){claims.items, claims.count});

    shared_release(draft.meta.labels);
    state_put(state, pod);
    object_release(pod);
}

/* Names in use are passed over; but a StatefulSet starts a finished pod again under its name. */
static void add_replicas(struct state *state, const struct workload *workload)
{
    SCOPED_BUF(name);
    bool stateful = workload->manifest->kind == MANIFEST_STATEFUL_SET;
    int64_t missing = workload->missing;

    for (int64_t i = 0; missing > 0 && i < workload->ordinals; i++) {
        buf_truncate(&name, 0);
        buf_printf(&name, "%s-%" PRId64, workload->manifest->name, workload->first_ordinal + i);

        const struct pod *namesake =
            state_get(state, KIND_POD, workload->pod->meta.namespace, name.data);

        if (!namesake || (stateful && pod_is_terminal(namesake))) {
            add_replica(state, workload, name.data, workload->first_ordinal + i);
            missing--;
        }
    }
}

static bool check_total(const struct expansion *x)
{
    int64_t total = 0;

    VEC_EACH(workload, &x->workloads) {
        total += (*workload)->missing * (1 + (int64_t)(*workload)->claims.count);
        if (total > FILES_MAX_PODS)
            return error_set(x->err, ERROR_INVALID,
                             "%s: workloads may add at most %d pods and volume claims in all",
                             (*workload)->manifest->kind == MANIFEST_JOB ? "spec.parallelism"
                                                                         : "spec.replicas",
                             FILES_MAX_PODS) ||
                   manifest_blame((*workload)->manifest, x->err);
    }
    return true;
}

bool workload_is_template_only(const struct json *workload)
{
    return json_get(json_at(workload, "metadata.annotations"), ANNOTATION_TEMPLATE_ONLY);
}

bool workloads_add_replicas(struct files *files, struct error *err)
{
    SCOPED_ARENA(arena);
    struct expansion x = {files, &arena, .by_manifest = map_new_in(&arena), .err = err};

    /* StatefulSets come first: unlike the others, they cannot do with other names. */
    for (enum manifest_kind kind = MANIFEST_STATEFUL_SET; kind <= MANIFEST_JOB; kind++) {
        VEC_EACH(item, &files->waiting) {
            const struct manifest *manifest = *item;

            if (manifest->kind == kind && manifest->json &&
                !workload_is_template_only(manifest->json) && !add_workload(&x, manifest))
                return false;
        }
    }
    if (x.workloads.count)
        subtract_existing_pods(&x);
    VEC_EACH(workload, &x.workloads)
        if (!read_template(&x, *workload))
            return false;
    if (!check_total(&x))
        return false;
    VEC_EACH(workload, &x.workloads)
        add_replicas(files->state, *workload);
    return true;
}
