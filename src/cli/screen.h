/* What standard output and standard error can show. */
#pragma once

#include "report/terminal.h"

/* Whether the descriptor is a terminal, and not a dumb one. */
bool screen_takes_escapes(int descriptor);

/* Its columns, or a default; and colour if it takes escapes and NO_COLOR is empty or unset. */
struct screen screen_of(int descriptor);
