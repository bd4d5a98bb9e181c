/* A launch first writes its choice of MachineDeployment on the claim. Every later attempt, by any
 * process, then goes to that one ledger. */
#include <inttypes.h>

#include "base/text.h"
#include "cloud/clusterapi/offers.h"
#include "cloud/clusterapi/request.h"
#include "model/names.h"

static const struct offer *offer_of(const struct capi_request *request)
{
    return offers_find(request->cloud->offers, request->claim->spec.class_ref.key);
}

/* Its members are NULL if the class does not offer the request's MachineDeployment. */
static struct choice find_choice(const struct capi_request *request)
{
    const struct offer *offer = offer_of(request);

    if (offer && offer->catalog)
        VEC_EACH(type, &offer->catalog->types)
            VEC_EACH(offering, &type->offerings)
                if (text_equal(offering->group->name->text, request->deployment))
                    return (struct choice){type, offering};
    return (struct choice){0};
}

static void reply_with_instance(struct capi_request *request)
{
    SCOPED_ARENA(arena);
    const struct cluster_api_options *options = &request->cloud->options;
    const struct wish *wish = &request->petition.wish;
    struct interner *interner = options->interner;
    struct choice choice = find_choice(request);
    struct label machine = {
        atom_intern_in(&interner->atoms, &arena, ANNOTATION_MACHINE),
        atom_intern_in(&interner->atoms, &arena,
                       arena_printf(&arena, "%s/%s", options->namespace, wish->machine)),
    };
    struct instance instance = {
        .ref = {"", "", arena_strdup(&arena, wish->text)},
        .labels = labels_none(),
        .annotations = labels_intern(interner, &machine, 1),
        .capacity = request->claim->requests,
        .allocatable = request->claim->requests,
        .image_id = "",
    };

    shared_give(&arena, instance.annotations);
    object_retain(request->claim);
    object_give(&arena, request->claim);
    if (choice.type) {
        instance.labels = labels_merge(interner, choice.type->labels, choice.offering->labels);
        instance.capacity = choice.type->capacity;
        instance.allocatable = choice.type->allocatable;
        shared_give(&arena, instance.labels);
    }
    capi_request_succeed(request, &instance, 1);
}

static void on_answered(void *context)
{
    struct capi_request *request = context;
    const struct wish *wish = &request->petition.wish;

    if (wish->verdict == VERDICT_LAUNCHED) {
        reply_with_instance(request);
    } else if (wish->verdict == VERDICT_WAITING) {
        capi_request_defer(request, wish->text);
    } else if (wish->verdict == VERDICT_REFUSED) {
        capi_request_fail(request, ERROR_NO_CAPACITY, wish->text);
    } else {
        capi_request_fail(request, ERROR_FAILED, wish->text);
    }
}

static void submit(struct capi_request *request)
{
    const struct offer *offer = offer_of(request);
    bool may_order = offer && offer->problem.kind == ERROR_NONE && find_choice(request).offering &&
                     !labels_get_text(request->claim->annotations, ANNOTATION_SUCCEEDS);

    request->petition.wish.kind = may_order ? WISH_LAUNCH : WISH_RESUME;
    steward_submit(request->cloud, request->deployment, &request->petition);
}

/* A Machine may take an hour to start, and the cache can tell how that is going. */
static void resume(struct capi_request *request, const struct capi_view *view)
{
    const char *namespace = request->cloud->options.namespace;
    struct wish *wish = &request->petition.wish;
    struct error err;
    const struct json *deployment =
        capi_get(view, CAPI_MACHINE_DEPLOYMENT, namespace, request->deployment);
    const struct json *entry = json_get(ledger_read(deployment, view->arena, &err), wish->claim);
    const struct json *machine =
        entry_machine(entry) ? capi_get(view, CAPI_MACHINE, namespace, entry_machine(entry)) : NULL;

    if (machine && !capi_is_deleting(machine) && !entry_is_released(entry) &&
        !*machine_provider_id(machine)) {
        wish_report_machine(wish, machine);
        on_answered(request);
    } else {
        submit(request);
    }
}

static void on_pinned(void *context, const struct kube_reply *reply)
{
    if (kube_reply_ok(reply))
        submit(context);
    else if (reply->error.kind == ERROR_CONFLICT)
        capi_request_defer(context, "choosing a MachineDeployment");
    else
        capi_request_fail(context, ERROR_FAILED, reply->error.text);
}

/* Other launches may have chosen it without the catalog knowing yet. */
static bool has_room(const struct capi_cloud *cloud, const struct offering *offering)
{
    uint32_t promised = 0;

    for (struct list_link *link = cloud->launches.first; link; link = link->next)
        promised += text_equal(CONTAINER_OF(link, struct capi_request, launching)->deployment,
                               offering->group->name->text);
    return promised < offering->available;
}

static void pin(struct capi_request *request, const char *deployment)
{
    struct capi_cloud *cloud = request->cloud;
    const struct object *claim = &request->claim->meta;
    struct arena *arena = &request->petition.wish.arena;
    AUTO_JSON struct json *patch = json_new_object();

    request->deployment = arena_strdup(arena, deployment);
    list_append(&cloud->launches, &request->launching);
    capi_set_label(patch, LABEL_MACHINE_DEPLOYMENT, deployment);
    capi_request_call(
        request, cloud->options.workload,
        &(struct kube_request){KUBE_MERGE_PATCH, &KUBE_NODE_CLAIMS, NULL, claim->name,
                               .body = patch, .uid = claim->uid,
                               .resource_version = arena_printf(arena, "%" PRIu64, claim->version)},
        on_pinned);
}

static void choose(struct capi_request *request, struct arena *arena)
{
    const struct offer *offer = offer_of(request);

    if (!offer || offer->problem.kind != ERROR_NONE) {
        capi_request_fail(request, ERROR_NOT_READY,
                          offer ? offer->problem.text : "its node class does not exist");
        return;
    }

    struct choices choices = choices_for_claim(
        arena,
        provider_catalog_for(&request->cloud->provider, offer->catalog, request->claim, arena),
        request->claim);

    VEC_EACH(choice, &choices) {
        if (has_room(request->cloud, choice->offering)) {
            pin(request, choice->offering->group->name->text);
            return;
        }
    }
    capi_request_fail(request, ERROR_NO_CAPACITY,
                      "no MachineDeployment that suits the claim can grow");
}

static void start(void *context)
{
    SCOPED_ARENA(arena);
    struct capi_request *request = context;
    struct capi_view view = {request->cloud->cache, &arena};
    const struct offer *offer = offer_of(request);

    if (!capi_request_may_start(request, &view))
        return;
    request->deployment = labels_get_text(request->claim->meta.labels, LABEL_MACHINE_DEPLOYMENT);
    if (offer && !offer->catalog)
        capi_request_defer(request, "reading the class's MachineDeployments");
    else if (request->deployment)
        resume(request, &view);
    else
        choose(request, &arena);
}

struct operation *capi_launch(struct capi_cloud *cloud, const struct node_claim *claim,
                              provider_reply_fn *done, void *context)
{
    struct instance_ref ref = instance_ref_of(claim);
    struct capi_request *request = capi_request_new(cloud, &ref, start, on_answered, done, context);

    object_retain(claim);
    request->claim = claim;
    return &request->operation;
}
