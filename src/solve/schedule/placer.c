#include "solve/schedule/placer.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "solve/schedule/guide.h"
#include "solve/schedule/nominations.h"
#include "solve/schedule/preemption.h"
#include "solve/schedule/score.h"

/* The bounds of percentageOfNodesToScore. */
enum {
    FEWEST_SCORED = 100,
    LEAST_PERCENTAGE = 5,
    MOST_PERCENTAGE = 50,
    NODES_PER_PERCENT = 125,
};

struct placer {
    uint64_t seed;
    struct picture *picture;
    struct nominations nominations;
    struct services *services;
    struct volume_filters *volumes;
    struct scorer *scorer;
    struct guide *guide; /* NULL without the autoscaler */
    uint32_t start;      /* where in the nodes' order the next search begins */
};

struct decision {
    struct attempt attempt;
    struct filters *filters;
    const struct node_advice **advice; /* by slot; NULL unless the request is advised */
    struct diagnosis diagnosis;
    struct rng rng;
    bool awaits_node;
};

uint32_t placer_kinds(const struct placer_options *options)
{
    return KIND_BIT(KIND_POD) | KIND_BIT(KIND_NODE) | KIND_BIT(KIND_NAMESPACE) |
           KIND_BIT(KIND_DISRUPTION_BUDGET) | SCORER_KINDS | VOLUME_FILTER_KINDS |
           (options->with_autoscaler ? GUIDE_KINDS : 0);
}

static bool is_resident(const struct pod *pod)
{
    return pod && pod->node_name && !pod_is_terminal(pod);
}

static void observe_pod(struct placer *placer, const struct pod *before, const struct pod *after)
{
    if (is_resident(before))
        picture_remove_pod(placer->picture, before->node_name->text, before);
    nominations_update(&placer->nominations, before, after);
    if (is_resident(after))
        picture_add_pod(placer->picture, after->node_name->text, after);
}

static void observe(void *context, enum kind kind, const void *before, const void *after)
{
    struct placer *placer = context;
    const struct object *either = after ? after : before;

    if (kind == KIND_POD)
        observe_pod(placer, before, after);
    else if (kind == KIND_NODE)
        picture_set_node(placer->picture, either->name, after);
    else if (kind == KIND_NAMESPACE)
        picture_set_namespace(placer->picture, either->name, after);
}

struct placer *placer_new(struct state *state, const struct placer_options *options)
{
    static const enum kind pictured[] = {KIND_NAMESPACE, KIND_NODE, KIND_POD};
    struct placer *placer = NEW(struct placer);

    placer->seed = options->seed;
    placer->picture = picture_new(state);
    placer->nominations = (struct nominations){placer->picture, options->profiles};
    for (size_t i = 0; i < LENGTH(pictured); i++)
        STATE_EACH(struct object, object, state, pictured[i])
            observe(placer, pictured[i], NULL, object);
    state_observe(state, observe, placer);

    placer->services = services_new(state);
    placer->volumes = volume_filters_new(placer->picture);
    placer->scorer = scorer_new(placer->picture, placer->services);
    if (options->with_autoscaler)
        placer->guide = guide_new(placer->picture);
    return placer;
}

void placer_free(struct placer *placer)
{
    if (!placer)
        return;
    state_forget(placer->picture->state, placer);
    if (placer->guide)
        guide_free(placer->guide);
    scorer_free(placer->scorer);
    volume_filters_free(placer->volumes);
    services_free(placer->services);
    nominations_done(&placer->nominations);
    picture_free(placer->picture);
    free(placer);
}

void placer_nominate(struct placer *placer, const struct pod *pod, const char *node_name)
{
    nominations_override(&placer->nominations, pod, node_name);
}

void placer_reserve(struct placer *placer, const struct pod *pod, const char *node_name)
{
    nominations_reserve(&placer->nominations, pod, node_name);
}

void placer_release(struct placer *placer, const struct pod *pod)
{
    nominations_reserve(&placer->nominations, pod, NULL);
}

static const struct node_advice **advice_by_slot(const struct picture *picture,
                                                 const struct placement_request *request,
                                                 struct arena *arena)
{
    const struct node_advice **by_slot =
        ARENA_ARRAY(arena, const struct node_advice *, picture->slot_count);

    for (uint32_t i = 0; i < request->advice_count; i++) {
        const struct node_info *info = picture_find(picture, request->advice[i].node_name);

        if (info)
            by_slot[info->site.index] = &request->advice[i];
    }
    return by_slot;
}

static struct decision *decision_new(struct placer *placer, const struct placement_request *request,
                                     struct arena *arena)
{
    struct decision *decision = ARENA_NEW(arena, struct decision);
    const struct object *meta = &request->pod->meta;

    picture_begin(placer->picture);
    decision->attempt =
        (struct attempt){placer->picture, request->pod, request->profile, request->now_ms, arena};
    decision->diagnosis.arena = arena;
    decision->rng.state =
        hash_mix(hash_mix(placer->seed, hash_text(meta->uid)), hash_text(meta->name));
    decision->awaits_node = placer->guide && !guide_advise(placer->guide, &decision->attempt);
    decision->filters = filters_new(&decision->attempt, placer->services, placer->volumes);
    if (request->advised)
        decision->advice = advice_by_slot(placer->picture, request, arena);
    return decision;
}

static bool accepts(struct decision *decision, uint32_t slot, struct diagnosis *diagnosis)
{
    if (filters_check(decision->filters, slot, diagnosis) != OUTCOME_FITS)
        return false;
    if (!decision->advice)
        return true;

    const struct node_advice *advice = decision->advice[slot];

    if (advice && !advice->refusal)
        return true;
    diagnosis_add(diagnosis, advice ? advice->refusal : "node(s) were not accepted by an extender",
                  1);
    return false;
}

/* The node that is taken without a search: the planned one, or the nominated one. */
static const struct node_info *find_favourite(const struct placer *placer,
                                              struct decision *decision)
{
    const struct node_info *favourites[] = {
        decision->attempt.guidance.first,
        nominations_node(&placer->nominations, decision->attempt.pod),
    };

    for (size_t i = 0; i < LENGTH(favourites); i++)
        if (favourites[i] && accepts(decision, favourites[i]->site.index, NULL))
            return favourites[i];
    return NULL;
}

static uint32_t nodes_to_score(const struct profile *profile, uint32_t node_count)
{
    int64_t percentage = profile->percentage_to_score;

    if (!percentage)
        percentage =
            MAX(LEAST_PERCENTAGE, MOST_PERCENTAGE - (int64_t)node_count / NODES_PER_PERCENT);
    return (uint32_t)MAX(FEWEST_SCORED, node_count * percentage / 100);
}

/* Goes round the nodes, from where the last search stopped, until it has enough. */
static struct feasible search(struct placer *placer, struct decision *decision)
{
    const struct attempt *attempt = &decision->attempt;
    const struct guidance *guidance = &attempt->guidance;
    uint32_t count = 0;
    const uint32_t *slots = filters_slots(decision->filters, &count, &decision->diagnosis);
    uint32_t enough = decision->advice ? count : nodes_to_score(attempt->profile, count);
    struct feasible found = {ARENA_ARRAY(attempt->arena, uint32_t, enough)};
    VEC(uint32_t) shunned = {0};
    uint32_t at = count ? placer->start % count : 0;
    uint32_t tried = 0;

    for (; tried < count && found.count < enough; tried++, at = at + 1 < count ? at + 1 : 0) {
        uint32_t slot = slots[at];

        if (!accepts(decision, slot, &decision->diagnosis))
            continue;
        if (guidance->shuns && guidance->shuns(guidance->context, attempt->picture->slots[slot]))
            vec_push_in(attempt->arena, &shunned, slot);
        else
            found.items[found.count++] = slot;
    }
    if (tried)
        placer->start = (placer->start + tried) % placer->picture->node_count;
    return found.count ? found : (struct feasible){shunned.items, shunned.count};
}

static const struct node_info *choose(const struct placer *placer, struct decision *decision,
                                      struct feasible feasible)
{
    int64_t *totals = ARENA_ARRAY(decision->attempt.arena, int64_t, feasible.count);
    int64_t best = INT64_MIN;
    uint32_t ties = 0;

    if (feasible.count > 1)
        scorer_score(placer->scorer, &decision->attempt, feasible, totals);
    for (uint32_t i = 0; i < feasible.count; i++) {
        uint32_t slot = feasible.items[i];
        int64_t total =
            decision->advice ? add_saturating(totals[i], decision->advice[slot]->score) : totals[i];

        if (total > best) {
            best = total;
            ties = 0;
        }
        if (total == best)
            feasible.items[ties++] = slot;
    }
    return ties ? placer->picture->slots[feasible.items[rng_below(&decision->rng, ties)]] : NULL;
}

struct texts placer_feasible(struct placer *placer, const struct placement_request *request,
                             struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct decision *decision = decision_new(placer, request, &scratch);
    VEC(const char *) names = {0};

    if (filters_outright(decision->filters, &decision->diagnosis.plugins).reason)
        return (struct texts){0};

    /* The others are offered too, in case an extender refuses the favourite. */
    const struct node_info *favourite = find_favourite(placer, decision);
    struct feasible feasible = search(placer, decision);

    if (favourite)
        vec_push_in(arena, &names, arena_strdup(arena, favourite->name));
    VEC_EACH(slot, &feasible)
        if (placer->picture->slots[*slot] != favourite)
            vec_push_in(arena, &names, arena_strdup(arena, placer->picture->slots[*slot]->name));
    return (struct texts){names.items, names.count};
}

static struct placement place(struct placer *placer, struct decision *decision, struct arena *arena)
{
    uint32_t node_count = placer->picture->node_count;
    uint32_t plugins = 0;
    const char *outright = filters_outright(decision->filters, &plugins).reason;

    if (!node_count)
        return (struct placement){.message = "no nodes available to schedule pods"};
    if (outright)
        return (struct placement){.message = diagnosis_outright(outright, node_count, arena),
                                  .rejected_by = plugins};

    const struct node_info *chosen = find_favourite(placer, decision);

    if (!chosen)
        chosen = choose(placer, decision, search(placer, decision));
    if (chosen)
        return (struct placement){arena_strdup(arena, chosen->name)};
    return (struct placement){.message = diagnosis_message(&decision->diagnosis, node_count, arena),
                              .rejected_by = decision->diagnosis.plugins};
}

struct placement placer_place(struct placer *placer, const struct placement_request *request,
                              struct arena *arena)
{
    SCOPED_ARENA(scratch);
    struct decision *decision = decision_new(placer, request, &scratch);
    struct placement placement = place(placer, decision, arena);

    if (!placement.node_name && placer->guide) {
        /* One message throughout spares a write for each pod whenever a node joins. */
        if (decision->awaits_node)
            placement.message = "the node that is planned for this pod is still starting";
        placement.awaits_node = decision->awaits_node;
        placement.retry_after_ms = guide_retry_after_ms(placer->guide);
    }
    return placement;
}

struct preemptions placer_preemptions(struct placer *placer,
                                      const struct placement_request *request, struct arena *arena,
                                      const char **why_not)
{
    SCOPED_ARENA(scratch);
    struct decision *decision = decision_new(placer, request, &scratch);
    struct preemption_request search = {
        .attempt = &decision->attempt,
        .filters = decision->filters,
        .nominated = nominations_node(&placer->nominations, request->pod),
        .advice = decision->advice,
        .rng = &decision->rng,
    };

    return preemptions_find(&search, arena, why_not);
}
