/* Reading a legacy Policy from a ConfigMap, once, before anything else runs. */
#pragma once

#include "kube/config.h"

/* Blocks until the API server answers, and appends the text under the key policy.cfg. */
MUST_CHECK bool scheduler_policy_fetch_take(struct kube_config *config, const char *namespace,
                                            const char *name, struct buf *text, struct error *err);
