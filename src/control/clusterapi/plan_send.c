/* Carries a plan out, one request at a time, or under --shadow reports it. */
#include <assert.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hash.h"
#include "base/text.h"
#include "control/clusterapi/plan.h"
#include "control/clusterapi/runner.h"

/* During a large rollout a key may write this often without a rest, and still make progress. */
#define BUSY_ROUNDS 256

static const char *const VERB_NAMES[] = {
    [VERB_CREATE] = "create",
    [VERB_PATCH] = "patch",
    [VERB_PATCH_STATUS] = "status",
    [VERB_DELETE] = "delete",
};

static bool is_patch(const struct capi_step *step)
{
    return step->verb == VERB_PATCH || step->verb == VERB_PATCH_STATUS;
}

void capi_secrets_clear(struct capi_work *work)
{
    VEC_EACH(secret, &work->secrets) {
        free(secret->name);
        free(secret->text);
    }
    vec_done(&work->secrets);
}

static struct capi_secret *unread_secret(const struct capi_work *work)
{
    VEC_EACH(secret, &work->secrets)
        if (secret->outcome == CAPI_SYNCING)
            return secret;
    return NULL;
}

static bool read_next_secret(struct task *task);

static void secret_read(void *context, const struct kube_reply *reply)
{
    struct task *task = context;
    struct capi_secret *secret = unread_secret(task->memory);
    SCOPED_BUF(text);

    if (kube_reply_ok(reply)) {
        secret->outcome = CAPI_FOUND;
        json_write(&text, reply->object);
    } else {
        secret->outcome =
            reply->error.kind == ERROR_NOT_FOUND && !reply->unserved ? CAPI_MISSING : CAPI_FAILED;
        buf_add_text(&text, reply->error.text);
    }
    secret->text = buf_take(&text);
    operation_clear(&task->operation);
    if (!read_next_secret(task))
        controller_wake(task->controller, task->key);
}

static bool read_next_secret(struct task *task)
{
    const struct capi_secret *secret = unread_secret(task->memory);

    if (!secret)
        return false;

    AUTO_FREE char *namespace = xstrndup(task->key, strcspn(task->key, "/"));
    struct kube_request request = {KUBE_GET, &KUBE_SECRETS, namespace, secret->name};

    task->operation = kube_call(task->control->cluster, &request, secret_read, task);
    return true;
}

/* Patches that succeeded and yet moved no version changed nothing: the server dropped their fields,
 * or set them back. 0 for a plan with other steps. */
static uint64_t fingerprint(const struct capi_plan *plan)
{
    uint64_t hash = 0;

    VEC_EACH(step, &plan->steps) {
        if (!is_patch(step))
            return 0;
        hash = hash_mix(hash_mix(hash_mix(hash, hash_text(step->uid)), hash_text(step->version)),
                        hash_text(step->body));
    }
    return hash;
}

static void record_events(const struct task *task)
{
    const struct capi_work *work = task->memory;

    VEC_EACH(note, &work->plan.events)
        capi_record(work->capi, work->row->kind, task->key, task->memory_uid, false, *note);
}

static void finish(struct task *task, bool complete)
{
    struct capi_work *work = task->memory;

    if (complete) {
        record_events(task);
    } else {
        work->sent = 0;
        capi_secrets_clear(work);
    }
    capi_plan_clear(&work->plan);
    list_remove(&work->sending);
    if (++work->rounds < BUSY_ROUNDS)
        task->streak = 0;
    task_finish(task, work->failure);
}

static void send_next(struct task *task);

static void note_failure(struct capi_work *work, const struct capi_step *step,
                         const struct error *err)
{
    if (work->failure)
        return;
    work->failure = NEW(struct error);
    error_set(work->failure, err->kind, "%s %s: %s", step->kind, step->name, err->text);
}

static void written(void *context, const struct kube_reply *reply)
{
    struct task *task = context;
    struct capi_work *work = task->memory;
    struct capi_plan *plan = &work->plan;
    const struct capi_step *step = &plan->steps.items[plan->next++];
    enum error_kind kind = reply->error.kind;

    operation_clear(&task->operation);
    if (text_equal(step->kind, KUBE_SECRETS.kind))
        capi_secrets_clear(work);
    if (kind == ERROR_CONFLICT) {
        finish(task, false);
        return;
    }
    if (kind == ERROR_NONE && is_patch(step)) {
        const char *version =
            arena_strdup(&plan->arena, kube_metadata(reply->object, "resourceVersion"));

        VEC_EACH(other, &plan->steps)
            if (text_equal(other->uid, step->uid))
                other->version = version;
    } else if (kind != ERROR_NONE && !step->dispensable) {
        note_failure(work, step, &reply->error);
    }
    send_next(task);
}

static struct operation *start_step(struct task *task, const struct capi_step *step)
{
    const struct capi_work *work = task->memory;
    struct capi_cache *cache = work->capi->cache;
    struct error err;
    AUTO_JSON struct json *body =
        step->body ? json_parse(step->body, strlen(step->body), &err) : NULL;
    AUTO_JSON struct json *target = json_new_object();
    struct json *metadata = json_ensure_object(target, "metadata");

    assert(body || !step->body);
    if (step->verb == VERB_CREATE)
        return capi_write_create(cache, body, written, task);
    json_set_string(target, "apiVersion", step->api_version);
    json_set_string(target, "kind", step->kind);
    json_set_string(metadata, "namespace", step->namespace);
    json_set_string(metadata, "name", step->name);
    json_set_string(metadata, "uid", step->uid);
    json_set_string(metadata, "resourceVersion", step->version);
    if (step->verb == VERB_DELETE)
        return capi_write_delete(cache, target, step->if_unchanged, written, task);
    if (work->failure)
        json_remove(json_get(body, "status"), "observedGeneration");
    return capi_write_patch(cache, target, step->verb == VERB_PATCH_STATUS ? "status" : NULL, body,
                            written, task);
}

static void send_next(struct task *task)
{
    struct capi_work *work = task->memory;
    struct capi_plan *plan = &work->plan;

    for (; plan->next < plan->steps.count; plan->next++) {
        const struct capi_step *step = &plan->steps.items[plan->next];

        if (!work->failure || (step->own && step->verb == VERB_PATCH_STATUS)) {
            task->operation = start_step(task, step);
            return;
        }
    }
    finish(task, !work->failure);
}

/* Names and timestamps differ from pass to pass, so a write is told once for each version of its
 * object. Only core objects' patches are shown: the others may hold secrets. */
static void report(const struct task *task)
{
    const struct capi_work *work = task->memory;
    uint32_t creations = 0;

    VEC_EACH(step, &work->plan.steps) {
        SCOPED_ARENA(arena);
        const char *key = arena_printf(&arena, "%s/%s", step->namespace, step->name);
        bool shown = is_patch(step) && text_starts_with(step->api_version, CAPI_GROUP "/");
        struct capi_shadow_write write = {
            .verb = VERB_NAMES[step->verb],
            .kind = step->kind,
            .key = key,
            .detail = shown ? step->body : NULL,
            .identity = step->verb == VERB_CREATE
                            ? arena_printf(&arena, "%s %u", task->memory_uid, creations++)
                            : arena_printf(&arena, "%s %s", task->memory_uid, step->uid),
            .state = step->version,
        };

        capi_runner_shadow(work->capi->runner, &task->controller->log, &write);
    }
}

bool capi_plan_send(struct task *task)
{
    struct capi_work *work = task->memory;
    struct capi_plan *plan = &work->plan;
    uint64_t print = fingerprint(plan);

    /* The pass that has the Secrets will know better what to write. */
    if (read_next_secret(task)) {
        capi_plan_clear(plan);
        return true;
    }
    free(work->failure);
    work->failure = NULL;
    if (work->capi->shadow) {
        report(task);
    } else if (plan->steps.count == 0) {
        work->sent = 0;
        record_events(task);
    } else if (!print || print != work->sent) {
        work->sent = print;
        send_next(task);
        return true;
    }
    capi_plan_clear(plan);
    capi_secrets_clear(work);
    work->rounds = 0;
    return false;
}
