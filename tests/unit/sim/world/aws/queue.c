/* The interruption queue: at least once, in no order, and about other clusters' instances too. */
#include "base/text.h"
#include "sim/world/aws/account.h"

struct message {
    const char *id;
    const char *body;
    const char *receipt; /* the latest */
    int64_t visible_ms;
    bool deleted;
};

void queue_send(struct account *account, const struct machine *machine, const char *detail_type,
                const char *state)
{
    struct message *message = ARENA_NEW(account->arena, struct message);

    message->id = arena_printf(account->arena, "m%u", account->messages.count);
    message->body =
        arena_printf(account->arena,
                     "{\"version\": \"0\", \"source\": \"aws.ec2\", \"detail-type\": \"%s\","
                     " \"detail\": {\"instance-id\": \"%s\", \"state\": \"%s\"}}",
                     detail_type, machine->id, state ? state : "");
    message->visible_ms =
        account_now_ms(account) + world_between(account->world, 0, account->weather.staleness_ms);
    vec_push_in(account->arena, &account->messages, message);
}

bool queue_is_empty(const struct account *account)
{
    VEC_EACH(message, &account->messages)
        if (!(*message)->deleted)
            return false;
    return true;
}

struct account_reply sqs_get_url(struct account *account, const struct fake_aws_request *request)
{
    struct json *reply = json_new_object();

    json_set_string(reply, "QueueUrl", "https://queue.invalid/" ACCOUNT_QUEUE);
    return reply_with(reply);
}

static int64_t milliseconds(const struct fake_aws_request *request, const char *key)
{
    return json_int_or(json_get(request->parameters, key), 0) * SECOND_MS;
}

/* A poll that finds nothing takes its whole wait, so a message may be that much late. */
struct account_reply sqs_receive(struct account *account, const struct fake_aws_request *request)
{
    struct account_reply reply = {json_new_object()};
    int64_t room = json_int_or(json_get(request->parameters, "MaxNumberOfMessages"), 1);
    int64_t now_ms = account_now_ms(account);

    VEC_EACH(each, &account->messages) {
        struct message *message = *each;

        if (message->deleted || message->visible_ms > now_ms || room-- <= 0)
            continue;

        struct json *item = account_add_item(reply.body, "Messages");

        message->visible_ms = now_ms + milliseconds(request, "VisibilityTimeout");
        message->receipt = arena_printf(account->arena, "%s@%lld", message->id, (long long)now_ms);
        json_set_string(item, "MessageId", message->id);
        json_set_string(item, "ReceiptHandle", message->receipt);
        json_set_string(item, "Body", message->body);
    }
    if (!json_first(reply.body))
        reply.delay_ms = milliseconds(request, "WaitTimeSeconds");
    return reply;
}

/* An old receipt is accepted, and deletes nothing. */
struct account_reply sqs_delete(struct account *account, const struct fake_aws_request *request)
{
    world_stir(account->world);
    VEC_EACH(message, &account->messages)
        if (text_equal((*message)->receipt, fake_aws_parameter(request, "ReceiptHandle")))
            (*message)->deleted |= !world_chance(account->world, account->weather.omissions);
    return reply_with(json_new_object());
}
