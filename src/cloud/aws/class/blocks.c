/* The notices are repeated for as long as the instances run, so none needs acknowledging. */
#include "cloud/aws/class/blocks.h"

#include "base/text.h"
#include "cloud/aws/class/selectors.h"
#include "cloud/aws/launch/instances.h"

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

static void warn(struct errand *errand, const struct json *blocks, const char *id,
                 const char *reservation_id)
{
    const struct interruption_sink *sink = &errand->aws->provider.interruptions;
    struct interruption notice = {arena_printf(&errand->arena, "capacity-block/%s", id),
                                  INTERRUPTION_RESERVATION, id};

    JSON_EACH(block, blocks)
        if (sink->receive && text_equal(json_string(block), reservation_id))
            sink->receive(sink->context, &notice);
}

static void on_page(void *context, const struct aws_reply *reply)
{
    struct errand *errand = context;

    JSON_EACH(launch, json_get(reply->body, "reservationSet"))
        JSON_EACH(instance, json_get(launch, "instancesSet"))
            warn(errand, errand->question, text_at(instance, "instanceId"),
                 text_at(instance, "capacityReservationId"));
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

static bool is_selected(const struct aws *aws, const char *id)
{
    MAP_EACH(entry, &aws->classes) {
        const struct aws_class *class = entry->value;

        if (class->resolved && aws_reservation_find(class->resolved, id))
            return true;
    }
    return false;
}

static void warn_strays(struct search *search, struct json *found)
{
    struct errand *errand = &search->errand;
    AUTO_JSON struct json *blocks = expiring_blocks(usable_reservations(search, found));
    struct aws_instance_list instances =
        aws_instances_reserved(errand->aws->instances, &errand->arena);

    VEC_EACH(instance, &instances)
        warn(errand, blocks, (*instance)->id, (*instance)->reservation_id);
    errand_succeed(errand);
}

void ask_stray_blocks(struct inquiry *inquiry)
{
    struct search *search = reservation_search_new(inquiry, warn_strays);
    struct arena *arena = &search->errand.arena;
    struct aws_instance_list instances = aws_instances_reserved(inquiry->aws->instances, arena);
    struct map *asked = map_new_in(arena);

    VEC_EACH(instance, &instances) {
        const char *id = (*instance)->reservation_id;

        if (!is_selected(inquiry->aws, id) && !map_put(asked, id, asked))
            search_named(search, "CapacityReservationId", id);
    }
    search_run(search, "");
}
