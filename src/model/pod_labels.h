/* For code that remembers an answer for each set of labels. */
#pragma once

#include "model/pod.h"

/* Not if its controller gives each pod a label of its own: no other pod would reuse the answer. */
static inline bool pod_may_share_labels(const struct pod *pod)
{
    return !pod->owner || (pod->owner->kind != OWNER_STATEFUL_SET && pod->owner->kind != OWNER_JOB);
}
