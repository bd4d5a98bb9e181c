/* Read, modify, patch, and start over after a conflict. */
#include "base/alloc.h"
#include "base/text.h"
#include "kube/call.h"
#include "net/pace.h"

enum {
    CONFLICT_RETRIES = 5
};

struct patcher {
    struct operation operation;
    struct kube_cluster *cluster;
    struct arena arena;
    struct kube_request request; /* without a body or a version */
    kube_patch_fn *build;
    kube_reply_fn *done;
    void *context;
    struct operation *call;
    struct timer timer;
    struct backoff backoff;
    bool building;
    bool freed; /* by `build` */
};

static void patcher_free(struct operation *operation)
{
    struct patcher *patcher = CONTAINER_OF(operation, struct patcher, operation);

    patcher->freed = true;
    if (patcher->building)
        return;
    operation_free(patcher->call);
    timer_stop(&patcher->timer);
    arena_done(&patcher->arena);
    free(patcher);
}

static void on_patched(void *context, const struct kube_reply *reply)
{
    struct patcher *patcher = context;

    operation_clear(&patcher->call);
    if (reply->error.kind == ERROR_CONFLICT && patcher->backoff.failures < CONFLICT_RETRIES)
        timer_after(&patcher->timer,
                    backoff_next_ms(&patcher->backoff, &patcher->timer.platform->rng));
    else
        patcher->done(patcher->context, reply);
}

static void send_patch(struct patcher *patcher, const struct json *patch, const char *version)
{
    struct kube_request request = patcher->request;

    request.body = patch;
    request.resource_version = version;
    patcher->call = kube_call(patcher->cluster, &request, on_patched, patcher);
}

static void patch_current(struct patcher *patcher, const struct kube_reply *reply)
{
    patcher->building = true;

    AUTO_JSON struct json *patch = patcher->build(patcher->context, reply->object);

    patcher->building = false;
    if (patcher->freed)
        patcher_free(&patcher->operation);
    else if (patch)
        send_patch(patcher, patch, kube_metadata(reply->object, "resourceVersion"));
    else
        patcher->done(patcher->context, reply);
}

static void on_read(void *context, const struct kube_reply *reply)
{
    struct patcher *patcher = context;
    const struct kube_request *request = &patcher->request;

    operation_clear(&patcher->call);
    if (!kube_reply_ok(reply)) {
        patcher->done(patcher->context, reply);
    } else if (request->uid && !text_equal(request->uid, kube_metadata(reply->object, "uid"))) {
        struct kube_reply gone = {.status = 404};

        error_set(&gone.error, ERROR_NOT_FOUND, "%s %s has been replaced by another of its name",
                  request->resource->kind, request->name);
        patcher->done(patcher->context, &gone);
    } else {
        patch_current(patcher, reply);
    }
}

static void read_current(void *context)
{
    struct patcher *patcher = context;
    struct kube_request request = patcher->request;

    request.verb = KUBE_GET;
    request.query = NULL;
    /* The object itself holds its status, and reading it needs no further permission. */
    if (text_equal(request.subresource, "status"))
        request.subresource = NULL;
    patcher->call = kube_call(patcher->cluster, &request, on_read, patcher);
}

struct operation *kube_patch_retrying(struct kube_cluster *cluster,
                                      const struct kube_request *request, kube_patch_fn *build,
                                      kube_reply_fn *done, void *context)
{
    struct patcher *patcher = NEW(struct patcher);

    *patcher = (struct patcher){
        .operation = {patcher_free},
        .cluster = cluster,
        .request =
            {
                .verb = request->verb,
                .resource = request->resource,
                .lane = request->lane,
                .timeout_ms = request->timeout_ms,
            },
        .build = build,
        .done = done,
        .context = context,
        .backoff = {.first_ms = 10, .limit_ms = SECOND_MS},
    };
    patcher->request.namespace = arena_strdup_or_null(&patcher->arena, request->namespace);
    patcher->request.name = arena_strdup_or_null(&patcher->arena, request->name);
    patcher->request.subresource = arena_strdup_or_null(&patcher->arena, request->subresource);
    patcher->request.uid = arena_strdup_or_null(&patcher->arena, request->uid);
    patcher->request.query = arena_strdup_or_null(&patcher->arena, request->query);
    timer_init(&patcher->timer, kube_cluster_platform(cluster), read_current, patcher);
    if (request->body)
        send_patch(patcher, request->body, request->resource_version);
    else
        read_current(patcher);
    return &patcher->operation;
}
