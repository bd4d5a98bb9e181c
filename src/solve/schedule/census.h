/* Counts of the picture's pods by topology domain. All are derived data (see picture.h), shared by
 * the pods that ask the same, and cost a hash lookup or two once they exist. */
#pragma once

#include "solve/schedule/picture.h"

struct census {
    const struct domains *domains;
    int32_t *pods; /* by domain; 0 for domain 0 */
    int64_t total;
};

static inline int32_t census_at(const struct census *census, uint32_t slot)
{
    return census->pods[census->domains->of_slot[slot]];
}

/* The pods that `spread`, which may be a default one, selects in the namespace of `pod`, but for
 * those being deleted. It counts on the nodes that have all `needed_keys` and that its policies
 * admit. What `spread` points to is copied. */
const struct census *census_of_spread(struct picture *picture, const struct pod *pod,
                                      const struct spread_constraint *spread,
                                      struct atoms needed_keys);

/* The pods that one of the terms of `pod` selects. */
const struct census *census_of_term(struct picture *picture, const struct pod *pod,
                                    const struct pod_term *term);

/* The pods that all the required affinity terms of `pod` select, under the key of one of them. */
const struct census *census_of_required_affinity(struct picture *picture, const struct pod *pod,
                                                 const struct atom *key);

/* Whether the selector of one of the three above selects `pod`. */
bool census_selects(const struct picture *picture, const struct census *census,
                    const struct pod *pod);

/* For a spread's census: how many domains have a node that it counts on, and whether one does. */
int32_t census_domain_count(const struct census *census);
bool census_has_domain(const struct census *census, const struct atom *value);

/* The least count in those domains; 0 without any. */
int32_t census_least(const struct census *census);

/* A few bits for the pod's namespace and each of its labels, by which most selectors can tell that
 * it is not theirs without a look at it. */
uint64_t census_signature(const struct pod *pod);

/* A term that other pods have, and the count of those pods. */
struct carried_term {
    const struct census *census; /* a pod that has the term twice counts twice */
    int32_t weight;              /* 0 for a required term */
    bool anti;
};

struct carried_terms {
    struct carried_term *items;
    uint32_t count;
    uint32_t capacity;
};

/* The terms of the nodes' pods and nominees that select `pod`. The list lives in `arena`. */
struct carried_terms census_terms_selecting(struct picture *picture, const struct pod *pod,
                                            struct arena *arena);
