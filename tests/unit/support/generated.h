/* Parts of files that are generated from a table in the source, between two marker lines. */
#pragma once

#include "base/buf.h"
#include "support/test.h"

void test_read_file(struct buf *out, const char *path);

/* Fails unless the part of the file `name` that comes from `source` reads `expected`; or, under
 * TENON_REGENERATE=1, makes it so. Both are paths in the repository. */
void expect_generated(const char *source, const char *name, const char *expected);
