/* The owner and labels that a workload's controller gives its pods. Selectors and matchLabelKeys
 * depend on them, so a replica shares them with its revision's pods in the input. */
#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "codec/field.h"
#include "sync/files/workloads.h"

#define LABEL_COMPLETION_INDEX "batch.kubernetes.io/job-completion-index"
#define LABEL_POD_INDEX "apps.kubernetes.io/pod-index"
#define LABEL_POD_NAME "statefulset.kubernetes.io/pod-name"

static const char *hash_template(struct arena *arena, const struct manifest *manifest)
{
    SCOPED_BUF(text);

    buf_add_text(&text, manifest->name);
    json_write(&text, json_at(manifest->json, "spec.template"));
    return arena_printf(arena, "%08" PRIx32, (uint32_t)hash_text(buf_text(&text)));
}

bool replica_set_is_current(const struct manifest *set, const struct manifest *deployment)
{
    AUTO_JSON struct json *template = json_copy(json_at(set->json, "spec.template"));

    json_remove(json_at(template, "metadata.labels"), LABEL_TEMPLATE_HASH);
    return json_equal(template, json_at(deployment->json, "spec.template"));
}

static void set_owner(struct json *metadata, const char *api_version, const char *kind,
                      const char *name, const char *uid)
{
    struct json *owners = json_set(metadata, "ownerReferences", json_new_array());
    struct json *owner = json_append(owners, json_new_object());

    json_set_string(owner, "apiVersion", api_version);
    json_set_string(owner, "kind", kind);
    json_set_string(owner, "name", name);
    json_set_string(owner, "uid", uid);
    json_set_bool(owner, "controller", true);
}

/* A Deployment's pods belong to the ReplicaSet of its present template. */
static void adopt_by_replica_set(struct arena *arena, const struct workload *workload,
                                 struct json *metadata, const char *uid)
{
    const struct manifest *set = workload->current_set;
    const struct pod *sibling = workload->has_sets ? NULL : workload->newest_pod;
    const char *name = workload->manifest->name;
    const char *hash = NULL;

    if (set) {
        hash =
            json_string(json_at(set->json, "spec.template.metadata.labels." LABEL_TEMPLATE_HASH));
        name = set->name;
        uid = json_string_or(json_at(set->json, "metadata.uid"), uid);
    } else if (sibling && sibling->owner) {
        hash = labels_get_text(sibling->meta.labels, LABEL_TEMPLATE_HASH);
        name = atom_text(sibling->owner->name);
        uid = atom_text(sibling->owner->uid);
    }
    set_owner(metadata, "apps/v1", "ReplicaSet", name, uid);
    json_set_string(json_get(metadata, "labels"), LABEL_TEMPLATE_HASH,
                    hash ? hash : hash_template(arena, workload->manifest));
}

static const char *stateful_revision(struct arena *arena, const struct manifest *manifest)
{
    const char *revision = json_string(json_at(manifest->json, "status.updateRevision"));

    return revision ? revision : hash_template(arena, manifest);
}

void workload_adopt(const struct workload *workload, struct json *pod)
{
    SCOPED_ARENA(scratch);
    const struct manifest *manifest = workload->manifest;
    struct json *metadata = json_ensure_object(pod, "metadata");
    struct json *labels = json_ensure_object(metadata, "labels");
    const char *uid = json_string_or(json_at(manifest->json, "metadata.uid"),
                                     arena_printf(&scratch, "%s/%s/%s", manifest->kind_name,
                                                  manifest->namespace, manifest->name));

    json_set_string(metadata, "name", manifest->name);
    json_set_string(metadata, "namespace", manifest->namespace);
    if (manifest->kind == MANIFEST_DEPLOYMENT)
        adopt_by_replica_set(&scratch, workload, metadata, uid);
    else
        set_owner(metadata, json_string(json_get(manifest->json, "apiVersion")),
                  manifest->kind_name, manifest->name, uid);
    if (manifest->kind == MANIFEST_STATEFUL_SET)
        json_set_string(labels, "controller-revision-hash", stateful_revision(&scratch, manifest));
    if (manifest->kind == MANIFEST_JOB &&
        !json_is_true(json_at(manifest->json, "spec.manualSelector"))) {
        json_set_string(labels, "job-name", manifest->name);
        json_set_string(labels, "batch.kubernetes.io/job-name", manifest->name);
        json_set_string(labels, "controller-uid", uid);
        json_set_string(labels, "batch.kubernetes.io/controller-uid", uid);
    }
}

const struct labels *workload_replica_labels(struct interner *interner,
                                             const struct workload *workload, const char *name,
                                             int64_t ordinal)
{
    const struct labels *labels = workload->pod->meta.labels;

    if (!workload->indexed) {
        shared_retain(labels);
        return labels;
    }

    SCOPED_ARENA(scratch);
    struct decoder d = {interner, NULL, &scratch, &scratch};
    struct label *items = ARENA_ARRAY(&scratch, struct label, labels->count + 2);
    const struct atom *index = decoder_atom(&d, arena_printf(&scratch, "%" PRId64, ordinal));
    uint32_t count = labels->count;

    memcpy(items, labels->items, count * sizeof(*items));
    if (workload->manifest->kind == MANIFEST_JOB) {
        items[count++] = (struct label){decoder_atom(&d, LABEL_COMPLETION_INDEX), index};
    } else {
        items[count++] = (struct label){decoder_atom(&d, LABEL_POD_INDEX), index};
        items[count++] = (struct label){decoder_atom(&d, LABEL_POD_NAME), decoder_atom(&d, name)};
    }
    return labels_intern(interner, items, count);
}
