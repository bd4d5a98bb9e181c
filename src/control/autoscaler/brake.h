/* Slows the removal of much of the fleet at once, which more often follows from a wrong view than
 * from a real loss. It holds everything for a while, so that a person can step in, and then lets a
 * share go in each such period, so that a real loss is still cleared up. */
#pragma once

#include "control/controller.h"

/* A zeroed one is off. It comes off again when it has not been asked for some minutes. */
struct brake {
    int64_t asked_ms; /* these three are monotonic */
    int64_t opens_ms;
    int64_t speaks_ms;
    uint32_t share;
    uint32_t allowance;
};

struct mass_removal {
    const char *reason; /* the metric's label */
    const char *what;   /* follows "N of M" */
    uint32_t count;
    uint32_t total;
    const char *until; /* if waiting will not open the brake, what will; else NULL */
};

/* Whether one more may go. Ask only while there are too many, and again within a minute or two. */
bool brake_lets_one_go(struct brake *brake, const struct controller *controller,
                       struct mass_removal removal);
