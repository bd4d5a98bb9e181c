#include "control/clusterapi/machine_set_rules.h"

#include <string.h>

#include "base/text.h"
#include "control/clusterapi/conditions.h"

#define IN_PLACE "in-place-updates.internal.cluster.x-k8s.io/"

int64_t set_replicas(const struct json *set_or_deployment)
{
    return json_int_or(json_at(set_or_deployment, "spec.replicas"), 0);
}

int64_t set_revision(const struct json *set_or_deployment)
{
    const char *text = capi_annotation(set_or_deployment, REVISION_ANNOTATION);
    int64_t revision = 0;

    return text && text_to_int(text, &revision) ? revision : 0;
}

/* The fields whose change replaces Machines. */
static const char *const rolled_fields[] = {
    "version",           "bootstrap.configRef", "bootstrap.dataSecretName",
    "infrastructureRef", "failureDomain",
};

/* A field's value, less what makes no difference: a reference's version, or a version's "v". */
static const char *rolled_value(struct arena *arena, const struct json *parent, const char *field)
{
    const struct json *value = json_at(json_at(parent, "spec.template.spec"), field);
    const char *text = json_string_or(value, "");

    if (json_type(value) != JSON_OBJECT)
        return text + (text_equal(field, "version") && *text == 'v');

    const char *group = json_string_or(json_get(value, "apiGroup"),
                                       json_string_or(json_get(value, "apiVersion"), ""));

    return arena_printf(arena, "%.*s/%s/%s", (int)strcspn(group, "/"), group,
                        json_string_or(json_get(value, "kind"), ""),
                        json_string_or(json_get(value, "name"), ""));
}

/* In whole seconds, like the creation times that it is compared with. */
static int64_t rollout_after_ms(const struct json *deployment)
{
    return capi_time_ms(capi_field(deployment, DEPLOYMENT_ROLLOUT_AFTER)) / SECOND_MS * SECOND_MS;
}

const char *set_outdated(struct arena *arena, const struct json *set, const struct json *deployment,
                         int64_t now_ms)
{
    const struct json *after = capi_field(deployment, DEPLOYMENT_ROLLOUT_AFTER);
    int64_t after_ms = rollout_after_ms(deployment);

    for (size_t i = 0; i < LENGTH(rolled_fields); i++)
        if (!text_equal(rolled_value(arena, set, rolled_fields[i]),
                        rolled_value(arena, deployment, rolled_fields[i])))
            return arena_printf(arena, "The MachineDeployment has another spec.template.spec.%s",
                                rolled_fields[i]);
    if (after_ms > 0 && after_ms <= now_ms &&
        capi_time_ms(json_at(set, "metadata.creationTimestamp")) < after_ms &&
        !text_equal(capi_annotation(set, ANNOTATION_ROLLOUT_AFTER), json_string(after)))
        return arena_printf(arena, "The MachineDeployment asks for a rollout after %s",
                            json_string(after));
    return NULL;
}

int64_t set_rollout_due_ms(const struct json *deployment, int64_t now_ms)
{
    int64_t after_ms = deployment ? rollout_after_ms(deployment) : 0;

    return after_ms > now_ms ? after_ms : NEVER_MS;
}

const char *set_moving(struct arena *arena, const struct json *set)
{
    static const char *const keys[] = {IN_PLACE "move-machines-to-machineset",
                                       IN_PLACE "receive-machines-from-machinesets"};

    for (size_t i = 0; i < LENGTH(keys); i++)
        if (!text_empty(capi_annotation(set, keys[i])))
            return arena_printf(arena,
                                "MachineSet %s has the annotation %s: in-place updates are "
                                "not supported",
                                capi_name(set), keys[i]);
    return NULL;
}

/* Goes by the legacy condition where the Machine has none of the current kind. */
static enum condition_status status_of(const struct json *machine, const char *type,
                                       const char *legacy)
{
    struct capi_condition condition = capi_condition(machine, type);

    return condition.present ? condition.status : capi_legacy_condition(machine, legacy).status;
}

bool member_has_ready_node(const struct json *machine)
{
    return status_of(machine, "NodeReady", "NodeHealthy") == CONDITION_TRUE;
}

bool member_is_available(const struct json *machine)
{
    return !capi_is_deleting(machine) &&
           status_of(machine, "Available", "NodeHealthy") == CONDITION_TRUE;
}

static bool is_false(const struct json *machine, const char *type)
{
    return status_of(machine, type, type) == CONDITION_FALSE;
}

bool member_needs_remediation(const struct json *machine)
{
    return is_false(machine, "HealthCheckSucceeded") && is_false(machine, "OwnerRemediated");
}

enum urgency {
    TERMINATING,
    MARKED,
    UNHEALTHY,
    UNAVAILABLE,
    SOUND
};

struct ranked {
    const struct json *machine;
    enum urgency urgency;
    int64_t age_order;
};

static enum urgency urgency_of(const struct json *machine, bool superseded)
{
    if (capi_is_deleting(machine))
        return TERMINATING;
    if (capi_annotation(machine, CAPI_DELETE_MACHINE_ANNOTATION))
        return MARKED;
    if (!json_at(machine, "status.nodeRef") || capi_field(machine, CAPI_FAILURE_REASON) ||
        is_false(machine, "NodeHealthy") || is_false(machine, "HealthCheckSucceeded"))
        return UNHEALTHY;

    /* All of a superseded set will go, so the policy yields to the rollout's progress. */
    return superseded && !member_is_available(machine) ? UNAVAILABLE : SOUND;
}

static int by_rank(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;

    if (a->urgency != b->urgency)
        return COMPARE(a->urgency, b->urgency);
    if (a->age_order != b->age_order)
        return COMPARE(a->age_order, b->age_order);
    return strcmp(capi_name(a->machine), capi_name(b->machine));
}

void set_sort_for_deletion(struct capi_objects *machines, const struct json *set,
                           const struct json *deployment, int64_t now_ms)
{
    SCOPED_ARENA(arena);
    struct ranked *ranks = ARENA_ARRAY(&arena, struct ranked, machines->count);
    const char *policy = json_string(capi_field(set, SET_DELETION_ORDER));
    int direction = text_equal(policy, "Oldest") - text_equal(policy, "Newest");
    bool superseded = deployment && (set_revision(set) < set_revision(deployment) ||
                                     set_outdated(&arena, set, deployment, now_ms));

    for (uint32_t i = 0; i < machines->count; i++) {
        const struct json *machine = machines->items[i];
        enum urgency urgency = urgency_of(machine, superseded);
        int64_t created_ms = capi_time_ms(json_at(machine, "metadata.creationTimestamp"));

        ranks[i] = (struct ranked){machine, urgency, urgency == SOUND ? direction * created_ms : 0};
    }
    sort_array(ranks, machines->count, sizeof(*ranks), by_rank);
    for (uint32_t i = 0; i < machines->count; i++)
        machines->items[i] = ranks[i].machine;
}
