/* A disruption under way: nodes that go together, once their replacements are ready. */
#pragma once

#include "control/autoscaler/disruption/disrupter.h"
#include "control/autoscaler/disruption/halt.h"

enum command_stage {
    STAGE_PREPARING, /* awaits its marks and its replacements */
    STAGE_READING,   /* reads its nodes and their pods from the server */
    STAGE_CHECKING,  /* has read them: the last moment to turn back */
    STAGE_DELETING,
    STAGE_SETTLING, /* awaits its pods' successors, to learn what came of it */
    STAGE_UNDOING,  /* removes the replacements that nothing uses */
    STAGE_OVER,
};

/* A host that the command takes away. */
struct target {
    struct command *command;
    const struct node_claim *claim; /* as it was at the start */
    const char *node;
    double price;
    uint32_t pods;
    struct operation *request;
    struct operation *listing;
};

/* A claim that was launched for the command's pods. */
struct purchase {
    const char *claim;
    double share; /* of its seats that are for them */
    bool planned; /* a replacement; otherwise the provisioner launched it */
    struct operation *request;
};

struct command {
    struct disrupter *disrupter;
    struct arena arena; /* holds all that it refers to, and itself */
    uint32_t id;
    uint32_t batch; /* the id of the first command that started with it */
    enum disruption_reason reason;
    enum command_stage stage;
    bool replaces;
    struct edition edition; /* of its first pool, at the start */

    VEC(struct target) targets;
    VEC(struct purchase) purchases;
    VEC(const char *) pools;        /* of its targets, each once */
    VEC(const char *) destinations; /* the existing hosts that its pods are to go to */
    struct workloads workloads;
    uint32_t pod_count;
    double expected_saving;

    /* For each controller, how many displaced pods no claim of the provisioner's is charged for
     * yet: by its UID, and by the pod_seat_key of those pods and their successors. */
    struct map *by_owner;
    struct map *by_seat;

    int64_t started_ms;
    int64_t timeout_ms;    /* when it stops waiting */
    int64_t marked_ms;     /* when all its marks were seen; 0 before */
    int64_t not_before_ms; /* of its next requests */
    int64_t blocked_ms;    /* when a check first met a PDB; 0 before */
    int64_t emptied_ms;    /* when its pods had all left; 0 before */
    bool request_failed;
};

/* Starts those of the plan's commands that still hold. Returns how many did. */
uint32_t commands_start(struct disrupter *disrupter, const struct disruption *const *planned,
                        uint32_t count);

/* Moves each command on. Returns the next deadline. */
int64_t commands_step(struct disrupter *disrupter);
void commands_done(struct disrupter *disrupter);

/* The target's host now, or NULL if its claim has gone. */
const struct host *target_host(const struct target *target);

/* Whether the server has it that the target is being deleted, by whomever, or has gone. */
bool target_is_going(const struct target *target);

/* Sets whether the state shows the command's hosts as condemned. */
void command_condemn(const struct command *command, bool condemned);

/* Whether any of the host's pods would need another node. */
bool host_is_in_use(const struct host *host);
