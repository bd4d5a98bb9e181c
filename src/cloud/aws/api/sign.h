/* Signature Version 4, on OpenSSL's hashes. Curl's signer reads the system's clock, and in 7.88
 * gets escaped paths wrong. */
#pragma once

#include "base/vec.h"

struct aws_keys {
    const char *id;
    const char *secret;
    const char *token;  /* NULL for long-term keys */
    int64_t expires_ms; /* 0 if they do not */
};

struct aws_message {
    const char *method;
    const char *url;           /* without a query */
    VEC(const char *) headers; /* "Name: value", in an arena */
    const char *body;          /* NULL for none */
};

/* Adds the headers that sign the message, and all the headers that it has so far. */
void aws_sign(struct arena *arena, struct aws_message *message, const struct aws_keys *keys,
              const char *service, const char *region, int64_t now_ms);
