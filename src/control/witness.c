/* A witness is one GET, and then its answer for a short while. */
#include "control/witness.h"

#include <stdio.h>

#include "base/text.h"

#define ANSWER_LIFE_MS (5 * SECOND_MS)

static bool take_in(const struct witness *witness, const struct kube_reply *reply,
                    struct error *err)
{
    const struct control *control = witness->task->control;

    if (kube_reply_ok(reply))
        return control_learn(control, witness->kind, reply->object, err);
    *err = reply->error;
    return reply->error.kind == ERROR_NOT_FOUND && !reply->unserved &&
           !state_get_confirmed(control->state, witness->kind, NULL, witness->name);
}

static void answered(void *context, const struct kube_reply *reply)
{
    struct witness *witness = context;
    struct task *task = witness->task;
    struct error err;
    bool accepted = take_in(witness, reply, &err);

    if (accepted)
        witness->good_until_ms = platform_monotonic_ms(task->control->platform) + ANSWER_LIFE_MS;
    task_finish(task, accepted ? NULL : &err);
}

bool witness_confirms(struct witness *witness, struct task *task, enum kind kind, const char *name)
{
    if (text_empty(name) ||
        (text_equal(witness->name, name) &&
         platform_monotonic_ms(task->control->platform) < witness->good_until_ms))
        return true;

    struct kube_request get = {.verb = KUBE_GET, .resource = kind_resource(kind), .name = name};

    *witness = (struct witness){.task = task, .kind = kind};
    snprintf(witness->name, sizeof(witness->name), "%s", name);
    task->operation = kube_call(task->control->cluster, &get, answered, witness);
    return false;
}
