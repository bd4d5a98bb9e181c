/* Values are texts, and "7" and "07" are different texts for one integer. So a complement always
 * allows something, however many values it leaves out, unless its bounds cross. */
#include "model/requirement.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/vec.h"

enum {
    SHORT_LIST = 16, /* up to here, comparing addresses beats a search by text */
    VALUES_DESCRIBED = 5,
};

static uint32_t sort_unique(const struct atom **items, size_t count)
{
    uint32_t kept = 0;

    sort_array((void *)items, count, sizeof(const struct atom *), atom_compare_indirect);
    for (size_t i = 0; i < count; i++)
        if (!kept || items[kept - 1] != items[i])
            items[kept++] = items[i];
    return kept;
}

struct requirement requirement_in(struct arena *arena, const struct atom *key,
                                  const struct atom *const *values, size_t count)
{
    const struct atom **items = arena_copy(arena, values, count, sizeof(const struct atom *));

    return (struct requirement){.key = key, .items = items, .count = sort_unique(items, count)};
}

static bool lists(const struct requirement *requirement, const struct atom *value)
{
    if (requirement->count > SHORT_LIST)
        return bsearch(&value, requirement->items, requirement->count, sizeof(const struct atom *),
                       atom_compare_indirect) != NULL;
    for (uint32_t i = 0; i < requirement->count; i++)
        if (requirement->items[i] == value)
            return true;
    return false;
}

static bool within_bounds(const struct requirement *requirement, const struct atom *value)
{
    int64_t number = 0;

    return !requirement->bounded || (text_to_int(value->text, &number) &&
                                     number >= requirement->min && number <= requirement->max);
}

static int64_t lowest(const struct requirement *requirement)
{
    return requirement->bounded ? requirement->min : INT64_MIN;
}

static int64_t highest(const struct requirement *requirement)
{
    return requirement->bounded ? requirement->max : INT64_MAX;
}

bool requirement_allows(const struct requirement *requirement, const struct atom *value)
{
    if (!value)
        return requirement->may_be_absent;
    return lists(requirement, value) != requirement->complement &&
           within_bounds(requirement, value);
}

static bool allows_a_value(const struct requirement *requirement)
{
    return requirement->complement ? lowest(requirement) <= highest(requirement)
                                   : requirement->count > 0;
}

bool requirement_is_empty(const struct requirement *requirement)
{
    return !requirement->may_be_absent && !allows_a_value(requirement);
}

/* Of two requirements that are not both complements, the one with the fewest values to try. */
static const struct requirement *narrower(const struct requirement *a, const struct requirement *b)
{
    return b->complement || (!a->complement && a->count <= b->count) ? a : b;
}

static void intersect_lists(struct arena *arena, const struct requirement *a,
                            const struct requirement *b, struct requirement *out)
{
    const struct requirement *few = narrower(a, b);
    const struct atom **items = ARENA_ARRAY(arena, const struct atom *, few->count);

    VEC_EACH(value, few)
        if (requirement_allows(few == a ? b : a, *value))
            items[out->count++] = *value;
    out->items = items;
}

static void intersect_complements(struct arena *arena, const struct requirement *a,
                                  const struct requirement *b, struct requirement *out)
{
    int64_t min = MAX(lowest(a), lowest(b));
    int64_t max = MIN(highest(a), highest(b));

    if (min > max)
        return;
    out->complement = true;
    if (a->bounded || b->bounded) {
        out->bounded = true;
        out->min = min;
        out->max = max;
    }

    const struct atom **items = ARENA_ARRAY(arena, const struct atom *, a->count + b->count);
    const struct requirement *sides[] = {a, b};
    size_t count = 0;

    for (size_t i = 0; i < LENGTH(sides); i++)
        VEC_EACH(value, sides[i])
            if (within_bounds(out, *value))
                items[count++] = *value;
    out->items = items;
    out->count = sort_unique(items, count);
}

struct requirement requirement_intersect(struct arena *arena, const struct requirement *a,
                                         const struct requirement *b)
{
    struct requirement both = {
        .key = a->key,
        .min_values = MAX(a->min_values, b->min_values),
        .may_be_absent = a->may_be_absent && b->may_be_absent,
    };

    if (a->complement && b->complement)
        intersect_complements(arena, a, b, &both);
    else
        intersect_lists(arena, a, b, &both);
    return both;
}

static bool allows_any_listed(const struct requirement *requirement, const struct requirement *list)
{
    VEC_EACH(value, list)
        if (requirement_allows(requirement, *value))
            return true;
    return false;
}

bool requirement_overlaps(const struct requirement *a, const struct requirement *b)
{
    if (a->may_be_absent && b->may_be_absent)
        return true;
    if (a->complement && b->complement)
        return MAX(lowest(a), lowest(b)) <= MIN(highest(a), highest(b));
    return narrower(a, b) == a ? allows_any_listed(b, a) : allows_any_listed(a, b);
}

bool requirement_implies(const struct requirement *a, const struct requirement *b)
{
    if (a->may_be_absent && !b->may_be_absent)
        return false;
    if (!allows_a_value(a))
        return true;
    if (a->complement)
        return b->complement && (a->bounded || !b->bounded) && lowest(a) >= lowest(b) &&
               highest(a) <= highest(b) && !allows_any_listed(a, b);
    VEC_EACH(value, a)
        if (!requirement_allows(b, *value))
            return false;
    return true;
}

static void describe_values(struct buf *out, const char *verb,
                            const struct requirement *requirement)
{
    buf_printf(out, " %s [", verb);
    for (uint32_t i = 0; i < MIN(requirement->count, VALUES_DESCRIBED); i++)
        buf_printf(out, "%s%s", i ? ", " : "", requirement->items[i]->text);
    if (requirement->count > VALUES_DESCRIBED)
        buf_printf(out, " and %" PRIu32 " more", requirement->count - VALUES_DESCRIBED);
    buf_add_char(out, ']');
}

static void describe_complement(struct buf *out, const struct requirement *requirement)
{
    const char *joint = "";

    if (lowest(requirement) > INT64_MIN) {
        buf_printf(out, " > %" PRId64, requirement->min - 1);
        joint = " and";
    }
    if (highest(requirement) < INT64_MAX) {
        buf_printf(out, "%s < %" PRId64, joint, requirement->max + 1);
        joint = " and";
    }
    if (!*joint && !requirement->may_be_absent) {
        buf_add_text(out, requirement->bounded ? " is an integer" : " exists");
        joint = " and";
    }
    if (requirement->count) {
        buf_add_text(out, joint);
        describe_values(out, "not in", requirement);
    } else if (!*joint) {
        buf_add_text(out, " is anything");
    }
}

void requirement_describe(struct buf *out, const struct requirement *requirement)
{
    buf_add_text(out, requirement->key->text);
    if (!allows_a_value(requirement)) {
        buf_add_text(out, requirement->may_be_absent ? " is absent" : " has no possible value");
    } else if (requirement->complement) {
        describe_complement(out, requirement);
    } else {
        describe_values(out, "in", requirement);
        if (requirement->may_be_absent)
            buf_add_text(out, " or absent");
    }
}

static int by_key(const void *a, const void *b)
{
    return atom_compare(((const struct requirement *)a)->key, ((const struct requirement *)b)->key);
}

/* Leaves the intersection in the first item. Going by pairs keeps a long run of NotIn from
 * copying an ever longer list. */
static void intersect_run(struct arena *arena, struct requirement *items, size_t count)
{
    for (size_t step = 1; step < count; step *= 2)
        for (size_t i = 0; i + step < count; i += 2 * step)
            items[i] = requirement_intersect(arena, &items[i], &items[i + step]);
}

struct requirements requirements_make(struct arena *arena, const struct requirement *items,
                                      size_t count)
{
    struct requirement *sorted = arena_copy(arena, items, count, sizeof(*items));
    uint32_t kept = 0;

    sort_array(sorted, count, sizeof(*sorted), by_key);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && sorted[end].key == sorted[start].key)
            end++;
        intersect_run(arena, &sorted[start], end - start);
        sorted[kept++] = sorted[start];
    }
    return (struct requirements){sorted, kept};
}

struct requirements requirements_intersect(struct arena *arena, struct requirements a,
                                           struct requirements b)
{
    struct requirement *items = ARENA_ARRAY(arena, struct requirement, a.count + b.count);
    uint32_t count = 0;
    uint32_t j = 0;

    VEC_EACH(left, &a) {
        while (j < b.count && by_key(&b.items[j], left) < 0)
            items[count++] = b.items[j++];
        if (j < b.count && b.items[j].key == left->key)
            items[count++] = requirement_intersect(arena, left, &b.items[j++]);
        else
            items[count++] = *left;
    }
    while (j < b.count)
        items[count++] = b.items[j++];
    return (struct requirements){items, count};
}

const struct requirement *requirements_find(struct requirements requirements,
                                            const struct atom *key)
{
    if (requirements.count > SHORT_LIST)
        return bsearch(&(struct requirement){.key = key}, requirements.items, requirements.count,
                       sizeof(struct requirement), by_key);
    VEC_EACH(requirement, &requirements)
        if (requirement->key == key)
            return requirement;
    return NULL;
}

const struct requirement *requirements_unmet(struct requirements requirements,
                                             const struct labels *labels)
{
    VEC_EACH(requirement, &requirements)
        if (!requirement_allows(requirement, labels_get(labels, requirement->key)))
            return requirement;
    return NULL;
}

bool selector_matches(const struct selector *selector, const struct labels *labels)
{
    return selector->present && !requirements_unmet(selector->requirements, labels);
}
