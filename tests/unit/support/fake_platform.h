/* A platform on simulated time. Nothing happens until a test runs it, and equal seeds give equal
 * runs. The test plays the servers and the subprocesses. */
#pragma once

#include "net/platform.h"

#define FAKE_EPOCH_MS INT64_C(1780315200000) /* 2026-06-01T12:00:00Z */

/* A request, as its server sees it. The server ends each one exactly once, with fake_reply,
 * fake_finish or fake_fail, whether or not the client still listens, and then lets go of it.
 * Those that are left are freed with the platform. */
struct fake_exchange {
    struct http_request request; /* a copy; its body ends in NUL */
    const char *path;            /* "/api/v1/pods" */
    const char *query;           /* after the "?", or "": see url_query_value */
    bool abandoned;              /* the client has cancelled, or timed out */
    int64_t delay_ms;            /* the server's to set: how late what it sends from now arrives */
};

typedef void fake_serve_fn(void *context, struct fake_exchange *exchange);

/* Fills `output`, or fails as process_done_fn describes. */
typedef bool fake_process_fn(void *context, const struct process_request *request,
                             struct buf *output, struct error *err);

struct fake_platform {
    struct platform platform;
    int64_t monotonic_ms;   /* add to it to pause the process */
    int64_t wall_offset_ms; /* the wall clock less the monotonic one */
    int64_t latency_ms;     /* before a request reaches its server; 1 at first */
    int64_t work_ms;        /* how long a worker or a subprocess takes; 1 at first */
    fake_serve_fn *serve;   /* NULL refuses connections */
    void *serve_context;
    fake_process_fn *process; /* NULL finds no program */
    void *process_context;
    struct fake_call *calls;
};

struct fake_platform *fake_platform_new(uint64_t seed);
void fake_platform_free(struct fake_platform *fake);

/* Moves to the next timer and fires what is due; false if there is none by `until_ms`, which is
 * on the monotonic clock. */
bool fake_platform_step(struct fake_platform *fake, int64_t until_ms);

/* Runs for exactly this long. */
void fake_platform_run(struct fake_platform *fake, int64_t duration_ms);

/* The value of a request header, or NULL. */
const char *fake_header(const struct fake_exchange *exchange, const char *name);

/* What a server sends reaches the client from the loop, in order, never during these calls. */

/* A whole response. */
void fake_reply(struct fake_exchange *exchange, int status, const char *body);

/* A response in steps. `headers` is "Name: value\n" for each, or NULL. */
void fake_begin(struct fake_exchange *exchange, int status, const char *headers);
void fake_send(struct fake_exchange *exchange, const char *bytes, size_t length);
void fake_finish(struct fake_exchange *exchange);

/* ERROR_UNREACHABLE refuses the connection, and ERROR_UNKNOWN cuts it. */
void fake_fail(struct fake_exchange *exchange, enum error_kind kind);
