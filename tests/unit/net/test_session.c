/* Frequent requests, against an HTTP/2 server on loopback. */
#include "base/alloc.h"
#include "base/text.h"
#include "net/loop.h"
#include "net/peer_http2.h"
#include "support/test.h"

struct rig {
    struct loop *loop;
    struct peer *peer;
    struct peer_http2 *server;
    struct http_connection connection;
    struct http_handler handler;
    struct operation *operation;
    int status;
    struct buf body, client;
    struct error error;
};

static void on_done(void *context, const struct http_response *response, const struct error *err)
{
    struct rig *rig = context;

    operation_clear(&rig->operation);
    rig->status = response->status;
    buf_truncate(&rig->body, 0);
    buf_add_text(&rig->body, buf_text(&response->body));
    buf_truncate(&rig->client, 0);
    http_response_header(response, "Client", &rig->client);
    rig->error = err ? *err : (struct error){0};
    loop_stop(rig->loop);
}

static struct operation *start(struct rig *rig, const char *path, struct http_request request)
{
    AUTO_FREE char *url = xprintf("https://127.0.0.1:%d%s", rig->server->port, path);

    request.method = "POST";
    request.url = url;
    request.body = request.body ? request.body : "";
    request.body_length = strlen(request.body);
    request.connection = rig->connection;
    request.frequent = true;
    return platform_http(loop_platform(rig->loop), &request, &rig->handler, rig);
}

static enum error_kind post(struct rig *rig, const char *path, struct http_request request)
{
    rig->operation = start(rig, path, request);
    loop_run(rig->loop);
    return rig->error.kind;
}

#define POST(rig, path, ...) post(rig, path, (struct http_request){__VA_ARGS__})

/* Until a session is ready, curl serves. */
static void expect_new_session(struct rig *rig)
{
    assert_int_equal(POST(rig, "/echo", 0), ERROR_NONE);
    assert_string_equal(buf_text(&rig->client), "curl");
    for (int i = 0; i < 100000 && text_equal(buf_text(&rig->client), "curl"); i++)
        assert_int_equal(POST(rig, "/echo", 0), ERROR_NONE);
    assert_string_equal(buf_text(&rig->client), "session");
    rig->server->requests = 0;
}

static int setup(void **state)
{
    struct rig *rig = *state = NEW(struct rig);
    struct peer *peer = rig->peer = peer_new();

    rig->loop = loop_new(&rig->error);
    rig->server = peer_http2_new(peer);
    rig->connection = (struct http_connection){peer->certificate_pem, peer->certificate_pem,
                                               peer->key_pem, "api.test"};
    rig->handler.done = on_done;
    expect_new_session(rig);
    return 0;
}

static int teardown(void **state)
{
    struct rig *rig = *state;

    loop_free(rig->loop);
    peer_http2_free(rig->server);
    peer_free(rig->peer);
    buf_done(&rig->body);
    buf_done(&rig->client);
    free(rig);
    return 0;
}

static void bodies_larger_than_the_window_go_both_ways(void **state)
{
    struct rig *rig = *state;
    SCOPED_BUF(body);

    for (int i = 0; i < 300000; i++)
        buf_printf(&body, "%d,", i);
    assert_int_equal(POST(rig, "/echo", .body = buf_text(&body)), ERROR_NONE);
    assert_int_equal(rig->status, 201);
    assert_string_equal(buf_text(&rig->client), "session");
    assert_string_equal(buf_text(&rig->body), buf_text(&body));
}

static bool refuse(void *context)
{
    return false;
}

static void refused_and_cancelled_requests_never_leave(void **state)
{
    struct rig *rig = *state;

    operation_free(start(rig, "/echo", (struct http_request){0}));
    rig->handler.may_send = refuse;
    assert_int_equal(POST(rig, "/echo", 0), ERROR_READ_ONLY);
    rig->handler.may_send = NULL;
    assert_int_equal(POST(rig, "/echo", 0), ERROR_NONE);
    assert_string_equal(buf_text(&rig->client), "session");
    assert_int_equal(rig->server->requests, 1);
}

static void cut_and_oversized_responses_are_unknown(void **state)
{
    struct rig *rig = *state;

    assert_int_equal(POST(rig, "/reset", 0), ERROR_UNKNOWN);
    assert_int_equal(POST(rig, "/echo", .body = "abc", .body_limit = 2), ERROR_UNKNOWN);
    assert_contains(rig->error.text, "too large");
    assert_int_equal(POST(rig, "/echo", 0), ERROR_NONE);
    assert_string_equal(buf_text(&rig->client), "session");
}

static void a_dropped_write_is_unknown_and_not_sent_again(void **state)
{
    struct rig *rig = *state;

    assert_int_equal(POST(rig, "/drop", 0), ERROR_UNKNOWN);
    assert_int_equal(rig->server->requests, 1);
    expect_new_session(rig);
}

static void a_session_that_stalls_or_is_sent_away_is_replaced(void **state)
{
    struct rig *rig = *state;

    assert_int_equal(POST(rig, "/stall", .timeout_ms = 200), ERROR_UNKNOWN);
    expect_new_session(rig);
    assert_int_equal(POST(rig, "/away", .body = "last"), ERROR_NONE);
    assert_string_equal(buf_text(&rig->body), "last");
    expect_new_session(rig);
}

static void a_server_of_another_name_gets_nothing(void **state)
{
    struct rig *rig = *state;

    rig->connection.server_name = "other.test";
    for (int i = 0; i < 5; i++)
        assert_int_equal(POST(rig, "/echo", 0), ERROR_UNREACHABLE);
    assert_int_equal(rig->server->requests, 0);
}

#define RIGGED_TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIGGED_TEST(bodies_larger_than_the_window_go_both_ways),
        RIGGED_TEST(refused_and_cancelled_requests_never_leave),
        RIGGED_TEST(cut_and_oversized_responses_are_unknown),
        RIGGED_TEST(a_dropped_write_is_unknown_and_not_sent_again),
        RIGGED_TEST(a_session_that_stalls_or_is_sent_away_is_replaced),
        RIGGED_TEST(a_server_of_another_name_gets_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
