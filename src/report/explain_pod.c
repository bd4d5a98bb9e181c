#include "base/map.h"
#include "codec/encode.h"
#include "model/names.h"
#include "report/explain.h"

#define LISTED_NODES 3

static const char *claim_name(struct arena *arena, const struct plan *plan,
                              const struct planned_claim *claim)
{
    return plan_claim_names(arena, &(struct plan_report){plan})[claim - plan->claims.items];
}

static const char *describe_claim(struct arena *arena, const struct plan *plan,
                                  const struct planned_claim *claim)
{
    uint32_t others = claim->pods.count - 1;
    const char *company =
        others ? arena_printf(arena, ", with %u other pod%s", others, others == 1 ? "" : "s") : "";

    return arena_printf(arena, "goes on the new node %s of pool %s%s: %s %s in %s at $%.4f an hour",
                        claim_name(arena, plan, claim), claim->pool->meta.name, company,
                        planned_claim_label(claim, KNOWN(LABEL_CAPACITY_TYPE)),
                        claim->type->name->text, planned_claim_label(claim, KNOWN(LABEL_ZONE)),
                        claim->price);
}

static const char *describe_outcome(struct arena *arena, const struct pod_explanation *explanation,
                                    const struct plan *plan)
{
    switch (explanation->outcome) {
    case OUTCOME_NEW_NODE:
        return describe_claim(arena, plan, explanation->claim);
    case OUTCOME_EXISTING_NODE:
        return arena_printf(arena, "goes on the existing node %s", explanation->node);
    case OUTCOME_UNSCHEDULABLE:
        return arena_printf(arena, "cannot be placed: %s", explanation->reason);
    case OUTCOME_BOUND:
        return arena_printf(arena, "is bound to %s", explanation->pod->node_name->text);
    case OUTCOME_SKIPPED:
        break;
    }
    return arena_printf(arena, "is left out of the plan: %s", explanation->reason);
}

static const char *summarize(struct arena *arena, const struct pod_explanation *explanation,
                             const struct plan *plan)
{
    const struct pod *pod = explanation->pod;
    bool moves = pod->node_name && explanation->outcome <= OUTCOME_UNSCHEDULABLE;

    return arena_printf(arena, "%s %s%s.", object_key(arena, &pod->meta),
                        moves ? arena_printf(arena, "must leave %s and ", pod->node_name->text)
                              : "",
                        describe_outcome(arena, explanation, plan));
}

static struct json *verdict_json(const struct verdict *verdict)
{
    struct json *json = json_new_object();

    json_set_string(json, "name", verdict->name);
    json_set_bool(json, "fits", verdict->fits);
    json_set_string(json, "reason", verdict->reason);
    json_set_string(json, "detail", verdict->detail);
    return json;
}

static struct json *explanation_json(const struct pod_explanation *explanation,
                                     const struct plan_report *report)
{
    static const char *const outcomes[] = {
        [OUTCOME_NEW_NODE] = "NewNode",
        [OUTCOME_EXISTING_NODE] = "ExistingNode",
        [OUTCOME_UNSCHEDULABLE] = "Unschedulable",
        [OUTCOME_BOUND] = "Bound",
        [OUTCOME_SKIPPED] = "Skipped",
    };
    SCOPED_ARENA(arena);
    const struct pod *pod = explanation->pod;
    const struct planned_claim *claim = explanation->claim;
    struct json *json = json_new_object();

    json_set_string(json, "pod", object_key(&arena, &pod->meta));
    json_set_string(json, "outcome", outcomes[explanation->outcome]);
    json_set_string(json, "message", summarize(&arena, explanation, report->plan));
    json_set_string(json, "reason", explanation->reason);
    json_set(json, "requests", resources_encode(pod->class->requests));
    if (pod->node_name)
        json_set_string(json, "boundTo", pod->node_name->text);
    if (explanation->node)
        json_set_string(json, "node", explanation->node);
    if (claim)
        json_set(json, "nodeClaim",
                 planned_claim_json(claim, claim_name(&arena, report->plan, claim)));

    struct json *nodes = json_ensure_array(json, "nodes");
    struct json *pools = json_ensure_array(json, "nodePools");

    VEC_EACH(verdict, &explanation->nodes)
        json_append(nodes, verdict_json(verdict));
    VEC_EACH(verdict, &explanation->pools)
        json_append(pools, verdict_json(verdict));
    if (explanation->nearest_miss)
        json_set(json, "nearestMiss", verdict_json(explanation->nearest_miss));
    if (plan_assumes_spot_price(report->plan))
        json_set_number(json, "assumedSpotDiscount", report->spot_discount);
    return json;
}

static void write_verdict(const struct page *page, const char *names, const struct verdict *verdict,
                          bool detailed)
{
    page_say(page, "%s", names);
    page_indent(page, verdict->fits ? TONE_GOOD : TONE_PLAIN,
                arena_printf(page->arena, "%s: %s%s%s", verdict->fits ? "yes" : "no",
                             verdict->reason, detailed && *verdict->detail ? "; " : "",
                             detailed ? verdict->detail : ""));
}

struct verdict_group {
    const struct verdict *first;
    const char *names[LISTED_NODES];
    size_t count;
};

static void write_group(const struct page *page, const struct verdict_group *group)
{
    SCOPED_BUF(list);
    size_t listed = MIN(group->count, LISTED_NODES);

    for (size_t i = 0; i < listed; i++) {
        buf_separate(&list, ", ");
        buf_add_text(&list, group->names[i]);
    }
    write_verdict(page, page_finish_list(page, &list, group->count, listed), group->first,
                  group->count == 1);
}

/* Nodes with one cause share an entry, unless the page is wide. Those that fit come first. */
static void write_nodes(const struct page *page, const struct pod_explanation *explanation)
{
    struct map *by_reason = map_new_in(page->arena);
    VEC(struct verdict_group *) groups = {0};
    const struct verdict *miss = explanation->nearest_miss;

    VEC_EACH(verdict, &explanation->nodes) {
        struct verdict_group *group = page->wide ? NULL : map_get(by_reason, verdict->reason);

        if (!group) {
            group = ARENA_NEW(page->arena, struct verdict_group);
            group->first = verdict;
            map_put(by_reason, verdict->reason, group);
            vec_push_in(page->arena, &groups, group);
        }
        if (group->count < LISTED_NODES)
            group->names[group->count] = verdict->name;
        group->count++;
    }
    buf_add_char(page->out, '\n');
    page_say_toned(page, TONE_STRONG, "EXISTING NODES");
    for (int fits = 1; fits >= 0; fits--)
        VEC_EACH(group, &groups)
            if ((*group)->first->fits == fits)
                write_group(page, *group);
    if (miss && explanation->nodes.count > 1)
        page_say(page, "The nearest miss is %s: %s.", miss->name,
                 *miss->detail ? miss->detail : miss->reason);
}

static void write_requests(const struct page *page, struct resources requests)
{
    SCOPED_BUF(list);

    VEC_EACH(request, &requests) {
        if (request->name == KNOWN(RESOURCE_PODS))
            continue;
        buf_separate(&list, ", ");
        buf_printf(&list, "%s %s", quantity_format(request->name, request->amount).text,
                   request->name->text);
    }
    page_say(page, "It requests %s.", list.length ? buf_text(&list) : "nothing");
}

void pod_explanation_write(struct buf *out, const struct pod_explanation *explanation,
                           const struct plan_report *report, enum report_format format)
{
    if (report_is_document(format)) {
        report_write_document_take(out, explanation_json(explanation, report), format);
        return;
    }

    SCOPED_ARENA(arena);
    struct page page = {out, &arena, report->screen, format == REPORT_WIDE};

    page_say_toned(&page, explanation->outcome == OUTCOME_UNSCHEDULABLE ? TONE_BAD : TONE_STRONG,
                   "%s", summarize(&arena, explanation, report->plan));
    write_requests(&page, explanation->pod->class->requests);
    if (explanation->outcome == OUTCOME_UNSCHEDULABLE)
        plan_report_advise(&page, report);
    if (explanation->nodes.count)
        write_nodes(&page, explanation);
    if (explanation->pools.count) {
        buf_add_char(out, '\n');
        page_say_toned(&page, TONE_STRONG, "NODE POOLS");
    }
    VEC_EACH(verdict, &explanation->pools)
        write_verdict(&page, verdict->name, verdict, true);
    if (plan_assumes_spot_price(report->plan)) {
        buf_add_char(out, '\n');
        page_say_spot_is_assumed(&page, report->spot_discount);
    }
}
