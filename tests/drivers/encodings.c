/* drive_encodings KIND JSON_FILE PROTOBUF_FILE
 *
 * Reads one list in both encodings, a few bytes at a time. For each item it prints what was read of
 * the protobuf, and whether the two decode to the same object. */
#include <stdio.h>

#include "codec/decode.h"
#include "kube/splitter.h"
#include "model/same.h"

enum {
    PIECE = 7,
    FILE_LIMIT = 64 << 20
};

static bool split(const char *kind, const char *path, struct json *items, struct error *err)
{
    CLEANUP(splitter_done)
    struct splitter splitter = {.list = true, .protobuf.items = protobuf_schema(kind)};
    SCOPED_BUF(bytes);

    if (!buf_add_file(&bytes, path, FILE_LIMIT, err))
        return false;
    for (const char *at = bytes.data, *end = at + bytes.length; at < end;) {
        struct json *item = NULL;

        if (!splitter_next(&splitter, &at, at + MIN(PIECE, end - at), &item, err))
            return false;
        if (item)
            json_append(items, item);
    }

    AUTO_JSON struct json *envelope = splitter_envelope(&splitter, err);

    return envelope != NULL;
}

static bool decode_alike(enum kind kind, const struct json *a, const struct json *b)
{
    struct interner interner;
    struct object *first = NULL;
    struct object *second = NULL;
    struct error err;

    interner_init(&interner);

    bool alike = object_decode(&interner, kind, a, &first, &err) &&
                 object_decode(&interner, kind, b, &second, &err) &&
                 object_is_same(first, second) && first->version == second->version;

    object_release(first);
    object_release(second);
    interner_done(&interner);
    return alike;
}

int main(int argc, char **argv)
{
    AUTO_JSON struct json *from_json = json_new_array();
    AUTO_JSON struct json *from_protobuf = json_new_array();
    struct error err;
    enum kind kind;
    SCOPED_BUF(out);

    if (argc != 4 || !api_kind_find("v1", argv[1], &kind))
        return 2;
    if (!split(argv[1], argv[2], from_json, &err) ||
        !split(argv[1], argv[3], from_protobuf, &err)) {
        fprintf(stderr, "%s\n", err.text);
        return 1;
    }

    const struct json *twin = json_first(from_json);

    JSON_EACH(item, from_protobuf) {
        json_set_bool(item, "alike", twin && decode_alike(kind, twin, item));
        twin = twin ? json_next(twin) : NULL;
    }
    json_write(&out, from_protobuf);
    puts(buf_text(&out));
    return 0;
}
