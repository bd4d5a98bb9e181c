/* A small HTTP server for probes, metrics and pages. It answers GET and HEAD. */
#pragma once

#include "base/buf.h"
#include "net/loop.h"

struct server;

struct server_request {
    const char *path;
    const char *query; /* still escaped; "" for none */
};

struct server_response {
    int status;               /* 200 at first */
    const char *content_type; /* plain text at first */
    struct buf body;
};

typedef void server_route_fn(void *context, const struct server_request *request,
                             struct server_response *response);

struct server_options {
    const char *address; /* NULL listens on every address, IPv4 and IPv6 */
    int port;            /* 0 picks a free one */
};

/* Returns NULL on an error. */
MUST_CHECK struct server *server_new(struct loop *loop, const struct server_options *options,
                                     struct error *err);
void server_free(struct server *server);
int server_port(const struct server *server);

/* Serves exactly `path`. */
void server_route(struct server *server, const char *path, server_route_fn *handle, void *context);
