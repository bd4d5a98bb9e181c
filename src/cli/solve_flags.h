/* The solver's settings, which `plan` and `run` share so that a preview matches what is done. */
#pragma once

#include "cli/flags.h"
#include "solve/solver.h"

/* The enums are in the order of their flags' choices. */
struct solve_settings {
    enum {
        PREFERENCES_RESPECT,
        PREFERENCES_IGNORE
    } preference_policy;
    enum {
        MIN_VALUES_STRICT,
        MIN_VALUES_BEST_EFFORT
    } min_values_policy;
    bool spread_replicas;
    double node_cost;
};

/* Fills a struct solve_settings. */
extern const struct flag_group solve_flags;

struct solve_options solve_settings_options(const struct solve_settings *settings);
