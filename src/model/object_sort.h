/* Sorting many objects quickly. */
#pragma once

#include "model/object.h"

/* Puts objects of one kind in the order of object_compare. */
void objects_sort(const struct object **objects, size_t count);
