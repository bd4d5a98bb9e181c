/* What a simulated machine does with its Node: report it Ready, take off its startup taints as
 * agents would, and keep its Lease. */
#pragma once

#include "cloud/sim/chores.h"

struct sim_boot {
    int64_t ready_ms;
    int64_t startup_taint_ms;    /* from being Ready; may be NEVER_MS */
    struct json *startup_taints; /* NULL if there are none */
};

/* Gives a Node that is yet to be created its first conditions. */
void sim_node_report_booting(struct json *node, int64_t now_ms);

/* Plans the next step for this version of a Node, under its name. */
void sim_node_tend(struct chores *chores, const struct json *node, const struct sim_boot *boot,
                   int64_t now_ms);

/* The same for a Node whose machine is gone. */
void sim_node_tend_orphan(struct chores *chores, const struct json *node, int64_t now_ms);

/* Whether it has a finalizer. */
bool sim_node_is_held(const struct json *node);

/* Plans a renewal under the Node's UID. */
void sim_node_renew_lease(struct chores *chores, const char *name, const char *uid, int64_t now_ms);
