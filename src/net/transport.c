/* A call travels as a curl transfer or as a session's stream. Their callbacks only gather what
 * arrives. The handler hears of it from a timer, where it is free to start and cancel calls. */
#include "net/transport.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "net/dial.h"
#include "net/encoding.h"
#include "net/session.h"

#define HEADER_LIMIT ((size_t)256 << 10)

/* Left to itself, curl reads megabytes of each list in a turn. */
#define STREAMED_PER_TURN ((size_t)192 << 10)

struct call {
    struct operation operation;
    struct transfer transfer;
    struct stream stream;
    struct http_handler handler;
    void *context;
    struct curl_slist *headers;
    struct curl_slist *connect_to;
    struct resumption *resumption;
    size_t body_limit;
    int64_t idle_timeout_ms;
    bool repeatable;

    struct http_response response;
    struct buf streamed; /* not yet handed over */
    bool streaming;
    bool has_news; /* for handler.data */
    bool paused;   /* until the handler has had `streamed` */
    bool sent;
    bool finished;
    struct timer report, deadline, idle;
    struct error error;
    char curl_error[CURL_ERROR_SIZE];
};

static void call_free(struct operation *operation)
{
    struct call *call = CONTAINER_OF(operation, struct call, operation);

    stream_cancel(&call->stream, false);
    transfer_cancel(&call->transfer, false);
    curl_easy_cleanup(call->transfer.easy);
    resumption_free(call->resumption);
    curl_slist_free_all(call->headers);
    curl_slist_free_all(call->connect_to);
    timer_stop(&call->report);
    timer_stop(&call->deadline);
    timer_stop(&call->idle);
    http_response_done(&call->response);
    buf_done(&call->streamed);
    free(call);
}

static void resume(struct call *call)
{
    call->paused = false;
    curl_easy_pause(call->transfer.easy, CURLPAUSE_CONT);
}

/* One callback a turn, from memory of its own, since the handler may free the call. */
static void report(void *context)
{
    struct call *call = context;

    if (call->has_news) {
        CLEANUP(buf_done) struct buf bytes = call->streamed;

        call->streamed = (struct buf){0};
        call->has_news = false;
        if (call->finished)
            timer_after(&call->report, 0);
        else if (call->paused)
            resume(call);
        call->handler.data(call->context, buf_text(&bytes), bytes.length);
        return;
    }

    CLEANUP(http_response_done) struct http_response response = call->response;
    struct error error = call->error;

    call->response = (struct http_response){0};
    call->handler.done(call->context, &response, error.kind == ERROR_NONE ? NULL : &error);
}

/* The first reason stands. */
static void note_failure(struct call *call, const char *why)
{
    if (call->error.kind == ERROR_NONE)
        error_set(&call->error, call->sent ? ERROR_UNKNOWN : ERROR_UNREACHABLE, "%s", why);
}

static void finish(struct call *call)
{
    call->finished = true;
    timer_stop(&call->deadline);
    timer_stop(&call->idle);
    timer_after(&call->report, 0);
}

static void on_finished(struct transfer *transfer, CURLcode result)
{
    struct call *call = CONTAINER_OF(transfer, struct call, transfer);

    if (result != CURLE_OK)
        note_failure(call, *call->curl_error ? call->curl_error : curl_easy_strerror(result));
    finish(call);
}

static void on_timeout(void *context)
{
    struct call *call = context;

    stream_cancel(&call->stream, true);
    transfer_cancel(&call->transfer, true);
    note_failure(call, "timed out");
    finish(call);
}

static void note_progress(struct call *call)
{
    if (call->idle_timeout_ms)
        timer_after(&call->idle, call->idle_timeout_ms);
}

static void announce_data(struct call *call)
{
    call->has_news = true;
    if (!timer_is_set(&call->report))
        timer_after(&call->report, 0);
}

static bool may_leave(struct call *call)
{
    if (call->handler.may_send && !call->handler.may_send(call->context))
        return error_set(&call->error, ERROR_READ_ONLY, "not sent");
    call->sent = true;
    return true;
}

/* Curl repeats a request by itself when a reused connection dies before answering. */
static int before_sending(void *context, char *remote, char *local, int remote_port,
                          int local_port) // NOLINT(readability-non-const-parameter)
{
    struct call *call = context;

    (void)remote, (void)local, (void)remote_port, (void)local_port;
    if (call->sent && !call->repeatable) {
        note_failure(call, "the connection closed before a reply came");
        return CURL_PREREQFUNC_ABORT;
    }
    return may_leave(call) ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

static void end_headers(struct call *call)
{
    long status = 0;

    curl_easy_getinfo(call->transfer.easy, CURLINFO_RESPONSE_CODE, &status);
    call->response.status = (int)status;
    call->streaming = call->handler.data && http_is_success(call->response.status);
    if (call->streaming)
        announce_data(call);
}

static bool has_room_for_header(struct call *call, size_t length)
{
    if (call->response.headers.length + length <= HEADER_LIMIT)
        return true;
    note_failure(call, "the response's headers are too large");
    return false;
}

static size_t on_header(char *line, size_t size, size_t count, void *context)
{
    struct call *call = context;
    struct buf *headers = &call->response.headers;
    size_t length = size * count;

    note_progress(call);
    while (length > 0 && strchr("\r\n \t", line[length - 1]))
        length--;
    if (!has_room_for_header(call, length))
        return 0;
    if (length == 0) {
        end_headers(call);
    } else if (length > 5 && memcmp(line, "HTTP/", 5) == 0) {
        buf_truncate(headers, 0); /* those of a 1xx response */
    } else {
        buf_add(headers, line, length);
        buf_add_char(headers, '\n');
    }
    return size * count;
}

static bool take_body(struct call *call, const char *bytes, size_t length)
{
    note_progress(call);
    if (call->streaming) {
        buf_add(&call->streamed, bytes, length);
        announce_data(call);
    } else if (call->response.body.length + length > call->body_limit) {
        note_failure(call, "the response is too large");
        return false;
    } else {
        buf_add(&call->response.body, bytes, length);
    }
    return true;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *context)
{
    struct call *call = context;

    if (call->streamed.length >= STREAMED_PER_TURN) {
        call->paused = true;
        return CURL_WRITEFUNC_PAUSE;
    }
    return take_body(call, bytes, size * count) ? size * count : 0;
}

static bool on_stream_leaving(struct stream *stream)
{
    return may_leave(CONTAINER_OF(stream, struct call, stream));
}

static bool on_stream_header(struct stream *stream, const char *name, const char *value)
{
    struct call *call = CONTAINER_OF(stream, struct call, stream);
    struct buf *headers = &call->response.headers;

    note_progress(call);
    if (text_equal(name, ":status")) {
        call->response.status = (int)strtol(value, NULL, 10);
        buf_truncate(headers, 0); /* those of a 1xx response */
        return true;
    }
    if (!has_room_for_header(call, strlen(name) + strlen(value)))
        return false;
    buf_add_text(headers, name);
    buf_add_text(headers, ": ");
    buf_add_text(headers, value);
    buf_add_char(headers, '\n');
    return true;
}

static bool on_stream_body(struct stream *stream, const char *bytes, size_t length)
{
    return take_body(CONTAINER_OF(stream, struct call, stream), bytes, length);
}

static void on_stream_finished(struct stream *stream, const char *failure)
{
    struct call *call = CONTAINER_OF(stream, struct call, stream);

    if (failure)
        note_failure(call, failure);
    finish(call);
}

static void append(struct curl_slist **list, const char *text)
{
    *list = curl_slist_append(*list, text);
    if (!*list)
        abort();
}

static bool check_headers(const struct http_request *request, struct error *err)
{
    for (const char *const *header = request->headers; header && *header; header++)
        if (strpbrk(*header, "\r\n"))
            return error_set(err, ERROR_UNREACHABLE, "the header %.*s has a line break",
                             (int)strcspn(*header, ":\r\n"), *header);
    return true;
}

static void set_message(struct call *call, const struct http_request *request)
{
    CURL *easy = call->transfer.easy;

    if (request->connection.server_name) { /* which has taken the host's place in the URL */
        SCOPED_BUF(header);

        buf_add_text(&header, "Host: ");
        url_authority(&header, request->url);
        append(&call->headers, buf_text(&header));
    }
    for (const char *const *header = request->headers; header && *header; header++)
        append(&call->headers, *header);
    append(&call->headers, "Expect:");
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(easy, CURLOPT_NOBODY, (long)text_equal(request->method, "HEAD"));
    if (request->body) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_length);
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, request->body);
    }
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
}

static bool set_behaviour(struct call *call, const struct http_request *request, struct error *err)
{
    CURL *easy = call->transfer.easy;

    /* Curl 7.88 now and then leaves one of several long HTTP/2 responses unread until another
     * ends. So each gets a connection to itself. */
    if (call->handler.data)
        curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    else
        curl_easy_setopt(easy, CURLOPT_PIPEWAIT, (long)text_starts_with(request->url, "https:"));
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, call->curl_error);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, call);
    return curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, before_sending) == CURLE_OK ||
           error_set(err, ERROR_UNREACHABLE, "libcurl is too old");
}

static bool start_transfer(struct pools *pools, struct call *call,
                           const struct http_request *request)
{
    call->transfer = (struct transfer){.easy = curl_easy_init(), .finished = on_finished};
    if (!call->transfer.easy)
        abort();
    set_message(call, request);
    if (!set_behaviour(call, request, &call->error) ||
        !dial_prepare(call->transfer.easy, request, &call->connect_to, &call->error))
        return false;
    if (pool_is_private(request))
        call->resumption = resumption_new(&pools->tickets, call->transfer.easy, request);
    transfer_start(pools, &call->transfer, request);
    return true;
}

static bool start_stream(struct pools *pools, struct call *call, const struct http_request *request)
{
    static const struct stream_handler HANDLER = {on_stream_leaving, on_stream_header,
                                                  on_stream_body, on_stream_finished};

    return request->frequent && !call->handler.data &&
           stream_start(pools, &call->stream, request, &HANDLER);
}

struct operation *transport_start(struct pools *pools, const struct http_request *request,
                                  const struct http_handler *handler, void *context)
{
    struct call *call = NEW(struct call);

    *call = (struct call){
        .operation = {call_free},
        .handler = *handler,
        .context = context,
        .body_limit = request->body_limit ? request->body_limit : HTTP_DEFAULT_BODY_LIMIT,
        .idle_timeout_ms = request->idle_timeout_ms,
        .repeatable = text_equal(request->method, "GET") || text_equal(request->method, "HEAD"),
    };
    timer_init(&call->report, pools->platform, report, call);
    timer_init(&call->deadline, pools->platform, on_timeout, call);
    timer_init(&call->idle, pools->platform, on_timeout, call);
    if (request->timeout_ms)
        timer_after(&call->deadline, request->timeout_ms);
    note_progress(call);
    if (!check_headers(request, &call->error) ||
        !(start_stream(pools, call, request) || start_transfer(pools, call, request)))
        finish(call);
    return &call->operation;
}
