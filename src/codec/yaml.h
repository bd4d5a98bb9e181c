/* YAML and JSON documents as people have them, read into JSON values as kubectl reads them. */
#pragma once

#include "codec/json.h"

#define YAML_MAX_DEPTH 200
#define YAML_MAX_ALIASED_MIB 256 /* of memory, for the copies that one stream's aliases make */

/* Called for each document that is not empty. It owns `document`; false stops the reading. */
typedef bool yaml_document_fn(void *context, struct json *document, struct error *err);

/* Reads a stream of YAML documents or JSON values, in UTF-8 or UTF-16. Errors name the line. */
MUST_CHECK bool yaml_parse_each(const char *text, size_t length, yaml_document_fn *visit,
                                void *context, struct error *err);

/* The only document of a stream; a JSON null if it has none. Returns NULL on an error. */
MUST_CHECK struct json *yaml_parse(const char *text, size_t length, struct error *err);

/* The same, but a key that is given twice is an error. */
MUST_CHECK struct json *yaml_parse_strict(const char *text, size_t length, struct error *err);

/* Appends `value` as one document that reads back equal. */
void yaml_write(struct buf *out, const struct json *value);
