/* Where a command that only looks gets its cluster from. */
#pragma once

#include "cli/flags.h"
#include "state/state.h"

struct input_options {
    struct flag_list paths;
    const char *now;
    double spot_discount;
    const char *kwok_types_path;
};

/* Fills a struct input_options. */
extern const struct flag_group input_flags;

struct input {
    struct interner interner;
    struct state *state;
    int64_t now_ms;
};

/* Warnings go to standard error. Call input_done afterwards, even on an error. */
MUST_CHECK bool input_load(struct input *input, const struct input_options *options,
                           struct error *err);
void input_done(struct input *input);
