/* Turns a round's planned sites into claims. */
#pragma once

#include "solve/plan.h"
#include "solve/round.h"

/* One for each of round->planned, in order. They do not refer to the world. No alternative costs
 * more than `markup` times its claim's price; a finite markup may leave minValues relaxed. */
struct planned_claim *claims_of_round(const struct round *round, double markup,
                                      struct arena *arena);

/* The last `count` of a site's guests, in order, less those of CapacityBuffers. */
struct pod_list latest_guests(const struct site *site, uint32_t count, struct arena *arena);
