/* What `plan`, `explain` and `view` share: their flags, and the way from those to a plan. */
#pragma once

#include "cli/input.h"
#include "cli/solve_flags.h"
#include "report/explain.h"

struct planning_options {
    struct input_options input;
    struct solve_settings solve;
    enum report_format format;
    bool strict;
};

/* The sections for a struct planning_options at `offset`, but for its output. */
/* clang-format off */
#define PLANNING_SECTIONS(offset)                                        \
    INPUT_SECTIONS((offset) + offsetof(struct planning_options, input)), \
    {&solve_flags, (offset) + offsetof(struct planning_options, solve)}

/* The flags of a command whose formats are these, in the order of enum report_format. */
#define PLANNING_OUTPUT_FLAGS(formats, help)                                                    \
    {"output", FLAG_CHOICE, offsetof(struct planning_options, format),                          \
     "The format. wide is the table with nothing left out." help, "table",                      \
     .value_name = (formats), .letter = 'o'},                                                   \
    {"strict", FLAG_BOOL, offsetof(struct planning_options, strict),                            \
     "Exit with status 1 if a pod in the answer cannot be placed."}
/* clang-format on */

struct planning {
    struct input input;
    struct arena arena;
    struct snapshot *snapshot;
    struct solve_options solve;
    struct plan_report report;
    struct candidacy *candidacy; /* after planning_search */
    enum adopted_hold run_hold;  /* likewise: that of a run with these flags */
};

/* The stages, in order: read the input, place the pods, look for disruptions. planning_done may
 * follow any of them. */
MUST_CHECK bool planning_load(struct planning *planning, const struct planning_options *options,
                              struct error *err);
void planning_solve(struct planning *planning, const struct planning_options *options);
void planning_search(struct planning *planning, const struct planning_options *options);
void planning_done(struct planning *planning);

/* For a state that goes on changing. Between these two, any thread may solve, search and write. */
void planning_pin(struct planning *planning, const struct planning_options *options);
void planning_forget_plan(struct planning *planning);

/* Both are for after planning_search. `cluster_api` is as machines_write makes it. */
struct nodes_report planning_nodes_report(const struct planning *planning);
void planning_write_picture(struct buf *out, const struct planning *planning,
                            const char *cluster_api);

/* Fails under --strict if `unplaced` is not zero. */
MUST_CHECK bool planning_check_strict(const struct planning_options *options, uint32_t unplaced,
                                      struct error *err);
