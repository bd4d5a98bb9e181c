/* tenon's processes. Each has a platform of its own, so it can be paused or killed alone, and a
 * supervisor that starts it again. */
#pragma once

#include "control/role.h"
#include "sim/world/world.h"

/* What a process runs, such as `tenon scheduler`. */
struct program {
    void *(*start)(struct replica *replica);
    void (*free)(void *running); /* as a crash; the clusters and the interner go afterwards */
};

struct replica {
    struct sim_world *world;
    const struct program *program;
    const char *identity;
    struct interner interner;
    struct arena arena; /* lasts as long as the process */
    struct fake_platform *fake;

    void *running; /* NULL once it has died */
    VEC(struct kube_cluster *) clusters;
    VEC(struct role *) roles;
    uint32_t roles_stopped;
    bool doomed;
    int64_t paused_until_ms; /* on the monotonic clock */
    int64_t writes_left;     /* until it dies; 0 for no limit */
    enum fate last_write;    /* what becomes of the one that it dies at */
};

/* Keeps one process of the program running, and in some seeds a standby during the storm. */
void replicas_deploy(struct sim_world *world, const struct program *program);

/* For a program's `start`. `role` is a constant that names the Lease, and the writer to checks. */
struct kube_cluster *replica_connect(struct replica *replica, const char *role, bool needs_lease);
struct role_options replica_role_options(struct replica *replica, const char *role);
void replica_add_role(struct replica *replica, struct role *role);

/* For checks, of the write that is being committed: whether it is a request of this role, or for
 * NULL of any; and whether its sender has lost the role's Lease to another since it was sent. */
bool written_by(const struct sim_world *world, const char *role);
bool written_by_deposed(const struct sim_world *world, const char *role);

/* For troubles. A running process, most often one that leads; NULL if there is none. */
struct replica *replicas_pick(struct sim_world *world);
void replica_crash(struct replica *replica);
void replica_terminate(struct replica *replica); /* as by SIGTERM */
void replica_pause(struct replica *replica, int64_t duration_ms);
int64_t replicas_lease_ms(const struct sim_world *world);

/* For the world. */
struct replicas *replicas_new(struct sim_world *world);
void replicas_run(struct sim_world *world, int64_t duration_ms); /* or until a check fails */
void replicas_note_lease(struct sim_world *world, const struct revision *lease);
void replicas_kill_all(struct sim_world *world);
void replicas_free(struct replicas *replicas);

/* The process that sent the current write, which may have died since; or NULL. */
struct replica *replica_of_write(const struct sim_world *world);
bool replica_is_up(const struct replica *replica); /* not NULL, dying or paused */
