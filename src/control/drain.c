/* Draining a node. It never ends on the cache's word alone: the server lists the pods last. */
#include "control/drain.h"

#include "base/alloc.h"
#include "base/map.h"
#include "base/text.h"
#include "control/surge.h"
#include "kube/clock.h"
#include "model/surge.h"
#include "model/volume.h"
#include "net/pace.h"

#define POLL_MS SECOND_MS
#define RETRY_FIRST_MS 100
#define RETRY_LIMIT_MS (10 * SECOND_MS)

enum removal_stage {
    STAGE_SURGING,
    STAGE_EVICTING,
    STAGE_FORCING,
};

/* The attempts to remove one pod. */
struct removal {
    struct drain *drain;
    const struct pod *pod; /* retained */
    struct operation *operation;
    struct backoff backoff;
    int64_t retry_ms;
    int64_t surge_until_ms;
    enum removal_stage stage;
    bool forced;
};

struct drain {
    struct drain_options options;
    char *node_name;
    int64_t started_ms;
    struct map removals; /* by pod UID */

    struct operation *listing;
    struct backoff list_backoff;
    int64_t list_after_ms;
    bool confirmed; /* the server has listed no pod that must go */
};

struct leaver {
    const struct pod *pod;
    int32_t wave;
};

struct leavers {
    VEC(struct leaver) list;
    int32_t first_wave;
};

struct drain *drain_new(const struct drain_options *options, const char *node_name)
{
    struct drain *drain = NEW(struct drain);

    drain->options = *options;
    drain->node_name = xstrdup(node_name);
    drain->started_ms = control_now_ms(options->control);
    drain->list_backoff = (struct backoff){POLL_MS, RETRY_LIMIT_MS};
    evictor_gather(options->evictor);
    return drain;
}

static void removal_free(void *value)
{
    struct removal *removal = value;

    operation_free(removal->operation);
    object_release(removal->pod);
    free(removal);
}

void drain_free(struct drain *drain)
{
    if (!drain)
        return;
    operation_free(drain->listing);
    map_done_with(&drain->removals, removal_free);
    free(drain->node_name);
    free(drain);
}

static struct removal *removal_for(struct drain *drain, const struct pod *pod)
{
    struct removal *removal = map_get(&drain->removals, pod->meta.uid);

    if (!removal) {
        removal = NEW(struct removal);
        removal->drain = drain;
        removal->pod = pod;
        removal->backoff = (struct backoff){RETRY_FIRST_MS, RETRY_LIMIT_MS};
        object_retain(pod);
        map_put(&drain->removals, pod->meta.uid, removal);
    }
    return removal;
}

/* The backoff of one stage must not delay the next: it could eat into the last grace period. */
static void enter_stage(struct removal *removal, enum removal_stage stage)
{
    if (removal->stage == stage)
        return;
    operation_clear(&removal->operation);
    removal->stage = stage;
    removal->retry_ms = 0;
    removal->backoff.failures = 0;
}

static void report_removal(struct removal *removal, const struct error *err)
{
    const struct drain_options *options = &removal->drain->options;
    const char *node = removal->drain->node_name;
    SCOPED_ARENA(arena);
    const char *pod = object_key(&arena, &removal->pod->meta);

    if (err->kind == ERROR_NONE && removal->stage == STAGE_SURGING) {
        log_info(options->log, "starting a pod's successor first", "Pod", pod, "Node", node);
        control_event(options->control, removal->pod, "Surging",
                      "Released from its ReplicaSet; it stays until its successor is Ready");
    } else if (err->kind == ERROR_NONE && removal->stage == STAGE_FORCING) {
        log_info(options->log, "deleted pod to meet the deadline", "Pod", pod, "Node", node);
        control_event(options->control, removal->pod, "Disrupted",
                      arena_printf(&arena, "Deleted to meet the deadline of node %s", node));
    } else if (err->kind == ERROR_NONE) {
        control_event(options->control, removal->pod, "Evicted",
                      arena_printf(&arena, "Evicted from node %s, which is going away", node));
    } else if (err->kind == ERROR_THROTTLED) {
        log_debug(options->log, "eviction refused", "Pod", pod, "Node", node, "error", err->text);
    } else if (err->kind != ERROR_NOT_FOUND && err->kind != ERROR_CONFLICT) {
        log_error(options->log, "cannot remove pod", "Pod", pod, "Node", node, "error", err->text,
                  "hint", control_hint(err));
    }
}

static void removal_ended(void *context, const struct kube_reply *reply)
{
    struct removal *removal = context;
    const struct drain_options *options = &removal->drain->options;
    int64_t wait_ms = backoff_next_ms(&removal->backoff, &options->control->platform->rng);

    removal->retry_ms = control_now_ms(options->control) + wait_ms;
    removal->forced = removal->stage == STAGE_FORCING && kube_reply_ok(reply);
    report_removal(removal, &reply->error);
    if (removal->stage == STAGE_EVICTING && options->evicted)
        options->evicted(options->context, reply);
    operation_clear(&removal->operation);
    options->wake(options->context);
}

/* Whether the removal may send a request now. If it must wait, `progress` learns until when. */
static bool is_due(const struct removal *removal, int64_t now_ms, struct drain_progress *progress)
{
    if (removal->operation)
        return false;
    if (now_ms < removal->retry_ms)
        progress->next_ms = MIN(progress->next_ms, removal->retry_ms);
    return now_ms >= removal->retry_ms;
}

static void force_out(struct drain *drain, const struct pod *pod, int64_t now_ms,
                      int64_t deadline_ms, struct drain_progress *progress)
{
    int64_t grace_seconds = MAX(1, (deadline_ms - now_ms) / SECOND_MS);

    if (pod->meta.deleted_ms && pod->meta.deleted_ms <= now_ms + grace_seconds * SECOND_MS)
        return;

    struct removal *removal = removal_for(drain, pod);

    enter_stage(removal, STAGE_FORCING);
    if (!removal->forced && is_due(removal, now_ms, progress))
        removal->operation = writer_delete(drain->options.control->writer, pod, grace_seconds,
                                           removal_ended, removal);
}

/* Takes the next step of the pod's surge. Returns whether that is over, or was never needed. */
static bool surge(struct removal *removal, const struct pod *pod, int64_t now_ms)
{
    const struct drain_options *options = &removal->drain->options;
    const struct control *control = options->control;

    if (pod->released ? surge_has_delivered(control->state, pod)
                      : !surge_is_needed(control->state, pod))
        return true;
    if (pod->released)
        removal->surge_until_ms = pod_surge_until_ms(pod);
    else if (!removal->surge_until_ms)
        removal->surge_until_ms = now_ms + pod->extras->surge_seconds * SECOND_MS;
    if (now_ms >= removal->surge_until_ms) {
        log_warn(options->log, "a pod's successor is not ready in time", "namespace",
                 atom_text(pod->meta.namespace), "Pod", pod->meta.name);
        control_warning(control, pod, "SurgeFailed",
                        "No successor was Ready in time; evicting as disruption budgets allow");
        return true;
    }
    if (pod->released)
        removal->retry_ms = now_ms + POLL_MS;
    else
        removal->operation =
            surge_release(control, pod, removal->surge_until_ms, removal_ended, removal);
    return false;
}

static void evict(struct drain *drain, const struct pod *pod, int64_t now_ms,
                  struct drain_progress *progress)
{
    const struct drain_options *options = &drain->options;
    struct removal *removal = removal_for(drain, pod);

    if (!options->may_evict(options->context, pod, now_ms)) {
        operation_clear(&removal->operation); /* it may have been protected while it queued */
        progress->blocked = true;
        return;
    }
    if (removal->stage == STAGE_SURGING &&
        !(is_due(removal, now_ms, progress) && surge(removal, pod, now_ms)))
        return;
    enter_stage(removal, STAGE_EVICTING);
    progress->blocked |= removal->backoff.failures > 0;
    if (!removal->operation) {
        int64_t delay_ms = removal->retry_ms ? MAX(1, removal->retry_ms - now_ms) : 0;

        removal->operation = evictor_evict(options->evictor, pod, delay_ms, removal_ended, removal);
    }
}

/* The pods that must go, held by `arena`, since starting a write changes the host. */
static struct leavers find_leavers(const struct drain *drain, int64_t now_ms, struct arena *arena)
{
    const struct drain_options *options = &drain->options;
    const struct host *host = state_host_of_node(options->control->state, drain->node_name);
    struct leavers leavers = {.first_wave = DRAIN_STAYS};

    for (uint32_t i = 0; host && i < host->pods.count; i++) {
        const struct pod *pod = host->pods.items[i];
        int32_t wave = options->wave(options->context, pod, now_ms);

        if (wave == DRAIN_STAYS)
            continue;
        object_retain(pod);
        object_give(arena, pod);
        vec_push_in(arena, &leavers.list, (struct leaver){pod, wave});
        leavers.first_wave = MIN(leavers.first_wave, wave);
    }
    return leavers;
}

static void remove_pods(struct drain *drain, int64_t now_ms, int64_t deadline_ms,
                        struct drain_progress *progress)
{
    SCOPED_ARENA(arena);
    struct leavers leavers = find_leavers(drain, now_ms, &arena);

    VEC_EACH(leaver, &leavers.list) {
        if (deadline_ms != NEVER_MS && deadline_ms - now_ms <= leaver->pod->grace_period_ms)
            force_out(drain, leaver->pod, now_ms, deadline_ms, progress);
        else if (leaver->wave == leavers.first_wave && !leaver->pod->meta.deleted_ms)
            evict(drain, leaver->pod, now_ms, progress);
    }
    progress->waiting = leavers.list.count;
}

static bool learn_pods(const struct control *control, const struct kube_reply *reply,
                       struct error *err)
{
    if (!kube_reply_ok(reply)) {
        *err = reply->error;
        return false;
    }
    JSON_EACH(item, json_get(reply->object, "items")) {
        const char *namespace = kube_metadata(item, "namespace");
        AUTO_FREE char *key = xprintf("%s/%s", namespace, kube_metadata(item, "name"));
        const struct pod *known = state_get_key(control->state, KIND_POD, key);

        /* A pod that cannot be decoded may have a stand-in, which has already been judged. */
        bool judged =
            known && known->node_name && text_equal(known->meta.uid, kube_metadata(item, "uid"));

        if (!judged && !control_learn(control, KIND_POD, item, err))
            return false;
    }
    return true;
}

static void pods_listed(void *context, const struct kube_reply *reply)
{
    struct drain *drain = context;
    const struct control *control = drain->options.control;
    struct error err = {0};

    operation_clear(&drain->listing);
    drain->confirmed = learn_pods(control, reply, &err);
    if (!drain->confirmed) {
        log_error(drain->options.log, "cannot confirm that the node is empty", "Node",
                  drain->node_name, "error", err.text, "hint", control_hint(&err));
        drain->list_after_ms = control_now_ms(control) +
                               backoff_next_ms(&drain->list_backoff, &control->platform->rng);
    }
    drain->options.wake(drain->options.context);
}

/* Whether a pod that stays on the node uses the volume, which will then never detach. */
static bool volume_stays(const struct state *state, const struct host *host, const char *volume)
{
    VEC_EACH(pod, &host->pods) {
        VEC_EACH(name, &(*pod)->extras->volume_claims) {
            const struct volume_claim *claim =
                state_get(state, KIND_VOLUME_CLAIM, (*pod)->meta.namespace, *name);

            if (claim && text_equal(claim->volume_name, volume))
                return true;
        }
    }
    return false;
}

static uint32_t count_volumes(const struct drain *drain)
{
    const struct state *state = drain->options.control->state;
    const struct host *host = state_host_of_node(state, drain->node_name);
    const struct atom *node = atom_find(&state_interner(state)->atoms, drain->node_name);
    uint32_t count = 0;

    if (!host || !node)
        return 0;
    STATE_EACH(struct volume_attachment, attachment, state, KIND_VOLUME_ATTACHMENT)
        if (attachment->node_name == node && attachment->volume_name)
            count += !volume_stays(state, host, attachment->volume_name);
    return count;
}

struct drain_progress drain_step(struct drain *drain, int64_t deadline_ms)
{
    const struct control *control = drain->options.control;
    int64_t now_ms = control_now_ms(control);
    struct drain_progress progress = {.phase = DRAIN_PODS, .next_ms = now_ms + POLL_MS};

    /* By such a clock, protections have lapsed and pods that are stopping are overdue. */
    if (kube_clock_is_ahead(control->cluster))
        return progress;
    remove_pods(drain, now_ms, deadline_ms, &progress);
    if (progress.waiting > 0) {
        drain->confirmed = false;
        operation_clear(&drain->listing);
        return progress;
    }
    if (!drain->confirmed) {
        int64_t list_ms = MAX(drain->started_ms + drain->options.minimum_ms, drain->list_after_ms);

        if (!drain->listing && now_ms >= list_ms)
            drain->listing = control_list_pods(control, drain->node_name, pods_listed, drain);
        return progress;
    }

    progress.waiting = count_volumes(drain);
    if (progress.waiting == 0 &&
        cluster_sync_current(control->sync, KIND_BIT(KIND_VOLUME_ATTACHMENT)))
        progress.phase = DRAIN_DONE;
    else
        progress.phase = now_ms >= deadline_ms ? DRAIN_DONE_WITH_VOLUMES : DRAIN_VOLUMES;
    return progress;
}
