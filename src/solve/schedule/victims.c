#include "solve/schedule/victims.h"

#include "fit/matcher.h"

#define NO_VICTIMS "No preemption victims found for incoming pod"

struct allowance {
    const struct disruption_budget *budget;
    const struct node_info *info; /* that `left` is for */
    int32_t left;
    struct allowance *next; /* of the same matcher */
};

struct suspect {
    struct resident resident;
    bool guarded; /* its going would break a disruption budget */
    bool doomed;
};

struct victim_search {
    const struct attempt *attempt;
    struct filters *filters;
    VEC(struct suspect) suspects;
    struct matcher_index budgets; /* each one's use is its first allowance; made on first need */
    struct matchers matched;
};

static void search_release(void *search)
{
    vec_done(&((struct victim_search *)search)->matched);
}

struct victim_search *victim_search_new(const struct attempt *attempt, struct filters *filters)
{
    struct victim_search *search = ARENA_NEW(attempt->arena, struct victim_search);

    search->attempt = attempt;
    search->filters = filters;
    arena_defer(attempt->arena, search_release, search);
    return search;
}

/* Unlike an eviction, preemption takes an empty selector to cover no pods. */
static void index_budgets(struct victim_search *search)
{
    struct arena *arena = search->attempt->arena;

    search->budgets = matcher_index_make(arena, NULL, NULL);
    STATE_EACH(struct disruption_budget, budget, search->attempt->picture->state,
               KIND_DISRUPTION_BUDGET) {
        if (!budget->selector.requirements.count)
            continue;

        struct clause clause = {{&budget->meta.namespace, 1}, .selector = budget->selector};
        struct matcher *matcher = matcher_for(&search->budgets, &clause, 1);
        struct allowance *allowance = ARENA_NEW(arena, struct allowance);

        *allowance = (struct allowance){budget, .next = matcher->use};
        matcher->use = allowance;
    }
}

/* Charges the pod to its budgets, which start afresh for each node. */
static bool overdraws_budget(struct victim_search *search, const struct node_info *info,
                             const struct pod *pod)
{
    bool overdrawn = false;

    if (!search->budgets.arena)
        index_budgets(search);
    if (!pod->meta.labels->count)
        return false;
    matchers_selecting(&search->budgets, pod, &search->matched);
    VEC_EACH(matcher, &search->matched) {
        for (struct allowance *allowance = (*matcher)->use; allowance;
             allowance = allowance->next) {
            if (allowance->info != info) {
                allowance->info = info;
                allowance->left = allowance->budget->disruptions_allowed;
            }
            if (!texts_contain(allowance->budget->disrupted_pods, pod->meta.name))
                overdrawn |= allowance->left-- <= 0;
        }
    }
    return overdrawn;
}

/* The most important first. */
int victims_compare(const void *left, const void *right)
{
    const struct pod *a = *(const struct pod *const *)left;
    const struct pod *b = *(const struct pod *const *)right;

    if (a->class->priority != b->class->priority)
        return COMPARE(b->class->priority, a->class->priority);
    if (victim_started_ms(a) != victim_started_ms(b))
        return COMPARE(victim_started_ms(a), victim_started_ms(b));
    return object_compare(&a->meta, &b->meta);
}

static int compare_suspects(const void *left, const void *right)
{
    return victims_compare(&((const struct suspect *)left)->resident.pod,
                           &((const struct suspect *)right)->resident.pod);
}

/* `least_priority` is only a bound, which a fruitless look tightens. */
static bool has_lower_priority(struct node_info *info, int32_t priority)
{
    int32_t least = INT32_MAX;

    if (info->least_priority >= priority)
        return false;
    VEC_EACH(resident, &info->pods) {
        least = MIN(least, resident->pod->class->priority);
        if (least < priority)
            return true;
    }
    info->least_priority = least;
    return false;
}

static void remove_suspects(struct victim_search *search, struct node_info *info)
{
    const struct attempt *attempt = search->attempt;

    search->suspects.count = 0;
    for (uint32_t i = info->pods.count; i-- > 0;) {
        struct resident resident = info->pods.items[i];

        if (resident.pod->class->priority < attempt->pod->class->priority) {
            vec_push_in(attempt->arena, &search->suspects,
                        (struct suspect){resident, .doomed = true});
            picture_try(attempt->picture, info, resident, -1);
        }
    }
}

static void spare_if_possible(struct victim_search *search, struct node_info *info,
                              struct suspect *suspect)
{
    struct picture *picture = search->attempt->picture;

    picture_try(picture, info, suspect->resident, 1);
    suspect->doomed = filters_check(search->filters, info->site.index, NULL) != OUTCOME_FITS;
    if (suspect->doomed)
        picture_try(picture, info, suspect->resident, -1);
}

static void spare_suspects(struct victim_search *search, struct node_info *info)
{
    vec_sort(&search->suspects, compare_suspects);
    VEC_EACH(suspect, &search->suspects)
        suspect->guarded = overdraws_budget(search, info, suspect->resident.pod);
    VEC_EACH(suspect, &search->suspects)
        if (suspect->guarded)
            spare_if_possible(search, info, suspect);
    VEC_EACH(suspect, &search->suspects)
        if (!suspect->guarded)
            spare_if_possible(search, info, suspect);
}

static struct preemption list_victims(const struct victim_search *search,
                                      const struct node_info *info, struct arena *arena)
{
    struct preemption preemption = {arena_strdup(arena, info->name)};

    VEC_EACH(suspect, &search->suspects) {
        if (!suspect->doomed)
            continue;
        object_retain(suspect->resident.pod);
        object_give(arena, suspect->resident.pod);
        vec_push_in(arena, &preemption.victims, suspect->resident.pod);
        preemption.budget_violations += suspect->guarded;
    }
    return preemption;
}

bool victims_find(struct victim_search *search, struct node_info *info, struct diagnosis *diagnosis,
                  struct arena *arena, struct preemption *out)
{
    if (!has_lower_priority(info, search->attempt->pod->class->priority)) {
        diagnosis_add(diagnosis, NO_VICTIMS, 1);
        return false;
    }
    if (filters_lack_room_anyway(search->filters, info->site.index, diagnosis))
        return false;
    remove_suspects(search, info);

    bool fits = filters_check(search->filters, info->site.index, diagnosis) == OUTCOME_FITS;

    if (fits)
        spare_suspects(search, info);
    VEC_EACH(suspect, &search->suspects)
        if (suspect->doomed)
            picture_try(search->attempt->picture, info, suspect->resident, 1);
    if (!fits)
        return false;
    *out = list_victims(search, info, arena);
    /* Only an extender had objected. */
    if (!out->victims.count)
        diagnosis_add(diagnosis, NO_VICTIMS, 1);
    return out->victims.count > 0;
}
