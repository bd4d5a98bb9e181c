/* Gauges with a series for each object. None is stored: a scrape pins the cache's objects, and
 * writes their lines a few at a time while the loop goes on turning. */
#pragma once

#include "control/autoscaler/fleet.h"
#include "net/exposition.h"

struct gauge;

struct scrape {
    const struct control *control; /* its state may change between any two objects */
    const struct map *warming;     /* see pod_is_starting */
    int64_t now_ms;

    const struct gauge *gauge; /* being written */
    struct buf *out;
    struct buf labels; /* empty when an object's turn begins */
    struct buf text;   /* for a writer's own use */
    bool announced;    /* the gauge's header has been written */
};

/* A `kind` for gauges that are written in one go, without an object. */
#define WHOLE_CACHE KIND_COUNT

struct gauge {
    const char *name;
    const char *help;
    enum kind kind;
    void (*write)(struct scrape *scrape, const void *object);
    int variant; /* for a `write` that serves several gauges */

    /* If set, the later gauges of this kind get only the objects for which it holds. */
    bool (*passes_on)(const void *object);
};

/* Each ends with a gauge without a name. */
extern const struct gauge CATALOG_GAUGES[];
extern const struct gauge CONDITION_GAUGES[];
extern const struct gauge NODE_GAUGES[];
extern const struct gauge POD_GAUGES[];

/* Starts a scrape of `tables`, a constant list that ends in NULL. The other two functions are those
 * of a struct metric_source. */
void *scrape_open(const struct control *control, const struct map *warming,
                  const struct gauge *const *tables);
bool scrape_write(void *opened, struct buf *out);
void scrape_close(void *opened);

typedef void scrape_describe_fn(struct scrape *scrape, const void *key);

/* Adds the labels that `describe` adds for `key`: an object, or what one holds. They are worked out
 * once in a scrape, and equal ones are kept once. */
void scrape_describe(struct scrape *scrape, scrape_describe_fn *describe, const void *key);

/* Writes a line of the current gauge, with the labels so far. */
void scrape_sample(struct scrape *scrape, double value);

/* The same for each resource, with its `resource_type`. */
void scrape_resources(struct scrape *scrape, struct resources resources);

double scrape_seconds_since(const struct scrape *scrape, int64_t then_ms);

/* Appends a resource's `resource_type`, such as ephemeral_storage. */
void resource_type_add(struct buf *out, const struct atom *name);

/* In cores, bytes or units. */
double resource_metric_value(const struct resource *resource);
