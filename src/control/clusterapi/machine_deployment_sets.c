/* What a MachineDeployment writes to its MachineSets. */
#include <inttypes.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"
#include "control/clusterapi/machine_deployment_steps.h"
#include "control/clusterapi/machine_set_propagation.h"

#define HASH_LABEL "machine-template-hash"
#define HISTORY_ANNOTATION REVISION_ANNOTATION "-history"
#define DESIRED_ANNOTATION "machinedeployment.clusters.x-k8s.io/desired-replicas"
#define MAX_ANNOTATION "machinedeployment.clusters.x-k8s.io/max-replicas"

CAPI_FIELD(DELETION_ORDER, "spec.strategy.rollingUpdate.deletePolicy", "spec.deletion.order");

static const char *const private_annotations[] = {
    "kubectl.kubernetes.io/last-applied-configuration",
    "cluster.x-k8s.io/conversion-data",
    REVISION_ANNOTATION,
    HISTORY_ANNOTATION,
    ANNOTATION_PROPAGATED,
    ANNOTATION_CLAIMS,
};

static const char *number_text(const struct deployment_pass *d, int64_t number)
{
    return arena_printf(d->pass->arena, "%" PRId64, number);
}

static struct propagation plan_propagation(const struct deployment_pass *d)
{
    struct arena *arena = d->pass->arena;
    const struct json *from = d->deployment;
    struct propagation plan = propagation_begin(arena, from);
    struct json *labels = children_labels(arena, from);
    AUTO_JSON struct json *annotations = json_new_object();
    bool old = d->pass->version == CAPI_V1BETA1;

    json_remove(labels, HASH_LABEL);
    propagation_add_all(&plan, "spec.template.metadata.labels", labels);
    json_set_string(labels, CAPI_DEPLOYMENT_NAME_LABEL,
                    children_label_value(arena, capi_name(from)));
    propagation_add_all(&plan, "metadata.labels", labels);

    JSON_EACH(annotation, json_at(from, "metadata.annotations"))
        json_add(annotations, json_key(annotation), json_copy(annotation));
    for (size_t i = 0; i < LENGTH(private_annotations); i++)
        json_remove(annotations, private_annotations[i]);
    json_set_string(annotations, DESIRED_ANNOTATION, number_text(d, d->rollout.replicas));
    json_set_string(annotations, MAX_ANNOTATION,
                    number_text(d, d->rollout.replicas + d->rollout.max_surge));
    propagation_add_all(&plan, "metadata.annotations", annotations);

    propagation_add_all(&plan, "spec.template.metadata.annotations",
                        json_at(from, "spec.template.metadata.annotations"));
    propagation_add_machine_spec(&plan, from, "spec.template.spec");
    propagation_add(&plan, old ? SET_DELETION_ORDER.v1beta1 : SET_DELETION_ORDER.v1beta2,
                    capi_field(from, DELETION_ORDER));
    propagation_add(&plan, old ? SET_NAMING.v1beta1 : SET_NAMING.v1beta2,
                    capi_field(from, SET_NAMING));
    if (old)
        propagation_add(&plan, "spec.minReadySeconds", json_at(from, "spec.minReadySeconds"));
    return plan;
}

/* Whether the selector picks all of a set's Machines, and any that it may be making just now. */
static bool selects_all(const struct deployment_pass *d, const struct json *selector,
                        uint32_t index)
{
    if (index >= d->sets.count)
        return true;
    VEC_EACH(machine, &d->members[index])
        if (!capi_selects(selector, *machine))
            return false;
    return !d->rollout.items[index].unsure &&
           capi_selects(selector, json_at(d->sets.items[index], "spec.template"));
}

/* A set would replace the Machines that it ceased to select. So it takes a new selector only once
 * they all match it, and until then keeps the labels that the old one needs. */
static void update_selector(const struct deployment_pass *d, struct json *set, uint32_t index)
{
    struct json *selector = children_selector(d->pass->arena, d->deployment);
    struct json *matches = json_ensure_object(selector, "matchLabels");
    const char *hash = capi_label(set, HASH_LABEL);
    struct json *labels = json_ensure_object(set, "spec.template.metadata.labels");

    json_set_string(matches, CAPI_CLUSTER_NAME_LABEL, capi_cluster_name(d->deployment));
    json_set_string(matches, HASH_LABEL, hash);
    if (hash && selects_all(d, selector, index))
        capi_set_take(set, "spec.selector", json_copy(selector));
    JSON_EACH(label, json_at(set, "spec.selector.matchLabels"))
        json_set(labels, json_key(label), json_copy(label));
}

/* The current set has the highest revision, also when a rollback returns to it. */
static void update_revision(const struct deployment_pass *d, struct json *current)
{
    int64_t own = set_revision(current);
    int64_t revision = MAX(own, 1);
    const char *history = capi_annotation(current, HISTORY_ANNOTATION);

    VEC_EACH(set, &d->sets)
        if (*set != d->current)
            revision = MAX(revision, add_saturating(set_revision(*set), 1));
    if (own > 0 && own != revision)
        capi_set_annotation(current, HISTORY_ANNOTATION,
                            arena_printf(d->pass->arena, "%s%s%" PRId64, history ? history : "",
                                         text_empty(history) ? "" : ",", own));
    capi_set_annotation(current, REVISION_ANNOTATION, number_text(d, revision));
    capi_set_annotation(d->pass->object, REVISION_ANNOTATION, number_text(d, revision));
}

static struct json *new_set(const struct deployment_pass *d)
{
    struct capi_pass *pass = d->pass;
    const char *name = capi_random_name(pass->capi->control->platform, pass->arena,
                                        arena_printf(pass->arena, "%s-", capi_name(d->deployment)));
    struct json *set = capi_new_object(pass, CAPI_MACHINE_SET, name);
    const struct json *spec = json_at(d->deployment, "spec.template.spec");
    const struct json *after = capi_field(d->deployment, DEPLOYMENT_ROLLOUT_AFTER);
    SCOPED_BUF(text);

    /* The label only has to be unique. Sets are matched by their templates, never by it. */
    json_write(&text, spec);
    capi_set_label(set, HASH_LABEL,
                   arena_printf(pass->arena, "%" PRIu32 "-%s", (uint32_t)hash_text(buf_text(&text)),
                                name + strlen(name) - 5));
    capi_set_take(set, "spec.clusterName", json_new_string(capi_cluster_name(d->deployment)));
    capi_set_take(set, "spec.template.spec", json_copy(spec));
    capi_set_finalizer(set, CAPI_GROUP "/machineset", true);
    if (after && set_rollout_due_ms(d->deployment, pass->now_ms) == NEVER_MS)
        capi_set_annotation(set, ANNOTATION_ROLLOUT_AFTER, json_string(after));
    return set;
}

static void write_set(struct deployment_pass *d, const struct propagation *plan, uint32_t index)
{
    struct capi_pass *pass = d->pass;
    const struct rollout_set *planned = &d->rollout.items[index];
    bool exists = index < d->sets.count;

    if (exists && capi_is_deleting(d->sets.items[index]))
        return;

    struct json *set = exists ? capi_edit(pass, d->sets.items[index]) : new_set(d);

    propagation_apply(plan, "", set);
    update_selector(d, set, index);
    capi_set_owner(set, d->deployment, true);

    /* A creation that seemed to fail may land after its repetition, so a new set is empty. */
    json_set_int(json_get(set, "spec"), "replicas", exists ? planned->target : 0);
    if (planned->current)
        update_revision(d, set);
    if (d->rollout.on_delete && !planned->current)
        capi_set_annotation(set, DISABLE_CREATE_ANNOTATION, "true");
    else if (!text_equal(capi_annotation(set, DISABLE_CREATE_ANNOTATION), "false"))
        capi_set_annotation(set, DISABLE_CREATE_ANNOTATION, NULL);

    if (!exists) {
        capi_event(pass, "SuccessfulCreate", "Created MachineSet %s", capi_name(set));
        capi_create_take(pass, set);
    } else if (planned->target != planned->replicas) {
        capi_event(pass, "SuccessfulScale", "Scaled MachineSet %s from %" PRId64 " to %" PRId64,
                   capi_name(set), planned->replicas, planned->target);
    }
}

void deployment_write_sets(struct deployment_pass *d)
{
    struct propagation plan = plan_propagation(d);

    if (propagation_announce(&plan, d->pass->object))
        capi_checkpoint(d->pass);

    /* A new set comes first, so that a server that refuses it leaves the old sets whole. */
    for (uint32_t i = d->rollout.count; i-- > 0;)
        write_set(d, &plan, i);
    propagation_record(&plan, d->pass->object);
}

void deployment_prune_sets(struct deployment_pass *d)
{
    int64_t kept = d->pass->version == CAPI_V1BETA1
                       ? json_int_or(json_at(d->deployment, "spec.revisionHistoryLimit"), 1)
                       : 0;

    for (uint32_t i = d->sets.count; i-- > 0;) {
        const struct json *set = d->sets.items[i];
        const struct rollout_set *state = &d->rollout.items[i];

        /* A set takes with it even the Machines that it owns and no longer selects. */
        if (state->current || capi_is_deleting(set) || kept-- > 0 || state->replicas > 0 ||
            state->unsure || capi_list_owned(&d->pass->view, CAPI_MACHINE, set).count > 0)
            continue;
        capi_delete(d->pass, set);
        capi_event(d->pass, "SuccessfulDelete", "Deleted MachineSet %s", capi_name(set));
    }
}
