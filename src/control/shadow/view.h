/* The cluster as a leading tenon would see it, with marks that it would have made itself. */
#pragma once

#include "control/shadow/shadow.h"

/* `seen` borrows from `pinned` and `arena`. Once it is made, a worker may take the arena over. */
struct view {
    struct snapshot *pinned;
    struct snapshot seen;
    struct arena arena;
};

/* Hosts that Karpenter has chosen to disrupt are condemned in it. */
void view_take(struct view *view, const struct control *control);
void view_done(struct view *view);

/* Puts a copy in place of a host, for the caller to change. */
struct host *view_edit_host(struct view *view, uint32_t index);

/* Whether every node class has its catalog. Those that never get one are waited for only so long
 * after `started_ms`. */
bool shadow_has_catalogs(const struct control *control, int64_t started_ms);

/* The same for as long as the object lives, and in every process. */
uint64_t object_identity(const struct object *object);

/* Dollars per hour, for the log. */
#define DOLLARS(amount) LOG_VALUE("%.4f", (amount))

/* A label of the offering or its type, or "". */
const char *planned_label(const struct planned_claim *claim, const struct atom *key);

/* Adds to a list for the log, which names only its first items. `index` counts from 0. */
void names_add(struct buf *names, uint32_t index, uint32_t count, const char *name);
