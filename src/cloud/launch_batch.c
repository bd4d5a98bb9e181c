#include "cloud/launch_batch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/rng.h"
#include "base/text.h"
#include "model/names.h"

#define RANDOM_LENGTH 12
#define RANDOM_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789"

/* Allows for a queue of creations, and for the API server's clock. */
#define CREATED_WITHIN_SECONDS 300

struct launch_batch launch_batch_new(struct rng *rng, int64_t now_ms, uint32_t size)
{
    struct launch_batch batch = {.size = size};
    char random[RANDOM_LENGTH + 1];

    rng_suffix(rng, random, RANDOM_LENGTH);
    snprintf(batch.id, sizeof(batch.id), "%lld-%s", (long long)(now_ms / SECOND_MS), random);
    return batch;
}

const char *launch_batch_encode(struct arena *arena, const struct launch_batch *batch,
                                const char *claim_name)
{
    return arena_printf(arena, "%s/%u/%u/%s", batch->id, batch->index, batch->size, claim_name);
}

/* Moves `text` past some of `characters` and then `end`; false if it does not go on so. */
static bool skip(const char **text, const char *characters, char end)
{
    size_t length = strspn(*text, characters);

    if (!length || (*text)[length] != end)
        return false;
    *text += length + 1;
    return true;
}

static bool read_number(const char **text, char end, int64_t *out)
{
    *out = strtoll(*text, NULL, 10);
    return skip(text, "0123456789", end);
}

struct launch_batch launch_batch_of(const struct node_claim *claim)
{
    const char *text = labels_get_text(claim->annotations, ANNOTATION_LAUNCH_BATCH);
    const char *rest = text;
    struct launch_batch batch = {0};
    int64_t seconds = 0;
    int64_t index = 0;
    int64_t size = 0;

    if (!text || !read_number(&rest, '-', &seconds) || !skip(&rest, RANDOM_CHARACTERS, '/') ||
        !read_number(&rest, '/', &index) || !read_number(&rest, '/', &size))
        return batch;

    size_t id_length = strcspn(text, "/");
    int64_t created = claim->meta.created_ms / SECOND_MS;

    if (id_length >= sizeof(batch.id) || index >= size || size > LAUNCH_BATCH_MOST_CLAIMS ||
        !text_equal(rest, claim->meta.name) || seconds < created - CREATED_WITHIN_SECONDS ||
        seconds > created + CREATED_WITHIN_SECONDS)
        return batch;
    memcpy(batch.id, text, id_length);
    batch.index = (uint32_t)index;
    batch.size = (uint32_t)size;
    return batch;
}
