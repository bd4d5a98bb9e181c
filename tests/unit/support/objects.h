/* Model objects from lines of YAML. */
#pragma once

#include "model/object.h"

/* The kind's struct, held until `arena` is done. Bad input fails the test. */
const void *test_object(struct interner *interner, struct arena *arena, enum kind kind,
                        const char *yaml_format, ...) PRINTF(4, 5);
