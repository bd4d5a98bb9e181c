/* How each pod leaves a Machine's Node: by its kind, its drain label and the MachineDrainRules. */
#pragma once

#include "kube/capi/cache.h"
#include "state/state.h"

enum drain_behavior {
    BEHAVIOR_DRAIN,
    BEHAVIOR_SKIP,
    BEHAVIOR_WAIT_COMPLETED,
};

struct drain_verdict {
    enum drain_behavior behavior;
    int32_t order; /* lower goes first */
};

struct drain_rules {
    const struct state *state;
    VEC(struct drain_rule) list;
    bool need_namespaces; /* `state` must hold them */
};

/* Keeps those of `all` that select the Machine. Fails, naming the rule and the field, if any cannot
 * be read. The result lives in `arena`, which must end before `state` does. */
MUST_CHECK bool drain_rules_read(struct capi_objects all, const struct json *machine,
                                 const struct json *cluster, const struct state *state,
                                 struct arena *arena, struct drain_rules *out, struct error *err);

struct drain_verdict drain_rules_judge(const struct drain_rules *rules, const struct pod *pod);

/* The pod's wave for control/drain.h. `unreachable` tells of its Node. */
int32_t drain_rules_wave(const struct drain_rules *rules, const struct pod *pod, bool unreachable,
                         int64_t now_ms);
