/* A fixture for the scheduler's decisions: a state, and a placer that follows it. */
#pragma once

#include "codec/scheduler/config.h"
#include "solve/schedule/placer.h"
#include "support/test.h"

struct placing {
    struct interner interner;
    struct state *state;
    struct scheduler_config *config;
    struct placer *placer;
    struct arena arena;
};

int placing_setup(void **state);
int placing_teardown(void **state);

#define PLACING_TEST(test) cmocka_unit_test_setup_teardown(test, placing_setup, placing_teardown)

/* A new placer of the fixture's state and profiles. */
struct placer *placing_new_placer(struct placing *t);

/* Starts anew with these fields of a profile. */
void placing_configure(struct placing *t, const char *profile);

/* Each puts an object, written as YAML, in the state, and returns what the state then holds. */
const void *placing_put(struct placing *t, enum kind kind, const char *format, ...) PRINTF(3, 4);

/* It has 4 CPUs and its name as its hostname. */
void placing_node(struct placing *t, const char *name, const char *labels, const char *spec);

/* In the namespace "default". */
const struct pod *placing_pod(struct placing *t, const char *name, const char *labels,
                              int cpu_milli, const char *spec);
void placing_remove_pod(struct placing *t, const char *name);

struct placement_request placing_request(const struct placing *t, const struct pod *pod);

/* The chosen node, or the message. */
const char *placing_place(struct placing *t, const struct pod *pod);

/* "NODE: VICTIM VICTIM", or why there is no such node. */
const char *placing_preempt(struct placing *t, const struct pod *pod);

/* The nodes that would be scored, with spaces between them. */
const char *placing_feasible(struct placing *t, const struct pod *pod);
