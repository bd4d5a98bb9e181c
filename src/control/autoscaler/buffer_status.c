/* Keeps each CapacityBuffer's status as the provisioner's latest plan has it. */
#include "control/autoscaler/buffer_status.h"

#include "base/alloc.h"
#include "base/text.h"

#define CONDITION_RESOLVED "ReadyForProvisioning"
#define CONDITION_PROVISIONING "Provisioning"

/* The arena holds copies of the accounts, with all that they refer to. */
struct reports {
    struct arena arena;
    struct map *by_key;
};

static bool template_changed(const struct pod_template *before, const struct pod_template *after)
{
    return !before || !after || !before->pod || !after->pod ||
           before->generation != after->generation || before->replicas != after->replicas ||
           before->pod->class != after->pod->class;
}

bool buffers_are_affected(const struct state *state, enum kind kind, const void *before,
                          const void *after)
{
    const struct object *object = changed_object(before, after);

    if (!state_count(state, KIND_CAPACITY_BUFFER))
        return false;

    /* A pod that is bound may have taken a buffer's room. */
    if (kind == KIND_POD)
        return after && ((const struct pod *)after)->node_name &&
               (!before || !((const struct pod *)before)->node_name);
    if (kind == KIND_NODE_CLAIM)
        return claim_became(before, after, CONDITION_INITIALIZED);
    if (kind == KIND_CAPACITY_BUFFER)
        return !before || !after ||
               ((const struct capacity_buffer *)before)->generation !=
                   ((const struct capacity_buffer *)after)->generation;
    if (!(BUFFER_KINDS & KIND_BIT(kind)) || !template_changed(before, after))
        return false;
    STATE_EACH(struct capacity_buffer, buffer, state, KIND_CAPACITY_BUFFER)
        if (buffer->template_kind == kind && buffer->meta.namespace == object->namespace &&
            text_equal(buffer->template_name, object->name))
            return true;
    return false;
}

static void hold(struct arena *arena, const void *object)
{
    object_retain(object);
    object_give(arena, object);
}

void buffers_report(const struct control *control, const struct plan *plan)
{
    struct controller *controller = manager_find(fleet_of(control)->manager, &BUFFER_STATUS);
    struct reports *reports = controller ? controller->data : NULL;

    if (!reports)
        return;

    struct arena *arena = &reports->arena;

    arena_done(arena);
    *reports = (struct reports){0};
    reports->by_key = map_new_in(arena);
    VEC_EACH(account, &plan->buffers) {
        struct buffer_account *copy = arena_copy(arena, account, 1, sizeof(*account));
        const char *key = object_key(arena, &account->buffer->meta);

        hold(arena, copy->buffer);
        hold(arena, copy->template);
        copy->size.problem = arena_strdup_or_null(arena, account->size.problem);
        copy->why_unplaced = arena_strdup_or_null(arena, account->why_unplaced);
        map_put(reports->by_key, key, copy);
        controller_wake(controller, key);
    }
}

static void set_provisioning(struct status_edit *edit, const struct buffer_account *account)
{
    uint32_t pods = account->size.pods;
    const char *reason = "RequiresNewCapacity";
    const char *message = NULL;

    if (account->size.problem) {
        reason = "NotReadyForProvisioning";
        message = "see " CONDITION_RESOLVED;
    } else if (!pods) {
        reason = "BufferEmpty";
        message = "it comes to no pods";
    } else if (account->ready == pods) {
        reason = "FitsExistingCapacity";
        message =
            arena_printf(&edit->arena, "running nodes have room for %u of %u pods", pods, pods);
    } else {
        message = arena_printf(
            &edit->arena, "running nodes have room for %u of %u pods, and new ones for %u%s%.1000s",
            account->ready, pods, account->starting + account->launching,
            account->why_unplaced ? "; for the rest, " : "",
            account->why_unplaced ? account->why_unplaced : "");
    }
    status_set(edit, CONDITION_PROVISIONING,
               pods && account->ready == pods ? CONDITION_TRUE : CONDITION_FALSE, reason, message);
}

static void set_count(struct status_edit *edit, const char *key, int64_t shown, int64_t wanted)
{
    if (shown != wanted)
        json_set(status_fields(edit), key,
                 wanted < 0 ? json_new_null() : json_new_number((double)wanted));
}

static void set_fields(struct status_edit *edit, const struct capacity_buffer *buffer,
                       const struct buffer_account *account)
{
    const struct buffer_status *shown = &buffer->status;
    bool resolved = !account->size.problem;
    bool by_template = resolved && buffer->template_kind == KIND_POD_TEMPLATE;

    set_count(edit, "replicas", shown->replicas, resolved ? (int64_t)account->size.pods : -1);
    set_count(edit, "podTemplateGeneration", shown->template_generation,
              by_template ? account->template->generation : -1);
    if (!by_template && shown->template_name)
        json_set(status_fields(edit), "podTemplateRef", json_new_null());
    if (by_template && !text_equal(shown->template_name, buffer->template_name))
        json_set_string(json_ensure_object(status_fields(edit), "podTemplateRef"), "name",
                        buffer->template_name);
    if (!text_equal(shown->strategy, buffer->strategy))
        json_set_string(status_fields(edit), "provisioningStrategy", buffer->strategy);
}

static int64_t reconcile(struct task *task)
{
    const struct reports *reports = task->controller->data;
    const struct buffer_account *account = map_get(reports->by_key, task->key);
    const struct capacity_buffer *buffer =
        state_get_key(task->control->state, KIND_CAPACITY_BUFFER, task->key);

    /* Another plan is on its way for a buffer that has changed. */
    if (!account || !buffer || !text_equal(buffer->meta.uid, account->buffer->meta.uid) ||
        buffer->generation != account->buffer->generation)
        return NEVER_MS;

    const char *problem = account->size.problem;
    SCOPED_STATUS_EDIT(edit, task, buffer);

    status_set(&edit, CONDITION_RESOLVED, problem ? CONDITION_FALSE : CONDITION_TRUE,
               account->size.reason, problem ? problem : "");
    if (problem && edit.changed)
        log_warn(&task->controller->log, "a CapacityBuffer keeps no room", "CapacityBuffer",
                 task->key, "error", problem);
    set_provisioning(&edit, account);
    set_fields(&edit, buffer, account);
    status_write(&edit, task);
    return NEVER_MS;
}

static void init(struct controller *controller)
{
    struct reports *reports = NEW(struct reports);

    reports->by_key = map_new_in(&reports->arena);
    controller->data = reports;
}

static void done(struct controller *controller)
{
    arena_done(&((struct reports *)controller->data)->arena);
    free(controller->data);
}

const struct controller_ops BUFFER_STATUS = {.init = init, .done = done, .reconcile = reconcile};
