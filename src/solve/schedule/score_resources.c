/* The scores that go by how full the pod would leave a node.
 *
 * They depend on no other node, and a binding changes one node. So the last few shapes of pod each
 * keep a row of every node's score, which is worked out again only where the node has changed. */
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "fit/memo.h"
#include "model/names.h"
#include "solve/schedule/score_plugins.h"

enum {
    ROW_COUNT = 32,
    SHAPE_SCALE = 10, /* a shape's scores run to 10 */
};

struct cell {
    uint64_t stamp; /* the slot's changes plus one; 0 if there is no score yet */
    int64_t score;  /* of both plugins, weighted */
};

struct row {
    struct buf key;
    struct cell *cells; /* by slot */
    uint64_t generation;
    uint64_t last_use;
};

struct resource_scores {
    struct picture *picture;
    uint64_t *changes;   /* by slot, as that is quicker to read than the nodes' stamps; derived */
    uint64_t generation; /* of `changes` */
    struct row rows[ROW_COUNT];
    uint64_t uses;
};

/* One resource that a plugin looks at. */
struct gauge {
    const struct load *load;
    int64_t request;
    int64_t weight;
};

struct gauges {
    struct gauge *items;
    uint32_t count;
    uint32_t capacity;
};

struct resource_scores *resource_scores_new(struct picture *picture)
{
    struct resource_scores *scores = NEW(struct resource_scores);

    scores->picture = picture;
    return scores;
}

void resource_scores_free(struct resource_scores *scores)
{
    for (size_t i = 0; scores && i < ROW_COUNT; i++) {
        buf_done(&scores->rows[i].key);
        free(scores->rows[i].cells);
    }
    free(scores);
}

static bool follows_changes(const struct resource_scores *scores)
{
    return scores->changes && scores->generation == scores->picture->generation;
}

void resource_scores_forget(struct resource_scores *scores, const struct node_info *info)
{
    if (follows_changes(scores))
        scores->changes[info->site.index]++;
}

static int64_t padded_amount(struct padded_requests requests, const struct atom *name)
{
    return name == KNOWN(RESOURCE_CPU) ? requests.cpu_milli : requests.memory_bytes;
}

static int64_t resident_amount(const struct pod *pod, const struct atom *name)
{
    return padded_amount(pod->makeup->resident, name);
}

/* CPU, memory and ephemeral storage always count; other resources, if the pod asks for them. */
static struct gauges gauges_for(const struct attempt *attempt, struct resource_weights resources,
                                bool padded)
{
    struct gauges gauges = {0};

    VEC_EACH(resource, &resources) {
        const struct atom *name = resource->name;
        bool compute = name == KNOWN(RESOURCE_CPU) || name == KNOWN(RESOURCE_MEMORY);
        int64_t request = compute && padded ? padded_amount(attempt->pod->makeup->arriving, name)
                                            : resources_get(attempt->pod->class->requests, name);

        if (name == KNOWN(RESOURCE_PODS) ||
            (!request && !compute && name != KNOWN(RESOURCE_STORAGE)))
            continue;

        const struct load *load =
            picture_load(attempt->picture, name, compute && padded ? resident_amount : NULL);

        vec_push_in(attempt->arena, &gauges, (struct gauge){load, request, resource->weight});
    }
    return gauges;
}

/* With the pod there, and no more than the node has. */
static int64_t gauge_used(const struct gauge *gauge, uint32_t slot)
{
    return MIN(add_saturating(gauge->load->requested[slot], gauge->request),
               gauge->load->allocatable[slot]);
}

static int64_t percentage(int64_t part, int64_t whole)
{
    if (part <= INT64_MAX / TOP_SCORE)
        return part * TOP_SCORE / whole;
    return (int64_t)((__int128_t)part * TOP_SCORE / whole);
}

static int64_t shape_at(struct score_shape shape, int64_t utilization)
{
    const struct shape_point *from = NULL;

    VEC_EACH(to, &shape) {
        if (utilization <= to->utilization && !from)
            return (int64_t)to->score * SHAPE_SCALE;
        if (utilization <= to->utilization) {
            int64_t rise = (int64_t)(to->score - from->score) * SHAPE_SCALE;

            return (int64_t)from->score * SHAPE_SCALE +
                   rise * (utilization - from->utilization) / (to->utilization - from->utilization);
        }
        from = to;
    }
    return from ? (int64_t)from->score * SHAPE_SCALE : 0;
}

static int64_t strategy_score(const struct profile *profile, int64_t used, int64_t allocatable)
{
    switch (profile->strategy) {
    case STRATEGY_LEAST_ALLOCATED:
        return percentage(allocatable - used, allocatable);
    case STRATEGY_MOST_ALLOCATED:
        return percentage(used, allocatable);
    case STRATEGY_CAPACITY_RATIO:
        return shape_at(profile->ratio_shape, percentage(used, allocatable));
    }
    return 0;
}

/* The weighted mean over the resources that the node has. RequestedToCapacityRatio leaves out
 * those that score 0, and rounds to the nearest where the others round down. */
static int64_t fit_score(const struct profile *profile, struct gauges gauges, uint32_t slot)
{
    bool ratio = profile->strategy == STRATEGY_CAPACITY_RATIO;
    int64_t sum = 0;
    int64_t weights = 0;

    VEC_EACH(gauge, &gauges) {
        int64_t allocatable = gauge->load->allocatable[slot];

        if (!allocatable)
            continue;

        int64_t score = strategy_score(profile, gauge_used(gauge, slot), allocatable);

        sum += score * gauge->weight;
        weights += score || !ratio ? gauge->weight : 0;
    }
    return weights ? (sum + (ratio ? weights / 2 : 0)) / weights : 0;
}

static double deviation(const double *values, uint32_t count)
{
    double sum = 0;
    double squares = 0;

    if (count <= 2)
        return count == 2 ? fabs(values[0] - values[1]) / 2 : 0;
    for (uint32_t i = 0; i < count; i++)
        sum += values[i];
    for (uint32_t i = 0; i < count; i++)
        squares += (values[i] - sum / count) * (values[i] - sum / count);
    return sqrt(squares / count);
}

/* `fractions` is room for one for each gauge. */
static int64_t balance_score(struct gauges gauges, uint32_t slot, double *fractions)
{
    uint32_t count = 0;

    VEC_EACH(gauge, &gauges)
        if (gauge->load->allocatable[slot])
            fractions[count++] =
                (double)gauge_used(gauge, slot) / (double)gauge->load->allocatable[slot];
    return (int64_t)((1 - deviation(fractions, count)) * TOP_SCORE);
}

static bool requests_any(struct gauges gauges)
{
    VEC_EACH(gauge, &gauges)
        if (gauge->request)
            return true;
    return false;
}

static void memo_add_gauges(struct buf *key, struct gauges gauges)
{
    VEC_EACH(gauge, &gauges) {
        memo_add_pointer(key, gauge->load);
        memo_add_number(key, gauge->request);
    }
    memo_add_pointer(key, NULL);
}

/* The row with this key or, emptied, the one that has gone unused for longest. */
static struct cell *cells_for(struct resource_scores *scores, const struct buf *key)
{
    const struct picture *picture = scores->picture;
    struct row *oldest = scores->rows;

    for (struct row *row = scores->rows; row < scores->rows + ROW_COUNT; row++) {
        if (row->generation == picture->generation && row->key.length == key->length &&
            !memcmp(row->key.data, key->data, key->length)) {
            row->last_use = ++scores->uses;
            return row->cells;
        }
        if (row->last_use < oldest->last_use)
            oldest = row;
    }
    buf_done(&oldest->key);
    free(oldest->cells);
    *oldest = (struct row){.cells = xcalloc(picture->slot_count, sizeof(struct cell)),
                           .generation = picture->generation,
                           .last_use = ++scores->uses};
    buf_add(&oldest->key, key->data, key->length);
    return oldest->cells;
}

void score_resources(const struct sheet *sheet, struct resource_scores *scores)
{
    const struct attempt *attempt = sheet->attempt;
    const struct profile *profile = attempt->profile;
    struct gauges fit = gauges_for(attempt, profile->scored_resources, true);
    struct gauges balance = gauges_for(attempt, profile->balanced_resources, false);
    int64_t fit_weight = sheet_weight(sheet, PLUGIN_NODE_RESOURCES_FIT);
    int64_t balance_weight =
        requests_any(balance) ? sheet_weight(sheet, PLUGIN_BALANCED_ALLOCATION) : 0;
    double *fractions = ARENA_ARRAY(attempt->arena, double, balance.count);
    SCOPED_BUF(key);

    memo_add_pointer(&key, profile);
    memo_add_gauges(&key, fit);
    memo_add_gauges(&key, balance);
    if (!follows_changes(scores)) {
        scores->changes = picture_array(scores->picture, sizeof(uint64_t));
        scores->generation = scores->picture->generation;
    }

    struct cell *cells = cells_for(scores, &key);

    for (uint32_t i = 0; i < sheet->feasible.count; i++) {
        uint32_t slot = sheet->feasible.items[i];
        uint64_t stamp = scores->changes[slot] + 1;

        if (cells[slot].stamp != stamp)
            cells[slot] =
                (struct cell){stamp, fit_weight * fit_score(profile, fit, slot) +
                                         balance_weight * balance_score(balance, slot, fractions)};
        sheet->totals[i] += cells[slot].score;
    }
}
