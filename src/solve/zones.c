/* A claim that leaves its zone open may land in any, and all of them often land in one. For each
 * controller, this pins just enough planned nodes that its pods are certain to have two zones. */
#include "model/names.h"
#include "solve/round_steps.h"

/* How much dearer a node may be in the zone that is chosen for it. */
#define ZONE_ALLOWANCE 1.025

struct zone {
    const struct atom *name;
    uint32_t pinned;
    bool tried;
};

struct spreading {
    struct round *round;
    struct map *footprints;
    VEC(struct zone) zones;
};

static struct footprint *footprint_of(struct spreading *spreading, const struct pod *pod)
{
    const struct round *round = spreading->round;
    struct map_entry *entry = map_entry_for(spreading->footprints, &pod->owner, sizeof(void *));

    if (!entry->value) {
        struct footprint footprint =
            replicas_matter(pod) ? replicas_footprint(round->request.replicas, pod->owner, false)
                                 : (struct footprint){.many_zones = true};

        entry->value = arena_copy(round->arena, &footprint, 1, sizeof(footprint));
    }
    return entry->value;
}

static void note_guests(struct spreading *spreading, const struct site *site)
{
    VEC_EACH(guest, &site->guests)
        if (guest == site->guests.items || guest->group != guest[-1].group)
            footprint_add(footprint_of(spreading, guest->pod), site);
}

static void list_zones(struct spreading *spreading, const struct menu *menu)
{
    const struct atom *const *column = menu_column(menu, KNOWN(LABEL_ZONE));

    for (uint32_t i = 0; i < menu->options.count; i++) {
        bool known = !column[i];

        VEC_EACH(zone, &spreading->zones)
            known |= zone->name == column[i];
        if (!known)
            vec_push_in(spreading->round->arena, &spreading->zones, (struct zone){column[i]});
    }
}

/* How many of the site's pods would be helped by its being in this zone. */
static uint32_t benefit(struct spreading *spreading, const struct site *site,
                        const struct atom *zone)
{
    uint32_t helped = 0;

    VEC_EACH(guest, &site->guests) {
        if (guest > site->guests.items && guest->group == guest[-1].group)
            continue;

        const struct footprint *footprint = footprint_of(spreading, guest->pod);

        helped += footprint->many_sites && !footprint->many_zones && footprint->zone != zone;
    }
    return helped;
}

static bool pin(struct round *round, struct site *site, const struct atom *zone)
{
    const struct choice *pinned = choice_pin(round->world, site->choices.items[0],
                                             &(struct label){KNOWN(LABEL_ZONE), zone}, 1);
    const struct backing *backing = fit_again(round->world, site, pinned);

    if (!backing || backing->price > site->backing->price * ZONE_ALLOWANCE ||
        backing_option(backing)->rank != backing_option(site->backing)->rank)
        return false;
    planned_site_adopt(round->world, site, pinned, backing);
    return true;
}

static void choose_zone(struct spreading *spreading, struct site *site)
{
    VEC_EACH(zone, &spreading->zones)
        zone->tried = false;
    for (;;) {
        struct zone *best = NULL;
        uint32_t most = 0;

        VEC_EACH(zone, &spreading->zones) {
            uint32_t helped = zone->tried ? 0 : benefit(spreading, site, zone->name);

            if (helped > most || (best && helped == most && zone->pinned < best->pinned)) {
                best = zone;
                most = helped;
            }
        }
        if (!best)
            return;
        best->tried = true;
        if (pin(spreading->round, site, best->name)) {
            best->pinned++;
            note_guests(spreading, site);
            return;
        }
    }
}

void round_spread_zones(struct round *round)
{
    struct spreading spreading = {round, map_new_in(round->arena)};

    if (!round->planned.count)
        return;
    VEC_EACH(menu, &round->world->menus)
        list_zones(&spreading, *menu);
    VEC_EACH(site, &round->journal)
        if ((*site)->host && (site == round->journal.items || site[-1] != *site))
            note_guests(&spreading, *site);
    VEC_EACH(site, &round->planned)
        note_guests(&spreading, *site);
    VEC_EACH(site, &round->planned)
        if (spreading.zones.count > 1 && site_label(*site, KNOWN(LABEL_ZONE)) == &label_undecided)
            choose_zone(&spreading, *site);
}
