/* Interned copies of the lists that thousands of Nodes, NodeClaims and volumes repeat. */
#pragma once

#include "model/requirement.h"
#include "model/resources.h"

/* Both borrow `draft`. The result, with its atoms, is held until `holder` is done. */
struct resources resources_share(struct interner *interner, struct arena *holder,
                                 struct resources draft);
struct requirements requirements_share(struct interner *interner, struct arena *holder,
                                       struct requirements draft);

/* Each frees a list that nobody holds; for its pool. */
void resource_list_destroy(void *list);
void requirement_list_destroy(void *list);
