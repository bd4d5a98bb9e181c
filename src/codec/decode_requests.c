/* What the scheduler reserves for a pod, as of Kubernetes 1.34.
 *
 * Every amount in the pod becomes one entry of a list. Sorting brings each resource's entries
 * together in the order in which the containers start, so one pass settles it, however many
 * containers and resources there are. Sums are exact, and are rounded once. */
#include <string.h>

#include "base/text.h"
#include "codec/parts.h"
#include "model/names.h"

enum holder {
    HOLDER_INIT,
    HOLDER_SIDECAR,
    HOLDER_CONTAINER,
    HOLDER_POD,
    HOLDER_OVERHEAD,
};

enum figure {
    FIGURE_LIMIT,
    FIGURE_REQUEST,
    FIGURE_IN_USE, /* from the status, which lags behind the spec during a resize */
};

struct entry {
    const struct atom *name;
    uint32_t position; /* of its holder */
    enum holder holder;
    enum figure figure;
    quantity_milli amount;
};

struct tally {
    struct decoder *decoder;
    VEC(struct entry) entries;
    VEC(const struct json *) statuses; /* of the containers that report resources, by name */
    uint32_t position;
    bool resize_infeasible;
};

bool container_is_sidecar(struct decoder *d, const struct json *init_container)
{
    return text_equal(field_string(d, init_container, "restartPolicy", ""), "Always");
}

static void add_entries(struct tally *tally, const struct json *parent, const char *key,
                        enum holder holder, enum figure figure)
{
    struct decoder *d = tally->decoder;

    JSON_EACH(member, field_object(d, parent, key)) {
        struct entry entry = {decoder_atom(d, json_key(member)), tally->position, holder, figure};
        struct error err;

        if (figure != FIGURE_IN_USE)
            entry.amount = value_quantity(d, member);
        else if (!quantity_read(member, &entry.amount, &err))
            continue; /* nothing validates a status */
        vec_push_in(d->scratch, &tally->entries, entry);
    }
}

static void add_spec(struct tally *tally, const struct json *owner, enum holder holder)
{
    const struct json *resources = field_object(tally->decoder, owner, "resources");

    add_entries(tally, resources, "limits", holder, FIGURE_LIMIT);
    add_entries(tally, resources, "requests", holder, FIGURE_REQUEST);
}

static int by_container_name(const void *a, const void *b)
{
    return strcmp(json_string_or(json_get(*(const struct json *const *)a, "name"), ""),
                  json_string_or(json_get(*(const struct json *const *)b, "name"), ""));
}

static void read_status(struct tally *tally, const struct json *status)
{
    static const char *const lists[] = {"containerStatuses", "initContainerStatuses"};
    struct decoder *d = tally->decoder;

    for (size_t i = 0; i < LENGTH(lists); i++)
        JSON_EACH(container, field_objects(d, status, lists[i]))
            if (field_object(d, container, "resources"))
                vec_push_in(d->scratch, &tally->statuses, container);
    if (!tally->statuses.count)
        return;
    vec_sort(&tally->statuses, by_container_name);
    JSON_EACH(condition, field_objects(d, status, "conditions"))
        if (text_equal(field_string(d, condition, "type", ""), "PodResizePending"))
            tally->resize_infeasible =
                text_equal(field_string(d, condition, "reason", ""), "Infeasible");
}

static void add_container(struct tally *tally, const struct json *container, enum holder holder)
{
    const struct json *const *status = NULL;

    tally->position++;
    if (holder != HOLDER_INIT && tally->statuses.count)
        status = bsearch(&container, tally->statuses.items, tally->statuses.count,
                         sizeof(const struct json *), by_container_name);
    if (status) {
        add_entries(tally, json_get(*status, "resources"), "requests", holder, FIGURE_IN_USE);
        add_entries(tally, *status, "allocatedResources", holder, FIGURE_IN_USE);
    }
    /* A resize that the node has turned down will never be applied. */
    if (!status || !tally->resize_infeasible)
        add_spec(tally, container, holder);
}

static int by_name_then_position(const void *a, const void *b)
{
    const struct entry *left = a;
    const struct entry *right = b;
    int order = atom_compare(left->name, right->name);

    if (!order)
        order = COMPARE(left->position, right->position);
    return order ? order : COMPARE(left->figure, right->figure);
}

/* One resource's running sums. No list is long enough to overflow them. */
struct sums {
    quantity_milli running; /* by the containers and sidecars so far */
    quantity_milli peak;    /* while an init container runs */
    quantity_milli overhead;
    bool in_containers;
};

static void add_pod_level(struct sums *sums, const struct entry *last, quantity_milli amount)
{
    bool huge_pages = text_starts_with(last->name->text, "hugepages-");

    if (!huge_pages && last->name != KNOWN(RESOURCE_CPU) && last->name != KNOWN(RESOURCE_MEMORY))
        return;
    /* A pod's limit stands in for its request only where its containers ask for none, or where
     * the resource cannot be overcommitted. */
    if (last->figure == FIGURE_REQUEST || huge_pages || !sums->in_containers)
        sums->running = sums->peak = amount;
}

static void add_holder(struct sums *sums, const struct entry *last, quantity_milli amount)
{
    switch (last->holder) {
    case HOLDER_INIT:
        sums->peak = MAX(sums->peak, sums->running + amount);
        break;
    case HOLDER_SIDECAR:
    case HOLDER_CONTAINER:
        sums->running += amount;
        break;
    case HOLDER_POD:
        add_pod_level(sums, last, amount);
        break;
    case HOLDER_OVERHEAD:
        sums->overhead = amount;
        break;
    }
    sums->in_containers = true;
}

/* Settles the resource that `*cursor` is at, and moves past its entries. */
static struct resource settle(const struct entry **cursor, const struct entry *end)
{
    const struct atom *name = (*cursor)->name;
    const struct entry *entry = *cursor;
    struct sums sums = {0};
    quantity_milli amount = 0;

    for (; entry < end && entry->name == name; entry++) {
        /* A request overrides the limit, which comes before it. */
        amount = entry->figure == FIGURE_IN_USE ? MAX(amount, entry->amount) : entry->amount;
        if (entry + 1 == end || entry[1].name != name || entry[1].position != entry->position) {
            add_holder(&sums, entry, amount);
            amount = 0;
        }
    }
    *cursor = entry;
    return (struct resource){name,
                             quantity_round(MAX(sums.running, sums.peak) + sums.overhead, name)};
}

struct resources pod_requests_decode(struct decoder *d, const struct json *spec,
                                     const struct json *status)
{
    struct tally tally = {.decoder = d};
    VEC(struct resource) requests = {0};

    read_status(&tally, status);
    JSON_EACH(container, field_objects(d, spec, "initContainers"))
        add_container(&tally, container,
                      container_is_sidecar(d, container) ? HOLDER_SIDECAR : HOLDER_INIT);
    JSON_EACH(container, field_objects(d, spec, "containers"))
        add_container(&tally, container, HOLDER_CONTAINER);
    tally.position++;
    add_spec(&tally, spec, HOLDER_POD);
    tally.position++;
    add_entries(&tally, spec, "overhead", HOLDER_OVERHEAD, FIGURE_REQUEST);
    vec_sort(&tally.entries, by_name_then_position);

    vec_push_in(d->scratch, &requests, (struct resource){KNOWN(RESOURCE_PODS), 1});
    for (const struct entry *at = tally.entries.items; at && at <= &vec_last(&tally.entries);) {
        struct resource request = settle(&at, tally.entries.items + tally.entries.count);

        if (request.amount)
            vec_push_in(d->scratch, &requests, request);
    }
    return resources_make(d->arena, requests.items, requests.count);
}
