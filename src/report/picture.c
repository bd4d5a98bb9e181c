#include "report/picture.h"

#include "model/names.h"
#include "report/picture_parts.h"

static void note_outcome(struct map *outcomes, struct pod_list pods, uint32_t place,
                         struct arena *arena)
{
    uint32_t *kept = arena_copy(arena, &place, 1, sizeof(place));

    VEC_EACH(pod, &pods)
        map_entry_for(outcomes, pod, sizeof(*pod))->value = kept;
}

/* `text` is a node's name, or else the reason. */
static uint32_t share_outcome(struct painter *painter, const char *kind, const char *text)
{
    struct json *outcome = json_new_object();

    json_set_string(outcome, "kind", kind);
    json_set_string(outcome, "text", text);
    return painter_share_take(painter, outcome);
}

/* Three items for each pod: its shape, its name and its outcome. */
static void write_pending(struct painter *painter, struct buf *out)
{
    const struct plan *plan = painter->picture->plan->plan;
    struct object_list pods = painter->picture->snapshot->objects[KIND_POD];
    struct arena *arena = painter->arena;
    const char *const *names = plan_claim_names(arena, painter->picture->plan);
    struct map *outcomes = map_new_in(arena);

    VEC_EACH(claim, &plan->claims)
        note_outcome(outcomes, claim->pods, share_outcome(painter, "new", *names++), arena);
    VEC_EACH(placement, &plan->placements)
        note_outcome(outcomes, placement->pods,
                     share_outcome(painter, "existing", host_name(placement->host)), arena);
    VEC_EACH(item, &plan->unschedulable)
        note_outcome(outcomes, (struct pod_list){&item->pod, 1},
                     share_outcome(painter, "unschedulable", item->reason), arena);
    buf_add_char(out, '[');
    VEC_EACH(object, &pods) {
        const struct pod *pod = (const struct pod *)*object;
        const uint32_t *place = map_get_bytes(outcomes, &pod, sizeof(void *));

        if (object != pods.items)
            buf_add_char(out, ',');
        painter_write_pod(painter, out, pod);
        buf_printf(out, ",%u",
                   place ? *place : share_outcome(painter, "skipped", pod_why_skipped(pod, arena)));
    }
    buf_add_char(out, ']');
}

static struct json *move_new(const char *reason, struct host_list hosts, double savings)
{
    struct json *move = json_new_object();
    struct json *nodes = json_ensure_array(move, "nodes");

    VEC_EACH(host, &hosts)
        json_append(nodes, json_new_string(host_name(*host)));
    json_set_string(move, "reason", reason);
    json_set_number(move, "savings", savings);
    json_ensure_array(move, "replacements");
    return move;
}

static struct json *moves_json(const struct plan_report *report, struct arena *arena)
{
    const char *const *names = plan_claim_names(arena, report) + report->plan->claims.count;
    struct json *moves = json_new_array();

    VEC_EACH(command, &report->disruptions.commands) {
        struct json *move = json_append(moves, move_new(disruption_reason_name(command->reason),
                                                        command->hosts, command->savings));

        for (uint32_t i = 0; i < command->replacements.count; i++)
            json_append(json_get(move, "replacements"), json_new_string(*names++));
        if (command->held_back)
            json_set_string(move, "held", HELD_BACK_NOTE);
    }
    VEC_EACH(step, &report->plan->statics)
        if (step->removed.count)
            json_append(moves,
                        move_new("Surplus",
                                 (struct host_list){step->removed.items, step->removed.count},
                                 step->savings));
    return moves;
}

static struct json *pools_json(const struct nodes_report *report)
{
    struct json *pools = json_new_array();

    VEC_EACH(object, &report->pools) {
        const struct node_pool *pool = (const struct node_pool *)*object;
        struct pool_budget budget = candidacy_pool_budget(report->candidacy, pool);
        struct json *json = json_append(pools, pool_budget_json(report, pool));
        struct json *limit = json_ensure_object(json, "limit");
        const char *problem = pool->invalid ? pool->invalid : pool->disruption.budget_fault;

        for (enum disruption_reason reason = 0; reason < REASON_COUNT; reason++)
            json_set_int(limit, disruption_reason_name(reason),
                         MIN(budget.limit[reason], budget.nodes));
        json_set_string(json, "problem", problem ? problem : "");
    }
    return pools;
}

static struct json *pod_budgets_json(const struct picture *picture)
{
    SCOPED_ARENA(arena);
    struct pdb_index *index = candidacy_pdbs(picture->nodes.candidacy);
    struct json *budgets = json_new_array();

    VEC_EACH(object, &picture->snapshot->objects[KIND_DISRUPTION_BUDGET]) {
        const struct disruption_budget *budget = (const struct disruption_budget *)*object;
        struct json *json = json_append(budgets, json_new_object());

        json_set_string(json, "name", object_key(&arena, *object));
        json_set_int(json, "allowed", pdb_index_allowed(index, budget));
        json_set_int(json, "evicting", budget->disrupted_pods.count);
        json_set_bool(json, "blocksAll", budget->blocks_all);
    }
    return budgets;
}

static struct json *cost_json(const struct painter *painter)
{
    const struct plan_report *report = painter->picture->plan;
    double after = plan_report_final_price(report);
    struct json *cost = json_new_object();

    json_set_number(cost, "current", report->fleet_price + painter->unlisted_price);
    json_set_number(cost, "after", after + painter->unlisted_price);

    /* Nodes that exist may be cheaper than any that the pools could launch now. */
    json_set_number(cost, "bound",
                    MIN(painter->picture->lower_bound, after) + painter->unlisted_price);
    json_set_number(cost, "outside", painter->outside_price);
    json_set_int(cost, "hoursPerMonth", HOURS_PER_MONTH);
    if (plan_report_assumes_spot_price(report))
        json_set_number(cost, "spotDiscount", report->spot_discount);
    return cost;
}

static void write_member_take(struct buf *out, const char *key, struct json *value)
{
    buf_printf(out, ",\"%s\":", key);
    json_write(out, value);
    json_free(value);
}

void picture_write(struct buf *out, const struct picture *picture)
{
    SCOPED_ARENA(arena);
    struct painter painter = {picture, &arena, .places = map_new_in(&arena),
                              .shapes = map_new_in(&arena)};
    struct json *warnings = json_new_array();

    VEC_EACH(warning, &picture->warnings)
        json_append(warnings, json_new_string(*warning));
    buf_add_text(out, "{\"nodes\":");
    painter_write_nodes(&painter, out);
    buf_add_text(out, ",\"pending\":");
    write_pending(&painter, out);
    write_member_take(out, "source", json_new_string(picture->source));
    write_member_take(out, "warnings", warnings);
    write_member_take(out, "cost", cost_json(&painter));
    write_member_take(out, "moves", moves_json(picture->plan, &arena));
    write_member_take(out, "pools", pools_json(&picture->nodes));
    write_member_take(out, "podBudgets", pod_budgets_json(picture));
    buf_printf(out, ",\"clusterApi\":%s,\"shared\":[%s]}", picture->cluster_api,
               buf_text(&painter.shared));
    buf_done(&painter.shared);
}
