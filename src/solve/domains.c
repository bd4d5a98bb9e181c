#include "solve/domains.h"

#include "fit/demand.h"
#include "fit/fit.h"

static bool has_spread(const struct demand *demand)
{
    VEC_EACH(check, &demand->checks)
        if (check->kind == CHECK_SPREAD)
            return true;
    return false;
}

void domains_open(struct world *world, struct group *group)
{
    struct demand *least = group_least_demand(world, group);
    SCOPED_ARENA(scratch);

    if (!has_spread(group_demand(world, group, 0)))
        return;
    demand_list_choices(world, least);
    VEC_EACH(check, &group_demand(world, group, 0)->checks) {
        struct counter *counter = check->counter;
        const struct atom *key = label_canonical_key(counter->key);

        if (check->kind != CHECK_SPREAD)
            continue;
        VEC_EACH(choice, &least->choices)
            VEC_EACH(variant,
                     choice_variants(world, *choice, (struct atoms){&key, !counter->by_host}))
                if (fit_new(world, group, *variant, &scratch))
                    counter_open(counter,
                                 counter->by_host ? NULL : vec_last(&(*variant)->pins).value,
                                 world->arena);
    }
}
