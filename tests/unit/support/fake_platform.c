/* The simulated platform: everything that would take time is a timer. */
#include "support/fake_platform.h"

#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"

/* Something that a server has sent and its client has yet to receive. */
struct step {
    struct step *next;
    int64_t at_ms;
    enum {
        STEP_BEGIN,
        STEP_DATA,
        STEP_END
    } kind;
    int status;
    enum error_kind failure;
    struct buf bytes;
};

/* It lives until the client has freed it and the server has ended it. */
struct fake_call {
    struct operation operation;
    struct fake_exchange exchange;
    struct fake_platform *fake;
    struct fake_call *next, **link;
    struct arena arena;
    struct http_handler handler;
    void *context;
    struct http_response response;
    struct timer arrival, delivery, deadline, idle;
    struct step *steps, *last_step;
    bool sent, client_holds, server_holds;
};

struct fake_job {
    struct operation operation;
    struct timer timer;
    work_fn *work, *done;
    process_done_fn *exited;
    void *context;
    struct buf output;
    struct error error;
};

static struct fake_platform *fake_of(const struct platform *platform)
{
    return CONTAINER_OF(platform, struct fake_platform, platform);
}

static int64_t monotonic_ms(const struct platform *platform)
{
    return fake_of(platform)->monotonic_ms;
}

static int64_t now_ms(const struct platform *platform)
{
    return monotonic_ms(platform) + fake_of(platform)->wall_offset_ms;
}

static void step_free(struct step *step)
{
    buf_done(&step->bytes);
    free(step);
}

static void stop_listening(struct fake_call *call)
{
    call->exchange.abandoned = true;
    timer_stop(&call->arrival);
    timer_stop(&call->delivery);
    timer_stop(&call->deadline);
    timer_stop(&call->idle);
    while (call->steps) {
        struct step *step = call->steps;

        call->steps = step->next;
        step_free(step);
    }
}

static void destroy_call(struct fake_call *call)
{
    stop_listening(call);
    *call->link = call->next;
    if (call->next)
        call->next->link = call->link;
    http_response_done(&call->response);
    arena_done(&call->arena);
    free(call);
}

static void free_call(struct operation *operation)
{
    struct fake_call *call = CONTAINER_OF(operation, struct fake_call, operation);

    call->client_holds = false;
    stop_listening(call);
    if (!call->server_holds)
        destroy_call(call);
}

static void complete(struct fake_call *call, enum error_kind kind, const char *why)
{
    CLEANUP(http_response_done) struct http_response response = call->response;
    struct error error;

    error_set(&error, kind, "%s", why);
    call->response = (struct http_response){0};
    stop_listening(call);
    call->handler.done(call->context, &response, kind == ERROR_NONE ? NULL : &error);
}

static void on_timeout(void *context)
{
    struct fake_call *call = context;

    complete(call, call->sent ? ERROR_UNKNOWN : ERROR_UNREACHABLE, "timed out");
}

static void restart_idle_timer(struct fake_call *call)
{
    if (call->exchange.request.idle_timeout_ms)
        timer_after(&call->idle, call->exchange.request.idle_timeout_ms);
}

static void on_arrival(void *context)
{
    struct fake_call *call = context;

    if (!call->fake->serve) {
        complete(call, ERROR_UNREACHABLE, "connection refused");
    } else if (call->handler.may_send && !call->handler.may_send(call->context)) {
        complete(call, ERROR_READ_ONLY, "not sent");
    } else {
        call->sent = call->server_holds = true;
        restart_idle_timer(call);
        call->fake->serve(call->fake->serve_context, &call->exchange);
    }
}

static void receive(struct fake_call *call, const char *bytes, size_t length)
{
    size_t limit = call->exchange.request.body_limit;

    if (call->handler.data && http_is_success(call->response.status))
        call->handler.data(call->context, bytes, length);
    else if (call->response.body.length + length > (limit ? limit : HTTP_DEFAULT_BODY_LIMIT))
        complete(call, ERROR_UNKNOWN, "the response is too large");
    else
        buf_add(&call->response.body, bytes, length);
}

static void on_delivery(void *context)
{
    struct fake_call *call = context;
    struct step *step = call->steps;

    call->steps = step->next;
    if (call->steps)
        timer_at(&call->delivery, call->steps->at_ms);
    restart_idle_timer(call);
    switch (step->kind) {
    case STEP_BEGIN:
        call->response.status = step->status;
        buf_add_text(&call->response.headers, buf_text(&step->bytes));
        receive(call, "", 0);
        break;
    case STEP_DATA:
        receive(call, buf_text(&step->bytes), step->bytes.length);
        break;
    case STEP_END:
        complete(call, step->failure,
                 step->failure == ERROR_UNREACHABLE ? "connection refused" : "connection reset");
        break;
    }
    step_free(step);
}

static void add_step(struct fake_exchange *exchange, struct step model, const char *bytes,
                     size_t length)
{
    struct fake_call *call = CONTAINER_OF(exchange, struct fake_call, exchange);

    if (exchange->abandoned)
        return;

    struct step *step = NEW(struct step);

    *step = model;
    step->at_ms = add_saturating(call->fake->monotonic_ms, exchange->delay_ms);
    buf_add(&step->bytes, bytes, length);
    if (call->steps) {
        call->last_step->next = step;
    } else {
        call->steps = step;
        timer_at(&call->delivery, step->at_ms);
    }
    call->last_step = step;
}

void fake_begin(struct fake_exchange *exchange, int status, const char *headers)
{
    const char *text = headers ? headers : "";

    add_step(exchange, (struct step){.kind = STEP_BEGIN, .status = status}, text, strlen(text));
}

void fake_send(struct fake_exchange *exchange, const char *bytes, size_t length)
{
    add_step(exchange, (struct step){.kind = STEP_DATA}, bytes, length);
}

void fake_fail(struct fake_exchange *exchange, enum error_kind kind)
{
    struct fake_call *call = CONTAINER_OF(exchange, struct fake_call, exchange);

    add_step(exchange, (struct step){.kind = STEP_END, .failure = kind}, "", 0);
    call->server_holds = false;
    if (!call->client_holds)
        destroy_call(call);
}

void fake_finish(struct fake_exchange *exchange)
{
    fake_fail(exchange, ERROR_NONE);
}

void fake_reply(struct fake_exchange *exchange, int status, const char *body)
{
    fake_begin(exchange, status, NULL);
    if (body)
        fake_send(exchange, body, strlen(body));
    fake_finish(exchange);
}

const char *fake_header(const struct fake_exchange *exchange, const char *name)
{
    size_t length = strlen(name);

    for (const char *const *header = exchange->request.headers; *header; header++)
        if (strncasecmp(*header, name, length) == 0 && text_starts_with(*header + length, ": "))
            return *header + length + 2;
    return NULL;
}

static void copy_request(struct arena *arena, const struct http_request *request,
                         struct fake_exchange *exchange)
{
    struct http_request *copy = &exchange->request;
    struct http_connection *connection = &copy->connection;
    const char **texts[] = {&copy->method,          &copy->url,
                            &connection->ca_pem,    &connection->certificate_pem,
                            &connection->key_pem,   &connection->server_name,
                            &connection->proxy_url, &connection->pool};
    VEC(const char *) headers = {0};

    *copy = *request;
    for (size_t i = 0; i < LENGTH(texts); i++)
        if (*texts[i])
            *texts[i] = arena_strdup(arena, *texts[i]);
    for (const char *const *header = request->headers; header && *header; header++)
        vec_push_in(arena, &headers, arena_strdup(arena, *header));
    vec_push_in(arena, &headers, NULL);
    copy->headers = headers.items;
    if (request->body)
        copy->body = arena_strndup(arena, request->body, request->body_length);

    const char *scheme_end = strstr(copy->url, "://");
    const char *path = strchrnul(scheme_end ? scheme_end + 3 : copy->url, '/');
    const char *query = strchrnul(path, '?');

    exchange->path = arena_strndup(arena, path, (size_t)(query - path));
    exchange->query = *query ? query + 1 : query;
}

static struct operation *start_http(struct platform *platform, const struct http_request *request,
                                    const struct http_handler *handler, void *context)
{
    struct fake_platform *fake = fake_of(platform);
    struct fake_call *call = NEW(struct fake_call);

    *call = (struct fake_call){.operation = {free_call},
                               .fake = fake,
                               .next = fake->calls,
                               .link = &fake->calls,
                               .handler = *handler,
                               .context = context,
                               .client_holds = true};
    if (call->next)
        call->next->link = &call->next;
    fake->calls = call;
    copy_request(&call->arena, request, &call->exchange);
    timer_init(&call->arrival, platform, on_arrival, call);
    timer_init(&call->delivery, platform, on_delivery, call);
    timer_init(&call->deadline, platform, on_timeout, call);
    timer_init(&call->idle, platform, on_timeout, call);
    timer_after(&call->arrival, fake->latency_ms);
    if (request->timeout_ms)
        timer_after(&call->deadline, request->timeout_ms);
    return &call->operation;
}

static void free_job(struct operation *operation)
{
    struct fake_job *job = CONTAINER_OF(operation, struct fake_job, operation);

    timer_stop(&job->timer);
    buf_done(&job->output);
    free(job);
}

static struct fake_job *job_new(struct platform *platform, timer_fn *finish, void *context)
{
    struct fake_job *job = NEW(struct fake_job);

    job->operation.free = free_job;
    job->context = context;
    timer_init(&job->timer, platform, finish, job);
    timer_after(&job->timer, fake_of(platform)->work_ms);
    return job;
}

static void on_exit_of_process(void *context)
{
    struct fake_job *job = context;
    CLEANUP(buf_done) struct buf output = job->output;
    struct error error = job->error;

    job->output = (struct buf){0};
    job->exited(job->context, &output, error.kind == ERROR_NONE ? NULL : &error);
}

static struct operation *spawn(struct platform *platform, const struct process_request *request,
                               process_done_fn *done, void *context)
{
    struct fake_platform *fake = fake_of(platform);
    struct fake_job *job = job_new(platform, on_exit_of_process, context);

    job->exited = done;
    if (!fake->process)
        error_set(&job->error, ERROR_NOT_FOUND, "no such program");
    else if (fake->process(fake->process_context, request, &job->output, &job->error))
        job->error.kind = ERROR_NONE;
    return &job->operation;
}

/* The work is done at the last moment, so that it shows up what it has failed to pin. */
static void on_work_due(void *context)
{
    struct fake_job *job = context;

    job->work(job->context);
    job->done(job->context);
}

static struct operation *start_work(struct platform *platform, work_fn *work, work_fn *done,
                                    void *context)
{
    struct fake_job *job = job_new(platform, on_work_due, context);

    job->work = work;
    job->done = done;
    return &job->operation;
}

struct fake_platform *fake_platform_new(uint64_t seed)
{
    static const struct platform_ops OPS = {now_ms, monotonic_ms, start_http, spawn, start_work};
    struct fake_platform *fake = NEW(struct fake_platform);

    *fake = (struct fake_platform){
        .platform = {.ops = &OPS, .rng = {seed}},
        .monotonic_ms = HOUR_MS,
        .wall_offset_ms = FAKE_EPOCH_MS - HOUR_MS,
        .latency_ms = 1,
        .work_ms = 1,
    };
    return fake;
}

void fake_platform_free(struct fake_platform *fake)
{
    if (!fake)
        return;
    for (struct fake_call *call = fake->calls, *next = NULL; call; call = next) {
        next = call->next;
        destroy_call(call);
    }
    timer_queue_done(&fake->platform.timers);
    free(fake);
}

bool fake_platform_step(struct fake_platform *fake, int64_t until_ms)
{
    int64_t next_ms = timer_queue_next_ms(&fake->platform.timers);

    if (next_ms == NEVER_MS || next_ms > until_ms)
        return false;
    fake->monotonic_ms = MAX(fake->monotonic_ms, next_ms);
    timer_queue_run(&fake->platform.timers, fake->monotonic_ms);
    return true;
}

void fake_platform_run(struct fake_platform *fake, int64_t duration_ms)
{
    int64_t until_ms = add_saturating(fake->monotonic_ms, duration_ms);

    while (fake_platform_step(fake, until_ms))
        continue;
    fake->monotonic_ms = MAX(fake->monotonic_ms, until_ms);
}
