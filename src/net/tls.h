/* The server's side of TLS: its certificate, and the clients' certificates. Files are read again
 * as clients come, and a change that cannot be used leaves what was there before. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/log.h"

struct tls_server;
struct ssl_st;

/* Strings are copied, and are NULL or empty if not set. */
struct tls_options {
    const char *certificate_file; /* without it, a certificate is made for localhost */
    const char *key_file;
    const char *client_ca_file;
    const char *min_version;          /* "VersionTLS12", which is the default */
    const char *const *cipher_suites; /* IANA's names, NULL-terminated; they limit TLS 1.2 alone */
    struct log log;
};

/* Returns NULL on an error. */
MUST_CHECK struct tls_server *tls_server_new(const struct tls_options *options, struct error *err);
void tls_server_free(struct tls_server *tls);

/* Replaces the authorities for clients. With NULL there are none. */
MUST_CHECK bool tls_server_trust(struct tls_server *tls, const char *pem, struct error *err);

/* Zeroed for a client without a certificate, and if there are no authorities to ask. */
struct tls_client {
    bool rejected;             /* no authority vouches for its certificate */
    const char *name;          /* the common name of one that is good */
    const char *const *groups; /* its organizations, NULL-terminated */
};

/* For the rest of net. Any certificate passes the handshake, and is judged for each request. */
RETURNS_NONNULL struct ssl_st *tls_server_accept(struct tls_server *tls);
struct tls_client tls_server_identify(struct tls_server *tls, const struct ssl_st *connection,
                                      struct arena *arena);
