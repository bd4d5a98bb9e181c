/* New key pairs with certificates that last a year. Any thread may make them. */
#pragma once

#include "base/buf.h"

struct certificate_request {
    const char *common_name;
    const char *organization; /* may be NULL */
    const char *hosts;        /* a server's, as "DNS:a,IP:b"; NULL for a client */
    bool rsa;                 /* or else on the curve P-256 */

    /* The signer's, in PEM form. NULL for a certificate that signs itself. */
    const char *authority_certificate;
    const char *authority_key;
};

/* Appends both in PEM form. Only a faulty authority makes it fail, and the error never quotes it.
 */
MUST_CHECK bool certificate_make(const struct certificate_request *request, struct buf *certificate,
                                 struct buf *key, struct error *err);
