/* The rest of the control plane, naively: the scheduler, the node controller, the ReplicaSet
 * controller and the garbage collectors. They work on the store itself and meet no faults. */
#pragma once

#include "sim/api_store.h"

struct actors;

/* They act shortly after each change. Free them after the store's last write. */
struct actors *actors_new(struct api_store *store);

/* Leaves the binding of pods to a real scheduler. */
void actors_stop_scheduling(struct actors *actors);
void actors_free(struct actors *actors);
