#include "solve/drift.h"

#include <string.h>

#include "base/time.h"
#include "fit/choice.h"
#include "fit/menu.h"
#include "model/names.h"

/* A type may be launched before the catalog has caught up with it. */
#define CATALOG_GRACE_MS HOUR_MS

static const struct instance_type *type_of(const struct drift_case *subject)
{
    return catalog_find(subject->catalog,
                        labels_get(subject->host->claim->meta.labels, KNOWN(LABEL_INSTANCE_TYPE)));
}

/* A claim from before the provider knew of a label lacks it, though its machine would have it. */
static const struct atom *label_of(const struct drift_case *subject, const struct atom *key)
{
    const struct atom *value = labels_get(subject->host->claim->meta.labels, key);
    const struct instance_type *type = value ? NULL : type_of(subject);

    return type ? labels_get(type->labels, key) : value;
}

static bool selects(struct requirements own, const struct requirement *by_default,
                    const struct atom *value)
{
    VEC_EACH(requirement, &own)
        if (label_canonical_key(requirement->key) == by_default->key &&
            requirement_overrides(requirement, by_default) &&
            requirement_allows(requirement, value))
            return true;
    return false;
}

/* The claim's record covers the time before its pods arrive, and after they leave. */
static bool was_overridden(const struct host *host, const struct requirement *by_default,
                           const struct atom *value)
{
    const char *record = labels_get_text(host->claim->annotations, ANNOTATION_OVERRIDDEN);

    if (record && strstr(record, by_default->key->text))
        return true;
    VEC_EACH(pod, &host->pods) {
        if (pod_is_daemon(*pod))
            continue;
        if (selects((*pod)->class->node_selector, by_default, value))
            return true;
        VEC_EACH(term, &(*pod)->class->node_affinity)
            if (selects(*term, by_default, value))
                return true;
    }
    return false;
}

static bool is_default(const struct node_pool *pool, const struct atom *key)
{
    VEC_EACH(default_key, &pool->default_keys)
        if (*default_key == key)
            return true;
    return false;
}

static bool breaks_requirements(const struct drift_case *subject)
{
    VEC_EACH(requirement, &subject->pool->spec.requirements) {
        const struct atom *value = label_of(subject, requirement->key);

        if (key_names_node(requirement->key) || requirement_allows(requirement, value))
            continue;
        if (!is_default(subject->pool, requirement->key) ||
            !was_overridden(subject->host, requirement, value))
            return true;
    }
    return false;
}

static bool is_discontinued(const struct drift_case *subject)
{
    const struct node_claim *claim = subject->host->claim;

    if (!subject->catalog_is_complete || !subject->catalog || !subject->catalog->types.count ||
        subject->catalog->provisional ||
        subject->now_ms - claim->meta.created_ms <= CATALOG_GRACE_MS)
        return false;

    const struct instance_type *type = type_of(subject);

    /* A machine outlives its reservation as an on-demand one, which is for the provider to see. */
    if (type &&
        labels_get(claim->meta.labels, KNOWN(LABEL_CAPACITY_TYPE)) == KNOWN(CAPACITY_RESERVED))
        return false;
    return !type || !instance_type_offering(type, claim->meta.labels);
}

int64_t claim_rotation_ms(const struct node_claim *claim, const struct node_pool *pool)
{
    int64_t life_ms = claim->spec.expire_after_ms;
    int64_t before_ms = pool->disruption.rotate_before_ms;

    if (life_ms == NEVER_MS || !before_ms || !claim->meta.created_ms)
        return NEVER_MS;

    /* Or a replacement could be due as soon as it has started. */
    return claim->meta.created_ms + life_ms - MIN(before_ms, life_ms / 2);
}

const char *claim_drift(const struct drift_case *subject)
{
    const struct node_claim *claim = subject->host->claim;
    const struct node_pool *pool = subject->pool;

    if (!claim || !pool || pool->invalid || !conditions_true(claim->conditions, CONDITION_LAUNCHED))
        return NULL;
    if (spec_hash_drifted(&pool->hash, claim->annotations))
        return DRIFT_POOL;
    if (breaks_requirements(subject))
        return DRIFT_REQUIREMENTS;
    if (is_discontinued(subject))
        return DRIFT_INSTANCE_TYPE;
    return subject->now_ms >= claim_rotation_ms(claim, pool) ? DRIFT_ROTATION : NULL;
}
