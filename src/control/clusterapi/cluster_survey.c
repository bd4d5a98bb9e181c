/* The conditions of a Cluster that sum up its Machines and whatever owns them. */
#include "control/clusterapi/cluster_steps.h"

/* For a new Machine's owner to say whether it is up to date. */
#define REPORT_GRACE_MS (10 * SECOND_MS)

static void aggregate(struct capi_pass *pass, const char *type, struct capi_objects objects,
                      const char *source, const char *when_none)
{
    struct capi_reasons reasons = {source, arena_printf(pass->arena, "Not%s", source),
                                   arena_printf(pass->arena, "%sUnknown", source)};

    if (objects.count == 0)
        capi_set_condition(pass, pass->object, type, CONDITION_TRUE, when_none, NULL);
    else
        capi_aggregate(pass, type, objects, (struct capi_part){.type = source}, reasons);
}

static int64_t survey_machines(struct capi_pass *pass, struct capi_objects machines,
                               const char *ready_type, const char *up_to_date_type)
{
    struct capi_objects due = {0};
    int64_t next_ms = NEVER_MS;

    VEC_EACH(machine, &machines) {
        int64_t due_ms =
            capi_time_ms(json_at(*machine, "metadata.creationTimestamp")) + REPORT_GRACE_MS;

        if (capi_condition(*machine, "UpToDate").present || due_ms <= pass->now_ms)
            vec_push_in(pass->arena, &due, *machine);
        else
            next_ms = MIN(next_ms, due_ms);
    }
    aggregate(pass, ready_type, machines, "Ready", "NoReplicas");
    aggregate(pass, up_to_date_type, due, "UpToDate", "NoReplicas");
    return next_ms;
}

/* RollingOut, ScalingUp or ScalingDown. A control plane need not report them. */
static void survey_activity(struct capi_pass *pass, const struct cluster_family *family,
                            const char *type, struct capi_objects sets)
{
    const struct cluster_provider *provider = &family->control_plane;
    struct capi_reasons reasons = {type, arena_printf(pass->arena, "Not%s", type),
                                   arena_printf(pass->arena, "%sUnknown", type)};
    struct capi_objects sources = {0};

    if (provider->fault) {
        capi_set_condition(pass, pass->object, type, CONDITION_UNKNOWN, "InternalError",
                           provider->fault);
        return;
    }
    if (capi_provider_condition(provider->found.object, type).present)
        vec_push_in(pass->arena, &sources, provider->found.object);
    VEC_EACH(deployment, &family->deployments)
        vec_push_in(pass->arena, &sources, *deployment);
    VEC_EACH(set, &sets)
        if (capi_is_owned_by(*set, pass->original))
            vec_push_in(pass->arena, &sources, *set);
    capi_aggregate(pass, type, sources, (struct capi_part){.type = type, .negative = true},
                   reasons);
}

static void survey_remediation(struct capi_pass *pass, const struct cluster_family *family)
{
    const struct capi_objects groups[] = {family->control_plane_machines, family->workers};
    struct capi_objects treated = {0};
    struct capi_objects untreated = {0};

    for (size_t i = 0; i < LENGTH(groups); i++) {
        VEC_EACH(machine, &groups[i]) {
            bool owed = capi_condition(*machine, "OwnerRemediated").status == CONDITION_FALSE;
            struct capi_objects *group = owed ? &treated : &untreated;

            if (capi_condition(*machine, "HealthCheckSucceeded").status == CONDITION_FALSE)
                vec_push_in(pass->arena, group, *machine);
        }
    }
    if (treated.count > 0)
        capi_set_condition(pass, pass->object, "Remediating", CONDITION_TRUE, "Remediating",
                           cluster_name_some(pass->arena, "Being remediated", treated));
    else
        capi_set_condition(pass, pass->object, "Remediating", CONDITION_FALSE, "NotRemediating",
                           cluster_name_some(pass->arena, "Unhealthy, and left alone", untreated));
}

const char *cluster_name_some(struct arena *arena, const char *heading, struct capi_objects objects)
{
    uint32_t named = MIN(objects.count, 5);
    SCOPED_BUF(names);

    if (named == 0)
        return "";
    for (uint32_t i = 0; i < named; i++) {
        buf_separate(&names, ", ");
        buf_printf(&names, "%s %s", capi_kind_name(objects.items[i]), capi_name(objects.items[i]));
    }
    if (named < objects.count)
        buf_printf(&names, " and %u more", objects.count - named);
    return arena_printf(arena, "%s: %s", heading, buf_text(&names));
}

int64_t cluster_survey(struct capi_pass *pass, const struct cluster_family *family)
{
    int64_t control_plane_ms =
        survey_machines(pass, family->control_plane_machines, "ControlPlaneMachinesReady",
                        "ControlPlaneMachinesUpToDate");
    int64_t workers_ms =
        survey_machines(pass, family->workers, "WorkerMachinesReady", "WorkerMachinesUpToDate");

    aggregate(pass, "WorkersAvailable", family->deployments, "Available", "NoWorkers");
    survey_activity(pass, family, "RollingOut", (struct capi_objects){0});
    survey_activity(pass, family, "ScalingUp", family->sets);
    survey_activity(pass, family, "ScalingDown", family->sets);
    survey_remediation(pass, family);
    return MIN(control_plane_ms, workers_ms);
}
