/* A cluster written as YAML, loaded as `tenon plan -f` loads it. Bad input fails the test. */
#pragma once

#include "state/snapshot.h"
#include "sync/files.h"

#define SCENARIO_NOW_MS INT64_C(1780315200000) /* 2026-06-01T12:00:00Z */

struct scenario {
    struct interner interner;
    struct state *state;
    struct snapshot *snapshot;
    struct arena arena;  /* for the test's own use, such as a plan */
    struct buf warnings; /* one a line */
};

struct scenario *scenario_new(const char *yaml);

/* From a file or folder. */
struct scenario *scenario_load(const char *path);

/* As scenario_new, but returns NULL on bad input. */
MUST_CHECK struct scenario *scenario_try(const char *yaml, struct error *err);

/* Takes the snapshot anew, after a change to the state. */
void scenario_refresh(struct scenario *scenario);
void scenario_free(struct scenario *scenario);

/* Declares a `struct scenario *` that is freed when it leaves its scope. */
#define AUTO_SCENARIO CLEANUP(scenario_free_indirect)
void scenario_free_indirect(struct scenario **scenario);
