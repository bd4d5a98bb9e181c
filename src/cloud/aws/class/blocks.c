/* The notices are repeated for as long as the instances run, so none needs acknowledging. */
#include "cloud/aws/class/blocks.h"

#include "base/text.h"

struct json *expiring_blocks(const struct json *reservations)
{
    struct json *ids = NULL;

    JSON_EACH(item, reservations) {
        if (!text_equal(text_at(item, "state"), "expiring"))
            continue;
        ids = ids ? ids : json_new_array();
        json_append(ids, json_new_string(text_at(item, "id")));
    }
    return ids;
}

static void warn(struct errand *errand, const struct json *instance)
{
    const struct interruption_sink *sink = &errand->aws->provider.interruptions;
    const char *id = text_at(instance, "instanceId");
    struct interruption notice = {arena_printf(&errand->arena, "capacity-block/%s", id),
                                  INTERRUPTION_RESERVATION, id};

    JSON_EACH(block, errand->question)
        if (sink->receive &&
            text_equal(json_string(block), text_at(instance, "capacityReservationId")))
            sink->receive(sink->context, &notice);
}

static void on_page(void *errand, const struct aws_reply *reply)
{
    JSON_EACH(launch, json_get(reply->body, "reservationSet"))
        JSON_EACH(instance, json_get(launch, "instancesSet"))
            warn(errand, instance);
    if (reply->error.kind)
        errand_fail(errand, &reply->error);
    else if (reply->last)
        errand_succeed(errand);
}

void ask_block_notices(struct inquiry *inquiry)
{
    struct errand *errand = errand_new(inquiry, sizeof(*errand));
    struct json *query = errand_object(errand);

    json_set_int(query, "MaxResults", 1000);
    aws_add_filter(query, "tag:" TAG_CLUSTER_NAME, errand->aws->facts.name);
    json_append(aws_add_filter(query, "instance-state-name", "pending"),
                json_new_string("running"));
    errand_call(errand, &(struct aws_request){AWS_EC2, "DescribeInstances", query, .paged = true},
                on_page);
}
