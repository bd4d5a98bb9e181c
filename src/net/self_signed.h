/* Self-signed certificates for localhost, which last a year. */
#pragma once

#include "base/buf.h"

/* Appends both in PEM form. The key is RSA, or else on the curve P-256. */
void self_signed_make(struct buf *certificate, struct buf *key, bool rsa);

/* Writes a pair, and the folder that holds it, unless either file exists. */
MUST_CHECK bool self_signed_ensure(const char *folder, const char *certificate_file,
                                   const char *key_file, struct error *err);
