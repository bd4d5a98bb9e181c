/* A small HTTP or HTTPS server for probes, metrics and pages. It answers GET and HEAD. */
#pragma once

#include "base/buf.h"
#include "net/loop.h"
#include "net/tls.h"

struct server;
struct server_exchange;

struct server_request {
    const char *path;
    const char *query; /* still escaped; "" for none */
    bool head;
    const char *token; /* a bearer's, or NULL */
    struct tls_client client;
    const char *host; /* the Host header, or NULL */
};

/* The rest of a body that is too large to hold. It is asked for more as the client takes it. */
struct server_stream {
    bool (*more)(void *context, struct buf *out); /* false after the last; until then, not empty */
    void (*free)(void *context);                  /* called however the response ends */
    void *context;
};

struct server_response {
    int status;               /* 200 at first */
    const char *content_type; /* plain text at first */
    struct buf body;
    struct server_stream rest;  /* optional; only a route may set it */
    const char *const *headers; /* optional: names and values in turn, then NULL */
};

typedef void server_route_fn(void *context, const struct server_request *request,
                             struct server_response *response);

struct server_options {
    const char *address;    /* NULL listens on every address, IPv4 and IPv6 */
    int port;               /* 0 picks a free one */
    bool share_port;        /* with other processes that do the same */
    struct tls_server *tls; /* NULL for plain HTTP; it must outlive the server */
    int64_t patience_ms;    /* for a request to arrive, or an answer to be taken; 0 for a minute */
};

/* Returns NULL on an error. */
MUST_CHECK struct server *server_new(struct loop *loop, const struct server_options *options,
                                     struct error *err);
void server_free(struct server *server);
int server_port(const struct server *server);

/* Serves exactly `path`. */
void server_route(struct server *server, const char *path, server_route_fn *handle, void *context);

/* Starts to decide whether a request may go on to its route. It must end with one of the two
 * functions below, though not before it has returned; the server then frees the operation, as it
 * does if the server ends first. `request` lasts as long. */
typedef struct operation *server_guard_fn(void *context, const struct server_request *request,
                                          struct server_exchange *exchange);

/* Puts every request to `guard`, whether or not its path is served. */
void server_guard(struct server *server, server_guard_fn *guard, void *context);
void server_admit(struct server_exchange *exchange);
void server_refuse(struct server_exchange *exchange, const struct server_response *response);
