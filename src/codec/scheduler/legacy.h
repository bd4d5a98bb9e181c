/* The configuration of kube-scheduler before it had profiles, translated to today's. */
#pragma once

#include "base/log.h"
#include "codec/json.h"

/* Where the predicates and priorities come from: at most one of the first three is not NULL. */
struct algorithm_source {
    const char *provider;
    const char *policy_file;
    const char *config_map;
    const char *config_map_namespace; /* NULL for kube-system */
};

/* legacy.c */

bool legacy_config_is(const struct json *document);

/* The v1 form of a v1alpha1 document, which is changed on the way. The strings of `source` are
 * borrowed from it. Warns of what it leaves behind. Returns NULL on an error. */
MUST_CHECK struct json *legacy_config_upgrade(struct json *document,
                                              struct algorithm_source *source,
                                              const struct log *log, struct error *err);

/* policy.c. These change a v1 document that decodes, and has at most one profile. */

/* The profile, made if there is none. */
struct json *legacy_profile(struct json *document);
void legacy_set_affinity_weight(struct json *document, int64_t weight);
MUST_CHECK bool legacy_apply_provider(struct json *document, const char *name, struct error *err);
MUST_CHECK bool legacy_apply_policy(struct json *document, struct json *policy,
                                    const struct log *log, struct error *err);
