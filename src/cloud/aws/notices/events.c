#include "cloud/aws/notices/events.h"

#include <string.h>

#include "base/text.h"
#include "base/time.h"
#include "codec/json.h"

#define STATE_CHANGE "EC2 Instance State-change Notification"

static const struct {
    const char *detail_type;
    const char *state; /* NULL for any */
    enum interruption_kind kind;
} EC2_EVENTS[] = {
    {"EC2 Spot Instance Interruption Warning", NULL, INTERRUPTION_SPOT},
    {"EC2 Instance Rebalance Recommendation", NULL, INTERRUPTION_REBALANCE},
    {"EC2 Capacity Reservation Instance Interruption Warning", NULL, INTERRUPTION_RESERVATION},
    {STATE_CHANGE, "stopping", INTERRUPTION_STOPPED},
    {STATE_CHANGE, "stopped", INTERRUPTION_STOPPED},
    {STATE_CHANGE, "shutting-down", INTERRUPTION_TERMINATED},
    {STATE_CHANGE, "terminated", INTERRUPTION_TERMINATED},
};

static bool says(const struct json *event, const char *path, const char *text)
{
    return text_equal(json_string(json_at(event, path)), text);
}

static void add_instance(struct aws_event *out, struct arena *arena, const struct json *id)
{
    if (!text_empty(json_string(id)))
        vec_push_in(arena, &out->instance_ids, arena_strdup(arena, json_string(id)));
}

static void read_ec2(const struct json *event, struct arena *arena, struct aws_event *out)
{
    for (size_t i = 0; i < LENGTH(EC2_EVENTS); i++) {
        if (says(event, "detail-type", EC2_EVENTS[i].detail_type) &&
            (!EC2_EVENTS[i].state || says(event, "detail.state", EC2_EVENTS[i].state))) {
            out->kind = EC2_EVENTS[i].kind;
            add_instance(out, arena, json_at(event, "detail.instance-id"));
        }
    }
}

/* AWS Health repeats an event as its instances are dealt with, and when it is over. */
static void read_health(const struct json *event, struct arena *arena, struct aws_event *out)
{
    if (!says(event, "detail-type", "AWS Health Event") || !says(event, "detail.service", "EC2") ||
        !says(event, "detail.eventTypeCategory", "scheduledChange") ||
        says(event, "detail.statusCode", "closed"))
        return;
    out->kind = INTERRUPTION_SCHEDULED;
    JSON_EACH(entity, json_at(event, "detail.affectedEntities"))
        if (!says(entity, "status", "RESOLVED"))
            add_instance(out, arena, json_get(entity, "entityValue"));
}

bool aws_event_parse(const char *body, struct arena *arena, struct aws_event *out,
                     struct error *err)
{
    AUTO_JSON struct json *event = json_parse(body, strlen(body), err);

    if (!event)
        return false;
    *out = (struct aws_event){0};
    if (!time_parse(json_string_or(json_get(event, "time"), ""), &out->sent_ms, &(struct error){0}))
        out->sent_ms = 0;
    if (says(event, "version", "0") && says(event, "source", "aws.ec2"))
        read_ec2(event, arena, out);
    if (says(event, "version", "0") && says(event, "source", "aws.health"))
        read_health(event, arena, out);
    return true;
}
