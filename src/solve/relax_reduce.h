/* Shrinks a relaxation to the few rows and kinds of node that a dense simplex handles quickly. */
#pragma once

#include "solve/relax.h"

/* Goods of about one size. */
struct relax_row {
    double *need;   /* the mean */
    int64_t *least; /* on each axis */
    uint64_t lanes;
    double count;
};

struct reduced {
    VEC(struct relax_row) rows;
    VEC(struct relax_box) boxes; /* none is as good as another in every way */
    uint32_t *box_of;            /* for each original box, one here that is at least as good */
};

struct reduced relax_reduce(const struct relaxation *problem, struct arena *arena);
