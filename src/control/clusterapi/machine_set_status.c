#include "control/clusterapi/machine_set_status.h"

#include <inttypes.h>

#include "base/text.h"
#include "control/clusterapi/machine_set_children.h"
#include "control/clusterapi/machine_set_rules.h"

CAPI_FIELD(REPLICAS, "status.replicas", "status.replicas");
CAPI_FIELD(LEGACY_READY, "status.readyReplicas", "status.deprecated.v1beta1.readyReplicas");
CAPI_FIELD(LEGACY_AVAILABLE, "status.availableReplicas",
           "status.deprecated.v1beta1.availableReplicas");

const char *template_role_path(enum template_role role)
{
    return role == ROLE_BOOTSTRAP ? "bootstrap.configRef" : "infrastructureRef";
}

struct set_templates set_templates_find(struct capi_pass *pass)
{
    const struct json *spec = json_at(pass->original, "spec.template.spec");
    struct set_templates templates = {.usable = true};

    for (enum template_role role = 0; role < ROLE_COUNT; role++) {
        const struct json *reference = json_at(spec, template_role_path(role));

        if (!reference && role == ROLE_BOOTSTRAP)
            continue;

        struct capi_found found =
            capi_resolve(&pass->view, capi_namespace(pass->original), reference);

        templates.objects[role] = found.object;
        templates.usable &= found.object != NULL;
        templates.pending |= found.outcome == CAPI_SYNCING;
        if (!found.object && found.outcome != CAPI_SYNCING)
            templates.obstacle = found.message;
    }
    return templates;
}

void set_templates_own(struct capi_pass *pass, const struct set_templates *templates)
{
    for (enum template_role role = 0; role < ROLE_COUNT; role++)
        if (text_ends_with(capi_kind_name(templates->objects[role]), "Template"))
            capi_set_owner(capi_edit(pass, templates->objects[role]), pass->cluster, false);
}

void set_report_flag(struct capi_pass *pass, const char *type, bool truth, const char *message)
{
    capi_set_condition(pass, pass->object, type, truth ? CONDITION_TRUE : CONDITION_FALSE,
                       truth ? type : arena_printf(pass->arena, "Not%s", type), message);
}

void set_report_count(struct capi_pass *pass, struct capi_field field, int64_t count)
{
    capi_set_field_take(pass->object, field, json_new_number((double)count));
}

static struct tally count_machines(const struct json *parent, struct capi_objects machines)
{
    struct tally tally = {capi_is_deleting(parent) ? 0 : set_replicas(parent), machines.count};

    VEC_EACH(machine, &machines) {
        enum condition_status up_to_date = capi_condition(*machine, "UpToDate").status;

        tally.ready += capi_is_true(*machine, "Ready");
        tally.available += member_is_available(*machine);
        tally.up_to_date += up_to_date == CONDITION_TRUE;
        tally.outdated += up_to_date == CONDITION_FALSE;
        tally.ready_nodes += member_has_ready_node(*machine);
    }
    return tally;
}

static void report_scaling(struct capi_pass *pass, const char *type, bool truth,
                           const struct tally *tally, const char *obstacle)
{
    SCOPED_BUF(message);

    if (truth)
        buf_printf(&message, "Has %" PRId64 " of %" PRId64 " Machines", tally->machines,
                   tally->desired);
    if (obstacle) {
        buf_separate(&message, ". ");
        buf_printf(&message, "Blocked: %s", obstacle);
    }
    set_report_flag(pass, type, truth, buf_text(&message));
}

static void report_machines(struct capi_pass *pass, struct capi_objects machines)
{
    struct capi_objects judged = {0};
    int64_t marked = 0;

    VEC_EACH(machine, &machines) {
        if (capi_condition(*machine, "UpToDate").present)
            vec_push_in(pass->arena, &judged, *machine);
        marked += member_needs_remediation(*machine);
    }
    capi_aggregate(
        pass, "MachinesReady", machines, (struct capi_part){"Ready"},
        (struct capi_reasons){machines.count ? "Ready" : "NoReplicas", "NotReady", "ReadyUnknown"});
    capi_aggregate(pass, "MachinesUpToDate", judged, (struct capi_part){"UpToDate"},
                   (struct capi_reasons){judged.count ? "UpToDate" : "NoReplicas", "NotUpToDate",
                                         "UpToDateUnknown"});
    set_report_flag(pass, "Remediating", marked > 0,
                    marked ? arena_printf(pass->arena, "Unhealthy Machines: %" PRId64, marked)
                           : "");
}

struct tally set_report(struct capi_pass *pass, struct capi_objects machines, const char *obstacle)
{
    struct tally tally = count_machines(pass->object, machines);
    struct json *status = json_ensure_object(pass->object, "status");
    struct json *selector = children_selector(pass->arena, pass->object);
    bool deleting = capi_is_deleting(pass->object);
    bool surplus = tally.machines > tally.desired;

    json_set_string(json_ensure_object(selector, "matchLabels"), CAPI_CLUSTER_NAME_LABEL,
                    capi_cluster_name(pass->object));
    json_set_string(status, "selector", children_selector_text(pass->arena, selector));
    json_set_int(status, "observedGeneration",
                 json_int_or(json_at(pass->original, "metadata.generation"), 0));
    set_report_count(pass, REPLICAS, tally.machines);
    set_report_count(pass, CAPI_READY_REPLICAS, tally.ready);
    set_report_count(pass, CAPI_AVAILABLE_REPLICAS, tally.available);
    set_report_count(pass, CAPI_UP_TO_DATE_REPLICAS, tally.up_to_date);
    set_report_count(pass, LEGACY_READY, tally.ready_nodes);
    set_report_count(pass, LEGACY_AVAILABLE, tally.available);

    report_scaling(pass, "ScalingUp", tally.machines < tally.desired, &tally, obstacle);
    report_scaling(pass, "ScalingDown", surplus, &tally, NULL);
    report_machines(pass, machines);
    set_report_flag(pass, "Deleting", deleting,
                    deleting ? arena_printf(pass->arena, "Machines left: %u", machines.count) : "");
    return tally;
}
