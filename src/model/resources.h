/* Amounts of CPU, memory and other resources.
 *
 * CPU is in millicores and everything else in whole units, rounded up as the scheduler does.
 * Amounts are never negative, and sums saturate. */
#pragma once

#include "base/atom.h"
#include "base/error.h"

struct resource {
    const struct atom *name;
    int64_t amount;
};

/* By name, each once. The names are borrowed from whatever the list was made of. */
struct resources {
    const struct resource *items;
    uint32_t count;
};

/* Reads any spelling of a quantity, in the unit of the resource `name`. */
MUST_CHECK bool quantity_parse(const char *text, const struct atom *name, int64_t *out,
                               struct error *err);

/* Thousandths of a unit, the precision that the API server keeps: for sums that round once. */
typedef __uint128_t quantity_milli __attribute__((aligned(8))); /* as arenas align */

MUST_CHECK bool quantity_parse_milli(const char *text, quantity_milli *out, struct error *err);

/* In the unit of the resource `name`, rounded up and saturating. */
int64_t quantity_round(quantity_milli milli, const struct atom *name);

struct quantity_text {
    char text[32];
};

/* The shortest exact spelling: "250m", "2", "512Mi". */
struct quantity_text quantity_format(const struct atom *name, int64_t amount);

/* Copies and sorts `items`, adding up those with one name. */
struct resources resources_make(struct arena *arena, const struct resource *items, size_t count);

const struct resource *resources_find(struct resources resources, const struct atom *name);

/* 0 if absent. */
int64_t resources_get(struct resources resources, const struct atom *name);

struct resources resources_add(struct arena *arena, struct resources a, struct resources b);
struct resources resources_max(struct arena *arena, struct resources a, struct resources b);

/* What is left of each of `a`, not below zero. */
struct resources resources_subtract(struct arena *arena, struct resources a, struct resources b);
bool resources_equal(struct resources a, struct resources b);
