/* What a Machine's status says of its Node, and of the whole. */
#include "base/text.h"
#include "control/clusterapi/machine_steps.h"

#define BLIND_PATIENCE_MS (50 * SECOND_MS)
#define IN_PLACE_ANNOTATION "in-place-updates.internal.cluster.x-k8s.io/update-in-progress"

static const struct {
    const char *type;
    enum condition_status good;
} NODE_CHECKS[] = {
    {"Ready", CONDITION_TRUE},
    {"MemoryPressure", CONDITION_FALSE},
    {"DiskPressure", CONDITION_FALSE},
    {"PIDPressure", CONDITION_FALSE},
};

bool machine_control_plane_is_up(const struct machine_pass *m)
{
    const struct json *cluster = m->pass->cluster;

    return json_is_true(capi_field(cluster, CAPI_INFRASTRUCTURE_PROVISIONED)) &&
           (capi_is_true(cluster, "ControlPlaneInitialized") ||
            capi_legacy_condition(cluster, "ControlPlaneInitialized").status == CONDITION_TRUE);
}

static void set_both(struct machine_pass *m, enum condition_status status, const char *reason,
                     const char *message)
{
    capi_set_condition(m->pass, m->machine, "NodeReady", status, reason, message);
    capi_set_condition(m->pass, m->machine, "NodeHealthy", status, reason, message);
}

static void set_legacy(struct machine_pass *m, enum condition_status status, const char *severity,
                       const char *reason, const char *message)
{
    capi_set_legacy(m->pass, m->machine, "NodeHealthy", status, severity, reason, message);
}

static const char *choose(enum condition_status status, struct capi_reasons reasons)
{
    if (status == CONDITION_UNKNOWN)
        return reasons.when_unknown;
    return status == CONDITION_TRUE ? reasons.when_true : reasons.when_false;
}

static void report_health(struct machine_pass *m)
{
    SCOPED_BUF(message);
    enum condition_status health = CONDITION_TRUE;
    size_t unknown = 0;

    for (size_t i = 0; i < LENGTH(NODE_CHECKS); i++) {
        const struct condition *found = conditions_find(m->node->conditions, NODE_CHECKS[i].type);
        enum condition_status status = found ? found->status : CONDITION_UNKNOWN;

        if (status != NODE_CHECKS[i].good) {
            buf_separate(&message, "\n");
            buf_printf(&message, "* Node.%s is %s", NODE_CHECKS[i].type,
                       found ? condition_status_name(status) : "not reported");
            unknown += found && status == CONDITION_UNKNOWN;
            if (health != CONDITION_FALSE)
                health = status == CONDITION_UNKNOWN ? CONDITION_UNKNOWN : CONDITION_FALSE;
        }
        if (i == 0)
            capi_set_condition(m->pass, m->machine, "NodeReady", status,
                               choose(status, (struct capi_reasons){"NodeReady", "NodeNotReady",
                                                                    "NodeReadyUnknown"}),
                               buf_text(&message));
    }
    capi_set_condition(m->pass, m->machine, "NodeHealthy", health,
                       choose(health, (struct capi_reasons){"NodeHealthy", "NodeNotHealthy",
                                                            "NodeHealthyUnknown"}),
                       buf_text(&message));

    /* The legacy condition is Unknown only if the Node's all are. */
    if (health == CONDITION_UNKNOWN && unknown < LENGTH(NODE_CHECKS))
        health = CONDITION_TRUE;
    set_legacy(m, health, health == CONDITION_FALSE ? "Warning" : NULL, "NodeConditionsFailed",
               buf_text(&message));
}

/* A restart or a short outage leaves the last verdict, or every Machine would turn unready. */
static void report_blindness(struct machine_pass *m)
{
    struct machine_memory *memory = m->memory;
    struct capi_condition last = capi_condition(m->machine, "NodeHealthy");
    enum workload_health health =
        workload_probe(m->pass->capi->workloads, memory->cluster_key).health;

    if (!memory->blind_since_ms)
        memory->blind_since_ms = m->pass->now_ms;

    int64_t until_ms = memory->blind_since_ms + BLIND_PATIENCE_MS;
    bool has_verdict = last.present && !text_equal(last.reason, "InspectionFailed") &&
                       !text_equal(last.reason, "ConnectionDown");

    if (has_verdict && health != WORKLOAD_UNREACHABLE && m->pass->now_ms < until_ms) {
        machine_run_at(m, until_ms);
        return;
    }
    set_both(m, CONDITION_UNKNOWN, "ConnectionDown", machine_blindness(m));
    set_legacy(m, CONDITION_UNKNOWN, NULL, "NodeInspectionFailed", machine_blindness(m));
}

static void report_awaited(struct machine_pass *m, const char *message)
{
    set_both(m, CONDITION_UNKNOWN, "InspectionFailed", message);
    set_legacy(m, CONDITION_FALSE, *m->provider_id ? "Warning" : "Info",
               *m->provider_id ? "NodeProvisioning" : "WaitingForNodeRef", message);
}

static void report_node(struct machine_pass *m)
{
    struct arena *arena = m->pass->arena;
    const char *name = json_string(json_at(m->machine, "status.nodeRef.name"));

    if (m->nodes)
        m->memory->blind_since_ms = 0;
    if (!machine_control_plane_is_up(m)) {
        report_awaited(m, "Waiting for the Cluster's infrastructure and control plane");
    } else if (!*m->provider_id && !name) {
        report_awaited(m, "Waiting for the infrastructure to report spec.providerID");
    } else if (!m->nodes) {
        report_blindness(m);
    } else if (m->ambiguous) {
        const char *message =
            arena_printf(arena, "Several Nodes have spec.providerID %s", m->provider_id);

        set_both(m, CONDITION_UNKNOWN, "InternalError", message);
        set_legacy(m, CONDITION_UNKNOWN, NULL, "NodeInspectionFailed", message);
    } else if (m->node) {
        report_health(m);
    } else if (name) {
        const char *message = arena_printf(arena, "Node %s is gone", name);

        set_both(m, CONDITION_FALSE, "NodeDeleted", message);
        set_legacy(m, CONDITION_FALSE, m->deleting ? "Info" : "Error", "NodeNotFound", message);
    } else if (m->deleting) {
        set_both(m, CONDITION_UNKNOWN, "NodeDoesNotExist", "No Node has joined");
    } else {
        report_awaited(m,
                       arena_printf(arena, "No Node has spec.providerID %s yet", m->provider_id));
    }
}

static void report_updating(struct machine_pass *m)
{
    if (capi_annotation(m->machine, IN_PLACE_ANNOTATION))
        capi_set_condition(m->pass, m->machine, "Updating", CONDITION_TRUE, "InPlaceUpdateFailed",
                           "tenon cannot finish the update that " IN_PLACE_ANNOTATION
                           " announces; delete the Machine to have it replaced");
    else
        capi_set_condition(m->pass, m->machine, "Updating", CONDITION_FALSE, "NotUpdating", NULL);
}

static void report_ready(struct machine_pass *m)
{
    static const struct capi_part parts[] = {
        {"Deleting", .negative = true},
        {"Updating", .negative = true, .optional = true},
        {"BootstrapConfigReady"},
        {"InfrastructureReady"},
        {"NodeHealthy"},
        {"HealthCheckSucceeded", .optional = true},
    };
    static const char *const legacy[] = {"InfrastructureReady",  "BootstrapReady",
                                         "HealthCheckSucceeded", "OwnerRemediated",
                                         "DrainingSucceeded",    NULL};

    capi_summarize(m->pass, "Ready", parts, LENGTH(parts),
                   json_at(m->machine, "spec.readinessGates"),
                   (struct capi_reasons){"Ready", "NotReady", "ReadyUnknown"});
    capi_summarize_legacy(m->pass, legacy);
}

static void report_available(struct machine_pass *m)
{
    /* In v1beta1 only the MachineSet has the field. */
    const struct json *holder = m->pass->version == CAPI_V1BETA1 ? m->set : m->machine;
    int64_t seconds = json_int_or(json_at(holder, "spec.minReadySeconds"), 0);
    struct capi_condition ready = capi_condition(m->machine, "Ready");
    int64_t from_ms = ready.changed_ms + seconds * SECOND_MS;

    if (ready.status != CONDITION_TRUE) {
        capi_set_condition(m->pass, m->machine, "Available", CONDITION_FALSE, "NotReady", NULL);
    } else if (seconds > 0 && m->pass->now_ms < from_ms) {
        capi_set_condition(m->pass, m->machine, "Available", CONDITION_FALSE,
                           "WaitingForMinReadySeconds", NULL);
        machine_run_at(m, from_ms);
    } else {
        capi_set_condition(m->pass, m->machine, "Available", CONDITION_TRUE, "Available", NULL);
    }
}

static const char *phase_of(const struct machine_pass *m)
{
    const struct json *machine = m->machine;

    if (m->deleting)
        return "Deleting";
    if (m->pass->version == CAPI_V1BETA1 &&
        (capi_field(machine, CAPI_FAILURE_REASON) || capi_field(machine, CAPI_FAILURE_MESSAGE)))
        return "Failed";
    if (capi_is_true(machine, "Updating"))
        return "Updating";
    if (json_at(machine, "status.nodeRef") &&
        json_is_true(capi_field(machine, CAPI_INFRASTRUCTURE_PROVISIONED)))
        return "Running";
    if (*m->provider_id)
        return "Provisioned";
    return json_is_true(capi_field(machine, CAPI_BOOTSTRAP_CREATED)) ? "Provisioning" : "Pending";
}

void machine_report(struct machine_pass *m)
{
    report_node(m);
    if (m->pass->version == CAPI_V1BETA2)
        report_updating(m);
    report_ready(m);
    report_available(m);

    struct json *status = json_ensure_object(m->machine, "status");
    const char *phase = phase_of(m);

    if (!text_equal(json_string(json_get(status, "phase")), phase)) {
        json_set_string(status, "phase", phase);
        json_set_string(status, "lastUpdated", time_format(m->pass->now_ms).text);
    }
    json_set_int(status, "observedGeneration",
                 json_int_or(json_at(m->machine, "metadata.generation"), 0));
}
