/* Completes a word of a command line, for the shells' scripts and for kubectl. */
#pragma once

#include "base/buf.h"

/* `words` are the arguments up to the cursor, and end in NULL; the last is the one to complete.
 *
 * The answer is in the form that kubectl expects of a plugin: a line for each candidate, with a tab
 * before any description, and then ":0" to offer files, ":16" folders or ":4" neither. After
 * "--name=", a candidate is the value alone. It asks no server and runs no credential plugin. */
void complete(struct buf *out, char *const *words);
