/* Assembles the autoscaler. */
#include "control/autoscaler/autoscaler.h"

#include "base/alloc.h"
#include "control/autoscaler/fleet.h"
#include "control/autoscaler/leftovers.h"
#include "control/shadow/shadow.h"
#include "state/pool_catalogs.h"

#define SETTLE_MS (5 * SECOND_MS)

struct autoscaler {
    struct fleet fleet;
    struct role *role;
};

/* The provider hears of classes, and answers with their catalogs. */

static void catalog_changed(void *context, const struct catalog *catalog)
{
    struct autoscaler *autoscaler = context;

    state_put(autoscaler->fleet.control.state, catalog);
}

static const struct catalog *overlay_catalog(void *context, const struct catalog *catalog,
                                             const struct node_claim *claim)
{
    const struct autoscaler *autoscaler = context;

    return state_overlay_catalog(autoscaler->fleet.control.state, pool_name_of(claim), catalog);
}

static void announce_class(void *context, enum kind kind, const void *before, const void *after)
{
    struct fleet *fleet = &((struct autoscaler *)context)->fleet;

    if (kind != KIND_NODE_CLASS)
        return;
    if (after) {
        provider_class_changed(fleet->provider, after);
        return;
    }

    const char *key = ((const struct object *)before)->name;

    provider_class_removed(fleet->provider, key);
    state_remove(fleet->control.state, KIND_CATALOG, NULL, key);
}

static void connect_provider(struct autoscaler *autoscaler)
{
    struct provider *provider = autoscaler->fleet.provider;
    struct control *control = &autoscaler->fleet.control;
    bool optional = provider->class_kind_count > 1;

    provider->handler.catalog_changed = catalog_changed;
    provider->handler.overlay = overlay_catalog;
    provider->context = autoscaler;
    state_observe(control->state, announce_class, autoscaler);
    for (uint32_t i = 0; i < provider->class_kind_count; i++)
        cluster_sync_follow_class(control->sync, provider->class_kinds[i], optional);
}

static void start_acting(void *context)
{
    struct fleet *fleet = &((struct autoscaler *)context)->fleet;

    if (!fleet->settings.shadow)
        provider_start(fleet->provider);
    manager_start(fleet->manager);
}

static void stop_acting(void *context)
{
    struct fleet *fleet = &((struct autoscaler *)context)->fleet;

    manager_stop(fleet->manager);
    provider_stop(fleet->provider);
}

static void tidy(void *context, bool alone)
{
    struct fleet *fleet = &((struct autoscaler *)context)->fleet;

    if (!fleet->settings.shadow)
        leftovers_clear(&fleet->control, alone);
}

struct autoscaler *autoscaler_new(const struct autoscaler_options *options)
{
    /* Planning without the last leader's final claims would launch their nodes a second time. */
    static const struct role_spec spec = {.name = "autoscaler",
                                          .catch_up_kind = KIND_NODE_CLAIM,
                                          .tidy = tidy,
                                          .settle_ms = SETTLE_MS,
                                          .start = start_acting,
                                          .stop = stop_acting};
    struct autoscaler *autoscaler = NEW(struct autoscaler);
    struct fleet *fleet = &autoscaler->fleet;

    fleet->provider = options->provider;
    fleet->settings = options->settings;
    control_init(&fleet->control, options->cluster, options->interner, options->metrics,
                 kube_recorder_new(options->cluster, "karpenter"));
    state_set_gates(fleet->control.state, fleet->settings.gates);
    cluster_sync_withhold(fleet->control.sync, GATED_KINDS & ~fleet->settings.gated_on);
    connect_provider(autoscaler);
    fleet->manager =
        manager_new(&fleet->control, fleet->settings.shadow ? shadow_table() : autoscaler_table());
    autoscaler->role = role_new(&fleet->control, &spec, autoscaler, &options->role);
    return autoscaler;
}

static void ignore_catalog(void *context, const struct catalog *catalog)
{
    (void)context;
    (void)catalog;
}

void autoscaler_free(struct autoscaler *autoscaler)
{
    if (!autoscaler)
        return;
    role_free(autoscaler->role);
    manager_free(autoscaler->fleet.manager);
    autoscaler->fleet.provider->handler = (struct provider_handler){ignore_catalog};
    state_forget(autoscaler->fleet.control.state, autoscaler);
    control_done(&autoscaler->fleet.control);
    free(autoscaler);
}

struct role *autoscaler_role(const struct autoscaler *autoscaler)
{
    return autoscaler->role;
}

struct cluster_sync *autoscaler_sync(const struct autoscaler *autoscaler)
{
    return autoscaler->fleet.control.sync;
}

const struct state *autoscaler_state(const struct autoscaler *autoscaler)
{
    return autoscaler->fleet.control.state;
}
