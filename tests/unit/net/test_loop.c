/* The real platform, against servers on loopback and real subprocesses. */
#include <signal.h>
#include <unistd.h>

#include "base/alloc.h"
#include "net/loop.h"
#include "net/peer.h"
#include "net/server.h"
#include "support/test.h"

struct rig {
    struct loop *loop;
    struct peer *peer;
    struct operation *operation;
    struct http_handler handler;
    int status;
    struct buf body;
    size_t largest_piece;
    struct error error;
};

static void on_output(void *context, const struct buf *output, const struct error *err)
{
    struct rig *rig = context;

    operation_clear(&rig->operation);
    buf_add_text(&rig->body, buf_text(output));
    rig->error = err ? *err : (struct error){0};
    loop_stop(rig->loop);
}

static void on_done(void *context, const struct http_response *response, const struct error *err)
{
    ((struct rig *)context)->status = response->status;
    on_output(context, &response->body, err);
}

static void on_data(void *context, const char *bytes, size_t length)
{
    buf_add(&((struct rig *)context)->body, bytes, length);
}

static int setup(void **state)
{
    struct rig *rig = *state = NEW(struct rig);

    rig->loop = loop_new(&rig->error);
    rig->peer = peer_new();
    rig->handler.done = on_done;
    return 0;
}

static int teardown(void **state)
{
    struct rig *rig = *state;

    loop_free(rig->loop);
    peer_free(rig->peer);
    buf_done(&rig->body);
    free(rig);
    return 0;
}

static enum error_kind await(struct rig *rig, struct operation *operation)
{
    rig->operation = operation;
    buf_truncate(&rig->body, 0);
    loop_run(rig->loop);
    return rig->error.kind;
}

/* Sends a GET, unless the request says otherwise. */
static enum error_kind fetch(struct rig *rig, const char *origin, const char *path,
                             struct http_request request)
{
    AUTO_FREE char *url = xprintf("%s:%d%s", origin, rig->peer->port, path);

    request.method = request.method ? request.method : "GET";
    request.url = url;
    return await(rig, platform_http(loop_platform(rig->loop), &request, &rig->handler, rig));
}

#define PLAIN(rig, path, ...) \
    fetch(rig, "http://127.0.0.1", path, (struct http_request){__VA_ARGS__})
#define TLS(rig, ...) \
    fetch(rig, "https://127.0.0.1", "/ok", (struct http_request){.connection = __VA_ARGS__})

static void responses_stream_over_one_connection_without_redirects(void **state)
{
    struct rig *rig = *state;

    rig->handler.data = on_data;
    assert_int_equal(PLAIN(rig, "/split", 0), ERROR_NONE);
    assert_string_equal(buf_text(&rig->body), "abc");
    assert_int_equal(PLAIN(rig, "/redirect", 0), ERROR_NONE);
    assert_int_equal(rig->status, 302);
    assert_int_equal(rig->peer->connections, 1);
}

/* While it dawdles, the socket fills up. */
static void take_piece_slowly(void *context, const char *bytes, size_t length)
{
    struct rig *rig = context;

    rig->largest_piece = MAX(rig->largest_piece, length);
    on_data(context, bytes, length);
    usleep(1000);
}

static void a_long_stream_comes_whole_in_small_pieces(void **state)
{
    struct rig *rig = *state;

    rig->handler.data = take_piece_slowly;
    assert_int_equal(PLAIN(rig, "/long", 0), ERROR_NONE);
    assert_int_equal(rig->body.length, PEER_LONG_BYTES);
    assert_in_range(rig->largest_piece, 1, 256 << 10);
}

static void cut_stalled_and_oversized_responses_are_unknown(void **state)
{
    struct rig *rig = *state;

    assert_int_equal(PLAIN(rig, "/cut", 0), ERROR_UNKNOWN);
    assert_int_equal(PLAIN(rig, "/stall", .idle_timeout_ms = 500), ERROR_UNKNOWN);
    assert_int_equal(PLAIN(rig, "/ok", .body_limit = 2), ERROR_UNKNOWN);
    assert_contains(rig->error.text, "too large");
}

static void a_write_dropped_on_a_reused_connection_is_not_sent_again(void **state)
{
    struct rig *rig = *state;

    assert_int_equal(PLAIN(rig, "/ok", 0), ERROR_NONE);
    assert_int_equal(PLAIN(rig, "/drop", "POST", .body = ""), ERROR_UNKNOWN);
    assert_int_equal(PLAIN(rig, "/ok", 0), ERROR_NONE);
    assert_int_equal(rig->peer->requests, 3);
}

static bool refuse(void *context)
{
    return false;
}

static void refused_requests_never_leave(void **state)
{
    struct rig *rig = *state;

    assert_int_equal(PLAIN(rig, "/ok", .headers = (const char *[]){"A: b\r\nC: d", NULL}),
                     ERROR_UNREACHABLE);
    rig->handler.may_send = refuse;
    assert_int_equal(PLAIN(rig, "/ok", 0), ERROR_READ_ONLY);
    assert_int_equal(rig->peer->requests, 0);
}

static void tls_checks_the_authority_and_the_name(void **state)
{
    struct rig *rig = *state;
    const char *pem = rig->peer->certificate_pem;
    const char *key = rig->peer->key_pem;

    assert_int_equal(TLS(rig, {NULL, pem, key, "api.test"}), ERROR_UNREACHABLE);
    assert_int_equal(TLS(rig, {pem, pem, key, NULL}), ERROR_UNREACHABLE);
    assert_int_equal(TLS(rig, {pem, pem, key, "other.test"}), ERROR_UNREACHABLE);
    assert_int_not_equal(TLS(rig, {pem, NULL, NULL, "api.test"}), ERROR_NONE);
    assert_int_equal(rig->peer->requests, 0);
    assert_int_equal(TLS(rig, {pem, pem, key, "api.test"}), ERROR_NONE);
}

static enum error_kind probe(struct rig *rig, struct http_connection connection)
{
    static const char *const headers[] = {"Connection: close", NULL};

    return fetch(rig, "https://127.0.0.1", "/ok",
                 (struct http_request){.headers = headers, .connection = connection});
}

static void requests_that_close_resume_a_session_with_equal_credentials(void **state)
{
    struct rig *rig = *state;
    const char *pem = rig->peer->certificate_pem;
    const char *key = rig->peer->key_pem;

    for (int i = 0; i < 4; i++)
        assert_int_equal(probe(rig, (struct http_connection){pem, pem, key, "api.test"}), 0);
    assert_int_equal(rig->peer->connections, 4);
    assert_int_equal(SSL_CTX_sess_hits(rig->peer->tls), 3);
    assert_int_not_equal(probe(rig, (struct http_connection){pem, pem, "", "api.test"}), 0);
    assert_int_not_equal(probe(rig, (struct http_connection){pem, NULL, NULL, "api.test"}), 0);
    assert_int_not_equal(probe(rig, (struct http_connection){pem, pem, key, "other.test"}), 0);
    assert_int_equal(rig->peer->requests, 4);
}

static void a_server_that_turns_a_session_down_is_verified(void **state)
{
    struct rig *rig = *state;
    const char *pem = rig->peer->certificate_pem;
    struct http_connection connection = {pem, pem, rig->peer->key_pem, "api.test"};
    struct peer *impostor = peer_new();
    SSL_CTX *genuine = rig->peer->tls;
    unsigned char restarted[80] = {1};

    assert_int_equal(probe(rig, connection), ERROR_NONE);
    assert_int_equal(SSL_CTX_set_tlsext_ticket_keys(genuine, restarted, sizeof(restarted)), 1);
    assert_int_equal(probe(rig, connection), ERROR_NONE);
    assert_int_equal(SSL_CTX_sess_hits(genuine), 0);

    rig->peer->tls = impostor->tls;
    assert_int_equal(probe(rig, connection), ERROR_UNREACHABLE);
    assert_contains(rig->error.text, "certificate problem");
    rig->peer->tls = genuine;
    peer_free(impostor);
}

static void verification_can_be_skipped(void **state)
{
    struct rig *rig = *state;

    assert_int_equal(
        TLS(rig, {NULL, rig->peer->certificate_pem, rig->peer->key_pem, .insecure = true}),
        ERROR_NONE);
}

static void a_proxy_carries_the_connection(void **state)
{
    struct rig *rig = *state;
    const char *pem = rig->peer->certificate_pem;
    AUTO_FREE char *proxy = xprintf("http://127.0.0.1:%d", rig->peer->port);
    struct http_request request = {
        .connection = {pem, pem, rig->peer->key_pem, .proxy_url = proxy}};

    assert_int_equal(fetch(rig, "https://api.test", "/ok", request), ERROR_NONE);
    assert_string_equal(buf_text(&rig->body), "abc");
    assert_int_equal(rig->peer->tunnels, 1);
}

static enum error_kind run(struct rig *rig, const char *program, const char *script,
                           int64_t timeout_ms)
{
    struct process_request request = {(const char *[]){program, "-c", script, NULL},
                                      (const char *[]){"HOME=elsewhere", NULL}, timeout_ms, 100};

    return await(rig, platform_spawn(loop_platform(rig->loop), &request, on_output, rig));
}

static void subprocesses_report_their_output_or_their_failure(void **state)
{
    struct rig *rig = *state;

    assert_int_equal(run(rig, "sh", "cat; echo $HOME", MINUTE_MS), ERROR_NONE);
    assert_string_equal(buf_text(&rig->body), "elsewhere\n");
    assert_int_equal(run(rig, "/nonexistent", "", MINUTE_MS), ERROR_NOT_FOUND);
    run(rig, "sh", "exit 3", MINUTE_MS);
    assert_contains(rig->error.text, "status 3");
    run(rig, "sh", "printf %200s x", MINUTE_MS);
    assert_contains(rig->error.text, "over 100 bytes");
    run(rig, "sh", "exec sleep 60", 20);
    assert_contains(rig->error.text, "timed out");
}

static void work(void *context)
{
    ((struct rig *)context)->status = 7;
}

static void raise_signal(void *context)
{
    operation_clear(&((struct rig *)context)->operation);
    raise(SIGUSR1);
}

static void stop(void *context)
{
    loop_stop(context);
}

static void workers_and_signals_report_on_the_loop(void **state)
{
    struct rig *rig = *state;

    loop_on_signal(rig->loop, SIGUSR1, stop, rig->loop);
    await(rig, platform_work(loop_platform(rig->loop), work, raise_signal, rig));
    assert_int_equal(rig->status, 7);
}

static void echo_query(void *context, const struct server_request *request,
                       struct server_response *response)
{
    buf_add_text(&response->body, request->query);
}

static void the_server_routes_and_a_busy_port_is_an_error(void **state)
{
    struct rig *rig = *state;
    struct server_options options = {"127.0.0.1", rig->peer->port};

    assert_null(server_new(rig->loop, &options, &rig->error));
    assert_contains(rig->error.text, "cannot listen on 127.0.0.1:");
    options.port = 0;

    struct server *server = server_new(rig->loop, &options, &rig->error);

    rig->peer->port = server_port(server);
    server_route(server, "/echo", echo_query, NULL);
    assert_int_equal(PLAIN(rig, "/echo?a=1", 0), ERROR_NONE);
    assert_string_equal(buf_text(&rig->body), "a=1");
    assert_int_equal(PLAIN(rig, "/other", 0), ERROR_NONE);
    assert_int_equal(rig->status, 404);
    server_free(server);
}

struct pieces {
    struct rig *rig;
    int64_t left;
    int open;
    bool awaited; /* the test waits for the stream's end, not for a reply */
};

static bool next_piece(void *context, struct buf *out)
{
    struct pieces *pieces = context;

    if (pieces->left-- == 0)
        return false;
    buf_add_spaces(out, 1000);
    return true;
}

static void end_pieces(void *context)
{
    struct pieces *pieces = context;

    pieces->open--;
    if (pieces->awaited)
        loop_stop(pieces->rig->loop);
}

static void serve_pieces(void *context, const struct server_request *request,
                         struct server_response *response)
{
    ((struct pieces *)context)->open++;
    buf_add_text(&response->body, "start");
    response->rest = (struct server_stream){next_piece, end_pieces, context};
}

static void stop_at_data(void *context, const char *bytes, size_t length)
{
    loop_stop(((struct rig *)context)->loop);
}

static void a_streamed_body_is_freed_however_it_ends(void **state)
{
    struct rig *rig = *state;
    struct server *server =
        server_new(rig->loop, &(struct server_options){"127.0.0.1"}, &rig->error);
    struct pieces pieces = {rig, 50};

    rig->peer->port = server_port(server);
    server_route(server, "/", serve_pieces, &pieces);
    assert_int_equal(PLAIN(rig, "/", 0), ERROR_NONE);
    assert_int_equal(rig->body.length, 50005);
    assert_int_equal(pieces.open, 0);

    /* The client leaves an endless one. */
    rig->handler.data = stop_at_data;
    PLAIN(rig, "/", 0);
    assert_int_equal(pieces.open, 1);
    operation_clear(&rig->operation);
    pieces.awaited = true;
    while (pieces.open)
        loop_run(rig->loop);

    /* The server leaves. */
    pieces.awaited = false;
    PLAIN(rig, "/", 0);
    assert_int_equal(pieces.open, 1);
    server_free(server);
    assert_int_equal(pieces.open, 0);
    operation_clear(&rig->operation);
}

#define RIGGED_TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED_TEST(responses_stream_over_one_connection_without_redirects),
        RIGGED_TEST(a_long_stream_comes_whole_in_small_pieces),
        RIGGED_TEST(cut_stalled_and_oversized_responses_are_unknown),
        RIGGED_TEST(a_write_dropped_on_a_reused_connection_is_not_sent_again),
        RIGGED_TEST(refused_requests_never_leave),
        RIGGED_TEST(tls_checks_the_authority_and_the_name),
        RIGGED_TEST(requests_that_close_resume_a_session_with_equal_credentials),
        RIGGED_TEST(a_server_that_turns_a_session_down_is_verified),
        RIGGED_TEST(verification_can_be_skipped),
        RIGGED_TEST(a_proxy_carries_the_connection),
        RIGGED_TEST(subprocesses_report_their_output_or_their_failure),
        RIGGED_TEST(workers_and_signals_report_on_the_loop),
        RIGGED_TEST(the_server_routes_and_a_busy_port_is_an_error),
        RIGGED_TEST(a_streamed_body_is_freed_however_it_ends),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
