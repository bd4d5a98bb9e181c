/* The scores that go by a node's taints and labels. Their raw values are kept for each node, and
 * shared by the pods that ask the same. */
#include "fit/memo.h"
#include "solve/schedule/score_plugins.h"

struct ratings {
    const struct pod_class *class;
    const struct profile *profile;
    int32_t *of_slot;
};

typedef void rate_fn(void *ratings, const struct node_info *info);

static const int32_t *ratings_for(const struct attempt *attempt, const struct buf *key,
                                  rate_fn *rate)
{
    struct picture *picture = attempt->picture;
    void **memo = picture_memo(picture, key);

    if (!*memo) {
        struct ratings *ratings = ARENA_NEW(&picture->derived, struct ratings);

        *ratings = (struct ratings){attempt->pod->class, attempt->profile,
                                    picture_array(picture, sizeof(int32_t))};
        picture_keep(picture, attempt->pod);
        picture_follow(picture, rate, ratings);
        *memo = ratings;
    }
    return ((const struct ratings *)*memo)->of_slot;
}

/* Adds `weight` times each rating's percentage of the highest. */
static void add_shares(const struct sheet *sheet, const int32_t *ratings, int64_t weight)
{
    for (uint32_t i = 0; i < sheet->feasible.count; i++)
        sheet->raw[i] = ratings[sheet->feasible.items[i]];

    int64_t max = range_of(sheet->raw, sheet->feasible.count).max;

    for (uint32_t i = 0; max && i < sheet->feasible.count; i++)
        sheet->totals[i] += weight * (TOP_SCORE * sheet->raw[i] / max);
}

uint32_t count_soft_taints(struct taints taints, struct tolerations tolerations)
{
    uint32_t count = 0;

    VEC_EACH(taint, &taints)
        count +=
            taint->effect == EFFECT_PREFER_NO_SCHEDULE && !tolerations_allow(tolerations, taint);
    return count;
}

static void rate_taints(void *context, const struct node_info *info)
{
    struct ratings *ratings = context;

    ratings->of_slot[info->site.index] =
        (int32_t)count_soft_taints(info->node->taints, ratings->class->tolerations);
}

void score_taints(const struct sheet *sheet, bool any_soft)
{
    int64_t weight = sheet_weight(sheet, PLUGIN_TAINT_TOLERATION);
    SCOPED_BUF(key);

    for (uint32_t i = 0, count = sheet->feasible.count; i < count; i++)
        sheet->totals[i] += weight * TOP_SCORE;
    if (!weight || !any_soft)
        return;
    buf_add_text(&key, "score_node taints");
    memo_add_tolerations(&key, sheet->attempt->pod->class->tolerations);
    add_shares(sheet, ratings_for(sheet->attempt, &key, rate_taints), -weight);
}

static int32_t preference_weight(const struct node_preference *preference,
                                 const struct node_info *info)
{
    return site_unmet(&info->site, preference->term) ? 0 : preference->weight;
}

static void rate_affinity(void *context, const struct node_info *info)
{
    struct ratings *ratings = context;
    int32_t sum = 0;

    VEC_EACH(preference, &ratings->class->node_preferences)
        sum += preference_weight(preference, info);
    VEC_EACH(preference, &ratings->profile->added_preferences)
        sum += preference_weight(preference, info);
    ratings->of_slot[info->site.index] = sum;
}

void score_node_affinity(const struct sheet *sheet)
{
    const struct pod_class *class = sheet->attempt->pod->class;
    const struct profile *profile = sheet->attempt->profile;
    int64_t weight = sheet_weight(sheet, PLUGIN_NODE_AFFINITY);
    SCOPED_BUF(key);

    if (!weight || (!class->node_preferences.count && !profile->added_preferences.count))
        return;
    buf_add_text(&key, "score_node affinity");
    memo_add_pointer(&key, profile);
    VEC_EACH(preference, &class->node_preferences) {
        memo_add_number(&key, preference->weight);
        memo_add_requirements(&key, preference->term);
    }
    add_shares(sheet, ratings_for(sheet->attempt, &key, rate_affinity), weight);
}
