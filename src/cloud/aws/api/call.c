/* A call's life: wait for the region and credentials, send, then try again, turn the page or
 * answer. Retries follow the SDKs' standard mode. */
#include <curl/curl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/version.h"
#include "cloud/aws/api/credentials.h"
#include "cloud/aws/api/meters.h"
#include "cloud/aws/api/protocol.h"
#include "cloud/aws/api/refusal.h"
#include "net/pace.h"

#define DEFAULT_TIMEOUT_MS MINUTE_MS
#define FIRST_WAIT_MS 100
#define FIRST_THROTTLED_WAIT_MS SECOND_MS
#define LONGEST_WAIT_MS (20 * SECOND_MS)
#define TOLERATED_SKEW_MS (4 * MINUTE_MS)
#define REPLY_LIMIT ((size_t)32 << 20)
#define PAGE_LIMIT 5000
#define RETRY_COST 5

struct call {
    struct operation operation;
    struct aws_client *client;
    struct aws_credentials *credentials;
    struct arena arena;
    struct aws_request request;
    struct json *parameters; /* the request's, with the page token */
    aws_reply_fn *done;
    void *context;

    struct aws_waiter waiter; /* its timer starts every attempt */
    struct error failure;     /* why no further attempt will leave */
    struct operation *http;
    const char *endpoint;
    struct aws_keys keys; /* that signed the last attempt */
    VEC(const char *) page_tokens;
    bool uncertain; /* an attempt to write may have taken effect */

    /* For this page. */
    struct backoff backoff;
    bool signed_again;
    uint32_t attempts;     /* that have ended */
    int status;            /* of the latest */
    int64_t first_sent_ms; /* monotonic, as is the next */
    int64_t sent_ms;
};

static void call_free(struct operation *operation)
{
    struct call *call = CONTAINER_OF(operation, struct call, operation);

    list_remove(&call->waiter.link);
    timer_stop(&call->waiter.timer);
    operation_free(call->http);
    json_free(call->parameters);
    arena_done(&call->arena);
    free(call);
}

static void count_page(struct call *call)
{
    const struct aws_client *client = call->client;

    if (call->attempts)
        aws_count_request(client->options.metrics, &call->request, call->status,
                          platform_monotonic_ms(client->platform) - call->first_sent_ms,
                          call->attempts - 1);
    call->attempts = 0;
}

static void count_attempt(struct call *call, int status)
{
    const struct aws_client *client = call->client;

    call->status = status;
    if (!call->attempts++)
        call->first_sent_ms = call->sent_ms;
    aws_count_attempt(client->options.metrics, &call->request, status,
                      platform_monotonic_ms(client->platform) - call->sent_ms);
}

static void fail(struct call *call, const struct error *err, const char *code)
{
    struct aws_reply reply = {.error = *err, .code = code, .last = true};

    error_wrap(&reply.error, "%s:%s%s", AWS_SERVICES[call->request.service].name,
               call->request.action, err->kind == ERROR_DENIED ? " is denied" : "");
    if (call->uncertain)
        reply.error.kind = ERROR_UNKNOWN;
    count_page(call);
    call->done(call->context, &reply);
}

/* The name decides, so that a call whose author forgot `writes` cannot slip through. STS only hands
 * out credentials. */
static bool only_reads(const struct aws_request *request)
{
    return !request->writes &&
           (request->service == AWS_STS || text_starts_with(request->action, "Describe") ||
            text_starts_with(request->action, "Get") || text_starts_with(request->action, "List"));
}

static bool passes_gate(void *context)
{
    const struct call *call = context;
    const struct aws_client_options *options = &call->client->options;

    return only_reads(&call->request) || !options->may_write ||
           options->may_write(options->context);
}

static void fail_at_gate(struct call *call)
{
    struct error error;

    error_set(&error, ERROR_READ_ONLY, "not sent: this process is read-only or not the leader");
    fail(call, &error, "");
}

static void correct_clock(struct aws_client *client, const struct http_response *response)
{
    SCOPED_BUF(date);

    if (!http_response_header(response, "Date", &date))
        return;

    int64_t aws_ms = curl_getdate(buf_text(&date), NULL) * SECOND_MS;

    if (aws_ms <= 0 || llabs(aws_ms - aws_client_now_ms(client)) < TOLERATED_SKEW_MS)
        return;
    client->clock_skew_ms = aws_ms - platform_now_ms(client->platform);
    log_warn(&client->log, "signing by AWS's clock", "ahead",
             duration_format(client->clock_skew_ms).text);
}

/* How long to wait before trying again, or NEVER_MS. The quota stops retries in an outage. */
static int64_t retry_delay_ms(struct call *call, enum error_kind kind, int64_t asked_ms)
{
    struct aws_client *client = call->client;
    bool transient = kind == ERROR_THROTTLED || kind == ERROR_UNREACHABLE ||
                     (kind == ERROR_UNKNOWN && !call->request.once);

    if (!transient || call->backoff.failures + 1 >= client->settings.max_attempts ||
        client->retry_quota < RETRY_COST)
        return NEVER_MS;
    client->retry_quota -= RETRY_COST;
    call->backoff.first_ms = kind == ERROR_THROTTLED ? FIRST_THROTTLED_WAIT_MS : FIRST_WAIT_MS;

    int64_t own_ms = backoff_next_ms(&call->backoff, &client->platform->rng);

    return MAX(own_ms, MIN(asked_ms, LONGEST_WAIT_MS));
}

static void retry_or_fail(struct call *call, const struct http_response *response,
                          const struct aws_refusal *refusal)
{
    int64_t delay_ms = retry_delay_ms(call, refusal->error.kind, http_retry_after_ms(response));

    call->uncertain |= refusal->error.kind == ERROR_UNKNOWN && call->request.writes;
    if (delay_ms == NEVER_MS) {
        fail(call, &refusal->error, refusal->code);
        return;
    }
    log_debug(&call->client->log, "repeating an AWS call", "action", call->request.action, "error",
              refusal->error.text);
    timer_after(&call->waiter.timer, delay_ms);
}

static void on_refusal(struct call *call, const struct http_response *response)
{
    const char *secrets[] = {call->keys.secret, call->keys.token,
                             json_string(json_get(call->parameters, "WebIdentityToken"))};
    struct aws_refusal refusal;

    aws_refusal_read(response, secrets, LENGTH(secrets), &refusal);
    if (refusal.blames_signer && call->credentials) {
        if (!call->signed_again) {
            call->signed_again = true;
            correct_clock(call->client, response);
            aws_credentials_reject(call->credentials, &call->keys);
            timer_after(&call->waiter.timer, 0);
            return;
        }
        error_wrap(&refusal.error, "AWS refuses the credentials from %s",
                   aws_credentials_name(call->credentials));
    }
    retry_or_fail(call, response, &refusal);
}

/* A list that cannot be finished is an error: half of one would look like deletions. */
static bool turn_page(struct call *call, const char *token, struct error *err)
{
    if (call->page_tokens.count + 1 == PAGE_LIMIT)
        return error_set(err, ERROR_FAILED, "there are more than %d pages", PAGE_LIMIT);
    VEC_EACH(seen, &call->page_tokens)
        if (text_equal(*seen, token))
            return error_set(err, ERROR_FAILED, "a page token came twice");
    vec_push_in(&call->arena, &call->page_tokens, arena_strdup(&call->arena, token));
    json_set_string(call->parameters, AWS_SERVICES[call->request.service].token_request, token);
    call->backoff.failures = 0;
    call->signed_again = false;
    timer_after(&call->waiter.timer, 0);
    return true;
}

static void on_success(struct call *call, const struct http_response *response)
{
    struct aws_client *client = call->client;
    struct aws_refusal refusal = {0};
    AUTO_JSON struct json *body = aws_decode(&call->request, &response->body, &refusal.error);
    const char *token = call->request.paged ? aws_page_token(call->request.service, body) : NULL;
    int refund = call->backoff.failures ? RETRY_COST : 1;

    if (!body) {
        retry_or_fail(call, response, &refusal);
        return;
    }
    count_page(call);
    client->retry_quota = MIN(client->retry_quota + refund, AWS_RETRY_QUOTA);
    if (token && !turn_page(call, token, &refusal.error))
        fail(call, &refusal.error, "");
    else
        call->done(call->context, &(struct aws_reply){.code = "", .body = body, .last = !token});
}

static void on_response(void *context, const struct http_response *response,
                        const struct error *err)
{
    struct call *call = context;

    operation_clear(&call->http);
    if (err && err->kind == ERROR_READ_ONLY) {
        fail_at_gate(call);
        return;
    }
    count_attempt(call, response->status);
    if (err) {
        struct aws_refusal refusal = {.error = *err};

        error_wrap(&refusal.error, "%s", call->endpoint);
        retry_or_fail(call, response, &refusal);
    } else if (http_is_success(response->status)) {
        on_success(call, response);
    } else {
        on_refusal(call, response);
    }
}

static void send_request(struct call *call, const char *region, const struct aws_keys *keys)
{
    struct aws_client *client = call->client;
    enum aws_service service = call->request.service;
    SCOPED_ARENA(arena);

    if (!call->endpoint)
        call->endpoint = aws_service_url(&call->arena, service, region, client->settings.variant);

    struct aws_message message = aws_encode(&arena, &call->request, call->endpoint);

    if (keys) {
        call->keys = aws_keys_copy(&call->arena, keys);
        aws_sign(&arena, &message, keys, AWS_SERVICES[service].name,
                 aws_service_region(service, region), aws_client_now_ms(client));
    }
    vec_push_in(&arena, &message.headers,
                arena_printf(&arena, "User-Agent: tenon/%s", tenon_version()));
    vec_push_in(&arena, &message.headers, NULL);

    struct http_request request = {
        .method = message.method,
        .url = message.url,
        .headers = message.headers.items,
        .body = message.body,
        .body_length = message.body ? strlen(message.body) : 0,
        .connection = {.ca_pem = client->settings.ca_pem},
        .timeout_ms = call->request.timeout_ms ? call->request.timeout_ms : DEFAULT_TIMEOUT_MS,
        .body_limit = REPLY_LIMIT,
    };
    struct http_handler handler = {.may_send = passes_gate, .done = on_response};

    call->sent_ms = platform_monotonic_ms(client->platform);
    call->http = platform_http(client->platform, &request, &handler, call);
}

static void attempt(void *context)
{
    struct call *call = context;

    if (call->failure.kind != ERROR_NONE) {
        fail(call, &call->failure, "");
        return;
    }
    if (!passes_gate(call)) {
        fail_at_gate(call);
        return;
    }

    const char *region = aws_client_await_region(call->client, &call->waiter);
    const struct aws_keys *keys = NULL;

    if (region && call->credentials)
        keys = aws_credentials_await(call->credentials, &call->waiter);
    if (region && (keys || !call->credentials))
        send_request(call, region, keys);
}

struct operation *aws_call_as(struct aws_client *client, struct aws_credentials *credentials,
                              const struct aws_request *request, aws_reply_fn *done, void *context)
{
    struct call *call = NEW(struct call);

    *call = (struct call){
        .operation = {call_free},
        .client = client,
        .credentials = credentials,
        .request = *request,
        .parameters = request->parameters ? json_copy(request->parameters) : json_new_object(),
        .done = done,
        .context = context,
        .waiter = {.failure = &call->failure},
        .endpoint = client->settings.endpoints[request->service],
        .backoff = {.limit_ms = LONGEST_WAIT_MS},
    };
    call->request.action = arena_strdup(&call->arena, request->action);
    call->request.path = arena_strdup_or_null(&call->arena, request->path);
    call->request.parameters = call->parameters;
    timer_init(&call->waiter.timer, client->platform, attempt, call);
    timer_after(&call->waiter.timer, 0);
    return &call->operation;
}
