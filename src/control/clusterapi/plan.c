/* From a pass's wishes to the least requests that fulfil them. */
#include "control/clusterapi/plan.h"

#include <assert.h>

#include "base/text.h"

static bool may_write(const struct capi_controller *row, const struct json *object,
                      enum write_verb verb)
{
    SCOPED_ARENA(arena);
    const char *group = capi_group_of(&arena, object);
    unsigned verbs = *group ? row->provider_writes : row->secret_writes;

    for (enum capi_kind kind = 0; kind < CAPI_CORE_COUNT; kind++)
        if (text_equal(capi_core_resource(kind)->group, group) &&
            text_equal(capi_core_resource(kind)->kind, capi_kind_name(object)))
            verbs = capi_controller_writes(row, kind);
    return verbs & VERB_BIT(verb);
}

static struct capi_step *add_step(struct capi_pass *pass, enum write_verb verb,
                                  const struct json *object, const struct json *body)
{
    struct capi_plan *plan = &pass->work->plan;
    struct arena *arena = &plan->arena;
    SCOPED_BUF(text);
    bool listed = may_write(pass->work->row, object, verb);

    assert(listed);
    (void)listed;
    if (body)
        json_write(&text, body);

    struct capi_step step = {
        .verb = verb,
        .api_version = arena_strdup(arena, json_string_or(json_get(object, "apiVersion"), "")),
        .kind = arena_strdup(arena, capi_kind_name(object)),
        .namespace = arena_strdup(arena, capi_namespace(object)),
        .name = arena_strdup(arena, capi_name(object)),
        .uid = arena_strdup(arena, capi_uid(object)),
        .version = arena_strdup(arena, kube_metadata(object, "resourceVersion")),
        .body = arena_strdup_or_null(arena, buf_text(&text)),
        .own = text_equal(capi_uid(object), capi_uid(pass->original)),
    };

    vec_push_in(arena, &plan->steps, step);
    return &vec_last(&plan->steps);
}

static void add_edit(struct capi_pass *pass, const struct json *before, const struct json *after)
{
    AUTO_JSON struct json *patch = capi_diff(before, after);
    AUTO_JSON struct json *status = json_new_object();
    bool has_status = json_get(patch, "status") != NULL;
    bool lets_go = capi_is_deleting(before) && json_at(patch, "metadata.finalizers");

    if (has_status)
        json_set(status, "status", json_detach(patch, json_get(patch, "status")));
    if (has_status && lets_go)
        add_step(pass, VERB_PATCH_STATUS, before, status)->dispensable = true;
    if (json_first(patch))
        add_step(pass, VERB_PATCH, before, patch);
    if (has_status && !lets_go)
        add_step(pass, VERB_PATCH_STATUS, before, status);
}

void capi_plan_make(struct capi_pass *pass)
{
    struct capi_work *work = pass->work;

    VEC_EACH(wish, &work->wishes)
        if (wish->verb == VERB_PATCH)
            add_edit(pass, wish->before, wish->after);
        else
            add_step(pass, wish->verb, wish->after ? wish->after : wish->before, wish->after)
                ->if_unchanged = wish->if_unchanged;
    add_edit(pass, work->checkpoint, pass->object);
    vec_done(&work->wishes);
    work->checkpoint = NULL;
}

void capi_plan_clear(struct capi_plan *plan)
{
    arena_done(&plan->arena);
    *plan = (struct capi_plan){0};
}
