/* The next step follows from the Node and its machine's boot schedule. */
#include "cloud/sim/nodes.h"

#include "base/text.h"
#include "cloud/sim/status.h"
#include "model/names.h"

#define REASON_BOOTING "SimulatedBoot"
#define LEASE_NAMESPACE "kube-node-lease"
#define LEASE_SECONDS 40
#define ORPHAN_WAIT_MS (5 * SECOND_MS)

static void report(struct json *node, bool ready, int64_t at_ms)
{
    sim_condition_add(node, "MemoryPressure", false, "KubeletHasSufficientMemory", at_ms);
    sim_condition_add(node, "DiskPressure", false, "KubeletHasNoDiskPressure", at_ms);
    sim_condition_add(node, "PIDPressure", false, "KubeletHasSufficientPID", at_ms);
    sim_condition_add(node, "Ready", ready, ready ? "KubeletReady" : REASON_BOOTING, at_ms);
    JSON_EACH(condition, json_at(node, "status.conditions"))
        json_set_string(condition, "lastHeartbeatTime", time_format(at_ms).text);
}

void sim_node_report_booting(struct json *node, int64_t now_ms)
{
    report(node, false, now_ms);
}

/* Unknown is the node controller's verdict on a silent kubelet. Any other False than the boot's
 * is someone's experiment, and stays. */
static bool awaits_report(const struct json *node)
{
    const struct json *ready = sim_condition(node, "Ready");

    return text_equal(json_string_or(json_get(ready, "status"), "Unknown"), "Unknown") ||
           text_equal(json_string(json_get(ready, "reason")), REASON_BOOTING);
}

static void plan_ready(struct chores *chores, const struct json *node, int64_t at_ms)
{
    struct chore_plan plan = {chore_request(KUBE_STRATEGIC_PATCH, &KUBE_NODES, node), at_ms};
    AUTO_JSON struct json *patch = json_new_object();

    if (at_ms != NEVER_MS)
        report(patch, true, at_ms);
    plan.request.subresource = "status";
    plan.request.body = patch;
    chores_plan(chores, plan.request.name, &plan);
}

static bool is_startup_taint(const struct sim_boot *boot, const struct json *taint)
{
    JSON_EACH(startup, boot->startup_taints)
        if (json_equal(json_get(startup, "key"), json_get(taint, "key")) &&
            json_equal(json_get(startup, "effect"), json_get(taint, "effect")))
            return true;
    return false;
}

static void plan_untaint(struct chores *chores, const struct json *node,
                         const struct sim_boot *boot)
{
    struct chore_plan plan = {chore_request(KUBE_MERGE_PATCH, &KUBE_NODES, node), NEVER_MS};
    AUTO_JSON struct json *patch = json_new_object();
    struct json *kept = json_ensure_array(patch, "spec.taints");

    JSON_EACH(taint, json_at(node, "spec.taints")) {
        if (is_startup_taint(boot, taint))
            plan.at_ms = add_saturating(boot->ready_ms, boot->startup_taint_ms);
        else
            json_append(kept, json_copy(taint));
    }
    plan.request.body = patch;
    chores_plan(chores, plan.request.name, &plan);
}

void sim_node_tend(struct chores *chores, const struct json *node, const struct sim_boot *boot,
                   int64_t now_ms)
{
    if (awaits_report(node))
        plan_ready(chores, node, MAX(boot->ready_ms, now_ms));
    else if (!json_get(json_at(node, "metadata.labels"), LABEL_INITIALIZED))
        plan_untaint(chores, node, boot);
    else
        chores_drop(chores, kube_metadata(node, "name"));
}

bool sim_node_is_held(const struct json *node)
{
    return json_count(json_at(node, "metadata.finalizers")) > 0;
}

/* A cloud controller removes such Nodes. One with a finalizer is left to whoever holds it. */
void sim_node_tend_orphan(struct chores *chores, const struct json *node, int64_t now_ms)
{
    struct chore_plan plan = {chore_request(KUBE_DELETE, &KUBE_NODES, node),
                              sim_node_is_held(node) ? NEVER_MS : now_ms + ORPHAN_WAIT_MS};

    chores_plan(chores, plan.request.name, &plan);
}

void sim_node_renew_lease(struct chores *chores, const char *name, const char *uid, int64_t now_ms)
{
    AUTO_JSON struct json *lease = kube_object_new(&KUBE_LEASES, LEASE_NAMESPACE, name);
    struct json *spec = json_ensure_object(lease, "spec");
    struct json *owner =
        json_append(json_ensure_array(lease, "metadata.ownerReferences"), json_new_object());
    struct chore_plan plan = {
        .request = {KUBE_MERGE_PATCH, &KUBE_LEASES, LEASE_NAMESPACE, name, .body = lease},
        .at_ms = now_ms,
        .create_if_missing = true,
    };

    json_set_string(owner, "apiVersion", "v1");
    json_set_string(owner, "kind", "Node");
    json_set_string(owner, "name", name);
    json_set_string(owner, "uid", uid);
    json_set_string(spec, "holderIdentity", name);
    json_set_int(spec, "leaseDurationSeconds", LEASE_SECONDS);
    json_set_string(spec, "renewTime", time_format_micro(now_ms).text);
    chores_plan(chores, uid, &plan);
}
