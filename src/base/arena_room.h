/* For arenas that are many and last long, in which chunks that double would waste half. */
#pragma once

#include "base/arena.h"

/* An arena whose first chunk has exactly this many bytes. It grows as any other. */
struct arena arena_with_room(size_t room);

/* The room that all its contents would need. */
size_t arena_room_used(const struct arena *arena);

/* The room that one allocation takes. */
size_t arena_room_for(size_t size);
