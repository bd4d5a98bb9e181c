/* The nodes and their pods as the scheduler sees them, kept up as the state changes.
 *
 * Each node has a slot, which indexes dense arrays. Nodes and their pods last. All else is derived:
 * made when first asked for, kept up from then on, and dropped all at once between decisions when
 * there is too much of it or the slots run out. So keep no pointer to it beyond a decision, except
 * in other derived data. */
#pragma once

#include "base/map.h"
#include "fit/site.h"
#include "state/state.h"

struct cohort;

struct resident {
    const struct pod *pod;
    struct cohort *cohort; /* see census.c */
};

struct node_info {
    /* For fit's rules: the Node's own labels and taints, and its pods' ports. `index` is the slot.
     * `host` has the Node alone; `room` and `used` are unset (see struct load). */
    struct site site;
    struct host host;
    const struct node *node; /* NULL while only pods name it; such a one is never offered */
    const char *name;
    VEC(struct resident) pods;        /* bound, reserved or on trial; in no particular order */
    VEC(const struct pod *) nominees; /* room is held for them against equal or lower priorities */
    uint64_t node_stamp;              /* differs after any change to `node`; never reused */
    uint64_t pods_stamp;              /* the same for `node` or `pods` */
};

/* One resource on every node, by slot. */
struct load {
    const struct atom *name;
    int64_t (*amount)(const struct pod *pod, const struct atom *name);
    int64_t *allocatable;
    int64_t *requested;
};

/* One topology key's values, numbered from 1. A number may be out of use. */
struct domains {
    const struct atom *key;
    uint32_t *of_slot; /* 0 for a node without the label */
    uint32_t limit;    /* above every number */
};

/* Either function may be NULL. They must not ask for derived data. */
struct picture_listener {
    void *context;

    /* A pod has joined (1) or left (-1) `info->pods`, perhaps only for a trial. */
    void (*pod_moved)(void *context, const struct node_info *info, const struct pod *pod,
                      int32_t change);

    /* `info->node` has replaced `before`. Either may be NULL. */
    void (*node_changed)(void *context, const struct node_info *info, const struct node *before);
};

struct picture {
    struct state *state;
    struct node_info **slots; /* NULL where free */
    uint32_t slot_count;      /* the length of dense arrays; it changes only with `generation` */
    uint32_t node_count;      /* of those that have a Node */

    struct arena derived;
    uint64_t generation; /* rises when derived data is dropped */
};

/* Tells the listener of the nodes and pods that there are, then of each change. */
void picture_listen(struct picture *picture, struct picture_listener listener);

/* NULL unless there is such a Node. */
struct node_info *picture_find(const struct picture *picture, const char *node_name);

/* Derived. `amount` is what a pod counts for, or NULL for its class's request. */
const struct load *picture_load(struct picture *picture, const struct atom *name,
                                int64_t (*amount)(const struct pod *, const struct atom *));

/* Derived. */
const struct domains *picture_domains(struct picture *picture, const struct atom *key);

/* Where to keep derived data of your own; NULL at first. Start the key with your file's name, and
 * pass whatever it holds the address of to picture_keep. */
void **picture_memo(struct picture *picture, const struct buf *key);

/* Holds a pod, and so its class, labels and namespace, for as long as derived data lasts. */
void picture_keep(struct picture *picture, const struct pod *pod);

/* A zeroed, derived array with an item for each slot. */
void *picture_array(struct picture *picture, size_t item_size);

/* Has `refresh` called, for as long as derived data lasts, whenever a slot gains a Node or its
 * labels, taints or cordon change; and at once for each Node. It must not ask for derived data. */
void picture_follow(struct picture *picture,
                    void (*refresh)(void *context, const struct node_info *info), void *context);

/* Holds room on a node as for a nominated pod, or stops. For a pod of the state, `pod` stands for
 * every version of it, and room is not held against the pod itself. */
void picture_hold(struct picture *picture, const char *node_name, const struct pod *pod);
void picture_unhold(struct picture *picture, const char *node_name, const struct pod *pod);
