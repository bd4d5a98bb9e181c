#include "solve/simplex.h"

#include <string.h>

#define SMALLEST_PIVOT 1e-9

void simplex_init(struct simplex *simplex, uint32_t rows, struct arena *arena)
{
    *simplex = (struct simplex){
        .rows = rows,
        .inverse = ARENA_ARRAY(arena, double, (size_t)rows *rows),
        .levels = ARENA_ARRAY(arena, double, rows),
        .tags = ARENA_ARRAY(arena, uint32_t, rows),
        .duals = ARENA_ARRAY(arena, double, rows),
        .direction = ARENA_ARRAY(arena, double, rows),
    };
}

void simplex_reset(struct simplex *simplex)
{
    memset(simplex->inverse, 0, sizeof(double) * simplex->rows * simplex->rows);
}

void simplex_start(struct simplex *simplex, uint32_t row, double value, double cost, uint32_t tag)
{
    simplex->inverse[(size_t)row * simplex->rows + row] = 1 / value;
    simplex->levels[row] = 1 / value;
    simplex->duals[row] = cost / value;
    simplex->tags[row] = tag;
}

double simplex_reduced_cost(const struct simplex *simplex, const struct column *column)
{
    double reduced = column->cost;

    for (uint32_t i = 0; i < column->count; i++)
        reduced -= simplex->duals[column->items[i].row] * column->items[i].value;
    return reduced;
}

/* The basic column that reaches zero first as the new one rises, or `rows` if none does. */
static uint32_t leaving_position(const struct simplex *simplex)
{
    const double *direction = simplex->direction;
    uint32_t leaving = simplex->rows;
    double steepest = 0;

    for (uint32_t i = 0; i < simplex->rows; i++)
        steepest = MAX(steepest, direction[i]);
    for (uint32_t i = 0; i < simplex->rows; i++)
        if (direction[i] > steepest * SMALLEST_PIVOT &&
            (leaving == simplex->rows ||
             simplex->levels[i] * direction[leaving] < simplex->levels[leaving] * direction[i]))
            leaving = i;
    return leaving;
}

/* Applies the pivot to one vector, and returns its new entry at `leaving`. */
static double eliminate(double *restrict vector, const double *restrict direction, uint32_t rows,
                        uint32_t leaving)
{
    if (vector[leaving] == 0)
        return 0;

    double step = vector[leaving] / direction[leaving];

    for (uint32_t i = 0; i < rows; i++)
        vector[i] -= step * direction[i];
    vector[leaving] = step;
    return step;
}

bool simplex_enter(struct simplex *simplex, const struct column *column)
{
    size_t rows = simplex->rows;
    double reduced = simplex_reduced_cost(simplex, column);

    memset(simplex->direction, 0, rows * sizeof(double));
    for (uint32_t k = 0; k < column->count; k++)
        for (size_t i = 0; i < rows; i++)
            simplex->direction[i] +=
                simplex->inverse[column->items[k].row * rows + i] * column->items[k].value;

    uint32_t leaving = leaving_position(simplex);

    if (leaving == rows)
        return false;
    for (size_t j = 0; j < rows; j++)
        simplex->duals[j] += reduced * eliminate(&simplex->inverse[j * rows], simplex->direction,
                                                 simplex->rows, leaving);
    eliminate(simplex->levels, simplex->direction, simplex->rows, leaving);
    for (size_t i = 0; i < rows; i++)
        simplex->levels[i] = MAX(simplex->levels[i], 0);
    simplex->tags[leaving] = column->tag;
    return true;
}
