#include "fit/matcher.h"

#include "fit/memo.h"
#include "model/names.h"

#define CROWD 64

/* Adds `key in (the pod's value)`, or `notin`, for each of `keys` that the pod has. */
static void add_label_keys(struct selector *selector, const struct pod *pod, struct atoms keys,
                           bool mismatch, struct arena *arena)
{
    VEC(struct requirement) added = {0};

    VEC_EACH(key, &keys) {
        const struct atom *value = labels_get(pod->meta.labels, *key);

        if (value) {
            vec_push_in(arena, &added, requirement_in(arena, *key, &value, 1));
            vec_last(&added).complement = vec_last(&added).may_be_absent = mismatch;
        }
    }
    if (added.count)
        selector->requirements = requirements_intersect(
            arena, selector->requirements, requirements_make(arena, added.items, added.count));
}

struct clause clause_of_term(const struct pod *pod, const struct pod_term *term,
                             struct arena *arena)
{
    struct clause clause = {term->namespaces, term->namespace_selector, term->selector};

    if (!term->namespaces.count && !term->namespace_selector.present)
        clause.namespaces = (struct atoms){&pod->meta.namespace, 1};
    add_label_keys(&clause.selector, pod, term->match_label_keys, false, arena);
    add_label_keys(&clause.selector, pod, term->mismatch_label_keys, true, arena);
    return clause;
}

struct clause clause_of_spread(const struct pod *pod, const struct spread_constraint *spread,
                               struct arena *arena)
{
    struct clause clause = {{&pod->meta.namespace, 1}, .selector = spread->selector};

    add_label_keys(&clause.selector, pod, spread->match_label_keys, false, arena);
    /* The scheduler counts no pods for an empty selector, unlike in an affinity term. */
    clause.selector.present &= clause.selector.requirements.count > 0;
    return clause;
}

struct clauses clauses_of_required_affinity(const struct pod *pod, struct arena *arena)
{
    struct clauses clauses = {0};

    VEC_EACH(term, &pod->class->pod_terms)
        if (term_is_required_affinity(term))
            vec_push_in(arena, &clauses, clause_of_term(pod, term, arena));
    return clauses;
}

struct matcher_index matcher_index_make(struct arena *arena, namespace_finder *find_namespace,
                                        const void *source)
{
    return (struct matcher_index){
        .arena = arena,
        .find_namespace = find_namespace,
        .source = source,
        .by_content = map_new_in(arena),
        .by_label = map_new_in(arena),
    };
}

static void memo_add_selector(struct buf *key, const struct selector *selector)
{
    memo_add_number(key, selector->present);
    memo_add_requirements(key, selector->requirements);
}

/* Files the matcher under each value of its narrowest `in`, so that matching a pod need not try
 * every matcher. */
static void index_matcher(struct matcher_index *index, struct matcher *matcher)
{
    const struct requirement *best = NULL;
    uint32_t best_load = UINT32_MAX;

    VEC_EACH(requirement, &matcher->clauses.items[0].selector.requirements) {
        if (requirement->complement || requirement->may_be_absent || !requirement->count)
            continue;

        struct label label = {requirement->key, requirement->items[0]};
        const struct matchers *filed = map_get_bytes(index->by_label, &label, sizeof(label));
        uint32_t load = requirement->count + (filed ? filed->count : 0);

        if (load < best_load) {
            best = requirement;
            best_load = load;
        }
    }

    const struct label first = {best ? best->key : NULL, best ? best->items[0] : NULL};
    const struct matchers *shelf =
        best ? map_get_bytes(index->by_label, &first, sizeof(first)) : &index->unindexed;

    index->crowded += shelf && shelf->count >= CROWD;
    if (!best) {
        vec_push_in(index->arena, &index->unindexed, matcher);
        return;
    }
    VEC_EACH(value, best) {
        struct label label = {best->key, *value};
        struct map_entry *entry = map_entry_for(index->by_label, &label, sizeof(label));

        if (!entry->value)
            entry->value = ARENA_NEW(index->arena, struct matchers);
        vec_push_in(index->arena, (struct matchers *)entry->value, matcher);
    }
}

static void hold_atom(struct arena *arena, const struct atom *atom)
{
    shared_retain(atom);
    shared_give(arena, atom);
}

static const struct atom *const *copy_atoms(struct arena *arena, const struct atom *const *items,
                                            uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        hold_atom(arena, items[i]);
    return arena_copy(arena, items, count, sizeof(const struct atom *));
}

static void copy_requirements(struct arena *arena, struct requirements *requirements)
{
    struct requirement *items =
        arena_copy(arena, requirements->items, requirements->count, sizeof(*items));

    for (uint32_t i = 0; i < requirements->count; i++) {
        hold_atom(arena, items[i].key);
        items[i].items = copy_atoms(arena, items[i].items, items[i].count);
    }
    requirements->items = items;
}

static void add_clause(struct matcher_index *index, struct matcher *matcher, struct clause clause)
{
    struct arena *arena = index->arena;

    if (index->copies) {
        clause.namespaces.items =
            copy_atoms(arena, clause.namespaces.items, clause.namespaces.count);
        copy_requirements(arena, &clause.namespace_selector.requirements);
        copy_requirements(arena, &clause.selector.requirements);
    }
    index->selects_namespaces |= clause.namespace_selector.requirements.count > 0;
    vec_push_in(arena, &matcher->clauses, clause);
}

struct matcher *matcher_for(struct matcher_index *index, const struct clause *clauses,
                            uint32_t count)
{
    SCOPED_BUF(key);

    for (const struct clause *clause = clauses; clause < clauses + count; clause++) {
        memo_add_number(&key, clause->namespaces.count);
        VEC_EACH(namespace, &clause->namespaces)
            memo_add_pointer(&key, *namespace);
        memo_add_selector(&key, &clause->namespace_selector);
        memo_add_selector(&key, &clause->selector);
    }

    void **slot = memo_slot(index->by_content, &key);

    if (!*slot) {
        struct matcher *matcher = ARENA_NEW(index->arena, struct matcher);

        matcher->index = index->count++;
        for (uint32_t i = 0; i < count; i++)
            add_clause(index, matcher, clauses[i]);
        index_matcher(index, matcher);
        *slot = matcher;
    }
    return *slot;
}

static bool in_namespaces(const struct matcher_index *index, const struct clause *clause,
                          const struct atom *name)
{
    struct requirement listed = {.items = clause->namespaces.items,
                                 .count = clause->namespaces.count};

    if (requirement_allows(&listed, name))
        return true;
    if (!clause->namespace_selector.present)
        return false;

    const struct object *namespace = index->find_namespace(index->source, name);

    /* The API server gives each namespace its name as a label, which files need not show. */
    VEC_EACH(requirement, &clause->namespace_selector.requirements) {
        const struct atom *value =
            requirement->key == KNOWN(LABEL_NAMESPACE_NAME)
                ? name
                : labels_get(namespace ? namespace->labels : NULL, requirement->key);

        if (!requirement_allows(requirement, value))
            return false;
    }
    return true;
}

bool matcher_selects(const struct matcher_index *index, const struct matcher *matcher,
                     const struct pod *pod)
{
    VEC_EACH(clause, &matcher->clauses)
        if (!selector_matches(&clause->selector, pod->meta.labels) ||
            !in_namespaces(index, clause, pod->meta.namespace))
            return false;
    return true;
}

static void try_matchers(const struct matcher_index *index, const struct matchers *candidates,
                         const struct pod *pod, struct matchers *matched)
{
    for (uint32_t i = 0; candidates && i < candidates->count; i++)
        if (matcher_selects(index, candidates->items[i], pod))
            vec_push(matched, candidates->items[i]);
}

static int compare_matchers(const void *a, const void *b)
{
    return COMPARE((*(struct matcher *const *)a)->index, (*(struct matcher *const *)b)->index);
}

void matchers_selecting(const struct matcher_index *index, const struct pod *pod,
                        struct matchers *matched)
{
    matched->count = 0;
    if (!index->count)
        return;
    try_matchers(index, &index->unindexed, pod, matched);
    VEC_EACH(label, pod->meta.labels)
        try_matchers(index, map_get_bytes(index->by_label, label, sizeof(*label)), pod, matched);
    vec_sort(matched, compare_matchers);
}
