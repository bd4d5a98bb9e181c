/* What protects a pod, and what may override that, restated from the manual. */
#pragma once

#include "sim/world/world.h"

/* How long a Node may fail to be Ready before it is repaired. */
int64_t tolerated_ms(const struct sim_world *world);

/* Whether a pod or Node has karpenter.sh/do-not-disrupt. */
bool is_protected(const struct json *object);
void protect_object(struct sim_world *world, const char *plural, const struct json *object,
                    bool protect);

/* Whether the Node has ever been not Ready for longer than is tolerated. */
bool is_due_for_repair(const struct sim_world *world, const struct json *node);

/* An app's ReplicaSet and PodDisruptionBudget have its name. */
const struct json *pdb_of_app(const struct sim_world *world, const char *app);

struct pdb_status {
    int expected, healthy, desired;
};
struct pdb_status pdb_status(const struct sim_world *world, const struct json *pdb);

/* Fails the run if the machine, which tenon is terminating, has pods that it had to spare. */
void check_termination(struct sim_world *world, const char *provider_id);
