/* Deletes the Machines that a health check has left to their set, which then replaces them. */
#include <string.h>

#include "base/text.h"
#include "codec/parts.h"
#include "control/clusterapi/machine_set_steps.h"
#include "model/disruption.h"

#define REMEDIATED "OwnerRemediated"
#define REMEDIATE_ANNOTATION CAPI_GROUP "/remediate-machine"

CAPI_FIELD(MAX_IN_FLIGHT, "spec.strategy.remediation.maxInFlight", "spec.remediation.maxInFlight");

/* Those that a user asked for, then the newest, which are least likely to hold work. */
static int by_precedence(const void *left, const void *right)
{
    const struct json *a = *(const struct json *const *)left;
    const struct json *b = *(const struct json *const *)right;
    int asked =
        !capi_annotation(a, REMEDIATE_ANNOTATION) - !capi_annotation(b, REMEDIATE_ANNOTATION);
    int64_t a_ms = capi_time_ms(json_at(a, "metadata.creationTimestamp"));
    int64_t b_ms = capi_time_ms(json_at(b, "metadata.creationTimestamp"));

    if (asked)
        return asked;
    return a_ms != b_ms ? COMPARE(b_ms, a_ms) : strcmp(capi_name(a), capi_name(b));
}

/* How many more may start. A limit that cannot be read allows none. */
static int64_t room_in_flight(const struct set_pass *s)
{
    const struct json *limit = s->deployment ? capi_field(s->deployment, MAX_IN_FLIGHT) : NULL;
    struct portion portion;

    if (!limit)
        return INT64_MAX;
    if (!portion_read(limit, &portion))
        return 0;

    int64_t room = portion_of(portion, (uint32_t)set_replicas(s->deployment));

    VEC_EACH(machine, &s->machines)
        room -= capi_is_deleting(*machine) &&
                text_equal(capi_condition(*machine, REMEDIATED).reason, "MachineDeleting");
    return room;
}

/* Withdraws the mark of a Machine that recovered while it waited. */
static void pardon(struct capi_pass *pass, const struct json *machine)
{
    if (capi_is_true(machine, "HealthCheckSucceeded") &&
        capi_condition(machine, REMEDIATED).status == CONDITION_FALSE) {
        struct json *edited = capi_edit(pass, machine);
        struct json *legacy = capi_field(edited, CAPI_LEGACY_CONDITIONS);

        capi_remove_condition(edited, REMEDIATED);
        JSON_EACH(condition, legacy) {
            if (text_equal(json_string(json_get(condition, "type")), REMEDIATED)) {
                json_free(json_detach(legacy, condition));
                break;
            }
        }
    }
}

bool set_remediate(struct set_pass *s)
{
    struct capi_pass *pass = s->pass;
    struct capi_objects marked = {0};
    const char *reason = "RemediationDeferred";
    const char *why = NULL;
    bool deleted = false;

    VEC_EACH(machine, &s->machines) {
        if (capi_is_deleting(*machine))
            continue;
        if (member_needs_remediation(*machine))
            vec_push_in(pass->arena, &marked, *machine);
        else
            pardon(pass, *machine);
    }
    if (marked.count == 0)
        return false;
    if (s->deployment && set_revision(s->set) != set_revision(s->deployment)) {
        reason = "CannotBeRemediated";
        why = "a rollout will replace this Machine";
    } else if (!set_preflight(s, &why) && !why) {
        return false;
    }

    int64_t room = room_in_flight(s);

    vec_sort(&marked, by_precedence);
    VEC_EACH(machine, &marked) {
        struct json *edited = capi_edit(pass, *machine);

        if (why || room-- <= 0) {
            capi_set_condition(pass, edited, REMEDIATED, CONDITION_FALSE, reason,
                               why ? why : "the MachineDeployment's maxInFlight allows no more");
            continue;
        }

        /* This write fails, and stops the deletion, if the Machine has recovered meanwhile. */
        capi_set_condition(pass, edited, REMEDIATED, CONDITION_FALSE, "MachineDeleting", NULL);
        capi_set_legacy(pass, edited, REMEDIATED, CONDITION_TRUE, NULL, NULL, NULL);
        capi_delete(pass, *machine);
        capi_event(pass, "SuccessfulDelete", "Deleted unhealthy Machine %s", capi_name(*machine));
        deleted = true;
    }
    return deleted;
}
