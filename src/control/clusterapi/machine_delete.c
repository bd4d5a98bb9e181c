/* The order in which a Machine goes. Each pass walks the stages from the first, and stops at one
 * that must wait. What cannot be seen is waited for, until a timeout of the Machine's own ends. */
#include "base/text.h"
#include "control/clusterapi/machine.h"
#include "control/clusterapi/machine_steps.h"
#include "kube/clock.h"

#define PRE_DRAIN "pre-drain.delete.hook." MACHINE_FINALIZER
#define PRE_TERMINATE "pre-terminate.delete.hook." MACHINE_FINALIZER
#define NODE_DELETION_DEFAULT_MS (10 * SECOND_MS)

enum stage {
    STAGE_NONE,
    STAGE_PRE_DRAIN,
    STAGE_DRAIN,
    STAGE_VOLUMES,
    STAGE_PRE_TERMINATE,
    STAGE_INFRASTRUCTURE,
    STAGE_BOOTSTRAP,
    STAGE_NODE,
    STAGE_DONE,
};

/* The reasons of the condition Deleting. */
static const char *const REASONS[] = {
    [STAGE_NONE] = "Deleting",
    [STAGE_PRE_DRAIN] = "WaitingForPreDrainHook",
    [STAGE_DRAIN] = "DrainingNode",
    [STAGE_VOLUMES] = "WaitingForVolumeDetach",
    [STAGE_PRE_TERMINATE] = "WaitingForPreTerminateHook",
    [STAGE_INFRASTRUCTURE] = "WaitingForInfrastructureDeletion",
    [STAGE_BOOTSTRAP] = "WaitingForBootstrapDeletion",
    [STAGE_NODE] = "DeletingNode",
    [STAGE_DONE] = "DeletionCompleted",
};

/* A stage that works on the Node, for a limited time. */
struct node_stage {
    enum stage stage;
    const char *exclusion; /* the annotation that skips it */
    const char *started;   /* where its start is recorded */
    const struct capi_field *timeout;
    const char *legacy;
    const char *legacy_reason;
    const char *event;
    struct machine_wait (*step)(struct machine_pass *m);
};

static const struct node_stage DRAIN = {
    .stage = STAGE_DRAIN,
    .exclusion = MACHINE_FINALIZER "/exclude-node-draining",
    .started = "status.deletion.nodeDrainStartTime",
    .timeout = &CAPI_DRAIN_TIMEOUT,
    .legacy = "DrainingSucceeded",
    .legacy_reason = "Draining",
    .event = "SuccessfulDrainNode",
    .step = machine_drain_pods,
};

static const struct node_stage VOLUMES = {
    .stage = STAGE_VOLUMES,
    .exclusion = MACHINE_FINALIZER "/exclude-wait-for-node-volume-detach",
    .started = "status.deletion.waitForNodeVolumeDetachStartTime",
    .timeout = &CAPI_VOLUME_TIMEOUT,
    .legacy = "VolumeDetachSucceeded",
    .legacy_reason = "WaitingForVolumeDetach",
    .event = "NodeVolumesDetached",
    .step = machine_await_volumes,
};

static enum stage stage_reached(const struct machine_pass *m)
{
    const char *reason = capi_condition(m->pass->original, "Deleting").reason;
    enum stage stage = STAGE_DONE;

    while (stage > STAGE_NONE && !text_equal(REASONS[stage], reason))
        stage--;
    return stage;
}

/* Returns false, for a stage to return. */
static bool wait_at(struct machine_pass *m, enum stage stage, const char *message)
{
    capi_set_condition(m->pass, m->machine, "Deleting", CONDITION_TRUE, REASONS[stage], message);
    return false;
}

static const char *path_of(const struct machine_pass *m, struct capi_field field)
{
    return m->pass->version == CAPI_V1BETA1 ? field.v1beta1 : field.v1beta2;
}

/* NEVER_MS for zero, and for a value that cannot be read. */
static int64_t timeout_ms(struct machine_pass *m, struct capi_field field, int64_t unset_ms)
{
    const struct json *value = capi_field(m->machine, field);
    int64_t duration_ms = json_int_or(value, 0) * SECOND_MS;
    struct error err;

    if (json_type(value) == JSON_NULL)
        return unset_ms;
    if (json_string(value) && !duration_parse(json_string(value), &duration_ms, &err)) {
        capi_warning(m->pass, "InvalidTimeout", "%s: %s; waiting without a limit",
                     path_of(m, field), err.text);
        return NEVER_MS;
    }
    return duration_ms > 0 ? duration_ms : NEVER_MS;
}

static bool pass_hooks(struct machine_pass *m, enum stage stage, const char *prefix,
                       const char *legacy)
{
    SCOPED_BUF(hooks);

    JSON_EACH(annotation, json_at(m->machine, "metadata.annotations")) {
        if (text_starts_with(json_key(annotation), prefix)) {
            buf_add_text(&hooks, hooks.length ? ", " : "Waiting for the removal of ");
            buf_add_text(&hooks, json_key(annotation));
        }
    }
    capi_set_legacy(m->pass, m->machine, legacy, hooks.length ? CONDITION_FALSE : CONDITION_TRUE,
                    "Info", "WaitingExternalHook", NULL);
    return !hooks.length || wait_at(m, stage, buf_text(&hooks));
}

static struct machine_wait step_on_node(struct machine_pass *m, const struct node_stage *stage)
{
    if (m->node)
        return stage->step(m);
    if (!m->nodes) {
        struct workload_probe probe =
            workload_probe(m->pass->capi->workloads, m->memory->cluster_key);

        return (struct machine_wait){machine_blindness(m), text_empty(probe.problem)};
    }
    if (m->ambiguous)
        return (struct machine_wait){"Several Nodes have the Machine's provider ID"};
    if (!machine_node_is_gone(m))
        return (struct machine_wait){"Looking for the Node", .looking = true};
    return (struct machine_wait){0};
}

static bool pass_node_stage(struct machine_pass *m, const struct node_stage *stage)
{
    struct capi_pass *pass = m->pass;
    enum stage reached = stage_reached(m);

    if (capi_annotation(m->machine, stage->exclusion))
        return true;
    if (!capi_time_ms(json_at(m->machine, stage->started)))
        capi_set_take(m->machine, stage->started, json_new_string(time_format(pass->now_ms).text));

    int64_t deadline_ms = add_saturating(capi_time_ms(json_at(m->machine, stage->started)),
                                         timeout_ms(m, *stage->timeout, NEVER_MS));

    if (pass->now_ms >= deadline_ms && kube_clock_is_ahead(pass->capi->control->cluster)) {
        deadline_ms = pass->now_ms + CLOCK_RETRY_MS;
    } else if (pass->now_ms >= deadline_ms) {
        if (reached == stage->stage)
            capi_warning(pass, "TimeoutExceeded", "%s has passed; the deletion goes on",
                         path_of(m, *stage->timeout));
        return true;
    }

    struct machine_wait wait = step_on_node(m, stage);

    if (!wait.message) {
        if (capi_legacy_condition(m->machine, stage->legacy).status != CONDITION_TRUE)
            capi_event(pass, stage->event, "The stage %s is over", REASONS[stage->stage]);
        capi_set_legacy(pass, m->machine, stage->legacy, CONDITION_TRUE, NULL, NULL, NULL);
        return true;
    }
    machine_run_at(m, deadline_ms);

    /* Hooks act on the stage that is shown, so looking again after a restart does not undo it. */
    if (wait.looking && reached > stage->stage)
        return false;
    capi_set_legacy(pass, m->machine, stage->legacy, CONDITION_FALSE, "Info", stage->legacy_reason,
                    wait.message);
    return wait_at(m, stage->stage, wait.message);
}

/* KubeadmControlPlane lifts its hook once it has removed the etcd member. The kubelet has then
 * lost its API server, and could confirm no eviction. */
static bool has_left_etcd(const struct machine_pass *m)
{
    const char *owner = json_string(json_get(capi_controller_of(m->machine), "kind"));

    return capi_label(m->machine, CAPI_CONTROL_PLANE_LABEL) &&
           text_equal(owner, "KubeadmControlPlane") &&
           !capi_annotation(m->machine, PRE_TERMINATE "/kcp-cleanup");
}

static bool empty_node(struct machine_pass *m)
{
    const struct json *infrastructure = m->infrastructure.object;

    if (stage_reached(m) >= STAGE_INFRASTRUCTURE &&
        (!infrastructure || capi_is_deleting(infrastructure)))
        return true;
    return pass_hooks(m, STAGE_PRE_DRAIN, PRE_DRAIN, "PreDrainDeleteHookSucceeded") &&
           (has_left_etcd(m) || (pass_node_stage(m, &DRAIN) && pass_node_stage(m, &VOLUMES)));
}

static bool delete_provider(struct machine_pass *m, enum stage stage,
                            const struct capi_found *found)
{
    if (found->outcome == CAPI_MISSING)
        return true;
    if (!found->object)
        return wait_at(m, stage, found->message);

    /* A later version may have a provider ID, and so a Node to drain first. */
    if (stage == STAGE_INFRASTRUCTURE && !*m->provider_id)
        capi_delete_unchanged(m->pass, found->object);
    else
        capi_delete(m->pass, found->object);
    return wait_at(m, stage,
                   arena_printf(m->pass->arena, "Waiting for %s %s to go",
                                capi_kind_name(found->object), capi_name(found->object)));
}

/* The timeout counts from the Machine's deletion, so a long drain uses it up. The Node still gets a
 * fair try. */
static bool delete_node(struct machine_pass *m)
{
    struct machine_memory *memory = m->memory;

    if (m->nodes && (!m->node || m->node->meta.deleted_ms))
        return true;
    if (!memory->removing_since_ms)
        memory->removing_since_ms = m->pass->now_ms;

    int64_t deadline_ms =
        MAX(memory->removing_since_ms + NODE_DELETION_DEFAULT_MS,
            add_saturating(capi_time_ms(json_at(m->machine, "metadata.deletionTimestamp")),
                           timeout_ms(m, CAPI_NODE_DELETION_TIMEOUT, NODE_DELETION_DEFAULT_MS)));
    const char *problem = m->nodes ? memory->removal.problem : machine_blindness(m);

    if (m->pass->now_ms >= deadline_ms) {
        capi_warning(m->pass, "FailedDeleteNode", "The Node is left behind: %s",
                     problem ? problem : "its deletion was not confirmed in time");
        return true;
    }
    if (m->node)
        machine_call_node(m, &memory->removal, KUBE_DELETE, NULL, "its Machine is gone");
    machine_run_at(m, deadline_ms);
    return wait_at(m, STAGE_NODE, problem);
}

static bool is_last_of_control_plane(const struct machine_pass *m)
{
    if (!capi_label(m->machine, CAPI_CONTROL_PLANE_LABEL))
        return false;

    struct capi_objects machines = capi_list_cluster(
        &m->pass->view, CAPI_MACHINE, capi_namespace(m->machine), capi_cluster_name(m->machine));

    VEC_EACH(other, &machines)
        if (capi_label(*other, CAPI_CONTROL_PLANE_LABEL) && !capi_is_deleting(*other))
            return false;
    return true;
}

/* Whether there is, or may be, a Node in a cluster that will outlast the Machine. */
static bool node_matters(const struct machine_pass *m, const struct json *control_plane)
{
    bool may_have_joined =
        m->ambiguous || (!m->nodes && *m->provider_id && machine_control_plane_is_up(m));

    if (capi_is_deleting(m->pass->cluster) || capi_is_deleting(control_plane))
        return false;
    if (!json_at(m->machine, "status.nodeRef") && !may_have_joined)
        return false;
    return json_is_true(json_at(control_plane, "status.externalManagedControlPlane")) ||
           !is_last_of_control_plane(m);
}

void machine_delete(struct machine_pass *m)
{
    const struct json *reference = json_at(m->pass->cluster, "spec.controlPlaneRef");
    struct capi_found control_plane = {0};

    if (json_count(reference) > 0 && !capi_is_deleting(m->pass->cluster))
        control_plane = capi_resolve(&m->pass->view, capi_namespace(m->machine), reference);
    if (stage_reached(m) == STAGE_NONE)
        wait_at(m, STAGE_NONE, NULL);
    if (control_plane.outcome == CAPI_SYNCING) {
        m->draining = m->evicting = true;
        return;
    }

    bool has_node = node_matters(m, control_plane.object);

    if ((has_node && !empty_node(m)) ||
        !pass_hooks(m, STAGE_PRE_TERMINATE, PRE_TERMINATE, "PreTerminateDeleteHookSucceeded") ||
        !delete_provider(m, STAGE_INFRASTRUCTURE, &m->infrastructure) ||
        (m->has_bootstrap && !delete_provider(m, STAGE_BOOTSTRAP, &m->bootstrap)) ||
        (has_node && !delete_node(m)))
        return;
    wait_at(m, STAGE_DONE, NULL);
    capi_set_finalizer(m->machine, MACHINE_FINALIZER, false);
}
