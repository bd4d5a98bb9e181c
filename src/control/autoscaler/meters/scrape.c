#include "control/autoscaler/meters/scrape.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/hash.h"

/* Objects lie all over the heap, so a scrape would spend most of its time waiting for memory. */
enum {
    FETCH_AHEAD = 8,
    FETCH_BYTES = 320, /* a pod with its name */
    CACHE_LINE = 64,
};

struct description {
    scrape_describe_fn *describe;
    const void *key;
    const struct map_entry *labels;
};

struct pinned {
    const void **items;
    uint32_t count;
    uint32_t capacity;
    bool taken;
};

struct opened {
    struct scrape scrape;
    const struct gauge *const *table;
    uint32_t next; /* among the gauge's objects */
    uint32_t kept; /* of those before `next`, for the later gauges */
    struct pinned objects[KIND_COUNT];
    struct arena arena;
    struct table descriptions;
    struct map texts; /* their labels, as keys */
};

void *scrape_open(const struct control *control, const struct map *warming,
                  const struct gauge *const *tables)
{
    struct opened *opened = NEW(struct opened);

    opened->scrape = (struct scrape){control, warming, control_now_ms(control), tables[0]};
    opened->table = tables;
    return opened;
}

void scrape_close(void *opened)
{
    struct opened *own = opened;

    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        VEC_EACH(object, &own->objects[kind])
            object_release(*object);
        vec_done(&own->objects[kind]);
    }
    buf_done(&own->scrape.labels);
    buf_done(&own->scrape.text);
    table_done(&own->descriptions);
    map_done(&own->texts);
    arena_done(&own->arena);
    free(own);
}

/* Objects that were listed together lie together, and have the same owners. */
static int by_address(const void *a, const void *b)
{
    return COMPARE((uintptr_t) * (const void *const *)a, (uintptr_t) * (const void *const *)b);
}

static struct pinned *objects_of(struct opened *opened, enum kind kind)
{
    const struct state *state = opened->scrape.control->state;
    struct pinned *pinned = &opened->objects[kind];

    if (pinned->taken)
        return pinned;
    pinned->taken = true;
    STATE_EACH(struct object, object, state, kind)
        vec_push(pinned, object);
    vec_sort(pinned, by_address);
    for (uint32_t i = 0; i < pinned->count; i++) {
        __builtin_prefetch(pinned->items[MIN(i + 2 * FETCH_AHEAD, pinned->count - 1)]);
        object_retain(pinned->items[i]);
    }
    return pinned;
}

/* Returns false once the gauge has had all its objects. */
static bool write_object(struct opened *own, const struct gauge *gauge)
{
    struct pinned *pinned = objects_of(own, gauge->kind);

    if (own->next == pinned->count) {
        pinned->count = own->kept;
        return false;
    }

    const char *coming = pinned->items[MIN(own->next + FETCH_AHEAD, pinned->count - 1)];
    const void *object = pinned->items[own->next];

    for (size_t offset = 0; offset < FETCH_BYTES; offset += CACHE_LINE)
        __builtin_prefetch(coming + offset);
    gauge->write(&own->scrape, object);
    pinned->items[own->next++] = NULL;
    if (!gauge->passes_on || gauge->passes_on(object))
        pinned->items[own->kept++] = object;
    else
        object_release(object);
    return true;
}

bool scrape_write(void *opened, struct buf *out)
{
    struct opened *own = opened;
    struct scrape *scrape = &own->scrape;
    const struct gauge *gauge = scrape->gauge;

    scrape->out = out;
    buf_truncate(&scrape->labels, 0);
    if (gauge->kind == WHOLE_CACHE)
        gauge->write(scrape, NULL);
    else if (write_object(own, gauge))
        return true;
    own->next = own->kept = 0;
    scrape->announced = false;
    scrape->gauge = gauge[1].name ? gauge + 1 : *++own->table;
    return scrape->gauge != NULL;
}

static bool is_description(const void *item, const void *wanted)
{
    const struct description *a = item;
    const struct description *b = wanted;

    return a->key == b->key && a->describe == b->describe;
}

static const struct map_entry *work_out(struct opened *own, const struct description *description)
{
    struct buf *labels = &own->scrape.labels;
    struct buf so_far = *labels;

    *labels = (struct buf){0};
    description->describe(&own->scrape, description->key);

    const struct map_entry *text = map_entry_for(&own->texts, buf_text(labels), labels->length);

    buf_done(labels);
    *labels = so_far;
    return text;
}

void scrape_describe(struct scrape *scrape, scrape_describe_fn *describe, const void *key)
{
    struct opened *own = CONTAINER_OF(scrape, struct opened, scrape);
    struct description wanted = {describe, key};
    uint64_t hash = hash_mix(0, (uintptr_t)key);
    struct description *found = table_find(&own->descriptions, hash, is_description, &wanted);

    if (!found) {
        wanted.labels = work_out(own, &wanted);
        found = arena_copy(&own->arena, &wanted, 1, sizeof(wanted));
        table_add(&own->descriptions, hash, found);
    }
    if (!found->labels->key_length)
        return;
    buf_separate(&scrape->labels, ",");
    buf_add(&scrape->labels, found->labels->key, found->labels->key_length);
}

void scrape_sample(struct scrape *scrape, double value)
{
    if (!scrape->announced)
        exposition_header(scrape->out, scrape->gauge->name, "gauge", scrape->gauge->help);
    scrape->announced = true;
    exposition_sample(scrape->out, scrape->gauge->name, "", buf_text(&scrape->labels), value);
}

void scrape_resources(struct scrape *scrape, struct resources resources)
{
    size_t length = scrape->labels.length;

    VEC_EACH(resource, &resources) {
        buf_truncate(&scrape->text, 0);
        resource_type_add(&scrape->text, resource->name);
        exposition_label(&scrape->labels, "resource_type", buf_text(&scrape->text));
        scrape_sample(scrape, resource_metric_value(resource));
        buf_truncate(&scrape->labels, length);
    }
}

double scrape_seconds_since(const struct scrape *scrape, int64_t then_ms)
{
    return (double)MAX(0, scrape->now_ms - then_ms) / SECOND_MS;
}

void resource_type_add(struct buf *out, const struct atom *name)
{
    buf_add(out, name->text, name->length);
    for (char *at = out->data + out->length - name->length; *at; at++)
        *at = (char)(*at == '-' ? '_' : tolower((unsigned char)*at));
}

double resource_metric_value(const struct resource *resource)
{
    return (double)resource->amount / (resource->name == KNOWN(RESOURCE_CPU) ? 1000 : 1);
}
