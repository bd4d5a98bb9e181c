/* The basis of a small linear program, min c.x with Ax = b and x >= 0, for the revised simplex
 * method. The caller supplies the columns, so they can be generated as they are needed. */
#pragma once

#include "base/arena.h"

struct column_entry {
    uint32_t row;
    double value;
};

struct column {
    const struct column_entry *items;
    uint32_t count;
    double cost;
    uint32_t tag; /* the caller's */
};

struct simplex {
    uint32_t rows;
    double *inverse; /* of the basis, column by column */
    double *levels;  /* of the basic columns */
    uint32_t *tags;
    double *duals;
    double *direction;
};

void simplex_init(struct simplex *simplex, uint32_t rows, struct arena *arena);

/* Starts over, with every b equal to 1. A start column must then be set for each row. */
void simplex_reset(struct simplex *simplex);

/* The column that is `value` in this row and zero elsewhere. */
void simplex_start(struct simplex *simplex, uint32_t row, double value, double cost, uint32_t tag);

/* Negative if bringing the column in would lower the cost. */
double simplex_reduced_cost(const struct simplex *simplex, const struct column *column);

/* Brings a column into the basis. Returns false if nothing bounds it. */
bool simplex_enter(struct simplex *simplex, const struct column *column);
