/* An instance is terminated only after EC2 has just shown its tags, or a fleet has just launched
 * it. It is gone only once it is `terminated`. */
#include "cloud/aws/launch/instances.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cloud/aws/launch/inventory.h"
#include "cloud/aws/launch/namer.h"
#include "cloud/aws/launch/tags.h"

struct request {
    struct operation operation;
    struct aws_instances *instances;
    struct operation *step;
    provider_reply_fn *done;
    void *context;

    /* Of a listing. */
    struct arena arena;
    VEC(struct instance) listed;
    int64_t began_ms;
};

struct aws_instances *aws_instances_new(struct aws *aws)
{
    struct aws_instances *instances = NEW(struct aws_instances);

    instances->aws = aws;
    for (enum batch_kind kind = 0; kind < BATCH_KIND_COUNT; kind++)
        instances->batchers[kind] = batcher_new(aws, kind);
    return instances;
}

void aws_instances_free(struct aws_instances *instances)
{
    if (!instances)
        return;
    aws_instances_stop(instances);
    for (enum batch_kind kind = 0; kind < BATCH_KIND_COUNT; kind++)
        batcher_free(instances->batchers[kind]);
    inventory_done(instances);
    free(instances);
}

void aws_instances_start(struct aws_instances *instances)
{
    if (!instances->namer)
        instances->namer = namer_new(instances);
}

void aws_instances_stop(struct aws_instances *instances)
{
    namer_free(instances->namer);
    instances->namer = NULL;
}

void aws_instances_node_seen(struct aws_instances *instances, const struct node_claim *claim,
                             const struct node *node)
{
    if (instances->namer && !claim->meta.deleted_ms)
        namer_add(instances->namer, claim, node->meta.name);
}

static void request_free(struct operation *operation)
{
    struct request *request = CONTAINER_OF(operation, struct request, operation);

    operation_free(request->step);
    arena_done(&request->arena);
    free(request);
}

static struct request *request_new(struct aws_instances *instances, provider_reply_fn *done,
                                   void *context)
{
    struct request *request = NEW(struct request);

    *request = (struct request){{request_free}, instances, .done = done, .context = context};
    return request;
}

static struct instance summary(struct arena *arena, const struct aws_instance *instance)
{
    struct instance brief = {
        .ref = {arena_strdup(arena, instance->claim_name), arena_strdup(arena, instance->claim_uid),
                arena_strdup(arena, instance->provider_id)},
        .launched_ms = instance->launched_ms,
        .image_id = arena_strdup(arena, instance->image_id),
    };

    snprintf(brief.ref.batch.id, sizeof(brief.ref.batch.id), "%s", instance->batch_id);
    return brief;
}

/* The first instance that is not yet terminated; else NULL, with the error to reply. */
static const struct aws_instance *survivor(const struct finding *finding, struct error *err)
{
    VEC_EACH(instance, &finding->instances)
        if (!text_equal((*instance)->state, "terminated"))
            return *instance;
    if (finding->error.kind != ERROR_NONE)
        *err = finding->error;
    else if (finding->doubted && !finding->instances.count)
        error_set(err, ERROR_UNKNOWN, "EC2 does not show its instance, but may yet");
    else
        error_set(err, ERROR_NOT_FOUND, "the cluster has no such instance");
    return NULL;
}

static void reply_with_survivor(void *context, const struct finding *finding)
{
    struct request *request = context;
    SCOPED_ARENA(arena);
    struct provider_reply reply = {0};
    const struct aws_instance *found = survivor(finding, &reply.error);
    struct instance instance;

    if (found) {
        instance = summary(&arena, found);
        reply = (struct provider_reply){.instances = &instance, .count = 1};
    }
    request->done(request->context, &reply);
}

struct operation *aws_instances_get(struct aws_instances *instances, const struct instance_ref *ref,
                                    provider_reply_fn *done, void *context)
{
    struct request *request = request_new(instances, done, context);

    request->step = inventory_find(instances, ref, reply_with_survivor, request);
    return &request->operation;
}

static void on_terminated(void *context, const struct error *err, const struct json *items)
{
    struct request *request = context;
    struct provider_reply reply = {0};

    if (err)
        reply.error = *err;
    else if (!json_first(items))
        error_set(&reply.error, ERROR_FAILED, "TerminateInstances does not know the instance yet");
    request->done(request->context, &reply);
}

/* The caller asks until none is left, so a claim's duplicates go one after another. */
static void terminate_survivor(void *context, const struct finding *finding)
{
    struct request *request = context;
    struct provider_reply reply = {0};
    const struct aws_instance *found = survivor(finding, &reply.error);

    if (!found || aws_instance_is_ending(found)) {
        request->done(request->context, &reply);
        return;
    }
    operation_free(request->step);
    request->step = batcher_ask(request->instances->batchers[BATCH_TERMINATE], found->id,
                                on_terminated, request);
}

struct operation *aws_instances_terminate(struct aws_instances *instances,
                                          const struct instance_ref *ref, provider_reply_fn *done,
                                          void *context)
{
    struct request *request = request_new(instances, done, context);

    request->step = inventory_find(instances, ref, terminate_survivor, request);
    return &request->operation;
}

static void on_page(void *context, const struct aws_reply *page)
{
    struct request *request = context;

    if (page->error.kind != ERROR_NONE) {
        request->done(request->context, &(struct provider_reply){page->error});
        return;
    }
    JSON_EACH(reservation, json_get(page->body, "reservationSet")) {
        JSON_EACH(item, json_get(reservation, "instancesSet")) {
            const struct aws_instance *instance = inventory_described(request->instances, item);

            if (instance && !text_equal(instance->state, "terminated"))
                vec_push_in(&request->arena, &request->listed, summary(&request->arena, instance));
        }
    }
    if (!page->last)
        return;

    /* The callback may free the request. */
    CLEANUP(arena_done) struct arena arena = request->arena;

    request->arena = (struct arena){0};
    inventory_prune(request->instances, request->began_ms);
    request->done(request->context, &(struct provider_reply){.instances = request->listed.items,
                                                             .count = request->listed.count});
}

struct operation *aws_instances_list(struct aws_instances *instances, provider_reply_fn *done,
                                     void *context)
{
    static const char *const other_states[] = {"running", "stopping", "stopped", "shutting-down"};
    struct request *request = request_new(instances, done, context);
    AUTO_JSON struct json *parameters = json_new_object();
    struct json *states = aws_add_filter(parameters, "instance-state-name", "pending");
    struct aws_request call = {AWS_EC2, "DescribeInstances", parameters, .paged = true};

    for (size_t i = 0; i < LENGTH(other_states); i++)
        json_append(states, json_new_string(other_states[i]));
    tags_filter_cluster(instances->aws, parameters);
    aws_add_filter(parameters, "tag-key", TAG_NODE_CLASS);

    /* A page is held whole while it is read, and an instance takes several kilobytes. */
    json_set_int(parameters, "MaxResults", 100);
    request->began_ms = platform_monotonic_ms(instances->aws->platform);
    request->step = aws_call(instances->aws->client, &call, on_page, request);
    return &request->operation;
}
