/* Which of a node's pods must go to make room for one of higher priority. */
#pragma once

#include "solve/schedule/filters.h"

struct victim_search;

/* It lasts as long as the attempt. */
struct victim_search *victim_search_new(const struct attempt *attempt, struct filters *filters);

/* Fills in `out` in `arena`, or returns false and adds the reason to `diagnosis`. */
bool victims_find(struct victim_search *search, struct node_info *info, struct diagnosis *diagnosis,
                  struct arena *arena, struct preemption *out);

/* A pod that has yet to start is the youngest. */
static inline int64_t victim_started_ms(const struct pod *pod)
{
    return pod->started_ms ? pod->started_ms : INT64_MAX;
}
