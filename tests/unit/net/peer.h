/* A server on loopback and on its own thread, which misbehaves as the request's path says:
 *
 *   /ok /redirect   a whole response       /split   "abc", a byte at a time
 *   /stall          "a", then silence      /cut     "a", then it closes
 *   /drop           closes unanswered      /long    PEER_LONG_BYTES at once
 *
 * It serves one connection at a time, plain or TLS, and takes CONNECT for a tunnel to itself. Its
 * certificate is for api.test, and TLS clients must present the same one. */
#pragma once

#include <openssl/ssl.h>
#include <pthread.h>
#include <stdatomic.h>

#define PEER_LONG_BYTES (8 << 20)

struct peer {
    int port;
    char *certificate_pem;
    char *key_pem;
    atomic_int connections, tunnels, requests;
    int listener;
    SSL_CTX *tls;
    pthread_t thread;
};

struct peer *peer_new(void);

/* Its clients must have closed their connections. */
void peer_free(struct peer *peer);
