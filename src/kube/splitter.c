/* Only strings and nesting are followed here: the JSON parser checks each piece. */
#include "kube/splitter.h"

#include <ctype.h>
#include <string.h>

#include "kube/server_json.h"

/* One call's input. What lies from `kept` to `at` has been scanned but not yet copied. */
struct scan {
    struct splitter *splitter;
    const char *kept;
    const char *at;
    const char *end;
};

void splitter_done(struct splitter *splitter)
{
    buf_done(&splitter->unit);
    buf_done(&splitter->envelope);
    protobuf_list_done(&splitter->protobuf);
    *splitter = (struct splitter){0};
}

/* How many containers enclose an item or event, and an object's metadata. */
static int64_t unit_depth(const struct splitter *splitter)
{
    return splitter->list ? 2 : 0;
}

static int64_t metadata_depth(const struct splitter *splitter)
{
    return splitter->list ? 3 : 2;
}

/* Copies what has been scanned, up to `until`, to where the present state sends it. */
static void flush(struct scan *scan, const char *until)
{
    struct splitter *splitter = scan->splitter;
    size_t length = (size_t)(until - scan->kept);

    if (splitter->in_unit && !splitter->skipping)
        buf_add(&splitter->unit, scan->kept, length);
    else if (splitter->list && !splitter->in_items)
        buf_add(&splitter->envelope, scan->kept, length);
    scan->kept = until;
}

/* Whether the bracket just scanned opens the value of `key`, which includes its quotes. */
static bool opens(struct scan *scan, const struct buf *text, const char *key)
{
    size_t length = strlen(key);

    flush(scan, scan->at);

    size_t end = text->length - 1;

    while (end > 0 && (text->data[end - 1] == ':' || isspace((unsigned char)text->data[end - 1])))
        end--;
    return end > length && memcmp(text->data + end - length, key, length) == 0 &&
           text->data[end - length - 1] != '\\';
}

static void enter(struct scan *scan, char bracket)
{
    struct splitter *splitter = scan->splitter;
    int64_t depth = splitter->depth++;

    if (splitter->in_unit) {
        if (depth == metadata_depth(splitter))
            splitter->in_metadata = opens(scan, &splitter->unit, "\"metadata\"");
        else if (splitter->in_metadata && depth == metadata_depth(splitter) + 1)
            splitter->skipping = opens(scan, &splitter->unit, "\"managedFields\"");
    } else if (depth == unit_depth(splitter) && (splitter->in_items || !splitter->list)) {
        flush(scan, scan->at - 1);
        splitter->in_unit = true;
    } else if (splitter->list && depth == 1 && bracket == '[') {
        splitter->in_items = opens(scan, &splitter->envelope, "\"items\"");
    }
}

/* Returns whether the bracket just scanned ends an item or event. */
static bool leave(struct scan *scan)
{
    struct splitter *splitter = scan->splitter;
    int64_t depth = --splitter->depth;

    if (splitter->skipping && depth == metadata_depth(splitter) + 1) {
        flush(scan, scan->at - 1);
        splitter->skipping = false;
    } else if (splitter->in_unit && depth == unit_depth(splitter)) {
        flush(scan, scan->at);
        splitter->in_unit = false;
        return true;
    } else if (splitter->in_items && depth == 1) {
        flush(scan, scan->at - 1);
        splitter->in_items = false;
    }
    return false;
}

static void skip_string(struct scan *scan)
{
    struct splitter *splitter = scan->splitter;
    bool escaped = splitter->escaped;
    const char *at = scan->at;

    while (at < scan->end) {
        char c = *at++;

        if (c == '"' && !escaped) {
            splitter->in_string = false;
            break;
        }
        escaped = c == '\\' && !escaped;
    }
    splitter->escaped = escaped;
    scan->at = at;
}

/* Returns whether it stopped at the end of an item or event. */
static bool scan_unit(struct scan *scan)
{
    while (scan->at < scan->end && scan->splitter->depth >= 0) {
        if (scan->splitter->in_string) {
            skip_string(scan);
            continue;
        }

        char c = *scan->at++;

        if (c == '"')
            scan->splitter->in_string = true;
        else if (c == '{' || c == '[')
            enter(scan, c);
        else if ((c == '}' || c == ']') && leave(scan))
            return true;
    }
    flush(scan, scan->at);
    return false;
}

bool splitter_next(struct splitter *splitter, const char **cursor, const char *end,
                   struct json **out, struct error *err)
{
    if (*cursor < end &&
        protobuf_list_takes(&splitter->protobuf, !splitter->envelope.length, **cursor))
        return protobuf_list_next(&splitter->protobuf, cursor, end, out, err);

    struct scan scan = {splitter, *cursor, *cursor, end};
    bool whole = scan_unit(&scan);

    *cursor = scan.at;
    *out = NULL;
    if (splitter->unit.length > SPLITTER_LIMIT || splitter->envelope.length > SPLITTER_LIMIT)
        return error_set(err, ERROR_INVALID, "an object is over %zu MiB", SPLITTER_LIMIT >> 20);
    if (splitter->depth < 0)
        return error_set(err, ERROR_INVALID, "the reply is not JSON");
    if (!whole)
        return true;
    *out = server_json_parse(splitter->unit.data, splitter->unit.length, err);
    buf_truncate(&splitter->unit, 0);
    return *out != NULL;
}

struct json *splitter_envelope(const struct splitter *splitter, struct error *err)
{
    if (splitter->protobuf.magic_read)
        return protobuf_list_envelope(&splitter->protobuf, err);

    struct json *list = json_parse(buf_text(&splitter->envelope), splitter->envelope.length, err);
    const struct json *items = json_get(list, "items");

    /* Taking anything else for an empty list would sweep every object from the cache. */
    if (items &&
        (json_type(items) == JSON_NULL || (json_type(items) == JSON_ARRAY && !json_first(items))))
        return list;
    json_free(list);
    error_set(err, ERROR_INVALID, "the reply is not a whole list");
    return NULL;
}
