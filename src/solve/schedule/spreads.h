/* The spread constraints that apply to a pod: its own or, if it has none, its profile's defaults,
 * over the pods that its Services and its controller all select. */
#pragma once

#include "solve/schedule/attempt.h"

#define SPREADS_KINDS                                                                              \
    (KIND_BIT(KIND_SERVICE) | KIND_BIT(KIND_REPLICA_SET) | KIND_BIT(KIND_REPLICATION_CONTROLLER) | \
     KIND_BIT(KIND_STATEFUL_SET))

/* The state's Services, by what they select. Free it before the state. */
struct services;

struct services *services_new(struct state *state);
void services_free(struct services *services);

struct spreads {
    struct spread_constraint *items;
    uint32_t count;
    uint32_t capacity;
};

/* The soft ones, or the required ones. They last as long as the attempt. */
struct spreads spreads_of(const struct services *services, const struct attempt *attempt,
                          bool soft);
