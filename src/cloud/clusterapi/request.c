/* A request's life, and the two requests that only read. */
#include "cloud/clusterapi/request.h"

#include "base/alloc.h"
#include "base/text.h"

static void request_free(struct operation *operation)
{
    struct capi_request *request = CONTAINER_OF(operation, struct capi_request, operation);

    operation_free(request->call);
    timer_stop(&request->start);
    timer_stop(&request->petition.answered);
    list_remove(&request->petition.link);
    list_remove(&request->launching);
    arena_done(&request->petition.wish.arena);
    object_release(request->claim);
    free(request);
}

struct capi_request *capi_request_new(struct capi_cloud *cloud, const struct instance_ref *ref,
                                      timer_fn *start, timer_fn *answered, provider_reply_fn *done,
                                      void *context)
{
    struct capi_request *request = NEW(struct capi_request);
    struct wish *wish = &request->petition.wish;

    *request = (struct capi_request){{request_free}, cloud, .done = done, .context = context};
    wish->claim = arena_strdup(&wish->arena, ref->claim_name);
    wish->provider_id = arena_strdup(&wish->arena, ref->provider_id);
    timer_init(&request->petition.answered, cloud->platform, answered, request);
    timer_init(&request->start, cloud->platform, start, request);
    timer_after(&request->start, 0);
    return request;
}

void capi_request_fail(struct capi_request *request, enum error_kind kind, const char *text)
{
    struct provider_reply reply = {0};

    error_set(&reply.error, kind, "%s", text);
    request->done(request->context, &reply);
}

void capi_request_defer(struct capi_request *request, const char *text)
{
    struct provider_reply reply = {.under_way = true};

    error_set(&reply.error, ERROR_FAILED, "%s", text);
    request->done(request->context, &reply);
}

void capi_request_succeed(struct capi_request *request, const struct instance *instances,
                          uint32_t count)
{
    request->done(request->context,
                  &(struct provider_reply){.instances = instances, .count = count});
}

bool capi_request_may_start(struct capi_request *request, const struct capi_view *view)
{
    struct error err;

    if (cloud_cluster(request->cloud, view, &err))
        return true;
    capi_request_fail(request, ERROR_FAILED, err.text);
    return false;
}

void capi_request_call(struct capi_request *request, struct kube_cluster *cluster,
                       const struct kube_request *details, kube_reply_fn *done)
{
    operation_free(request->call);
    request->call = kube_call(cluster, details, done, request);
}

struct instances {
    struct instance *items;
    uint32_t count;
    uint32_t capacity;
};

/* With `collectable`, it leaves out what is the MachineDeployment's own doing: a Machine that it
 * has removed, and a replacement. */
static struct instances list_entries(const struct capi_cloud *cloud, const struct capi_view *view,
                                     bool collectable)
{
    struct capi_objects deployments = cloud_list(cloud, view, CAPI_MACHINE_DEPLOYMENT);
    struct instances instances = {0};
    struct error err;

    VEC_EACH(deployment, &deployments) {
        JSON_EACH(entry, ledger_read(*deployment, view->arena, &err)) {
            const char *name = entry_machine(entry);
            const struct json *machine =
                name ? capi_get(view, CAPI_MACHINE, cloud->options.namespace, name) : NULL;
            const char *id = machine_provider_id(machine);

            if (collectable && !entry_is_released(entry) &&
                (entry_is_heir(entry) || (name && !machine)))
                continue;
            if (!*id)
                id = arena_printf(view->arena, PLACEHOLDER_ID "%s", json_key(entry));
            vec_push_in(view->arena, &instances,
                        (struct instance){{json_key(entry), "", id}, entry_ordered_ms(entry)});
        }
    }
    return instances;
}

static void start_list(void *context)
{
    SCOPED_ARENA(arena);
    struct capi_request *request = context;
    struct capi_view view = {request->cloud->cache, &arena};
    struct error err;

    if (!cloud_cluster(request->cloud, &view, &err)) {
        capi_request_fail(request, ERROR_NOT_READY, err.text);
        return;
    }

    struct instances instances = list_entries(request->cloud, &view, true);

    capi_request_succeed(request, instances.items, instances.count);
}

struct operation *capi_list_instances(struct capi_cloud *cloud, provider_reply_fn *done,
                                      void *context)
{
    return &capi_request_new(cloud, &(struct instance_ref){"", "", ""}, start_list, NULL, done,
                             context)
                ->operation;
}

/* The provider ID of the claim's Machine, or NULL. */
static const char *find_cached(const struct capi_request *request, const struct capi_view *view)
{
    const struct wish *wish = &request->petition.wish;

    if (*wish->provider_id) {
        struct capi_objects machines = cloud_list(request->cloud, view, CAPI_MACHINE);

        VEC_EACH(machine, &machines)
            if (text_equal(machine_provider_id(*machine), wish->provider_id))
                return machine_provider_id(*machine);
        return NULL;
    }

    struct instances instances = list_entries(request->cloud, view, false);

    VEC_EACH(instance, &instances)
        if (text_equal(instance->ref.claim_name, wish->claim) &&
            !text_starts_with(instance->ref.provider_id, PLACEHOLDER_ID))
            return instance->ref.provider_id;
    return NULL;
}

static void on_machines_listed(void *context, const struct kube_reply *reply)
{
    SCOPED_ARENA(arena);
    struct capi_request *request = context;
    const char *id = arena_strdup(&arena, request->petition.wish.provider_id);

    if (!kube_reply_ok(reply)) {
        capi_request_fail(request, ERROR_FAILED, reply->error.text);
        return;
    }
    JSON_EACH(machine, json_get(reply->object, "items")) {
        if (text_equal(machine_provider_id(machine), id)) {
            capi_request_succeed(request, &(struct instance){{"", "", id}}, 1);
            return;
        }
    }
    capi_request_fail(request, ERROR_NOT_FOUND, "no Machine has this provider ID");
}

static void start_get(void *context)
{
    SCOPED_ARENA(arena);
    struct capi_request *request = context;
    const struct capi_cloud *cloud = request->cloud;
    struct capi_view view = {cloud->cache, &arena};

    if (!capi_request_may_start(request, &view))
        return;

    const char *id = find_cached(request, &view);
    const char *selector =
        arena_printf(&arena, CAPI_CLUSTER_NAME_LABEL "=%s", cloud->options.cluster_name);

    /* A Node whose Machine is missing goes undrained, so that needs the server's word. */
    if (id)
        capi_request_succeed(request, &(struct instance){{"", "", id}}, 1);
    else if (!*request->petition.wish.provider_id)
        capi_request_fail(request, ERROR_NOT_FOUND, "the claim has no Machine with a provider ID");
    else
        capi_request_call(
            request, cloud->options.management,
            &(struct kube_request){KUBE_LIST, capi_resource(cloud->cache, CAPI_MACHINE),
                                   cloud->options.namespace, .label_selector = selector},
            on_machines_listed);
}

struct operation *capi_get_instance(struct capi_cloud *cloud, const struct instance_ref *ref,
                                    provider_reply_fn *done, void *context)
{
    return &capi_request_new(cloud, ref, start_get, NULL, done, context)->operation;
}
