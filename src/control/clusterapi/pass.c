/* What a controller may ask for during a pass. */
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/clusterapi/conditions.h"
#include "control/clusterapi/plan.h"

unsigned capi_controller_writes(const struct capi_controller *row, enum capi_kind kind)
{
    unsigned own = VERB_BIT(VERB_PATCH) | VERB_BIT(VERB_PATCH_STATUS);

    return row->writes[kind] | (kind == row->kind ? own : 0);
}

static struct json *copy_in(struct arena *arena, const struct json *object)
{
    struct json *copy = json_copy(object);

    json_give(arena, copy);
    return copy;
}

static struct capi_wish *find_wish(const struct capi_pass *pass, enum write_verb verb,
                                   const struct json *object)
{
    VEC_EACH(wish, &pass->work->wishes)
        if (wish->verb == verb && text_equal(capi_uid(wish->before), capi_uid(object)))
            return wish;
    return NULL;
}

struct json *capi_edit(struct capi_pass *pass, const struct json *object)
{
    if (text_equal(capi_uid(object), capi_uid(pass->original)))
        return pass->object;

    const struct capi_wish *wish = find_wish(pass, VERB_PATCH, object);

    if (wish)
        return wish->after;
    vec_push(&pass->work->wishes,
             ((struct capi_wish){VERB_PATCH, object, copy_in(pass->arena, object)}));
    return vec_last(&pass->work->wishes).after;
}

void capi_create_take(struct capi_pass *pass, struct json *object)
{
    json_give(pass->arena, object);
    vec_push(&pass->work->wishes, ((struct capi_wish){VERB_CREATE, NULL, object}));
}

static void wish_deletion(struct capi_pass *pass, const struct json *object, bool if_unchanged)
{
    if (!capi_is_deleting(object) && !find_wish(pass, VERB_DELETE, object))
        vec_push(&pass->work->wishes,
                 ((struct capi_wish){VERB_DELETE, object, NULL, if_unchanged}));
}

void capi_delete(struct capi_pass *pass, const struct json *object)
{
    wish_deletion(pass, object, false);
}

void capi_delete_unchanged(struct capi_pass *pass, const struct json *object)
{
    wish_deletion(pass, object, true);
}

void capi_checkpoint(struct capi_pass *pass)
{
    struct capi_work *work = pass->work;
    struct json *now = copy_in(pass->arena, pass->object);

    vec_push(&work->wishes, ((struct capi_wish){VERB_PATCH, work->checkpoint, now}));
    work->checkpoint = now;
}

struct json *capi_new_object(const struct capi_pass *pass, enum capi_kind kind, const char *name)
{
    return kube_object_new(capi_resource(pass->capi->cache, kind), capi_namespace(pass->original),
                           name);
}

static const struct capi_secret *secret_for(struct capi_work *work, const char *name)
{
    VEC_EACH(secret, &work->secrets)
        if (text_equal(secret->name, name))
            return secret;
    vec_push(&work->secrets, ((struct capi_secret){xstrdup(name), CAPI_SYNCING}));
    return &vec_last(&work->secrets);
}

struct capi_found capi_read_secret(struct capi_pass *pass, const char *name)
{
    const struct capi_secret *secret = secret_for(pass->work, name);
    struct capi_found found = {.outcome = secret->outcome, .message = ""};
    struct error err;

    if (secret->outcome == CAPI_FOUND) {
        struct json *object = json_parse(secret->text, strlen(secret->text), &err);

        json_give(pass->arena, object);
        found.object = object;
    } else if (secret->outcome == CAPI_FAILED) {
        found.message =
            arena_printf(pass->arena, "Secret %s cannot be read: %s", name, secret->text);
    } else {
        found.message = arena_printf(pass->arena, "Secret %s %s", name,
                                     secret->text ? "does not exist" : "has not been read yet");
    }
    return found;
}

void capi_record(const struct capi *capi, enum capi_kind kind, const char *key, const char *uid,
                 bool warning, struct capi_note note)
{
    size_t length = strcspn(key, "/");
    AUTO_FREE char *namespace = xstrndup(key, length);
    struct kube_event event = {
        .resource = capi_resource(capi->cache, kind),
        .namespace = namespace,
        .name = key + length + 1,
        .uid = uid,
        .warning = warning,
        .reason = note.reason,
        .message = note.message,
    };

    kube_record(capi->control->recorder, &event);
}

void capi_event(struct capi_pass *pass, const char *reason, const char *format, ...)
{
    struct capi_plan *plan = &pass->work->plan;
    va_list arguments;

    va_start(arguments, format);

    struct capi_note note = {arena_strdup(&plan->arena, reason),
                             arena_vprintf(&plan->arena, format, arguments)};

    va_end(arguments);
    vec_push_in(&plan->arena, &plan->events, note);
}

void capi_warning(struct capi_pass *pass, const char *reason, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);

    struct capi_note note = {reason, arena_vprintf(pass->arena, format, arguments)};

    va_end(arguments);
    capi_record(pass->capi, pass->work->row->kind, pass->key, capi_uid(pass->original), true, note);
}

void *capi_memory(struct capi_pass *pass, size_t size)
{
    if (!pass->work->memory)
        pass->work->memory = xcalloc(1, size);
    return pass->work->memory;
}

static bool write_paused(struct capi_pass *pass)
{
    SCOPED_BUF(message);
    bool paused = capi_is_paused(pass->cluster, pass->object);

    if (capi_is_paused(pass->cluster, NULL))
        buf_add_text(&message, "The Cluster has spec.paused set");
    if (capi_is_paused(NULL, pass->object)) {
        buf_separate(&message, "; ");
        buf_printf(&message, "The %s has the annotation " CAPI_PAUSED_ANNOTATION,
                   capi_kind_name(pass->object));
    }
    capi_set_condition(pass, pass->object, "Paused", paused ? CONDITION_TRUE : CONDITION_FALSE,
                       paused ? "Paused" : "NotPaused", buf_text(&message));
    return paused;
}

bool capi_begin(struct capi_pass *pass, const char *finalizer)
{
    /* In the shadow the finalizer never arrives, and would hide all that comes after it. */
    if (finalizer && capi_set_finalizer(pass->object, finalizer, true) && !pass->capi->shadow)
        return false;
    return pass->cluster && !write_paused(pass);
}
