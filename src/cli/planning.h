/* What `plan` and `explain` share: their flags, and the way from those to a plan. */
#pragma once

#include "cli/input.h"
#include "cli/solve_flags.h"
#include "report/plan.h"

struct planning_options {
    struct input_options input;
    struct solve_settings solve;
    enum report_format format;
    bool strict;
};

#define PLANNING_SECTION_COUNT 5
extern const struct flag_section planning_sections[PLANNING_SECTION_COUNT];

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

/* Fails under --strict if `unplaced` is not zero. */
MUST_CHECK bool planning_check_strict(const struct planning_options *options, uint32_t unplaced,
                                      struct error *err);
