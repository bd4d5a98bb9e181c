#include "solve/schedule/census.h"

#include "base/hash.h"
#include "fit/counter.h"
#include "fit/matcher.h"
#include "fit/memo.h"
#include "model/names.h"
#include "solve/schedule/derived.h"

/* Rough sizes: see derived_weigh. */
enum {
    MATCHER_WEIGHT = 1024,
    VALUE_WEIGHT = 128,
};

/* The nodes that a spread counts on. */
struct reach {
    struct scope scope;
    const struct domains *domains;
    bool *includes; /* by slot */
    int32_t *nodes; /* by domain */
    int32_t domain_count;
};

/* A census of the pods that a matcher selects, or of those that carry a term. */
struct count {
    struct census census;
    const struct matcher *matcher; /* NULL for a term's */
    uint64_t decision;             /* the last to ask for it */
    struct count *next;            /* of the same matcher */

    /* For a spread. With these its floor takes no search. */
    const struct reach *reach;
    VEC(int32_t) domains_with; /* by number of pods, less one */
    int32_t occupied;
    int32_t least; /* no occupied domain has fewer */
};

/* An affinity term, however many pods carry it. Few are ever counted by domain. */
struct term {
    const struct atom *key;
    int32_t weight;
    bool anti;
    VEC(uint32_t) slots; /* one for each pod */
    int32_t nominees;
    struct count *count; /* or NULL */
    struct term *next;   /* of the same matcher */
};

struct counts {
    struct matcher_index selectors; /* each one's use is its first count */
    struct matcher_index targets;   /* ... its first term */
    bool knows_terms;
    VEC(struct reach *) reaches;
    struct matchers matched;

    uint64_t decision;
    VEC(struct count *) asked; /* by this decision */
    bool asked_for_terms;
};

static const struct object *find_namespace(const void *picture, const struct atom *name)
{
    return object_set_get(&((const struct picture *)picture)->namespaces,
                          (struct object_name){NULL, atom_text(name)});
}

static void counts_release(void *counts)
{
    vec_done(&((struct counts *)counts)->matched);
}

static struct counts *counts_of(struct picture *picture)
{
    if (!picture->counts) {
        struct counts *counts = ARENA_NEW(&picture->derived, struct counts);

        counts->selectors = matcher_index_make(&picture->derived, find_namespace, picture);
        counts->targets = matcher_index_make(&picture->derived, find_namespace, picture);
        counts->selectors.copies = counts->targets.copies = true;
        counts->decision = 1;
        arena_defer(&picture->derived, counts_release, counts);
        picture->counts = counts;
    }
    return picture->counts;
}

void counts_begin(struct picture *picture)
{
    struct counts *counts = counts_of(picture);

    counts->decision++;
    counts->asked.count = 0;
    counts->asked_for_terms = false;
}

bool counts_select_namespaces(const struct picture *picture)
{
    const struct counts *counts = picture->counts;

    return counts && (counts->selectors.selects_namespaces || counts->targets.selects_namespaces);
}

static uint64_t signature_of(const struct atom *key, const struct atom *value)
{
    uint64_t hash = hash_mix(hash_mix(0, (uintptr_t)key), (uintptr_t)value);

    return UINT64_C(1) << (hash & 63) | UINT64_C(1) << (hash >> 6 & 63) |
           UINT64_C(1) << (hash >> 12 & 63);
}

uint64_t census_signature(const struct pod *pod)
{
    uint64_t signature = signature_of(NULL, pod->meta.namespace);

    VEC_EACH(label, pod->meta.labels)
        signature |= signature_of(label->key, label->value);
    return signature;
}

/* The bits that all its pods have. */
static uint64_t matcher_signature(const struct matcher *matcher)
{
    uint64_t signature = 0;

    VEC_EACH(clause, &matcher->clauses) {
        if (clause->namespaces.count == 1 && !clause->namespace_selector.present)
            signature |= signature_of(NULL, clause->namespaces.items[0]);
        VEC_EACH(requirement, &clause->selector.requirements)
            if (requirement->count == 1 && !requirement->complement && !requirement->may_be_absent)
                signature |= signature_of(requirement->key, requirement->items[0]);
    }
    return signature;
}

static struct matcher *weighed_matcher(struct picture *picture, struct matcher_index *index,
                                       const struct clause *clauses, uint32_t count)
{
    uint32_t before = index->count;
    struct matcher *matcher = matcher_for(index, clauses, count);

    if (index->count == before)
        return matcher;
    VEC_EACH(clause, &matcher->clauses) {
        derived_weigh(picture, MATCHER_WEIGHT + (size_t)clause->namespaces.count * VALUE_WEIGHT);
        VEC_EACH(requirement, &clause->selector.requirements)
            derived_weigh(picture, (size_t)(requirement->count + 1) * VALUE_WEIGHT);
    }
    return matcher;
}

static void note_level(struct picture *picture, struct count *count, int32_t pods, int32_t change)
{
    if (!pods)
        return;
    while (count->domains_with.count < (uint32_t)pods)
        vec_push_in(&picture->derived, &count->domains_with, 0);
    count->domains_with.items[pods - 1] += change;
    count->occupied += change;
    count->least = MIN(count->least, pods);
}

static void count_at(struct picture *picture, struct count *count, uint32_t slot, int32_t change)
{
    uint32_t domain = count->census.domains->of_slot[slot];
    int32_t *pods = &count->census.pods[domain];

    if (!domain)
        return;
    if (count->reach) {
        note_level(picture, count, *pods, -1);
        note_level(picture, count, *pods + change, 1);
    }
    *pods += change;
    count->census.total += change;
}

/* Spread leaves out pods that are being deleted; affinity does not. */
static void count_selected(struct picture *picture, struct count *count, uint32_t slot,
                           const struct pod *pod, int32_t change)
{
    if (!count->reach || (count->reach->includes[slot] && !pod->meta.deleted_ms))
        count_at(picture, count, slot, change);
}

static struct count *count_new(struct picture *picture, const struct domains *domains)
{
    struct count *count = ARENA_NEW(&picture->derived, struct count);

    count->census.domains = domains;
    count->census.pods = ARENA_ARRAY(&picture->derived, int32_t, domains->limit);
    count->least = 1;
    derived_weigh(picture, sizeof(*count) + domains->limit * sizeof(int32_t));
    return count;
}

static const struct census *ask(struct picture *picture, struct count *count)
{
    struct counts *counts = picture->counts;

    if (count->decision != counts->decision)
        vec_push_in(&picture->derived, &counts->asked, count);
    count->decision = counts->decision;
    return &count->census;
}

static void count_residents(struct picture *picture, struct count *count)
{
    uint64_t signature = matcher_signature(count->matcher);

    if (!count->matcher->clauses.items[0].selector.present || count->census.domains->limit == 1)
        return;
    VEC_EACH(info, &picture->by_zone)
        VEC_EACH(resident, &(*info)->pods)
            if ((resident->signature & signature) == signature &&
                census_selects(picture, &count->census, resident->pod))
                count_selected(picture, count, (*info)->site.index, resident->pod, 1);
}

static const struct census *census_for(struct picture *picture, const struct clause *clauses,
                                       uint32_t clause_count, const struct domains *domains,
                                       const struct reach *reach)
{
    struct matcher *matcher =
        weighed_matcher(picture, &counts_of(picture)->selectors, clauses, clause_count);
    struct count *count = matcher->use;

    while (count && (count->census.domains != domains || count->reach != reach))
        count = count->next;
    if (!count) {
        count = count_new(picture, domains);
        count->matcher = matcher;
        count->reach = reach;
        count->next = matcher->use;
        matcher->use = count;
        count_residents(picture, count);
    }
    return ask(picture, count);
}

/* Unlike the autoscaler, the scheduler does not make up a missing hostname. */
static bool reaches(const struct reach *reach, const struct site *site)
{
    VEC_EACH(key, &reach->scope.needed_keys)
        if (*key != KNOWN(FIELD_NODE_NAME) && !site_label(site, *key))
            return false;
    return reach->domains->of_slot[site->index] && scope_admits(&reach->scope, site);
}

static void reach_move_node(struct reach *reach, const struct site *site, int32_t change)
{
    if (change > 0)
        reach->includes[site->index] = reaches(reach, site);
    if (!reach->includes[site->index])
        return;

    int32_t *nodes = &reach->nodes[reach->domains->of_slot[site->index]];

    reach->domain_count -= *nodes > 0;
    *nodes += change;
    reach->domain_count += *nodes > 0;
}

static struct reach *reach_new(struct picture *picture, struct scope scope)
{
    struct reach *reach = ARENA_NEW(&picture->derived, struct reach);
    struct atoms *keys = &scope.needed_keys;

    VEC_EACH(key, keys)
        derived_keep_atom(picture, *key);
    keys->items = arena_copy(&picture->derived, keys->items, keys->count, sizeof(void *));
    reach->scope = scope;
    reach->domains = picture_domains(picture, scope.key);
    reach->includes = picture_array(picture, sizeof(bool));
    reach->nodes = ARENA_ARRAY(&picture->derived, int32_t, reach->domains->limit);
    derived_weigh(picture, reach->domains->limit * sizeof(int32_t));
    VEC_EACH(info, &picture->by_zone)
        reach_move_node(reach, &(*info)->site, 1);
    return reach;
}

static const struct reach *reach_for(struct picture *picture, const struct pod *pod,
                                     struct scope scope)
{
    struct counts *counts = counts_of(picture);
    SCOPED_BUF(key);

    buf_add_text(&key, "census");
    scope_add_to_memo(&key, &scope);

    void **slot = picture_memo(picture, &key);

    if (!*slot) {
        picture_keep(picture, pod);
        *slot = reach_new(picture, scope);
        vec_push_in(&picture->derived, &counts->reaches, *slot);
    }
    return *slot;
}

void counts_move_node(struct picture *picture, const struct node_info *info, int32_t change)
{
    if (picture->counts)
        VEC_EACH(reach, &picture->counts->reaches)
            reach_move_node(*reach, &info->site, change);
}

const struct census *census_of_spread(struct picture *picture, const struct pod *pod,
                                      const struct spread_constraint *spread,
                                      struct atoms needed_keys)
{
    SCOPED_ARENA(scratch);
    struct clause clause = clause_of_spread(pod, spread, &scratch);
    const struct reach *reach =
        reach_for(picture, pod, scope_make(pod->class, spread, needed_keys));

    return census_for(picture, &clause, 1, reach->domains, reach);
}

const struct census *census_of_term(struct picture *picture, const struct pod *pod,
                                    const struct pod_term *term)
{
    SCOPED_ARENA(scratch);
    struct clause clause = clause_of_term(pod, term, &scratch);

    return census_for(picture, &clause, 1, picture_domains(picture, term->topology_key), NULL);
}

const struct census *census_of_required_affinity(struct picture *picture, const struct pod *pod,
                                                 const struct atom *key)
{
    SCOPED_ARENA(scratch);
    struct clauses clauses = clauses_of_required_affinity(pod, &scratch);

    return census_for(picture, clauses.items, clauses.count, picture_domains(picture, key), NULL);
}

bool census_selects(const struct picture *picture, const struct census *census,
                    const struct pod *pod)
{
    return matcher_selects(&picture->counts->selectors, ((const struct count *)census)->matcher,
                           pod);
}

int32_t census_domain_count(const struct census *census)
{
    return ((const struct count *)census)->reach->domain_count;
}

bool census_has_domain(const struct census *census, const struct atom *value)
{
    return ((const struct count *)census)->reach->nodes[domains_number(census->domains, value)] > 0;
}

int32_t census_least(const struct census *census)
{
    struct count *count = (struct count *)census;

    if (!count->occupied || count->occupied < count->reach->domain_count)
        return 0;
    while (!count->domains_with.items[count->least - 1])
        count->least++;
    return count->least;
}

static struct term *term_for(struct picture *picture, const struct pod *pod,
                             const struct pod_term *wanted)
{
    SCOPED_ARENA(scratch);
    struct clause clause = clause_of_term(pod, wanted, &scratch);
    struct matcher *matcher = weighed_matcher(picture, &picture->counts->targets, &clause, 1);
    struct term *term = matcher->use;

    while (term && (term->key != wanted->topology_key || term->weight != wanted->weight ||
                    term->anti != wanted->anti))
        term = term->next;
    if (!term) {
        term = ARENA_NEW(&picture->derived, struct term);
        *term =
            (struct term){wanted->topology_key, wanted->weight, wanted->anti, .next = matcher->use};
        matcher->use = term;
        derived_keep_atom(picture, term->key);
        derived_weigh(picture, VALUE_WEIGHT);
    }
    return term;
}

static void move_carrier(struct picture *picture, uint32_t slot, const struct pod *pod,
                         int32_t change)
{
    VEC_EACH(carried, &pod->class->pod_terms) {
        struct term *term = term_for(picture, pod, carried);

        if (term->count)
            count_at(picture, term->count, slot, change);
        if (change > 0) {
            vec_push_in(&picture->derived, &term->slots, slot);
            continue;
        }

        uint32_t index = term->slots.count - 1;

        while (term->slots.items[index] != slot)
            index--;
        vec_swap_remove(&term->slots, index);
    }
}

void counts_move_nominee(struct picture *picture, const struct pod *pod, int32_t change)
{
    if (picture->counts && picture->counts->knows_terms)
        VEC_EACH(carried, &pod->class->pod_terms)
            term_for(picture, pod, carried)->nominees += change;
}

static void learn_terms(struct picture *picture)
{
    size_t before = derived_weight(picture);

    picture->counts->knows_terms = true;
    VEC_EACH(info, &picture->by_zone)
        VEC_EACH(resident, &(*info)->pods)
            move_carrier(picture, (*info)->site.index, resident->pod, 1);
    MAP_EACH(entry, &picture->nodes)
        VEC_EACH(nominee, &((const struct node_info *)entry->value)->nominees)
            counts_move_nominee(picture, *nominee, 1);
    derived_excuse(picture, (derived_weight(picture) - before) * 5 / 4);
}

static const struct census *census_of_carriers(struct picture *picture, struct term *term)
{
    if (!term->count) {
        term->count = count_new(picture, picture_domains(picture, term->key));
        VEC_EACH(slot, &term->slots)
            count_at(picture, term->count, *slot, 1);
    }
    return ask(picture, term->count);
}

struct carried_terms census_terms_selecting(struct picture *picture, const struct pod *pod,
                                            struct arena *arena)
{
    struct counts *counts = counts_of(picture);
    struct carried_terms found = {0};

    if (!counts->knows_terms)
        learn_terms(picture);
    matchers_selecting(&counts->targets, pod, &counts->matched);
    VEC_EACH(matcher, &counts->matched)
        for (struct term *term = (*matcher)->use; term; term = term->next)
            if (term->slots.count || term->nominees)
                vec_push_in(arena, &found,
                            (struct carried_term){census_of_carriers(picture, term), term->weight,
                                                  term->anti});
    counts->asked_for_terms |= found.count > 0;
    return found;
}

void counts_move_pod(struct picture *picture, const struct node_info *info, const struct pod *pod,
                     int32_t change)
{
    struct counts *counts = picture->counts;

    if (!counts)
        return;
    matchers_selecting(&counts->selectors, pod, &counts->matched);
    VEC_EACH(matcher, &counts->matched)
        for (struct count *count = (*matcher)->use; count; count = count->next)
            count_selected(picture, count, info->site.index, pod, change);
    if (counts->knows_terms)
        move_carrier(picture, info->site.index, pod, change);
}

void counts_try_pod(struct picture *picture, const struct node_info *info, const struct pod *pod,
                    int32_t change)
{
    struct counts *counts = picture->counts;

    VEC_EACH(count, &counts->asked)
        if ((*count)->matcher && census_selects(picture, &(*count)->census, pod))
            count_selected(picture, *count, info->site.index, pod, change);
    if (!counts->asked_for_terms)
        return;
    VEC_EACH(carried, &pod->class->pod_terms) {
        struct count *count = term_for(picture, pod, carried)->count;

        if (count)
            count_at(picture, count, info->site.index, change);
    }
}
