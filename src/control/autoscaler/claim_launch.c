/* Launching a claim's instance, and recording it.
 *
 * The provider's answer is kept until the claim shows it. If the process dies first, the next one
 * asks again and is given the same instance. */
#include "base/alloc.h"
#include "codec/encode.h"
#include "control/autoscaler/claim_stages.h"
#include "control/autoscaler/cloud_calls.h"
#include "net/pace.h"
#include "state/pool_catalogs.h"

#define UNDER_WAY_POLL_MS SECOND_MS

struct launch {
    /* Of the instance, once there is one. */
    struct json *labels;
    struct json *annotations;
    struct json *status;

    /* Of the latest attempt, if it failed or is under way. */
    bool under_way;
    enum error_kind error;
    char *error_text;
    struct backoff backoff;
    int64_t retry_ms;
};

void claim_launch_forget(void *memory)
{
    struct launch *launch = memory;

    json_free(launch->labels);
    json_free(launch->annotations);
    json_free(launch->status);
    free(launch->error_text);
}

/* Until a device plugin reports them, the claim must promise the resources that it was planned
 * with, or its pods would be planned for again. A provider knows only the machine's own. */
static void add_overlaid(const struct task *task, struct instance *instance, struct arena *arena)
{
    const struct node_claim *claim = task_claim(task);
    const struct catalog *catalog =
        claim ? state_catalog(task->control->state, pool_name_of(claim), claim->spec.class_ref.key)
              : NULL;
    const struct instance_type *type =
        catalog_find(catalog, labels_get(instance->labels, KNOWN(LABEL_INSTANCE_TYPE)));

    if (type && type->overlaid.count)
        machine_add_resources(&instance->capacity, &instance->allocatable, type->overlaid, arena);
}

static void keep_instance(const struct task *task, const struct instance *reported)
{
    SCOPED_ARENA(arena);
    struct launch *launch = task->memory;
    struct instance *instance = arena_copy(&arena, reported, 1, sizeof(*reported));

    add_overlaid(task, instance, &arena);
    launch->labels = labels_encode(instance->labels);
    launch->annotations = labels_encode(instance->annotations);
    launch->status = json_new_object();
    json_set_string(launch->status, "providerID", instance->ref.provider_id);
    json_set(launch->status, "capacity", resources_encode(instance->capacity));
    json_set(launch->status, "allocatable", resources_encode(instance->allocatable));
    if (instance->image_id[0])
        json_set_string(launch->status, "imageID", instance->image_id);
}

static void keep_failure(struct task *task, struct launch *launch, const struct error *err)
{
    if (!launch->error_text || launch->under_way)
        launch->backoff = (struct backoff){SECOND_MS, MINUTE_MS};
    launch->under_way = false;
    free(launch->error_text);
    launch->error = err->kind;
    launch->error_text = xstrdup(err->text);
    launch->retry_ms = control_now_ms(task->control) +
                       backoff_next_ms(&launch->backoff, &task->control->platform->rng);
    log_error(&task->controller->log, "launch failed", "NodeClaim", task->key, "error", err->text);
}

static void keep_progress(struct task *task, struct launch *launch, const char *text)
{
    free(launch->error_text);
    launch->under_way = true;
    launch->error = ERROR_NONE;
    launch->error_text = xstrdup(text);
    launch->retry_ms = control_now_ms(task->control) + UNDER_WAY_POLL_MS;
}

static void launched(void *context, const struct provider_reply *reply)
{
    struct task *task = context;

    if (reply->under_way)
        keep_progress(task, task->memory, reply->error.text);
    else if (reply->error.kind == ERROR_NONE)
        keep_instance(task, &reply->instances[0]);
    else
        keep_failure(task, task->memory, &reply->error);
    task_finish(task, NULL);
}

/* Adds to `patch`, at `path`, the members of `wanted` whose keys `present` lacks. */
static void add_missing(struct json *patch, const char *path, const struct json *wanted,
                        const struct labels *present)
{
    JSON_EACH(member, wanted)
        if (!labels_get_text(present, json_key(member)))
            json_set(json_ensure_object(patch, path), json_key(member), json_copy(member));
}

/* Labels go first: a claim that counts as launched says what it was launched as. */
static void record_instance(struct task *task, const struct node_claim *claim,
                            const struct launch *launch, struct status_edit *edit)
{
    struct json *patch = json_new_object();

    add_missing(patch, "metadata.labels", launch->labels, claim->meta.labels);
    add_missing(patch, "metadata.annotations", launch->annotations, claim->annotations);
    if (json_count(patch) > 0) {
        task_patch_take(task, claim, patch, 0);
        return;
    }
    json_free(patch);
    json_merge(status_fields(edit), launch->status);
    status_set_true(edit, CONDITION_LAUNCHED);
    status_set(edit, CONDITION_REGISTERED, CONDITION_UNKNOWN, "NodeNotFound", NOT_JOINED_MESSAGE);
}

/* The reason to give the claim up after a failed attempt, or NULL to try again. */
static const char *final_reason(const struct task *task, const struct node_claim *claim,
                                const struct launch *launch, int64_t now_ms)
{
    if (launch->error == ERROR_NO_CAPACITY)
        return REASON_NO_CAPACITY;
    if (launch->error == ERROR_NOT_READY)
        return REASON_CLASS_NOT_READY;
    if (now_ms >= claim_timeout_at(task, claim, CONDITION_LAUNCHED))
        return REASON_LAUNCH_TIMEOUT;
    return NULL;
}

int64_t claim_launch(struct task *task, const struct node_claim *claim, struct status_edit *edit)
{
    struct launch *launch = task_memory(task, claim, sizeof(*launch));

    if (launch->status) {
        record_instance(task, claim, launch, edit);
        return NEVER_MS;
    }

    /* However old, a claim gets one attempt, which adopts what an earlier leader launched. */
    if (launch->error_text) {
        const char *reason = final_reason(task, claim, launch, edit->now_ms);

        if (reason) {
            if (launch->under_way)
                provider_set_aside(fleet_of(task->control)->provider, claim);
            status_set(edit, CONDITION_LAUNCHED, CONDITION_FALSE, reason, launch->error_text);
            return NEVER_MS;
        }
        if (edit->now_ms < launch->retry_ms) {
            status_set(edit, CONDITION_LAUNCHED, CONDITION_UNKNOWN,
                       launch->under_way ? "Provisioning" : "LaunchFailed", launch->error_text);
            return MIN(launch->retry_ms, claim_timeout_at(task, claim, CONDITION_LAUNCHED));
        }
    }
    if (!kube_cluster_may_write(task->control->cluster))
        return edit->now_ms + STALE_RETRY_MS;
    return task_launch(task, claim, launched);
}
