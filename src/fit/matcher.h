/* The sets of pods that spread constraints and affinity terms select, indexed so that finding a
 * pod's sets need not try them all. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "model/pod.h"

/* Selects pods by namespace and labels. */
struct clause {
    struct atoms namespaces;
    struct selector namespace_selector;
    struct selector selector;
};

struct clauses {
    struct clause *items;
    uint32_t count;
    uint32_t capacity;
};

/* A set of pods: those that all the clauses select. */
struct matcher {
    uint32_t index;
    struct clauses clauses;
    void *use; /* for the index's owner; NULL at first */
};

struct matchers {
    struct matcher **items;
    uint32_t count;
    uint32_t capacity;
};

/* The Namespace of that name, or NULL. */
typedef const struct object *namespace_finder(const void *source, const struct atom *name);

struct matcher_index {
    struct arena *arena;
    namespace_finder *find_namespace;
    const void *source;
    bool copies; /* it outlives the clauses that it is given, so it copies them and holds atoms */

    bool selects_namespaces; /* some matcher goes by the labels of namespaces */
    struct map *by_content;
    struct map *by_label;
    struct matchers unindexed;
    uint32_t count;
    uint32_t crowded; /* how many were filed among many others, which all meet the same pods */
};

/* These borrow from their arguments. */
struct clause clause_of_term(const struct pod *pod, const struct pod_term *term,
                             struct arena *arena);
struct clause clause_of_spread(const struct pod *pod, const struct spread_constraint *spread,
                               struct arena *arena);

/* The scheduler counts only the pods that match all of a pod's required affinity terms. */
struct clauses clauses_of_required_affinity(const struct pod *pod, struct arena *arena);

static inline bool term_is_required_affinity(const struct pod_term *term)
{
    return !term->anti && !term->weight;
}

struct matcher_index matcher_index_make(struct arena *arena, namespace_finder *find_namespace,
                                        const void *source);

/* The one matcher of these clauses, of which there is at least one. */
struct matcher *matcher_for(struct matcher_index *index, const struct clause *clauses,
                            uint32_t count);

bool matcher_selects(const struct matcher_index *index, const struct matcher *matcher,
                     const struct pod *pod);

/* Sets `matched`, a vector on the heap, to those that select the pod, oldest first. */
void matchers_selecting(const struct matcher_index *index, const struct pod *pod,
                        struct matchers *matched);
