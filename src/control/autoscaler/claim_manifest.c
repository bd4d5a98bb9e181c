/* Builds NodeClaims. Whatever the pool's template has beyond what a plan decides is kept. */
#include "control/autoscaler/claim_manifest.h"

#include <string.h>

#include "codec/encode.h"
#include "control/autoscaler/fleet.h"
#include "model/node_overlay.h"

#define NAME_LIMIT 63
#define SUFFIX_LENGTH 5

const char *claim_name_pick(const struct state *state, const struct node_pool *pool,
                            struct rng *rng, struct arena *arena)
{
    size_t length = strnlen(pool->meta.name, NAME_LIMIT - SUFFIX_LENGTH - 1);

    /* No part of a name may start with a dash. */
    if (pool->meta.name[length - 1] == '.')
        length--;
    for (;;) {
        char suffix[SUFFIX_LENGTH + 1];

        rng_suffix(rng, suffix, SUFFIX_LENGTH);

        const char *name = arena_printf(arena, "%.*s-%s", (int)length, pool->meta.name, suffix);

        if (!state_get(state, KIND_NODE_CLAIM, NULL, name))
            return name;
    }
}

static struct json *claim_labels(const struct planned_claim *planned, struct arena *arena)
{
    struct json *labels = labels_encode(planned->pool->node_labels);

    VEC_EACH(key, &planned->custom_keys) {
        const struct requirement *requirement = requirements_find(planned->requirements, *key);
        const char *value = requirement ? requirement_pick_value(arena, requirement) : NULL;

        if (value && !json_get(labels, (*key)->text))
            json_set_string(labels, (*key)->text, value);
    }
    return labels;
}

/* The keys on which the claim may depart from the pool's defaults, because its pods said so. */
static void record_overrides(struct json *annotations, const struct planned_claim *planned)
{
    SCOPED_BUF(keys);

    VEC_EACH(key, &planned->pool->default_keys) {
        const struct requirement *own = requirements_find(planned->requirements, *key);
        const struct requirement *usual = requirements_find(planned->pool->spec.requirements, *key);

        if (own && usual && !requirement_implies(own, usual)) {
            buf_separate(&keys, ",");
            buf_add_text(&keys, (*key)->text);
        }
    }
    if (keys.length)
        json_set_string(annotations, ANNOTATION_OVERRIDDEN, buf_text(&keys));
}

static void record_overlays(struct json *annotations, const struct instance_type *type)
{
    if (type->repriced)
        json_set_string(annotations, ANNOTATION_PRICE_OVERLAY, VALUE_TRUE);
    if (type->overlaid.count)
        json_set_string(annotations, ANNOTATION_CAPACITY_OVERLAY, VALUE_TRUE);
}

static struct json *claim_annotations(const struct planned_claim *planned, struct arena *arena)
{
    struct json *annotations = json_new_object();

    JSON_EACH(member, json_at(planned->pool->template, "metadata.annotations"))
        json_set(annotations, json_key(member), json_copy(member));
    json_set_string(annotations, ANNOTATION_MIN_VALUES_RELAXED,
                    planned->min_values_relaxed ? "true" : "false");
    json_set_string(annotations, ANNOTATION_SEATS, seats_encode(arena, planned->seats));
    stamp_encode(annotations, &planned->pool->hash, spec_hash_wanted(&planned->pool->hash));
    record_overrides(annotations, planned);
    record_overlays(annotations, planned->type);
    VEC_EACH(type, &planned->alternatives)
        record_overlays(annotations, *type);
    return annotations;
}

struct json *claim_manifest(const struct planned_claim *planned, const char *name)
{
    SCOPED_ARENA(arena);
    struct json *claim = kube_object_new(&KUBE_NODE_CLAIMS, NULL, name);
    struct json *metadata = json_get(claim, "metadata");
    struct json *spec =
        json_set(claim, "spec", json_copy(json_get(planned->pool->template, "spec")));

    json_set(metadata, "labels", claim_labels(planned, &arena));
    json_set(metadata, "annotations", claim_annotations(planned, &arena));
    json_append(json_ensure_array(metadata, "finalizers"), json_new_string(FINALIZER_TERMINATION));
    metadata_add_owner(metadata, &planned->pool->meta);

    json_set(spec, "requirements", requirements_encode(planned->requirements));
    json_set(json_ensure_object(spec, "resources"), "requests",
             resources_encode(planned->requests));
    return claim;
}
