/* What the table in candidacy.c consults. Private to candidacy. */
#pragma once

#include "base/map.h"
#include "solve/candidacy.h"

struct health_count {
    uint32_t nodes;
    uint32_t unhealthy;
};

struct pool_facts {
    const struct node_pool *pool;
    const struct catalog *catalog; /* or NULL */
    struct pool_budget budget;
    struct health_count health;
};

struct candidacy {
    const struct snapshot *snapshot;
    struct map *pools; /* struct pool_facts, by name */
    struct pdb_index *pdbs;
    struct map *groups;         /* struct group_slack, by name */
    struct health_count health; /* of the whole cluster */
    bool repair_is_off;
    enum adopted_hold hold;
};

/* NULL if the host has no claim, or its pool does not exist. */
struct pool_facts *facts_of_host(const struct candidacy *candidacy, const struct host *host);

/* The catalog of the host's pool or else of its claim, or NULL. */
const struct catalog *catalog_of_host(const struct candidacy *candidacy, const struct host *host);
