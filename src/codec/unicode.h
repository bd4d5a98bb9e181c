/* Text files in the encodings that editors and shells leave behind. */
#pragma once

#include "base/buf.h"

/* Makes `*text` UTF-8 without byte order marks, which concatenated files have at the start of
 * any line. It is left alone if it already is; otherwise it comes to point into `storage`. */
MUST_CHECK bool unicode_normalize(const char **text, size_t *length, struct buf *storage,
                                  struct error *err);

bool unicode_is_ascii(const char *text);
