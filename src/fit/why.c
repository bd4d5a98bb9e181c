#include "fit/why.h"

enum {
    MOST_CAUSES = 4
};

struct cause {
    struct misfit misfit;
    uint32_t nodes;
};

static void describe_check(struct buf *out, const struct check *check)
{
    const char *key = check->counter->key->text;

    switch (check->kind) {
    case CHECK_SPREAD:
        buf_printf(out, "its topologySpreadConstraints on %s (maxSkew %d", key, check->max_skew);
        if (check->min_domains > 1)
            buf_printf(out, ", minDomains %d", check->min_domains);
        buf_add_text(out, ") would not hold");
        break;
    case CHECK_AFFINITY:
        buf_printf(out, "its podAffinity finds no matching pod in the same %s", key);
        break;
    case CHECK_ANTI_AFFINITY:
        buf_printf(out, "its podAntiAffinity finds a matching pod in the same %s", key);
        break;
    case CHECK_REPELLED:
        buf_printf(out, "the podAntiAffinity of another pod in the same %s excludes it", key);
        break;
    }
}

static void describe_axis(struct buf *out, struct axis axis)
{
    if (!axis.name)
        buf_add_text(out, "it requests a resource that no node has");
    else if (axis.volumes)
        buf_printf(out, "no more %s volumes can be attached", axis.name->text);
    else
        buf_printf(out, "not enough %s", axis.name->text);
}

static void describe_taint(struct buf *out, const struct taint *taint)
{
    buf_printf(out, "it does not tolerate the taint %s%s%s:%s", taint->key->text,
               taint->value->length ? "=" : "", taint->value->text,
               taint_effect_name(taint->effect));
}

static void describe_need(struct buf *out, const char *subject,
                          const struct requirement *requirement)
{
    buf_printf(out, "%s ", subject);
    if (!requirement) {
        buf_add_text(out, "has nodeSelectorTerms that match no node");
        return;
    }
    buf_add_text(out, "needs ");
    requirement_describe(out, requirement);
}

void why_misfit(struct buf *out, const struct world *world, struct misfit misfit)
{
    switch (misfit.kind) {
    case FITS:
        buf_add_text(out, "it fits");
        break;
    case MISFIT_LEAVING:
        buf_add_text(out, "the node is being removed");
        break;
    case MISFIT_NOT_READY:
        buf_add_text(out, "the node is not Ready");
        break;
    case MISFIT_TAINT:
        describe_taint(out, misfit.taint);
        break;
    case MISFIT_SELECTOR:
        describe_need(out, "it", misfit.requirement);
        break;
    case MISFIT_VOLUME:
        describe_need(out, "its volume", misfit.requirement);
        break;
    case MISFIT_RESOURCE:
        describe_axis(out, world->axes.items[misfit.axis]);
        break;
    case MISFIT_PORT:
        buf_printf(out, "host port %u is taken", misfit.port->port);
        break;
    case MISFIT_TOPOLOGY:
        describe_check(out, misfit.check);
        break;
    }
}

static bool same_cause(struct misfit a, struct misfit b)
{
    if (a.kind != b.kind)
        return false;
    if (a.kind == MISFIT_TAINT)
        return a.taint->key == b.taint->key && a.taint->value == b.taint->value;
    return a.kind == MISFIT_RESOURCE ? a.axis == b.axis : a.check == b.check;
}

static void describe_sites(struct buf *out, struct world *world, struct demand *demand)
{
    struct cause causes[MOST_CAUSES];
    uint32_t count = 0;
    uint32_t others = 0;

    VEC_EACH(site, &world->sites) {
        struct misfit misfit = fit_real(world, demand, *site);
        uint32_t at = 0;

        while (at < count && !same_cause(causes[at].misfit, misfit))
            at++;
        if (at == count && count < MOST_CAUSES)
            causes[count++] = (struct cause){misfit};
        if (at < count)
            causes[at].nodes++;
        else
            others++;
    }
    for (uint32_t i = 0; i < count; i++) {
        buf_separate(out, "; ");
        buf_printf(out, "%u existing node%s: ", causes[i].nodes, causes[i].nodes == 1 ? "" : "s");
        why_misfit(out, world, causes[i].misfit);
    }
    if (others)
        buf_printf(out, "; %u more for other reasons", others);
}

const char *why_unschedulable(struct world *world, struct group *group, struct arena *arena)
{
    SCOPED_BUF(text);

    if (group->refusal)
        return arena_strdup(arena, group->refusal);
    if (!world->menus.count && !world->idle_pools.count)
        buf_add_text(&text, "there is no NodePool");
    VEC_EACH(menu, &world->menus) {
        buf_separate(&text, "; ");
        buf_printf(&text, "pool %s: ", (*menu)->pool->meta.name);
        if (!why_not_pool(&text, world, group, *menu))
            buf_add_text(&text, "the search for a place reached its limit");
    }
    VEC_EACH(idle, &world->idle_pools) {
        buf_separate(&text, "; ");
        buf_printf(&text, "pool %s: %s", idle->pool->meta.name, idle->reason);
    }
    describe_sites(&text, world, group_least_demand(world, group));
    return arena_strdup(arena, buf_text(&text));
}

const char *why_with_volumes(struct world *world, const struct pod *pod, const char *reason,
                             struct arena *arena)
{
    SCOPED_BUF(volumes);

    storage_describe(&volumes, world->storage, pod);
    return volumes.length ? arena_printf(arena, "%s; %s", reason, buf_text(&volumes)) : reason;
}

const char *why_gated(const struct pod *pod, struct arena *arena)
{
    return arena_printf(arena, "spec.schedulingGates holds it back until %s is removed",
                        pod->extras->gate->text);
}
