/* Drains have a cache of their own, so that all of it can be dropped when the last one ends. */
#include "control/clusterapi/workload_link.h"

#include "base/alloc.h"
#include "base/list.h"
#include "control/drain.h"
#include "kube/gate.h"

#define QPS 20
#define BURST 30

/* Nothing announces that a watch has recovered or fallen silent. */
#define REVIEW_MS SECOND_MS

struct view {
    struct interner interner;
    struct control control;
    bool current; /* as last announced */
};

struct workload_link {
    uint32_t refs;
    char *key;
    struct kube_cluster *cluster;
    const struct workload_observer *observer;
    void *context;
    struct view *nodes;  /* NULL once it is closed */
    struct view *drains; /* NULL without holds */
    struct evictor *evictor;
    struct list holds;
    struct timer review;
};

struct workload_hold {
    struct workload_link *link;
    struct list_link member;
    void (*wake)(void *context);
    void *context;
};

struct link_call {
    struct operation operation;
    struct workload_link *link;
    struct operation *call;
};

static bool is_current(const struct view *view)
{
    return view && cluster_sync_current(view->control.sync, ALL_KINDS);
}

static bool has_turned(struct view *view)
{
    if (!view || view->current == is_current(view))
        return false;
    view->current = !view->current;
    return true;
}

static void wake_holds(const struct workload_link *link)
{
    for (struct list_link *member = link->holds.first; member; member = member->next) {
        const struct workload_hold *hold = CONTAINER_OF(member, struct workload_hold, member);

        hold->wake(hold->context);
    }
}

static void review(void *context)
{
    struct workload_link *link = context;

    timer_after(&link->review, REVIEW_MS);
    if (has_turned(link->drains))
        wake_holds(link);
    if (has_turned(link->nodes))
        link->observer->changed(link->context, link->key);
}

static struct view *view_new(struct workload_link *link, uint32_t kinds, state_observer_fn *observe)
{
    struct view *view = NEW(struct view);

    interner_init(&view->interner);
    control_init(&view->control, link->cluster, &view->interner, NULL, NULL);
    cluster_sync_follow(view->control.sync, kinds);
    cluster_sync_on_synced(view->control.sync, review, link);
    state_observe(view->control.state, observe, link);
    return view;
}

static void view_drop(struct workload_link *link, struct view **view)
{
    state_forget((*view)->control.state, link);
    control_done(&(*view)->control);
    interner_done(&(*view)->interner);
    free(*view);
    *view = NULL;
}

static void on_node(void *context, enum kind kind, const void *before, const void *after)
{
    const struct workload_link *link = context;

    (void)kind;
    link->observer->node(link->context, link->key, before, after);
}

struct workload_link *workload_link_new_take(struct kube_cluster *management, const char *key,
                                             struct kube_config *config,
                                             const struct workload_observer *observer,
                                             void *context)
{
    struct platform *platform = kube_cluster_platform(management);
    struct workload_link *link = NEW(struct workload_link);
    struct kube_cluster_options options = {
        .qps = QPS, .burst = BURST, .log = *kube_cluster_log(management)};

    *link = (struct workload_link){
        .refs = 1, .key = xstrdup(key), .observer = observer, .context = context};
    options.log.name = arena_printf(&config->arena, "workload %s", key);
    link->cluster = kube_cluster_new_take(platform, config, &options);
    kube_cluster_share_gate(link->cluster, management);
    link->nodes = view_new(link, KIND_BIT(KIND_NODE), on_node);
    timer_init(&link->review, platform, review, link);
    timer_after(&link->review, REVIEW_MS);
    return link;
}

static void release(struct workload_link *link)
{
    if (--link->refs > 0)
        return;
    timer_stop(&link->review);
    kube_cluster_free(link->cluster);
    free(link->key);
    free(link);
}

void workload_link_close(struct workload_link *link)
{
    if (!link)
        return;
    kube_cluster_allow_writes_until(link->cluster, 0);
    view_drop(link, &link->nodes);
    wake_holds(link);
    release(link);
}

void workload_link_relist(struct workload_link *link)
{
    view_drop(link, &link->nodes);
    link->nodes = view_new(link, KIND_BIT(KIND_NODE), on_node);
}

const struct control *workload_link_nodes(struct workload_link *link)
{
    /* Whoever is turned away must hear of the recovery, however soon it comes. */
    link->nodes->current &= is_current(link->nodes);
    return link->nodes->current ? &link->nodes->control : NULL;
}

static void call_free(struct operation *operation)
{
    struct link_call *call = CONTAINER_OF(operation, struct link_call, operation);

    operation_free(call->call);
    release(call->link);
    free(call);
}

struct operation *workload_link_call(struct workload_link *link, const struct kube_request *request,
                                     kube_reply_fn *done, void *context)
{
    struct link_call *call = NEW(struct link_call);

    link->refs++;
    *call = (struct link_call){{call_free}, link, kube_call(link->cluster, request, done, context)};
    return &call->operation;
}

static void on_drain_change(void *context, enum kind kind, const void *before, const void *after)
{
    const struct workload_link *link = context;

    (void)kind, (void)before, (void)after;
    if (cluster_sync_synced(link->drains->control.sync))
        wake_holds(link);
}

struct workload_hold *workload_link_hold(struct workload_link *link, void (*wake)(void *context),
                                         void *context)
{
    struct workload_hold *hold = NEW(struct workload_hold);

    *hold = (struct workload_hold){.link = link, .wake = wake, .context = context};
    if (!link->drains) {
        link->drains = view_new(link, KIND_BIT(KIND_NODE) | DRAIN_KINDS, on_drain_change);
        link->evictor = evictor_new(&link->drains->control);
    }
    link->refs++;
    list_append(&link->holds, &hold->member);
    return hold;
}

void workload_release(struct workload_hold *hold)
{
    if (!hold)
        return;

    struct workload_link *link = hold->link;

    list_remove(&hold->member);
    free(hold);
    if (link->holds.count == 0) {
        evictor_free(link->evictor);
        view_drop(link, &link->drains);
    }
    release(link);
}

const struct control *workload_hold_control(const struct workload_hold *hold)
{
    return &hold->link->drains->control;
}

struct evictor *workload_hold_evictor(const struct workload_hold *hold)
{
    return hold->link->evictor;
}

bool workload_hold_stale(const struct workload_hold *hold)
{
    return !hold->link->nodes;
}
