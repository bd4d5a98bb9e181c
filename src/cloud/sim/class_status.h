/* The Ready condition of a class under the simulated cloud. */
#pragma once

#include "cloud/sim/chores.h"
#include "cloud/sim/market.h"

/* Plans whatever write this version of the class needs, under its key. */
void sim_class_tend(struct chores *chores, const struct market_class *entry, int64_t now_ms);
