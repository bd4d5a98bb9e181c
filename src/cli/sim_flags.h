/* The simulated cloud's flags. */
#pragma once

#include "cli/flags.h"

/* Fills a struct sim_options. */
extern const struct flag_group sim_flags;
