/* A notice's ID is "MESSAGE/INSTANCE". */
#include "cloud/aws/notices/queue.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cloud/aws/notices/events.h"
#include "net/pace.h"

#define WAIT_SECONDS 20
#define VISIBILITY_SECONDS 20
#define BATCH 10
#define LEAST_EMPTY_POLL_MS SECOND_MS
#define LAST_RETRY_MS (20 * SECOND_MS) /* well within a spot warning's two minutes */
#define FORGET_MS (5 * MINUTE_MS)      /* not delivered again in this long, a message has gone */

struct message {
    struct notice_queue *queue;
    char *id;
    char *receipt;
    int64_t received_ms;
    struct map open; /* the IDs of the notices that await acknowledgement */
    struct operation *deletion;
};

struct notice_queue {
    struct aws *aws;
    char *url; /* NULL until it is known */
    struct map messages;
    struct operation *call;
    int64_t called_ms;
    struct timer timer;
    struct backoff backoff;
};

static void message_free(void *value)
{
    struct message *message = value;

    if (!message)
        return;
    operation_free(message->deletion);
    map_done(&message->open);
    free(message->receipt);
    free(message->id);
    free(message);
}

/* After a failure SQS delivers the message again, which leads to another attempt. */
static void on_deleted(void *context, const struct aws_reply *reply)
{
    struct message *message = context;
    struct notice_queue *queue = message->queue;

    if (reply->error.kind)
        log_error(&queue->aws->log, "cannot delete from the interruption queue", "error",
                  reply->error.text);
    message_free(map_remove(&queue->messages, message->id));
}

static void delete_if_done(struct message *message)
{
    struct notice_queue *queue = message->queue;

    if (map_count(&message->open) || message->deletion)
        return;

    AUTO_JSON struct json *parameters = json_new_object();
    struct aws_request request = {AWS_SQS, "DeleteMessage", parameters, .writes = true};

    json_set_string(parameters, "QueueUrl", queue->url);
    json_set_string(parameters, "ReceiptHandle", message->receipt);
    message->deletion = aws_call(queue->aws->client, &request, on_deleted, message);
}

/* The controller counts the messages that it hears of. */
static void count_message(const struct aws *aws, const struct aws_event *event)
{
    int64_t waited_ms = MAX(0, platform_now_ms(aws->platform) - event->sent_ms);

    if (!event->instance_ids.count) {
        interruption_count_received(aws->metrics, "no_op");
        interruption_count_deleted(aws->metrics);
    }
    if (event->sent_ms)
        metric_observe(metrics_histogram(aws->metrics,
                                         "karpenter_interruption_message_queue_duration_seconds",
                                         "Time from an event until tenon read it.", NULL, NULL, 0),
                       NULL, (double)waited_ms / SECOND_MS);
}

static void receive(struct notice_queue *queue, const struct json *item)
{
    SCOPED_ARENA(arena);
    const struct interruption_sink *sink = &queue->aws->provider.interruptions;
    const char *id = json_string(json_get(item, "MessageId"));
    const char *receipt = json_string(json_get(item, "ReceiptHandle"));
    struct aws_event event = {0};
    struct error err;
    VEC(struct interruption) notices = {0};

    if (text_empty(id) || text_empty(receipt))
        return;
    if (!aws_event_parse(json_string_or(json_get(item, "Body"), ""), &arena, &event, &err))
        log_warn(&queue->aws->log, "deleting an interruption message that is not JSON",
                 "message-id", id);
    count_message(queue->aws, &event);

    struct message *message = NEW(struct message);

    /* Only the latest receipt deletes a message. */
    *message = (struct message){queue, xstrdup(id), xstrdup(receipt),
                                platform_monotonic_ms(queue->aws->platform)};
    message_free(map_put(&queue->messages, id, message));
    VEC_EACH(instance_id, &event.instance_ids) {
        struct interruption notice = {arena_printf(&arena, "%s/%s", id, *instance_id), event.kind,
                                      *instance_id};

        if (!map_put(&message->open, notice.id, message))
            vec_push_in(&arena, &notices, notice);
    }
    delete_if_done(message);
    VEC_EACH(notice, &notices)
        if (sink->receive)
            sink->receive(sink->context, notice);
}

static void forget_stale(struct notice_queue *queue, int64_t now_ms)
{
    VEC(struct message *) stale = {0};

    MAP_EACH(entry, &queue->messages)
        if (now_ms - ((struct message *)entry->value)->received_ms > FORGET_MS)
            vec_push(&stale, entry->value);
    VEC_EACH(message, &stale)
        message_free(map_remove(&queue->messages, (*message)->id));
    vec_done(&stale);
}

static void retry(struct notice_queue *queue, const char *problem)
{
    struct aws *aws = queue->aws;

    log_error(&aws->log, "cannot read the interruption queue", "queue",
              aws->options.interruption_queue, "error", problem);
    timer_after(&queue->timer, backoff_next_ms(&queue->backoff, &aws->platform->rng));
}

static void on_messages(void *context, const struct aws_reply *reply)
{
    struct notice_queue *queue = context;
    const struct json *messages = json_get(reply->body, "Messages");

    operation_clear(&queue->call);
    if (reply->error.kind) {
        retry(queue, reply->error.text);
        return;
    }
    queue->backoff.failures = 0;
    timer_at(&queue->timer, queue->called_ms + (json_first(messages) ? 0 : LEAST_EMPTY_POLL_MS));
    JSON_EACH(item, messages)
        receive(queue, item);
}

static void on_url(void *context, const struct aws_reply *reply)
{
    struct notice_queue *queue = context;
    const char *url = json_string(json_get(reply->body, "QueueUrl"));

    operation_clear(&queue->call);
    if (text_empty(url)) {
        retry(queue, reply->error.kind ? reply->error.text : "GetQueueUrl gave no URL");
        return;
    }
    queue->url = xstrdup(url);
    timer_after(&queue->timer, 0);
}

static void poll_queue(void *context)
{
    struct notice_queue *queue = context;
    struct aws *aws = queue->aws;
    AUTO_JSON struct json *parameters = json_new_object();

    queue->called_ms = platform_monotonic_ms(aws->platform);
    forget_stale(queue, queue->called_ms);
    if (!queue->url) {
        json_set_string(parameters, "QueueName", aws->options.interruption_queue);
        queue->call = aws_call(
            aws->client, &(struct aws_request){AWS_SQS, "GetQueueUrl", parameters}, on_url, queue);
        return;
    }

    /* Receiving is a write: it hides the messages from whoever else leads. */
    struct aws_request request = {AWS_SQS, "ReceiveMessage", parameters, .writes = true,
                                  .timeout_ms = (WAIT_SECONDS + 10) * SECOND_MS};

    json_set_string(parameters, "QueueUrl", queue->url);
    json_set_int(parameters, "MaxNumberOfMessages", BATCH);
    json_set_int(parameters, "WaitTimeSeconds", WAIT_SECONDS);
    json_set_int(parameters, "VisibilityTimeout", VISIBILITY_SECONDS);
    queue->call = aws_call(aws->client, &request, on_messages, queue);
}

struct notice_queue *notice_queue_new(struct aws *aws)
{
    struct notice_queue *queue = NEW(struct notice_queue);

    *queue = (struct notice_queue){aws, .backoff = {SECOND_MS, LAST_RETRY_MS}};
    timer_init(&queue->timer, aws->platform, poll_queue, queue);
    timer_after(&queue->timer, 0);
    return queue;
}

void notice_queue_free(struct notice_queue *queue)
{
    if (!queue)
        return;
    operation_free(queue->call);
    timer_stop(&queue->timer);
    map_done_with(&queue->messages, message_free);
    free(queue->url);
    free(queue);
}

void notice_queue_acknowledge(struct notice_queue *queue, const char *id)
{
    struct message *message = map_get_bytes(&queue->messages, id, strcspn(id, "/"));

    if (message && map_remove(&message->open, id))
        delete_if_done(message);
}
