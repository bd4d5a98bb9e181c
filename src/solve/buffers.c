#include "solve/buffers.h"

#include "fit/demand.h"
#include "fit/fit.h"
#include "fit/why.h"

enum {
    BASE_EFFORT = 1000 * 1000,
    EFFORT_PER_POD = 20,
};

struct buffer_pod {
    struct pod pod;
    struct buffer_account *account;
};

static struct buffer_account *account_of(const struct pod *pod)
{
    return ((const struct buffer_pod *)pod)->account;
}

struct buffer_accounts buffers_add_pods(const struct snapshot *snapshot, struct pod_vector *pods,
                                        struct arena *pods_arena, struct arena *arena)
{
    const struct object_list *buffers = &snapshot->objects[KIND_CAPACITY_BUFFER];
    struct buffer_accounts accounts = {ARENA_ARRAY(arena, struct buffer_account, buffers->count)};
    uint32_t total = 0;

    VEC_EACH(object, buffers) {
        const struct capacity_buffer *buffer = (const struct capacity_buffer *)*object;
        const struct pod_template *template = snapshot_find(
            snapshot, buffer->template_kind, buffer->meta.namespace, buffer->template_name);

        if (buffer->meta.deleted_ms)
            continue;

        struct buffer_account *account = &accounts.items[accounts.count++];

        *account = (struct buffer_account){buffer, template,
                                           buffer_measure(buffer, template, &total, arena)};
        if (!account->size.pods)
            continue;

        struct buffer_pod *made = ARENA_NEW(arena, struct buffer_pod);

        *made = (struct buffer_pod){*template->pod, account};
        made->pod.meta.name = buffer->meta.name;
        made->pod.owner = buffer->owner;
        for (uint32_t i = 0; i < account->size.pods; i++)
            vec_push_in(pods_arena, pods, &made->pod);
    }
    return accounts;
}

struct guests {
    VEC(const struct pod *) pods;
    VEC(struct group *) groups;
};

static void add_guest(struct guests *guests, const struct pod *pod, struct group *group,
                      struct arena *arena)
{
    vec_push_in(arena, &guests->pods, pod);
    vec_push_in(arena, &guests->groups, group);
}

static struct round_request request_for(const struct guests *guests)
{
    return (struct round_request){guests->pods.items, guests->groups.items, guests->pods.count,
                                  .effort =
                                      BASE_EFFORT + (uint64_t)EFFORT_PER_POD * guests->pods.count};
}

/* Giving way. Nodes that hold nothing but buffers may have used up a pool's limits while real pods
 * wait. Buffers then stay out of those nodes, so that they go as empty, and launch no others. */

struct yielding {
    struct site_list idle;
    VEC(struct menu *) menus;
    VEC(int64_t *) allowances; /* of `menus`, as they were */
};

static bool is_idle(const struct site *site)
{
    VEC_EACH(pod, &site->host->pods)
        if (pod_is_reschedulable(*pod))
            return false;
    return site->menu && site->menu->limits.count && !site->gone && !site->sick &&
           !site->guests.count;
}

/* The pools that could launch for the pods that `real` left, if the idle sites were gone. */
static uint64_t *starved_pools(const struct round *real, struct site_list idle, struct arena *arena)
{
    struct world *world = real->world;
    uint64_t *starved = bitset_new(arena, bitset_words(world->menus.count));
    struct guests left = {0};

    VEC_EACH(batch, &real->batches)
        VEC_EACH(pod, &(*batch)->waiting)
            add_guest(&left, *pod, (*batch)->group, arena);
    if (!left.pods.count || !idle.count)
        return starved;

    struct round_request request = request_for(&left);

    VEC_EACH(site, &idle)
        world_set_gone(world, *site, true);

    struct round *trial = round_run(world, &request, arena);

    VEC_EACH(site, &trial->planned)
        bitset_add(starved, (*site)->backing->menu->index);
    round_undo(trial);
    VEC_EACH(site, &idle)
        world_set_gone(world, *site, false);
    return starved;
}

static struct yielding begin_yielding(const struct round *real, struct arena *arena)
{
    struct yielding yielding = {0};
    struct site_list idle = {0};

    VEC_EACH(site, &real->world->sites)
        if (is_idle(*site))
            vec_push_in(arena, &idle, *site);

    const uint64_t *starved = starved_pools(real, idle, arena);

    VEC_EACH(site, &idle) {
        (*site)->sick = bitset_has(starved, (*site)->menu->index);
        vec_push_in(arena, &yielding.idle, *site);
    }
    VEC_EACH(menu, &real->world->menus) {
        if (!bitset_has(starved, (*menu)->index))
            continue;
        vec_push_in(arena, &yielding.menus, *menu);
        vec_push_in(arena, &yielding.allowances, (*menu)->allowance);
        (*menu)->allowance = ARENA_ARRAY(arena, int64_t, (*menu)->limits.count);
    }
    return yielding;
}

static void end_yielding(const struct yielding *yielding)
{
    VEC_EACH(site, &yielding->idle)
        (*site)->sick = false;
    for (uint32_t i = 0; i < yielding->menus.count; i++)
        yielding->menus.items[i]->allowance = yielding->allowances.items[i];
}

/* Joining. A node that is planned for real pods takes a buffer's pod only if it has the room. */

static bool join_site(struct world *world, struct site *site, struct guest guest,
                      struct demand *demand)
{
    if (site_shortage(site, guest.group->need, world->axes.count) >= 0)
        return false;
    VEC_EACH(way, &demand->ways) {
        const struct backing *backing = fit_planned(world, demand, way->choice, site);

        if (backing && backing->price <= site->backing->price) {
            planned_site_adopt(world, site, way->choice, backing);
            fit_place(world, site, guest);
            account_of(guest.pod)->launching++;
            return true;
        }
    }
    return false;
}

/* Of each group, up to as many pods as `wanted` has for it try to join. Returns the rest. */
static struct guests join_planned(struct round *real, const struct round_request *request,
                                  uint32_t *wanted, struct arena *arena)
{
    struct world *world = real->world;
    uint32_t *cursors = ARENA_ARRAY(arena, uint32_t, world->groups.count);
    struct guests rest = {0};

    for (uint32_t i = 0; i < request->count; i++) {
        struct group *group = request->groups[i];
        uint32_t *at = &cursors[group->index];
        bool joined = false;

        while (wanted[group->index] && *at < real->planned.count && !joined) {
            struct demand *demand = group_least_demand(world, group);

            demand_list_ways(world, demand);
            joined = join_site(world, real->planned.items[*at],
                               (struct guest){request->pods[i], group}, demand);
            *at += !joined;
        }
        if (joined)
            wanted[group->index]--;
        else
            add_guest(&rest, request->pods[i], group, arena);
    }
    return rest;
}

/* For each group, how many of its pods found no real site; NULL if all did. */
static uint32_t *count_homeless(const struct round *round, struct arena *arena)
{
    uint32_t *counts = ARENA_ARRAY(arena, uint32_t, round->world->groups.count);
    bool any = round->planned.count > 0;

    VEC_EACH(site, &round->planned)
        VEC_EACH(guest, &(*site)->guests)
            counts[guest->group->index]++;
    VEC_EACH(batch, &round->batches) {
        counts[(*batch)->group->index] += (*batch)->waiting.count;
        any |= (*batch)->waiting.count > 0;
    }
    return any ? counts : NULL;
}

static void count_placed(const struct round *round)
{
    VEC_EACH(site, &round->planned)
        VEC_EACH(guest, &(*site)->guests)
            account_of(guest->pod)->launching++;
    VEC_EACH(site, &round->world->sites) {
        VEC_EACH(guest, &(*site)->guests) {
            if (!pod_is_buffer(guest->pod))
                continue;
            if (host_is_initialized((*site)->host))
                account_of(guest->pod)->ready++;
            else
                account_of(guest->pod)->starting++;
        }
    }
}

struct round *buffers_place(struct round *real, struct round_request request, struct arena *arena)
{
    struct yielding yielding = begin_yielding(real, arena);

    request.effort = BASE_EFFORT + (uint64_t)EFFORT_PER_POD * request.count;

    struct round *round = round_run(real->world, &request, arena);
    uint32_t *homeless = real->planned.count ? count_homeless(round, arena) : NULL;

    if (homeless) {
        round_undo(round);

        struct guests rest = join_planned(real, &request, homeless, arena);

        request = request_for(&rest);
        round = round_run(real->world, &request, arena);
    }
    count_placed(round);
    VEC_EACH(batch, &round->batches)
        if ((*batch)->waiting.count && yielding.menus.count)
            account_of(vec_last(&(*batch)->waiting))->why_unplaced =
                "it gives way to pods that wait for room within a pool's limits";
    end_yielding(&yielding);
    return round;
}

static void explain_batch(struct world *world, const struct batch *batch, struct arena *arena)
{
    struct buffer_account *account =
        batch->waiting.count ? account_of(vec_last(&batch->waiting)) : NULL;

    if (account && !account->why_unplaced)
        account->why_unplaced = why_unschedulable(world, batch->group, arena);
}

void buffers_explain(const struct round *round, struct arena *arena)
{
    VEC_EACH(batch, &round->batches)
        explain_batch(round->world, *batch, arena);
    VEC_EACH(batch, &round->refused)
        explain_batch(round->world, *batch, arena);
}
