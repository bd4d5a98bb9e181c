/* Whether a node's CSI drivers can attach a pod's volumes besides those that it has. */
#pragma once

#include "model/volume.h"
#include "solve/schedule/picture.h"

/* A volume is known by its driver's name for it or, until it exists, by its claim. */
struct attachable {
    const struct atom *driver;
    const char *handle;
    const struct volume_claim *claim;
};

/* Each once. They borrow from the state. */
struct attachables {
    struct attachable *items;
    uint32_t count;
    uint32_t capacity;
};

struct attach_limits;

struct attach_limits *attach_limits_new(struct state *state);
void attach_limits_free(struct attach_limits *limits);

struct attachables attach_limits_wanted(const struct attach_limits *limits, const struct pod *pod,
                                        struct arena *arena);
bool attach_limits_allow(const struct attach_limits *limits, const struct attachables *wanted,
                         const struct node_info *info);
