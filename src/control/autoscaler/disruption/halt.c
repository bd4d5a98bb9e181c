/* Halts of drift, and their record on the pool. */
#include "control/autoscaler/disruption/halt.h"

#include <string.h>

#include "base/text.h"
#include "control/autoscaler/fleet.h"

#define MAX_AWAITED 100

struct edition edition_of(const struct node_pool *pool)
{
    return (struct edition){pool->generation, pool->class_generation};
}

bool edition_is_current(struct edition edition, const struct node_pool *pool)
{
    return edition.pool == pool->generation && edition.node_class == pool->class_generation;
}

void halt_clear(struct halt *halt)
{
    arena_done(&halt->arena);
    *halt = (struct halt){0};
}

void halt_add(struct halt *halt, struct edition edition, const struct workload *workload)
{
    halt->on = true;
    halt->edition = edition;
    VEC_EACH(known, &halt->awaited)
        if (text_equal(known->uid, workload->uid))
            return;
    if (halt->awaited.count < MAX_AWAITED)
        vec_push_in(&halt->arena, &halt->awaited,
                    (struct workload){arena_strdup(&halt->arena, workload->uid),
                                      arena_strdup(&halt->arena, workload->name), workload->ready});
}

void halt_load(struct halt *halt, const struct node_pool *pool)
{
    const char *text = labels_get_text(pool->annotations, ANNOTATION_DRIFT_HALT);
    struct error err;
    AUTO_JSON struct json *json = text ? json_parse(text, strlen(text), &err) : NULL;
    struct edition edition = {json_int_or(json_get(json, "poolGeneration"), 0),
                              json_int_or(json_get(json, "classGeneration"), 0)};

    JSON_EACH(item, json_get(json, "awaits"))
        halt_add(halt, edition,
                 &(struct workload){json_string_or(json_get(item, "uid"), ""),
                                    json_string_or(json_get(item, "name"), ""),
                                    (uint32_t)json_int_or(json_get(item, "ready"), 0)});
}

static void halt_encode(const struct halt *halt, struct buf *out)
{
    AUTO_JSON struct json *json = json_new_object();

    json_set_int(json, "poolGeneration", halt->edition.pool);
    json_set_int(json, "classGeneration", halt->edition.node_class);
    VEC_EACH(workload, &halt->awaited) {
        struct json *item = json_append(json_ensure_array(json, "awaits"), json_new_object());

        json_set_string(item, "name", workload->name);
        json_set_string(item, "uid", workload->uid);
        json_set_int(item, "ready", workload->ready);
    }
    json_write(out, json);
}

bool halt_is_over(const struct halt *halt, const struct node_pool *pool, const struct state *state)
{
    SCOPED_ARENA(arena);
    struct census census = {state, &arena};

    if (!edition_is_current(halt->edition, pool))
        return true;
    VEC_EACH(workload, &halt->awaited)
        if (workload_is_ailing(workload, &census))
            return false;
    return true;
}

static void publish_condition(const struct halt *halt, const struct node_pool *pool,
                              struct task *task)
{
    SCOPED_STATUS_EDIT(edit, task, pool);

    if (halt->on) {
        const struct workload *first = &halt->awaited.items[0];
        const char *message = arena_printf(
            &edit.arena,
            "Pods that drift displaced are not Ready: %s had %u Ready pods and has fewer. Drift "
            "resumes when they recover, or when the pool or its class changes.",
            first->name, first->ready);

        if (!conditions_true(pool->conditions, CONDITION_DRIFT_HALTED)) {
            log_warn(&task->controller->log, "drift halted", "NodePool", pool->meta.name, "awaits",
                     first->name);
            control_warning(task->control, pool, CONDITION_DRIFT_HALTED, message);
        }
        status_set(&edit, CONDITION_DRIFT_HALTED, CONDITION_TRUE, "PodsNotReady", message);
    } else {
        status_remove(&edit, CONDITION_DRIFT_HALTED);
    }
    status_write(&edit, task);
}

void halt_publish(const struct halt *halt, const struct node_pool *pool, struct task *task)
{
    SCOPED_BUF(text);

    if (halt->on)
        halt_encode(halt, &text);
    if (text_equal(labels_get_text(pool->annotations, ANNOTATION_DRIFT_HALT),
                   halt->on ? buf_text(&text) : NULL)) {
        publish_condition(halt, pool, task);
        return;
    }

    struct json *patch = json_new_object();

    json_set(json_ensure_object(patch, "metadata.annotations"), ANNOTATION_DRIFT_HALT,
             halt->on ? json_new_string(buf_text(&text)) : json_new_null());
    task_patch_take(task, pool, patch, 0);
}
