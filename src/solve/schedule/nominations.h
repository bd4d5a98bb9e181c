/* Where unbound pods hold room in the picture: on the node that each is nominated for or, as one
 * of its pods, on the node that it has reserved. */
#pragma once

#include "model/profile.h"
#include "solve/schedule/picture.h"

/* Zeroed but for its first two members, it is empty. */
struct nominations {
    struct picture *picture;
    struct profiles profiles; /* see struct placer_options */
    struct table pods;
};

void nominations_done(struct nominations *nominations);

/* Takes in a change to a pod. One of the two may be NULL. */
void nominations_update(struct nominations *nominations, const struct pod *before,
                        const struct pod *after);

/* As placer_nominate and placer_reserve; a NULL `node_name` withdraws or releases. */
void nominations_override(struct nominations *nominations, const struct pod *pod,
                          const char *node_name);
void nominations_reserve(struct nominations *nominations, const struct pod *pod,
                         const char *node_name);

/* The node that the pod is nominated for, or NULL. */
const struct node_info *nominations_node(const struct nominations *nominations,
                                         const struct pod *pod);
