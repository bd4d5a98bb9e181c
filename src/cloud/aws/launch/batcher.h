/* Joins questions about single instances into one call to EC2. */
#pragma once

#include "cloud/aws/context.h"

enum batch_kind {
    BATCH_DESCRIBE,      /* the key is an instance ID */
    BATCH_SEARCH,        /* the key is a claim's UID */
    BATCH_SEARCH_SHARED, /* the key is the ID of a launch_batch */
    BATCH_TERMINATE,     /* the key is an instance ID */
    BATCH_KIND_COUNT,
};

/* Records that a call of this `name` joined so many requests, the first of which waited so long. */
void batcher_count(const struct aws *aws, const char *name, size_t size, int64_t waited_ms);

struct batcher *batcher_new(struct aws *aws, enum batch_kind kind);

/* Accepts NULL. Free its operations first. */
void batcher_free(struct batcher *batcher);

/* `items` lists the members of EC2's `instancesSet`s that have the key. An ID that EC2 does not
 * know gives an empty list and no error. Both last until the operation is freed. */
typedef void batch_fn(void *context, const struct error *err, const struct json *items);

struct operation *batcher_ask(struct batcher *batcher, const char *key, batch_fn *done,
                              void *context);
