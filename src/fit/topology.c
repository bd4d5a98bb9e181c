#include "fit/topology.h"

#include "fit/memo.h"
#include "model/names.h"

/* Selects pods by namespace and labels. */
struct clause {
    struct atoms namespaces;
    struct selector namespace_selector;
    struct selector selector;
};

/* A set of pods: those that all the clauses select. */
struct matcher {
    uint32_t index;
    VEC(struct clause) clauses;
    struct counters counters;  /* that count these pods */
    struct counters repellers; /* that count pods with an anti-affinity for these */
    int64_t affinity_total;
};

struct matchers {
    struct matcher **items;
    uint32_t count;
    uint32_t capacity;
};

void topology_init(struct topology *topology, const struct snapshot *snapshot,
                   bool ignore_preferences, struct arena *arena)
{
    *topology = (struct topology){
        .snapshot = snapshot,
        .arena = arena,
        .ignore_preferences = ignore_preferences,
        .traits = map_new_in(arena),
        .memo = map_new_in(arena),
        .matchers_by_label = map_new_in(arena),
    };
}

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

static struct clause term_clause(const struct pod *pod, const struct pod_term *term,
                                 struct arena *arena)
{
    struct clause clause = {term->namespaces, term->namespace_selector, term->selector};

    if (!term->namespaces.count && !term->namespace_selector.present)
        clause.namespaces = (struct atoms){&pod->meta.namespace, 1};
    add_label_keys(&clause.selector, pod, term->match_label_keys, false, arena);
    add_label_keys(&clause.selector, pod, term->mismatch_label_keys, true, arena);
    return clause;
}

static void memo_add_selector(struct buf *key, const struct selector *selector)
{
    memo_add_number(key, selector->present);
    memo_add_requirements(key, selector->requirements);
}

/* Files the matcher under each value of its narrowest `in`, so that matching a pod need not try
 * every matcher. */
static void index_matcher(struct topology *topology, struct matcher *matcher)
{
    const struct requirement *best = NULL;
    uint32_t best_load = UINT32_MAX;

    VEC_EACH(requirement, &matcher->clauses.items[0].selector.requirements) {
        if (requirement->complement || requirement->may_be_absent || !requirement->count)
            continue;

        struct label label = {requirement->key, requirement->items[0]};
        const struct matchers *filed =
            map_get_bytes(topology->matchers_by_label, &label, sizeof(label));
        uint32_t load = requirement->count + (filed ? filed->count : 0);

        if (load < best_load) {
            best = requirement;
            best_load = load;
        }
    }
    if (!best) {
        vec_push_in(topology->arena, &topology->unindexed_matchers, matcher);
        return;
    }
    VEC_EACH(value, best) {
        struct label label = {best->key, *value};
        struct map_entry *entry = map_entry_for(topology->matchers_by_label, &label, sizeof(label));

        if (!entry->value)
            entry->value = ARENA_NEW(topology->arena, struct matchers);
        vec_push_in(topology->arena, (struct matchers *)entry->value, matcher);
    }
}

static struct matcher *matcher_for(struct topology *topology, const struct clause *clauses,
                                   uint32_t count)
{
    SCOPED_BUF(key);

    buf_add_char(&key, 'm');
    for (const struct clause *clause = clauses; clause < clauses + count; clause++) {
        memo_add_number(&key, clause->namespaces.count);
        VEC_EACH(namespace, &clause->namespaces)
            memo_add_pointer(&key, *namespace);
        memo_add_selector(&key, &clause->namespace_selector);
        memo_add_selector(&key, &clause->selector);
    }

    void **slot = memo_slot(topology->memo, &key);

    if (!*slot) {
        struct matcher *matcher = ARENA_NEW(topology->arena, struct matcher);

        matcher->index = topology->matcher_count++;
        for (uint32_t i = 0; i < count; i++)
            vec_push_in(topology->arena, &matcher->clauses, clauses[i]);
        index_matcher(topology, matcher);
        *slot = matcher;
    }
    return *slot;
}

static struct scope *scope_for(struct topology *topology, const struct pod_class *class,
                               const struct spread_constraint *spread)
{
    VEC(const struct atom *) keys = {0};
    SCOPED_BUF(key);

    buf_printf(&key, "s%d%d", spread->honor_affinity, spread->honor_taints);
    memo_add_pointer(&key, spread->topology_key);
    if (spread->honor_affinity) {
        memo_add_requirements(&key, class->node_selector);
        memo_add_terms(&key, &class->node_affinity);
    }
    if (spread->honor_taints)
        memo_add_tolerations(&key, class->tolerations);
    VEC_EACH(other, &class->spreads) {
        if (other == spread || (!other->soft && !spread->soft)) {
            vec_push_in(topology->arena, &keys, other->topology_key);
            memo_add_pointer(&key, other->topology_key);
        }
    }

    void **slot = memo_slot(topology->memo, &key);

    if (!*slot) {
        struct scope *scope = ARENA_NEW(topology->arena, struct scope);

        *scope = (struct scope){spread->topology_key,
                                class,
                                spread->honor_affinity,
                                spread->honor_taints,
                                {keys.items, keys.count}};
        tally_init(&scope->nodes, topology->arena);
        vec_push_in(topology->arena, &topology->scopes, scope);
        *slot = scope;
    }
    return *slot;
}

struct counter *topology_add_counter(struct topology *topology, const struct atom *key)
{
    struct counter *counter = ARENA_NEW(topology->arena, struct counter);

    counter->index = topology->counters.count;
    counter->key = key;
    counter->by_host = key == KNOWN(LABEL_HOSTNAME);
    counter->total = ARENA_NEW(topology->arena, int64_t);
    tally_init(&counter->pods, topology->arena);
    vec_push_in(topology->arena, &topology->counters, counter);
    return counter;
}

static struct counter *counter_for(struct topology *topology, enum check_kind kind,
                                   struct matcher *matcher, const struct atom *topology_key,
                                   struct scope *scope)
{
    struct arena *arena = topology->arena;
    SCOPED_BUF(key);

    buf_add_char(&key, 'c');
    memo_add_number(&key, kind);
    memo_add_pointer(&key, matcher);
    memo_add_pointer(&key, topology_key);
    memo_add_pointer(&key, scope);

    void **slot = memo_slot(topology->memo, &key);

    if (!*slot) {
        struct counter *counter = topology_add_counter(topology, topology_key);

        counter->scope = scope;
        if (kind == CHECK_AFFINITY)
            counter->total = &matcher->affinity_total;
        vec_push_in(arena, kind == CHECK_REPELLED ? &matcher->repellers : &matcher->counters,
                    counter);
        *slot = counter;
    }
    return *slot;
}

static void add_rule(struct topology *topology, struct traits *traits, struct check check,
                     int32_t weight)
{
    if (weight)
        vec_push_in(topology->arena, &traits->wishes, (struct wish){check, weight});
    else
        vec_push_in(topology->arena, &traits->checks, check);
}

static void add_spread(struct topology *topology, struct traits *traits, const struct pod *pod,
                       const struct spread_constraint *spread)
{
    struct clause clause = {{&pod->meta.namespace, 1}, .selector = spread->selector};

    add_label_keys(&clause.selector, pod, spread->match_label_keys, false, topology->arena);
    /* The scheduler counts no pods for an empty selector, unlike in an affinity term. */
    clause.selector.present &= clause.selector.requirements.count > 0;

    struct counter *counter =
        counter_for(topology, CHECK_SPREAD, matcher_for(topology, &clause, 1), spread->topology_key,
                    scope_for(topology, pod->class, spread));

    add_rule(topology, traits,
             (struct check){CHECK_SPREAD, counter, spread->max_skew, spread->min_domains},
             spread->soft);
}

static bool is_required_affinity(const struct pod_term *term)
{
    return !term->anti && !term->weight;
}

/* The scheduler counts only the pods that match all of a pod's required affinity terms. */
static struct matcher *required_affinity_matcher(struct topology *topology, const struct pod *pod)
{
    VEC(struct clause) clauses = {0};

    VEC_EACH(term, &pod->class->pod_terms)
        if (is_required_affinity(term))
            vec_push_in(topology->arena, &clauses, term_clause(pod, term, topology->arena));
    return clauses.count ? matcher_for(topology, clauses.items, clauses.count) : NULL;
}

static struct matcher *term_matcher(struct topology *topology, const struct pod *pod,
                                    const struct pod_term *term)
{
    struct clause clause = term_clause(pod, term, topology->arena);

    return matcher_for(topology, &clause, 1);
}

static void add_rules(struct topology *topology, struct traits *traits, const struct pod *pod)
{
    struct matcher *attractors = required_affinity_matcher(topology, pod);

    VEC_EACH(spread, &pod->class->spreads)
        if (!spread->soft || !topology->ignore_preferences)
            add_spread(topology, traits, pod, spread);
    VEC_EACH(term, &pod->class->pod_terms) {
        if (term->weight && topology->ignore_preferences)
            continue;

        enum check_kind kind = term->anti ? CHECK_ANTI_AFFINITY : CHECK_AFFINITY;
        struct matcher *matcher =
            is_required_affinity(term) ? attractors : term_matcher(topology, pod, term);
        struct counter *counter = counter_for(topology, kind, matcher, term->topology_key, NULL);

        add_rule(topology, traits, (struct check){kind, counter}, term->weight);
    }
    traits->has_rules = true;
}

static bool counters_contain(const struct counters *counters, const struct counter *counter)
{
    VEC_EACH(item, counters)
        if (*item == counter)
            return true;
    return false;
}

static struct traits *traits_for(struct topology *topology, const struct pod *pod)
{
    const void *key[] = {pod->class, pod->meta.namespace, pod->meta.labels};
    struct map_entry *entry = map_entry_for(topology->traits, key, sizeof(key));

    if (entry->value)
        return entry->value;

    struct traits *traits = ARENA_NEW(topology->arena, struct traits);

    VEC_EACH(term, &pod->class->pod_terms) {
        if (!term->anti || term->weight)
            continue;

        struct counter *repeller = counter_for(
            topology, CHECK_REPELLED, term_matcher(topology, pod, term), term->topology_key, NULL);

        if (!counters_contain(&traits->feeds, repeller))
            vec_push_in(topology->arena, &traits->feeds, repeller);
    }
    entry->value = traits;
    return traits;
}

void topology_introduce(struct topology *topology, const struct pod *pod, bool to_place)
{
    if (!pod->class->pod_terms.count && !(to_place && pod->class->spreads.count))
        return;

    struct traits *traits = traits_for(topology, pod);

    if (to_place && !traits->has_rules)
        add_rules(topology, traits, pod);
}

static bool in_namespaces(const struct topology *topology, const struct clause *clause,
                          const struct atom *name)
{
    VEC_EACH(listed, &clause->namespaces)
        if (*listed == name)
            return true;
    if (!clause->namespace_selector.present)
        return false;

    const struct object *namespace =
        snapshot_find(topology->snapshot, KIND_NAMESPACE, NULL, atom_text(name));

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

static void try_matcher(const struct topology *topology, struct matcher *matcher,
                        const struct pod *pod, struct matchers *matched)
{
    VEC_EACH(clause, &matcher->clauses)
        if (!selector_matches(&clause->selector, pod->meta.labels) ||
            !in_namespaces(topology, clause, pod->meta.namespace))
            return;
    vec_push(matched, matcher);
}

static int compare_matchers(const void *a, const void *b)
{
    return COMPARE((*(struct matcher *const *)a)->index, (*(struct matcher *const *)b)->index);
}

static void match(struct topology *topology, struct traits *traits, const struct pod *pod)
{
    struct matchers matched = {0};

    VEC_EACH(matcher, &topology->unindexed_matchers)
        try_matcher(topology, *matcher, pod, &matched);
    VEC_EACH(label, pod->meta.labels) {
        struct matchers *filed = map_get_bytes(topology->matchers_by_label, label, sizeof(*label));

        for (uint32_t i = 0; filed && i < filed->count; i++)
            try_matcher(topology, filed->items[i], pod, &matched);
    }
    vec_sort(&matched, compare_matchers);
    VEC_EACH(matcher, &matched) {
        VEC_EACH(counter, &(*matcher)->counters)
            vec_push_in(topology->arena, &traits->feeds, *counter);
        VEC_EACH(repeller, &(*matcher)->repellers)
            add_rule(topology, traits, (struct check){CHECK_REPELLED, *repeller}, 0);
    }
    vec_done(&matched);
    VEC_EACH(check, &traits->checks)
        check->self = counters_contain(&traits->feeds, check->counter);
    VEC_EACH(wish, &traits->wishes)
        wish->check.self = counters_contain(&traits->feeds, wish->check.counter);
    traits->matched = true;
}

const struct traits *topology_traits(struct topology *topology, const struct pod *pod)
{
    static const struct traits none;

    if (!topology->counters.count)
        return &none;

    struct traits *traits = traits_for(topology, pod);

    if (!traits->matched)
        match(topology, traits, pod);
    return traits;
}
