#include "fit/volume_supply.h"

#include "base/text.h"

const struct storage_class *volume_claim_awaits_consumer(const struct state *state,
                                                         const struct volume_claim *claim)
{
    if (claim->volume_name || text_empty(claim->storage_class))
        return NULL;

    const struct storage_class *class =
        state_get(state, KIND_STORAGE_CLASS, NULL, claim->storage_class);

    return class && class->waits_for_consumer ? class : NULL;
}

static int volume_compare(const struct volume *a, const struct volume *b)
{
    return a->bytes != b->bytes ? COMPARE(a->bytes, b->bytes) : object_compare(&a->meta, &b->meta);
}

static int by_claim_size(const void *left, const void *right)
{
    const struct volume_claim *a = ((const struct unbound_claim *)left)->claim;
    const struct volume_claim *b = ((const struct unbound_claim *)right)->claim;

    return a->bytes != b->bytes ? COMPARE(a->bytes, b->bytes) : object_compare(&a->meta, &b->meta);
}

static void find_volumes(const struct state *state, struct unbound_claim *unbound,
                         struct arena *arena)
{
    STATE_EACH(struct volume, volume, state, KIND_VOLUME) {
        const struct node_terms *terms = &volume->stated_affinity;

        if (!volume_serves(volume, unbound->claim, unbound->class->meta.name))
            continue;
        if (volume->claim_name) {
            unbound->set_aside = volume;
            return;
        }
        label_index_add(&unbound->volumes,
                        terms->count == 1 ? terms->items[0] : (struct requirements){0}, volume,
                        arena);
    }
}

static void find_capacities(const struct state *state, struct unbound_claim *unbound,
                            struct arena *arena)
{
    const struct storage_class *class = unbound->class;
    const struct csi_driver *driver =
        class->driver ? state_get(state, KIND_CSI_DRIVER, NULL, class->driver->text) : NULL;

    unbound->needs_capacity = driver && driver->reports_capacity;
    if (!unbound->needs_capacity)
        return;
    STATE_EACH(struct storage_capacity, capacity, state, KIND_STORAGE_CAPACITY)
        if (capacity->largest_bytes >= unbound->claim->bytes &&
            text_equal(capacity->storage_class, class->meta.name))
            label_index_add(&unbound->capacities, capacity->nodes.requirements, capacity, arena);
}

struct volume_supply volume_supply_find(const struct state *state, const struct pod *pod,
                                        struct arena *arena)
{
    struct volume_supply supply = {0};

    VEC_EACH(name, &pod->extras->volume_claims) {
        struct unbound_claim unbound = {
            .claim = state_get(state, KIND_VOLUME_CLAIM, pod->meta.namespace, *name)};

        unbound.class = unbound.claim ? volume_claim_awaits_consumer(state, unbound.claim) : NULL;
        if (!unbound.class || pod_repeats_claim(pod, name))
            continue;
        if (!unbound.claim->selected_node)
            find_volumes(state, &unbound, arena);
        find_capacities(state, &unbound, arena);
        vec_push_in(arena, &supply, unbound);
    }
    vec_sort(&supply, by_claim_size);
    return supply;
}

static bool is_chosen_earlier(const struct volume_supply *supply,
                              const struct unbound_claim *unbound, const struct volume *volume)
{
    for (const struct unbound_claim *earlier = supply->items; earlier < unbound; earlier++)
        if (earlier->chosen == volume)
            return true;
    return false;
}

static const struct volume *smallest_volume(const struct volume_supply *supply,
                                            const struct unbound_claim *unbound,
                                            const struct site *site)
{
    const struct volume *best = unbound->set_aside;
    const struct label_bucket *bucket = NULL;

    if (best)
        return site_meets_terms(site, &best->stated_affinity) ? best : NULL;
    for (uint32_t cursor = 0;
         (bucket = label_index_next(&unbound->volumes, site->labels, &cursor));) {
        VEC_EACH(item, bucket) {
            const struct volume *volume = *item;

            if ((!best || volume_compare(volume, best) < 0) &&
                site_meets_terms(site, &volume->stated_affinity) &&
                !is_chosen_earlier(supply, unbound, volume))
                best = volume;
        }
    }
    return best;
}

static bool has_capacity(const struct unbound_claim *unbound, const struct labels *labels)
{
    const struct label_bucket *bucket = NULL;

    for (uint32_t cursor = 0; (bucket = label_index_next(&unbound->capacities, labels, &cursor));)
        VEC_EACH(item, bucket)
            if (selector_matches(&((const struct storage_capacity *)*item)->nodes, labels))
                return true;
    return !unbound->needs_capacity;
}

enum supply_verdict volume_supply_choose(struct volume_supply *supply, const struct site *site)
{
    VEC_EACH(unbound, supply) {
        const char *selected = unbound->claim->selected_node;

        if (selected && !text_equal(selected, site->host->node->meta.name))
            return SUPPLY_NONE;
    }
    VEC_EACH(unbound, supply) {
        unbound->chosen = smallest_volume(supply, unbound, site);
        if (unbound->chosen)
            continue;
        if (!unbound->class->driver || !site_meets_terms(site, &unbound->class->allowed_topologies))
            return SUPPLY_NONE;
        if (!has_capacity(unbound, site->labels))
            return SUPPLY_NO_CAPACITY;
    }
    return SUPPLY_FOUND;
}
