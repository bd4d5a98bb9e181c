/* The register of workload clusters. One that needs Nodes has a link from a probe's success until
 * it is unreachable or its kubeconfig changes, so clusters that are down cost only their probes. */
#include "control/clusterapi/workload.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "control/clusterapi/workload_link.h"
#include "control/clusterapi/workload_probe.h"
#include "control/clusterapi/workload_secrets.h"

struct workload {
    struct workloads *workloads;
    char *key;
    char *uid;
    enum workload_need need;
    struct probe probe;
    struct workload_link *link; /* or NULL */
};

struct listener {
    const struct workload_observer *observer;
    void *context;
};

struct workloads {
    struct kube_cluster *management;
    char *namespace;
    struct workload_secrets *secrets; /* NULL until a cluster is needed */
    struct prober prober;
    struct map by_key;
    VEC(struct listener) listeners;
};

static void tell_changed(void *context, const char *key)
{
    const struct workloads *workloads = context;

    VEC_EACH(listener, &workloads->listeners)
        if (listener->observer->changed)
            listener->observer->changed(listener->context, key);
}

static void tell_node(void *context, const char *key, const struct node *before,
                      const struct node *after)
{
    const struct workloads *workloads = context;

    VEC_EACH(listener, &workloads->listeners)
        if (listener->observer->node)
            listener->observer->node(listener->context, key, before, after);
}

static struct kube_config *read_config(struct probe *probe, struct error *err)
{
    const struct workload *workload = CONTAINER_OF(probe, struct workload, probe);

    return workload_secrets_config(workload->workloads->secrets, workload->key, err);
}

static void open_link(struct workload *workload)
{
    static const struct workload_observer RELAY = {tell_changed, tell_node};
    struct workloads *workloads = workload->workloads;
    struct error err;

    if (workload->link || workload->need != WORKLOAD_NEED_NODES ||
        workload->probe.health != WORKLOAD_REACHABLE || workload->probe.problem)
        return;

    struct kube_config *config = read_config(&workload->probe, &err);

    if (!config)
        return;
    workload->link =
        workload_link_new_take(workloads->management, workload->key, config, &RELAY, workloads);
    workload->probe.keep_open = true;
}

static void close_link(struct workload *workload)
{
    struct workload_link *link = workload->link;

    workload->link = NULL;
    workload->probe.keep_open = false;
    workload_link_close(link);
    if (link)
        tell_changed(workload->workloads, workload->key);
}

static void on_probed(struct probe *probe, bool news)
{
    struct workload *workload = CONTAINER_OF(probe, struct workload, probe);

    if (probe->health == WORKLOAD_UNREACHABLE)
        close_link(workload);
    else if (workload->link && news && !probe->problem)
        workload_link_relist(workload->link);
    open_link(workload);
    if (!news)
        return;
    if (probe->health == WORKLOAD_UNREACHABLE)
        log_warn(kube_cluster_log(workload->workloads->management),
                 "cannot reach a workload cluster", "cluster", workload->key, "error",
                 probe->problem);
    tell_changed(workload->workloads, workload->key);
}

static void on_secret_changed(void *context, const char *key)
{
    const struct workloads *workloads = context;
    struct workload *workload = map_get(&workloads->by_key, key);

    if (!workload)
        return;
    close_link(workload);
    probe_again(&workload->probe);
}

static struct workload *workload_add(struct workloads *workloads, const char *key, const char *uid)
{
    struct workload *workload = NEW(struct workload);

    if (!workloads->secrets)
        workloads->secrets = workload_secrets_new(workloads->management, workloads->namespace,
                                                  on_secret_changed, workloads);
    *workload = (struct workload){.workloads = workloads, .key = xstrdup(key), .uid = xstrdup(uid)};
    probe_init(&workload->probe, &workloads->prober);
    map_put(&workloads->by_key, key, workload);
    return workload;
}

static void workload_free(void *value)
{
    struct workload *workload = value;

    workload_link_close(workload->link);
    probe_done(&workload->probe);
    free(workload->key);
    free(workload->uid);
    free(workload);
}

struct workloads *workloads_new(struct kube_cluster *management, const char *namespace)
{
    static const struct prober_handler HANDLER = {read_config, on_probed};
    struct workloads *workloads = NEW(struct workloads);

    workloads->management = management;
    workloads->namespace = text_empty(namespace) ? NULL : xstrdup(namespace);
    prober_init(&workloads->prober, kube_cluster_platform(management), &HANDLER);
    return workloads;
}

void workloads_free(struct workloads *workloads)
{
    if (!workloads)
        return;
    map_done_with(&workloads->by_key, workload_free);
    prober_done(&workloads->prober);
    workload_secrets_free(workloads->secrets);
    vec_done(&workloads->listeners);
    free(workloads->namespace);
    free(workloads);
}

void workloads_need(struct workloads *workloads, const char *key, const char *uid,
                    enum workload_need need)
{
    struct workload *workload = map_get(&workloads->by_key, key);

    if (workload && (need == WORKLOAD_NEED_NOTHING || !text_equal(workload->uid, uid))) {
        workload_free(map_remove(&workloads->by_key, key));
        workload = NULL;
        tell_changed(workloads, key);
    }
    if (need == WORKLOAD_NEED_NOTHING)
        return;
    if (!workload)
        workload = workload_add(workloads, key, uid);
    workload->need = need;
    if (need == WORKLOAD_NEED_NODES)
        open_link(workload);
    else
        close_link(workload);
}

void workloads_observe(struct workloads *workloads, const struct workload_observer *observer,
                       void *context)
{
    vec_push(&workloads->listeners, ((struct listener){observer, context}));
}

void workloads_forget(struct workloads *workloads, const void *context)
{
    uint32_t kept = 0;

    VEC_EACH(listener, &workloads->listeners)
        if (listener->context != context)
            workloads->listeners.items[kept++] = *listener;
    workloads->listeners.count = kept;
}

struct workload_probe workload_probe(const struct workloads *workloads, const char *key)
{
    const struct workload *workload = map_get(&workloads->by_key, key);

    if (!workload)
        return (struct workload_probe){.problem = ""};
    return (struct workload_probe){workload->probe.health, workload->probe.answered_ms,
                                   workload->probe.problem ? workload->probe.problem : ""};
}

const struct control *workload_nodes(const struct workloads *workloads, const char *key)
{
    const struct workload *workload = map_get(&workloads->by_key, key);

    if (!workload || !workload->link || workload->probe.problem)
        return NULL;
    return workload_link_nodes(workload->link);
}

const struct node *workload_node_with_id(const struct control *nodes, const char *provider_id)
{
    const struct host *host =
        text_empty(provider_id) ? NULL : state_host_of_provider_id(nodes->state, provider_id);

    return host ? host->node : NULL;
}

struct refusal {
    struct operation operation;
    struct timer timer;
    kube_reply_fn *done;
    void *context;
};

static void refusal_free(struct operation *operation)
{
    struct refusal *refusal = CONTAINER_OF(operation, struct refusal, operation);

    timer_stop(&refusal->timer);
    free(refusal);
}

static void refuse(void *context)
{
    const struct refusal *refusal = context;
    struct kube_reply reply = {0};

    error_set(&reply.error, ERROR_UNREACHABLE, "there is no connection to the workload cluster");
    refusal->done(refusal->context, &reply);
}

struct operation *workload_call(struct workloads *workloads, const char *key,
                                const struct kube_request *request, kube_reply_fn *done,
                                void *context)
{
    const struct workload *workload = map_get(&workloads->by_key, key);

    if (workload && workload->link)
        return workload_link_call(workload->link, request, done, context);

    struct refusal *refusal = NEW(struct refusal);

    *refusal = (struct refusal){.operation = {refusal_free}, .done = done, .context = context};
    timer_init(&refusal->timer, kube_cluster_platform(workloads->management), refuse, refusal);
    timer_after(&refusal->timer, 0);
    return &refusal->operation;
}

struct workload_hold *workload_hold(struct workloads *workloads, const char *key,
                                    void (*wake)(void *context), void *context)
{
    const struct workload *workload = map_get(&workloads->by_key, key);

    return workload && workload->link ? workload_link_hold(workload->link, wake, context) : NULL;
}
