#include "model/volume.h"

#include "base/text.h"
#include "base/vec.h"
#include "model/catalog.h"
#include "model/names.h"

bool volume_claim_is_bound(const struct volume_claim *claim)
{
    return claim->volume_name && claim->bind_completed;
}

bool volume_is_set_aside_for(const struct volume *volume, const struct volume_claim *claim)
{
    return text_equal(volume->claim_name, claim->meta.name) &&
           text_equal(volume->claim_namespace, atom_text(claim->meta.namespace)) &&
           (!volume->claim_uid || text_equal(volume->claim_uid, claim->meta.uid));
}

bool volume_serves(const struct volume *volume, const struct volume_claim *claim,
                   const char *class_name)
{
    if (volume->bytes < claim->bytes || volume->block != claim->block || volume->meta.deleted_ms ||
        volume->attributes_class != claim->attributes_class ||
        !text_equal(volume->storage_class, class_name))
        return false;
    if (volume->claim_name)
        return volume_is_set_aside_for(volume, claim);
    return volume->available && !(claim->modes & ~volume->modes) &&
           (!claim->selector.present || selector_matches(&claim->selector, volume->meta.labels));
}

bool pod_repeats_claim(const struct pod *pod, const char *const *name)
{
    for (const char *const *earlier = pod->extras->volume_claims.items; earlier < name; earlier++)
        if (text_equal(*earlier, *name))
            return true;
    return false;
}

bool label_places_volumes(const struct atom *key)
{
    const struct atom *current = label_canonical_key(key);

    return (current == KNOWN(LABEL_ZONE) || current == KNOWN(LABEL_REGION)) &&
           label_key_in_domain(key->text, "kubernetes.io");
}

const struct volume_limit *csi_node_limit(const struct csi_node *node, const struct atom *driver)
{
    VEC_EACH(limit, &node->limits)
        if (limit->driver == driver)
            return limit;
    return NULL;
}
