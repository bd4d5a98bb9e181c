/* A Cluster's pass: the order of its steps, its phase, and the conditions that sum it up. */
#include "control/clusterapi/cluster.h"

#include "base/alloc.h"
#include "base/text.h"
#include "control/clusterapi/cluster_kubeconfig.h"
#include "control/clusterapi/cluster_steps.h"
#include "control/clusterapi/workload.h"

#define RETRY_MS (30 * SECOND_MS)

static struct cluster_provider find_provider(struct capi_pass *pass, const char *field)
{
    const struct json *reference = json_at(pass->original, field);
    struct cluster_provider provider = {.field = field, .referenced = json_count(reference) > 0};

    if (provider.referenced)
        provider.found = capi_resolve(&pass->view, capi_namespace(pass->original), reference);
    return provider;
}

static struct capi_objects list_members(struct capi_pass *pass, enum capi_kind kind)
{
    return capi_list_cluster(&pass->view, kind, capi_namespace(pass->original),
                             capi_name(pass->original));
}

/* False while a provider's object is neither known nor known to be missing. */
static bool gather(struct capi_pass *pass, struct cluster_family *family)
{
    family->infrastructure = find_provider(pass, "spec.infrastructureRef");
    family->control_plane = find_provider(pass, "spec.controlPlaneRef");
    if (family->infrastructure.found.outcome == CAPI_SYNCING ||
        family->control_plane.found.outcome == CAPI_SYNCING)
        return false;

    struct capi_objects machines = list_members(pass, CAPI_MACHINE);

    family->pools = list_members(pass, CAPI_MACHINE_POOL);
    family->deployments = list_members(pass, CAPI_MACHINE_DEPLOYMENT);
    family->sets = list_members(pass, CAPI_MACHINE_SET);
    VEC_EACH(machine, &machines) {
        struct capi_objects *group = capi_label(*machine, CAPI_CONTROL_PLANE_LABEL)
                                         ? &family->control_plane_machines
                                         : &family->workers;

        vec_push_in(pass->arena, group, *machine);
    }
    return true;
}

static const char *stored_phase(const struct capi_pass *pass)
{
    return json_string_or(json_at(pass->original, "status.phase"), "");
}

static const char *due_phase(const struct capi_pass *pass, const struct cluster_family *family)
{
    if (capi_is_deleting(pass->object))
        return "Deleting";
    /* The endpoint is a write of its own, which may fail. */
    if (json_is_true(capi_field(pass->object, CAPI_INFRASTRUCTURE_PROVISIONED)) &&
        cluster_has_endpoint(pass->original))
        return "Provisioned";
    if (family->infrastructure.referenced || family->control_plane.referenced)
        return "Provisioning";
    return "Pending";
}

static void set_phase(struct capi_pass *pass, const char *phase)
{
    if (text_equal(stored_phase(pass), phase))
        return;
    capi_set_take(pass->object, "status.phase", json_new_string(phase));
    capi_event(pass, phase, "Cluster %s is %s", capi_name(pass->object), phase);
}

static void report_probe(struct capi_pass *pass)
{
    static const char type[] = "RemoteConnectionProbe";
    struct workload_probe probe = workload_probe(pass->capi->workloads, pass->key);
    struct capi_condition before = capi_condition(pass->original, type);
    const char *problem = probe.problem;

    /* A verdict outlasts a restart, until the probe has one of its own. */
    bool undecided = probe.health == WORKLOAD_UNPROBED || probe.health == WORKLOAD_CONNECTING;

    if (probe.health == WORKLOAD_REACHABLE || (undecided && before.status == CONDITION_TRUE)) {
        capi_set_condition(pass, pass->object, type, CONDITION_TRUE, "ProbeSucceeded", NULL);
        return;
    }
    if (text_empty(problem))
        problem = before.status == CONDITION_FALSE ? before.message
                                                   : "The workload cluster has not answered yet";
    capi_set_condition(pass, pass->object, type, CONDITION_FALSE, "ProbeFailed", problem);
}

static void summarize(struct capi_pass *pass)
{
    static const struct capi_part parts[] = {
        {.type = "Deleting", .negative = true}, {.type = "RemoteConnectionProbe"},
        {.type = "InfrastructureReady"},        {.type = "ControlPlaneAvailable"},
        {.type = "WorkersAvailable"},
    };
    static const char *const legacy[] = {"ControlPlaneReady", "InfrastructureReady", NULL};

    capi_summarize(pass, "Available", parts, LENGTH(parts),
                   json_at(pass->original, "spec.availabilityGates"),
                   (struct capi_reasons){"Available", "NotAvailable", "AvailableUnknown"});
    capi_summarize_legacy(pass, legacy);
}

/* An object that has yet to be created is no failure, but one that has vanished is. */
static bool has_failed(const struct capi_pass *pass, const struct cluster_provider *provider,
                       struct capi_field was_up)
{
    return provider->fault || (provider_missing(provider) && !capi_is_deleting(pass->object) &&
                               json_is_true(capi_field(pass->object, was_up)));
}

static int64_t reconcile(struct capi_pass *pass)
{
    struct cluster_family family = {0};

    if (json_count(json_at(pass->original, "spec.topology")) > 0)
        return NEVER_MS;
    if (!capi_begin(pass, CLUSTER_FINALIZER) || !gather(pass, &family)) {
        if (text_empty(stored_phase(pass)) && !capi_is_paused(pass->original, pass->original))
            set_phase(pass, "Pending");
        return NEVER_MS;
    }
    cluster_follow_providers(pass, &family);
    cluster_count(pass, &family);

    int64_t next_ms = cluster_survey(pass, &family);

    if (capi_is_deleting(pass->object)) {
        cluster_dismantle(pass, &family);
    } else {
        capi_set_condition(pass, pass->object, "Deleting", CONDITION_FALSE, "NotDeleting", NULL);
        if (!family.control_plane.referenced && cluster_has_endpoint(pass->object)) {
            int64_t check_ms = cluster_ensure_kubeconfig(pass, pass->data);

            next_ms = MIN(next_ms, check_ms);
        }
    }
    set_phase(pass, due_phase(pass, &family));
    report_probe(pass);
    summarize(pass);
    if (has_failed(pass, &family.infrastructure, CAPI_INFRASTRUCTURE_PROVISIONED) ||
        has_failed(pass, &family.control_plane, CAPI_CONTROL_PLANE_INITIALIZED))
        return MIN(next_ms, pass->now_ms + RETRY_MS);
    capi_set_take(pass->object, "status.observedGeneration",
                  json_copy(json_at(pass->original, "metadata.generation")));
    return next_ms;
}

static void *init(struct capi *capi)
{
    struct kubeconfig_signer *signer = NEW(struct kubeconfig_signer);

    kubeconfig_signer_init(signer, capi);
    return signer;
}

static void done(void *signer)
{
    kubeconfig_signer_done(signer);
    free(signer);
}

const struct capi_ops capi_cluster_ops = {
    .reconcile = reconcile, .init = init, .done = done, .forget = cluster_forget_kubeconfig};
