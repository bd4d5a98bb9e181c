/* How simulated machines behave: the flags, overridden by a class's annotations. */
#pragma once

#include "cloud/sim/sim.h"

#define SIM_PREFIX "tenon.sh/sim-"

/* Texts are borrowed from the options and the class. */
struct sim_settings {
    int64_t boot_ms;
    const char *zones;       /* separated by commas; "" for the catalog's own */
    double spot_discount;    /* negative for the catalog's own */
    const char *no_capacity; /* patterns for sim_patterns_match */
    double no_capacity_rate;
    const char *never_join;
    double never_join_rate;
    int64_t startup_taint_ms; /* NEVER_MS leaves startup taints in place */
};

/* `annotations` may be NULL. An error names the flag or the annotation. */
MUST_CHECK bool sim_settings_read(const struct sim_options *options, const struct json *annotations,
                                  struct sim_settings *out, struct error *err);

/* A duration that is not negative, or "Never" for NEVER_MS. */
MUST_CHECK bool sim_delay_parse(const char *text, int64_t *out_ms, struct error *err);

/* The items of a list separated by commas, without surrounding spaces or empty items. */
struct texts sim_list_split(struct arena *arena, const char *list);

/* Whether "type/zone/capacity-type" matches one of a list of shell patterns of that form. A
 * pattern may leave out its last parts. */
bool sim_patterns_match(const char *patterns, const char *name);
