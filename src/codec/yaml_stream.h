/* A stream of documents being read, and the rules that its JSON and its YAML share. */
#pragma once

#include "codec/yaml.h"

#define NUL_IN_STRING "a string holds a NUL character"

struct document_stream {
    const char *text; /* what is left to read */
    const char *end;
    int line; /* of `text` */
    yaml_document_fn *visit;
    void *context;
    struct error *err;
    bool strict; /* a repeated key is an error */
    int most_aliased_mib;
};

/* Reads objects and arrays for as long as they are JSON, and leaves the rest. */
MUST_CHECK bool stream_read_json(struct document_stream *stream);

/* Reads all that is left. */
MUST_CHECK bool stream_read_yaml(struct document_stream *stream);

/* Hands `document` to the visitor, or frees it if it is empty. */
MUST_CHECK bool stream_deliver(struct document_stream *stream, struct json *document);

/* Both set the stream's error, and return false. */
bool stream_refuse(struct document_stream *stream, int line, const char *problem);
bool stream_refuse_repeat(struct document_stream *stream, const struct json *member);

MUST_CHECK bool stream_allows_depth(struct document_stream *stream, int line, int depth);

/* Of the members with one key, kubectl keeps the last. The others are moved to `spares`. */
void object_drop_overridden(struct json *object, struct json *spares);
