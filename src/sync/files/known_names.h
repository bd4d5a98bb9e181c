/* Near misses of the label keys, annotations and resource names that decide placement.
 * Each function returns advice, in `arena`, or NULL if the name looks right. */
#pragma once

#include "base/arena.h"

typedef const char *advice_fn(struct arena *arena, const char *name);

advice_fn advise_on_node_label, advise_on_annotation, advise_on_resource;
advice_fn advise_on_deployment_annotation; /* of a MachineDeployment */
