/* Says what consolidating Karpenter's nodes would save: in the log, in gauges and in Events. */
#pragma once

#include "control/control.h"
#include "solve/held.h"

/* A zeroed one has said nothing. */
struct held_notices {
    struct arena arena; /* holds `told` */
    struct map *told;   /* by pool name */
};

void held_notices_publish(struct held_notices *notices, const struct control *control,
                          const struct log *log, const struct held_back *held);
void held_notices_done(struct held_notices *notices);
