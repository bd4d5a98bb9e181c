/* The scores that go by the other pods in a node's topology domains. */
#include <math.h>
#include <string.h>

#include "model/names.h"
#include "solve/schedule/census.h"
#include "solve/schedule/score_plugins.h"

/* The nodes that spreading scores, and their sums so far. The others get 0. */
struct spreading {
    const struct attempt *attempt;
    struct atoms needed_keys;
    uint32_t count;
    const uint32_t *slots;
    const uint32_t *places; /* in the sheet; NULL if all its nodes are here */
    double *sums;
};

static void require_key(struct spreading *spreading, const struct atom *key)
{
    const uint32_t *domain_of = picture_domains(spreading->attempt->picture, key)->of_slot;
    uint32_t kept = 0;

    while (kept < spreading->count && domain_of[spreading->slots[kept]])
        kept++;
    if (kept == spreading->count)
        return;

    uint32_t *slots = ARENA_ARRAY(spreading->attempt->arena, uint32_t, spreading->count);
    uint32_t *places = ARENA_ARRAY(spreading->attempt->arena, uint32_t, spreading->count);

    kept = 0;
    for (uint32_t i = 0; i < spreading->count; i++) {
        slots[kept] = spreading->slots[i];
        places[kept] = spreading->places ? spreading->places[i] : i;
        kept += domain_of[spreading->slots[i]] != 0;
    }
    spreading->count = kept;
    spreading->slots = slots;
    spreading->places = places;
}

static void require_keys(struct spreading *spreading, struct spreads spreads)
{
    VEC(const struct atom *) keys = {0};

    VEC_EACH(spread, &spreads) {
        require_key(spreading, spread->topology_key);
        vec_push_in(spreading->attempt->arena, &keys, spread->topology_key);
    }
    spreading->needed_keys = (struct atoms){keys.items, keys.count};
}

/* Nodes without the label count as one more. */
static uint32_t count_domains(const struct spreading *spreading, const struct domains *domains)
{
    bool *seen = ARENA_ARRAY(spreading->attempt->arena, bool, domains->limit + 1);
    uint32_t count = 0;

    for (uint32_t i = 0; i < spreading->count; i++)
        seen[domains->of_slot[spreading->slots[i]]] = true;
    for (uint32_t domain = 0; domain <= domains->limit; domain++)
        count += seen[domain];
    return count;
}

static void add_spread(const struct spreading *spreading, struct spread_constraint spread)
{
    const struct attempt *attempt = spreading->attempt;
    const struct domains *domains = picture_domains(attempt->picture, spread.topology_key);
    bool by_host = spread.topology_key == KNOWN(LABEL_HOSTNAME);

    /* By hostname each node stands alone, whatever its label's value and the policies say. */
    if (by_host) {
        spread.topology_key = KNOWN(FIELD_NODE_NAME);
        spread.honor_affinity = spread.honor_taints = false;
    }

    const struct census *census =
        census_of_spread(attempt->picture, attempt->pod, &spread,
                         by_host ? (struct atoms){0} : spreading->needed_keys);
    double per_pod = log((by_host ? spreading->count : count_domains(spreading, domains)) + 2.0);
    double slack = spread.max_skew - 1;

    for (uint32_t i = 0; i < spreading->count; i++)
        if (domains->of_slot[spreading->slots[i]])
            spreading->sums[i] += census_at(census, spreading->slots[i]) * per_pod + slack;
}

void score_spread(const struct sheet *sheet, const struct services *services)
{
    const struct attempt *attempt = sheet->attempt;
    int64_t weight = sheet_weight(sheet, PLUGIN_POD_TOPOLOGY_SPREAD);
    struct spreads spreads = weight ? spreads_of(services, attempt, true) : (struct spreads){0};
    struct spreading spreading = {attempt, .count = sheet->feasible.count,
                                  .slots = sheet->feasible.items};

    if (attempt->pod->class->spreads.count || !attempt->profile->system_spreads)
        require_keys(&spreading, spreads);
    if (!spreads.count || !spreading.count)
        return;
    spreading.sums = ARENA_ARRAY(attempt->arena, double, spreading.count);
    VEC_EACH(spread, &spreads)
        add_spread(&spreading, *spread);

    /* No sum is negative, so this rounds to the nearest, without a call for each node. */
    for (uint32_t i = 0; i < spreading.count; i++)
        sheet->raw[i] = (int64_t)(2 * spreading.sums[i] + 1) / 2;

    struct score_range range = range_of(sheet->raw, spreading.count);

    for (uint32_t i = 0; i < spreading.count; i++) {
        int64_t score = TOP_SCORE;

        if (range.max)
            score = TOP_SCORE * (range.max + range.min - sheet->raw[i]) / range.max;
        sheet->totals[spreading.places ? spreading.places[i] : i] += weight * score;
    }
}

/* Returns whether it has added anything. */
static bool add_term(const struct sheet *sheet, const struct census *census, int64_t weight)
{
    if (!weight || !census->total)
        return false;
    for (uint32_t i = 0, count = sheet->feasible.count; i < count; i++)
        sheet->raw[i] += weight * census_at(census, sheet->feasible.items[i]);
    return true;
}

static bool has_preferred_term(const struct pod_class *class)
{
    VEC_EACH(term, &class->pod_terms)
        if (term->weight)
            return true;
    return false;
}

static int64_t carried_weight(const struct carried_term *term, const struct profile *profile)
{
    if (term->anti)
        return -term->weight;
    return term->weight ? term->weight : profile->hard_affinity_weight;
}

void score_pod_affinity(const struct sheet *sheet)
{
    const struct attempt *attempt = sheet->attempt;
    const struct pod *pod = attempt->pod;
    int64_t weight = sheet_weight(sheet, PLUGIN_INTER_POD_AFFINITY);
    bool added = false;

    /* A pod with a preference of its own heeds the others' terms, whatever the profile says. */
    if (!weight ||
        (attempt->profile->ignore_existing_preferences && !has_preferred_term(pod->class)))
        return;

    struct carried_terms carried = census_terms_selecting(attempt->picture, pod, attempt->arena);

    memset(sheet->raw, 0, sheet->feasible.count * sizeof(*sheet->raw));
    VEC_EACH(term, &carried)
        added |= add_term(sheet, term->census, carried_weight(term, attempt->profile));
    VEC_EACH(term, &pod->class->pod_terms)
        if (term->weight)
            added |= add_term(sheet, census_of_term(attempt->picture, pod, term),
                              term->anti ? -term->weight : term->weight);
    if (!added)
        return;

    struct score_range range = range_of(sheet->raw, sheet->feasible.count);
    double width = (double)(range.max - range.min);

    /* Dividing first, in floating point, is what makes 29 of 100 score 28 in kube-scheduler. */
    for (uint32_t i = 0; width > 0 && i < sheet->feasible.count; i++)
        sheet->totals[i] +=
            weight * (int64_t)(TOP_SCORE * ((double)(sheet->raw[i] - range.min) / width));
}
