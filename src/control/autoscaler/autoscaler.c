/* Assembles the autoscaler and takes it through its phases:
 * list everything, campaign, catch up with the last leader, act, stop. */
#include "control/autoscaler/autoscaler.h"

#include "base/alloc.h"
#include "control/autoscaler/fleet.h"
#include "kube/informer.h"

enum phase {
    PHASE_SYNCING,
    PHASE_STANDING_BY,
    PHASE_CATCHING_UP,
    PHASE_ACTING,
    PHASE_STOPPED,
};

struct autoscaler {
    struct fleet fleet;
    struct arena arena;
    struct log log;
    enum phase phase;
    struct kube_election_options *election_options; /* NULL without a Lease */
    struct kube_election *election;
    struct kube_informer *catch_up;
    struct timer stop_timer;
    void (*stopped)(void *context, const struct error *why);
    void *context;
};

/* The provider hears of classes, and answers with their catalogs. */

static void catalog_changed(void *context, const struct catalog *catalog)
{
    struct autoscaler *autoscaler = context;

    state_put(autoscaler->fleet.control.state, catalog);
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
    provider->context = autoscaler;
    state_observe(control->state, announce_class, autoscaler);
    for (uint32_t i = 0; i < provider->class_kind_count; i++)
        cluster_sync_follow_class(control->sync, provider->class_kinds[i], optional);
}

static void start_acting(struct autoscaler *autoscaler)
{
    log_info(&autoscaler->log, "starting controllers");
    autoscaler->phase = PHASE_ACTING;
    provider_start(autoscaler->fleet.provider);
    manager_start(autoscaler->fleet.manager);
}

static void end_catch_up(struct autoscaler *autoscaler)
{
    kube_informer_free(autoscaler->catch_up);
    autoscaler->catch_up = NULL;
}

static void stop_acting(struct autoscaler *autoscaler)
{
    end_catch_up(autoscaler);
    manager_stop(autoscaler->fleet.manager);
    if (autoscaler->phase == PHASE_ACTING)
        provider_stop(autoscaler->fleet.provider);
    autoscaler->phase = PHASE_STOPPED;
}

static void claim_listed(void *context, enum kube_change change, struct json *object)
{
    struct autoscaler *autoscaler = context;
    struct error err = {0};

    (void)change;
    if (!control_learn(&autoscaler->fleet.control, KIND_NODE_CLAIM, object, &err))
        log_debug(&autoscaler->log, "skipping unreadable NodeClaim", "error", err.text);
}

static void caught_up(void *context, const char *resource_version)
{
    (void)resource_version;
    end_catch_up(context);
    start_acting(context);
}

/* A standby's watch may lag behind the last leader's final claims. Planning without them would
 * launch their nodes a second time, so the claims are listed afresh. */
static void elected(void *context)
{
    static const struct kube_selection claims = {.resource = &KUBE_NODE_CLAIMS};
    static const struct kube_informer_handler handler = {.object = claim_listed,
                                                         .list_end = caught_up};
    struct autoscaler *autoscaler = context;

    autoscaler->phase = PHASE_CATCHING_UP;
    autoscaler->catch_up =
        kube_informer_new(autoscaler->fleet.control.cluster, &claims, &handler, autoscaler);
}

static void lease_lost(void *context, const struct error *why)
{
    struct autoscaler *autoscaler = context;

    stop_acting(autoscaler);
    if (autoscaler->stopped)
        autoscaler->stopped(autoscaler->context, why);
}

static void synced(void *context)
{
    static const struct kube_election_handler handler = {.elected = elected, .lost = lease_lost};
    struct autoscaler *autoscaler = context;
    const struct control *control = &autoscaler->fleet.control;

    if (autoscaler->phase != PHASE_SYNCING)
        return;
    log_info(&autoscaler->log, "caches synced", "nodes",
             LOG_VALUE("%u", state_count(control->state, KIND_NODE)), "pods",
             LOG_VALUE("%u", state_count(control->state, KIND_POD)));
    if (!autoscaler->election_options) {
        start_acting(autoscaler);
        return;
    }
    autoscaler->phase = PHASE_STANDING_BY;
    autoscaler->election =
        kube_election_new(control->cluster, autoscaler->election_options, &handler, autoscaler);
}

static void report_stopped(void *context)
{
    struct autoscaler *autoscaler = context;

    if (autoscaler->stopped)
        autoscaler->stopped(autoscaler->context, NULL);
}

static struct kube_election_options *copy_election(struct arena *arena,
                                                   const struct kube_election_options *options)
{
    struct kube_election_options *copy = arena_copy(arena, options, 1, sizeof(*options));

    copy->namespace = arena_strdup(arena, options->namespace);
    copy->name = arena_strdup(arena, options->name);
    copy->identity = arena_strdup(arena, options->identity);
    return copy;
}

struct autoscaler *autoscaler_new(const struct autoscaler_options *options)
{
    struct autoscaler *autoscaler = NEW(struct autoscaler);
    struct fleet *fleet = &autoscaler->fleet;

    autoscaler->log = *kube_cluster_log(options->cluster);
    autoscaler->log.name = "autoscaler";
    autoscaler->stopped = options->stopped;
    autoscaler->context = options->context;
    if (options->election)
        autoscaler->election_options = copy_election(&autoscaler->arena, options->election);

    fleet->provider = options->provider;
    fleet->settings = options->settings;
    control_init(&fleet->control, options->cluster, options->interner, options->metrics,
                 "karpenter");
    timer_init(&autoscaler->stop_timer, fleet->control.platform, report_stopped, autoscaler);
    connect_provider(autoscaler);
    fleet->manager = manager_new(&fleet->control, autoscaler_table());
    cluster_sync_on_synced(fleet->control.sync, synced, autoscaler);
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
    stop_acting(autoscaler);
    timer_stop(&autoscaler->stop_timer);
    kube_election_free(autoscaler->election);
    manager_free(autoscaler->fleet.manager);
    autoscaler->fleet.provider->handler.catalog_changed = ignore_catalog;
    state_forget(autoscaler->fleet.control.state, autoscaler);
    control_done(&autoscaler->fleet.control);
    arena_done(&autoscaler->arena);
    free(autoscaler);
}

void autoscaler_stop(struct autoscaler *autoscaler)
{
    if (autoscaler->phase == PHASE_STOPPED)
        return;
    stop_acting(autoscaler);
    if (autoscaler->election)
        kube_election_release(autoscaler->election, report_stopped);
    else
        timer_after(&autoscaler->stop_timer, 0);
}

/* An outage passes by itself, and would mark every replica unready at once. */
static bool needs_a_person(const struct error *err)
{
    return err && (err->kind == ERROR_DENIED || err->kind == ERROR_NOT_FOUND);
}

bool autoscaler_ready(const struct autoscaler *autoscaler, struct error *err)
{
    const struct error *problem = cluster_sync_error(autoscaler->fleet.control.sync);

    if (autoscaler->phase == PHASE_STOPPED)
        return error_set(err, ERROR_NOT_READY, "shutting down");
    if (autoscaler->phase == PHASE_SYNCING)
        return error_set(err, ERROR_NOT_READY, "%s",
                         problem ? problem->text : "listing the cluster's objects");
    if (!needs_a_person(problem) && autoscaler->election)
        problem = kube_election_error(autoscaler->election);
    if (needs_a_person(problem))
        return error_set(err, ERROR_NOT_READY, "%s", problem->text);
    return true;
}

bool autoscaler_is_acting(const struct autoscaler *autoscaler)
{
    return autoscaler->phase == PHASE_ACTING;
}

const struct state *autoscaler_state(const struct autoscaler *autoscaler)
{
    return autoscaler->fleet.control.state;
}
