/* Curl's callbacks only gather what arrives. The handler hears of it from a timer, where it is
 * free to start and cancel calls. */
#include "net/transport.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "net/encoding.h"

#define CONNECT_TIMEOUT_MS 10000L
#define KEEPALIVE_SECONDS 10L
#define UNACKNOWLEDGED_MS 30000 /* after which the kernel gives a connection up */
#define HEADER_LIMIT ((size_t)256 << 10)

struct call {
    struct operation operation;
    struct transfer transfer;
    struct http_handler handler;
    void *context;
    struct curl_slist *headers;
    struct curl_slist *connect_to;
    size_t body_limit;
    int64_t idle_timeout_ms;
    bool repeatable;

    struct http_response response;
    struct buf streamed; /* not yet handed over */
    bool streaming;
    bool has_news; /* for handler.data */
    bool sent;
    bool finished;
    struct timer report, deadline, idle;
    struct error error;
    char curl_error[CURL_ERROR_SIZE];
};

static void call_free(struct operation *operation)
{
    struct call *call = CONTAINER_OF(operation, struct call, operation);

    transfer_cancel(&call->transfer, false);
    curl_easy_cleanup(call->transfer.easy);
    curl_slist_free_all(call->headers);
    curl_slist_free_all(call->connect_to);
    timer_stop(&call->report);
    timer_stop(&call->deadline);
    timer_stop(&call->idle);
    http_response_done(&call->response);
    buf_done(&call->streamed);
    free(call);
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
    if (call->handler.may_send && !call->handler.may_send(call->context)) {
        error_set(&call->error, ERROR_READ_ONLY, "not sent");
        return CURL_PREREQFUNC_ABORT;
    }
    call->sent = true;
    return CURL_PREREQFUNC_OK;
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

static size_t on_header(char *line, size_t size, size_t count, void *context)
{
    struct call *call = context;
    struct buf *headers = &call->response.headers;
    size_t length = size * count;

    note_progress(call);
    while (length > 0 && strchr("\r\n \t", line[length - 1]))
        length--;
    if (headers->length + length > HEADER_LIMIT) {
        note_failure(call, "the response's headers are too large");
        return 0;
    }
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

static size_t on_body(char *bytes, size_t size, size_t count, void *context)
{
    struct call *call = context;
    size_t length = size * count;

    note_progress(call);
    if (call->streaming) {
        buf_add(&call->streamed, bytes, length);
        announce_data(call);
    } else if (call->response.body.length + length > call->body_limit) {
        note_failure(call, "the response is too large");
        return 0;
    } else {
        buf_add(&call->response.body, bytes, length);
    }
    return length;
}

static int tune_socket(void *context, curl_socket_t socket, curlsocktype purpose)
{
    unsigned timeout_ms = UNACKNOWLEDGED_MS;

    (void)context, (void)purpose;
    setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &timeout_ms, sizeof(timeout_ms));
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    return CURL_SOCKOPT_OK;
}

static void append(struct curl_slist **list, const char *text)
{
    *list = curl_slist_append(*list, text);
    if (!*list)
        abort();
}

static bool set_pem(CURL *easy, CURLoption option, const char *pem)
{
    struct curl_blob blob = {(void *)pem, pem ? strlen(pem) : 0, CURL_BLOB_COPY};

    return !pem || curl_easy_setopt(easy, option, &blob) == CURLE_OK;
}

static bool set_trust(CURL *easy, const struct http_connection *connection, struct error *err)
{
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, connection->insecure ? 0L : 1L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, connection->insecure ? 0L : 2L);
    if (connection->ca_pem) { /* or curl would trust the system's authorities as well */
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    if (!set_pem(easy, CURLOPT_CAINFO_BLOB, connection->ca_pem) ||
        !set_pem(easy, CURLOPT_SSLCERT_BLOB, connection->certificate_pem) ||
        !set_pem(easy, CURLOPT_SSLKEY_BLOB, connection->key_pem))
        return error_set(err, ERROR_UNREACHABLE, "libcurl cannot take certificates from memory");
    return true;
}

static bool is_loopback(const char *host)
{
    struct in_addr address;

    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
    return text_equal(host, "localhost") || text_equal(host, "[::1]");
}

/* As in Go, the environment's proxy is not for loopback, and a named one is for everything. */
static void set_proxy(CURL *easy, const char *proxy_url, const char *host)
{
    if (!proxy_url && !is_loopback(host))
        return;
    curl_easy_setopt(easy, CURLOPT_PROXY, proxy_url ? proxy_url : "");
    curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
}

/* Curl verifies the URL's host. So the name goes there, and the connection to the real host. */
static bool set_server_name(struct call *call, CURLU *url, const char *host,
                            const struct http_request *request)
{
    AUTO_FREE char *route = xprintf("::%s:", host);
    SCOPED_BUF(header);

    buf_add_text(&header, "Host: ");
    url_authority(&header, request->url);
    append(&call->headers, buf_text(&header));
    append(&call->connect_to, route);
    curl_easy_setopt(call->transfer.easy, CURLOPT_CONNECT_TO, call->connect_to);
    return curl_url_set(url, CURLUPART_HOST, request->connection.server_name, 0) == CURLUE_OK;
}

static bool set_url(struct call *call, const struct http_request *request, struct error *err)
{
    CURLU *url = curl_url();
    char *host = NULL;
    char *text = NULL;
    bool valid = url &&
                 curl_url_set(url, CURLUPART_URL, request->url, CURLU_PATH_AS_IS) == CURLUE_OK &&
                 curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                 (!request->connection.server_name || set_server_name(call, url, host, request)) &&
                 curl_url_get(url, CURLUPART_URL, &text, 0) == CURLUE_OK;

    if (valid) {
        curl_easy_setopt(call->transfer.easy, CURLOPT_URL, text);
        set_proxy(call->transfer.easy, request->connection.proxy_url, host);
    }
    curl_free(text);
    curl_free(host);
    curl_url_cleanup(url);
    return valid || error_set(err, ERROR_UNREACHABLE, "the URL or the server name is not valid");
}

static bool set_message(struct call *call, const struct http_request *request, struct error *err)
{
    CURL *easy = call->transfer.easy;

    for (const char *const *header = request->headers; header && *header; header++) {
        if (strpbrk(*header, "\r\n"))
            return error_set(err, ERROR_UNREACHABLE, "the header %.*s has a line break",
                             (int)strcspn(*header, ":\r\n"), *header);
        append(&call->headers, *header);
    }
    append(&call->headers, "Expect:");
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(easy, CURLOPT_NOBODY, (long)text_equal(request->method, "HEAD"));
    if (request->body) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_length);
        curl_easy_setopt(easy, CURLOPT_COPYPOSTFIELDS, request->body);
    }
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    return true;
}

static bool set_behaviour(struct call *call, const struct http_request *request, struct error *err)
{
    CURL *easy = call->transfer.easy;

    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PIPEWAIT, (long)text_starts_with(request->url, "https:"));
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPIDLE, KEEPALIVE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPINTVL, KEEPALIVE_SECONDS);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, tune_socket);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, call->curl_error);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, call);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, call);
    return curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, before_sending) == CURLE_OK ||
           error_set(err, ERROR_UNREACHABLE, "libcurl is too old");
}

struct operation *transport_start(struct pools *pools, const struct http_request *request,
                                  const struct http_handler *handler, void *context)
{
    struct call *call = NEW(struct call);

    *call = (struct call){
        .operation = {call_free},
        .transfer = {.easy = curl_easy_init(), .finished = on_finished},
        .handler = *handler,
        .context = context,
        .body_limit = request->body_limit ? request->body_limit : HTTP_DEFAULT_BODY_LIMIT,
        .idle_timeout_ms = request->idle_timeout_ms,
        .repeatable = text_equal(request->method, "GET") || text_equal(request->method, "HEAD"),
    };
    if (!call->transfer.easy)
        abort();
    timer_init(&call->report, pools->platform, report, call);
    timer_init(&call->deadline, pools->platform, on_timeout, call);
    timer_init(&call->idle, pools->platform, on_timeout, call);
    if (request->timeout_ms)
        timer_after(&call->deadline, request->timeout_ms);
    note_progress(call);
    if (set_behaviour(call, request, &call->error) && set_url(call, request, &call->error) &&
        set_trust(call->transfer.easy, &request->connection, &call->error) &&
        set_message(call, request, &call->error))
        transfer_start(pools, &call->transfer, request);
    else
        finish(call);
    return &call->operation;
}
