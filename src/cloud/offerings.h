/* What every provider does with a catalog: rank the offerings that a claim allows, and set aside
 * those that have run out. */
#pragma once

#include "base/map.h"
#include "base/time.h"
#include "base/vec.h"
#include "model/catalog.h"
#include "model/node.h"

#define SHORTAGE_MS (3 * MINUTE_MS)
#define INTERRUPTED_MS (30 * MINUTE_MS)

struct choice {
    const struct instance_type *type;
    const struct offering *offering;
};

struct choices {
    struct choice *items;
    uint32_t count;
    uint32_t capacity;
};

/* The value that a node bought this way has for a label, or NULL. */
const struct atom *choice_label(const struct choice *choice, const struct atom *key);

/* "type/zone/capacity-type" */
const char *offering_name(struct arena *arena, const char *type, const char *zone,
                          const char *capacity_type);
const char *choice_name(struct arena *arena, const struct choice *choice);

/* The available offerings that meet the claim's requirements and hold its requests: reserved,
 * then spot, then the rest, and within each the cheapest first. */
struct choices choices_for_claim(struct arena *arena, const struct catalog *catalog,
                                 const struct node_claim *claim);

/* How many more of the offering can be had. */
typedef uint32_t availability_fn(void *context, const struct choice *choice, const char *name);

/* A copy of `catalog` with other availabilities; a new reference. */
struct catalog *catalog_with_availability(const struct catalog *catalog, availability_fn *available,
                                          void *context);

/* Offerings that are set aside, by choice_name. A zeroed set is empty. */
struct shortages {
    struct map until_ms;
};

void shortages_done(struct shortages *shortages);

/* Sets the offering aside for SHORTAGE_MS. */
void shortages_add(struct shortages *shortages, const char *name, int64_t now_ms);

/* Sets aside the offering that the claim was bought as. That is for INTERRUPTED_MS, or else
 * consolidation would move straight back; but only for SHORTAGE_MS if `catalog` has no other for
 * such a claim, since its pods will be waiting. */
void shortages_add_interrupted(struct shortages *shortages, const struct catalog *catalog,
                               const struct node_claim *claim, int64_t now_ms);

bool shortages_has(const struct shortages *shortages, const char *name);

/* Forgets those whose time is up. Returns when the next one's is, or NEVER_MS. */
int64_t shortages_expire(struct shortages *shortages, int64_t now_ms);
