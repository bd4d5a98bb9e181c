/* Base64, through OpenSSL. */
#pragma once

#include "base/buf.h"

void base64_encode(struct buf *out, const void *bytes, size_t length);

/* White space is skipped. */
MUST_CHECK bool base64_decode(struct buf *out, const char *text, struct error *err);
