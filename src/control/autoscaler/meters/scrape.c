#include "control/autoscaler/meters/scrape.h"

#include <ctype.h>

#include "base/alloc.h"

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
    struct pinned objects[KIND_COUNT];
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
    free(own);
}

static const struct pinned *objects_of(struct opened *opened, enum kind kind)
{
    const struct state *state = opened->scrape.control->state;
    struct pinned *pinned = &opened->objects[kind];

    if (pinned->taken)
        return pinned;
    pinned->taken = true;
    STATE_EACH(struct object, object, state, kind) {
        object_retain(object);
        vec_push(pinned, object);
    }
    return pinned;
}

bool scrape_write(void *opened, struct buf *out)
{
    struct opened *own = opened;
    struct scrape *scrape = &own->scrape;
    const struct gauge *gauge = scrape->gauge;

    scrape->out = out;
    buf_truncate(&scrape->labels, 0);
    if (gauge->kind == WHOLE_CACHE) {
        gauge->write(scrape, NULL);
    } else if (own->next < objects_of(own, gauge->kind)->count) {
        gauge->write(scrape, own->objects[gauge->kind].items[own->next++]);
        return true;
    }
    own->next = 0;
    scrape->announced = false;
    scrape->gauge = gauge[1].name ? gauge + 1 : *++own->table;
    return scrape->gauge != NULL;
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
    SCOPED_BUF(type);
    size_t length = scrape->labels.length;

    VEC_EACH(resource, &resources) {
        buf_truncate(&type, 0);
        resource_type_add(&type, resource->name);
        exposition_label(&scrape->labels, "resource_type", buf_text(&type));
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
    for (const char *at = name->text; *at; at++)
        buf_add_char(out, (char)(*at == '-' ? '_' : tolower((unsigned char)*at)));
}

double resource_metric_value(const struct resource *resource)
{
    return (double)resource->amount / (resource->name == KNOWN(RESOURCE_CPU) ? 1000 : 1);
}
