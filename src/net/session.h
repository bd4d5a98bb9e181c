/* Within net: a short cut for frequent requests, as streams of one HTTP/2 session for each server.
 *
 * Curl sets up a handle for each request, and then visits them all whenever their connection stirs.
 * That costs several times what the rest of binding a pod does. Here curl only makes the
 * connection, with its proxy and TLS, and nghttp2 speaks over it. Whatever finds no session ready
 * goes the usual way, so a server without HTTP/2 loses nothing. */
#pragma once

#include "base/list.h"
#include "net/pool.h"

struct stream;

/* None may start or cancel a stream. False from one of the first three fails the stream. */
struct stream_handler {
    bool (*leaving)(struct stream *stream);
    bool (*header)(struct stream *stream, const char *name, const char *value);
    bool (*body)(struct stream *stream, const char *bytes, size_t length);
    void (*finished)(struct stream *stream, const char *failure); /* NULL after a whole response */
};

/* Starts zeroed. The members are private. */
struct stream {
    const struct stream_handler *handler;
    struct session *session; /* NULL unless it is under way */
    struct list_link link;
    int32_t id;
    struct buf body;
    size_t body_sent;
};

/* False if no session can take the request now; one is then opened for those to come. */
MUST_CHECK bool stream_start(struct pools *pools, struct stream *stream,
                             const struct http_request *request,
                             const struct stream_handler *handler);

/* Accepts a stream that is not under way. `stalled` keeps new streams out of its session. */
void stream_cancel(struct stream *stream, bool stalled);

uint32_t sessions_stream_count(const struct pools *pools);

/* Before pools_done. No stream may be under way. */
void sessions_done(struct pools *pools);
