/* The seam to the operating system: clocks, timers, randomness, HTTP, subprocesses and workers.
 *
 * Code above this header reaches the world through it alone, so a seeded simulation can run it on
 * simulated time. net/loop.h is the real implementation.
 *
 * Every operation follows the same rules. Its callbacks run on the loop's thread, never from the
 * call that starts it. The caller owns the handle and always frees it: before the end, which
 * cancels the callbacks, or during or after any of them. Arguments are copied. */
#pragma once

#include "base/rng.h"
#include "base/time.h"
#include "net/http.h"
#include "net/timer.h"

struct platform {
    const struct platform_ops *ops;
    struct rng rng; /* for jitter and names */
    struct timer_queue timers;
};

/* Since the Unix epoch. It may jump. */
int64_t platform_now_ms(const struct platform *platform);

/* Since an arbitrary start, above zero. It never goes back, and runs on while the process is
 * paused or the machine sleeps. */
int64_t platform_monotonic_ms(const struct platform *platform);

/* platform_now_ms, in the shape of struct log's `now_ms`. */
int64_t platform_log_clock(void *platform);

/* The first member of what an implementation keeps for a call, process or job. */
struct operation {
    void (*free)(struct operation *operation);
};

/* Accepts NULL. */
void operation_free(struct operation *operation);

/* operation_free, then sets the pointer to NULL. */
void operation_clear(struct operation **operation);

struct operation *platform_http(struct platform *platform, const struct http_request *request,
                                const struct http_handler *handler, void *context);

struct process_request {
    const char *const *arguments;   /* NULL-terminated; the first is looked up in PATH */
    const char *const *environment; /* "NAME=value", over the process's own; may be NULL */
    int64_t timeout_ms;
    size_t output_limit;
};

/* `err` is NULL after exit status 0, and ERROR_NOT_FOUND if there is no such program. */
typedef void process_done_fn(void *context, const struct buf *output, const struct error *err);

/* Runs a program without input; it shares standard error. Cancelling kills it. */
struct operation *platform_spawn(struct platform *platform, const struct process_request *request,
                                 process_done_fn *done, void *context);

typedef void work_fn(void *context);

/* Runs `work` on another thread, then `done` on the loop. Cancelling waits for `work`. */
struct operation *platform_work(struct platform *platform, work_fn *work, work_fn *done,
                                void *context);

struct platform_ops {
    int64_t (*now_ms)(const struct platform *platform);
    int64_t (*monotonic_ms)(const struct platform *platform);
    struct operation *(*http)(struct platform *platform, const struct http_request *request,
                              const struct http_handler *handler, void *context);
    struct operation *(*spawn)(struct platform *platform, const struct process_request *request,
                               process_done_fn *done, void *context);
    struct operation *(*work)(struct platform *platform, work_fn *work, work_fn *done,
                              void *context);
};
