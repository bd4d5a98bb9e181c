/* A notice's ID is "KIND/INSTANCE". Filters only shorten the replies: each item is judged here. */
#include "cloud/aws/notices/checks.h"

#include "base/alloc.h"
#include "base/text.h"
#include "cloud/aws/launch/instances.h"
#include "net/pace.h"

#define PERIOD_MS MINUTE_MS
#define LAST_RETRY_MS (10 * MINUTE_MS)
#define TOLERATION_MS (2 * MINUTE_MS)

static const char *const IMPAIRED[] = {"impaired"};
static const char *const EVENT_CODES[] = {"instance-reboot", "system-reboot", "system-maintenance",
                                          "instance-retirement", "instance-stop"};

/* EC2 joins filters by "and", so each takes a call. */
static const struct query {
    enum interruption_kind kind;
    const char *member;
    const char *filter;
    struct texts values;
    const char *category; /* in metrics */
} QUERIES[] = {
    {INTERRUPTION_INSTANCE_STATUS,
     "instanceStatus",
     "instance-status.status",
     {IMPAIRED, 1},
     "InstanceStatus"},
    {INTERRUPTION_SYSTEM_STATUS,
     "systemStatus",
     "system-status.status",
     {IMPAIRED, 1},
     "SystemStatus"},
    {INTERRUPTION_MAINTENANCE,
     "eventsSet",
     "event.code",
     {EVENT_CODES, LENGTH(EVENT_CODES)},
     "EventStatus"},
};

struct finding {
    int64_t first_seen_ms;
    bool counted;
    bool acknowledged;
};

struct status_checks {
    struct aws *aws;
    size_t query;
    struct map findings; /* of this round, by notice ID */
    struct map earlier;  /* of the last round, and not yet found again */
    struct operation *call;
    struct timer timer;
    struct backoff backoff;
};

static const char *text_of(const struct json *parent, const char *key)
{
    return json_string_or(json_get(parent, key), "");
}

/* EC2 lists an event for up to a week after it is over. */
static bool has_upcoming_event(const struct query *query, const struct json *events)
{
    JSON_EACH(event, events) {
        const char *description = text_of(event, "description");

        if (texts_contain(query->values, text_of(event, "code")) &&
            !text_starts_with(description, "[Completed]") &&
            !text_starts_with(description, "[Canceled]"))
            return true;
    }
    return false;
}

static bool is_failing(const struct json *check, int64_t *since_ms)
{
    struct error err;

    if (!text_equal(text_of(check, "status"), "impaired"))
        return false;
    JSON_EACH(detail, json_get(check, "details")) {
        if (!text_equal(text_of(detail, "status"), "failed"))
            continue;
        if (!time_parse(text_of(detail, "impairedSince"), since_ms, &err))
            *since_ms = 0;
        return true;
    }
    return false;
}

static struct finding *note_finding(struct status_checks *checks, const char *id, int64_t now_ms)
{
    struct finding *finding = map_get(&checks->findings, id);

    if (!finding)
        finding = map_remove(&checks->earlier, id);
    if (!finding) {
        finding = NEW(struct finding);
        finding->first_seen_ms = now_ms;
    }
    map_put(&checks->findings, id, finding);
    return finding;
}

static void judge(struct status_checks *checks, const struct query *query, const struct json *item)
{
    SCOPED_ARENA(arena);
    struct aws *aws = checks->aws;
    const struct interruption_sink *sink = &aws->provider.interruptions;
    const struct json *member = json_get(item, query->member);
    const char *instance_id = text_of(item, "instanceId");
    bool scheduled = query->kind == INTERRUPTION_MAINTENANCE;
    int64_t now_ms = platform_now_ms(aws->platform);
    int64_t since_ms = 0;

    if (!(scheduled ? has_upcoming_event(query, member) : is_failing(member, &since_ms)) ||
        !aws_instances_cached(
            aws->instances,
            arena_printf(&arena, "aws:///%s/%s", text_of(item, "availabilityZone"), instance_id)))
        return;

    const char *id =
        arena_printf(&arena, "%s/%s", interruption_kind_name(query->kind), instance_id);
    struct finding *finding = note_finding(checks, id, now_ms);
    bool due =
        scheduled || now_ms - (since_ms ? since_ms : finding->first_seen_ms) >= TOLERATION_MS;

    if (due && !finding->counted)
        metric_add(metrics_counter(aws->metrics,
                                   "karpenter_interruption_instance_status_unhealthy_total",
                                   "Instances that failed a status check, or are due for an event.",
                                   METRIC_LABELS("category")),
                   METRIC_LABELS(query->category), 1);
    finding->counted |= due;
    if (due && !finding->acknowledged && sink->receive)
        sink->receive(sink->context, &(struct interruption){id, query->kind, instance_id});
}

static void end_round(struct status_checks *checks, bool failed)
{
    map_done_with(&checks->earlier, free);
    checks->earlier = checks->findings;
    checks->findings = (struct map){0};
    if (!failed)
        checks->backoff.failures = 0;
    timer_after(&checks->timer, failed
                                    ? backoff_next_ms(&checks->backoff, &checks->aws->platform->rng)
                                    : PERIOD_MS);
    checks->query = 0;
}

static void on_page(void *context, const struct aws_reply *reply)
{
    struct status_checks *checks = context;

    JSON_EACH(item, json_get(reply->body, "instanceStatusSet"))
        judge(checks, &QUERIES[checks->query], item);
    if (!reply->error.kind && !reply->last)
        return;
    operation_clear(&checks->call);
    if (reply->error.kind)
        log_warn(&checks->aws->log, "cannot read instances' status checks", "error",
                 reply->error.text);
    if (reply->error.kind || ++checks->query == LENGTH(QUERIES))
        end_round(checks, reply->error.kind);
    else
        timer_after(&checks->timer, 0);
}

static void ask(void *context)
{
    struct status_checks *checks = context;
    const struct query *query = &QUERIES[checks->query];
    AUTO_JSON struct json *parameters = json_new_object();
    struct json *values = aws_add_filter(parameters, query->filter, query->values.items[0]);
    struct aws_request request = {AWS_EC2, "DescribeInstanceStatus", parameters, .paged = true};

    for (uint32_t i = 1; i < query->values.count; i++)
        json_append(values, json_new_string(query->values.items[i]));
    json_set_int(parameters, "MaxResults", 1000);
    checks->call = aws_call(checks->aws->client, &request, on_page, checks);
}

struct status_checks *status_checks_new(struct aws *aws)
{
    struct status_checks *checks = NEW(struct status_checks);

    *checks = (struct status_checks){aws, .backoff = {2 * PERIOD_MS, LAST_RETRY_MS}};
    timer_init(&checks->timer, aws->platform, ask, checks);

    /* By then the first listing has told which instances are the cluster's. */
    timer_after(&checks->timer, PERIOD_MS / 4);
    return checks;
}

void status_checks_free(struct status_checks *checks)
{
    if (!checks)
        return;
    operation_free(checks->call);
    timer_stop(&checks->timer);
    map_done_with(&checks->findings, free);
    map_done_with(&checks->earlier, free);
    free(checks);
}

void status_checks_acknowledge(struct status_checks *checks, const char *id)
{
    struct finding *finding = map_get(&checks->findings, id);

    if (!finding)
        finding = map_get(&checks->earlier, id);
    if (finding)
        finding->acknowledged = true;
}
