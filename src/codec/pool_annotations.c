/* tenon's own options on a NodePool, which are annotations so that the CRD stays Karpenter's. */
#include <string.h>

#include "base/text.h"
#include "codec/parts.h"
#include "model/catalog.h"
#include "model/names.h"
#include "model/pool.h"

#define BLANKS " \t\r\n"
#define MOST_HEADROOM_PERCENT 90

/* The annotation's comma-separated items, trimmed, in the scratch arena. */
static struct texts split(struct decoder *d, const struct json *annotations, const char *key)
{
    VEC(const char *) items = {0};

    for (const char *at = field_string(d, annotations, key, ""); *at;) {
        at += strspn(at, BLANKS ",");

        size_t length = strcspn(at, ",");
        size_t kept = length;

        while (kept && strchr(BLANKS, at[kept - 1]))
            kept--;
        if (kept)
            vec_push_in(d->scratch, &items, arena_strndup(d->scratch, at, kept));
        at += length;
    }
    return (struct texts){items.items, items.count};
}

static struct atoms default_keys_decode(struct decoder *d, const struct json *annotations)
{
    static const char *const overridable[] = {LABEL_INSTANCE_TYPE, LABEL_ZONE, LABEL_ARCH, LABEL_OS,
                                              LABEL_CAPACITY_TYPE};
    struct texts names = split(d, annotations, ANNOTATION_DEFAULT_REQUIREMENTS);
    VEC(const struct atom *) keys = {0};

    VEC_EACH(name, &names) {
        const struct atom *key = label_canonical_key(decoder_atom(d, *name));

        if (texts_contain((struct texts){overridable, LENGTH(overridable)}, key->text))
            vec_push_in(d->arena, &keys, key);
        else
            field_objection(d, annotations, ANNOTATION_DEFAULT_REQUIREMENTS,
                            "%s cannot be a default; these can: " LABEL_INSTANCE_TYPE
                            ", " LABEL_ZONE ", " LABEL_ARCH ", " LABEL_OS ", " LABEL_CAPACITY_TYPE,
                            *name);
    }
    return (struct atoms){keys.items, keys.count};
}

static bool headroom_parse(struct decoder *d, const char *item, struct headroom *out)
{
    const char *equals = strchr(item, '=');
    struct error err;
    int64_t percent = 0;

    if (!equals)
        return false;

    const char *name = arena_strndup(d->scratch, item, strcspn(item, BLANKS "="));
    const char *amount = equals + 1 + strspn(equals + 1, BLANKS);

    if (!strchr(name, '/') && !text_starts_with(name, "hugepages-") &&
        !texts_contain((struct texts){(const char *[]){RESOURCE_CPU, RESOURCE_MEMORY,
                                                       RESOURCE_STORAGE, RESOURCE_PODS},
                                      4},
                       name))
        return false;
    out->resource = decoder_atom(d, name);
    if (!text_ends_with(amount, "%"))
        return quantity_parse(amount, out->resource, &out->amount, &err);
    if (!text_to_int(arena_strndup(d->scratch, amount, strlen(amount) - 1), &percent) ||
        percent < 0 || percent > MOST_HEADROOM_PERCENT)
        return false;
    out->percent = (int32_t)percent;
    return true;
}

static void headroom_decode(struct decoder *d, const struct json *annotations,
                            struct node_pool *pool)
{
    struct texts items = split(d, annotations, ANNOTATION_HEADROOM);
    struct headroom *headroom = ARENA_ARRAY(d->arena, struct headroom, items.count);

    pool->headroom.items = headroom;
    VEC_EACH(item, &items) {
        if (headroom_parse(d, *item, &headroom[pool->headroom.count]))
            pool->headroom.count++;
        else
            field_objection(d, annotations, ANNOTATION_HEADROOM,
                            "\"%s\" is not a resource with a quantity or a whole percentage up to "
                            "%d, like cpu=10%% or memory=1Gi",
                            *item, MOST_HEADROOM_PERCENT);
    }
}

void pool_annotations_decode(struct decoder *d, const struct json *metadata, struct node_pool *pool)
{
    const struct json *annotations = field_object(d, metadata, "annotations");

    pool->default_keys = default_keys_decode(d, annotations);
    headroom_decode(d, annotations, pool);
}
