/* Within net: certificates and keys from PEM text. OpenSSL's queue of errors is left empty. */
#pragma once

#include <openssl/x509.h>

#include "base/error.h"

/* Sets `err` to `what` and OpenSSL's reason. Returns false. */
bool openssl_error(struct error *err, const char *what);

/* NULL unless there is at least one, and all are whole. */
MUST_CHECK STACK_OF(X509) * certificates_read(const char *pem, struct error *err);
void certificates_free(STACK_OF(X509) * *certificates);

struct key_pair {
    X509 *leaf;
    STACK_OF(X509) * chain; /* the certificates after it */
    EVP_PKEY *key;
};

/* It does not check that the key is the leaf's. */
MUST_CHECK bool key_pair_read(const char *certificate_pem, const char *key_pem,
                              struct key_pair *out, struct error *err);
void key_pair_done(struct key_pair *pair);
