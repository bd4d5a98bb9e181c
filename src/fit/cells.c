#include "fit/cells.h"

enum {
    MOST_CELLS = 16
};

struct value_list {
    const struct atom **items;
    uint32_t count;
    uint32_t capacity;
};

static void add_named(struct value_list *values, const struct requirement *open,
                      struct requirements selector, struct arena *arena)
{
    const struct requirement *selected = requirements_find(selector, open->key);

    if (selected)
        VEC_EACH(value, selected)
            if (requirement_allows(open, *value))
                vec_push_in(arena, values, *value);
}

static struct requirement named_by_daemons(const struct requirement *open,
                                           const struct daemons *daemons, struct arena *arena)
{
    struct value_list values = {0};

    VEC_EACH(daemon, daemons) {
        add_named(&values, open, daemon->pod->class->node_selector, arena);
        VEC_EACH(term, &daemon->pod->class->node_affinity)
            add_named(&values, open, *term, arena);
    }
    return requirement_in(arena, open->key, values.items, values.count);
}

static void add_part(struct cells *parts, const struct cells *cells, struct requirement part,
                     struct arena *arena)
{
    VEC_EACH(cell, cells)
        vec_push_in(arena, parts,
                    requirements_intersect(arena, *cell, requirements_make(arena, &part, 1)));
}

struct cells cells_divide(struct requirements custom, const struct daemons *daemons,
                          struct arena *arena)
{
    struct cells cells = {0};

    vec_push_in(arena, &cells, (struct requirements){0});
    VEC_EACH(open, &custom) {
        struct requirement named = named_by_daemons(open, daemons, arena);
        struct requirement rest = named;
        struct cells parts = {0};

        if (!named.count || cells.count * (named.count + 1) > MOST_CELLS)
            continue;
        rest.complement = rest.may_be_absent = true;
        rest = requirement_intersect(arena, open, &rest);
        if (!requirement_is_empty(&rest))
            add_part(&parts, &cells, rest, arena);
        VEC_EACH(value, &named)
            add_part(&parts, &cells, requirement_in(arena, open->key, value, 1), arena);
        cells = parts;
    }
    return cells;
}

static bool is_endless(const struct requirement *requirement)
{
    return requirement->complement && !requirement->bounded;
}

/* A requirement that straddles the rest and some named values is sent to the named ones. */
bool cell_admits(const struct requirement *cell, const struct requirement *requirement)
{
    return requirement_implies(cell, requirement) ||
           (requirement_implies(requirement, cell) && !requirement_is_empty(requirement)) ||
           (is_endless(cell) && is_endless(requirement));
}
