/* One line on standard error that says what a slow command is doing.
 *
 * It appears only on a terminal, and only once the work has lasted half a second. A thread draws
 * it, so the caller may block. Call these functions from the main thread. */
#pragma once

#include "base/macros.h"

/* Sets the line to `activity`, and the count of objects if there are any. It is cheap enough to
 * call for every object. */
void progress_show(const char *activity, size_t objects);

/* Erases the line until the next progress_show. Call it when the work ends, and before writing to
 * the terminal other than through command_print or command_complain. */
void progress_clear(void);
