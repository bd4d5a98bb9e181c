/* Which pods surge, read from their labels and owners alone. */
#include "model/surge.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "base/time.h"
#include "base/vec.h"

struct surge_family surge_family_of(const struct pod *pod)
{
    const char *hash = labels_get_text(pod->meta.labels, LABEL_TEMPLATE_HASH);
    struct surge_family family = {""};

    if (!hash || !pod->owner || pod->owner->kind != OWNER_REPLICA_SET)
        return family;

    /* A Deployment names its ReplicaSets NAME-HASH. */
    const char *owner = pod->owner->name->text;

    if (text_ends_with(owner, hash))
        snprintf(family.text, sizeof(family.text), "%016" PRIx64,
                 hash_bytes(owner, strlen(owner) - strlen(hash)));
    return family;
}

bool pod_wants_surge(const struct pod *pod)
{
    return pod->extras->surge_seconds > 0 && pod->ready && surge_family_of(pod).text[0];
}

int64_t pod_surge_until_ms(const struct pod *pod)
{
    const char *text = labels_get_text(pod->meta.labels, LABEL_SURGE_UNTIL);
    int64_t seconds = 0;

    return text && text_to_int(text, &seconds) ? multiply_saturating(seconds, SECOND_MS) : 0;
}

bool disruption_budget_forbids_surge(const struct disruption_budget *budget, const struct pod *pod)
{
    VEC_EACH(requirement, &budget->selector.requirements)
        if (text_equal(requirement->key->text, LABEL_TEMPLATE_HASH))
            return disruption_budget_covers(budget, pod);
    return false;
}

bool disruption_budget_yields_to_surge(const struct disruption_budget *budget,
                                       const struct pod *pod)
{
    return budget->guards_one_pod && !budget->blocks_all && pod_wants_surge(pod) &&
           !disruption_budget_forbids_surge(budget, pod);
}
