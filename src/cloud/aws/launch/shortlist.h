/* Which of a claim's offerings go into one fleet. Pure. */
#pragma once

#include "catalog/ec2.h"
#include "cloud/offerings.h"

#define FLEET_MOST_TYPES 60

/* A fleet weighs spot capacity as well as price, and could undo a cheap plan. So at first it gets
 * only the offerings that cost up to this many times the cheapest. */
#define SPOT_PRICE_REACH 1.5

struct leaning {
    bool wide;     /* lifts SPOT_PRICE_REACH */
    uint32_t turn; /* picks among the partitions of a placement group, in rotation */
};

/* The value of a label of the choice's offering, or "". */
const char *choice_text(const struct choice *choice, const char *key);

/* From `choices`, ranked as by choices_for_claim and not empty: one reservation, or else offerings
 * of one capacity type, tenancy and partition, one for each type and zone, the cheapest first.
 * Fails with ERROR_NO_CAPACITY if too few types are left for a minValues. */
MUST_CHECK bool shortlist(struct arena *arena, struct choices choices,
                          struct requirements requirements, struct leaning leaning,
                          struct choices *out, struct error *err);
