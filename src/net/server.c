/* Routes on libevent's HTTP server. */
#include "net/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/http.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/list.h"
#include "base/map.h"
#include "base/time.h"
#include "net/visitors.h"

#define PLAIN_TEXT "text/plain; charset=utf-8"
#define PATIENCE_MS MINUTE_MS

enum {
    REQUEST_LIMIT = 32 << 10,
    SILENCE_SECONDS = 30,
    BACKLOG = 128,
    STREAM_LIMIT = 16
};

struct route {
    server_route_fn *handle;
    void *context;
};

struct server {
    struct evhttp *http;
    struct visitors *visitors;
    struct map routes;
    int port;
    struct tls_server *tls;
    server_guard_fn *guard;
    void *guard_context;
    struct list exchanges;
    struct list streams; /* the exchanges whose answer has begun */
};

/* libevent keeps a request until it is answered, even if its client has gone. */
struct server_exchange {
    struct list_link link;
    struct server *server;
    struct evhttp_request *wire;
    struct arena arena;
    struct server_request request;
    struct operation *guarding;
    struct server_stream rest;
};

static void exchange_free(struct server_exchange *exchange)
{
    if (exchange->rest.free)
        exchange->rest.free(exchange->rest.context);
    list_remove(&exchange->link);
    operation_free(exchange->guarding);
    arena_done(&exchange->arena);
    free(exchange);
}

static void add_headers(struct server_exchange *exchange, const struct server_response *response)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(exchange->wire);

    evhttp_add_header(headers, "Content-Type", response->content_type);
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    for (const char *const *pair = response->headers; pair && *pair; pair += 2)
        evhttp_add_header(headers, pair[0], pair[1]);
}

static void answer(struct server_exchange *exchange, const struct server_response *response)
{
    add_headers(exchange, response);
    if (!exchange->request.head)
        evbuffer_add(evhttp_request_get_output_buffer(exchange->wire), buf_text(&response->body),
                     response->body.length);
    evhttp_send_reply(exchange->wire, response->status, NULL, NULL);
    exchange_free(exchange);
}

/* A connection that fails lets go of its request, and one that the server closes frees it. */
static void on_stream_closed(void *context)
{
    struct server_exchange *exchange = context;

    if (!evhttp_request_get_connection(exchange->wire))
        evhttp_send_reply_end(exchange->wire);
    exchange_free(exchange);
}

static void on_piece_sent(struct evhttp_connection *connection, void *context);

/* Sends `text` and the stream's next piece. */
static void send_piece(struct server_exchange *exchange, struct buf *text)
{
    struct evhttp_request *wire = exchange->wire;
    bool more = exchange->rest.more(exchange->rest.context, text);
    struct evbuffer *piece = evbuffer_new();

    if (!piece || evbuffer_add(piece, buf_text(text), text->length) != 0)
        abort();
    evhttp_send_reply_chunk_with_cb(wire, piece, more ? on_piece_sent : NULL, exchange);
    evbuffer_free(piece);
    if (more)
        return;
    visitors_watch(exchange->server->visitors, evhttp_request_get_connection(wire), NULL, NULL);
    evhttp_send_reply_end(wire);
    exchange_free(exchange);
}

static void on_piece_sent(struct evhttp_connection *connection, void *context)
{
    SCOPED_BUF(text);

    (void)connection;
    send_piece(context, &text);
}

static void begin_stream(struct server_exchange *exchange, struct server_response *response)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(exchange->wire);

    exchange->rest = response->rest;
    if (exchange->request.head || !connection) {
        answer(exchange, response);
    } else if (exchange->server->streams.count == STREAM_LIMIT) {
        answer(exchange, &(struct server_response){HTTP_SERVUNAVAIL, PLAIN_TEXT});
    } else {
        list_append(&exchange->server->streams, &exchange->link);
        add_headers(exchange, response);
        visitors_watch(exchange->server->visitors, connection, on_stream_closed, exchange);
        evhttp_send_reply_start(exchange->wire, response->status, NULL);
        send_piece(exchange, &response->body);
    }
}

void server_refuse(struct server_exchange *exchange, const struct server_response *response)
{
    answer(exchange, response);
}

void server_admit(struct server_exchange *exchange)
{
    const struct route *route = map_get(&exchange->server->routes, exchange->request.path);
    struct server_response response = {HTTP_OK, PLAIN_TEXT};

    if (route) {
        route->handle(route->context, &exchange->request, &response);
    } else {
        response.status = HTTP_NOTFOUND;
        buf_add_text(&response.body, "not found\n");
    }
    if (response.rest.more)
        begin_stream(exchange, &response);
    else
        answer(exchange, &response);
    buf_done(&response.body);
}

static const char *bearer_token(struct evhttp_request *wire)
{
    static const char SCHEME[] = "Bearer ";
    const char *value = evhttp_find_header(evhttp_request_get_input_headers(wire), "Authorization");
    size_t length = strlen(SCHEME);

    return value && strncasecmp(value, SCHEME, length) == 0 && value[length] ? value + length
                                                                             : NULL;
}

static void on_request(struct evhttp_request *wire, void *context)
{
    struct server *server = context;
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(wire);
    const char *path = evhttp_uri_get_path(uri);
    const char *query = evhttp_uri_get_query(uri);
    struct server_exchange *exchange = NEW(struct server_exchange);

    *exchange = (struct server_exchange){
        .server = server,
        .wire = wire,
        .request = {path ? path : "", query ? query : "",
                    evhttp_request_get_command(wire) == EVHTTP_REQ_HEAD, bearer_token(wire)},
    };
    exchange->request.host = evhttp_find_header(evhttp_request_get_input_headers(wire), "Host");
    list_append(&server->exchanges, &exchange->link);
    visitors_hear(server->visitors, evhttp_request_get_connection(wire));
    if (server->tls) {
        struct bufferevent *stream =
            evhttp_connection_get_bufferevent(evhttp_request_get_connection(wire));

        exchange->request.client =
            tls_server_identify(server->tls, bufferevent_openssl_get_ssl(stream), &exchange->arena);
    }
    if (server->guard)
        exchange->guarding = server->guard(server->guard_context, &exchange->request, exchange);
    else
        server_admit(exchange);
}

static struct bufferevent *new_stream(struct event_base *base, void *context)
{
    struct server *server = context;
    struct bufferevent *stream =
        server->tls
            ? bufferevent_openssl_socket_new(base, -1, tls_server_accept(server->tls),
                                             BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE)
            : bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);

    if (!stream) /* libevent would fall back on plain HTTP */
        abort();
    visitors_greet(server->visitors, stream);
    return stream;
}

/* Returns the socket, or -1 with errno set. */
static int listen_on(const char *address, const struct server_options *options)
{
    int port = options->port;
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
        setsockopt(listener, SOL_SOCKET, SO_REUSEPORT, &(int){options->share_port}, sizeof(int));
        /* TLS sends the headers and the body apart, and the body must not wait for an ACK. */
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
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
    int listener = listen_on(options->address ? options->address : "::", options);

    if (listener < 0 && !options->address && errno != EADDRINUSE) /* a host without IPv6 */
        listener = listen_on("0.0.0.0", options);
    if (listener < 0) {
        error_set(err, ERROR_FAILED, "cannot listen on %s:%d: %s",
                  options->address ? options->address : "", options->port, strerror(errno));
        return NULL;
    }

    struct server *server = NEW(struct server);

    *server = (struct server){
        .http = evhttp_new(loop_event_base(loop)), .port = port_of(listener), .tls = options->tls};

    struct evhttp_bound_socket *bound =
        server->http ? evhttp_accept_socket_with_handle(server->http, listener) : NULL;

    if (!bound)
        abort();
    server->visitors = visitors_new(loop_event_base(loop), evhttp_bound_socket_get_listener(bound),
                                    options->patience_ms ? options->patience_ms : PATIENCE_MS);
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(server->http, REQUEST_LIMIT);
    evhttp_set_max_body_size(server->http, REQUEST_LIMIT);
    evhttp_set_timeout(server->http, SILENCE_SECONDS);
    evhttp_set_gencb(server->http, on_request, server);
    evhttp_set_bevcb(server->http, new_stream, server);
    return server;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    for (struct list_link *link = server->exchanges.first, *next = NULL; link; link = next) {
        next = link->next;
        answer(CONTAINER_OF(link, struct server_exchange, link),
               &(struct server_response){HTTP_SERVUNAVAIL, PLAIN_TEXT});
    }
    evhttp_free(server->http); /* which ends the streams */
    visitors_free(server->visitors);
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

void server_guard(struct server *server, server_guard_fn *guard, void *context)
{
    server->guard = guard;
    server->guard_context = context;
}
