/* The phases of a role. */
#include "control/role.h"

#include "base/alloc.h"
#include "base/text.h"
#include "base/time.h"
#include "kube/informer.h"

#define SETTLE_POLL_MS 20
#define SYNC_REPORT_MS 5000
#define FREQUENT_SYNC_REPORTS \
    24                /* after which the cause is likely to stay, and one a minute will do */
#define TIDY_PASSES 5 /* a write may meet a conflict, or be refused every time */

enum phase {
    PHASE_SYNCING,
    PHASE_STANDING_BY,
    PHASE_CATCHING_UP,
    PHASE_ACTING,
    PHASE_STOPPED,
};

struct role {
    const struct control *control;
    struct role_spec spec;
    void *context;
    struct role_options options;
    struct arena arena;
    struct log log;
    enum phase phase;
    struct kube_election *election;
    struct rivals *rivals;
    struct error rival; /* why it gives way, if it does */
    struct kube_informer *catch_up;
    struct timer stop_timer;
    struct timer sync_timer;
    uint32_t sync_reports;
    int64_t settle_until_ms;
    uint32_t tidy_passes; /* that are left */
};

static void start_acting(struct role *role)
{
    log_info(&role->log, "starting controllers");
    timer_stop(&role->sync_timer);
    role->phase = PHASE_ACTING;
    role->spec.start(role->context);
}

static void end_catch_up(struct role *role)
{
    kube_informer_free(role->catch_up);
    role->catch_up = NULL;
}

static void stop_acting(struct role *role)
{
    bool acting = role->phase == PHASE_ACTING;

    role->phase = PHASE_STOPPED;
    timer_stop(&role->sync_timer);
    cluster_sync_forget(role->control->sync, role);
    end_catch_up(role);
    if (acting)
        role->spec.stop(role->context);
}

static bool is_cached(const struct role *role, const struct json *json)
{
    SCOPED_ARENA(arena);
    const char *namespace = kube_metadata(json, "namespace");
    const char *key = arena_printf(&arena, "%s%s%s", namespace, text_empty(namespace) ? "" : "/",
                                   kube_metadata(json, "name"));
    const struct object *cached =
        state_get_key(role->control->state, role->spec.catch_up_kind, key);
    int64_t version = 0;

    return cached && text_to_int(kube_metadata(json, "resourceVersion"), &version) &&
           cached->version == (uint64_t)version;
}

static void listed(void *context, enum kube_change change, struct json *object)
{
    struct role *role = context;
    struct error err = {0};

    (void)change;
    if (!is_cached(role, object) &&
        !control_learn(role->control, role->spec.catch_up_kind, object, &err))
        log_debug(&role->log, "skipping unreadable object", "error", err.text);
}

static void caught_up(void *context, const char *resource_version)
{
    (void)resource_version;
    end_catch_up(context);
    start_acting(context);
}

static void catch_up(struct role *role)
{
    static const struct kube_informer_handler handler = {.object = listed, .list_end = caught_up};
    struct kube_selection selection = {.resource = kind_resource(role->spec.catch_up_kind),
                                       .field_selector = role->spec.catch_up_fields,
                                       .for_decoding = true};

    role->phase = PHASE_CATCHING_UP;
    if (role->spec.catch_up)
        role->spec.catch_up(role->context);
    else
        role->catch_up = kube_informer_new(role->control->cluster, &selection, &handler, role);
}

static void list_everything(struct role *role);

static void elected(void *context)
{
    struct role *role = context;

    if (role->spec.follow_late)
        list_everything(role);
    else
        catch_up(role);
}

static void report_stopped(struct role *role, const struct error *why)
{
    if (role->options.stopped)
        role->options.stopped(role->options.context, why);
}

static void lease_lost(void *context, const struct error *why)
{
    struct role *role = context;

    timer_stop(&role->stop_timer);
    stop_acting(role);
    report_stopped(role, why);
}

static void released(void *context)
{
    struct role *role = context;

    report_stopped(role, role->rival.kind == ERROR_NONE ? NULL : &role->rival);
}

static void tidy(struct role *role)
{
    if (!role->tidy_passes || !writer_is_idle(role->control->writer) ||
        !kube_cluster_may_write(role->control->cluster))
        return;
    role->tidy_passes--;
    role->spec.tidy(role->context, role->rival.kind == ERROR_NONE);
}

static void resign(void *context)
{
    struct role *role = context;

    tidy(role);

    bool unsettled = !writer_is_idle(role->control->writer) ||
                     (role->spec.is_unsettled && role->spec.is_unsettled(role->context));

    if (unsettled && platform_monotonic_ms(role->control->platform) < role->settle_until_ms)
        timer_after(&role->stop_timer, SETTLE_POLL_MS);
    else if (role->election)
        kube_election_release(role->election, released);
    else
        released(role);
}

static void campaign(struct role *role)
{
    static const struct kube_election_handler handler = {.elected = elected, .lost = lease_lost};

    timer_stop(&role->sync_timer);
    role->phase = PHASE_STANDING_BY;
    role->election =
        kube_election_new(role->control->cluster, role->options.election, &handler, role);
}

static void go_on(void *context)
{
    struct role *role = context;

    if (role->phase == PHASE_STOPPED)
        return;
    if (role->options.election && !role->election)
        campaign(role);
    else
        start_acting(role);
}

static void give_way(void *context, const struct error *why)
{
    struct role *role = context;

    if (role->phase == PHASE_STOPPED)
        return;
    role->rival = *why;
    role_stop(role);
}

static void synced(void *context)
{
    static const struct rival_handler handler = {.clear = go_on, .found = give_way};
    struct role *role = context;
    const struct state *state = role->control->state;

    timer_stop(&role->sync_timer);
    log_info(&role->log, "caches synced", "nodes", LOG_VALUE("%u", state_count(state, KIND_NODE)),
             "pods", LOG_VALUE("%u", state_count(state, KIND_POD)));
    if (role->options.rivals && !role->rivals)
        role->rivals = rivals_new(role->control->cluster, state, role->options.election,
                                  role->options.rivals, &handler, role);
    else
        go_on(role);
}

static void report_syncing(void *context)
{
    struct role *role = context;
    const struct state *state = role->control->state;
    struct error why;

    if (role_ready(role, &why))
        return;
    if (role->spec.is_prepared)
        log_info(&role->log, "still syncing", "status", why.text);
    else
        log_info(&role->log, "still syncing", "status", why.text, "nodes",
                 LOG_VALUE("%u", state_count(state, KIND_NODE)), "pods",
                 LOG_VALUE("%u", state_count(state, KIND_POD)));
    timer_after(&role->sync_timer,
                ++role->sync_reports < FREQUENT_SYNC_REPORTS ? SYNC_REPORT_MS : MINUTE_MS);
}

static void list_everything(struct role *role)
{
    role->phase = PHASE_SYNCING;
    timer_after(&role->sync_timer, SYNC_REPORT_MS);
    if (role->spec.follow_late)
        role->spec.follow_late(role->context);
    cluster_sync_on_synced(role->control->sync, synced, role);
}

void role_reconsider(struct role *role)
{
    struct error why;
    bool leading = role->phase == PHASE_CATCHING_UP;
    bool prepared = role->spec.is_prepared(role->context, leading, &why);

    if (role->phase == PHASE_STANDING_BY && !prepared) {
        kube_election_free(role->election);
        role->election = NULL;
        role->phase = PHASE_SYNCING;
    } else if (role->phase == PHASE_SYNCING && prepared && role->options.election) {
        campaign(role);
    } else if ((role->phase == PHASE_SYNCING || leading) && prepared) {
        start_acting(role);
    }
}

static struct kube_election_options *copy_election(struct arena *arena,
                                                   const struct kube_election_options *options)
{
    struct kube_election_options *copy = arena_copy(arena, options, 1, sizeof(*options));

    copy->namespace = arena_strdup(arena, options->namespace);
    copy->name = arena_strdup(arena, options->name);
    copy->identity = arena_strdup(arena, options->identity);
    return copy;
}

struct role *role_new(const struct control *control, const struct role_spec *spec, void *context,
                      const struct role_options *options)
{
    struct role *role = NEW(struct role);

    *role = (struct role){.control = control,
                          .spec = *spec,
                          .context = context,
                          .options = *options,
                          .log = *kube_cluster_log(control->cluster)};
    role->log.name = spec->name;
    if (options->election)
        role->options.election = copy_election(&role->arena, options->election);
    if (options->rivals)
        role->options.rivals =
            arena_copy(&role->arena, options->rivals, 1, sizeof(*options->rivals));
    timer_init(&role->stop_timer, control->platform, resign, role);
    timer_init(&role->sync_timer, control->platform, report_syncing, role);
    if (options->election && spec->follow_late)
        campaign(role);
    else if (!spec->is_prepared)
        list_everything(role);
    else
        timer_after(&role->sync_timer, SYNC_REPORT_MS);
    return role;
}

void role_free(struct role *role)
{
    if (!role)
        return;
    stop_acting(role);
    timer_stop(&role->stop_timer);
    rivals_free(role->rivals);
    kube_election_free(role->election);
    arena_done(&role->arena);
    free(role);
}

void role_stop(struct role *role)
{
    if (role->phase == PHASE_STOPPED)
        return;
    if (role->phase == PHASE_ACTING && role->spec.tidy)
        role->tidy_passes = TIDY_PASSES;
    stop_acting(role);
    role->settle_until_ms = platform_monotonic_ms(role->control->platform) + role->spec.settle_ms;
    if (role->election)
        resign(role);
    else
        timer_after(&role->stop_timer, 0);
}

/* An outage passes by itself, and would mark every replica unready at once. */
static bool needs_a_person(const struct error *err)
{
    return err && (err->kind == ERROR_DENIED || err->kind == ERROR_NOT_FOUND);
}

bool role_ready(const struct role *role, struct error *err)
{
    const struct error *problem = cluster_sync_error(role->control->sync);

    if (role->phase == PHASE_STOPPED)
        return error_set(err, ERROR_NOT_READY, "shutting down");
    if (role->phase == PHASE_SYNCING && role->spec.is_prepared &&
        !role->spec.is_prepared(role->context, false, err))
        return false;
    if (role->rivals && rivals_delay(role->rivals))
        return error_set(err, ERROR_NOT_READY, "%s", rivals_delay(role->rivals));
    if (role->phase == PHASE_SYNCING)
        return error_set(err, ERROR_NOT_READY, "%s",
                         problem ? problem->text : "listing the cluster's objects");
    if (!needs_a_person(problem) && role->election)
        problem = kube_election_error(role->election);
    if (needs_a_person(problem))
        return error_set(err, ERROR_NOT_READY, "%s", problem->text);
    return true;
}

bool role_is_acting(const struct role *role)
{
    return role->phase == PHASE_ACTING;
}
