/* An ID that a shared call leaves unanswered is asked about again, alone: one instance that is
 * unknown, or protected from termination, must not decide for the others. */
#include "cloud/aws/launch/batcher.h"

#include "base/alloc.h"
#include "base/list.h"
#include "base/text.h"
#include "cloud/aws/launch/tags.h"

#define GATHER_MS 50
#define MOST_KEYS 200 /* EC2's limit on the values of a request's filters */
#define MOST_CALLS 8

struct batcher {
    struct aws *aws;
    enum batch_kind kind;
    struct list waiting; /* of struct question */
    struct list alone;   /* likewise, each for a call of its own */
    struct list batches;
    struct timer gather;
};

struct question {
    struct operation operation;
    struct list_link link;
    char *key;
    int64_t asked_ms; /* monotonic */
    struct json *items;
    struct error error;
    struct timer answer;
    batch_fn *done;
    void *context;
};

struct batch {
    struct list_link link;
    struct batcher *batcher;
    struct list questions;
    bool shared;
    struct operation *call;
};

#define QUESTION_OF(pointer) CONTAINER_OF(pointer, struct question, link)

static void batch_free(struct batch *batch)
{
    list_remove(&batch->link);
    operation_free(batch->call);
    free(batch);
}

/* The tag whose values are the keys, or NULL if they are instance IDs. */
static const char *searched_tag(const struct batcher *batcher)
{
    if (batcher->kind == BATCH_SEARCH_SHARED)
        return TAG_BATCH;
    return batcher->kind == BATCH_SEARCH ? TAG_CLAIM_UID : NULL;
}

static void distribute(struct batch *batch, const struct json *instances)
{
    const char *tag = searched_tag(batch->batcher);

    JSON_EACH(item, instances) {
        const char *key = tag ? aws_tag(json_get(item, "tagSet"), tag)
                              : json_string(json_get(item, "instanceId"));

        for (struct list_link *link = batch->questions.first; link; link = link->next)
            if (text_equal(QUESTION_OF(link)->key, key))
                json_append(QUESTION_OF(link)->items, json_copy(item));
    }
}

/* These would meet each single call too. */
static bool concerns_all(enum error_kind kind)
{
    return kind == ERROR_THROTTLED || kind == ERROR_UNREACHABLE || kind == ERROR_UNKNOWN ||
           kind == ERROR_READ_ONLY;
}

static void settle(struct batch *batch, struct question *question, const struct aws_reply *reply)
{
    struct batcher *batcher = batch->batcher;

    if (batch->shared && !searched_tag(batcher) && !json_first(question->items) &&
        !concerns_all(reply->error.kind)) {
        list_append(&batcher->alone, &question->link);
        return;
    }
    if (!text_equal(reply->code, "InvalidInstanceID.NotFound"))
        question->error = reply->error;

    /* To a provider's caller that kind means that the instance is gone. */
    if (question->error.kind == ERROR_NOT_FOUND)
        question->error.kind = ERROR_FAILED;
    list_remove(&question->link);
    timer_after(&question->answer, 0);
}

static void gather(struct batcher *batcher)
{
    if (!timer_is_set(&batcher->gather) && (batcher->waiting.count || batcher->alone.count))
        timer_after(&batcher->gather, GATHER_MS);
}

static void on_page(void *context, const struct aws_reply *reply)
{
    struct batch *batch = context;
    struct batcher *batcher = batch->batcher;

    distribute(batch, json_get(reply->body, "instancesSet"));
    JSON_EACH(reservation, json_get(reply->body, "reservationSet"))
        distribute(batch, json_get(reservation, "instancesSet"));
    if (reply->error.kind == ERROR_NONE && !reply->last)
        return;
    while (batch->questions.first)
        settle(batch, QUESTION_OF(batch->questions.first), reply);
    batch_free(batch);
    gather(batcher);
}

void batcher_count(const struct aws *aws, const char *name, size_t size, int64_t waited_ms)
{
    static const double sizes[] = {1,  2,  4,  5,  10, 15,  20,  25,  30,  40,
                                   50, 60, 70, 80, 90, 100, 125, 150, 175, 200};
    const char *const *labels = METRIC_LABELS("batcher");

    metric_observe(metrics_histogram(aws->metrics, "karpenter_cloudprovider_batcher_batch_size",
                                     "Requests joined in one call to EC2.", labels, sizes,
                                     LENGTH(sizes)),
                   METRIC_LABELS(name), (double)size);
    metric_observe(
        metrics_histogram(aws->metrics, "karpenter_cloudprovider_batcher_batch_time_seconds",
                          "Time that a call's first request waited for others.", labels, NULL, 0),
        METRIC_LABELS(name), (double)waited_ms / SECOND_MS);
}

static void send_batch(struct batcher *batcher, struct list *from, size_t most)
{
    struct batch *batch = NEW(struct batch);
    AUTO_JSON struct json *parameters = json_new_object();
    bool terminates = batcher->kind == BATCH_TERMINATE;
    const char *tag = searched_tag(batcher);
    struct json *keys = NULL;
    CLEANUP(map_done) struct map asked = {0};

    batcher_count(batcher->aws, terminates ? "terminate_instances" : "describe_instances",
                  MIN(from->count, most),
                  platform_monotonic_ms(batcher->aws->platform) -
                      QUESTION_OF(from->first)->asked_ms);
    batch->batcher = batcher;
    batch->shared = MIN(from->count, most) > 1;

    /* Unlike a list of IDs, a filter does not fail for one that is unknown. */
    bool filters = tag || (batch->shared && !terminates);
    AUTO_FREE char *filter = tag ? xprintf("tag:%s", tag) : xstrdup("instance-id");

    if (filters)
        json_set_int(parameters, "MaxResults", 1000);
    else
        keys = json_ensure_array(parameters, "InstanceId");
    while (from->first && batch->questions.count < most) {
        struct question *question = QUESTION_OF(from->first);

        list_append(&batch->questions, &question->link);
        if (map_put(&asked, question->key, question))
            continue;
        if (keys)
            json_append(keys, json_new_string(question->key));
        else
            keys = aws_add_filter(parameters, filter, question->key);
    }

    struct aws_request request = {AWS_EC2, terminates ? "TerminateInstances" : "DescribeInstances",
                                  parameters, .writes = terminates, .paged = filters};

    list_append(&batcher->batches, &batch->link);
    batch->call = aws_call(batcher->aws->client, &request, on_page, batch);
}

static void send_batches(void *context)
{
    struct batcher *batcher = context;

    while (batcher->waiting.count && batcher->batches.count < MOST_CALLS)
        send_batch(batcher, &batcher->waiting, MOST_KEYS);
    while (batcher->alone.count && batcher->batches.count < MOST_CALLS)
        send_batch(batcher, &batcher->alone, 1);
}

struct batcher *batcher_new(struct aws *aws, enum batch_kind kind)
{
    struct batcher *batcher = NEW(struct batcher);

    batcher->aws = aws;
    batcher->kind = kind;
    timer_init(&batcher->gather, aws->platform, send_batches, batcher);
    return batcher;
}

void batcher_free(struct batcher *batcher)
{
    if (!batcher)
        return;
    for (struct list_link *link = batcher->batches.first, *next; link; link = next) {
        next = link->next;
        batch_free(CONTAINER_OF(link, struct batch, link));
    }
    timer_stop(&batcher->gather);
    free(batcher);
}

static void question_free(struct operation *operation)
{
    struct question *question = CONTAINER_OF(operation, struct question, operation);

    list_remove(&question->link);
    timer_stop(&question->answer);
    json_free(question->items);
    free(question->key);
    free(question);
}

static void answer(void *context)
{
    struct question *question = context;

    question->done(question->context, question->error.kind ? &question->error : NULL,
                   question->items);
}

struct operation *batcher_ask(struct batcher *batcher, const char *key, batch_fn *done,
                              void *context)
{
    struct question *question = NEW(struct question);

    *question = (struct question){{question_free},
                                  .key = xstrdup(key),
                                  .asked_ms = platform_monotonic_ms(batcher->aws->platform),
                                  .items = json_new_array(),
                                  .done = done,
                                  .context = context};
    timer_init(&question->answer, batcher->aws->platform, answer, question);
    list_append(&batcher->waiting, &question->link);
    gather(batcher);
    return &question->operation;
}
