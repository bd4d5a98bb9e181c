/* What the scheduler reserves for a pod, as of Kubernetes 1.34.
 *
 * Every amount in the pod becomes one entry of a list. Sorting brings each resource's entries
 * together in the order in which the containers start, so one pass settles it, however many
 * containers and resources there are. Sums are exact, and are rounded once. */
#include <string.h>

#include "base/text.h"
#include "codec/parts.h"
#include "model/names.h"

#define PADDING_CPU_MILLI 100
#define PADDING_MEMORY_BYTES (INT64_C(200) << 20)

enum holder {
    HOLDER_INIT,
    HOLDER_SIDECAR,
    HOLDER_CONTAINER,
    HOLDER_POD,
    HOLDER_OVERHEAD,
};

enum figure {
    FIGURE_PADDING, /* what scoring assumes of a container that states nothing */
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

static void add_padding(struct tally *tally, enum holder holder)
{
    struct entry entry = {KNOWN(RESOURCE_CPU), tally->position, holder, FIGURE_PADDING,
                          PADDING_CPU_MILLI};

    vec_push_in(tally->decoder->scratch, &tally->entries, entry);
    entry.name = KNOWN(RESOURCE_MEMORY);
    entry.amount = (quantity_milli)PADDING_MEMORY_BYTES * 1000;
    vec_push_in(tally->decoder->scratch, &tally->entries, entry);
}

static void add_container(struct tally *tally, const struct json *container, enum holder holder)
{
    const struct json *const *status = NULL;

    tally->position++;
    add_padding(tally, holder);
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
    bool at_pod_level;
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
    sums->at_pod_level = true;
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

struct settlement {
    struct resource request;
    int64_t padded; /* without pod-level requests */
    bool stated;
    bool at_pod_level;
};

static int64_t total(const struct sums *sums, const struct atom *name)
{
    return quantity_round(MAX(sums->running, sums->peak) + sums->overhead, name);
}

/* Settles the resource that `*cursor` is at, and moves past its entries. */
static struct settlement settle(const struct entry **cursor, const struct entry *end)
{
    const struct atom *name = (*cursor)->name;
    const struct entry *entry = *cursor;
    struct sums sums = {0};
    struct sums padded = {0};
    quantity_milli amount = 0;

    for (; entry < end && entry->name == name; entry++) {
        /* A request overrides the limit, which comes before it. */
        if (entry->figure != FIGURE_PADDING)
            amount = entry->figure == FIGURE_IN_USE ? MAX(amount, entry->amount) : entry->amount;
        if (entry + 1 < end && entry[1].name == name && entry[1].position == entry->position)
            continue;
        if (entry->holder != HOLDER_POD)
            add_holder(&padded, entry, entry->figure == FIGURE_PADDING ? entry->amount : amount);
        if (entry->figure != FIGURE_PADDING)
            add_holder(&sums, entry, amount);
        amount = 0;
    }
    *cursor = entry;
    return (struct settlement){
        {name, total(&sums, name)}, total(&padded, name), sums.in_containers, sums.at_pod_level};
}

/* On a node, a pod with any pod-level request is padded only in what it states nowhere. */
static int64_t resident_amount(const struct settlement *settled, bool pod_level)
{
    return pod_level && settled->stated ? settled->request.amount : settled->padded;
}

/* Overhead raises only a limit that there is. */
static struct resources sum_limits(const struct tally *tally)
{
    VEC(struct resource) limits = {0};
    struct sums sums = {0};

    VEC_EACH(entry, &tally->entries) {
        if (entry->figure == FIGURE_LIMIT && entry->holder == HOLDER_POD)
            sums.running = sums.peak = entry->amount;
        else if (entry->figure == FIGURE_LIMIT || entry->holder == HOLDER_OVERHEAD)
            add_holder(&sums, entry, entry->amount);
        if (entry < &vec_last(&tally->entries) && entry[1].name == entry->name)
            continue;
        if (sums.running || sums.peak)
            vec_push_in(tally->decoder->scratch, &limits,
                        (struct resource){entry->name, total(&sums, entry->name)});
        sums = (struct sums){0};
    }
    return (struct resources){limits.items, limits.count};
}

struct resources pod_requests_decode(struct decoder *d, const struct json *spec,
                                     const struct json *status, struct makeup *makeup)
{
    struct tally tally = {.decoder = d};
    struct settlement cpu = {0};
    struct settlement memory = {0};
    bool pod_level = false;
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
        struct settlement settled = settle(&at, tally.entries.items + tally.entries.count);

        if (settled.request.amount)
            vec_push_in(d->scratch, &requests, settled.request);
        if (settled.request.name == KNOWN(RESOURCE_CPU))
            cpu = settled;
        else if (settled.request.name == KNOWN(RESOURCE_MEMORY))
            memory = settled;
        pod_level |= settled.at_pod_level;
    }
    makeup->limits = sum_limits(&tally);
    makeup->arriving = (struct padded_requests){cpu.padded, memory.padded};
    makeup->resident = (struct padded_requests){resident_amount(&cpu, pod_level),
                                                resident_amount(&memory, pod_level)};
    return resources_make(d->arena, requests.items, requests.count);
}
