/* Which nodes each method of disruption may take. One table, in candidacy.c, decides. */
#pragma once

#include "model/pool.h"
#include "solve/pdb_index.h"

enum disruption_method {
    METHOD_EMPTINESS,
    METHOD_CONSOLIDATION,
    METHOD_DRIFT,
    METHOD_EXPIRATION,
    METHOD_INTERRUPTION,
    METHOD_REPAIR,
    METHOD_MANUAL,
    METHOD_COUNT,
};

/* "emptiness", "consolidation" and so on. */
const char *disruption_method_name(enum disruption_method method);

/* Which pools' adopted nodes are kept from consolidation, by tenon.sh/consolidate-adopted. */
enum adopted_hold {
    HOLD_NONE,
    HOLD_UNLESS_ALLOWED, /* all but those where it is "true" */
    HOLD_IF_FORBIDDEN,   /* those where it is anything else */
};

/* A row of the table. */
struct candidacy_rule {
    const char *code;
    const char *summary; /* when it blocks, in Markdown */
    unsigned methods;    /* that it blocks: a bit for each */
    unsigned lifted;     /* those of them that a claim's terminationGracePeriod lets through */
    bool routine;        /* it says that the method has no business with the node */
};

/* NULL past the last. */
const struct candidacy_rule *candidacy_rule_at(size_t index);

struct blocker {
    const char *code;
    const struct object *object; /* that is responsible */
    const char *message;
    int64_t lapses_ms; /* 0 if that is not known */
};

struct blockers {
    struct blocker *items;
    uint32_t count;
    uint32_t capacity;
    bool routine; /* the rule of one of them is */
};

struct pool_budget {
    uint32_t nodes;                   /* initialized, and not yet terminating in the cloud */
    uint32_t disrupted;               /* those of them that are leaving or not Ready */
    uint32_t limit[REASON_COUNT];     /* by the budgets that are active; may be BUDGET_UNLIMITED */
    uint32_t allowed[REASON_COUNT];   /* less `disrupted` */
    int64_t reopens_ms[REASON_COUNT]; /* when a schedule ends an `allowed` of 0; else 0 */
};

/* What is worked out once for a snapshot. */
struct candidacy;

struct candidacy *candidacy_new(const struct snapshot *snapshot, struct arena *arena);

/* Whether nothing blocks the method, the pool's budget having room for at least one node. */
bool candidacy_allows(struct candidacy *candidacy, const struct host *host,
                      enum disruption_method method);

/* All that blocks the method, in the table's order. */
struct blockers candidacy_blockers(struct candidacy *candidacy, const struct host *host,
                                   enum disruption_method method, struct arena *arena);

/* The text for an Event, if a method would take the host but for an obstacle; else NULL. */
const char *candidacy_event(struct candidacy *candidacy, const struct host *host,
                            struct arena *arena);

/* For when the gate NodeRepair is off. */
void candidacy_turn_off_repair(struct candidacy *candidacy);

void candidacy_hold_adopted(struct candidacy *candidacy, enum adopted_hold hold);

/* For estimates: a budget for Underutilized that ever has room, has room for all nodes. */
void candidacy_widen_budgets(struct candidacy *candidacy);

struct pdb_index *candidacy_pdbs(struct candidacy *candidacy);
struct pool_budget candidacy_pool_budget(struct candidacy *candidacy, const struct node_pool *pool);

/* How many more of the pool's nodes may start to be disrupted now. */
uint32_t candidacy_budget(struct candidacy *candidacy, const struct node_pool *pool,
                          enum disruption_reason reason);

/* The host's pool, or NULL. */
const struct node_pool *candidacy_pool(struct candidacy *candidacy, const struct host *host);

/* What the host was bought as, or NULL if its pool's catalog does not say. */
const struct offering *candidacy_offering(struct candidacy *candidacy, const struct host *host);

/* How many more nodes a node group may lose. Whoever picks nodes counts them in `taken`. */
struct group_slack {
    const struct node_group *group;
    uint32_t spare; /* after those that are leaving */
    uint32_t taken;
};

/* That of the host's group, or NULL if it is in none. */
struct group_slack *candidacy_slack(struct candidacy *candidacy, const struct host *host);

/* Whether its pool's consolidateAfter has yet to pass since its pods last changed. */
bool candidacy_is_settling(struct candidacy *candidacy, const struct host *host);

/* Since when it has drifted; 0 if it has not. */
int64_t candidacy_drifted_ms(struct candidacy *candidacy, const struct host *host);

/* How much it hurts to disrupt: 1, and about 1 more for each pod that would have to move. */
double host_disruption_cost(const struct host *host);

/* Whether none of its pods adds to that cost. */
bool host_is_empty(const struct host *host);

/* Whether another program made the claim. */
bool claim_is_adopted(const struct node_claim *claim);

/* Whether the host is adopted, and `hold` covers its pool, which may be NULL. */
bool host_is_held(const struct host *host, const struct node_pool *pool, enum adopted_hold hold);

/* When the claim becomes Consolidatable, and when it expires. Either may be NEVER_MS. */
int64_t claim_consolidatable_ms(const struct node_claim *claim, const struct node_pool *pool);
int64_t claim_expiry_ms(const struct node_claim *claim);
