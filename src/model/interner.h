/* The pools of shared values behind one cache. It outlives every object decoded with it. */
#pragma once

#include "base/atom.h"

struct interner {
    struct atom_pool atoms;
    struct shared_pool label_sets;
    struct shared_pool pod_classes;
    struct shared_pool owners;
    struct shared_pool makeups;
    struct shared_pool resource_lists;
    struct shared_pool requirement_lists;
};

void interner_init(struct interner *interner);
void interner_done(struct interner *interner);
