/* The blocks are malloc's own, so one may be freed by any thread, or have been made before. */
#include "codec/json_memory.h"

#include <cJSON.h>
#include <malloc.h>
#include <stdlib.h>

enum {
    SMALLEST = 24, /* these two match the sizes that glibc hands out */
    STEP = 16,
    SIZES = 4,
    MOST_SPARE = 1024, /* of each size */
};

struct spares {
    void *blocks[MOST_SPARE];
    size_t count;
};

/* The library's hooks take no context. Only the thread that installed them keeps spares. */
static _Thread_local struct spares *spares;

static void *take(size_t size)
{
    size_t index = size <= SMALLEST ? 0 : (size - SMALLEST - 1) / STEP + 1;

    if (!spares || index >= SIZES || spares[index].count == 0)
        return malloc(size);
    return spares[index].blocks[--spares[index].count];
}

static void give_back(void *block)
{
    size_t size = malloc_usable_size(block);
    size_t index = size < SMALLEST ? SIZES : (size - SMALLEST) / STEP;

    if (!spares || index >= SIZES || spares[index].count == MOST_SPARE)
        free(block);
    else
        spares[index].blocks[spares[index].count++] = block;
}

void json_recycle_memory(void)
{
#ifndef __SANITIZE_ADDRESS__ /* which must see every free */
    spares = calloc(SIZES, sizeof(*spares));
#endif
    cJSON_InitHooks(&(cJSON_Hooks){take, give_back});
}
