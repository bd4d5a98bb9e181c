/* Taints and tolerations. */
#pragma once

#include "base/atom.h"

enum taint_effect {
    EFFECT_ANY, /* in a toleration only */
    EFFECT_NO_SCHEDULE,
    EFFECT_PREFER_NO_SCHEDULE,
    EFFECT_NO_EXECUTE,
};

struct taint {
    const struct atom *key;
    const struct atom *value; /* never NULL */
    enum taint_effect effect;
    int64_t added_ms;
};

struct taints {
    const struct taint *items; /* in the object's order */
    uint32_t count;
};

struct toleration {
    const struct atom *key;   /* NULL: every key */
    const struct atom *value; /* NULL: every value (operator Exists) */
    enum taint_effect effect;
};

struct tolerations {
    const struct toleration *items;
    uint32_t count;
};

const char *taint_effect_name(enum taint_effect effect);

/* The taint with this key and effect (EFFECT_ANY for any), or NULL. */
const struct taint *taints_find(struct taints taints, const struct atom *key,
                                enum taint_effect effect);

/* Copies, without the taint of that key and effect, or with this one at the end in its place. */
struct taints taints_without(struct arena *arena, struct taints taints, const struct taint *taint);
struct taints taints_with(struct arena *arena, struct taints taints, const struct taint *taint);

/* A copy with this one at the end, even if another has its key and effect. */
struct taints taints_join(struct arena *arena, struct taints taints, const struct taint *taint);

/* Whether it is one that a starting node carries and sheds by itself: not-ready, unreachable,
 * the cloud provider's or Cluster API's uninitialized, unregistered, steering, or a readiness
 * gate's. */
bool taint_is_ephemeral(const struct taint *taint);

bool tolerations_allow(struct tolerations tolerations, const struct taint *taint);
