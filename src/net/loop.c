/* A turn of the loop is: wait for I/O until the next timer, handle it, fire the timers due. */
#include "net/loop.h"

#include <errno.h>
#include <event2/event.h>
#include <signal.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "base/alloc.h"
#include "net/process.h"
#include "net/session.h"
#include "net/transport.h"
#include "net/worker.h"

/* With this many requests under way the server is the bottleneck. Its replies are then left to
 * gather for a moment, since a turn for each would cost more than the work that it brings. */
enum {
    BUSY_STREAMS = 16,
    GATHER_MS = 8,
};

struct loop {
    struct platform platform;
    struct event_base *base;
    struct event *alarm;
    struct pools pools;
    struct arena signals;
    bool stopping;
};

struct signal_handler {
    void (*handle)(void *context);
    void *context;
};

static int64_t read_clock_ms(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_MS + now.tv_nsec / NS_PER_MS;
}

static int64_t now_ms(const struct platform *platform)
{
    (void)platform;
    return read_clock_ms(CLOCK_REALTIME);
}

/* Unlike CLOCK_MONOTONIC, this counts a suspension, during which a lease runs out. */
static int64_t monotonic_ms(const struct platform *platform)
{
    (void)platform;
    return read_clock_ms(CLOCK_BOOTTIME) + 1;
}

static struct loop *loop_of(struct platform *platform)
{
    return CONTAINER_OF(platform, struct loop, platform);
}

static struct operation *start_http(struct platform *platform, const struct http_request *request,
                                    const struct http_handler *handler, void *context)
{
    return transport_start(&loop_of(platform)->pools, request, handler, context);
}

static struct operation *spawn(struct platform *platform, const struct process_request *request,
                               process_done_fn *done, void *context)
{
    return process_start(loop_of(platform), request, done, context);
}

static struct operation *start_work(struct platform *platform, work_fn *work, work_fn *done,
                                    void *context)
{
    return worker_start(loop_of(platform), work, done, context);
}

/* Waking is all that it is for. */
static void on_alarm(evutil_socket_t descriptor, short what, void *context)
{
    (void)descriptor, (void)what, (void)context;
}

struct loop *loop_new(struct error *err)
{
    static const struct platform_ops OPS = {now_ms, monotonic_ms, start_http, spawn, start_work};
    uint64_t seed = 0;

    if (getrandom(&seed, sizeof(seed), 0) != sizeof(seed)) {
        error_set(err, ERROR_FAILED, "cannot get random bytes: %s", strerror(errno));
        return NULL;
    }
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        error_set(err, ERROR_FAILED, "cannot start libcurl");
        return NULL;
    }

    struct loop *loop = NEW(struct loop);

    *loop = (struct loop){.platform = {.ops = &OPS, .rng = {seed}}, .base = event_base_new()};
    loop->pools = (struct pools){
        .platform = &loop->platform, .base = loop->base, .tickets.platform = &loop->platform};
    loop->alarm = loop->base ? evtimer_new(loop->base, on_alarm, NULL) : NULL;
    if (!loop->alarm) {
        loop_free(loop);
        error_set(err, ERROR_FAILED, "cannot start libevent");
        return NULL;
    }
    signal(SIGPIPE, SIG_IGN);
    return loop;
}

void loop_free(struct loop *loop)
{
    if (!loop)
        return;
    sessions_done(&loop->pools);
    pools_done(&loop->pools);
    arena_done(&loop->signals);
    if (loop->alarm)
        event_free(loop->alarm);
    if (loop->base)
        event_base_free(loop->base);
    timer_queue_done(&loop->platform.timers);
    curl_global_cleanup();
    free(loop);
}

struct platform *loop_platform(struct loop *loop)
{
    return &loop->platform;
}

struct event_base *loop_event_base(struct loop *loop)
{
    return loop->base;
}

static int64_t until_next_timer_ms(const struct platform *platform)
{
    return MAX(0, timer_queue_next_ms(&platform->timers) - monotonic_ms(platform));
}

static void let_replies_gather(const struct loop *loop)
{
    int64_t pause_ms = MIN(until_next_timer_ms(&loop->platform), GATHER_MS);

    if (pause_ms > 0 && sessions_stream_count(&loop->pools) >= BUSY_STREAMS)
        nanosleep(&(struct timespec){.tv_nsec = pause_ms * NS_PER_MS}, NULL);
}

void loop_run(struct loop *loop)
{
    struct platform *platform = &loop->platform;

    while (!loop->stopping) {
        let_replies_gather(loop);

        /* libevent's clock stands still while the machine sleeps, so no wait is long. */
        int64_t wait_ms = MIN(until_next_timer_ms(platform), SECOND_MS);

        event_add(loop->alarm, &(struct timeval){wait_ms / SECOND_MS, wait_ms % SECOND_MS * 1000});
        event_base_loop(loop->base, EVLOOP_ONCE);
        timer_queue_run(&platform->timers, monotonic_ms(platform));
    }
    loop->stopping = false;
}

void loop_stop(struct loop *loop)
{
    loop->stopping = true;
}

static void on_signal(evutil_socket_t signal, short what, void *context)
{
    const struct signal_handler *handler = context;

    (void)signal, (void)what;
    handler->handle(handler->context);
}

static void free_signal_event(void *event)
{
    event_free(event);
}

void loop_on_signal(struct loop *loop, int signal, void (*handle)(void *context), void *context)
{
    struct signal_handler *handler = ARENA_NEW(&loop->signals, struct signal_handler);
    struct event *event = evsignal_new(loop->base, signal, on_signal, handler);

    *handler = (struct signal_handler){handle, context};
    arena_defer(&loop->signals, free_signal_event, event);
    event_add(event, NULL);
}
