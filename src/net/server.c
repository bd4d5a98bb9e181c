/* Routes on libevent's HTTP server. */
#include "net/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/http.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/map.h"

enum {
    REQUEST_LIMIT = 32 << 10,
    TIMEOUT_SECONDS = 30,
    BACKLOG = 128
};

struct route {
    server_route_fn *handle;
    void *context;
};

struct server {
    struct evhttp *http;
    struct map routes;
    int port;
};

static void on_request(struct evhttp_request *exchange, void *context)
{
    const struct server *server = context;
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(exchange);
    const char *path = evhttp_uri_get_path(uri);
    const char *query = evhttp_uri_get_query(uri);
    const struct route *route = path ? map_get(&server->routes, path) : NULL;
    struct server_response response = {HTTP_OK, "text/plain; charset=utf-8"};
    struct evkeyvalq *headers = evhttp_request_get_output_headers(exchange);

    if (route) {
        route->handle(route->context, &(struct server_request){path, query ? query : ""},
                      &response);
    } else {
        response.status = HTTP_NOTFOUND;
        buf_add_text(&response.body, "not found\n");
    }
    evhttp_add_header(headers, "Content-Type", response.content_type);
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    if (evhttp_request_get_command(exchange) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(exchange), buf_text(&response.body),
                     response.body.length);
    evhttp_send_reply(exchange, response.status, NULL, NULL);
    buf_done(&response.body);
}

/* Returns the socket, or -1 with errno set. */
static int listen_on(const char *address, int port)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    char service[16];

    snprintf(service, sizeof(service), "%d", port);
    if (port < 0 || port > UINT16_MAX || getaddrinfo(address, service, &hints, &found) != 0) {
        errno = EADDRNOTAVAIL;
        return -1;
    }

    int listener = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (listener >= 0) {
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
        if (bind(listener, found->ai_addr, found->ai_addrlen) != 0 ||
            listen(listener, BACKLOG) != 0) {
            close(listener);
            listener = -1;
        }
    }
    freeaddrinfo(found);
    return listener;
}

static int port_of(int listener)
{
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } address = {.ipv6 = {0}};
    socklen_t length = sizeof(address);

    getsockname(listener, &address.any, &length);
    return ntohs(address.any.sa_family == AF_INET ? address.ipv4.sin_port : address.ipv6.sin6_port);
}

struct server *server_new(struct loop *loop, const struct server_options *options,
                          struct error *err)
{
    int listener = listen_on(options->address ? options->address : "::", options->port);

    if (listener < 0 && !options->address && errno != EADDRINUSE) /* a host without IPv6 */
        listener = listen_on("0.0.0.0", options->port);
    if (listener < 0) {
        error_set(err, ERROR_FAILED, "cannot listen on %s:%d: %s",
                  options->address ? options->address : "", options->port, strerror(errno));
        return NULL;
    }

    struct server *server = NEW(struct server);

    *server = (struct server){.http = evhttp_new(loop_event_base(loop)), .port = port_of(listener)};
    if (!server->http || evhttp_accept_socket(server->http, listener) != 0)
        abort();
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(server->http, REQUEST_LIMIT);
    evhttp_set_max_body_size(server->http, REQUEST_LIMIT);
    evhttp_set_timeout(server->http, TIMEOUT_SECONDS);
    evhttp_set_gencb(server->http, on_request, server);
    return server;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    evhttp_free(server->http);
    map_done_with(&server->routes, free);
    free(server);
}

int server_port(const struct server *server)
{
    return server->port;
}

void server_route(struct server *server, const char *path, server_route_fn *handle, void *context)
{
    struct route *route = NEW(struct route);

    *route = (struct route){handle, context};
    free(map_put(&server->routes, path, route));
}
