/* The parts that scenes are made of. Each is described in its file. */
#pragma once

#include "sim/world/world.h"

#define ROLE_AUTOSCALER "autoscaler"
#define ROLE_SCHEDULER "scheduler"
#define ROLE_CLUSTER_API "clusterapi"

/* The Cluster API role in a workload cluster, where it has the usual User-Agent. */
#define ROLE_WORKLOAD_LINK "tenon"

/* Objects with this label belong to someone else. */
#define LABEL_FOREIGN "example.com/foreign"

extern const struct part TROUBLES;
extern const struct part CONTROL_PLANE;
extern const struct part MACHINES;
extern const struct part ROLES;
extern const struct part POOLS;
extern const struct part WORKLOADS;
extern const struct part NEIGHBOURS;
extern const struct part AMBUSHES;
extern const struct part CAPACITY_CHECKS;
extern const struct part REMOVAL_CHECKS;
extern const struct part POD_CHECKS;

/* The autoscaler and the scheduler with their users and checks, on the cloud of this part. */
#define AUTOSCALING_PARTS(cloud_part)                                                          \
    &TROUBLES, &CONTROL_PLANE, &MACHINES, cloud_part, &ROLES, &POOLS, &WORKLOADS, &NEIGHBOURS, \
        &AMBUSHES, &CAPACITY_CHECKS, &REMOVAL_CHECKS, &POD_CHECKS

extern const struct cloud SIM_CLOUD;
extern const struct part SIM_CLOUD_PART;
extern const struct cloud AWS_CLOUD;
extern const struct part AWS_CLOUD_PART;

/* Of CONTROL_PLANE: leave the binding of pods to tenon; look again, though nothing was written. */
void control_plane_stop_scheduling(struct sim_world *world);
void control_plane_wake(struct sim_world *world);

/* Whether it is an initialized Node or claim of one of the world's own pools. */
bool is_working(const struct json *object);
