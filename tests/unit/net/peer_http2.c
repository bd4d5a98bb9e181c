#include "net/peer_http2.h"

#include <netinet/in.h>
#include <nghttp2/nghttp2.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/text.h"
#include "base/vec.h"

#define FIELD(name, value)                                                                       \
    {                                                                                            \
        (uint8_t *)(name), (uint8_t *)(value), strlen(name), strlen(value), NGHTTP2_NV_FLAG_NONE \
    }

/* It handles one request at a time. */
struct visit {
    struct peer_http2 *server;
    int socket;
    pthread_t thread;
    struct buf path, body;
    bool by_curl, dropped;
};

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                     size_t name_length, const uint8_t *value, size_t value_length, uint8_t flags,
                     void *context)
{
    struct visit *visit = context;

    if (text_equal((const char *)name, ":path")) {
        buf_truncate(&visit->path, 0);
        buf_add(&visit->path, value, value_length);
    }
    visit->by_curl |= text_equal((const char *)name, "accept");
    return 0;
}

static int on_body(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *bytes,
                   size_t length, void *context)
{
    buf_add(&((struct visit *)context)->body, bytes, length);
    return 0;
}

static ssize_t echo(nghttp2_session *session, int32_t id, uint8_t *out, size_t room,
                    uint32_t *flags, nghttp2_data_source *source, void *context)
{
    struct visit *visit = context;
    size_t length = MIN(room, visit->body.length);

    if (text_equal(buf_text(&visit->path), "/reset")) {
        nghttp2_submit_rst_stream(session, 0, id, NGHTTP2_NO_ERROR);
        return NGHTTP2_ERR_DEFERRED;
    }
    memcpy(out, buf_text(&visit->body), length);
    buf_consume(&visit->body, length);
    *flags |= visit->body.length ? 0 : NGHTTP2_DATA_FLAG_EOF;
    return (ssize_t)length;
}

static int on_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    struct visit *visit = context;
    const char *path = buf_text(&visit->path);
    const char *client = visit->by_curl ? "curl" : "session";
    nghttp2_nv fields[] = {FIELD(":status", "201"), FIELD("client", client)};
    int32_t id = frame->hd.stream_id;

    if (id == 0 || !(frame->hd.flags & NGHTTP2_FLAG_END_STREAM))
        return 0;
    visit->server->requests++;
    visit->dropped = text_equal(path, "/drop");
    if (text_equal(path, "/away"))
        nghttp2_submit_goaway(session, 0, id, NGHTTP2_NO_ERROR, NULL, 0);
    if (!text_equal(path, "/stall"))
        nghttp2_submit_response(session, id, fields, LENGTH(fields),
                                &(nghttp2_data_provider){.read_callback = echo});
    return 0;
}

static nghttp2_session *session_new(struct visit *visit)
{
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_session *session = NULL;

    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_body);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_server_new(&session, callbacks, visit);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(session, 0, NULL, 0);
    return session;
}

static void *serve(void *context)
{
    struct visit *visit = context;
    nghttp2_session *session = session_new(visit);
    SSL *tls = SSL_new(visit->server->tls);

    SSL_set_fd(tls, visit->socket);
    for (bool open = SSL_accept(tls) == 1; open && !visit->dropped;) {
        const uint8_t *frame = NULL;
        uint8_t bytes[4096];
        ssize_t length = 0;

        while ((length = nghttp2_session_mem_send(session, &frame)) > 0)
            SSL_write(tls, frame, (int)length);
        length = SSL_read(tls, bytes, sizeof(bytes));
        open = length > 0 && nghttp2_session_mem_recv(session, bytes, (size_t)length) >= 0;
    }
    SSL_free(tls);
    nghttp2_session_del(session);
    close(visit->socket);
    buf_done(&visit->path);
    buf_done(&visit->body);
    return NULL;
}

static void *accept_all(void *context)
{
    struct peer_http2 *server = context;
    VEC(struct visit *) visits = {0};
    int socket = -1;

    while ((socket = accept(server->listener, NULL, NULL)) >= 0) {
        struct visit *visit = NEW(struct visit);

        *visit = (struct visit){.server = server, .socket = socket};
        pthread_create(&visit->thread, NULL, serve, visit);
        vec_push(&visits, visit);
    }
    VEC_EACH(visit, &visits) {
        pthread_join((*visit)->thread, NULL);
        free(*visit);
    }
    vec_done(&visits);
    return NULL;
}

static int choose_http2(SSL *tls, const unsigned char **out, unsigned char *out_length,
                        const unsigned char *offer, unsigned offer_length, void *context)
{
    bool offered =
        nghttp2_select_next_protocol((unsigned char **)out, out_length, offer, offer_length) == 1;

    return offered ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

struct peer_http2 *peer_http2_new(struct peer *peer)
{
    struct peer_http2 *server = NEW(struct peer_http2);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);

    server->tls = peer->tls;
    server->listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (server->listener < 0 || bind(server->listener, (struct sockaddr *)&address, size) != 0 ||
        listen(server->listener, 16) != 0 ||
        getsockname(server->listener, (struct sockaddr *)&address, &size) != 0)
        abort();
    server->port = ntohs(address.sin_port);
    SSL_CTX_set_alpn_select_cb(server->tls, choose_http2, NULL);
    pthread_create(&server->thread, NULL, accept_all, server);
    return server;
}

void peer_http2_free(struct peer_http2 *server)
{
    shutdown(server->listener, SHUT_RDWR);
    pthread_join(server->thread, NULL);
    close(server->listener);
    free(server);
}
