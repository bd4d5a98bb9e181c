#include "solve/schedule/score.h"

#include "base/alloc.h"
#include "solve/schedule/score_plugins.h"

struct scorer {
    const struct services *services;
    struct resource_scores *resources;
    struct image_index *images;
    uint32_t soft_taints; /* on all nodes */
};

static uint32_t soft_taints_of(const struct node *node)
{
    return node ? count_soft_taints(node->taints, (struct tolerations){0}) : 0;
}

static void pod_moved(void *scorer, const struct node_info *info, const struct pod *pod,
                      int32_t change)
{
    (void)pod;
    (void)change;
    resource_scores_forget(((struct scorer *)scorer)->resources, info);
}

static void node_changed(void *context, const struct node_info *info, const struct node *before)
{
    struct scorer *scorer = context;

    scorer->soft_taints += soft_taints_of(info->node);
    scorer->soft_taints -= soft_taints_of(before);
    resource_scores_forget(scorer->resources, info);
    image_index_update(scorer->images, info, before);
}

struct scorer *scorer_new(struct picture *picture, const struct services *services)
{
    struct scorer *scorer = NEW(struct scorer);

    *scorer = (struct scorer){services, resource_scores_new(picture), image_index_new(picture)};
    picture_listen(picture, (struct picture_listener){scorer, pod_moved, node_changed});
    return scorer;
}

void scorer_free(struct scorer *scorer)
{
    if (!scorer)
        return;
    resource_scores_free(scorer->resources);
    image_index_free(scorer->images);
    free(scorer);
}

void scorer_score(struct scorer *scorer, const struct attempt *attempt, struct feasible feasible,
                  int64_t *totals)
{
    if (!feasible.count)
        return;

    struct sheet sheet = {attempt, feasible};

    sheet.totals = totals;
    sheet.raw = ARENA_ARRAY(attempt->arena, int64_t, feasible.count);
    score_taints(&sheet, scorer->soft_taints > 0);
    score_node_affinity(&sheet);
    score_spread(&sheet, scorer->services);
    score_pod_affinity(&sheet);
    score_resources(&sheet, scorer->resources);
    score_images(&sheet, scorer->images);
}
