/* Sets of VERB_BITs, as the architecture page and the RBAC manifests spell them. */
#pragma once

#include "base/buf.h"
#include "control/controller.h"

const char *verb_words(struct arena *arena, unsigned verbs);

/* Appends a role's rules for one resource. `reads` are RBAC's verbs, such as "list, watch". */
void grant_kind(struct buf *out, const struct kube_resource *resource, const char *reads,
                unsigned verbs);
