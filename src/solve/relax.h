/* The linear relaxation of packing: pods and nodes may be split, but a pod goes only in a kind of
 * node that could hold it whole.
 *
 * Its answer is a rate per resource for each kind of node, such that the node's room is worth
 * no more than its price. A pod's value is the least that it pays at those rates. Any such rates
 * prove that no packing costs less than the pods' total value, so neither stopping early nor
 * solving a coarser problem can make the bound wrong, only weaker. */
#pragma once

#include "base/vec.h"

struct relax_good {
    const int64_t *need;
    uint32_t lane; /* 0 to 63 */
    uint32_t count;
    double value; /* out; negative if no box holds it */
};

struct relax_box {
    const int64_t *room;
    double price;
    uint64_t lanes; /* those of the goods that it takes */

    const double *shares; /* out: the part of its price that each axis earns; they sum to 1 */
    double yield;         /* out: about the most value that it holds per dollar; at most 1 */
};

struct relaxation {
    VEC(struct relax_good) goods;
    VEC(struct relax_box) boxes;
    uint32_t axis_count;
};

/* Returns the bound. */
double relax_solve(struct relaxation *problem, struct arena *arena);
