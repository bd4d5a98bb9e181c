/* A surge writes to the old pod alone, so autoscalers and GitOps tools see nothing to undo. */
#include "control/surge.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "model/surge.h"

bool surge_is_needed(const struct state *state, const struct pod *pod)
{
    if (!pod_wants_surge(pod))
        return false;
    STATE_EACH(struct disruption_budget, budget, state, KIND_DISRUPTION_BUDGET)
        if (disruption_budget_forbids_surge(budget, pod))
            return false;
    STATE_EACH(struct pod, other, state, KIND_POD)
        if (other->owner == pod->owner && pod_is_active(other) &&
            !text_equal(other->meta.uid, pod->meta.uid))
            return false;
    return true;
}

bool surge_has_delivered(const struct state *state, const struct pod *pod)
{
    const char *family = labels_get_text(pod->meta.labels, LABEL_SURGE_OF);

    STATE_EACH(struct pod, other, state, KIND_POD)
        if (other->meta.namespace == pod->meta.namespace && other->ready && pod_is_active(other) &&
            text_equal(surge_family_of(other).text, family))
            return true;
    return false;
}

struct operation *surge_release(const struct control *control, const struct pod *pod,
                                int64_t until_ms, kube_reply_fn *done, void *context)
{
    AUTO_JSON struct json *patch = json_new_object();
    struct json *labels = json_ensure_object(patch, "metadata.labels");
    AUTO_FREE char *until = xprintf("%" PRId64, until_ms / SECOND_MS);

    json_set(labels, LABEL_TEMPLATE_HASH, json_new_null());
    json_set_string(labels, LABEL_SURGE_OF, surge_family_of(pod).text);
    json_set_string(labels, LABEL_SURGE_UNTIL, until);

    /* The status subresource takes labels too, and the right to it cannot change what pods run. */
    return writer_patch(control->writer, pod, patch, WRITE_STATUS, done, context);
}
