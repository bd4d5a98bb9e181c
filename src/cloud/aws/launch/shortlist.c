#include "cloud/aws/launch/shortlist.h"

#include <math.h>

#include "base/text.h"
#include "model/names.h"

const char *choice_text(const struct choice *choice, const char *key)
{
    const char *value = labels_get_text(choice->offering->labels, key);

    return value ? value : "";
}

static bool is_bought_as(const struct choice *choice, const char *capacity_type)
{
    return text_equal(choice_text(choice, LABEL_CAPACITY_TYPE), capacity_type);
}

static bool is_dedicated(const struct choice *choice)
{
    return text_equal(choice_text(choice, LABEL_EC2_TENANCY), "dedicated");
}

/* Adds to a set of pointers. Returns whether it was new. */
static bool add_new(struct map *set, const void *pointer)
{
    uint32_t before = map_count(set);

    map_entry_for(set, (const void *)&pointer, sizeof(pointer));
    return map_count(set) > before;
}

/* Adds to `types` the first that give the requirement's key enough values; returns how many values
 * that is. A key that is not a type's label has none. */
static uint32_t cover(struct map *types, struct choices choices,
                      const struct requirement *requirement)
{
    CLEANUP(map_done) struct map values = {0};

    VEC_EACH(choice, &choices) {
        const struct atom *value = labels_get(choice->type->labels, requirement->key);

        if (map_count(&values) >= requirement->min_values)
            break;
        if (value && add_new(&values, value) && map_count(types) < FLEET_MOST_TYPES)
            map_entry_for(types, (const void *)&choice->type, sizeof(void *))->value = types;
    }
    return map_count(&values);
}

static bool check_min_values(struct choices choices, struct requirements requirements,
                             struct error *err)
{
    CLEANUP(map_done) struct map types = {0};

    VEC_EACH(requirement, &requirements) {
        uint32_t values = cover(&types, choices, requirement);

        if (values && values < requirement->min_values)
            return error_set(err, ERROR_NO_CAPACITY,
                             "minValues asks for %u values of %s, and only %u are available",
                             requirement->min_values, requirement->key->text, values);
    }
    return true;
}

/* Those like the best. Spot that costs more than the claim could pay on demand is no bargain. */
static struct choices first_rank(struct arena *arena, struct choices choices)
{
    struct choices rank = {0};
    double on_demand = INFINITY;
    bool shared = false;

    VEC_EACH(choice, &choices) {
        shared |= !is_dedicated(choice);
        if (is_bought_as(choice, CAPACITY_ON_DEMAND))
            on_demand = fmin(on_demand, choice->offering->price);
    }
    VEC_EACH(choice, &choices) {
        if ((shared && is_dedicated(choice)) ||
            (is_bought_as(choice, CAPACITY_SPOT) && choice->offering->price > on_demand))
            continue;
        if (!rank.count || is_bought_as(choice, choice_text(rank.items, LABEL_CAPACITY_TYPE)))
            vec_push_in(arena, &rank, *choice);
    }

    /* All that is shared may be spot that costs more than dedicated on demand. */
    if (!rank.count)
        vec_push_in(arena, &rank, choices.items[0]);
    return rank;
}

/* Left to EC2, the partition would not be known in time for the claim's labels. */
static struct choices in_one_partition(struct arena *arena, struct choices choices, uint32_t turn)
{
    struct map *seen = map_new_in(arena);
    VEC(const char *) partitions = {0};
    struct choices kept = {0};

    VEC_EACH(choice, &choices)
        if (!map_put(seen, choice_text(choice, LABEL_EC2_PARTITION), seen))
            vec_push_in(arena, &partitions, choice_text(choice, LABEL_EC2_PARTITION));
    if (partitions.count < 2)
        return choices;
    VEC_EACH(choice, &choices)
        if (text_equal(choice_text(choice, LABEL_EC2_PARTITION),
                       partitions.items[turn % partitions.count]))
            vec_push_in(arena, &kept, *choice);
    return kept;
}

bool shortlist(struct arena *arena, struct choices choices, struct requirements requirements,
               struct leaning leaning, struct choices *out, struct error *err)
{
    choices = in_one_partition(arena, choices, leaning.turn);
    if (is_bought_as(choices.items, CAPACITY_RESERVED)) {
        *out = (struct choices){choices.items, 1};
        return true;
    }
    if (!check_min_values(choices, requirements, err))
        return false;

    struct choices rank = first_rank(arena, choices);
    bool tight = !leaning.wide && is_bought_as(rank.items, CAPACITY_SPOT);
    double dearest = tight ? rank.items->offering->price * SPOT_PRICE_REACH : INFINITY;
    struct map *types = map_new_in(arena); /* with a value if a minValues needs it */
    struct map *places = map_new_in(arena);
    struct choices listed = {0};

    VEC_EACH(requirement, &requirements)
        cover(types, rank, requirement);
    VEC_EACH(choice, &rank) {
        const void *type = (const void *)&choice->type;
        const void *place[] = {choice->type, choice_label(choice, KNOWN(LABEL_ZONE))};

        if (choice->offering->price > dearest && !map_get_bytes(types, type, sizeof(void *)))
            continue;
        if (add_new(types, choice->type) && map_count(types) > FLEET_MOST_TYPES) {
            map_remove_bytes(types, type, sizeof(void *));
            continue;
        }

        struct map_entry *entry = map_entry_for(places, (const void *)place, sizeof(place));

        if (!entry->value)
            vec_push_in(arena, &listed, *choice);
        entry->value = places;
    }
    *out = listed;
    return true;
}
