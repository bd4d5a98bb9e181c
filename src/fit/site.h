/* A node as the engine sees it: one that exists, one that is on its way, or a planned one. */
#pragma once

#include "fit/backing.h"

/* What site_label returns for a label that will be decided at launch. */
extern const struct atom label_undecided;

struct choice;
struct group;

/* A pod that the solve has put on a site. */
struct guest {
    const struct pod *pod;
    const struct group *group;
};

struct site {
    uint32_t index; /* among the world's real sites, or among a solve's planned ones */
    struct taints taints;
    int64_t *used;
    VEC(const struct host_port *) ports;
    VEC(struct guest) guests;

    /* A real site. */
    const struct host *host;
    const struct catalog *catalog; /* of its claim's class, or NULL */
    const struct labels *labels;
    const struct atom *zone; /* optional copies of the two labels that searches ask for most */
    const struct atom *hostname;
    int64_t *room;
    VEC(const struct pod *) held; /* pods that have yet to arrive: daemons and nominees */
    struct menu *menu;            /* of its pool, if that may launch */
    const int64_t *charge;        /* against that pool's limits */
    bool gone;                    /* it is leaving: it takes no pods and counts nowhere */
    bool sick;                    /* it takes no pods, but it counts */

    /* A planned site. */
    const struct backing *backing;
    VEC(const struct choice *) choices;
    struct requirements custom;
    VEC(struct label) pins; /* labels that placements rely on; a NULL value means absent */
    bool as_preferred;      /* answer for the preferred option where nothing is pinned */
};

/* Whether it is a claim that has no machine yet. */
bool site_is_unlaunched(const struct site *site);

/* The label's value; NULL if it is absent; or &label_undecided. */
const struct atom *site_label(const struct site *site, const struct atom *key);

/* What stands for the site's domain under a topology key: its label or, for the hostname of a
 * node without one, the site itself. */
const void *site_domain(const struct site *site, const struct atom *key);

/* The first requirement that the site is not certain to meet, or NULL. */
const struct requirement *site_unmet(const struct site *site, struct requirements requirements);
bool site_meets_terms(const struct site *site, const struct node_terms *terms);

/* Whether it meets the class's node selector and required node affinity. */
bool site_selected_by(const struct site *site, const struct pod_class *class);

bool site_attracts_daemon(const struct site *site, const struct daemon *daemon);

/* One of the class's host ports that is taken, or NULL. */
const struct host_port *site_port_taken(const struct site *site, const struct pod_class *class);

/* The first axis on which a real site lacks room for `need`, or -1. */
static inline int site_shortage(const struct site *site, const int64_t *need, uint32_t axis_count)
{
    for (uint32_t i = 0; i < axis_count; i++)
        if (need[i] > site->room[i] - site->used[i] && need[i])
            return (int)i;
    return -1;
}
