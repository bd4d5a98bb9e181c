/* Pause is not consulted: a probe and a cache change nothing, and are ready when the pause ends. */
#include "control/clusterapi/connection.h"

#include "base/alloc.h"
#include "control/clusterapi/workload.h"

struct memory {
    struct workloads *workloads;
    char *key;
};

static void on_changed(void *context, const char *key)
{
    capi_wake(context, CAPI_CLUSTER, key);
}

static void *init(struct capi *capi)
{
    static const struct workload_observer OBSERVER = {.changed = on_changed};

    capi->workloads = workloads_new(capi->control->cluster, capi->namespace);
    workloads_observe(capi->workloads, &OBSERVER, capi);
    return capi->workloads;
}

static void done(void *data)
{
    workloads_free(data);
}

static void forget(void *data)
{
    struct memory *memory = data;

    workloads_need(memory->workloads, memory->key, NULL, WORKLOAD_NEED_NOTHING);
    free(memory->key);
}

static enum workload_need need_of(const struct capi_pass *pass)
{
    const struct json *cluster = pass->original;

    if (!json_is_true(capi_field(cluster, CAPI_INFRASTRUCTURE_PROVISIONED)))
        return WORKLOAD_NEED_NOTHING;

    struct capi_objects machines =
        capi_list_cluster(&pass->view, CAPI_MACHINE, capi_namespace(cluster), capi_name(cluster));

    return machines.count > 0 ? WORKLOAD_NEED_NODES : WORKLOAD_NEED_PROBE;
}

static int64_t reconcile(struct capi_pass *pass)
{
    struct memory *memory = capi_memory(pass, sizeof(*memory));

    if (!memory->key)
        *memory = (struct memory){pass->capi->workloads, xstrdup(pass->key)};
    workloads_need(memory->workloads, pass->key, capi_uid(pass->original), need_of(pass));
    return NEVER_MS;
}

const struct capi_ops capi_connection_ops = {
    .reconcile = reconcile, .init = init, .done = done, .forget = forget};
