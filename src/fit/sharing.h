/* Pods that share a volume claim. They are drawn together by affinity rules that their manifests
 * do not state, and the volume is attached once to each node that has any of them. */
#pragma once

#include "fit/world.h"

/* `traits`, with the rules that the pod's shared claims imply. */
const struct traits *sharing_traits(struct world *world, const struct traits *traits,
                                    const struct storage_need *storage);

/* Whether the wish is one of those rules. */
bool sharing_made(const struct wish *wish);

/* Counts a pod that is on a real site in or out of those rules' counters. */
void sharing_count_resident(struct world *world, const struct site *site, const struct pod *pod,
                            int32_t change);

const int64_t *sharing_need_at(struct world *world, const struct group *group,
                               const struct site *site);

/* What one more pod of the group takes from the site. It lasts until the next call. */
static inline const int64_t *group_need_at(struct world *world, const struct group *group,
                                           const struct site *site)
{
    return group->need == group->need_alone ? group->need : sharing_need_at(world, group, site);
}
