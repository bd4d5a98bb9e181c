/* A session connects, serves, and is retired when it fails, stalls, idles or is told to go away.
 * A retired session ends with its last stream. One that was never greeted stays listed until it
 * has been idle, which spaces out the attempts. */
#include "net/session.h"

#include <event2/event.h>
#include <nghttp2/nghttp2.h>
#include <openssl/ssl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "base/text.h"
#include "net/dial.h"
#include "net/encoding.h"

#define SCHEME "https://"

enum {
    WINDOW_BYTES = 16 << 20,
    READ_BYTES = 16 << 10,
    READS_PER_TURN = 32, /* a fast server must not keep the loop from its timers */
};

struct session {
    struct pools *pools;
    struct buf key; /* in pools->sessions; empty once it is retired */
    struct transfer connection;
    struct curl_slist *route;
    nghttp2_session *protocol; /* NULL until it is connected */
    bool greeted;              /* by a server that speaks HTTP/2 */
    struct event *readable, *writable;
    struct buf unsent;
    size_t unsent_from;
    struct list streams;
    struct timer flush, idle, read_on;
};

static void session_free(void *value)
{
    struct session *session = value;

    if (session->protocol) {
        event_free(session->readable);
        event_free(session->writable);
        nghttp2_session_del(session->protocol);
    }
    transfer_cancel(&session->connection, false);
    curl_easy_cleanup(session->connection.easy);
    curl_slist_free_all(session->route);
    timer_stop(&session->flush);
    timer_stop(&session->read_on);
    timer_stop(&session->idle);
    buf_done(&session->unsent);
    buf_done(&session->key);
    free(session);
}

static void retire(struct session *session)
{
    if (session->key.length)
        map_remove_bytes(&session->pools->sessions, session->key.data, session->key.length);
    buf_truncate(&session->key, 0);
}

static void on_idle(void *context)
{
    retire(context);
    session_free(context);
}

static void close_if_unused(struct session *session)
{
    if (session->streams.count > 0)
        return;
    if (session->key.length == 0)
        session_free(session);
    else if (!timer_is_set(&session->idle))
        timer_after(&session->idle, POOL_IDLE_MS);
}

static void ask_for_flush(struct session *session)
{
    if (!timer_is_set(&session->flush))
        timer_after(&session->flush, 0);
}

/* NULL once it has finished or been cancelled. Replies come nearly in order, so the way is short.
 */
static struct stream *find_stream(const struct session *session, int32_t id)
{
    for (struct list_link *link = session->streams.first; link; link = link->next)
        if (CONTAINER_OF(link, struct stream, link)->id == id)
            return CONTAINER_OF(link, struct stream, link);
    return NULL;
}

static void detach(struct stream *stream)
{
    list_remove(&stream->link);
    buf_done(&stream->body);
    stream->session = NULL;
}

static void finish(struct stream *stream, const char *failure)
{
    if (!stream)
        return;
    detach(stream);
    stream->handler->finished(stream, failure);
}

static void reset(struct stream *stream)
{
    nghttp2_submit_rst_stream(stream->session->protocol, 0, stream->id, NGHTTP2_CANCEL);
    ask_for_flush(stream->session);
}

static void abandon(struct stream *stream)
{
    reset(stream);
    finish(stream, "cancelled");
}

static int before_frame(nghttp2_session *protocol, const nghttp2_frame *frame, void *context)
{
    struct stream *stream = find_stream(context, frame->hd.stream_id);

    (void)protocol;
    if (frame->hd.type != NGHTTP2_HEADERS || (stream && stream->handler->leaving(stream)))
        return 0;
    finish(stream, "cancelled");
    return NGHTTP2_ERR_CANCEL;
}

static ssize_t read_body(nghttp2_session *protocol, int32_t id, uint8_t *out, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *context)
{
    struct stream *stream = find_stream(context, id);

    (void)protocol, (void)source;
    if (!stream)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;

    size_t length = MIN(room, stream->body.length - stream->body_sent);

    memcpy(out, buf_text(&stream->body) + stream->body_sent, length);
    stream->body_sent += length;
    if (stream->body_sent == stream->body.length)
        *flags |= NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)length;
}

/* nghttp2 has checked both strings, and ends them with a null. */
static int on_header(nghttp2_session *protocol, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context)
{
    struct stream *stream = find_stream(context, frame->hd.stream_id);

    (void)protocol, (void)name_length, (void)value_length, (void)flags;
    if (stream && !stream->handler->header(stream, (const char *)name, (const char *)value))
        abandon(stream);
    return 0;
}

static int on_body(nghttp2_session *protocol, uint8_t flags, int32_t id, const uint8_t *bytes,
                   size_t length, void *context)
{
    struct stream *stream = find_stream(context, id);

    (void)protocol, (void)flags;
    if (stream && !stream->handler->body(stream, (const char *)bytes, length))
        abandon(stream);
    return 0;
}

static int on_frame(nghttp2_session *protocol, const nghttp2_frame *frame, void *context)
{
    struct session *session = context;
    bool of_response = frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA;

    (void)protocol;
    if (of_response && frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        finish(find_stream(session, frame->hd.stream_id), NULL);
    if (frame->hd.type == NGHTTP2_SETTINGS)
        session->greeted = true;
    if (frame->hd.type == NGHTTP2_GOAWAY)
        retire(session);
    return 0;
}

static int on_stream_closed(nghttp2_session *protocol, int32_t id, uint32_t code, void *context)
{
    (void)protocol, (void)code;
    finish(find_stream(context, id), "the stream closed before a whole reply came");
    return 0;
}

/* These two return the connection's failure, or NULL. */

static const char *receive(struct session *session)
{
    for (int i = 0; i < READS_PER_TURN; i++) {
        uint8_t bytes[READ_BYTES];
        size_t length = 0;
        CURLcode result = curl_easy_recv(session->connection.easy, bytes, sizeof(bytes), &length);

        if (result != CURLE_OK)
            return result == CURLE_AGAIN ? NULL : curl_easy_strerror(result);
        if (length == 0)
            return "the connection closed before a reply came";

        ssize_t used = nghttp2_session_mem_recv(session->protocol, bytes, length);

        if (used < 0)
            return nghttp2_strerror((int)used);
    }
    /* The rest may have left the socket for a buffer of TLS. */
    timer_after(&session->read_on, 0);
    return NULL;
}

/* Frames are made only when the last ones have gone, so that `leaving` is asked late. */
static const char *transmit(struct session *session)
{
    struct buf *unsent = &session->unsent;

    for (;;) {
        if (session->unsent_from == unsent->length) {
            const uint8_t *frame = NULL;
            ssize_t length = 0;

            buf_truncate(unsent, 0);
            session->unsent_from = 0;
            while ((length = nghttp2_session_mem_send(session->protocol, &frame)) > 0)
                buf_add(unsent, frame, (size_t)length);
            if (length < 0 || unsent->length == 0)
                return length < 0 ? nghttp2_strerror((int)length) : NULL;
        }

        size_t sent = 0;
        CURLcode result =
            curl_easy_send(session->connection.easy, unsent->data + session->unsent_from,
                           unsent->length - session->unsent_from, &sent);

        if (result == CURLE_AGAIN)
            event_add(session->writable, NULL);
        if (result != CURLE_OK)
            return result == CURLE_AGAIN ? NULL : curl_easy_strerror(result);
        session->unsent_from += sent;
    }
}

static void on_ready(evutil_socket_t socket, short what, void *context)
{
    struct session *session = context;
    const char *failure = what & EV_READ ? receive(session) : NULL;

    (void)socket;
    if (!failure)
        failure = transmit(session);
    if (!failure && !nghttp2_session_want_read(session->protocol))
        failure = "the HTTP/2 session ended before a reply came";
    if (failure && session->greeted)
        retire(session);
    else if (failure)
        event_del(session->readable);
    while (failure && session->streams.first)
        finish(CONTAINER_OF(session->streams.first, struct stream, link), failure);
    close_if_unused(session);
}

static void read_on(void *session)
{
    on_ready(-1, EV_READ, session);
}

static void on_flush(void *context)
{
    on_ready(-1, EV_WRITE, context);
}

static void start_protocol(struct session *session)
{
    static const nghttp2_settings_entry SETTINGS[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES},
    };
    nghttp2_session_callbacks *callbacks = NULL;

    if (nghttp2_session_callbacks_new(&callbacks) != 0)
        abort();
    nghttp2_session_callbacks_set_before_frame_send_callback(callbacks, before_frame);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_body);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
    if (nghttp2_session_client_new(&session->protocol, callbacks, session) != 0 ||
        nghttp2_submit_settings(session->protocol, 0, SETTINGS, LENGTH(SETTINGS)) != 0 ||
        nghttp2_session_set_local_window_size(session->protocol, 0, 0, WINDOW_BYTES) != 0)
        abort();
    nghttp2_session_callbacks_del(callbacks);
}

static void on_connected(struct transfer *connection, CURLcode result)
{
    struct session *session = CONTAINER_OF(connection, struct session, connection);
    struct event_base *base = session->pools->base;
    curl_socket_t socket = CURL_SOCKET_BAD;

    if (result == CURLE_OK)
        curl_easy_getinfo(connection->easy, CURLINFO_ACTIVESOCKET, &socket);
    if (socket == CURL_SOCKET_BAD)
        return;
    session->readable = event_new(base, socket, EV_READ | EV_PERSIST, on_ready, session);
    session->writable = event_new(base, socket, EV_WRITE, on_ready, session);
    if (!session->readable || !session->writable)
        abort();
    start_protocol(session);
    event_add(session->readable, NULL);
    ask_for_flush(session);
}

/* Behind curl's back: if it knew, it would speak HTTP/2 itself. */
static CURLcode offer_http2(CURL *easy, void *tls, void *context)
{
    static const unsigned char OFFER[] = NGHTTP2_PROTO_ALPN "\x08http/1.1";

    (void)easy, (void)context;
    return SSL_CTX_set_alpn_protos(tls, OFFER, sizeof(OFFER) - 1) ? CURLE_OUT_OF_MEMORY : CURLE_OK;
}

static void open_session(struct pools *pools, const struct buf *key,
                         const struct http_request *request)
{
    struct session *session = NEW(struct session);
    struct http_request apart = *request;
    CURL *easy = curl_easy_init();
    struct error error;

    if (!easy)
        abort();
    *session = (struct session){
        .pools = pools,
        .connection = {.easy = easy, .stays = true, .finished = on_connected},
    };
    buf_add(&session->key, key->data, key->length);
    map_entry_for(&pools->sessions, key->data, key->length)->value = session;
    timer_init(&session->flush, pools->platform, on_flush, session);
    timer_init(&session->read_on, pools->platform, read_on, session);
    timer_init(&session->idle, pools->platform, on_idle, session);
    timer_after(&session->idle, POOL_IDLE_MS);
    curl_easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_SSL_ENABLE_ALPN, 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_CTX_FUNCTION, offer_http2);
    apart.connection.pool = "sessions";
    if (dial_shares_our_tls() && dial_prepare(easy, request, &session->route, &error))
        transfer_start(pools, &session->connection, &apart);
}

static bool has_room(const struct session *session)
{
    return session->greeted &&
           session->streams.count < nghttp2_session_get_remote_settings(
                                        session->protocol, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

static nghttp2_nv field(const char *name, size_t name_length, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, name_length, strlen(value), 0};
}

#define FIELD(name, value) field(name, sizeof(name) - 1, value)

/* Returns the stream's ID, or a negative error. */
static int32_t submit(struct session *session, const struct http_request *request)
{
    static const nghttp2_data_provider BODY = {.read_callback = read_body};
    const char *path = strchr(request->url + strlen(SCHEME), '/');
    VEC(nghttp2_nv) fields = {0};
    SCOPED_ARENA(arena);
    SCOPED_BUF(authority);

    url_authority(&authority, request->url);
    vec_push_in(&arena, &fields, FIELD(":method", request->method));
    vec_push_in(&arena, &fields, FIELD(":scheme", "https"));
    vec_push_in(&arena, &fields, FIELD(":authority", buf_text(&authority)));
    vec_push_in(&arena, &fields, FIELD(":path", path ? path : "/"));
    for (const char *const *header = request->headers; header && *header; header++) {
        size_t length = strcspn(*header, ":");
        const char *value = *header + length + ((*header)[length] == ':');

        vec_push_in(&arena, &fields, field(*header, length, value + strspn(value, " \t")));
    }
    if (request->body) {
        const char *length = arena_printf(&arena, "%zu", request->body_length);

        vec_push_in(&arena, &fields, FIELD("content-length", length));
    }
    return nghttp2_submit_request(session->protocol, NULL, fields.items, fields.count,
                                  request->body ? &BODY : NULL, NULL);
}

bool stream_start(struct pools *pools, struct stream *stream, const struct http_request *request,
                  const struct stream_handler *handler)
{
    SCOPED_BUF(key);

    if (!text_starts_with(request->url, SCHEME))
        return false;
    pool_key(&key, request);

    struct session *session = map_get_bytes(&pools->sessions, key.data, key.length);

    if (!session)
        open_session(pools, &key, request);
    if (!session || !has_room(session))
        return false;

    int32_t id = submit(session, request);

    if (id < 0) { /* the IDs have run out */
        retire(session);
        close_if_unused(session);
        return false;
    }
    *stream = (struct stream){.handler = handler, .session = session, .id = id};
    if (request->body)
        buf_add(&stream->body, request->body, request->body_length);
    list_append(&session->streams, &stream->link);
    timer_stop(&session->idle);
    ask_for_flush(session);
    return true;
}

void stream_cancel(struct stream *stream, bool stalled)
{
    struct session *session = stream->session;

    if (!session)
        return;
    reset(stream);
    detach(stream);
    if (stalled)
        retire(session);
    close_if_unused(session);
}

uint32_t sessions_stream_count(const struct pools *pools)
{
    uint32_t count = 0;

    MAP_EACH(entry, &pools->sessions)
        count += ((const struct session *)entry->value)->streams.count;
    return count;
}

void sessions_done(struct pools *pools)
{
    map_done_with(&pools->sessions, session_free);
}
