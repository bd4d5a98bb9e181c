/* The plugins behind scorer_score. Each adds its weighted scores to the sheet's totals, unless its
 * weight is 0 or it has nothing to say of the pod. */
#pragma once

#include "solve/schedule/spreads.h"

#define TOP_SCORE INT64_C(100)

struct sheet {
    const struct attempt *attempt;
    struct feasible feasible; /* not empty */
    int64_t *totals;
    int64_t *raw; /* a plugin's working room, as long as `totals` */
};

static inline int64_t sheet_weight(const struct sheet *sheet, enum plugin plugin)
{
    return sheet->attempt->profile->weights[plugin];
}

struct score_range {
    int64_t min;
    int64_t max;
};

static inline struct score_range range_of(const int64_t *raw, uint32_t count)
{
    struct score_range range = {INT64_MAX, INT64_MIN};

    for (uint32_t i = 0; i < count; i++) {
        range.min = MIN(range.min, raw[i]);
        range.max = MAX(range.max, raw[i]);
    }
    return range;
}

/* score_node.c: TaintToleration and NodeAffinity */

uint32_t count_soft_taints(struct taints taints, struct tolerations tolerations);

/* `any_soft` is whether any node has a PreferNoSchedule taint. */
void score_taints(const struct sheet *sheet, bool any_soft);
void score_node_affinity(const struct sheet *sheet);

/* score_topology.c: PodTopologySpread and InterPodAffinity */

void score_spread(const struct sheet *sheet, const struct services *services);
void score_pod_affinity(const struct sheet *sheet);

/* score_resources.c: NodeResourcesFit and NodeResourcesBalancedAllocation */

struct resource_scores;

struct resource_scores *resource_scores_new(struct picture *picture);
void resource_scores_free(struct resource_scores *scores);

/* For each change to a node or its pods. */
void resource_scores_forget(struct resource_scores *scores, const struct node_info *info);
void score_resources(const struct sheet *sheet, struct resource_scores *scores);

/* score_images.c: ImageLocality */

struct image_index;

struct image_index *image_index_new(const struct picture *picture);
void image_index_free(struct image_index *index);
void image_index_update(struct image_index *index, const struct node_info *info,
                        const struct node *before);
void score_images(const struct sheet *sheet, struct image_index *index);
