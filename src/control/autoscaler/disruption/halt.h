/* A halt of a pool's drift. The pool carries it, so that it outlasts the process: the condition
 * DriftHalted for people, and an annotation with what must happen for drift to resume. */
#pragma once

#include "control/autoscaler/disruption/census.h"
#include "control/controller.h"
#include "model/pool.h"

/* The generations of a pool and its class. */
struct edition {
    int64_t pool;
    int64_t node_class;
};

struct edition edition_of(const struct node_pool *pool);
bool edition_is_current(struct edition edition, const struct node_pool *pool);

/* Zeroed, it is off. */
struct halt {
    bool on;
    struct edition edition;
    struct workloads awaited;
    struct arena arena;
};

void halt_clear(struct halt *halt);

/* Takes over the halt that an earlier process left on the pool, if any. */
void halt_load(struct halt *halt, const struct node_pool *pool);

/* Turns it on, until this workload too has recovered. */
void halt_add(struct halt *halt, struct edition edition, const struct workload *workload);
bool halt_is_over(const struct halt *halt, const struct node_pool *pool, const struct state *state);

/* Starts a write if the pool does not show the halt as it is. */
void halt_publish(const struct halt *halt, const struct node_pool *pool, struct task *task);
