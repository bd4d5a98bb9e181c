/* Draws each request's fate, and troubles the watches once a second. */
#include "sim/faults.h"

#include "base/alloc.h"
#include "base/text.h"

/* Within the minute for which the API server works on a request. */
#define LATE_MIN_MS (2 * SECOND_MS)
#define LATE_MAX_MS (55 * SECOND_MS)
#define SLOW_REPLY_MS (5 * SECOND_MS)

struct late_request {
    struct faults *faults;
    struct api_request *request;
    struct timer timer;
};

static int64_t draw_between(struct faults *faults, int64_t min, int64_t max)
{
    return min + (int64_t)rng_below(&faults->rng, (uint64_t)(max - min) + 1);
}

static int64_t monotonic_ms(const struct faults *faults)
{
    return faults->fake->monotonic_ms;
}

/* How much longer the request's client is cut off. */
static int64_t silence_ms(const struct faults *faults, const struct api_request *request)
{
    int64_t longest_ms = 0;

    VEC_EACH(partition, &faults->partitions)
        if (partition->until_ms > monotonic_ms(faults) &&
            text_equal(partition->agent, request->agent))
            longest_ms = MAX(longest_ms, partition->until_ms - monotonic_ms(faults));
    return longest_ms;
}

static int64_t draw_lag(struct faults *faults, const struct api_request *watch)
{
    const struct fault_rates *rates = &faults->rates;
    int64_t lag_ms = silence_ms(faults, watch);

    if (!rates->plural || text_equal(rates->plural, watch->key.plural))
        lag_ms += draw_between(faults, rates->watch_lag_min_ms, rates->watch_lag_max_ms);
    if (faults->held_until_ms > monotonic_ms(faults) &&
        text_equal(faults->held_plural, watch->key.plural))
        lag_ms += faults->held_until_ms - monotonic_ms(faults);
    faults->lagging |= lag_ms > 0;
    return lag_ms;
}

static enum fate draw_fate(struct faults *faults, const struct api_request *request)
{
    const struct fault_rates *rates = &faults->rates;
    enum fate chosen = faults->next_write;
    double draw = rng_fraction(&faults->rng);

    if ((rates->spare_leases && text_equal(request->key.plural, "leases")) ||
        (rates->method && !text_equal(rates->method, request->method)) ||
        (rates->plural && !text_equal(rates->plural, request->key.plural)))
        return FATE_SERVED;
    if (chosen != FATE_SERVED && api_request_is_write(request)) {
        faults->next_write = FATE_SERVED;
        return chosen;
    }
    for (enum fate fate = 0; fate < FATE_COUNT; fate++) {
        draw -= rates->fates[fate];
        if (draw < 0)
            return fate;
    }
    return FATE_SERVED;
}

static void apply_unheard(struct faults *faults, struct api_request *request)
{
    if (api_request_is_write(request))
        api_succeeded(api_server_handle(faults->server, request));
}

static void apply_late(void *context)
{
    struct late_request *late = context;

    apply_unheard(late->faults, late->request);
}

static void hold_take(struct faults *faults, struct api_request *request)
{
    struct late_request *late = NEW(struct late_request);

    *late = (struct late_request){faults, request};
    timer_init(&late->timer, &faults->fake->platform, apply_late, late);
    timer_after(&late->timer, draw_between(faults, LATE_MIN_MS, LATE_MAX_MS));
    vec_push(&faults->late, late);
}

static void throttle(struct fake_exchange *exchange)
{
    static const char body[] = "Too many requests, please try again later.";

    fake_begin(exchange, 429, "Retry-After: 1\n");
    fake_send(exchange, body, sizeof body - 1);
    fake_finish(exchange);
}

static void meet(struct faults *faults, struct fake_exchange *exchange, struct api_request *request,
                 enum fate fate)
{
    if (fate == FATE_REPLY_LOST || fate == FATE_TIMED_OUT)
        apply_unheard(faults, request);
    if (fate == FATE_OVERTAKEN && api_request_is_write(request))
        api_store_touch(&faults->server->store, request->key);
    switch (fate) {
    case FATE_SERVED:
    case FATE_REPLY_SLOW:
    case FATE_OVERTAKEN:
        api_server_answer(faults->server, exchange, request);
        break;
    case FATE_DENIED:
        api_reply(exchange, api_status(403, "Forbidden", "a webhook denied the request"));
        break;
    case FATE_FAILED:
    case FATE_TIMED_OUT:
        api_reply(exchange, api_status(500, "InternalError", "etcdserver: request timed out"));
        break;
    case FATE_THROTTLED:
        throttle(exchange);
        break;
    case FATE_UNAVAILABLE:
        api_reply(exchange, api_status(503, "ServiceUnavailable", "the server is starting"));
        break;
    case FATE_REFUSED:
        fake_fail(exchange, ERROR_UNREACHABLE);
        break;
    case FATE_REPLY_LOST:
    case FATE_REQUEST_LOST:
    case FATE_APPLIED_LATE:
    case FATE_COUNT:
        fake_fail(exchange, ERROR_UNKNOWN);
        break;
    }
}

static void faults_serve(void *context, struct fake_exchange *exchange)
{
    struct faults *faults = context;
    struct api_request *request = api_request_new(exchange);

    request->received_ms = platform_now_ms(&faults->fake->platform);
    exchange->delay_ms = silence_ms(faults, request);
    if (exchange->delay_ms) {
        fake_fail(exchange, ERROR_UNKNOWN);
        api_request_free(request);
        return;
    }
    if (api_request_is_watch(request)) {
        exchange->delay_ms = draw_lag(faults, request);
        api_server_watch_take(faults->server, exchange, request);
        return;
    }

    enum fate fate = draw_fate(faults, request);

    if (faults->on_write && api_request_is_write(request))
        fate = faults->on_write(faults->on_write_context, request, fate);
    faults->met[fate]++;
    exchange->delay_ms = fate == FATE_REPLY_SLOW ? SLOW_REPLY_MS : draw_between(faults, 0, 10);
    meet(faults, exchange, request, fate);
    if (fate == FATE_APPLIED_LATE)
        hold_take(faults, request);
    else
        api_request_free(request);
}

static void redraw_lags(struct faults *faults)
{
    faults->lagging = false;
    VEC_EACH(watch, &faults->server->watches)
        watch->exchange->delay_ms = draw_lag(faults, watch->request);
}

void faults_partition(struct faults *faults, const char *agent, int64_t duration_ms)
{
    vec_push(&faults->partitions,
             (struct partition){xstrdup(agent), monotonic_ms(faults) + duration_ms});
    redraw_lags(faults);
}

void faults_hold_watches(struct faults *faults, const char *plural, int64_t duration_ms)
{
    faults->held_plural = plural;
    faults->held_until_ms = monotonic_ms(faults) + duration_ms;
    redraw_lags(faults);
}

void faults_lag_watches(struct faults *faults, int64_t min_ms, int64_t max_ms)
{
    faults->rates.watch_lag_min_ms = min_ms;
    faults->rates.watch_lag_max_ms = max_ms;
    redraw_lags(faults);
}

static void on_tick(void *context)
{
    struct faults *faults = context;
    struct api_server *server = faults->server;

    if (faults->lagging || faults->rates.watch_lag_max_ms)
        redraw_lags(faults);
    if (rng_fraction(&faults->rng) < faults->rates.compactions)
        server->compacted = api_store_version(&server->store);
    for (uint32_t i = server->watches.count; faults->rates.watch_drops > 0 && i-- > 0;)
        if (rng_fraction(&faults->rng) < faults->rates.watch_drops)
            api_server_end_watch(server, i, ERROR_UNKNOWN);
    timer_after(&faults->tick, SECOND_MS);
}

struct faults *faults_new(struct fake_platform *fake, struct api_server *server, uint64_t seed)
{
    struct faults *faults = NEW(struct faults);

    *faults = (struct faults){.fake = fake, .server = server, .rng = {~seed}};
    fake->serve = faults_serve;
    fake->serve_context = faults;
    timer_init(&faults->tick, &fake->platform, on_tick, faults);
    timer_after(&faults->tick, SECOND_MS);
    return faults;
}

void faults_free(struct faults *faults)
{
    if (!faults)
        return;
    VEC_EACH(late, &faults->late) {
        timer_stop(&(*late)->timer);
        api_request_free((*late)->request);
        free(*late);
    }
    vec_done(&faults->late);
    VEC_EACH(partition, &faults->partitions)
        free(partition->agent);
    vec_done(&faults->partitions);
    timer_stop(&faults->tick);
    faults->fake->serve = NULL;
    free(faults);
}
