/* Acts on the provider's notices that a machine is about to be lost. Keys are the notices' IDs.
 *
 * A notice is acknowledged only once the API server has recorded what it calls for, so one that a
 * crash interrupts is delivered again. */
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/autoscaler/removal.h"

/* How long a notice about an unknown machine waits for a launch to be recorded. */
#define LAUNCH_WAIT_MS (30 * SECOND_MS)

enum response {
    RESPONSE_NONE,
    RESPONSE_DRAIN,
    RESPONSE_DRAIN_AND_AVOID, /* and buy no more of its offering for a while */
    RESPONSE_FORCE,
};

static const struct {
    enum response response;
    const char *event;
    const char *message;
} KINDS[INTERRUPTION_KIND_COUNT] = {
    [INTERRUPTION_SPOT] = {RESPONSE_DRAIN_AND_AVOID, "SpotInterrupted",
                           "The cloud is taking this spot instance back"},
    [INTERRUPTION_RESERVATION] = {RESPONSE_DRAIN_AND_AVOID,
                                  "CapacityReservationInstanceInterrupted",
                                  "The owner of its reservation is taking this instance back"},
    [INTERRUPTION_REBALANCE] = {RESPONSE_NONE, "SpotRebalanceRecommendation",
                                "This spot instance is at a raised risk of interruption"},
    [INTERRUPTION_STOPPED] = {RESPONSE_DRAIN, "InstanceStopping", "The instance is stopping"},
    [INTERRUPTION_TERMINATED] = {RESPONSE_DRAIN, "InstanceTerminating",
                                 "The instance is terminating"},
    [INTERRUPTION_SCHEDULED] = {RESPONSE_DRAIN, "InstanceUnhealthy",
                                "The cloud has scheduled a change to this instance"},
    [INTERRUPTION_MAINTENANCE] = {RESPONSE_DRAIN, "InstanceUnhealthy",
                                  "The instance is due for maintenance"},
    [INTERRUPTION_INSTANCE_STATUS] = {RESPONSE_FORCE, "InstanceUnhealthy",
                                      "The instance fails its status check"},
    [INTERRUPTION_SYSTEM_STATUS] = {RESPONSE_FORCE, "InstanceUnhealthy",
                                    "The instance's host fails its status check"},
};

struct notice {
    enum interruption_kind kind;
    int64_t received_ms;
    bool announced;
    struct removal removal;
    char instance_id[];
};

static void receive(void *context, const struct interruption *interruption)
{
    struct controller *controller = context;
    size_t size = strlen(interruption->instance_id) + 1;

    if (!controller->running || map_get(controller->data, interruption->id))
        return;

    struct notice *notice = xcalloc(1, sizeof(*notice) + size);

    notice->kind = interruption->kind;
    notice->received_ms = control_now_ms(controller->control);
    memcpy(notice->instance_id, interruption->instance_id, size);
    map_put(controller->data, interruption->id, notice);
    interruption_count_received(controller->control->metrics, interruption_kind_name(notice->kind));
    controller_wake(controller, interruption->id);
}

static int64_t acknowledge(struct task *task)
{
    free(map_remove(task->controller->data, task->key));
    provider_acknowledge(fleet_of(task->control)->provider, task->key);
    interruption_count_deleted(task->control->metrics);
    return NEVER_MS;
}

/* `launching` tells whether some claim has yet to record its instance. */
static const struct node_claim *find_claim(const struct control *control, const char *instance_id,
                                           bool *launching)
{
    STATE_EACH(struct node_claim, claim, control->state, KIND_NODE_CLAIM) {
        if (!fleet_serves(control, &claim->spec.class_ref))
            continue;
        if (text_empty(claim->provider_id))
            *launching = true;
        else if (text_equal(instance_id_of(claim->provider_id), instance_id))
            return state_get_confirmed(control->state, KIND_NODE_CLAIM, NULL, claim->meta.name);
    }
    return NULL;
}

static void announce(const struct control *control, const struct node_claim *claim,
                     enum interruption_kind kind)
{
    const void *objects[] = {claim, claim_node(control->state, claim)};
    bool harmless = KINDS[kind].response == RESPONSE_NONE;

    for (size_t i = 0; i < LENGTH(objects) && objects[i]; i++) {
        (harmless ? control_event : control_warning)(control, objects[i], KINDS[kind].event,
                                                     KINDS[kind].message);
        if (!harmless && !claim->meta.deleted_ms)
            control_warning(control, objects[i], "TerminatingOnInterruption",
                            "Deleting it because of an interruption");
    }
}

static int64_t reconcile(struct task *task)
{
    const struct control *control = task->control;
    struct notice *notice = map_get(task->controller->data, task->key);
    int64_t now_ms = control_now_ms(control);
    bool launching = false;

    if (!notice)
        return NEVER_MS;

    const struct node_claim *claim = find_claim(control, notice->instance_id, &launching);
    enum response response = KINDS[notice->kind].response;

    if (!claim) {
        bool may_appear = (launching && now_ms < notice->received_ms + LAUNCH_WAIT_MS) ||
                          !cluster_sync_current(control->sync, KIND_BIT(KIND_NODE_CLAIM));

        return may_appear ? now_ms + STALE_RETRY_MS : acknowledge(task);
    }
    if (!notice->announced) {
        notice->announced = true;
        announce(control, claim, notice->kind);

        /* Before the deletion, which has the replacement planned. */
        if (response == RESPONSE_DRAIN_AND_AVOID)
            provider_set_aside(fleet_of(control)->provider, claim);
        return now_ms;
    }
    if (response != RESPONSE_NONE && !claim->meta.deleted_ms)
        return removal_start(&notice->removal, task, claim, interruption_kind_name(notice->kind));
    if (response == RESPONSE_FORCE && removal_force(task, claim))
        return NEVER_MS;
    return acknowledge(task);
}

static void init(struct controller *controller)
{
    controller->data = NEW(struct map);
    fleet_of(controller->control)->provider->interruptions =
        (struct interruption_sink){receive, controller};
}

static void done(struct controller *controller)
{
    fleet_of(controller->control)->provider->interruptions = (struct interruption_sink){0};
    map_done_with(controller->data, free);
    free(controller->data);
}

const struct controller_ops INTERRUPTION = {.init = init, .done = done, .reconcile = reconcile};
