/* The solver's settings, which `plan` and `run` share so that a preview matches what is done. */
#pragma once

#include "cli/flags.h"
#include "solve/disruption.h"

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
    const char *min_saving;
    const char *consolidate_adopted; /* NULL if it is not given */
    const char *feature_gates;
};

/* Fills a struct solve_settings. */
extern const struct flag_group solve_flags;

/* What the flags' types cannot check. Errors are ERROR_USAGE. The rest need checked settings. */
MUST_CHECK bool solve_settings_check(const struct solve_settings *settings, struct error *err);

struct solve_options solve_settings_options(const struct solve_settings *settings);
struct disruption_options solve_settings_disruption(const struct solve_settings *settings);
struct gates solve_settings_gates(const struct solve_settings *settings);
bool solve_settings_repairs(const struct solve_settings *settings);

/* Those of GATED_KINDS whose feature gates are on. */
uint32_t solve_settings_gated_kinds(const struct solve_settings *settings);
