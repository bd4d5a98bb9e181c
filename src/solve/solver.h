/* The solver: where pending pods go, and which nodes to launch for them. */
#pragma once

#include "fit/world.h"
#include "solve/plan.h"

/* Zeroed options are the defaults. */
struct solve_options {
    bool ignore_preferences;     /* PREFERENCE_POLICY=Ignore */
    bool min_values_best_effort; /* MIN_VALUES_POLICY=BestEffort */
    bool huddle_replicas;        /* do not spread each controller's pods over nodes and zones */
    bool ignore_headroom;        /* plan as if no pool reserved any, to learn its price */
    double node_cost;            /* dollars per hour that each node costs beyond its price */
    struct profiles profiles;    /* of the scheduler in the same process; borrowed */
};

/* The part of the options that the engine takes. */
struct fit_options solver_fit_options(const struct solve_options *options);

/* Brings static pools to their replicas, then places the provisionable pods, and those that must
 * leave a node that is going away, then makes room for the CapacityBuffers.
 *
 * Equal snapshots yield equal plans. A pod that fits nowhere appears in the plan with its
 * reason. It may run on any thread. */
struct plan *solver_plan(const struct snapshot *snapshot, const struct solve_options *options,
                         struct arena *arena);
