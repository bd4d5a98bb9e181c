#include "solve/schedule/preemption.h"

#include "solve/schedule/victims.h"

/* What a preemption costs, by falling importance. */
struct harm {
    int64_t items[5];
};

static bool might_help(const struct preemption_request *request, uint32_t slot)
{
    const struct node_advice *advice = request->advice ? request->advice[slot] : NULL;

    if (advice && advice->refusal && advice->unresolvable)
        return false;
    return filters_check(request->filters, slot, NULL) != OUTCOME_UNRESOLVABLE;
}

static bool has_dying_victim(const struct node_info *info, const struct pod *preemptor)
{
    VEC_EACH(resident, &info->pods) {
        const struct pod *pod = resident->pod;

        if (pod->meta.deleted_ms && pod->preempted &&
            pod->class->priority < preemptor->class->priority)
            return true;
    }
    return false;
}

static const char *why_ineligible(const struct preemption_request *request, bool hopeless)
{
    const struct pod *pod = request->attempt->pod;
    const struct node_info *nominated = request->nominated;

    if (pod->never_preempts)
        return PREEMPTION_INELIGIBLE " due to preemptionPolicy=Never.";
    if (nominated && !hopeless && has_dying_victim(nominated, pod) &&
        might_help(request, nominated->site.index))
        return PREEMPTION_INELIGIBLE " due to a terminating pod on the nominated node.";
    return NULL;
}

static struct feasible find_potential(const struct preemption_request *request)
{
    uint32_t count = 0;
    const uint32_t *slots = filters_slots(request->filters, &count, NULL);
    struct feasible potential = {ARENA_ARRAY(request->attempt->arena, uint32_t, count)};

    for (uint32_t i = 0; i < count; i++)
        if (might_help(request, slots[i]))
            potential.items[potential.count++] = slots[i];
    return potential;
}

/* It stops once it has enough, of which one keeps to every budget. */
static struct preemptions collect(const struct preemption_request *request,
                                  struct feasible potential, struct diagnosis *diagnosis,
                                  struct arena *arena)
{
    const struct attempt *attempt = request->attempt;
    struct victim_search *search = victim_search_new(attempt, request->filters);
    int64_t share = (int64_t)potential.count * attempt->profile->min_candidates_percentage / 100;
    int64_t enough = MAX(MAX(share, attempt->profile->min_candidates), 1);
    uint64_t offset = rng_below(request->rng, potential.count);
    struct preemptions found = {0};
    uint32_t violating = 0;

    for (uint32_t i = 0; i < potential.count && (found.count < enough || found.count == violating);
         i++) {
        uint32_t slot = potential.items[(offset + i) % potential.count];
        struct preemption preemption = {0};

        if (!victims_find(search, attempt->picture->slots[slot], diagnosis, arena, &preemption) ||
            (preemption.budget_violations && violating == enough))
            continue;
        violating += preemption.budget_violations > 0;
        vec_push_in(arena, &found, preemption);
    }
    return found;
}

struct preemptions preemptions_find(const struct preemption_request *request, struct arena *arena,
                                    const char **why_not)
{
    uint32_t node_count = request->attempt->picture->node_count;
    struct diagnosis diagnosis = {request->attempt->arena};
    bool hopeless = filters_outright(request->filters, &diagnosis.plugins).reason != NULL;

    *why_not = why_ineligible(request, hopeless);
    if (*why_not)
        return (struct preemptions){0};

    struct feasible potential = hopeless ? (struct feasible){0} : find_potential(request);
    struct preemptions found = collect(request, potential, &diagnosis, arena);

    diagnosis_add(&diagnosis, "Preemption is not helpful for scheduling",
                  node_count - potential.count);
    if (!found.count)
        *why_not = diagnosis_message(&diagnosis, node_count, arena);
    return found;
}

/* An extender may have changed the victims, so their order is not relied on. */
static struct harm harm_of(const struct preemption *preemption)
{
    int64_t top_priority = INT64_MIN;
    int64_t top_started_ms = INT64_MAX;
    int64_t sum = 0;

    VEC_EACH(victim, &preemption->victims) {
        int64_t priority = (*victim)->class->priority;
        int64_t started_ms = victim_started_ms(*victim);

        if (priority > top_priority || (priority == top_priority && started_ms < top_started_ms)) {
            top_priority = priority;
            top_started_ms = started_ms;
        }
        /* Counted from the lowest priority, so that one more victim never lessens the sum. */
        sum += priority - INT32_MIN;
    }
    return (struct harm){{preemption->budget_violations, top_priority, sum,
                          preemption->victims.count, -top_started_ms}};
}

static bool is_less(const struct harm *a, const struct harm *b)
{
    for (size_t i = 0; i < LENGTH(a->items); i++)
        if (a->items[i] != b->items[i])
            return a->items[i] < b->items[i];
    return false;
}

const struct preemption *preemptions_choose(const struct preemptions *preemptions)
{
    const struct preemption *best = NULL;
    struct harm least = {0};

    VEC_EACH(preemption, preemptions) {
        struct harm harm = harm_of(preemption);

        if (!best || is_less(&harm, &least)) {
            best = preemption;
            least = harm;
        }
    }
    return best;
}
