#include "fit/topology.h"

#include <stdlib.h>

#include "fit/memo.h"
#include "model/names.h"
#include "model/pod_labels.h"

/* What a matcher's pods have to do with counters. */
struct matcher_use {
    struct counters counters;  /* that count these pods */
    struct counters repellers; /* that count pods with an anti-affinity for these */
    int64_t affinity_total;
};

static const struct object *find_namespace(const void *snapshot, const struct atom *name)
{
    return snapshot_find(snapshot, KIND_NAMESPACE, NULL, atom_text(name));
}

void topology_init(struct topology *topology, const struct snapshot *snapshot,
                   bool ignore_preferences, struct arena *arena)
{
    *topology = (struct topology){
        .arena = arena,
        .ignore_preferences = ignore_preferences,
        .traits = map_new_in(arena),
        .memo = map_new_in(arena),
        .crowding = map_new_in(arena),
        .matchers = matcher_index_make(arena, find_namespace, snapshot),
    };
}

static struct matcher_use *use_for(struct topology *topology, const struct clause *clauses,
                                   uint32_t count)
{
    struct matcher *matcher = matcher_for(&topology->matchers, clauses, count);

    if (!matcher->use)
        matcher->use = ARENA_NEW(topology->arena, struct matcher_use);
    return matcher->use;
}

static struct scope *scope_for(struct topology *topology, const struct pod_class *class,
                               const struct spread_constraint *spread)
{
    VEC(const struct atom *) keys = {0};
    SCOPED_BUF(key);

    VEC_EACH(other, &class->spreads)
        if (other == spread || (!other->soft && !spread->soft))
            vec_push_in(topology->arena, &keys, other->topology_key);

    struct scope draft = scope_make(class, spread, (struct atoms){keys.items, keys.count});

    buf_add_char(&key, 's');
    scope_add_to_memo(&key, &draft);

    void **slot = memo_slot(topology->memo, &key);

    if (!*slot) {
        struct scope *scope = ARENA_NEW(topology->arena, struct scope);

        *scope = draft;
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
                                   struct matcher_use *matcher, const struct atom *topology_key,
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
    struct clause clause = clause_of_spread(pod, spread, topology->arena);
    struct counter *counter =
        counter_for(topology, CHECK_SPREAD, use_for(topology, &clause, 1), spread->topology_key,
                    scope_for(topology, pod->class, spread));

    add_rule(topology, traits,
             (struct check){CHECK_SPREAD, counter, spread->max_skew, spread->min_domains},
             spread->soft);
}

static struct matcher_use *term_matcher(struct topology *topology, const struct pod *pod,
                                        const struct pod_term *term)
{
    struct clause clause = clause_of_term(pod, term, topology->arena);

    return use_for(topology, &clause, 1);
}

static void add_rules(struct topology *topology, struct traits *traits, const struct pod *pod)
{
    struct clauses required = clauses_of_required_affinity(pod, topology->arena);
    struct matcher_use *attractors =
        required.count ? use_for(topology, required.items, required.count) : NULL;

    VEC_EACH(spread, &pod->class->spreads)
        if (!spread->soft || !topology->ignore_preferences)
            add_spread(topology, traits, pod, spread);
    VEC_EACH(term, &pod->class->pod_terms) {
        if (term->weight && topology->ignore_preferences)
            continue;

        enum check_kind kind = term->anti ? CHECK_ANTI_AFFINITY : CHECK_AFFINITY;
        struct matcher_use *matcher =
            term_is_required_affinity(term) ? attractors : term_matcher(topology, pod, term);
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

static bool rules_read_own_labels(const struct pod_class *class)
{
    VEC_EACH(spread, &class->spreads)
        if (spread->match_label_keys.count)
            return true;
    VEC_EACH(term, &class->pod_terms)
        if (term->match_label_keys.count || term->mismatch_label_keys.count)
            return true;
    return false;
}

/* The pod's own rules, before any selector has been matched against it. */
static struct traits *traits_for(struct topology *topology, const struct pod *pod)
{
    const void *key[] = {pod->class, pod->meta.namespace,
                         rules_read_own_labels(pod->class) ? pod->meta.labels : NULL};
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

    uint32_t before = topology->matchers.crowded;
    struct traits *traits = traits_for(topology, pod);

    if (!to_place || traits->has_rules || traits->overdrawn)
        return;

    uint32_t *crowded = memo_tally(topology->crowding, pod->meta.namespace, topology->arena);

    traits->overdrawn = *crowded >= MOST_CROWDED_SELECTORS;
    if (!traits->overdrawn)
        add_rules(topology, traits, pod);
    *crowded += topology->matchers.crowded - before;
}

static int compare_counters(const void *a, const void *b)
{
    return COMPARE((*(struct counter *const *)a)->index, (*(struct counter *const *)b)->index);
}

/* Both lists grow with the number of selectors in the cluster. */
static void mark_own_counters(struct traits *traits)
{
    if (!traits->feeds.count || !(traits->checks.count + traits->wishes.count))
        return;

    SCOPED_ARENA(scratch);
    size_t count = traits->feeds.count;
    size_t size = sizeof(struct counter *);
    void *fed = arena_copy(&scratch, (const void *)traits->feeds.items, count, size);

    sort_array(fed, count, size, compare_counters);
    VEC_EACH(check, &traits->checks)
        check->self = bsearch((const void *)&check->counter, fed, count, size, compare_counters);
    VEC_EACH(wish, &traits->wishes)
        wish->check.self =
            bsearch((const void *)&wish->check.counter, fed, count, size, compare_counters);
}

static void match(struct topology *topology, struct traits *traits, const struct pod *pod)
{
    struct matchers matched = {0};

    matchers_selecting(&topology->matchers, pod, &matched);
    VEC_EACH(matcher, &matched) {
        const struct matcher_use *use = (*matcher)->use;

        VEC_EACH(counter, &use->counters)
            vec_push_in(topology->arena, &traits->feeds, *counter);
        VEC_EACH(repeller, &use->repellers)
            add_rule(topology, traits, (struct check){CHECK_REPELLED, *repeller}, 0);
    }
    vec_done(&matched);
    mark_own_counters(traits);
    traits->matched = true;
}

static struct traits *traits_copy(const struct traits *own, struct arena *arena)
{
    struct traits *copy = arena_copy(arena, own, 1, sizeof(*own));

    /* A vector that is full moves when it grows, and so leaves the original alone. */
    copy->feeds.capacity = own->feeds.count;
    copy->checks.items =
        arena_copy(arena, own->checks.items, own->checks.count, sizeof(struct check));
    copy->checks.capacity = own->checks.count;
    copy->wishes.items =
        arena_copy(arena, own->wishes.items, own->wishes.count, sizeof(struct wish));
    copy->wishes.capacity = own->wishes.count;
    return copy;
}

/* Each pod of a StatefulSet or Job has labels of its own, but the same selectors match them all. */
static struct traits *matched_traits(struct topology *topology, const struct pod *pod)
{
    const struct traits *own = traits_for(topology, pod);
    struct matchers matched = {0};
    SCOPED_BUF(key);

    matchers_selecting(&topology->matchers, pod, &matched);
    buf_add_char(&key, 'm');
    memo_add_pointer(&key, own);
    VEC_EACH(matcher, &matched)
        memo_add_pointer(&key, *matcher);
    vec_done(&matched);

    void **slot = memo_slot(topology->memo, &key);

    if (!*slot) {
        *slot = traits_copy(own, topology->arena);
        match(topology, *slot, pod);
    }
    return *slot;
}

const struct traits *topology_traits(struct topology *topology, const struct pod *pod)
{
    static const struct traits none;

    if (!topology->counters.count)
        return &none;
    if (!pod_may_share_labels(pod))
        return matched_traits(topology, pod);

    /* The fourth part sets these keys apart from those of traits_for. */
    const void *key[] = {pod->class, pod->meta.namespace, pod->meta.labels, NULL};
    struct map_entry *entry = map_entry_for(topology->traits, key, sizeof(key));

    if (!entry->value)
        entry->value = matched_traits(topology, pod);
    return entry->value;
}
