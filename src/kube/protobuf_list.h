/* The splitter's work for a list that comes as protobuf: a magic number, then an envelope, one of
 * whose fields holds the list's metadata and its items. */
#pragma once

#include "codec/protobuf.h"

#define PROTOBUF_MEDIA_TYPE "application/vnd.kubernetes.protobuf"

/* Zero it, and set `items`. */
struct protobuf_list {
    const struct protobuf_field *items;
    size_t magic_read;
    uint64_t list_left;        /* bytes of the envelope's field that are still to come */
    struct protobuf_head head; /* of the field being read */
    bool has_head;
    struct buf pending; /* as much as has come of that head or, after it, of the field */
    struct json *metadata;
};

void protobuf_list_done(struct protobuf_list *list);

/* Whether the reply is protobuf, given its next byte. `fresh` says that this is its first. */
bool protobuf_list_takes(const struct protobuf_list *list, bool fresh, char next);

/* As splitter_next and splitter_envelope. */
MUST_CHECK bool protobuf_list_next(struct protobuf_list *list, const char **cursor, const char *end,
                                   struct json **out, struct error *err);
MUST_CHECK struct json *protobuf_list_envelope(const struct protobuf_list *list, struct error *err);

/* The Status with which a request for protobuf was refused; NULL if the bytes are anything else. */
struct json *protobuf_status(const char *bytes, size_t length);
