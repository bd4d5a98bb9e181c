/* What is for sale. Classes share types and offerings, and each gets one series for them all. */
#include <math.h>

#include "base/text.h"
#include "catalog/ec2_spec.h"
#include "control/autoscaler/meters/scrape.h"

enum figure {
    FIGURE_CORES,
    FIGURE_MEMORY,
    FIGURE_AVAILABLE,
    FIGURE_PRICE,
};

struct merger {
    struct scrape *scrape;
    struct arena arena;
    struct map values; /* by labels */
};

/* Where classes differ, the best counts. */
static void merge(struct merger *merger, double value)
{
    const struct buf *labels = &merger->scrape->labels;
    struct map_entry *entry = map_entry_for(&merger->values, labels->data, labels->length);
    double *kept = entry->value;

    if (!kept)
        entry->value = arena_copy(&merger->arena, &value, 1, sizeof(value));
    else if (merger->scrape->gauge->variant == FIGURE_PRICE)
        *kept = fmin(*kept, value);
    else
        *kept = fmax(*kept, value);
}

/* As advertised where that is known, which is more than its Node will report. */
static double memory_bytes(const struct instance_type *type)
{
    const char *text = labels_get_text(type->labels, EC2_INSTANCE_LABEL_PREFIX "memory");
    int64_t mebibytes = 0;

    if (text && text_to_int(text, &mebibytes))
        return (double)mebibytes * (1 << 20);
    return (double)resources_get(type->capacity, KNOWN(RESOURCE_MEMORY));
}

static void merge_offerings(struct merger *merger, const struct instance_type *type)
{
    struct buf *labels = &merger->scrape->labels;
    size_t length = labels->length;

    VEC_EACH(offering, &type->offerings) {
        buf_truncate(labels, length);
        exposition_label(labels, "capacity_type",
                         atom_text(labels_get(offering->labels, KNOWN(LABEL_CAPACITY_TYPE))));
        exposition_label(labels, "zone",
                         atom_text(labels_get(offering->labels, KNOWN(LABEL_ZONE))));
        merge(merger, merger->scrape->gauge->variant == FIGURE_PRICE ? offering->price
                                                                     : offering->available > 0);
    }
}

static void merge_type(struct merger *merger, const struct instance_type *type)
{
    struct scrape *scrape = merger->scrape;

    buf_truncate(&scrape->labels, 0);
    exposition_label(&scrape->labels, "instance_type", type->name->text);
    if (scrape->gauge->variant == FIGURE_CORES)
        merge(merger, (double)resources_get(type->capacity, KNOWN(RESOURCE_CPU)) / 1000);
    else if (scrape->gauge->variant == FIGURE_MEMORY)
        merge(merger, memory_bytes(type));
    else
        merge_offerings(merger, type);
}

static void write_all(struct scrape *scrape, const void *none)
{
    struct merger merger = {scrape};

    (void)none;
    STATE_EACH(struct catalog, catalog, scrape->control->state, KIND_CATALOG)
        VEC_EACH(type, &catalog->types)
            merge_type(&merger, type);
    MAP_EACH(entry, &merger.values) {
        buf_truncate(&scrape->labels, 0);
        buf_add(&scrape->labels, entry->key, entry->key_length);
        scrape_sample(scrape, *(const double *)entry->value);
    }
    map_done(&merger.values);
    arena_done(&merger.arena);
}

const struct gauge CATALOG_GAUGES[] = {
    {"karpenter_cloudprovider_instance_type_cpu_cores", "An instance type's CPUs.", WHOLE_CACHE,
     write_all, FIGURE_CORES},
    {"karpenter_cloudprovider_instance_type_memory_bytes", "An instance type's memory.",
     WHOLE_CACHE, write_all, FIGURE_MEMORY},
    {"karpenter_cloudprovider_instance_type_offering_available",
     "1 if some class can launch the offering now.", WHOLE_CACHE, write_all, FIGURE_AVAILABLE},
    {"karpenter_cloudprovider_instance_type_offering_price_estimate",
     "An offering's price, in dollars per hour.", WHOLE_CACHE, write_all, FIGURE_PRICE},
    {0},
};
