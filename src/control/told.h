/* What a shadow has reported, so that it says each thing once. A zeroed struct has told nothing.
 *
 * It is bounded: what has not come up for longest is forgotten first. */
#pragma once

#include "base/map.h"

struct told {
    struct map recent; /* both from the hash of a thing's identity to that of its state */
    struct map older;
};

/* Whether the thing is new, or was last told in another state. From now on it has been told. */
bool told_is_news(struct told *told, uint64_t identity, uint64_t state);
void told_done(struct told *told);
