/* What clients can hold of the server, tried with plain sockets on loopback. */
#include <arpa/inet.h>
#include <errno.h>
#include <event2/event.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/time.h"
#include "net/server.h"
#include "net/visitors.h"
#include "support/test.h"

#define ENDLESS "GET /endless HTTP/1.1\r\nHost: a\r\n\r\n"

struct rig {
    struct loop *loop;
    struct server *server;
    int streams;
    VEC(int) sockets;
};

static bool more_spaces(void *context, struct buf *out)
{
    buf_add_spaces(out, 64 << 10);
    return true;
}

static void end_stream(void *rig)
{
    ((struct rig *)rig)->streams--;
}

static void serve_endless(void *rig, const struct server_request *request,
                          struct server_response *response)
{
    ((struct rig *)rig)->streams++;
    response->rest = (struct server_stream){more_spaces, end_stream, rig};
}

static struct rig *rig_new(void **state, int64_t patience_ms)
{
    struct rig *rig = *state = NEW(struct rig);
    struct error err;

    rig->loop = loop_new(&err);
    rig->server = server_new(
        rig->loop, &(struct server_options){"127.0.0.1", .patience_ms = patience_ms}, &err);
    server_route(rig->server, "/endless", serve_endless, rig);
    return rig;
}

static int teardown(void **state)
{
    struct rig *rig = *state;

    server_free(rig->server);
    loop_free(rig->loop);
    VEC_EACH(socket, &rig->sockets)
        close(*socket);
    vec_done(&rig->sockets);
    free(rig);
    return 0;
}

static void turn(const struct rig *rig)
{
    event_base_loop(loop_event_base(rig->loop), EVLOOP_NONBLOCK);
}

static int visit(struct rig *rig, const char *text)
{
    struct sockaddr_in address = {
        AF_INET, htons((uint16_t)server_port(rig->server)), {htonl(INADDR_LOOPBACK)}};
    int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    vec_push(&rig->sockets, client);
    assert_int_equal(connect(client, (struct sockaddr *)&address, sizeof(address)), 0);
    assert_int_equal(send(client, text, strlen(text), 0), strlen(text));
    turn(rig);
    return client;
}

static void expect_status(const struct rig *rig, int client, const char *status)
{
    char start[sizeof("HTTP/1.1 200")] = "";

    while (recv(client, start, sizeof(start) - 1, MSG_DONTWAIT) < 0 && errno == EAGAIN)
        turn(rig);
    assert_string_equal(start + strlen("HTTP/1.1 "), status);
}

static bool is_open(int client)
{
    char byte = 0;

    return recv(client, &byte, 1, MSG_DONTWAIT) < 0 && errno == EAGAIN;
}

static void a_newcomer_displaces_the_silent_but_no_answer(void **state)
{
    struct rig *rig = rig_new(state, HOUR_MS);

    expect_status(rig, visit(rig, ENDLESS), "200");

    int first = visit(rig, "");
    int second = visit(rig, "GET /");

    for (int i = 3; i < MOST_VISITORS; i++)
        visit(rig, "");
    expect_status(rig, visit(rig, "GET / HTTP/1.1\r\nHost: a\r\n\r\n"), "404");
    while (is_open(first))
        turn(rig);
    assert_true(is_open(second));
    assert_int_equal(rig->streams, 1);
}

static void a_trickle_does_not_extend_the_deadline(void **state)
{
    struct rig *rig = rig_new(state, 50);
    int client = visit(rig, "GET /");
    int sent = 0;

    for (; is_open(client); sent++) {
        send(client, "a", 1, 0);
        usleep(5000);
        turn(rig);
    }
    assert_in_range(sent, 0, 1000); /* far from the limit on a request's size */
}

static void an_answer_that_is_not_taken_is_given_up(void **state)
{
    struct rig *rig = rig_new(state, SECOND_MS);
    int client = visit(rig, ENDLESS);
    char bytes[4096];

    expect_status(rig, client, "200");
    for (int i = 0; rig->streams && i < 2000; i++) {
        recv(client, bytes, sizeof(bytes), MSG_DONTWAIT);
        usleep(5000);
        turn(rig);
    }
    assert_int_equal(rig->streams, 0);
}

static void input_is_left_unread_during_an_answer(void **state)
{
    static const char filler[64 << 10];
    const size_t beyond_socket_buffers = (size_t)256 << 20;
    struct rig *rig = rig_new(state, HOUR_MS);
    int client = visit(rig, ENDLESS);
    size_t taken = 0;

    expect_status(rig, client, "200");
    for (int refusals = 0; refusals < 100 && taken < beyond_socket_buffers; turn(rig)) {
        ssize_t sent = send(client, filler, sizeof(filler), MSG_DONTWAIT);

        refusals = sent < 0 ? refusals + 1 : 0;
        taken += (size_t)MAX(sent, 0);
    }
    assert_true(taken < beyond_socket_buffers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_newcomer_displaces_the_silent_but_no_answer, teardown),
        cmocka_unit_test_teardown(a_trickle_does_not_extend_the_deadline, teardown),
        cmocka_unit_test_teardown(an_answer_that_is_not_taken_is_given_up, teardown),
        cmocka_unit_test_teardown(input_is_left_unread_during_an_answer, teardown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
