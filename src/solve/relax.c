/* Column generation. The master program covers each row once with fractional node loads; for
 * each box, a fractional knapsack finds the load that is worth most at the master's duals, and
 * the knapsack's own duals are the box's rates. */
#include "solve/relax.h"

#include <math.h>

#include "fit/axes.h"
#include "solve/relax_reduce.h"
#include "solve/simplex.h"

#define SLACK UINT32_MAX
#define TOLERANCE 1e-7
#define CLOSE_ENOUGH 2e-3 /* between the bound and the master's cost */

enum {
    MOST_ROUNDS = 60,
    MOST_WORK = 40 * 1000 * 1000,
};

/* A box with the rows that it holds, each as parts of its room. */
struct sack {
    VEC(uint32_t) rows;
    double *parts;  /* axis_count for each of `rows` */
    double *shares; /* from the latest knapsack */
    double yield;
};

struct solver {
    struct arena *arena;
    struct reduced reduced;
    uint32_t axis_count;
    struct sack *sacks;
    struct simplex master;
    struct simplex knapsack;
    struct column_entry *entries; /* of the knapsack column in hand */
    double *values;               /* of one good of each row */
    VEC(struct column) columns;
    uint64_t work;
};

static void pack_sack(struct solver *solver, struct sack *sack, const struct relax_box *box)
{
    uint32_t axis_count = solver->axis_count;

    sack->parts =
        ARENA_ARRAY(solver->arena, double, (size_t)solver->reduced.rows.count *axis_count);
    sack->shares = ARENA_ARRAY(solver->arena, double, axis_count);
    for (uint32_t r = 0; r < solver->reduced.rows.count; r++) {
        const struct relax_row *row = &solver->reduced.rows.items[r];
        double *parts = &sack->parts[(size_t)sack->rows.count * axis_count];

        if (!(row->lanes & box->lanes) || !vector_within(row->least, box->room, axis_count))
            continue;
        for (uint32_t i = 0; i < axis_count; i++)
            parts[i] = row->need[i] / (double)MAX(box->room[i], 1);
        vec_push_in(solver->arena, &sack->rows, r);
    }
}

static double dot(const double *a, const double *b, uint32_t count)
{
    double sum = 0;

    for (uint32_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Each row starts alone in the box that holds it most cheaply. */
static void start_master(struct solver *solver)
{
    uint32_t rows = solver->reduced.rows.count;
    double *costs = ARENA_ARRAY(solver->arena, double, rows);

    for (uint32_t r = 0; r < rows; r++)
        costs[r] = INFINITY;
    for (uint32_t b = 0; b < solver->reduced.boxes.count; b++) {
        const struct sack *sack = &solver->sacks[b];

        for (uint32_t k = 0; k < sack->rows.count; k++) {
            uint32_t r = sack->rows.items[k];
            double largest = 0;

            for (uint32_t i = 0; i < solver->axis_count; i++)
                largest = fmax(largest, sack->parts[(size_t)k * solver->axis_count + i]);
            costs[r] = fmin(costs[r], largest * solver->reduced.boxes.items[b].price);
        }
    }
    for (uint32_t r = 0; r < rows; r++)
        simplex_start(&solver->master, r, 1,
                      isinf(costs[r]) ? 0 : costs[r] * solver->reduced.rows.items[r].count, r);
}

/* The knapsack column that improves it most. Returns false if none does. */
static bool next_knapsack_column(struct solver *solver, const struct sack *sack, double scale,
                                 struct column *column)
{
    uint32_t axis_count = solver->axis_count;
    const double *duals = solver->knapsack.duals;
    double best = -TOLERANCE * scale;
    uint32_t chosen = SLACK;

    solver->work += (uint64_t)sack->rows.count * axis_count;
    for (uint32_t i = 0; i < axis_count; i++) {
        if (-duals[i] < best) {
            solver->entries[0] = (struct column_entry){i, 1};
            *column = (struct column){solver->entries, 1, 0, SLACK};
            return true;
        }
    }
    for (uint32_t k = 0; k < sack->rows.count; k++) {
        double value = solver->values[sack->rows.items[k]];
        double paid = -dot(duals, &sack->parts[(size_t)k * axis_count], axis_count);
        /* Relative to its size, so that small goods are priced as exactly as large ones. */
        double reduced = value > paid ? (paid - value) / value * scale : 0;

        if (reduced < best) {
            best = reduced;
            chosen = k;
        }
    }
    if (chosen == SLACK)
        return false;
    for (uint32_t i = 0; i < axis_count; i++)
        solver->entries[i] = (struct column_entry){i, sack->parts[(size_t)chosen * axis_count + i]};
    *column = (struct column){solver->entries, axis_count,
                              -solver->values[sack->rows.items[chosen]], chosen};
    return true;
}

static void add_load(struct solver *solver, const struct sack *sack, double price)
{
    const struct simplex *knapsack = &solver->knapsack;
    struct column_entry *entries = ARENA_ARRAY(solver->arena, struct column_entry, knapsack->rows);
    struct column load = {entries, .cost = price};

    for (uint32_t i = 0; i < knapsack->rows; i++) {
        if (knapsack->tags[i] == SLACK)
            continue;

        uint32_t r = sack->rows.items[knapsack->tags[i]];

        entries[load.count++] =
            (struct column_entry){r, knapsack->levels[i] / solver->reduced.rows.items[r].count};
    }
    vec_push_in(solver->arena, &solver->columns, load);
}

static void price_box(struct solver *solver, struct sack *sack, double price)
{
    struct simplex *knapsack = &solver->knapsack;
    uint32_t axis_count = solver->axis_count;
    struct column column;
    double worth = 0;

    simplex_reset(knapsack);
    for (uint32_t i = 0; i < axis_count; i++)
        simplex_start(knapsack, i, 1, 0, SLACK);
    for (uint32_t step = 0; step < 8 * axis_count; step++)
        if (!next_knapsack_column(solver, sack, fmax(price, TOLERANCE), &column) ||
            !simplex_enter(knapsack, &column))
            break;
    for (uint32_t i = 0; i < axis_count; i++)
        worth += fmax(-knapsack->duals[i], 0);
    for (uint32_t i = 0; i < axis_count; i++)
        sack->shares[i] = worth > 0 ? fmax(-knapsack->duals[i], 0) / worth : 1.0 / axis_count;
    sack->yield = worth < price ? worth / price : 1;
    if (worth > price * (1 + TOLERANCE))
        add_load(solver, sack, price);
}

static void optimise_master(struct solver *solver)
{
    uint64_t rows = solver->master.rows;

    for (uint64_t step = 0; step < 4 * rows + 8; step++) {
        const struct column *best = NULL;
        double steepest = -TOLERANCE;

        VEC_EACH(column, &solver->columns) {
            double reduced =
                simplex_reduced_cost(&solver->master, column) / fmax(column->cost, TOLERANCE);

            if (reduced < steepest) {
                steepest = reduced;
                best = column;
            }
        }
        solver->work += rows * rows / 4 + (uint64_t)solver->columns.count * solver->axis_count;
        if (!best || !simplex_enter(&solver->master, best))
            break;
    }

    /* Loads that are far from paying will be generated again if they are ever wanted. */
    uint32_t kept = 0;

    VEC_EACH(column, &solver->columns)
        if (simplex_reduced_cost(&solver->master, column) <= column->cost * 0.01)
            solver->columns.items[kept++] = *column;
    solver->columns.count = kept;
}

/* What the latest rates prove about the rows. */
static double row_bound(struct solver *solver, double *cheapest)
{
    const struct reduced *reduced = &solver->reduced;
    double bound = 0;

    for (uint32_t r = 0; r < reduced->rows.count; r++)
        cheapest[r] = INFINITY;
    for (uint32_t b = 0; b < reduced->boxes.count; b++) {
        const struct sack *sack = &solver->sacks[b];

        for (uint32_t k = 0; k < sack->rows.count; k++) {
            double paid =
                reduced->boxes.items[b].price *
                dot(sack->shares, &sack->parts[(size_t)k * solver->axis_count], solver->axis_count);

            cheapest[sack->rows.items[k]] = MIN(cheapest[sack->rows.items[k]], paid);
        }
    }
    for (uint32_t r = 0; r < reduced->rows.count; r++)
        bound += isinf(cheapest[r]) ? 0 : cheapest[r] * reduced->rows.items[r].count;
    return bound;
}

/* Leaves the best rates that it found in the reduced boxes. */
static void find_rates(struct solver *solver)
{
    struct reduced *reduced = &solver->reduced;
    double *cheapest = ARENA_ARRAY(solver->arena, double, reduced->rows.count);
    double best = -1;

    for (int round = 0; round < MOST_ROUNDS && solver->work < MOST_WORK; round++) {
        double cost = 0;

        for (uint32_t r = 0; r < reduced->rows.count; r++) {
            cost += solver->master.duals[r];
            solver->values[r] = solver->master.duals[r] / reduced->rows.items[r].count;
        }
        for (uint32_t b = 0; b < reduced->boxes.count; b++)
            price_box(solver, &solver->sacks[b], reduced->boxes.items[b].price);

        double bound = row_bound(solver, cheapest);

        for (uint32_t b = 0; b < reduced->boxes.count && (bound > best || !round); b++) {
            reduced->boxes.items[b].shares = arena_copy(solver->arena, solver->sacks[b].shares,
                                                        solver->axis_count, sizeof(double));
            reduced->boxes.items[b].yield = solver->sacks[b].yield;
        }
        best = fmax(best, bound);
        if (best >= cost * (1 - CLOSE_ENOUGH))
            break;
        optimise_master(solver);
    }
}

static double value_goods(struct relaxation *problem, const struct reduced *reduced,
                          struct arena *arena)
{
    uint32_t axis_count = problem->axis_count;
    double *rates = ARENA_ARRAY(arena, double, axis_count);
    double bound = 0;
    double dearest_first = 0; /* each good needs one whole box, and they come cheapest first */

    VEC_EACH(good, &problem->goods)
        good->value = -1;
    VEC_EACH(box, &reduced->boxes) {
        for (uint32_t i = 0; i < axis_count; i++)
            rates[i] = box->shares[i] * box->price / (double)MAX(box->room[i], 1);
        VEC_EACH(good, &problem->goods) {
            double paid = 0;

            if (!(box->lanes >> good->lane & 1) ||
                !vector_within(good->need, box->room, axis_count))
                continue;
            for (uint32_t i = 0; i < axis_count; i++)
                paid += rates[i] * (double)good->need[i];
            if (good->value < 0)
                dearest_first = fmax(dearest_first, box->price);
            if (good->value < 0 || paid < good->value)
                good->value = paid;
        }
    }
    VEC_EACH(good, &problem->goods)
        bound += fmax(good->value, 0) * good->count;
    return fmax(bound, dearest_first);
}

double relax_solve(struct relaxation *problem, struct arena *arena)
{
    SCOPED_ARENA(scratch);
    uint32_t axis_count = problem->axis_count;
    struct solver solver = {&scratch, relax_reduce(problem, &scratch), axis_count};
    struct reduced *reduced = &solver.reduced;

    solver.sacks = ARENA_ARRAY(&scratch, struct sack, reduced->boxes.count);
    solver.entries = ARENA_ARRAY(&scratch, struct column_entry, axis_count);
    solver.values = ARENA_ARRAY(&scratch, double, reduced->rows.count);
    simplex_init(&solver.master, reduced->rows.count, &scratch);
    simplex_init(&solver.knapsack, axis_count, &scratch);
    for (uint32_t b = 0; b < reduced->boxes.count; b++)
        pack_sack(&solver, &solver.sacks[b], &reduced->boxes.items[b]);
    start_master(&solver);
    find_rates(&solver);
    VEC_EACH(box, &reduced->boxes)
        box->shares = arena_copy(arena, box->shares, axis_count, sizeof(double));
    for (uint32_t b = 0; b < problem->boxes.count; b++) {
        struct relax_box *box = &problem->boxes.items[b];
        const struct relax_box *better = &reduced->boxes.items[reduced->box_of[b]];

        box->shares = better->shares;
        box->yield = better->yield * (box->price > 0 ? better->price / box->price : 1);
    }
    return value_goods(problem, reduced, &scratch);
}
