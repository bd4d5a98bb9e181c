/* The nodes and their pods as the scheduler sees them, kept up as the state changes.
 *
 * Each node has a slot, which indexes dense arrays. Nodes and their pods last. All else is derived:
 * made when first asked for, kept up from then on, and dropped all at once between decisions when
 * there is too much of it or the slots run out. So keep no pointer to it beyond a decision, except
 * in other derived data. */
#pragma once

#include "base/map.h"
#include "fit/site.h"
#include "state/object_set.h"
#include "state/state.h"

struct resident {
    const struct pod *pod;
    uint64_t signature; /* see census_signature */
};

struct node_info {
    /* For fit's rules: the Node's own labels and taints, and its pods' ports. `index` is the slot.
     * `host` has the Node alone; `room` and `used` are unset (see struct load). */
    struct site site;
    struct host host;
    const struct node *node; /* NULL while only pods name it; such a one is never offered */
    const char *name;
    const struct atom *zone;          /* or NULL */
    VEC(struct resident) pods;        /* bound, reserved or on trial; in no particular order */
    VEC(const struct pod *) nominees; /* room is held for them against equal or lower priorities */
    VEC(uint32_t) holds;              /* how often each nominee has been asked for */
    int32_t least_priority;           /* none of `pods` has a lower one */
    uint64_t pods_stamp;              /* new after any change to `node` or `pods`; never reused */
};

/* One resource on every node, by slot. */
struct load {
    const struct atom *name;
    int64_t (*amount)(const struct pod *pod, const struct atom *name);
    int32_t least_priority; /* of the pods that count */
    int64_t *allocatable;
    int64_t *requested;
};

/* One topology key's values, numbered from 1. A number may be out of use. */
struct domains {
    const struct atom *key;
    uint32_t *of_slot; /* 0 for a node without the label */
    uint32_t limit;    /* above every number */
};

/* Either function may be NULL. They must not ask for derived data. Pods count only where there is a
 * Node: they join after it has come, and leave before it goes. */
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

    /* The rest is for picture.c, derived.c and census.c. */
    struct map nodes;  /* by name */
    struct map offers; /* by resource: how many Nodes have some */
    struct object_set namespaces;
    VEC(uint32_t) free_slots;
    VEC(struct node_info *) by_zone; /* those with a Node, by zone and then by name */
    VEC(uint32_t) order;             /* empty while out of date */
    VEC(struct picture_listener) listeners;
    uint32_t pod_count;
    uint32_t nominee_count;
    uint64_t clock;
    struct derivations *derivations; /* in `derived`, or NULL */
    struct counts *counts;           /* the same */
};

/* A picture of nothing: the owner passes on the state's objects and their changes. */
struct picture *picture_new(struct state *state);
void picture_free(struct picture *picture);

/* NULL removes. Not during a decision. */
void picture_set_node(struct picture *picture, const char *name, const struct node *node);
void picture_set_namespace(struct picture *picture, const char *name, const struct object *object);

/* Both take the very version of the pod that is to count, or counted. */
void picture_add_pod(struct picture *picture, const char *node_name, const struct pod *pod);
void picture_remove_pod(struct picture *picture, const char *node_name, const struct pod *pod);

/* Starts a decision. It may drop derived data. */
void picture_begin(struct picture *picture);

/* Moves a pod in (1) or out (-1) for a trial, which the same decision must undo. Of the censuses,
 * only those that the decision has asked for follow, and it may ask for no other meanwhile. */
void picture_try(struct picture *picture, struct node_info *info, struct resident resident,
                 int32_t change);

/* The slots of the `node_count` Nodes, taking one from each zone in turn, so that any run of them
 * is a fair sample. Valid until a Node changes. */
const uint32_t *picture_order(struct picture *picture);

/* Whether any Node has some of the resource. */
bool picture_offers(const struct picture *picture, const struct atom *resource);

/* Tells the listener of the nodes and pods that there are, then of each change. */
void picture_listen(struct picture *picture, struct picture_listener listener);

/* NULL unless there is such a Node. */
struct node_info *picture_find(const struct picture *picture, const char *node_name);

/* Derived. `amount` is what a pod counts for, or NULL for its class's request. */
const struct load *picture_load(struct picture *picture, const struct atom *name,
                                int64_t (*amount)(const struct pod *, const struct atom *));

/* Derived: the requests of the pods that one of this priority cannot preempt. */
const struct load *picture_firm_load(struct picture *picture, const struct atom *name,
                                     int32_t priority);

/* Derived. Under FIELD_NODE_NAME each node is a domain. */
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

/* Whether they are versions of one pod. */
bool pod_is_same(const struct pod *a, const struct pod *b);
