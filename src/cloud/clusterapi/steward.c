/* A pass reads the MachineDeployment, then its Machines, and writes what the ledger plans. */
#include "cloud/clusterapi/steward.h"

#include "base/alloc.h"
#include "base/text.h"
#include "kube/call.h"

#define GATHER_MS 50
#define MOST_CONFLICTS 8

struct steward {
    struct capi_cloud *cloud;
    char *name;
    struct list waiting; /* for the next pass */
    struct list heard;   /* by this one, whose reads all began after they came */
    struct timer start;
    uint32_t conflicts;

    struct operation *call; /* NULL between passes */
    struct arena *arena;    /* the pass's */
    const struct json *deployment;
    struct ledger_plan plan;
};

#define PETITION_OF(item) CONTAINER_OF(item, struct petition, link)

static void end_pass(struct steward *steward)
{
    operation_clear(&steward->call);
    if (steward->arena)
        arena_done(steward->arena);
    free(steward->arena);
    steward->arena = NULL;
}

static void steward_free(void *item)
{
    struct steward *steward = item;

    end_pass(steward);
    timer_stop(&steward->start);
    free(steward->name);
    free(steward);
}

void stewards_done(struct capi_cloud *cloud)
{
    map_done_with(&cloud->stewards, steward_free);
    cloud->stewards = (struct map){0};
}

static void deliver_verdicts(struct steward *steward)
{
    for (struct list_link *link = steward->heard.first, *next = NULL; link; link = next) {
        next = link->next;
        if (PETITION_OF(link)->wish.verdict != VERDICT_NONE) {
            list_remove(link);
            timer_after(&PETITION_OF(link)->answered, 0);
        }
    }
}

/* Those that have no answer yet are heard again. */
static void finish(struct steward *steward)
{
    end_pass(steward);
    while (steward->heard.first)
        list_append(&steward->waiting, steward->heard.first);
    if (steward->waiting.first)
        timer_after(&steward->start, GATHER_MS);
    else
        steward_free(map_remove(&steward->cloud->stewards, steward->name));
}

static void fail(struct steward *steward, const struct error *err)
{
    if (err->kind != ERROR_CONFLICT || ++steward->conflicts > MOST_CONFLICTS) {
        for (struct list_link *link = steward->heard.first; link; link = link->next)
            wish_answer(&PETITION_OF(link)->wish, VERDICT_FAILED, "the management cluster: %s",
                        err->text);
        deliver_verdicts(steward);
        steward->conflicts = 0;
    }
    finish(steward);
}

static void call(struct steward *steward, enum capi_kind kind, struct kube_request request,
                 kube_reply_fn *done)
{
    const struct capi_cloud *cloud = steward->cloud;

    request.resource = capi_resource(cloud->cache, kind);
    request.namespace = cloud->options.namespace;
    operation_free(steward->call);
    steward->call = kube_call(cloud->options.management, &request, done, steward);
}

static void write_object(struct steward *steward, enum kube_verb verb, const struct json *object,
                         const struct json *body, kube_reply_fn *done)
{
    struct error err;

    if (!kube_cluster_may_write(steward->cloud->options.workload)) {
        error_set(&err, ERROR_READ_ONLY, "not written, since this process does not hold the Lease");
        fail(steward, &err);
        return;
    }

    /* Only the ledger depends on what else the object says. */
    bool ledger = object == steward->deployment;

    call(steward, ledger ? CAPI_MACHINE_DEPLOYMENT : CAPI_MACHINE,
         (struct kube_request){
             verb, .name = capi_name(object), .body = body, .uid = capi_uid(object),
             .resource_version = ledger ? kube_metadata(object, "resourceVersion") : NULL},
         done);
}

static void write_machines(struct steward *steward);

static void on_machine_written(void *context, const struct kube_reply *reply)
{
    if (kube_reply_ok(reply) || reply->error.kind == ERROR_NOT_FOUND)
        write_machines(context);
    else
        fail(context, &reply->error);
}

static void write_machines(struct steward *steward)
{
    struct ledger_plan *plan = &steward->plan;

    if (plan->marks.count) {
        AUTO_JSON struct json *patch = json_new_object();

        capi_set_annotation(patch, CAPI_DELETE_MACHINE_ANNOTATION, "tenon");
        write_object(steward, KUBE_MERGE_PATCH, plan->marks.items[--plan->marks.count], patch,
                     on_machine_written);
    } else if (plan->deletes.count) {
        write_object(steward, KUBE_DELETE, plan->deletes.items[--plan->deletes.count], NULL,
                     on_machine_written);
    } else {
        deliver_verdicts(steward);
        steward->conflicts = 0;
        finish(steward);
    }
}

static void on_ledger_written(void *context, const struct kube_reply *reply)
{
    struct steward *steward = context;
    const struct json *replicas = json_at(steward->plan.patch, "spec.replicas");

    if (!kube_reply_ok(reply)) {
        fail(steward, &reply->error);
        return;
    }
    if (replicas)
        log_info(kube_cluster_log(steward->cloud->options.management), "scaled",
                 "MachineDeployment", steward->name, "replicas",
                 LOG_VALUE("%d", (int)json_int_or(replicas, 0)));
    write_machines(steward);
}

static void on_machines(void *context, const struct kube_reply *reply)
{
    struct steward *steward = context;
    const struct capi_cloud *cloud = steward->cloud;
    struct arena *arena = steward->arena;
    struct error err = reply->error;
    const struct json *cluster =
        kube_reply_ok(reply) ? cloud_cluster(cloud, &(struct capi_view){cloud->cache, arena}, &err)
                             : NULL;

    if (!cluster) {
        fail(steward, &err);
        return;
    }

    struct json *list = json_copy(reply->object);
    struct ledger_facts facts = {
        steward->deployment,
        .paused = capi_is_paused(cluster, NULL) || deployment_is_paused(steward->deployment),
        .now_ms = platform_now_ms(cloud->platform),
    };
    VEC(struct wish *) wishes = {0};

    json_give(arena, list);
    JSON_EACH(machine, json_get(list, "items"))
        if (text_equal(capi_cluster_name(machine), cloud->options.cluster_name))
            vec_push_in(arena, &facts.machines, machine);
    for (struct list_link *link = steward->heard.first; link; link = link->next)
        vec_push_in(arena, &wishes, &PETITION_OF(link)->wish);
    steward->plan = ledger_plan(&facts, wishes.items, wishes.count, arena);
    if (steward->plan.patch)
        write_object(steward, KUBE_MERGE_PATCH, steward->deployment, steward->plan.patch,
                     on_ledger_written);
    else
        write_machines(steward);
}

static void report_absence(struct steward *steward)
{
    for (struct list_link *link = steward->heard.first; link; link = link->next) {
        struct wish *wish = &PETITION_OF(link)->wish;

        wish_answer(wish, wish->kind == WISH_TERMINATE ? VERDICT_GONE : VERDICT_REFUSED,
                    "this cluster has no MachineDeployment %s", steward->name);
    }
    deliver_verdicts(steward);
    finish(steward);
}

static void on_deployment(void *context, const struct kube_reply *reply)
{
    struct steward *steward = context;

    if (!kube_reply_ok(reply) && (reply->error.kind != ERROR_NOT_FOUND || reply->unserved)) {
        fail(steward, &reply->error);
    } else if (!kube_reply_ok(reply) || !text_equal(capi_cluster_name(reply->object),
                                                    steward->cloud->options.cluster_name)) {
        report_absence(steward);
    } else {
        struct json *deployment = json_copy(reply->object);
        const char *selector =
            arena_printf(steward->arena, CAPI_DEPLOYMENT_NAME_LABEL "=%s", steward->name);

        json_give(steward->arena, deployment);
        steward->deployment = deployment;
        call(steward, CAPI_MACHINE, (struct kube_request){KUBE_LIST, .label_selector = selector},
             on_machines);
    }
}

static void start_pass(void *context)
{
    struct steward *steward = context;

    while (steward->waiting.first) {
        PETITION_OF(steward->waiting.first)->wish.verdict = VERDICT_NONE;
        list_append(&steward->heard, steward->waiting.first);
    }
    steward->arena = NEW(struct arena);
    call(steward, CAPI_MACHINE_DEPLOYMENT, (struct kube_request){KUBE_GET, .name = steward->name},
         on_deployment);
}

void steward_submit(struct capi_cloud *cloud, const char *deployment, struct petition *petition)
{
    struct steward *steward = map_get(&cloud->stewards, deployment);

    if (!steward) {
        steward = NEW(struct steward);
        *steward = (struct steward){cloud, xstrdup(deployment)};
        timer_init(&steward->start, cloud->platform, start_pass, steward);
        timer_after(&steward->start, GATHER_MS);
        map_put(&cloud->stewards, deployment, steward);
    }
    list_append(&steward->waiting, &petition->link);
}
