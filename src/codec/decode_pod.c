/* Pods, DaemonSets, other sets of pods, and disruption budgets. */
#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"
#include "base/time.h"
#include "codec/decode.h"
#include "codec/parts.h"
#include "model/buffer.h"
#include "model/names.h"
#include "model/surge.h"

#define ANNOTATION_DELETION_COST "controller.kubernetes.io/pod-deletion-cost"
#define DEFAULT_GRACE_SECONDS 30

static enum owner_kind owner_kind_decode(struct decoder *d, const struct json *reference)
{
    static const struct {
        const char *api_version;
        const char *name;
    } kinds[] = {
        [OWNER_REPLICA_SET] = {"apps/v1", "ReplicaSet"},
        [OWNER_STATEFUL_SET] = {"apps/v1", "StatefulSet"},
        [OWNER_DAEMON_SET] = {"apps/v1", "DaemonSet"},
        [OWNER_JOB] = {"batch/v1", "Job"},
        [OWNER_NODE] = {"v1", "Node"},
    };
    const char *api_version = field_string(d, reference, "apiVersion", NULL);
    const char *name = field_string(d, reference, "kind", "");

    for (size_t i = 0; i < LENGTH(kinds); i++)
        if (text_equal(name, kinds[i].name) &&
            (!api_version || text_equal(api_version, kinds[i].api_version)))
            return (enum owner_kind)i;
    return OWNER_OTHER;
}

/* The controller; failing that, the first owner of a known kind. */
static const struct owner *owner_decode(struct decoder *d, const struct json *metadata,
                                        bool *controls)
{
    const struct json *chosen = NULL;

    JSON_EACH(reference, field_objects(d, metadata, "ownerReferences"))
        if (field_bool(d, reference, "controller") ||
            (!chosen && owner_kind_decode(d, reference) != OWNER_OTHER))
            chosen = reference;
    if (!chosen)
        return NULL;

    const char *kind = field_string(d, chosen, "kind", "");
    const char *name = field_string(d, chosen, "name", "");
    const char *uid = field_string(d, chosen, "uid", "");
    const struct owner *owner =
        owner_intern(d->interner, owner_kind_decode(d, chosen), kind, name, uid);

    shared_give(d->arena, owner);
    *controls = field_bool(d, chosen, "controller");
    return owner;
}

/* A value that is neither "true" nor a positive duration protects nothing, as upstream. */
static int64_t protection_decode(const char *text)
{
    struct error err;
    int64_t duration_ns = 0;

    if (text_equal(text, VALUE_TRUE))
        return NEVER_MS;
    if (!text || !duration_parse_ns(text, &duration_ns, &err) || duration_ns <= 0)
        return 0;
    return MAX(duration_ns / NS_PER_MS, 1);
}

/* It is written as do-not-disrupt is: "true" or a duration. */
static int32_t surge_decode(const char *text)
{
    int64_t wait_ms = protection_decode(text);

    if (wait_ms == NEVER_MS)
        wait_ms = SURGE_DEFAULT_MS;
    return (int32_t)MIN((wait_ms + SECOND_MS - 1) / SECOND_MS, INT32_MAX);
}

static void annotations_decode(struct decoder *d, const struct json *metadata, struct pod *pod,
                               struct pod_extras *extras)
{
    const struct json *annotations = field_object(d, metadata, "annotations");
    const char *nominated = field_string(d, annotations, ANNOTATION_NOMINATED_NODE, NULL);
    int64_t cost = 0;

    extras->protected_for_ms =
        protection_decode(field_string(d, annotations, ANNOTATION_DO_NOT_DISRUPT, NULL));
    extras->surge_seconds = surge_decode(field_string(d, annotations, ANNOTATION_SURGE, NULL));
    pod->released = pod->node_name && json_get(json_get(metadata, "labels"), LABEL_SURGE_OF);
    if (text_to_int(field_string(d, annotations, ANNOTATION_DELETION_COST, ""), &cost))
        extras->deletion_cost = (int32_t)MAX(MIN(cost, INT32_MAX), INT32_MIN);
    pod->nomination_ours =
        extras->nominated_node && text_equal(nominated, extras->nominated_node->text);
}

static void volume_claims_decode(struct decoder *d, const struct json *spec, struct pod *pod,
                                 struct pod_extras *extras)
{
    const struct json *volumes = field_objects(d, spec, "volumes");
    VEC(const char *) names = {0};

    JSON_EACH(volume, volumes)
        if (field_object(d, volume, "ephemeral"))
            vec_push_in(d->scratch, &names,
                        arena_printf(d->scratch, "%s-%s", pod->meta.name,
                                     field_required_string(d, volume, "name")));
    extras->ephemeral_claims = names.count;
    JSON_EACH(volume, volumes) {
        const struct json *claim = field_object(d, volume, "persistentVolumeClaim");

        if (claim)
            vec_push_in(d->scratch, &names, field_required_string(d, claim, "claimName"));
    }
    extras->volume_claims = (struct texts){names.items, names.count};
}

static struct texts resource_claims_decode(struct decoder *d, const struct json *spec)
{
    VEC(const char *) names = {0};

    JSON_EACH(claim, field_objects(d, spec, "resourceClaims")) {
        const char *name = field_string(d, claim, "name", "");

        name = field_string(d, claim, "resourceClaimTemplateName", name);
        vec_push_in(d->scratch, &names, field_string(d, claim, "resourceClaimName", name));
    }
    return (struct texts){names.items, names.count};
}

static void verdict_decode(struct decoder *d, const struct json *condition, struct pod *pod,
                           struct pod_extras *extras)
{
    static const char *const reasons[] = {
        [VERDICT_UNSCHEDULABLE] = "Unschedulable",
        [VERDICT_SCHEDULER_ERROR] = "SchedulerError",
        [VERDICT_SCHEDULING_GATED] = "SchedulingGated",
    };
    const char *reason = field_string(d, condition, "reason", "");

    pod->unschedulable = text_equal(reason, reasons[VERDICT_UNSCHEDULABLE]);
    if (!text_equal(json_string_or(json_get(condition, "status"), ""), "False"))
        return;
    for (size_t i = VERDICT_UNSCHEDULABLE; i < LENGTH(reasons); i++)
        if (text_equal(reason, reasons[i]))
            pod->verdict = (enum pod_verdict)i;
    extras->verdict_hash = hash_text(json_string_or(json_get(condition, "message"), ""));
}

/* Nothing validates a status, so nothing in it draws an objection. */
static void status_decode(struct decoder *d, const struct json *status, struct pod *pod,
                          struct pod_extras *extras)
{
    static const char *const phases[] = {
        [POD_PENDING] = "Pending",
        [POD_RUNNING] = "Running",
        [POD_SUCCEEDED] = "Succeeded",
        [POD_FAILED] = "Failed",
    };
    const char *phase = field_string(d, status, "phase", "");

    pod->phase = *phase ? POD_UNKNOWN : POD_PENDING;
    for (size_t i = 0; i < LENGTH(phases); i++)
        if (text_equal(phase, phases[i]))
            pod->phase = (enum pod_phase)i;
    pod->started_ms = field_time(d, status, "startTime");
    extras->nominated_node = field_atom(d, status, "nominatedNodeName");
    JSON_EACH(condition, field_objects(d, status, "conditions")) {
        const char *type = field_string(d, condition, "type", "");

        if (text_equal(type, CONDITION_READY))
            pod->ready = text_equal(field_string(d, condition, "status", ""), "True");
        else if (text_equal(type, "PodScheduled"))
            verdict_decode(d, condition, pod, extras);
        else if (text_equal(type, "DisruptionTarget"))
            pod->preempted =
                text_equal(field_string(d, condition, "status", ""), "True") &&
                text_equal(field_string(d, condition, "reason", ""), "PreemptionByScheduler");
    }
}

/* What a pod and a template have in common. The draft borrows its texts until it is packed. */
static void draft_decode(struct decoder *d, const struct json *metadata,
                         const struct pod_source *source, struct pod *pod)
{
    const struct json *spec = source->spec;
    int64_t grace = field_int(d, spec, "terminationGracePeriodSeconds", DEFAULT_GRACE_SECONDS);
    struct pod_extras *extras = ARENA_NEW(d->scratch, struct pod_extras);

    pod->extras = extras;
    pod->grace_period_ms = grace < 0 ? SECOND_MS : multiply_saturating(grace, SECOND_MS);
    pod->node_name = field_atom(d, spec, "nodeName");
    pod->never_preempts = text_equal(field_string(d, spec, "preemptionPolicy", ""), "Never");
    extras->gate = field_atom(d, json_first(field_objects(d, spec, "schedulingGates")), "name");
    volume_claims_decode(d, spec, pod, extras);
    extras->resource_claims = resource_claims_decode(d, spec);
    status_decode(d, source->status, pod, extras);
    annotations_decode(d, metadata, pod, extras);
    pod_class_decode(d, source, pod);
}

void pod_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct pod *pod = object;

    field_require(d, d->root, "spec");
    pod->owner = owner_decode(d, source->metadata, &pod->controlled);
    draft_decode(d, source->metadata, &(struct pod_source){source->spec, source->status}, pod);
}

struct pod *pod_replicate(const struct pod *pod, const char *name, struct texts claims)
{
    struct pod draft = *pod;
    struct pod_extras extras = *pod->extras;

    draft.meta.name = name;
    draft.meta.uid = "";
    draft.extras = &extras;
    extras.volume_claims = claims;
    return pod_pack(&draft);
}

void daemon_set_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct daemon_set *set = object;
    const struct json *template = field_object(d, source->spec, "template");
    const struct json *metadata = field_object(d, template, "metadata");
    struct pod_source pod_source = {field_object(d, template, "spec"), .daemon_template = true};
    struct pod draft = {.meta = set->meta};

    field_require(d, d->root, "spec");
    field_require(d, source->spec, "template");
    field_require(d, template, "spec");
    draft.meta.uid = "";
    draft.meta.deleted_ms = 0;
    draft.meta.labels = field_labels(d, metadata, "labels", NULL);
    draft.owner = owner_intern(d->interner, OWNER_DAEMON_SET, kind_name(KIND_DAEMON_SET),
                               set->meta.name, set->meta.uid);
    shared_give(d->arena, draft.owner);
    draft_decode(d, metadata, &pod_source, &draft);
    set->pod = pod_pack(&draft);
    object_give(d->arena, set->pod);
}

void pod_template_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct pod_template *out = object;
    const struct json *parent = out->meta.kind == KIND_POD_TEMPLATE ? d->root : source->spec;
    const struct json *template = field_object(d, parent, "template");
    const struct json *metadata = field_object(d, template, "metadata");
    struct pod draft = {
        .meta = {.namespace = out->meta.namespace, .name = out->meta.name, .uid = ""}};

    out->generation = field_int(d, source->metadata, "generation", 0);
    out->replicas = field_int_within(d, source->spec, "replicas", 1, 0, INT32_MAX);
    if (!field_object(d, template, "spec"))
        field_objection(d, template ? template : d->root, template ? "spec" : "template",
                        "is required");
    draft.meta.labels = field_labels(d, metadata, "labels", NULL);
    if (!d->objection.text)
        draft_decode(d, metadata, &(struct pod_source){field_object(d, template, "spec")}, &draft);
    out->invalid = decoder_take_objection(d);
    if (out->invalid)
        return;

    /* It stands for a replica that has no node and no volumes yet. */
    struct pod_extras extras = *draft.extras;

    draft.extras = &extras;
    draft.node_name = extras.gate = NULL;
    extras.volume_claims = (struct texts){0};
    extras.ephemeral_claims = 0;
    out->pod = pod_pack(&draft);
    object_give(d->arena, out->pod);
}

void pod_set_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct pod_set *set = object;

    /* Most ReplicaSets are a Deployment's history, and have no pods to place. */
    if (set->meta.kind == KIND_REPLICA_SET &&
        json_int_or(json_get(source->spec, "replicas"), 1) == 0)
        return;
    if (set->meta.kind == KIND_REPLICA_SET || set->meta.kind == KIND_STATEFUL_SET) {
        set->selector = field_selector(d, source->spec, "selector");
    } else {
        set->selector.requirements = field_label_matches(d, source->spec, "selector");
        set->selector.present = set->selector.requirements.count > 0;
    }
}

static struct texts keys_decode(struct decoder *d, const struct json *mapping)
{
    const char **items = FIELD_ARRAY(d, const char *, mapping);
    uint32_t count = 0;

    JSON_EACH(member, mapping)
        items[count++] = arena_strdup(d->arena, json_key(member));
    return (struct texts){items, count};
}

/* Whether an integer-or-string field holds this percentage. */
static bool is_percentage(const struct json *value, int64_t percent)
{
    const char *text = json_string_or(value, "");
    char *end = NULL;

    return strtoll(text, &end, 10) == percent && end != text && text_equal(end, "%");
}

void disruption_budget_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    static const char *const policies[] = {"IfHealthyBudget", "AlwaysAllow", NULL};
    struct disruption_budget *budget = object;
    const struct json *most_unavailable = json_get(source->spec, "maxUnavailable");
    int64_t generation = field_int(d, source->metadata, "generation", 0);

    budget->selector = field_selector(d, source->spec, "selector");
    budget->disrupted_pods = keys_decode(d, field_object(d, source->status, "disruptedPods"));
    budget->blocks_all = json_int_or(most_unavailable, -1) == 0 ||
                         is_percentage(most_unavailable, 0) ||
                         is_percentage(json_get(source->spec, "minAvailable"), 100);
    budget->allows_unready =
        field_choice(d, source->spec, "unhealthyPodEvictionPolicy", policies, 0) == 1;

    budget->lacks_status = !json_get(source->status, "disruptionsAllowed") && !budget->meta.version;
    budget->limits_unavailable = json_type(most_unavailable) != JSON_NULL;

    const struct json *limit =
        budget->limits_unavailable ? most_unavailable : json_get(source->spec, "minAvailable");

    if (json_type(limit) != JSON_NULL && !portion_read(limit, &budget->limit))
        field_objection(d, limit, NULL, "must be a whole number or a percentage");

    /* The Eviction API allows nothing while the status is behind the spec. */
    if (field_int(d, source->status, "observedGeneration", generation) >= generation) {
        budget->disruptions_allowed =
            field_int_within(d, source->status, "disruptionsAllowed", 0, 0, INT32_MAX);
        budget->guards_one_pod = field_int(d, source->status, "expectedPods", 0) == 1 &&
                                 field_int(d, source->status, "currentHealthy", 0) == 1 &&
                                 field_int(d, source->status, "desiredHealthy", 0) == 1;
    }

    /* A newer server's policy must not hide the budget: it counts as the strict one. */
    if (budget->meta.version)
        decoder_take_objection(d);
}
