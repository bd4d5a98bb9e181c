#include "fit/counter.h"

#include "base/alloc.h"
#include "base/hash.h"
#include "fit/memo.h"

static int32_t *counts_of(const struct tally *tally)
{
    return (int32_t *)(tally->domains + tally->capacity);
}

/* The domain's slot, or the empty one where it belongs. */
static uint32_t slot_of(const struct tally *tally, const void *domain)
{
    uint32_t mask = tally->capacity - 1;
    uint32_t at = hash_mix(0, (uintptr_t)domain) & mask;

    while (tally->domains[at] && tally->domains[at] != domain)
        at = (at + 1) & mask;
    return at;
}

static void tally_release(void *tally)
{
    free((void *)((struct tally *)tally)->domains);
}

void tally_init(struct tally *tally, struct arena *arena)
{
    arena_defer(arena, tally_release, tally);
}

int32_t tally_get(const struct tally *tally, const void *domain)
{
    return tally->used ? counts_of(tally)[slot_of(tally, domain)] : 0;
}

static void tally_count(struct tally *tally, const void *domain, int32_t change)
{
    uint32_t at = slot_of(tally, domain);

    tally->used += !tally->domains[at];
    tally->domains[at] = domain;
    counts_of(tally)[at] += change;
}

static void tally_grow(struct tally *tally)
{
    struct tally old = *tally;

    *tally = (struct tally){.capacity = MAX(old.capacity * 2, 4)};
    tally->domains = (const void **)xcalloc(tally->capacity, sizeof(void *) + sizeof(int32_t));
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.domains[i])
            tally_count(tally, old.domains[i], counts_of(&old)[i]);
    tally_release(&old);
}

static void tally_add(struct tally *tally, const void *domain, int32_t change)
{
    bool full = tally->used >= tally->capacity / 4 * 3;

    if (full && (!tally->used || !tally->domains[slot_of(tally, domain)]))
        tally_grow(tally);
    tally_count(tally, domain, change);
}

static bool is_known(const void *domain)
{
    return domain && domain != &label_undecided;
}

struct scope scope_make(const struct pod_class *class, const struct spread_constraint *spread,
                        struct atoms needed_keys)
{
    return (struct scope){spread->topology_key, class, spread->honor_affinity, spread->honor_taints,
                          needed_keys};
}

void scope_add_to_memo(struct buf *key, const struct scope *scope)
{
    memo_add_number(key, scope->honor_affinity << 1 | scope->honor_taints);
    memo_add_pointer(key, scope->key);
    if (scope->honor_affinity) {
        memo_add_requirements(key, scope->class->node_selector);
        memo_add_terms(key, &scope->class->node_affinity);
    }
    if (scope->honor_taints)
        memo_add_tolerations(key, scope->class->tolerations);
    VEC_EACH(needed, &scope->needed_keys)
        memo_add_pointer(key, *needed);
}

bool scope_includes(const struct scope *scope, const struct site *site)
{
    VEC_EACH(key, &scope->needed_keys)
        if (!site_domain(site, *key))
            return false;
    return scope_admits(scope, site);
}

bool scope_admits(const struct scope *scope, const struct site *site)
{
    if (scope->honor_taints && taints_untolerated(site->taints, scope->class->tolerations, false))
        return false;
    return !scope->honor_affinity || site_selected_by(site, scope->class);
}

void scope_count_site(struct scope *scope, const struct site *site, int32_t change)
{
    if (!bitset_has(scope->sites, site->index))
        return;

    const void *domain = site_domain(site, scope->key);

    if (is_known(domain)) {
        tally_add(&scope->nodes, domain, change);
        scope->changes++;
    }
}

void counter_add(struct counter *counter, const void *domain, int32_t change)
{
    if (!is_known(domain))
        return;
    tally_add(&counter->pods, domain, change);
    *counter->total += change;
    counter->floor.known = false;
}

bool counter_open(struct counter *counter, const struct atom *domain, struct arena *arena)
{
    if (counter->by_host) {
        bool news = !counter->open;

        counter->open = true;
        return news;
    }
    if (!is_known(domain))
        return false;
    VEC_EACH(known, &counter->openable)
        if (*known == domain)
            return false;
    vec_push_in(arena, &counter->openable, domain);
    counter->floor.known = false;
    return !tally_get(&counter->scope->nodes, domain);
}

bool counter_occupy(struct counter *counter, const struct atom *domain, struct arena *arena)
{
    if (!is_known(domain))
        return false;
    VEC_EACH(known, &counter->occupied)
        if (*known == domain)
            return false;
    vec_push_in(arena, &counter->occupied, domain);
    counter_add(counter, domain, 1);
    return true;
}

static void note_domain(struct counter *counter, const void *domain)
{
    int32_t count = tally_get(&counter->pods, domain);

    if (!counter->floor.domains++ || count < counter->floor.least)
        counter->floor.least = count;
}

static void find_floor(struct counter *counter)
{
    const struct scope *scope = counter->scope;

    counter->floor.least = counter->floor.domains = 0;
    for (uint32_t i = 0; i < scope->nodes.capacity; i++)
        if (counts_of(&scope->nodes)[i] > 0)
            note_domain(counter, scope->nodes.domains[i]);
    VEC_EACH(domain, &counter->openable)
        if (!tally_get(&scope->nodes, *domain))
            note_domain(counter, *domain);
    counter->floor.known = true;
    counter->floor.scope_changes = scope->changes;
}

/* What a node has before any other pod comes, unless minDomains may hold the floor at zero. */
static int32_t daemon_floor(const struct check *check)
{
    return check->min_domains > 1 ? 0 : check->counter->universal_daemons;
}

/* The count that skew is measured from. While a pool can add a node, that is the emptiest. */
static int32_t spread_floor(const struct check *check)
{
    struct counter *counter = check->counter;

    if (counter->open)
        return daemon_floor(check);
    if (!counter->floor.known || counter->floor.scope_changes != counter->scope->changes)
        find_floor(counter);
    return skew_floor(counter->floor.least, counter->floor.domains, check->min_domains);
}

bool check_relies_on_daemons(const struct check *check)
{
    return check->kind == CHECK_AFFINITY && check->counter->daemons &&
           (check->self || !check->counter->fed_by_guests || check->counter->universal_daemons);
}

static int32_t skew_left_by_daemons(const struct check *check)
{
    const struct counter *counter = check->counter;

    /* In this order, the largest maxSkew does not overflow. */
    return check->max_skew - (counter->universal_daemons - daemon_floor(check)) -
           counter->patchy_count;
}

bool check_shuns_daemons(const struct check *check)
{
    return check->kind == CHECK_SPREAD && check->counter->patchy_count &&
           skew_left_by_daemons(check) < check->self;
}

int32_t check_host_limit(const struct check *check)
{
    if (check->kind != CHECK_SPREAD)
        return check->self;
    return skew_left_by_daemons(check) +
           (check_shuns_daemons(check) ? check->counter->patchy_count : 0);
}

bool check_passes(const struct check *check, const struct site *site)
{
    const struct counter *counter = check->counter;
    const void *domain = site_domain(site, counter->key);
    int32_t count = is_known(domain) ? tally_get(&counter->pods, domain) : 0;

    switch (check->kind) {
    case CHECK_SPREAD:
        if (counter->by_host && !site->host)
            return count + check->self <= check_host_limit(check);
        return is_known(domain) &&
               skew_allows(count, check->self, spread_floor(check), check->max_skew);
    case CHECK_AFFINITY:
        return is_known(domain) && (affinity_allows(count, check->self, *counter->total) ||
                                    (!site->host && check_relies_on_daemons(check)));
    case CHECK_ANTI_AFFINITY:
    case CHECK_REPELLED:
        return domain == &label_undecided ? !*counter->total : !count;
    }
    return false;
}
