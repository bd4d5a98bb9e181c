#include "solve/schedule/filter_topology.h"

#include "fit/counter.h"
#include "fit/matcher.h"

#define SKEW_REASON "node(s) didn't match pod topology spread constraints"

static bool can_open_domain(const struct guidance *guidance, const struct spread_constraint *spread,
                            const struct census *census)
{
    struct atoms values =
        guidance->openable ? guidance->openable(guidance->context, spread) : (struct atoms){0};

    VEC_EACH(value, &values)
        if (!census_has_domain(census, *value))
            return true;
    return false;
}

struct spread_filter spread_filter_make(const struct attempt *attempt,
                                        const struct services *services)
{
    struct spreads spreads = spreads_of(services, attempt, false);
    VEC(const struct atom *) keys = {0};
    struct spread_filter filter = {0};

    VEC_EACH(spread, &spreads)
        vec_push_in(attempt->arena, &keys, spread->topology_key);
    VEC_EACH(spread, &spreads) {
        const struct census *census = census_of_spread(attempt->picture, attempt->pod, spread,
                                                       (struct atoms){keys.items, keys.count});

        vec_push_in(attempt->arena, &filter,
                    (struct spread_rule){
                        .census = census,
                        .max_skew = spread->max_skew,
                        .min_domains = spread->min_domains,
                        .self = census_selects(attempt->picture, census, attempt->pod),
                        .open = can_open_domain(&attempt->guidance, spread, census),
                    });
    }
    return filter;
}

struct rejection spread_filter_check(const struct spread_filter *filter, uint32_t slot)
{
    VEC_EACH(rule, filter) {
        const struct census *census = rule->census;
        int32_t count = census_at(census, slot);

        if (!census->domains->of_slot[slot])
            return (struct rejection){SKEW_REASON " (missing required label)",
                                      .unresolvable = true};

        int32_t floor = skew_floor(rule->open ? 0 : census_least(census),
                                   census_domain_count(census), rule->min_domains);

        if (!skew_allows(count, rule->self, floor, rule->max_skew))
            return (struct rejection){SKEW_REASON};
    }
    return (struct rejection){0};
}

struct affinity_filter affinity_filter_make(const struct attempt *attempt)
{
    struct picture *picture = attempt->picture;
    const struct pod *pod = attempt->pod;
    struct carried_terms carried = census_terms_selecting(picture, pod, attempt->arena);
    struct affinity_filter filter = {0};

    VEC_EACH(term, &pod->class->pod_terms) {
        if (term_is_required_affinity(term))
            vec_push_in(attempt->arena, &filter.wanted,
                        census_of_required_affinity(picture, pod, term->topology_key));
        else if (!term->weight)
            vec_push_in(attempt->arena, &filter.avoided, census_of_term(picture, pod, term));
    }
    VEC_EACH(term, &carried)
        if (term->anti && !term->weight)
            vec_push_in(attempt->arena, &filter.repellers, term->census);
    filter.self = filter.wanted.count && census_selects(picture, filter.wanted.items[0], pod);
    return filter;
}

static bool has_company(const struct affinity_filter *filter, uint32_t slot)
{
    int64_t total = 0;

    VEC_EACH(census, &filter->wanted)
        total += (*census)->total;
    VEC_EACH(census, &filter->wanted)
        if (!(*census)->domains->of_slot[slot] ||
            !affinity_allows(census_at(*census, slot), filter->self, total))
            return false;
    return true;
}

static bool any_at(const struct censuses *censuses, uint32_t slot)
{
    VEC_EACH(census, censuses)
        if (census_at(*census, slot))
            return true;
    return false;
}

struct rejection affinity_filter_check(const struct affinity_filter *filter, uint32_t slot)
{
    if (!has_company(filter, slot))
        return (struct rejection){"node(s) didn't match pod affinity rules", .unresolvable = true};
    if (any_at(&filter->avoided, slot))
        return (struct rejection){"node(s) didn't match pod anti-affinity rules"};
    if (any_at(&filter->repellers, slot))
        return (struct rejection){"node(s) didn't satisfy existing pods anti-affinity rules"};
    return (struct rejection){0};
}
