/* Finds the MachineDeployment that holds a claim's Machine, and asks its steward to remove that. */
#include "base/text.h"
#include "cloud/clusterapi/offers.h"
#include "cloud/clusterapi/request.h"
#include "model/names.h"

static void report_gone(struct capi_request *request)
{
    capi_request_fail(request, ERROR_NOT_FOUND, "the claim has no Machine");
}

static void copy_member(struct json *to, const struct json *from, const char *key)
{
    if (json_get(from, key))
        json_set(to, key, json_copy(json_get(from, key)));
}

/* The old claim, without what described its Machine or its pods. The replacement may have been
 * running for a while, so it gets no startup taints. */
static struct json *heir_manifest(const struct capi_request *request, const struct json *old)
{
    SCOPED_ARENA(arena);
    static const char *const personal[] = {ANNOTATION_MACHINE, ANNOTATION_SEATS,
                                           ANNOTATION_TERMINATION_TIMESTAMP};
    const struct json *ref = json_at(old, "spec.nodeClassRef");
    const struct offer *offer = offers_find(
        request->cloud->offers, arena_printf(&arena, "%s/" CLUSTER_API_CLASS_KIND "/%s",
                                             KUBE_CLUSTER_API_NODE_CLASSES.group,
                                             json_string_or(json_get(ref, "name"), "")));
    struct json *heir = kube_object_new(&KUBE_NODE_CLAIMS, NULL, request->petition.wish.text);
    struct json *metadata = json_get(heir, "metadata");

    copy_member(metadata, json_get(old, "metadata"), "labels");
    copy_member(metadata, json_get(old, "metadata"), "annotations");
    copy_member(metadata, json_get(old, "metadata"), "ownerReferences");
    copy_member(heir, old, "spec");
    json_remove(json_get(heir, "spec"), "startupTaints");
    json_remove(json_get(heir, "spec"), "resources");
    for (size_t i = 0; i < LENGTH(personal); i++)
        capi_set_annotation(heir, personal[i], NULL);
    if (offer && offer->catalog)
        VEC_EACH(key, &offer->catalog->label_keys)
            capi_set_label(heir, (*key)->text, NULL);
    capi_set_label(heir, LABEL_MACHINE_DEPLOYMENT, request->deployment);
    capi_set_annotation(heir, ANNOTATION_SUCCEEDS, capi_name(old));
    capi_set_finalizer(heir, FINALIZER_TERMINATION, true);
    return heir;
}

static void on_heir_created(void *context, const struct kube_reply *reply)
{
    if (kube_reply_ok(reply) || reply->error.kind == ERROR_EXISTS)
        report_gone(context);
    else
        capi_request_fail(context, ERROR_FAILED, reply->error.text);
}

/* The old claim keeps its finalizer until its heir exists. */
static void on_old_claim(void *context, const struct kube_reply *reply)
{
    struct capi_request *request = context;

    if (!kube_reply_ok(reply)) {
        capi_request_fail(request, reply->error.kind, reply->error.text);
        return;
    }

    AUTO_JSON struct json *heir = heir_manifest(request, reply->object);

    capi_request_call(request, request->cloud->options.workload,
                      &(struct kube_request){KUBE_CREATE, &KUBE_NODE_CLAIMS, .body = heir},
                      on_heir_created);
}

static void on_answered(void *context)
{
    struct capi_request *request = context;
    const struct wish *wish = &request->petition.wish;

    if (wish->verdict == VERDICT_LEAVING)
        capi_request_succeed(request, NULL, 0);
    else if (wish->verdict == VERDICT_WAITING)
        capi_request_defer(request, wish->text);
    else if (wish->verdict == VERDICT_GONE)
        report_gone(request);
    else if (wish->verdict == VERDICT_REPLACED)
        capi_request_call(request, request->cloud->options.workload,
                          &(struct kube_request){KUBE_GET, &KUBE_NODE_CLAIMS, NULL, wish->claim},
                          on_old_claim);
    else
        capi_request_fail(request, ERROR_FAILED, wish->text);
}

static void submit(struct capi_request *request, const char *deployment)
{
    request->deployment = arena_strdup(&request->petition.wish.arena, deployment);
    request->petition.wish.kind = WISH_TERMINATE;
    steward_submit(request->cloud, deployment, &request->petition);
}

static bool is_ours(const struct capi_request *request, const struct json *object)
{
    return text_equal(capi_cluster_name(object), request->cloud->options.cluster_name);
}

/* Submits the request if this is its MachineDeployment. */
static bool try_deployment(struct capi_request *request, const struct json *deployment)
{
    SCOPED_ARENA(arena);
    struct error err;

    if (!is_ours(request, deployment) ||
        !ledger_find(ledger_read(deployment, &arena, &err), request->petition.wish.claim))
        return false;
    submit(request, capi_name(deployment));
    return true;
}

static void list_afresh(struct capi_request *request, enum capi_kind kind, kube_reply_fn *done)
{
    const struct capi_cloud *cloud = request->cloud;

    capi_request_call(request, cloud->options.management,
                      &(struct kube_request){KUBE_LIST, capi_resource(cloud->cache, kind),
                                             cloud->options.namespace},
                      done);
}

static void on_machines(void *context, const struct kube_reply *reply)
{
    struct capi_request *request = context;

    if (!kube_reply_ok(reply)) {
        capi_request_fail(request, ERROR_FAILED, reply->error.text);
        return;
    }
    JSON_EACH(machine, json_get(reply->object, "items")) {
        const char *deployment = capi_label(machine, CAPI_DEPLOYMENT_NAME_LABEL);

        if (!text_equal(machine_provider_id(machine), request->petition.wish.provider_id))
            continue;
        if (deployment && is_ours(request, machine))
            submit(request, deployment);
        else
            capi_request_fail(request, ERROR_INVALID,
                              "its Machine is in none of this cluster's MachineDeployments");
        return;
    }
    report_gone(request);
}

static void on_deployments(void *context, const struct kube_reply *reply)
{
    struct capi_request *request = context;

    if (!kube_reply_ok(reply)) {
        capi_request_fail(request, ERROR_FAILED, reply->error.text);
        return;
    }
    JSON_EACH(deployment, json_get(reply->object, "items"))
        if (try_deployment(request, deployment))
            return;
    if (*request->petition.wish.provider_id)
        list_afresh(request, CAPI_MACHINE, on_machines);
    else
        report_gone(request);
}

/* Only the server can say that no ledger has the claim. */
static void start(void *context)
{
    SCOPED_ARENA(arena);
    struct capi_request *request = context;
    struct capi_view view = {request->cloud->cache, &arena};

    if (!capi_request_may_start(request, &view))
        return;

    struct capi_objects deployments = cloud_list(request->cloud, &view, CAPI_MACHINE_DEPLOYMENT);

    VEC_EACH(deployment, &deployments)
        if (try_deployment(request, *deployment))
            return;
    list_afresh(request, CAPI_MACHINE_DEPLOYMENT, on_deployments);
}

struct operation *capi_terminate(struct capi_cloud *cloud, const struct instance_ref *ref,
                                 provider_reply_fn *done, void *context)
{
    return &capi_request_new(cloud, ref, start, on_answered, done, context)->operation;
}
