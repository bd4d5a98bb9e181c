/* What the commands that only look take for granted. */
#pragma once

#include "model/pool.h"

/* A pool counts as Ready whether or not a controller has said so. It must not be shared yet. */
static inline void assume_ready(struct node_pool *pool)
{
    pool->ready = !pool->invalid && !pool->meta.deleted_ms;
}
