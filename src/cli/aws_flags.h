/* The AWS provider's flags. */
#pragma once

#include "cli/flags.h"

/* Fills a struct aws_options, but for `reserved_capacity`, which is a feature gate. */
extern const struct flag_group aws_flags;

/* Those of them that decide prices and allocatable. */
extern const struct flag_group aws_catalog_flags;
