/* A stream that writes to several places. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/* `paths` has stdout, stderr and files to append to, between commas. Returns a stream for the
 * caller to close, or NULL. */
MUST_CHECK FILE *log_outputs_open(const char *paths, struct error *err);
