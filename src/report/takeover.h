/* What would change if tenon took over from Karpenter now. */
#pragma once

#include "report/page.h"
#include "solve/held.h"

enum claim_phase {
    CLAIM_LAUNCHING,
    CLAIM_LAUNCHED,
    CLAIM_REGISTERED,
    CLAIM_INITIALIZED,
    CLAIM_DISRUPTING,
    CLAIM_DELETING,
    CLAIM_PHASE_COUNT,
};

struct takeover_lease {
    const char *namespace;
    const char *name;
    const char *holder;
    const char *program;
    bool active;
};

enum hash_finding {
    HASH_REPRODUCED,
    HASH_KEPT,   /* it is not reproduced, and takes the safe path */
    HASH_EDITED, /* the spec has changed since it was stored */
    HASH_ABSENT,
};

struct takeover_hash {
    const char *kind;
    const char *name;
    struct stamp stored;
    struct stamp computed;
    enum hash_finding finding;
};

/* A node that would start to go, as its pool's budgets permit. */
struct takeover_departure {
    const char *node;
    const char *reason;
    bool known; /* its claim is marked Drifted already */
};

struct takeover_flag {
    const char *flag; /* with its value */
    const char *because;
};

struct takeover {
    bool leases_known; /* they may be listed */
    VEC(struct takeover_lease) leases;
    uint32_t claims[CLAIM_PHASE_COUNT]; /* that tenon did not make */
    VEC(struct takeover_hash) hashes;
    VEC(struct takeover_departure) drifting;
    VEC(struct takeover_departure) removed;
    struct held_back held;
    VEC(struct takeover_flag) flags;
};

/* The caller owns the result. */
struct json *takeover_json(const struct takeover *takeover);
void takeover_write(const struct page *page, const struct takeover *takeover);
