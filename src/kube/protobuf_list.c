#include "kube/protobuf_list.h"

#include <string.h>

#include "kube/splitter.h"

static const char MAGIC[] = "k8s"; /* with its NUL */

enum {
    ENVELOPE_LIST = 2,
    LIST_METADATA = 1,
    LIST_ITEM = 2,
};

void protobuf_list_done(struct protobuf_list *list)
{
    buf_done(&list->pending);
    json_free(list->metadata);
    *list = (struct protobuf_list){0};
}

bool protobuf_list_takes(const struct protobuf_list *list, bool fresh, char next)
{
    return list->magic_read || (list->items && fresh && next == MAGIC[0]);
}

static bool damaged(struct error *err)
{
    return error_set(err, ERROR_INVALID, "the reply is not valid protobuf");
}

static bool add_to_head(struct protobuf_list *list, char byte, struct error *err)
{
    buf_add_char(&list->pending, byte);

    const char *at = list->pending.data;
    size_t size = list->pending.length;

    if (!protobuf_read_head(&at, at + size, &list->head))
        return size < PROTOBUF_LONGEST_HEAD || damaged(err);
    buf_truncate(&list->pending, 0);
    if (!list->list_left && list->head.number == ENVELOPE_LIST) {
        list->list_left = list->head.length;
        return true;
    }
    if (list->head.length > SPLITTER_LIMIT)
        return error_set(err, ERROR_INVALID, "an object is over %zu MiB", SPLITTER_LIMIT >> 20);
    if (list->list_left && list->list_left < size + list->head.length)
        return damaged(err);
    if (list->list_left)
        list->list_left -= size;
    list->has_head = list->head.length > 0;
    return true;
}

static bool end_field(struct protobuf_list *list, const char *bytes, struct json **out,
                      struct error *err)
{
    size_t length = list->head.length;

    list->has_head = false;
    if (!list->list_left)
        return true;
    list->list_left -= length;
    if (list->head.number == LIST_ITEM) {
        *out = protobuf_read(list->items, bytes, length, err);
        return *out != NULL;
    }
    if (list->head.number != LIST_METADATA)
        return true;
    json_free(list->metadata);
    list->metadata = protobuf_read(PROTOBUF_LIST_METADATA, bytes, length, err);
    return list->metadata != NULL;
}

static bool add_to_field(struct protobuf_list *list, const char **cursor, const char *end,
                         struct json **out, struct error *err)
{
    size_t length = MIN(list->head.length - list->pending.length, (size_t)(end - *cursor));

    buf_add(&list->pending, *cursor, length);
    *cursor += length;
    if (list->pending.length < list->head.length)
        return true;

    bool ok = end_field(list, list->pending.data, out, err);

    buf_truncate(&list->pending, 0);
    return ok;
}

bool protobuf_list_next(struct protobuf_list *list, const char **cursor, const char *end,
                        struct json **out, struct error *err)
{
    bool ok = true;

    *out = NULL;
    while (ok && *cursor < end && !*out) {
        if (list->magic_read < sizeof(MAGIC))
            ok = *(*cursor)++ == MAGIC[list->magic_read++] || damaged(err);
        else if (list->has_head)
            ok = add_to_field(list, cursor, end, out, err);
        else
            ok = add_to_head(list, *(*cursor)++, err);
    }
    return ok;
}

struct json *protobuf_list_envelope(const struct protobuf_list *list, struct error *err)
{
    /* Taking part of a list for the whole would sweep the other objects from the cache. */
    if (!list->metadata || list->list_left || list->has_head || list->pending.length) {
        error_set(err, ERROR_INVALID, "the reply is not a whole list");
        return NULL;
    }

    struct json *envelope = json_new_object();

    json_add(envelope, "metadata", json_copy(list->metadata));
    return envelope;
}

struct json *protobuf_status(const char *bytes, size_t length)
{
    struct error ignored;

    if (length < sizeof(MAGIC) || memcmp(bytes, MAGIC, sizeof(MAGIC)) != 0)
        return NULL;
    return protobuf_read(PROTOBUF_STATUS, bytes + sizeof(MAGIC), length - sizeof(MAGIC), &ignored);
}
