/* Bounds what clients can hold of an HTTP server: connections, time and unread input.
 *
 * A newcomer is never turned away, so that probes get through a crowd. It takes the place of the
 * connection that has gone longest without a request. */
#pragma once

#include "base/macros.h"

struct bufferevent;
struct event_base;
struct evconnlistener;
struct evhttp_connection;
struct visitors;

enum {
    MOST_VISITORS = 128
};

/* A connection is closed `patience_ms` after it was accepted or its last request arrived. */
RETURNS_NONNULL struct visitors *visitors_new(struct event_base *base,
                                              struct evconnlistener *listener, int64_t patience_ms);

/* After the server, which closes their connections. */
void visitors_free(struct visitors *visitors);

/* Takes note of the stream that is being made for an accepted socket. */
void visitors_greet(struct visitors *visitors, struct bufferevent *stream);

/* A whole request has arrived. */
void visitors_hear(struct visitors *visitors, struct evhttp_connection *connection);

/* While `closed` is set, the connection is in the middle of an answer and keeps its place.
 * It is called if the connection closes. */
void visitors_watch(struct visitors *visitors, struct evhttp_connection *connection,
                    void (*closed)(void *context), void *context);
