#include "cloud/aws/api/metadata.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "net/encoding.h"
#include "net/pace.h"

#define INSTANCE_TIMEOUT_MS (2 * SECOND_MS)
#define AGENT_TIMEOUT_MS (10 * SECOND_MS) /* an agent may have to ask AWS first */
#define BODY_LIMIT ((size_t)64 << 10)
#define RETRIES 2

enum step {
    STEP_TOKEN,
    STEP_LIST,
    STEP_VALUE,
};

struct reading {
    struct operation operation;
    struct platform *platform;
    struct arena arena;
    aws_metadata_fn *done;
    void *context;

    enum step step;
    const char *url; /* of the list or the value */
    const char *headers[2];
    struct http_request request;
    struct operation *http;
    struct timer timer;
    struct backoff backoff;
};

static void reading_free(struct operation *operation)
{
    struct reading *reading = CONTAINER_OF(operation, struct reading, operation);

    timer_stop(&reading->timer);
    operation_free(reading->http);
    arena_done(&reading->arena);
    free(reading);
}

static void advance(struct reading *reading, const char *text)
{
    const char *line = arena_strndup(&reading->arena, text, strcspn(text, "\r\n"));

    if (reading->step == STEP_TOKEN) {
        reading->headers[0] = arena_printf(&reading->arena, "X-aws-ec2-metadata-token: %s", line);
        reading->step = text_ends_with(reading->url, "/") ? STEP_LIST : STEP_VALUE;
    } else {
        reading->url = arena_printf(&reading->arena, "%s%s", reading->url, line);
        reading->step = STEP_VALUE;
    }
    reading->request.method = "GET";
    reading->request.body = NULL;
    reading->request.url = reading->url;
    timer_after(&reading->timer, 0);
}

static void fail(struct reading *reading, int status, const struct error *cause)
{
    struct error error;
    SCOPED_BUF(host);

    url_authority(&host, reading->request.url);
    if (cause)
        error_set(&error, ERROR_FAILED, "%s: %s", buf_text(&host), cause->text);
    else if (reading->step == STEP_LIST && status == 404)
        error_set(&error, ERROR_FAILED, "the instance has no role");
    else
        error_set(&error, ERROR_FAILED, "%s: HTTP %d", buf_text(&host), status);
    if (reading->step == STEP_TOKEN && cause && cause->kind == ERROR_UNKNOWN)
        error_set(&error, ERROR_FAILED, "%s (from a pod, IMDSv2 needs a hop limit of 2)",
                  error.text);
    reading->done(reading->context, NULL, &error);
}

static void on_response(void *context, const struct http_response *response,
                        const struct error *err)
{
    struct reading *reading = context;
    bool transient = err || response->status >= 500 || response->status == 429;

    operation_clear(&reading->http);
    if (transient && reading->backoff.failures < RETRIES)
        timer_after(&reading->timer, backoff_next_ms(&reading->backoff, &reading->platform->rng));
    else if (err || !http_is_success(response->status))
        fail(reading, response->status, err);
    else if (reading->step == STEP_VALUE)
        reading->done(reading->context, buf_text(&response->body), NULL);
    else
        advance(reading, buf_text(&response->body));
}

static void send_request(void *context)
{
    struct reading *reading = context;

    reading->http = platform_http(reading->platform, &reading->request,
                                  &(struct http_handler){.done = on_response}, reading);
}

static struct reading *reading_new(struct platform *platform, aws_metadata_fn *done, void *context)
{
    struct reading *reading = NEW(struct reading);

    *reading = (struct reading){
        .operation = {reading_free},
        .platform = platform,
        .done = done,
        .context = context,
        .request = {.headers = reading->headers,
                    .connection = {.proxy_url = ""},
                    .body_limit = BODY_LIMIT},
        .backoff = {.first_ms = 200, .limit_ms = SECOND_MS},
    };
    timer_init(&reading->timer, platform, send_request, reading);
    timer_after(&reading->timer, 0);
    return reading;
}

struct operation *aws_metadata_read(struct platform *platform, const char *endpoint,
                                    const char *path, aws_metadata_fn *done, void *context)
{
    struct reading *reading = reading_new(platform, done, context);

    reading->step = STEP_TOKEN;
    reading->url = arena_printf(&reading->arena, "%s%s", endpoint, path);
    reading->headers[0] = "X-aws-ec2-metadata-token-ttl-seconds: 300";
    reading->request.method = "PUT";
    reading->request.url = arena_printf(&reading->arena, "%s/latest/api/token", endpoint);
    reading->request.body = "";
    reading->request.timeout_ms = INSTANCE_TIMEOUT_MS;
    return &reading->operation;
}

struct operation *aws_agent_read(struct platform *platform, const char *url,
                                 const char *authorization, const char *ca_pem,
                                 aws_metadata_fn *done, void *context)
{
    struct reading *reading = reading_new(platform, done, context);

    reading->step = STEP_VALUE;
    if (authorization)
        reading->headers[0] = arena_printf(&reading->arena, "Authorization: %s", authorization);
    reading->request.method = "GET";
    reading->request.url = arena_strdup(&reading->arena, url);
    reading->request.timeout_ms = AGENT_TIMEOUT_MS;
    if (text_starts_with(url, "https://"))
        reading->request.connection =
            (struct http_connection){.ca_pem = arena_strdup_or_null(&reading->arena, ca_pem)};
    return &reading->operation;
}
