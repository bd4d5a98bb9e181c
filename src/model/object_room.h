/* Objects in arenas of a chosen size. */
#pragma once

#include "model/object.h"

/* As object_new, with `room` as in arena_with_room. The struct itself takes some of it. */
void *object_new_with_room(enum kind kind, size_t room);
