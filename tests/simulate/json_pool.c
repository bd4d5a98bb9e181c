/* Each size has a region of its own, so a block's address tells its size. */
#include "json_pool.h"

#include <cJSON.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    STEP = 16,
    SIZES = 4,
    REGION_BYTES = 32 << 20,
};

struct size {
    size_t used;
    void *spare; /* a list, linked through the blocks */
};

static _Alignas(4096) char regions[SIZES][REGION_BYTES];
static struct size sizes[SIZES];

static void *take(size_t bytes)
{
    size_t index = (bytes - 1) / STEP;
    size_t rounded = (index + 1) * STEP;

    if (index >= SIZES || sizes[index].used + rounded > REGION_BYTES)
        return malloc(bytes);

    struct size *size = &sizes[index];
    void *block = size->spare;

    if (block) {
        size->spare = *(void **)block;
        return block;
    }
    size->used += rounded;
    return &regions[index][size->used - rounded];
}

static void give_back(void *block)
{
    size_t index = ((uintptr_t)block - (uintptr_t)regions) / REGION_BYTES;

    if (index >= SIZES) {
        free(block);
        return;
    }
    *(void **)block = sizes[index].spare;
    sizes[index].spare = block;
}

void json_pool_reset(void)
{
    cJSON_Hooks hooks = {take, give_back};

#ifdef __SANITIZE_ADDRESS__
    hooks = (cJSON_Hooks){0};
#endif
    for (size_t i = 0; i < SIZES; i++)
        sizes[i] = (struct size){0};
    madvise(regions, sizeof(regions), MADV_HUGEPAGE);
    cJSON_InitHooks(&hooks);
}
