/* A launch looks for the claim's record before anything else, so that a capacity error or an
 * unready class never hides a machine that an earlier attempt made. */
#include "cloud/sim/requests.h"

#include "base/alloc.h"
#include "base/text.h"
#include "kube/call.h"

struct request {
    struct operation operation;
    struct sim_cloud *cloud;
    char *claim_uid;
    const struct node_claim *claim; /* of a launch */
    struct operation *call;
    struct timer later; /* for a reply that needs no call */
    provider_reply_fn *done;
    void *context;
};

static void request_free(struct operation *operation)
{
    struct request *request = CONTAINER_OF(operation, struct request, operation);

    operation_free(request->call);
    timer_stop(&request->later);
    object_release(request->claim);
    free(request->claim_uid);
    free(request);
}

static struct request *request_new(struct sim_cloud *cloud, const char *claim_uid,
                                   provider_reply_fn *done, void *context)
{
    struct request *request = NEW(struct request);

    *request = (struct request){
        {request_free}, cloud, xstrdup(claim_uid), .done = done, .context = context,
    };
    return request;
}

static void reply_later(struct request *request, timer_fn *reply)
{
    timer_init(&request->later, kube_cluster_platform(request->cloud->cluster), reply, request);
    timer_after(&request->later, 0);
}

static void fail(struct request *request, const struct error *err)
{
    request->done(request->context, &(struct provider_reply){.error = *err});
}

static void call(struct request *request, enum kube_verb verb, const struct json *body,
                 kube_reply_fn *done)
{
    SCOPED_ARENA(arena);
    struct kube_request details = {verb, &KUBE_CONFIG_MAPS, request->cloud->namespace,
                                   body ? NULL : record_name(&arena, request->claim_uid),
                                   .body = body};

    operation_free(request->call);
    request->call = kube_call(request->cloud->cluster, &details, done, request);
}

static void reply_with_record(void *context, const struct kube_reply *answer)
{
    struct request *request = context;
    SCOPED_ARENA(arena);
    struct provider_reply reply = {.error = answer->error};
    struct record record;
    struct instance instance;

    if (kube_reply_ok(answer) && record_decode(&arena, answer->object, &record, &reply.error) &&
        record_describe(&arena, request->cloud->market.interner, &record, &instance, &reply.error))
        reply = (struct provider_reply){.instances = &instance, .count = 1};
    request->done(request->context, &reply);
}

static void on_created(void *context, const struct kube_reply *answer)
{
    if (answer->error.kind == ERROR_EXISTS)
        call(context, KUBE_GET, NULL, reply_with_record);
    else
        reply_with_record(context, answer);
}

static void on_looked_up(void *context, const struct kube_reply *answer)
{
    struct request *request = context;
    SCOPED_ARENA(arena);
    struct record_order order;
    struct error err;

    if (answer->error.kind != ERROR_NOT_FOUND) {
        reply_with_record(request, answer);
    } else if (market_sell(&request->cloud->market, &arena, request->claim, &order, &err)) {
        AUTO_JSON struct json *record = record_encode(request->cloud->namespace, &order);

        call(request, KUBE_CREATE, record, on_created);
    } else {
        fail(request, &err);
    }
}

struct operation *sim_launch(struct sim_cloud *cloud, const struct node_claim *claim,
                             provider_reply_fn *done, void *context)
{
    struct request *request = request_new(cloud, claim->meta.uid, done, context);

    object_retain(claim);
    request->claim = claim;
    call(request, KUBE_GET, NULL, on_looked_up);
    return &request->operation;
}

/* To call a real machine gone would release its claim and leave it running, unowned. */
static void refuse_foreign(void *context)
{
    struct error err;

    error_set(&err, ERROR_INVALID,
              "its provider ID is not that of a simulated machine; run tenon with the provider "
              "that launched it");
    fail(context, &err);
}

static struct operation *ask_about(struct request *request, const struct instance_ref *ref,
                                   enum kube_verb verb, kube_reply_fn *done)
{
    if (text_empty(ref->provider_id) || record_owns_provider_id(ref->provider_id))
        call(request, verb, NULL, done);
    else
        reply_later(request, refuse_foreign);
    return &request->operation;
}

static void deny_existence(void *context)
{
    struct error err;

    error_set(&err, ERROR_NOT_FOUND, "the instance is hidden");
    fail(context, &err);
}

struct operation *sim_get(struct sim_cloud *cloud, const struct instance_ref *ref,
                          provider_reply_fn *done, void *context)
{
    struct request *request = request_new(cloud, ref->claim_uid, done, context);

    if (!fleet_hides(cloud->fleet, ref->claim_uid))
        return ask_about(request, ref, KUBE_GET, reply_with_record);
    reply_later(request, deny_existence);
    return &request->operation;
}

static void on_deleted(void *context, const struct kube_reply *answer)
{
    struct request *request = context;
    struct error err = answer->error;

    if (kube_reply_ok(answer))
        error_set(&err, ERROR_NOT_FOUND, "the instance is gone");
    if (err.kind == ERROR_NOT_FOUND)
        market_release(&request->cloud->market, request->claim_uid);
    fail(request, &err);
}

struct operation *sim_terminate(struct sim_cloud *cloud, const struct instance_ref *ref,
                                provider_reply_fn *done, void *context)
{
    return ask_about(request_new(cloud, ref->claim_uid, done, context), ref, KUBE_DELETE,
                     on_deleted);
}

static void reply_with_fleet(void *context)
{
    struct request *request = context;
    SCOPED_ARENA(arena);
    struct provider_reply reply = fleet_list(request->cloud->fleet, &arena);

    request->done(request->context, &reply);
}

struct operation *sim_list(struct sim_cloud *cloud, provider_reply_fn *done, void *context)
{
    struct request *request = request_new(cloud, "", done, context);

    reply_later(request, reply_with_fleet);
    return &request->operation;
}
