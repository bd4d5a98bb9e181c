/* What follows a launch: the Node is registered when it appears, and initialized when it is fit
 * for pods. The Node is written first and the claim's condition after, so each step can repeat. */
#include "base/text.h"
#include "codec/encode.h"
#include "control/autoscaler/claim_stages.h"
#include "control/autoscaler/gate.h"
#include "kube/clock.h"

static void add_absent_taints(struct json *list, struct taints wanted, struct taints present)
{
    VEC_EACH(taint, &wanted)
        if (!taints_find(present, taint->key, taint->effect))
            json_append(list, taint_encode(taint));
}

static struct json *registered_taints(const struct node_claim *claim, const struct node *node,
                                      bool gated)
{
    struct json *list = json_new_array();

    VEC_EACH(taint, &node->taints)
        if (taint->key != KNOWN(TAINT_UNREGISTERED))
            json_append(list, taint_encode(taint));
    if (!text_equal(labels_get_text(node->meta.labels, LABEL_DO_NOT_SYNC_TAINTS), VALUE_TRUE)) {
        add_absent_taints(list, claim->spec.taints, node->taints);
        add_absent_taints(list, claim->spec.startup_taints, node->taints);
    }

    /* That label speaks of the claim's taints. Most EC2 nodes have it, and are steered too. */
    if (gated && !node_is_registered(node))
        add_absent_taints(list, (struct taints){&GATE, 1}, node->taints);
    return list;
}

/* A strategic patch: it merges finalizers and owners, and replaces the taints. */
static struct json *registration_patch(const struct node_claim *claim, const struct node *node,
                                       bool gated)
{
    const struct label *class_label = &claim->spec.class_ref.label;
    struct json *patch = json_new_object();
    struct json *metadata = json_ensure_object(patch, "metadata");
    struct json *labels = json_set(metadata, "labels", labels_encode(claim->meta.labels));
    struct json *annotations = json_set(metadata, "annotations", labels_encode(claim->annotations));

    json_set_string(labels, class_label->key->text, class_label->value->text);
    json_set_string(labels, LABEL_REGISTERED, VALUE_TRUE);
    json_remove(annotations, ANNOTATION_SEATS);
    json_remove(annotations, ANNOTATION_LAUNCH_BATCH);
    json_append(json_ensure_array(metadata, "finalizers"), json_new_string(FINALIZER_TERMINATION));
    metadata_add_owner(metadata, &claim->meta);
    json_set(json_ensure_object(patch, "spec"), "taints", registered_taints(claim, node, gated));
    return patch;
}

static bool carries_registration(const struct node *node)
{
    return node_is_registered(node) && texts_contain(node->finalizers, FINALIZER_TERMINATION) &&
           !taints_find(node->taints, KNOWN(TAINT_UNREGISTERED), EFFECT_ANY);
}

static int64_t await_node(struct task *task, const struct node_claim *claim,
                          struct status_edit *edit, bool ambiguous)
{
    int64_t timeout_ms = claim_timeout_at(task, claim, CONDITION_REGISTERED);

    if (edit->now_ms < timeout_ms) {
        if (ambiguous)
            status_set(edit, CONDITION_REGISTERED, CONDITION_FALSE, "MultipleNodesFound",
                       "several Nodes have this claim's provider ID");
        else
            status_set(edit, CONDITION_REGISTERED, CONDITION_UNKNOWN, "NodeNotFound",
                       NOT_JOINED_MESSAGE);
        return MIN(timeout_ms, edit->now_ms + MINUTE_MS); /* its class may shorten it */
    }
    if (!cluster_sync_current(task->control->sync, KIND_BIT(KIND_NODE)) ||
        kube_clock_is_ahead(task->control->cluster))
        return edit->now_ms + STALE_RETRY_MS;
    status_set(
        edit, CONDITION_REGISTERED, CONDITION_FALSE, REASON_REGISTRATION_TIMEOUT,
        arena_printf(&edit->arena, "instance %s did not join the cluster within %s",
                     claim->provider_id,
                     duration_format(claim_timeout_ms(task, claim, CONDITION_REGISTERED)).text));
    return NEVER_MS;
}

/* A node group's template is its user's, and need not have the taint if the claim adds none. */
static bool should_join_tainted(const struct state *state, const struct node_claim *claim)
{
    const struct catalog *catalog = state_get(state, KIND_CATALOG, NULL, claim->spec.class_ref.key);

    return !catalog || !catalog->group_key || claim->spec.taints.count ||
           claim->spec.startup_taints.count;
}

int64_t claim_register(struct task *task, const struct node_claim *claim, struct status_edit *edit)
{
    const struct state *state = task->control->state;
    const struct node *node = claim_node(state, claim);
    bool ambiguous = node && state_count_nodes_with_id(state, claim->provider_id) > 1;

    if (!node || node->meta.deleted_ms || ambiguous)
        return await_node(task, claim, edit, ambiguous);
    if (carries_registration(node)) {
        json_set_string(status_fields(edit), "nodeName", node->meta.name);
        status_set_true(edit, CONDITION_REGISTERED);
        return NEVER_MS;
    }

    /* A Node that cannot be written to is as good as none. */
    if (task->failed && edit->now_ms >= claim_timeout_at(task, claim, CONDITION_REGISTERED))
        return await_node(task, claim, edit, false);
    if (!node_is_registered(node) && should_join_tainted(state, claim) &&
        !taints_find(node->taints, KNOWN(TAINT_UNREGISTERED), EFFECT_ANY))
        control_warning(task->control, claim, "UnregisteredTaintMissing",
                        "The node joined without the taint " TAINT_UNREGISTERED
                        ", so pods may have landed before its labels and taints were set");

    bool gated = claim_needs_gate(&fleet_of(task->control)->settings, state, claim, edit->now_ms);

    return task_patch_take(task, node, registration_patch(claim, node, gated),
                           WRITE_STRATEGIC | WRITE_IF_UNCHANGED);
}

static bool hold(struct status_edit *edit, const char *reason, const char *what, const char *name)
{
    status_set(edit, CONDITION_INITIALIZED, CONDITION_UNKNOWN, reason,
               arena_printf(&edit->arena, "%s%s", what, name));
    return false;
}

/* If it is not, the condition says what it waits for. */
static bool is_fit_for_pods(const struct node_claim *claim, const struct node *node,
                            struct status_edit *edit)
{
    if (!node)
        return hold(edit, "NodeNotFound", NOT_JOINED_MESSAGE, "");
    if (!node_is_ready(node))
        return hold(edit, "NodeNotReady", "waiting for readiness of node ", node->meta.name);
    VEC_EACH(taint, &claim->spec.startup_taints)
        if (taints_find(node->taints, taint->key, taint->effect))
            return hold(edit, "StartupTaintsExist", "waiting for removal of the startup taint ",
                        taint->key->text);
    VEC_EACH(taint, &node->taints)
        if (taint_is_ephemeral(taint))
            return hold(edit, "KnownEphemeralTaintsExist", "waiting for removal of the taint ",
                        taint->key->text);
    VEC_EACH(request, &claim->requests)
        if (request->amount > 0 && resources_get(node->allocatable, request->name) == 0)
            return hold(edit, "ResourceNotRegistered", "waiting for the node to offer ",
                        request->name->text);
    return true;
}

int64_t claim_initialize(struct task *task, const struct node_claim *claim,
                         struct status_edit *edit)
{
    const struct node *node = claim_node(task->control->state, claim);

    if (!is_fit_for_pods(claim, node, edit))
        return NEVER_MS;
    if (node_is_initialized(node)) {
        status_set_true(edit, CONDITION_INITIALIZED);
        return NEVER_MS;
    }

    struct json *patch = json_new_object();

    json_set_string(json_ensure_object(patch, "metadata.labels"), LABEL_INITIALIZED, VALUE_TRUE);
    return task_patch_take(task, node, patch, 0);
}
