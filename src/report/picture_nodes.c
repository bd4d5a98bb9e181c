/* The picture's nodes: those that exist, then those that the plan would launch. */
#include <math.h>

#include "model/names.h"
#include "report/picture_parts.h"
#include "solve/waiting.h"

static void note_arrivals(struct painter *painter, const struct placement *placement)
{
    struct map_entry *entry = map_entry_for(painter->arrivals, &placement->host, sizeof(void *));

    if (!entry->value)
        entry->value = ARENA_NEW(painter->arena, struct pod_vector);
    VEC_EACH(pod, &placement->pods)
        vec_push_in(painter->arena, (struct pod_vector *)entry->value, *pod);
}

static void note_fate(struct painter *painter, const struct host *host, const char *reason)
{
    map_entry_for(painter->fates, &host, sizeof(void *))->value = (void *)reason;
}

static void index_plan(struct painter *painter)
{
    const struct plan_report *report = painter->picture->plan;

    painter->fates = map_new_in(painter->arena);
    painter->arrivals = map_new_in(painter->arena);
    VEC_EACH(placement, &report->plan->placements)
        note_arrivals(painter, placement);
    VEC_EACH(step, &report->plan->statics)
        VEC_EACH(host, &step->removed)
            note_fate(painter, *host, "Surplus");
    VEC_EACH(command, &report->disruptions.commands) {
        VEC_EACH(host, &command->hosts)
            note_fate(painter, *host, disruption_reason_name(command->reason));
        VEC_EACH(placement, &command->placements)
            note_arrivals(painter, placement);
    }
}

static void write_pods(struct painter *painter, struct buf *out, const char *key,
                       struct pod_list pods)
{
    buf_printf(out, ",\"%s\":[", key);
    VEC_EACH(pod, &pods) {
        if (pod != pods.items)
            buf_add_char(out, ',');
        painter_write_pod(painter, out, *pod);
    }
    buf_add_char(out, ']');
}

/* The pods are by far the most, and go straight to the text. */
static void write_node_take(struct painter *painter, struct buf *out, struct json *node,
                            struct pod_list pods, struct pod_list arriving)
{
    if (out->data[out->length - 1] != '[')
        buf_add_char(out, ',');
    json_write(out, node);
    json_free(node);
    buf_truncate(out, out->length - 1);
    write_pods(painter, out, "pods", pods);
    write_pods(painter, out, "arriving", arriving);
    buf_add_char(out, '}');
}

static void set_amounts(struct json *node, const char *key, struct resources resources)
{
    struct json *amounts = json_ensure_object(node, key);

    VEC_EACH(resource, &resources)
        if (resource->amount)
            json_set_int(amounts, resource->name->text, resource->amount);
}

static struct json *node_new(const char *name, const char *pool, const struct labels *labels)
{
    struct json *node = json_new_object();

    json_set_string(node, "name", name);
    json_set_string(node, "pool", pool);
    json_set_string(node, "zone", atom_text(labels_get(labels, KNOWN(LABEL_ZONE))));
    json_set_string(node, "type", atom_text(labels_get(labels, KNOWN(LABEL_INSTANCE_TYPE))));
    json_set_string(node, "capacityType",
                    atom_text(labels_get(labels, KNOWN(LABEL_CAPACITY_TYPE))));
    return node;
}

/* What the autoscaler paid, else what any catalog asks for the type; negative if neither says. */
static double guess_price(const struct painter *painter, const struct host *host)
{
    const struct labels *labels = host_labels(host);
    const char *noted =
        host->node ? labels_get_text(host->node->annotations, ANNOTATION_PRICE) : NULL;
    const struct atom *capacity_type = labels_get(labels, KNOWN(LABEL_CAPACITY_TYPE));
    char *end = NULL;
    double price = noted ? strtod(noted, &end) : -1;

    if (noted && end != noted && !*end && isfinite(price))
        return price;
    VEC_EACH(catalog, &painter->picture->snapshot->objects[KIND_CATALOG]) {
        const struct instance_type *type = catalog_find(
            (const struct catalog *)*catalog, labels_get(labels, KNOWN(LABEL_INSTANCE_TYPE)));

        if (type)
            return instance_type_price(type,
                                       capacity_type ? capacity_type : KNOWN(CAPACITY_ON_DEMAND));
    }
    return -1;
}

static void set_price(struct painter *painter, struct json *node, const struct host *host,
                      const struct node_pool *pool)
{
    const struct offering *offering = candidacy_offering(painter->picture->nodes.candidacy, host);
    double price = offering ? offering->price : guess_price(painter, host);

    if (price < 0)
        return;
    json_set_number(node, "price", price);
    if (host_is_leaving(host))
        return;
    if (!pool)
        painter->outside_price += price;
    else if (!offering)
        painter->unlisted_price += price;
}

static const char *state_of(const struct host *host)
{
    if (host_is_leaving(host))
        return "leaving";
    if (!host_is_initialized(host) || !host->node)
        return "starting";
    if (conditions_find(host->node->conditions, CONDITION_READY) && !node_is_ready(host->node))
        return "unready";
    return host->node->cordoned ? "cordoned" : "ready";
}

static void set_taints(struct painter *painter, struct json *node, struct taints taints)
{
    SCOPED_ARENA(arena);
    struct json *places = json_ensure_array(node, "taints");

    VEC_EACH(taint, &taints) {
        const char *text =
            arena_printf(&arena, "%s%s%s:%s", taint->key->text, taint->value->length ? "=" : "",
                         taint->value->text, taint_effect_name(taint->effect));

        json_append(places, json_new_number(painter_share_take(painter, json_new_string(text))));
    }
}

struct visit {
    struct painter *painter;
    struct buf *out;
};

static void write_host(void *context, const struct host *host, const struct json *explanation,
                       enum disruption_method foremost)
{
    SCOPED_ARENA(arena);
    struct painter *painter = ((struct visit *)context)->painter;
    const struct node_pool *pool = candidacy_pool(painter->picture->nodes.candidacy, host);
    const struct object *meta = host->claim ? &host->claim->meta : &host->node->meta;
    const char *fate = map_get_bytes(painter->fates, &host, sizeof(void *));
    const struct pod_vector *arriving = map_get_bytes(painter->arrivals, &host, sizeof(void *));
    const struct pod **pods = arena_copy(&arena, host->pods.items, host->pods.count, sizeof(*pods));
    struct json *node = node_new(host_name(host), pool ? pool->meta.name : "", host_labels(host));
    struct json *methods = json_ensure_object(node, "methods");
    struct resources requested = {0};

    pods_sort(pods, host->pods.count);
    VEC_EACH(pod, &host->pods)
        requested = resources_add(&arena, requested, (*pod)->class->requests);
    JSON_EACH(verdict, json_get(explanation, "methods"))
        json_set_int(methods, json_key(verdict), painter_share(painter, verdict));
    json_set_string(node, "foremost", disruption_method_name(foremost));
    json_set_string(node, "claim", host->claim ? host->claim->meta.name : "");
    json_set_string(node, "state", state_of(host));
    json_set_string(node, "fate", fate ? fate : "");
    json_set_int(node, "created", meta->created_ms);
    json_set(node, "labels", painter_labels(painter, host_labels(host)));
    set_taints(painter, node, host->node ? host->node->taints : host->claim->spec.taints);
    set_amounts(node, "allocatable", host_allocatable(host, &arena));
    set_amounts(node, "requested", requested);
    set_price(painter, node, host, pool);
    write_node_take(
        painter, ((struct visit *)context)->out, node, (struct pod_list){pods, host->pods.count},
        arriving ? (struct pod_list){arriving->items, arriving->count} : (struct pod_list){0});
}

static void write_planned(struct painter *painter, struct buf *out,
                          const struct planned_claim *claim, const char *name)
{
    struct json *node = node_new(name, claim->pool->meta.name, claim->offering->labels);

    json_set_string(node, "type", atom_text(claim->type->name));
    json_set_string(node, "state", "planned");
    json_set_number(node, "price", claim->price);
    json_set(node, "labels", painter_labels(painter, claim->pool->node_labels));
    json_set_int(node, "alternatives", claim->alternatives.count);
    set_taints(painter, node, claim->pool->spec.taints);
    set_amounts(node, "allocatable", claim->type->allocatable);
    set_amounts(node, "requested", claim->used);
    write_node_take(painter, out, node, claim->pods, (struct pod_list){0});
}

void painter_write_nodes(struct painter *painter, struct buf *out)
{
    const struct plan_report *report = painter->picture->plan;
    const char *const *names = plan_claim_names(painter->arena, report);

    index_plan(painter);
    buf_add_char(out, '[');
    nodes_report_each(&painter->picture->nodes, write_host, &(struct visit){painter, out});
    VEC_EACH(claim, &report->plan->claims)
        write_planned(painter, out, claim, *names++);
    VEC_EACH(command, &report->disruptions.commands)
        VEC_EACH(claim, &command->replacements)
            write_planned(painter, out, claim, *names++);
    buf_add_char(out, ']');
}
