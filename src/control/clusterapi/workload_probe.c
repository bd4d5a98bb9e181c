/* A probe is at any time resting, waiting in a lane or running in one. */
#include "control/clusterapi/workload_probe.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/version.h"

#define INTERVAL_MS (10 * SECOND_MS)
#define TIMEOUT_MS (5 * SECOND_MS)
#define GRACE_MS (50 * SECOND_MS)
#define QUICK_MS SECOND_MS

/* A connection that is being set up holds some hundred KiB. */
enum {
    LANE_WIDTH = 20
};

static void enqueue(struct probe *probe)
{
    struct prober *prober = probe->prober;

    list_append(probe->slow ? &prober->slow.waiting : &prober->quick.waiting, &probe->link);
    timer_after(&prober->turn, 0);
}

static void leave_lane(struct probe *probe)
{
    operation_clear(&probe->call);
    timer_stop(&probe->timer);
    list_remove(&probe->link);
    timer_after(&probe->prober->turn, 0);
}

/* The HTTP client's errors say how long each attempt took, which is no news. */
static bool differ_in_words(const char *a, const char *b)
{
    if (!a || !b)
        return a != b;
    for (;; a++, b++) {
        while (isdigit((unsigned char)*a))
            a++;
        while (isdigit((unsigned char)*b))
            b++;
        if (*a != *b || !*a)
            return *a != *b;
    }
}

/* The first interval is cut at random, to spread clusters that came together. */
static void schedule(struct probe *probe, bool first, int64_t monotonic_ms)
{
    struct rng *rng = &probe->prober->platform->rng;
    int64_t cut_ms = first ? (int64_t)rng_below(rng, INTERVAL_MS - QUICK_MS) : 0;

    probe->slow = monotonic_ms - probe->started_ms >= QUICK_MS;
    timer_at(&probe->timer, probe->started_ms + INTERVAL_MS - cut_ms);
}

static void conclude(struct probe *probe, const char *problem)
{
    struct platform *platform = probe->prober->platform;
    int64_t monotonic_ms = platform_monotonic_ms(platform);
    enum workload_health before = probe->health;
    bool news = differ_in_words(problem, probe->problem);

    if (news) {
        free(probe->problem);
        probe->problem = problem ? xstrdup(problem) : NULL;
    }
    if (!problem || before == WORKLOAD_UNPROBED)
        probe->trusted_until_ms = probe->started_ms + GRACE_MS;
    if (!problem) {
        probe->health = WORKLOAD_REACHABLE;
        probe->answered_ms = platform_now_ms(platform);
    } else if (monotonic_ms >= probe->trusted_until_ms) {
        probe->health = WORKLOAD_UNREACHABLE;
    } else if (before == WORKLOAD_UNPROBED) {
        probe->health = WORKLOAD_CONNECTING;
    }
    leave_lane(probe);
    schedule(probe, before == WORKLOAD_UNPROBED, monotonic_ms);
    probe->prober->handler->done(probe, news || probe->health != before);
}

static const char *explain_status(int status)
{
    if (status == 401)
        return "the API server does not accept the kubeconfig's credentials";
    return status == 403 ? "the kubeconfig's user may not get \"/\""
                         : "the API server answers with an error";
}

static void on_response(void *context, const struct http_response *response,
                        const struct error *err)
{
    if (err)
        conclude(context, err->text);
    else
        conclude(context,
                 http_is_success(response->status) ? NULL : explain_status(response->status));
}

static void send_probe(struct probe *probe, const struct kube_config *config)
{
    SCOPED_ARENA(arena);
    VEC(const char *) headers = {0};

    vec_push_in(&arena, &headers, arena_printf(&arena, "User-Agent: tenon/%s", tenon_version()));
    if (config->token)
        vec_push_in(&arena, &headers,
                    arena_printf(&arena, "Authorization: Bearer %s", config->token));
    for (const char *const *extra = config->headers; extra && *extra; extra++)
        vec_push_in(&arena, &headers, *extra);
    if (!probe->keep_open)
        vec_push_in(&arena, &headers, "Connection: close");
    vec_push_in(&arena, &headers, NULL);

    struct http_request request = {
        .method = "GET",
        .url = arena_printf(&arena, "%s/", config->server),
        .headers = headers.items,
        .connection = config->connection,
        .timeout_ms = TIMEOUT_MS,
        .body_limit = (size_t)1 << 20,
    };

    probe->call = platform_http(probe->prober->platform, &request,
                                &(struct http_handler){.done = on_response}, probe);
}

static void start(struct probe *probe, struct probe_lane *lane)
{
    struct error err;
    struct kube_config *config = probe->prober->handler->config(probe, &err);

    probe->started_ms = platform_monotonic_ms(probe->prober->platform);
    if (config) {
        list_append(&lane->running, &probe->link);
        timer_after(&probe->timer, probe->slow ? NEVER_MS : QUICK_MS);
        send_probe(probe, config);
        kube_config_free(config);
    } else if (err.kind == ERROR_NOT_READY) {
        list_remove(&probe->link);
        timer_after(&probe->timer, QUICK_MS);
    } else {
        conclude(probe, err.text);
    }
}

static void fill(struct probe_lane *lane)
{
    while (lane->waiting.first && lane->running.count < LANE_WIDTH)
        start(CONTAINER_OF(lane->waiting.first, struct probe, link), lane);
}

static void on_turn(void *context)
{
    struct prober *prober = context;

    fill(&prober->quick);
    fill(&prober->slow);
}

static void on_timer(void *context)
{
    struct probe *probe = context;
    struct prober *prober = probe->prober;

    probe->slow |= probe->call != NULL;
    if (probe->call && prober->slow.running.count < LANE_WIDTH) {
        list_append(&prober->slow.running, &probe->link);
        timer_after(&prober->turn, 0);
        return;
    }
    operation_clear(&probe->call);
    enqueue(probe);
}

void prober_init(struct prober *prober, struct platform *platform,
                 const struct prober_handler *handler)
{
    *prober = (struct prober){.platform = platform, .handler = handler};
    timer_init(&prober->turn, platform, on_turn, prober);
}

void prober_done(struct prober *prober)
{
    timer_stop(&prober->turn);
}

void probe_init(struct probe *probe, struct prober *prober)
{
    *probe = (struct probe){.prober = prober};
    timer_init(&probe->timer, prober->platform, on_timer, probe);
    enqueue(probe);
}

void probe_done(struct probe *probe)
{
    leave_lane(probe);
    free(probe->problem);
}

void probe_again(struct probe *probe)
{
    leave_lane(probe);
    probe->slow = false;
    enqueue(probe);
}
