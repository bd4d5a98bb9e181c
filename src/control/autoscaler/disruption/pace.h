/* What commands teach about pools and nodes: how wide drift may go, and what to leave alone. */
#pragma once

#include "control/autoscaler/disruption/command.h"

void paces_done(struct disrupter *disrupter);

/* Fills in `paces` and `spared`, in `arena`. Returns when time alone next changes them. */
int64_t pace_options(struct disrupter *disrupter, struct texts also_spared,
                     struct disruption_options *options, struct arena *arena);

/* The command was rolled back. */
void pace_note_failure(const struct command *command);

/* A consolidation has settled. */
void pace_note_saving(const struct command *command, double realised);

/* The pods that drift displaced are Ready again; or they are not, and time is up. */
void pace_note_recovery(const struct command *command);
void pace_halt(const struct command *command, struct census *census);
bool pace_is_halted(struct disrupter *disrupter, const char *pool);

/* A pool's key, which keeps its halt on record and lifts it. */
void pace_wake(struct disrupter *disrupter, const char *pool);
int64_t pace_reconcile(struct task *task, const char *name);
