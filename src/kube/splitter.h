/* Cuts a list or a watch into its items or events as the bytes arrive, so that only one is ever
 * held. The contents of metadata.managedFields, often half of an object, are never parsed. */
#pragma once

#include "kube/protobuf_list.h"

#define SPLITTER_LIMIT ((size_t)16 << 20) /* of one item, event or envelope */

/* Zero it, and set `list` unless it reads a watch. With `protobuf.items` set too, the list may
 * come in either encoding. */
struct splitter {
    bool list;
    bool in_string;
    bool escaped;
    bool in_items;
    bool in_unit; /* an item or an event */
    bool in_metadata;
    bool skipping;
    int64_t depth;
    struct buf unit;
    struct buf envelope; /* a list's text without its items */
    struct protobuf_list protobuf;
};

/* Leaves the splitter zeroed. */
void splitter_done(struct splitter *splitter);

/* Reads from `*cursor` to the end of the next item or event, which the caller then owns; or, with
 * `*out` NULL, up to `end`. */
MUST_CHECK bool splitter_next(struct splitter *splitter, const char **cursor, const char *end,
                              struct json **out, struct error *err);

/* The list without its items, once all of it has been read. NULL if it was not a whole list. */
MUST_CHECK struct json *splitter_envelope(const struct splitter *splitter, struct error *err);
