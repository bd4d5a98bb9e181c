/* May this pod go on this node, real or planned, and if not, why. Every placement passes here. */
#pragma once

#include "fit/world.h"

enum misfit_kind {
    FITS,
    MISFIT_LEAVING,
    MISFIT_NOT_READY,
    MISFIT_TAINT,
    MISFIT_SELECTOR,
    MISFIT_VOLUME,
    MISFIT_RESOURCE,
    MISFIT_PORT,
    MISFIT_TOPOLOGY,
};

struct misfit {
    enum misfit_kind kind;
    union {
        const struct taint *taint;
        const struct requirement *requirement; /* NULL if the terms allow no node at all */
        int axis;
        const struct host_port *port;
        const struct check *check;
    };
};

/* The rules that do not change as pods come and go, for a real site. */
struct misfit fit_labels(const struct demand *demand, const struct site *site);

/* Host ports, spread and affinity. */
struct misfit fit_neighbours(const struct demand *demand, const struct site *site);

/* Everything, for a real site. */
struct misfit fit_real(struct world *world, struct demand *demand, const struct site *site);

/* The backing that a planned site would have with one more pod, or NULL if the pod may not join
 * it. It is the present one while that suffices. */
const struct backing *fit_planned(struct world *world, const struct demand *demand,
                                  const struct choice *choice, struct site *site);

/* The backing, no less flexible, that a planned site would have if narrowed to `choice`, or NULL.
 */
const struct backing *fit_again(struct world *world, const struct site *site,
                                const struct choice *choice);

/* The cheapest node of the heaviest pool that holds one such pod, or NULL. */
const struct backing *fit_new(struct world *world, const struct group *group,
                              const struct choice *choice, struct arena *arena);

/* An empty planned site, charged to its pool. */
struct site *planned_site_new(struct world *world, const struct backing *backing);

/* The options that suit all of a planned site's pods, whatever their size. */
uint64_t *planned_site_options(const struct site *site, struct arena *arena);

/* Narrows a planned site to `choice`, and moves it, and its charge, to `backing`. */
void planned_site_adopt(struct world *world, struct site *site, const struct choice *choice,
                        const struct backing *backing);

/* Gives a planned site the best backing that holds the pods that it has. */
void planned_site_settle(struct world *world, struct site *site);

/* Counts a pod in or out of the topology counts at `site`, which may be a way's stand-in. */
void fit_count(const struct group *group, const struct site *site, int32_t change);

/* Puts a pod on a site that it fits; and takes the site's latest guest back. */
void fit_place(struct world *world, struct site *site, struct guest guest);
void fit_take_back(struct world *world, struct site *site);
