#include "solve/explain.h"

#include <math.h>

#include "base/text.h"
#include "fit/demand.h"
#include "fit/why.h"
#include "model/names.h"

struct inquiry {
    struct pod_explanation *result;
    struct world *world;
    struct group *group;
    struct demand *demand;
    struct arena *arena;
};

static bool lists(struct pod_list pods, const struct pod *pod)
{
    VEC_EACH(item, &pods)
        if (*item == pod)
            return true;
    return false;
}

const char *pod_why_skipped(const struct pod *pod, struct arena *arena)
{
    if (pod_is_terminal(pod))
        return "it has finished";
    if (pod->meta.deleted_ms)
        return "it is being deleted";
    if (pod->extras->gate)
        return why_gated(pod, arena);
    if (pod_is_daemon(pod))
        return "it belongs to a DaemonSet, and runs only on the node that it was made for";
    if (pod_is_mirror(pod))
        return "it is a static pod of one node";
    if (pod->extras->nominated_node && !pod->nomination_ours)
        return arena_printf(arena, "the scheduler is making room for it on %s",
                            pod->extras->nominated_node->text);
    return "it is not waiting for a node";
}

static void find_outcome(struct pod_explanation *result, const struct plan *plan,
                         struct arena *arena)
{
    const struct pod *pod = result->pod;

    VEC_EACH(claim, &plan->claims)
        if (lists(claim->pods, pod))
            result->claim = claim;
    VEC_EACH(placement, &plan->placements)
        if (lists(placement->pods, pod))
            result->node = host_name(placement->host);
    VEC_EACH(item, &plan->unschedulable)
        if (item->pod == pod)
            result->reason = item->reason;
    if (result->claim || result->node) {
        result->outcome = result->claim ? OUTCOME_NEW_NODE : OUTCOME_EXISTING_NODE;
    } else if (*result->reason) {
        result->outcome = OUTCOME_UNSCHEDULABLE;
    } else if (pod->node_name && !pod_is_terminal(pod)) {
        result->outcome = OUTCOME_BOUND;
    } else {
        result->outcome = OUTCOME_SKIPPED;
        result->reason = pod_why_skipped(pod, arena);
    }
}

static const struct host *host_without(const struct host *host, const struct pod *pod,
                                       struct arena *arena)
{
    struct host *copy = arena_copy(arena, host, 1, sizeof(*host));

    copy->pods = (__typeof__(copy->pods)){0};
    VEC_EACH(other, &host->pods)
        if (*other != pod)
            vec_push_in(arena, &copy->pods, *other);
    return copy;
}

/* A pod would otherwise compete with itself for room, ports and topology domains. */
static const struct snapshot *snapshot_without(const struct snapshot *snapshot,
                                               const struct pod *pod, struct arena *arena)
{
    struct snapshot *copy = arena_copy(arena, snapshot, 1, sizeof(*snapshot));
    VEC(const struct host *) hosts = {0};
    VEC(const struct object *) pending = {0};

    VEC_EACH(host, &snapshot->hosts) {
        bool own = pod->node_name && text_equal(host_name(*host), pod->node_name->text);

        vec_push_in(arena, &hosts, own ? host_without(*host, pod, arena) : *host);
    }
    VEC_EACH(other, &snapshot->objects[KIND_POD])
        if (*other != &pod->meta)
            vec_push_in(arena, &pending, *other);
    copy->hosts.items = hosts.items;
    copy->objects[KIND_POD] = (struct object_list){pending.items, pending.count};
    return copy;
}

static int64_t free_room(const struct site *site, int axis)
{
    return MAX(site->room[axis] - site->used[axis], 0);
}

/* The largest share of one of the pod's requests that the site lacks. */
static double shortfall(const struct inquiry *inquiry, const struct site *site)
{
    const int64_t *need = inquiry->group->need;
    double worst = 0;

    for (int i = 0; i < (int)inquiry->world->axes.count; i++)
        if (need[i])
            worst = MAX(worst, 1 - (double)free_room(site, i) / (double)need[i]);
    return worst;
}

static struct quantity_text amount_text(struct axis axis, int64_t amount)
{
    const int64_t mebibyte = 1 << 20;
    bool bytes = axis.name == KNOWN(RESOURCE_MEMORY) || axis.name == KNOWN(RESOURCE_STORAGE);

    return quantity_format(axis.name,
                           bytes && amount > mebibyte ? amount - amount % mebibyte : amount);
}

static const char *describe_detail(const struct inquiry *inquiry, const struct site *site,
                                   struct misfit misfit)
{
    if (misfit.kind == MISFIT_RESOURCE && inquiry->world->axes.items[misfit.axis].name) {
        struct axis axis = inquiry->world->axes.items[misfit.axis];

        return arena_printf(inquiry->arena, "needs %s %s, and %s is free",
                            quantity_format(axis.name, inquiry->group->need[misfit.axis]).text,
                            axis.name->text, amount_text(axis, free_room(site, misfit.axis)).text);
    }
    if ((misfit.kind != MISFIT_SELECTOR && misfit.kind != MISFIT_VOLUME) || !misfit.requirement)
        return "";

    const struct atom *value = site_label(site, misfit.requirement->key);

    if (value == &label_undecided)
        return "the label is decided at launch";
    return value ? arena_printf(inquiry->arena, "the node has %s", value->text)
                 : "the node has no such label";
}

static struct verdict judge_site(const struct inquiry *inquiry, const struct site *site,
                                 struct misfit misfit, const char *circumstance)
{
    SCOPED_BUF(reason);

    why_misfit(&reason, inquiry->world, misfit);
    buf_add_text(&reason, circumstance);
    return (struct verdict){host_name(site->host), misfit.kind == FITS,
                            arena_strdup(inquiry->arena, buf_text(&reason)),
                            describe_detail(inquiry, site, misfit)};
}

/* `groups` follows the plan's placements, after the pod's own at index 0. */
static void seat_others(const struct inquiry *inquiry, const struct plan *plan,
                        struct group *const *groups, const struct map *sites)
{
    VEC_EACH(placement, &plan->placements) {
        struct site *site = map_get(sites, host_name(placement->host));

        VEC_EACH(pod, &placement->pods)
            if (*pod != inquiry->result->pod)
                fit_place(inquiry->world, site, (struct guest){*pod, *++groups});
    }
}

/* Spread and affinity also depend on the plan's new nodes, which are not replayed. */
static bool is_crowded_out(struct misfit misfit)
{
    if (misfit.kind == MISFIT_TOPOLOGY)
        return misfit.check->kind == CHECK_ANTI_AFFINITY || misfit.check->kind == CHECK_REPELLED;
    return misfit.kind == MISFIT_RESOURCE || misfit.kind == MISFIT_PORT;
}

/* Each node is judged as it is now and, if the pod fits, again with what the plan puts there. */
static void judge_nodes(const struct inquiry *inquiry, const struct plan *plan,
                        struct group *const *groups)
{
    struct pod_explanation *result = inquiry->result;
    struct world *world = inquiry->world;
    struct map *sites = map_new_in(inquiry->arena);
    double *lacks = ARENA_ARRAY(inquiry->arena, double, world->sites.count);
    double least = INFINITY;

    VEC_EACH(site, &world->sites)
        map_put(sites, host_name((*site)->host), *site);
    VEC_EACH(host, &world->snapshot->hosts) {
        const struct site *site = map_get(sites, host_name(*host));
        struct misfit misfit = fit_real(world, inquiry->demand, site);
        bool only_room =
            misfit.kind == MISFIT_RESOURCE && fit_neighbours(inquiry->demand, site).kind == FITS;

        lacks[site->index] = only_room ? shortfall(inquiry, site) : INFINITY;
        vec_push_in(inquiry->arena, &result->nodes, judge_site(inquiry, site, misfit, ""));
    }
    seat_others(inquiry, plan, groups, sites);
    VEC_EACH(verdict, &result->nodes) {
        const struct site *site = map_get(sites, verdict->name);
        bool own = text_equal(verdict->name, result->node) ||
                   text_equal(verdict->name, atom_text(result->pod->node_name));
        struct misfit misfit = fit_real(world, inquiry->demand, site);

        if (verdict->fits && !own && is_crowded_out(misfit)) {
            *verdict = judge_site(inquiry, site, misfit, " once the plan's other pods are placed");
            if (misfit.kind == MISFIT_RESOURCE)
                lacks[site->index] = shortfall(inquiry, site);
        }
        if (lacks[site->index] < least) {
            least = lacks[site->index];
            result->nearest_miss = verdict;
        }
    }
}

/* The cheapest node that the pool could launch for the pod alone, or NULL. */
static const struct backing *cheapest_node(const struct inquiry *inquiry, struct menu *menu)
{
    const struct backing *best = NULL;

    demand_list_ways(inquiry->world, inquiry->demand);
    VEC_EACH(way, &inquiry->demand->ways) {
        struct backing_request request = {menu, way->choice->matches[menu->index].options,
                                          inquiry->group->need};

        if (!request.options || fit_neighbours(inquiry->demand, &way->stand_in).kind != FITS)
            continue;

        const struct backing *backing =
            backing_find_best(request, world_least_flexibility(inquiry->world), inquiry->arena);

        if (backing && (!best || backing->price < best->price))
            best = backing;
    }
    return best;
}

static struct verdict judge_pool(const struct inquiry *inquiry, struct menu *menu)
{
    SCOPED_BUF(reason);
    struct verdict verdict = {menu->pool->meta.name, .detail = ""};

    if (why_not_pool(&reason, inquiry->world, inquiry->group, menu)) {
        verdict.reason = arena_strdup(inquiry->arena, buf_text(&reason));
        return verdict;
    }

    const struct backing *backing = cheapest_node(inquiry, menu);

    verdict.fits = inquiry->result->outcome != OUTCOME_UNSCHEDULABLE;
    verdict.reason = verdict.fits ? "it can launch a node for the pod"
                                  : "it could launch a node for this pod, but not after the "
                                    "plan's other pods have theirs";
    if (backing) {
        const struct option *option = backing_option(backing);

        verdict.detail = arena_printf(
            inquiry->arena, "alone it would get %s %s at $%.4f an hour",
            atom_text(labels_get(option->offering->labels, KNOWN(LABEL_CAPACITY_TYPE))),
            option->type->name->text, option->offering->price);
    }
    return verdict;
}

static void judge_pools(const struct inquiry *inquiry)
{
    VEC_EACH(menu, &inquiry->world->menus)
        vec_push_in(inquiry->arena, &inquiry->result->pools, judge_pool(inquiry, *menu));
    VEC_EACH(idle, &inquiry->world->idle_pools)
        vec_push_in(inquiry->arena, &inquiry->result->pools,
                    (struct verdict){idle->pool->meta.name, false, idle->reason, ""});
}

struct pod_explanation *explain_pod(const struct snapshot *snapshot,
                                    const struct solve_options *options, const struct plan *plan,
                                    const struct pod *pod, struct arena *arena)
{
    struct pod_explanation *result = ARENA_NEW(arena, struct pod_explanation);
    VEC(const struct pod *) pods = {0};

    *result = (struct pod_explanation){.pod = pod, .reason = ""};
    find_outcome(result, plan, arena);
    if (pod_is_terminal(pod) || pod_is_daemon(pod) || pod_is_mirror(pod))
        return result;
    vec_push_in(arena, &pods, pod);
    VEC_EACH(placement, &plan->placements)
        VEC_EACH(other, &placement->pods)
            if (*other != pod)
                vec_push_in(arena, &pods, *other);

    struct fit_options fit = solver_fit_options(options);
    struct group **groups = ARENA_ARRAY(arena, struct group *, pods.count);
    struct world *world = world_new(snapshot_without(snapshot, pod, arena), &fit, pods.items,
                                    pods.count, groups, arena);

    if (groups[0]->refusal)
        return result;

    struct inquiry inquiry = {result, world, groups[0], group_least_demand(world, groups[0]),
                              arena};

    judge_pools(&inquiry);
    judge_nodes(&inquiry, plan, groups);
    return result;
}
