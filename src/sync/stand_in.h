/* Cautious stand-ins for live objects that cannot be decoded. */
#pragma once

#include "codec/json.h"
#include "model/object.h"

/* As much of the object as can be read, set so that tenon neither disrupts it nor relies on it.
 * NULL if the kind has no such form. The caller gets the one reference. */
struct object *stand_in_decode(struct interner *interner, enum kind kind, const struct json *json);
