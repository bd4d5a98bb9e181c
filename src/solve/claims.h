/* Turns a round's planned sites into claims. */
#pragma once

#include "solve/plan.h"
#include "solve/round.h"

/* One for each of round->planned, in order. They do not refer to the world. */
struct planned_claim *claims_of_round(const struct round *round, struct arena *arena);

/* A site's guests, in order. */
struct pod_list guests_of(const struct site *site, struct arena *arena);
