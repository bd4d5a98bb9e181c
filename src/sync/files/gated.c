/* The input's NodeOverlays and CapacityBuffers: what they need from it, and what is left out. */
#include "model/buffer.h"
#include "state/pool_catalogs.h"
#include "state/snapshot.h"
#include "sync/files/manifest.h"

bool gated_is_off(struct files *files, const struct manifest *manifest)
{
    enum kind kind = manifest->model_kind;

    if (manifest->kind != MANIFEST_MODEL || !(files->options.gated_off & KIND_BIT(kind)))
        return false;
    if (kind != KIND_POD_TEMPLATE)
        manifest_warn_at(files, manifest, manifest->json,
                         "left out, because its feature gate is off; add --feature-gates %s=true",
                         kind_name(kind));
    return true;
}

static const struct manifest *manifest_of(const struct files *files, const struct object *object)
{
    return manifest_find(files, kind_name(object->kind), atom_text(object->namespace),
                         object->name);
}

/* An author can correct a file. What comes from a cluster is there whether it is right or not. */
static bool complain(struct files *files, const struct object *object, const char *problem,
                     bool fatal, struct error *err)
{
    const struct manifest *manifest = manifest_of(files, object);

    if (fatal && !object->version)
        return error_set(err, ERROR_INVALID, "%s", problem) || manifest_blame(manifest, err);
    manifest_warn_at(files, manifest, NULL, "left out: %s", problem);
    return true;
}

static bool add_scalable(struct files *files, const struct capacity_buffer *buffer,
                         struct error *err)
{
    enum kind kind = buffer->template_kind;
    const struct manifest *workload =
        manifest_find(files, kind_name(kind), buffer->meta.namespace->text, buffer->template_name);

    if (kind == KIND_POD_TEMPLATE || !workload)
        return true;

    struct object *template = manifest_decode(files, workload, kind, workload->json, NULL, err);

    if (template)
        state_put(files->state, template);
    object_release(template);
    return template != NULL;
}

static bool check_buffers(struct files *files, struct object_list buffers, struct error *err)
{
    SCOPED_ARENA(scratch);
    uint32_t total = 0;

    VEC_EACH(object, &buffers) {
        const struct capacity_buffer *buffer = (const struct capacity_buffer *)*object;

        if (!add_scalable(files, buffer, err))
            return false;

        const struct pod_template *template = state_get(
            files->state, buffer->template_kind, buffer->meta.namespace, buffer->template_name);
        struct buffer_size size = buffer_measure(buffer, template, &total, &scratch);

        if (size.problem &&
            !complain(files, *object, size.problem, template || buffer->invalid, err))
            return false;
    }
    return true;
}

static bool check_overlays(struct files *files, struct object_list overlays, struct error *err)
{
    VEC_EACH(object, &overlays) {
        const struct overlay_refusal *refusal =
            state_overlay_refusal(files->state, (*object)->name);

        if (refusal &&
            !complain(files, *object, refusal->message,
                      refusal->overlay->invalid || overlays.count > MAX_NODE_OVERLAYS, err))
            return false;
    }
    return true;
}

bool gated_finish(struct files *files, struct error *err)
{
    if (!state_count(files->state, KIND_NODE_OVERLAY) &&
        !state_count(files->state, KIND_CAPACITY_BUFFER))
        return true;

    struct snapshot *snapshot = snapshot_take(files->state, 0);
    bool ok = check_overlays(files, snapshot->objects[KIND_NODE_OVERLAY], err) &&
              check_buffers(files, snapshot->objects[KIND_CAPACITY_BUFFER], err);

    snapshot_free(snapshot);
    return ok;
}
