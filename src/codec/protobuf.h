/* Reads Kubernetes' protobuf encoding into the JSON values that the decoders take, so that the
 * meaning of each field is written once. A table says which fields to read; the rest are skipped.
 */
#pragma once

#include "codec/json.h"

enum protobuf_type {
    PROTOBUF_TEXT, /* left out if it is empty, as in JSON */
    PROTOBUF_INT,
    PROTOBUF_BOOL,
    PROTOBUF_TIME,
    PROTOBUF_MESSAGE,
    PROTOBUF_INLINE, /* a message whose fields JSON puts in its parent */
    PROTOBUF_TEXTS,
    PROTOBUF_MESSAGES,
    PROTOBUF_TEXT_MAP,
    PROTOBUF_QUANTITY_MAP,
};

/* A message is an array of these that ends with a zeroed one. None may contain itself. */
struct protobuf_field {
    uint32_t number;
    enum protobuf_type type;
    const char *name;
    const struct protobuf_field *members;
};

/* What comes before a field's bytes, or the whole field if that is a number. */
struct protobuf_head {
    uint64_t number;
    uint64_t length; /* of the bytes that follow */
    uint64_t value;
    bool is_number;
};

enum {
    PROTOBUF_LONGEST_HEAD = 20
};

/* Moves `*cursor` past the head. Returns false, and leaves it, if there is no whole one. */
MUST_CHECK bool protobuf_read_head(const char **cursor, const char *end, struct protobuf_head *out);

/* Returns NULL on an error. */
MUST_CHECK struct json *protobuf_read(const struct protobuf_field *message, const char *bytes,
                                      size_t length, struct error *err);

/* The fields that the decoders read of "Pod" or "Node"; NULL for any other kind. */
const struct protobuf_field *protobuf_schema(const char *kind);

/* A list's metadata, and a Status within its envelope. */
extern const struct protobuf_field PROTOBUF_LIST_METADATA[];
extern const struct protobuf_field PROTOBUF_STATUS[];
