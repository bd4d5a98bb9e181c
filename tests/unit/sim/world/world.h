/* One seeded run of the whole system: tenon's processes, the model API server, a cloud, users.
 *
 * The seed picks a scene, which is a cloud and a list of parts. A run has two phases. In the
 * storm, parts do random deeds and faults strike. In the calm, both cease, and the cluster must
 * settle and go still. Checks run on every write, and read the stored JSON. */
#pragma once

#include "sim/testbed.h"

struct sim_world;
struct replica;

/* Something that a user, the cloud or bad luck may do in the storm. Each seed leaves some out. */
struct deed {
    const char *name;                                  /* for the counts and the log */
    uint32_t weight;                                   /* 10 is usual */
    bool (*run)(struct sim_world *world, void *state); /* false if there was nothing to do it to */
};

/* A share of the world's behaviour or of its checks. Every member is optional. */
struct part {
    size_t state_size; /* zeroed at first, and passed to each hook */
    void (*setup)(struct sim_world *world, void *state);
    const struct deed *deeds; /* ends in one without a name */

    /* Sees each request before the API server does, and returns true if it takes it. */
    bool (*serve)(struct sim_world *world, void *state, struct fake_exchange *exchange);

    /* After each write to the API server, but for Leases. It must not write. */
    void (*check)(struct sim_world *world, void *state, const struct revision *revision);

    /* The storm is over: stop all faults, and lift whatever may block progress for ever. */
    void (*calm)(struct sim_world *world, void *state);

    /* Asked again and again in the calm. False, with what is amiss, until all is as it should be.
     */
    bool (*settled)(struct sim_world *world, void *state, struct error *err);

    /* After the processes have gone, in reverse order. It must not write. */
    void (*done)(struct sim_world *world, void *state);
};

/* What sells the autoscaler its machines. Its part creates the node class, does the cloud's deeds,
 * and keeps the ledger in machines.h. */
struct cloud {
    const char *class_ref; /* a nodeClassRef, as YAML */
    const char *types[3];  /* with 2, 2 and 4 cores */
    int64_t tolerated_ms;  /* before a Node that is not Ready is repaired; 0 for 30 minutes */
    bool runs_pods;        /* its machines have kubelets of their own */
    struct provider *(*open)(struct replica *replica, struct kube_cluster *cluster);
};

struct scene {
    const char *name;
    uint32_t weight;
    const struct cloud *cloud;       /* NULL if there is no autoscaler */
    const struct part *const *parts; /* ends in NULL; set up in this order */
};

struct outcome {
    const char *scene;
    const char *check; /* the first that failed, or NULL */
    struct error why;
    uint64_t trace;    /* a hash of every request and write, with its time */
    struct map counts; /* of what happened; see outcome_count */
};

struct sim_world {
    const struct scene *scene;
    struct testbed *bed; /* its platform's timers are for the parts */
    struct api_store *store;
    struct rng rng;
    struct arena arena; /* lasts for the run */
    struct log log;
    bool calm;

    /* How far behind the store a process's cache may be in this run without its knowing. A check
     * blames tenon only for what has been so for this long. */
    int64_t view_lag_ms;

    struct outcome *outcome;
    struct replicas *replicas;
    VEC(void *) states;      /* of the scene's parts */
    VEC(int64_t) written_ms; /* of each revision */
    int64_t stirred_ms;
};

/* Runs one seed. TENON_SIM_LOG=1 shows the processes' logs, the deeds and the writes, and
 * TENON_SIM_LOG=2 their content. TENON_SIM_SCENE=NAME overrides the seed's choice of scene. */
void world_run(uint64_t seed, struct outcome *outcome);
void outcome_done(struct outcome *outcome);
uint64_t outcome_count(const struct outcome *outcome, const char *what);

/* For parts. */

const struct scene *scene_pick(struct rng *rng);

/* NULL if the scene lacks that part. */
void *world_state(const struct sim_world *world, const struct part *part);

/* Ends the run. `check` is a constant that names the invariant. */
void world_fail(struct sim_world *world, const char *check, const char *format, ...) PRINTF(3, 4);
void world_count(struct sim_world *world, const char *what, uint64_t times);

/* Notes a write by tenon to something other than the API server: the cluster is not still. */
void world_stir(struct sim_world *world);

/* Passes a process's request to the parts, and then through the faults to the API server. */
void world_serve(struct sim_world *world, struct fake_exchange *exchange);

int64_t world_now_ms(const struct sim_world *world);
bool world_chance(struct sim_world *world, double chance);
int64_t world_between(struct sim_world *world, int64_t min, int64_t max);
#define WORLD_PICK(world, array) ((array)[rng_below(&(world)->rng, LENGTH(array))])

/* A timer for a part to set, which is stopped when the run ends. */
struct timer *world_timer(struct sim_world *world, timer_fn *fire, void *context);
