/* Checks commands against the cluster as it is now: before they start, and before they delete. */
#pragma once

#include "control/autoscaler/disruption/command.h"

/* One look at the cluster. What passes it counts against the budgets for the rest of the look. */
struct review {
    struct arena arena;
    struct disrupter *disrupter;
    struct snapshot *snapshot;
    struct candidacy *candidacy;
    struct map *hosts; /* the snapshot's, by claim name */
    struct map *spent; /* nodes, by pool name */
};

struct objection {
    const char *text; /* NULL if there is none; lasts as long as the review */
    bool passing;     /* only PDBs object, and they may have room again soon */
};

/* `review` starts zeroed. */
void review_init(struct review *review, struct disrupter *disrupter);
void review_done(struct review *review);

/* NULL if it may start, else why not. */
const char *review_planned(struct review *review, const struct disruption *planned);

/* Whether it may delete its nodes, which the review must have seen as not condemned. */
struct objection review_command(struct review *review, const struct command *command);

/* Whether the host of this name, a Node's or a claim's, is there and staying. */
bool destination_stands(const struct state *state, const char *name);

enum disruption_method reason_method(enum disruption_reason reason);
