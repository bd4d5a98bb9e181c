/* An HTTP/2 server on loopback, with a thread for each connection. By the request's path:
 *
 *   /echo     answers with the request's body    /stall   never answers
 *   /away     the same, and then GOAWAY          /drop    closes unanswered
 *   /reset    resets the stream without an error, after the headers
 *
 * Responses have the header Client: "curl" if the request had curl's own Accept, else "session". */
#pragma once

#include "net/peer.h"

struct peer_http2 {
    int port;
    atomic_int requests;
    int listener;
    SSL_CTX *tls;
    pthread_t thread;
};

/* It borrows the certificate of `peer`, which from then on cannot serve TLS itself. */
struct peer_http2 *peer_http2_new(struct peer *peer);

/* Its clients must have closed their connections. */
void peer_http2_free(struct peer_http2 *server);
