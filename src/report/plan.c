#include "report/plan.h"

#include <math.h>

#include "base/map.h"
#include "codec/encode.h"
#include "model/names.h"
#include "report/takeover.h"

static const char *next_name(struct arena *arena, struct map *counts,
                             const struct planned_claim *claim)
{
    const char *pool = claim->pool->meta.name;
    uint32_t *count = map_get(counts, pool);

    if (!count) {
        count = ARENA_NEW(arena, uint32_t);
        map_put(counts, pool, count);
    }
    return arena_printf(arena, "%s-%u", pool, (*count)++);
}

const char *const *plan_claim_names(struct arena *arena, const struct plan_report *report)
{
    VEC(const char *) names = {0};
    struct map *counts = map_new_in(arena);

    VEC_EACH(claim, &report->plan->claims)
        vec_push_in(arena, &names, next_name(arena, counts, claim));
    VEC_EACH(command, &report->disruptions.commands)
        VEC_EACH(claim, &command->replacements)
            vec_push_in(arena, &names, next_name(arena, counts, claim));
    vec_push_in(arena, &names, NULL);
    return names.items;
}

double plan_report_savings(const struct plan_report *report)
{
    double savings = 0;

    VEC_EACH(command, &report->disruptions.commands)
        savings += command->savings;
    VEC_EACH(step, &report->plan->statics)
        savings += step->savings;
    return savings;
}

double plan_report_final_price(const struct plan_report *report)
{
    return MAX(report->fleet_price + report->plan->launch_cost - plan_report_savings(report), 0);
}

const char *planned_claim_label(const struct planned_claim *claim, const struct atom *key)
{
    return atom_text(labels_get(claim->offering->labels, key));
}

bool plan_assumes_spot_price(const struct plan *plan)
{
    VEC_EACH(claim, &plan->claims)
        if (labels_get(claim->offering->labels, KNOWN(LABEL_CAPACITY_TYPE)) == KNOWN(CAPACITY_SPOT))
            return plan->spot_prices_assumed;
    return false;
}

bool plan_report_assumes_spot_price(const struct plan_report *report)
{
    return report->fleet_price_assumed || plan_assumes_spot_price(report->plan);
}

double plan_report_headroom_cost(const struct plan_report *report)
{
    return MAX(report->plan->launch_cost - report->without_headroom->launch_cost, 0);
}

/* Sums of prices would otherwise print as 0.30000000000000004. */
static void set_rounded(struct json *object, const char *key, double number)
{
    json_set_number(object, key, round(number * 1e9) / 1e9);
}

static void set_pods(struct arena *arena, struct json *object, struct pod_list pods)
{
    struct json *names = json_ensure_array(object, "pods");

    VEC_EACH(pod, &pods)
        json_append(names, json_new_string(object_key(arena, &(*pod)->meta)));
}

struct json *planned_claim_json(const struct planned_claim *claim, const char *name)
{
    SCOPED_ARENA(scratch);
    struct json *json = json_new_object();

    json_set_string(json, "name", name);
    json_set_string(json, "nodePool", claim->pool->meta.name);
    json_set_string(json, "instanceType", atom_text(claim->type->name));
    json_set_string(json, "zone", planned_claim_label(claim, KNOWN(LABEL_ZONE)));
    json_set_string(json, "capacityType", planned_claim_label(claim, KNOWN(LABEL_CAPACITY_TYPE)));
    set_rounded(json, "price", claim->price);

    struct json *alternatives = json_ensure_array(json, "alternatives");

    for (uint32_t i = 0; i < MIN(claim->alternatives.count, MAX_ALTERNATIVES); i++)
        json_append(alternatives, json_new_string(atom_text(claim->alternatives.items[i]->name)));
    set_pods(&scratch, json, claim->pods);
    if (claim->buffered)
        json_set_int(json, "bufferPods", claim->buffered);
    json_set(json, "requested", resources_encode(claim->used));
    json_set(json, "allocatable", resources_encode(claim->type->allocatable));
    json_set(json, "requirements", requirements_encode(claim->requirements));
    json_set_string(json, "seats", seats_encode(&scratch, claim->seats));
    return json;
}

static struct json *disruption_json(const struct disruption *command, const char *const *names)
{
    SCOPED_ARENA(scratch);
    struct json *json = json_new_object();

    json_set_string(json, "reason", disruption_reason_name(command->reason));

    struct json *nodes = json_ensure_array(json, "nodes");
    struct json *replacements = json_ensure_array(json, "replacements");

    VEC_EACH(host, &command->hosts)
        json_append(nodes, json_new_string(host_name(*host)));
    VEC_EACH(claim, &command->replacements)
        json_append(replacements, planned_claim_json(claim, *names++));
    set_rounded(json, "savings", command->savings);
    set_pods(&scratch, json, command->pods);
    if (command->held_back)
        json_set_bool(json, "heldBack", true);
    return json;
}

static struct json *static_step_json(const struct static_step *step)
{
    struct json *json = json_new_object();

    json_set_string(json, "name", step->pool->meta.name);
    json_set_int(json, "replicas", step->pool->replicas);
    json_set_int(json, "nodes", step->nodes);
    json_set_int(json, "launch", step->launches);

    struct json *removed = json_ensure_array(json, "remove");

    VEC_EACH(host, &step->removed)
        json_append(removed, json_new_string(host_name(*host)));
    set_rounded(json, "savings", step->savings);
    if (step->obstacle)
        json_set_string(json, "obstacle", step->obstacle);
    return json;
}

/* `names` are those of the replacements. */
static struct json *all_but_claims_json(const struct plan_report *report, const char *const *names)
{
    SCOPED_ARENA(scratch);
    const struct plan *plan = report->plan;
    struct json *json = json_new_object();
    struct json *nodes = json_ensure_array(json, "existingNodes");
    struct json *unschedulable = json_ensure_array(json, "unschedulable");

    VEC_EACH(placement, &plan->placements) {
        struct json *node = json_append(nodes, json_new_object());

        json_set_string(node, "name", host_name(placement->host));
        set_pods(&scratch, node, placement->pods);
    }
    VEC_EACH(item, &plan->unschedulable) {
        struct json *entry = json_append(unschedulable, json_new_object());

        json_set_string(entry, "pod", object_key(&scratch, &item->pod->meta));
        json_set_string(entry, "reason", item->reason);
    }
    if (plan->buffers.count)
        json_set(json, "capacityBuffers", plan_buffers_json(plan));

    struct json *disruptions = json_ensure_array(json, "disruptions");

    VEC_EACH(command, &report->disruptions.commands) {
        json_append(disruptions, disruption_json(command, names));
        names += command->replacements.count;
    }

    VEC_EACH(step, &plan->statics)
        json_append(json_ensure_array(json, "staticPools"), static_step_json(step));

    struct json *cost = json_ensure_object(json, "cost");

    set_rounded(cost, "launch", plan->launch_cost);
    set_rounded(cost, "lowerBound", plan->lower_bound);
    if (report->fleet_price > 0) {
        set_rounded(cost, "current", report->fleet_price);
        set_rounded(cost, "savings", plan_report_savings(report));
        set_rounded(cost, "after", plan_report_final_price(report));
    }
    if (report->without_headroom)
        set_rounded(cost, "headroom", plan_report_headroom_cost(report));
    if (plan_report_assumes_spot_price(report))
        json_set_number(cost, "assumedSpotDiscount", report->spot_discount);
    if (report->takeover)
        json_set(json, "takeover", takeover_json(report->takeover));
    set_rounded(json, "solveSeconds", report->solve_seconds);
    return json;
}

/* Thousands of claims as one tree would take longer to allocate than to solve, so each is made,
 * written and freed in turn. */
static void write_json(struct buf *out, const struct plan_report *report, const char *const *names)
{
    const char *separator = "\n    ";
    AUTO_JSON struct json *rest = all_but_claims_json(report, names + report->plan->claims.count);

    buf_add_text(out, "{\n  \"nodeClaims\": [");
    VEC_EACH(claim, &report->plan->claims) {
        AUTO_JSON struct json *json = planned_claim_json(claim, *names++);

        buf_add_text(out, separator);
        json_write_nested(out, json, 2);
        separator = ",\n    ";
    }
    buf_add_text(out, report->plan->claims.count ? "\n  ]" : "]");
    JSON_EACH(member, rest) {
        buf_printf(out, ",\n  \"%s\": ", json_key(member));
        json_write_nested(out, member, 1);
    }
    buf_add_text(out, "\n}\n");
}

static void write_yaml(struct buf *out, const struct plan_report *report, const char *const *names)
{
    buf_add_text(out, report->plan->claims.count ? "nodeClaims:\n" : "nodeClaims: []\n");
    VEC_EACH(claim, &report->plan->claims) {
        struct json *item = json_new_array();

        json_append(item, planned_claim_json(claim, *names++));
        report_write_document_take(out, item, REPORT_YAML);
    }
    report_write_document_take(out, all_but_claims_json(report, names), REPORT_YAML);
}

void plan_report_write(struct buf *out, const struct plan_report *report, enum report_format format)
{
    SCOPED_ARENA(scratch);

    if (format == REPORT_JSON)
        write_json(out, report, plan_claim_names(&scratch, report));
    else if (format == REPORT_YAML)
        write_yaml(out, report, plan_claim_names(&scratch, report));
    else
        plan_report_table(out, report, format == REPORT_WIDE);
}
