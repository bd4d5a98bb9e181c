/* A pool's spec.disruption, and tenon's annotations that go with it. A fault in the budgets stops
 * voluntary disruption, but leaves the pool free to launch. */
#include <string.h>

#include "base/text.h"
#include "codec/parts.h"
#include "model/names.h"
#include "model/pool.h"

#define DEFAULT_BUDGET ((struct portion){10, true})
#define MOST_BUDGETS 50

bool portion_read(const struct json *value, struct portion *out)
{
    SCOPED_ARENA(scratch);
    const char *text = json_string(value);
    bool percent = text && text_ends_with(text, "%");
    int64_t number = json_int_or(value, -1);

    if ((text && !text_to_int(arena_strndup(&scratch, text, strlen(text) - percent), &number)) ||
        number < 0)
        return false;
    *out = (struct portion){(uint32_t)MIN(number, BUDGET_UNLIMITED), percent};
    return true;
}

static void reasons_decode(struct decoder *d, const struct json *json, struct node_budget *budget)
{
    const struct json *reasons = field_strings(d, json, "reasons");

    for (enum disruption_reason reason = 0; reason < REASON_COUNT; reason++)
        budget->reasons[reason] = !reasons;
    JSON_EACH(name, reasons) {
        enum disruption_reason reason = 0;

        while (reason < REASON_COUNT &&
               !text_equal(json_string(name), disruption_reason_name(reason)))
            reason++;
        if (reason < REASON_COUNT)
            budget->reasons[reason] = true;
        else
            field_objection(d, name, NULL, "must be Empty, Underutilized or Drifted");
    }
}

static void window_decode(struct decoder *d, const struct json *json, struct node_budget *budget)
{
    const char *schedule = field_string(d, json, "schedule", NULL);
    const char *duration = field_string(d, json, "duration", NULL);
    struct error err;

    if (!schedule && !duration)
        return;

    struct cron *cron = ARENA_NEW(d->arena, struct cron);

    if (!schedule || !duration)
        field_objection(d, json, NULL, "needs both schedule and duration, or neither");
    else if (strstr(schedule, "TZ="))
        field_objection(d, json, "schedule",
                        "cannot name a time zone; use the annotation " ANNOTATION_BUDGET_TIME_ZONE);
    else if (!cron_parse(schedule, cron, &err))
        field_objection(d, json, "schedule", "%s", err.text);
    else if (!duration_parse(duration, &budget->duration_ms, &err) || budget->duration_ms < 0)
        field_objection(d, json, "duration", "\"%.80s\" is not a duration like 8h or 1h30m",
                        duration);
    else
        budget->schedule = cron;
}

static struct node_budget budget_decode(struct decoder *d, const struct json *json)
{
    struct node_budget budget = {DEFAULT_BUDGET};
    const struct json *nodes = json_get(json, "nodes");

    if (json_type(nodes) != JSON_NULL &&
        (!portion_read(nodes, &budget.nodes) || (budget.nodes.percent && budget.nodes.value > 100)))
        field_objection(d, json, "nodes", "must be a whole number, or a percentage up to 100%%");
    reasons_decode(d, json, &budget);
    window_decode(d, json, &budget);
    return budget;
}

static void budgets_decode(struct decoder *d, const struct json *spec,
                           const struct json *annotations, struct pool_disruption *rules)
{
    const struct json *list = field_objects(d, spec, "budgets");
    const char *zone = field_string(d, annotations, ANNOTATION_BUDGET_TIME_ZONE, NULL);
    struct fault earlier = d->objection;
    VEC(struct node_budget) budgets = {0};
    struct error err;

    d->objection = (struct fault){0};
    if (!list)
        vec_push_in(d->arena, &budgets, budget_decode(d, NULL));
    if (json_count(list) > MOST_BUDGETS)
        field_objection(d, spec, "budgets", "has more than %d entries", MOST_BUDGETS);
    else
        JSON_EACH(json, list)
            vec_push_in(d->arena, &budgets, budget_decode(d, json));
    if (zone && !time_zone_load(zone, d->arena, &rules->time_zone, &err))
        field_objection(d, annotations, ANNOTATION_BUDGET_TIME_ZONE, "%s", err.text);
    rules->budgets.items = budgets.items;
    rules->budgets.count = budgets.count;
    rules->budget_fault = decoder_take_objection(d);
    d->objection = earlier;
}

void pool_disruption_decode(struct decoder *d, const struct kind_source *source,
                            struct node_pool *pool)
{
    static const char *const policies[] = {"WhenEmptyOrUnderutilized", "WhenEmpty", "Balanced",
                                           NULL};
    const struct json *spec = field_object(d, source->spec, "disruption");
    const struct json *annotations = field_object(d, source->metadata, "annotations");
    struct pool_disruption *rules = &pool->disruption;

    rules->policy = field_choice(d, spec, "consolidationPolicy", policies, 0);
    rules->consolidate_after_ms = field_duration(d, spec, "consolidateAfter", 0);

    /* Whoever reaches for the brake means it, however they spell it. */
    rules->paused = !text_equal(field_string(d, annotations, ANNOTATION_PAUSE, "false"), "false");
    rules->rotate_before_ms = field_duration(d, annotations, ANNOTATION_ROTATE_BEFORE, 0);
    if (rules->rotate_before_ms == NEVER_MS)
        rules->rotate_before_ms = 0;
    budgets_decode(d, spec, annotations, rules);
}
