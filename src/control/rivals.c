/* A Lease is active if it is seen to be renewed, so clocks need not agree. One that looks fresh may
 * be that of a program which has just been killed: the start waits until it is renewed or expires.
 */
#include "control/rivals.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "sync/leaders.h"

#define POLL_MS (5 * SECOND_MS)
#define CLOSE_POLL_MS SECOND_MS /* while a Lease is in doubt */
#define DENIED_POLL_MS MINUTE_MS
#define LONGEST_DOUBT_MS MINUTE_MS /* a Lease that lasts longer is taken at its word */

struct sighting {
    int64_t renewed_ms; /* as it was first seen */
    int64_t first_ms;   /* on the monotonic clock */
};

struct rivals {
    struct kube_cluster *cluster;
    struct platform *platform;
    const struct state *state;
    const struct kube_election_options *own;
    struct rival_options options;
    struct rival_handler handler;
    void *context;

    struct arena arena;    /* holds `sightings` */
    struct map *sightings; /* by "namespace/name" */
    struct operation *call;
    struct timer poll;
    enum error_kind failure; /* of the latest list */
    struct error delay;      /* ERROR_NONE once it is clear */
};

/* The flags come before the holder, whose name may be too long to fit. */
static void describe(const struct rivals *rivals, const struct leader *leader, const char *verb,
                     struct error *out)
{
    const struct kube_election_options *own = rivals->own;
    SCOPED_BUF(flags);

    if (!own)
        buf_add_text(&flags, " --disable-leader-election=false");
    if (!own || !text_equal(own->namespace, leader->namespace))
        buf_printf(&flags, " --leader-election-namespace=%s", leader->namespace);
    if (!own || !text_equal(own->name, leader->name))
        buf_printf(&flags, " --leader-election-name=%s", leader->name);
    error_set(out, ERROR_EXISTS,
              "%s%s %s the Lease %s/%s; stop it, or contend for that Lease with%s (if it manages "
              "other NodePools: --ignore-lease=%s/%s); the holder is %s",
              leader->is_tenon ? "another " : "", leader_program(leader), verb, leader->namespace,
              leader->name, buf_text(&flags), leader->namespace, leader->name, leader->holder);
}

static bool is_exempt(const struct rivals *rivals, const struct leader *leader, const char *key)
{
    const struct kube_election_options *own = rivals->own;

    return texts_contain(rivals->options.ignored, key) ||
           (own && text_equal(own->namespace, leader->namespace) &&
            text_equal(own->name, leader->name));
}

struct verdict {
    const struct leader *active;
    const struct leader *doubtful;
};

static struct verdict judge(struct rivals *rivals, const struct json *list)
{
    struct arena arena = {0};
    struct map *sightings = map_new_in(&arena);
    struct leaders leaders = leaders_find(list, rivals->state, &arena);
    int64_t monotonic_ms = platform_monotonic_ms(rivals->platform);
    struct verdict verdict = {0};

    VEC_EACH(leader, &leaders) {
        const char *key = arena_printf(&arena, "%s/%s", leader->namespace, leader->name);
        const struct sighting *old = rivals->sightings ? map_get(rivals->sightings, key) : NULL;
        struct sighting *sighting = ARENA_NEW(&arena, struct sighting);

        if (is_exempt(rivals, leader, key))
            continue;

        *sighting = old ? *old : (struct sighting){leader->renewed_ms, monotonic_ms};
        map_put(sightings, key, sighting);

        bool fresh = !leader_has_expired(leader, platform_now_ms(rivals->platform)) &&
                     monotonic_ms - sighting->first_ms < leader->duration_ms;

        if (leader->renewed_ms > sighting->renewed_ms ||
            (fresh && leader->duration_ms > LONGEST_DOUBT_MS))
            verdict.active = leader;
        else if (fresh)
            verdict.doubtful = leader;
    }
    arena_done(&rivals->arena);
    rivals->arena = arena;
    rivals->sightings = sightings;
    return verdict;
}

static void report_clear(struct rivals *rivals)
{
    if (rivals->delay.kind == ERROR_NONE)
        return;
    rivals->delay.kind = ERROR_NONE;
    rivals->handler.clear(rivals->context);
}

static void wait_for(struct rivals *rivals, const struct leader *leader)
{
    bool news = rivals->delay.kind != ERROR_EXISTS;

    if (rivals->delay.kind == ERROR_NONE)
        return;
    describe(rivals, leader, "may still hold", &rivals->delay);
    if (news)
        log_warn(kube_cluster_log(rivals->cluster), "waiting to see whether a lease is renewed",
                 "detail", rivals->delay.text);
}

/* An installation that lacks the permission goes on working, as it would without the lookout. */
static void fail(struct rivals *rivals, const struct error *err)
{
    if (err->kind != rivals->failure)
        log_warn(kube_cluster_log(rivals->cluster),
                 "cannot list leases, so another autoscaler would go unnoticed", "error",
                 err->text);
    rivals->failure = err->kind;
    timer_after(&rivals->poll, err->kind == ERROR_DENIED ? DENIED_POLL_MS : POLL_MS);
    if (err->kind == ERROR_DENIED)
        report_clear(rivals);
}

static void on_listed(void *context, const struct kube_reply *reply)
{
    struct rivals *rivals = context;
    struct error why;

    operation_clear(&rivals->call);
    if (!kube_reply_ok(reply)) {
        fail(rivals, &reply->error);
        return;
    }

    struct verdict verdict = judge(rivals, reply->object);

    rivals->failure = ERROR_NONE;
    if (verdict.active) {
        describe(rivals, verdict.active, "is active under", &why);
        rivals->handler.found(rivals->context, &why);
        return;
    }
    timer_after(&rivals->poll, verdict.doubtful ? CLOSE_POLL_MS : POLL_MS);
    if (verdict.doubtful)
        wait_for(rivals, verdict.doubtful);
    else
        report_clear(rivals);
}

static void look(void *context)
{
    struct rivals *rivals = context;

    rivals->call = leaders_list(rivals->cluster, on_listed, rivals);
}

struct rivals *rivals_new(struct kube_cluster *cluster, const struct state *state,
                          const struct kube_election_options *own,
                          const struct rival_options *options, const struct rival_handler *handler,
                          void *context)
{
    struct rivals *rivals = NEW(struct rivals);

    *rivals = (struct rivals){
        cluster, kube_cluster_platform(cluster), state, own, *options, *handler, context};
    error_set(&rivals->delay, ERROR_NOT_READY, "looking for another autoscaler's Lease");
    timer_init(&rivals->poll, rivals->platform, look, rivals);
    timer_after(&rivals->poll, 0);
    return rivals;
}

void rivals_free(struct rivals *rivals)
{
    if (!rivals)
        return;
    operation_clear(&rivals->call);
    timer_stop(&rivals->poll);
    arena_done(&rivals->arena);
    free(rivals);
}

const char *rivals_delay(const struct rivals *rivals)
{
    return rivals->delay.kind == ERROR_NONE ? NULL : rivals->delay.text;
}
