/* Each attempt reads the Lease and replaces it under its resourceVersion; a leader skips the read
 * while its last write is known to stand. Timestamps in the Lease are for people: expiry is judged
 * by how long this process has seen it unchanged, so clocks need not agree. */
#include "kube/election.h"

#include "base/alloc.h"
#include "base/text.h"
#include "kube/call.h"
#include "net/pace.h"

#define RELEASE_MS (3 * SECOND_MS)

struct kube_election {
    struct kube_cluster *cluster;
    struct platform *platform;
    struct arena arena;
    struct kube_election_options options;
    struct kube_election_handler handler;
    void (*released)(void *context); /* set while releasing */
    void *context;

    struct json *lease; /* as last seen */
    int64_t changed_at_ms;
    int64_t attempted_at_ms;
    int64_t written_at_ms; /* when the latest write was started; 0 if none ever was */
    int64_t leads_until_ms;
    bool leader;
    bool stands; /* `lease` is our own last write, and nothing has been sent since */
    struct operation *call;
    struct timer retry;
    struct timer deadline; /* of leadership, or of the release */
    struct error error;
};

static const char *holder_of(const struct json *lease)
{
    return json_string_or(json_at(lease, "spec.holderIdentity"), "");
}

static bool is_ours(const struct kube_election *election)
{
    return text_equal(holder_of(election->lease), election->options.identity);
}

static void set_leader(struct kube_election *election, bool leader)
{
    election->leader = leader;
    metric_set(metrics_gauge(kube_cluster_metrics(election->cluster),
                             "leader_election_master_status",
                             "1 while this process holds the Lease.", METRIC_LABELS("name")),
               METRIC_LABELS(election->options.name), leader);
}

static void stop(struct kube_election *election)
{
    kube_cluster_allow_writes_until(election->cluster, 0);
    set_leader(election, false);
    election->stands = false;
    operation_clear(&election->call);
    timer_stop(&election->retry);
    timer_stop(&election->deadline);
}

static void lose(struct kube_election *election, struct error *why)
{
    stop(election);
    error_wrap(why, "lost the lease %s/%s", election->options.namespace, election->options.name);
    election->handler.lost(election->context, why);
}

static void end_release(struct kube_election *election)
{
    stop(election);
    election->released(election->context);
}

static void on_deadline(void *context)
{
    struct kube_election *election = context;
    bool failed = election->error.kind != ERROR_NONE;
    struct error why;

    if (election->released) {
        end_release(election);
        return;
    }
    error_set(&why, ERROR_FAILED, "not renewed within %s%s%s",
              duration_format(election->options.renew_deadline_ms).text, failed ? ": " : "",
              failed ? election->error.text : "");
    lose(election, &why);
}

static void retry_later(struct kube_election *election)
{
    int64_t period_ms = election->options.retry_period_ms;

    if (election->released)
        period_ms = RELEASE_MS / 10;
    else if (!election->leader)
        period_ms = jitter_ms(&election->platform->rng, period_ms, 0.2);
    timer_at(&election->retry, election->attempted_at_ms + period_ms);
}

static void fail(struct kube_election *election, const struct error *err)
{
    if (err->kind != election->error.kind)
        log_warn(kube_cluster_log(election->cluster), "cannot reach the lease, retrying", "error",
                 err->text);
    election->error = *err;
    retry_later(election);
}

static void observe(struct kube_election *election, const struct json *lease)
{
    const char *holder = holder_of(lease);

    if (*holder && !text_equal(holder, holder_of(election->lease)) &&
        !text_equal(holder, election->options.identity))
        log_info(kube_cluster_log(election->cluster), "another holds the lease", "lease",
                 election->options.name, "holder", holder);
    if (!json_equal(json_get(lease, "spec"), json_get(election->lease, "spec")))
        election->changed_at_ms = platform_monotonic_ms(election->platform);
    json_free(election->lease);
    election->lease = json_copy(lease);
}

static void lead(struct kube_election *election)
{
    int64_t now_ms = platform_monotonic_ms(election->platform);
    int64_t until_ms = election->written_at_ms + election->options.renew_deadline_ms;
    bool elected = !election->leader;

    election->stands = true;
    election->error.kind = ERROR_NONE;
    retry_later(election);
    /* After a pause the reply is stale; a leader's overdue deadline is about to fire. */
    if (now_ms >= (elected ? until_ms : election->leads_until_ms))
        return;
    set_leader(election, true);
    election->leads_until_ms = until_ms;
    kube_cluster_allow_writes_until(election->cluster, until_ms);
    timer_at(&election->deadline, until_ms);
    if (elected)
        election->handler.elected(election->context);
}

static void on_written(void *context, const struct kube_reply *reply)
{
    struct kube_election *election = context;
    enum error_kind kind = reply->error.kind;

    operation_clear(&election->call);
    if (kind == ERROR_NONE && election->released) {
        end_release(election);
    } else if (kind == ERROR_NONE) {
        observe(election, reply->object);
        lead(election);
    } else if (kind == ERROR_CONFLICT || kind == ERROR_EXISTS) {
        /* Soon, since a leader must learn whether it has been replaced. */
        timer_after(&election->retry, election->options.retry_period_ms / 20);
    } else {
        fail(election, &reply->error);
    }
}

static void call(struct kube_election *election, enum kube_verb verb, const struct json *body,
                 kube_reply_fn *done)
{
    struct kube_request request = {
        .verb = verb,
        .resource = &KUBE_LEASES,
        .namespace = election->options.namespace,
        .name = election->options.name,
        .body = body,
        .lane = KUBE_LANE_LEASE,
        /* Leaves time for another attempt, on a new connection. */
        .timeout_ms = election->options.renew_deadline_ms / 2,
    };

    election->stands = false;
    election->call = kube_call(election->cluster, &request, done, election);
}

/* Takes, renews or releases `current`, which is NULL if there is no Lease. */
static void write_lease(struct kube_election *election, const struct json *current)
{
    const struct kube_election_options *options = &election->options;
    AUTO_JSON struct json *lease =
        current ? json_copy(current)
                : kube_object_new(&KUBE_LEASES, options->namespace, options->name);
    struct json *spec = json_ensure_object(lease, "spec");
    struct time_text now = time_format_micro(platform_now_ms(election->platform));
    int64_t seconds = (options->lease_duration_ms + SECOND_MS - 1) / SECOND_MS;

    if (!text_equal(holder_of(current), options->identity)) {
        json_set_string(spec, "acquireTime", now.text);
        json_set_int(spec, "leaseTransitions",
                     current ? json_int_or(json_get(spec, "leaseTransitions"), 0) + 1 : 0);
    }
    json_set_string(spec, "holderIdentity", election->released ? "" : options->identity);
    json_set_int(spec, "leaseDurationSeconds", election->released ? 1 : seconds);
    json_set_string(spec, "renewTime", now.text);
    election->written_at_ms = platform_monotonic_ms(election->platform);
    call(election, current ? KUBE_UPDATE : KUBE_CREATE, lease, on_written);
}

/* Whether another may still believe that it leads, going by the Lease as last seen. */
static bool is_taken(const struct kube_election *election)
{
    int64_t seconds = json_int_or(json_at(election->lease, "spec.leaseDurationSeconds"), 0);
    int64_t duration_ms =
        seconds > 0 ? multiply_saturating(seconds, SECOND_MS) : election->options.lease_duration_ms;

    return *holder_of(election->lease) && !is_ours(election) &&
           platform_monotonic_ms(election->platform) - election->changed_at_ms < duration_ms;
}

static void on_read(void *context, const struct kube_reply *reply)
{
    struct kube_election *election = context;
    const struct json *current = kube_reply_ok(reply) ? reply->object : NULL;
    struct error why;

    operation_clear(&election->call);
    if (!current && (reply->error.kind != ERROR_NOT_FOUND || reply->unserved)) {
        fail(election, &reply->error);
        return;
    }
    /* A deleted Lease is not observed: its holder leads until it notices, or its time is up. */
    if (current)
        observe(election, current);
    if (election->released && !(current && is_ours(election))) {
        end_release(election);
    } else if (election->leader && !is_ours(election)) {
        error_set(&why, ERROR_CONFLICT, "its holder is now \"%s\"", holder_of(current));
        lose(election, &why);
    } else if (is_taken(election)) {
        election->error.kind = ERROR_NONE;
        retry_later(election);
    } else {
        write_lease(election, current);
    }
}

static void attempt(void *context)
{
    struct kube_election *election = context;

    election->attempted_at_ms = platform_monotonic_ms(election->platform);

    /* After a pause the deadline fires next, and a renewal would only hold up the successor. */
    if (election->leader && !kube_election_is_leader(election))
        return;
    metric_add(metrics_counter(kube_cluster_metrics(election->cluster),
                               "leader_election_slowpath_total",
                               "Renewals for which the leader had to read the Lease again.",
                               METRIC_LABELS("name")),
               METRIC_LABELS(election->options.name), election->leader && !election->stands);
    if (election->stands)
        write_lease(election, election->lease);
    else
        call(election, KUBE_GET, NULL, on_read);
}

struct kube_election *kube_election_new(struct kube_cluster *cluster,
                                        const struct kube_election_options *options,
                                        const struct kube_election_handler *handler, void *context)
{
    struct kube_election *election = NEW(struct kube_election);
    struct kube_election_options *own = &election->options;

    *election = (struct kube_election){.cluster = cluster,
                                       .platform = kube_cluster_platform(cluster),
                                       .handler = *handler,
                                       .context = context};
    own->namespace = arena_strdup(&election->arena, options->namespace);
    own->name = arena_strdup(&election->arena, options->name);
    own->identity = arena_strdup(&election->arena, options->identity);
    own->lease_duration_ms =
        options->lease_duration_ms ? options->lease_duration_ms : 15 * SECOND_MS;
    own->renew_deadline_ms =
        options->renew_deadline_ms ? options->renew_deadline_ms : 10 * SECOND_MS;
    own->retry_period_ms = options->retry_period_ms ? options->retry_period_ms : 2 * SECOND_MS;
    kube_cluster_allow_writes_until(cluster, 0);
    set_leader(election, false);
    timer_init(&election->retry, election->platform, attempt, election);
    timer_init(&election->deadline, election->platform, on_deadline, election);
    timer_after(&election->retry, 0);
    return election;
}

void kube_election_free(struct kube_election *election)
{
    if (!election)
        return;
    stop(election);
    json_free(election->lease);
    arena_done(&election->arena);
    free(election);
}

void kube_election_release(struct kube_election *election, void (*released)(void *context))
{
    /* Any write may have made the Lease ours, even if its reply never came. */
    bool may_hold = election->written_at_ms != 0;

    stop(election);
    election->released = released;
    timer_after(&election->deadline, may_hold ? RELEASE_MS : 0);
    if (may_hold)
        attempt(election);
}

bool kube_election_is_leader(const struct kube_election *election)
{
    return election->leader && platform_monotonic_ms(election->platform) < election->leads_until_ms;
}

const struct error *kube_election_error(const struct kube_election *election)
{
    return election->error.kind == ERROR_NONE ? NULL : &election->error;
}
