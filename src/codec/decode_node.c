/* Nodes, NodeClaims, NodePools and node classes. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "base/time.h"
#include "codec/parts.h"
#include "codec/shape_hash.h"
#include "model/names.h"
#include "model/pool.h"
#include "model/shared_lists.h"

#define DEFAULT_EXPIRE_AFTER_MS (720 * HOUR_MS)
#define MOST_POOL_WEIGHT 100

static bool is_autoscaling_annotation(const char *key)
{
    static const char *const domains[] = {"karpenter.sh",      "karpenter.k8s.aws",
                                          "karpenter.kwok.sh", "cluster.x-k8s.io",
                                          "cluster.k8s.io",    "tenon.sh"};

    for (size_t i = 0; i < LENGTH(domains); i++)
        if (label_key_in_domain(key, domains[i]))
            return true;
    return false;
}

/* kubectl's annotation is a copy of the whole object. */
static bool is_not_applied_copy(const char *key)
{
    return !text_equal(key, "kubectl.kubernetes.io/last-applied-configuration");
}

static struct resources shared_resources(struct decoder *d, const struct json *parent,
                                         const char *key)
{
    struct arena *lasting = d->arena;

    d->arena = d->scratch;

    struct resources draft = field_resources(d, parent, key);

    d->arena = lasting;
    return resources_share(d->interner, lasting, draft);
}

static struct requirements shared_requirements(struct decoder *d, const struct json *spec)
{
    struct arena *lasting = d->arena;

    d->arena = d->scratch;

    struct requirements draft = field_claim_requirements(d, spec);

    d->arena = lasting;
    return requirements_share(d->interner, lasting, draft);
}

void node_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct node *node = object;

    node->annotations = field_labels(d, source->metadata, "annotations", is_autoscaling_annotation);
    node->finalizers = field_texts(d, source->metadata, "finalizers");
    node->provider_id = field_text(d, source->spec, "providerID", "");
    node->taints = field_taints(d, source->spec, "taints");
    node->cordoned = field_bool(d, source->spec, "unschedulable");
    node->capacity = shared_resources(d, source->status, "capacity");
    node->allocatable = field_object(d, source->status, "allocatable")
                            ? shared_resources(d, source->status, "allocatable")
                            : node->capacity;
    node->conditions = field_conditions(d, source->status, false);
    node->makeup = node_makeup_decode(d, source->status);
}

static const char *class_key(struct decoder *d, const char *group, const char *kind,
                             const char *name)
{
    return arena_printf(d->arena, "%s/%s/%s", group, kind, name);
}

static struct class_ref class_ref_decode(struct decoder *d, const struct json *spec)
{
    const struct json *json = field_object(d, spec, "nodeClassRef");
    struct class_ref ref = {0};

    field_require(d, spec, "nodeClassRef");
    ref.group = arena_strdup(d->arena, field_required_string(d, json, "group"));
    ref.kind = arena_strdup(d->arena, field_required_string(d, json, "kind"));
    ref.name = arena_strdup(d->arena, field_required_string(d, json, "name"));
    ref.key = class_key(d, ref.group, ref.kind, ref.name);

    char *label = arena_printf(d->scratch, "%s/%s", ref.group, ref.kind);

    for (char *at = label + strlen(ref.group); *at; at++)
        *at = (char)tolower((unsigned char)*at);
    ref.label = (struct label){decoder_atom(d, label), decoder_atom(d, ref.name)};
    return ref;
}

static void claim_spec_decode(struct decoder *d, const struct json *json, struct claim_spec *spec)
{
    spec->class_ref = class_ref_decode(d, json);
    spec->requirements = shared_requirements(d, json);
    spec->taints = field_taints(d, json, "taints");
    spec->startup_taints = field_taints(d, json, "startupTaints");
    spec->expire_after_ms = field_duration(d, json, "expireAfter", DEFAULT_EXPIRE_AFTER_MS);
    spec->grace_period_ms = field_duration(d, json, "terminationGracePeriod", NEVER_MS);
}

/* Reads digits up to `stop` or the end of the text, and moves past it. */
static bool take_number(const char **text, int base, char stop, uint64_t *out)
{
    char *end = NULL;

    if (!isxdigit((unsigned char)**text))
        return false;
    errno = 0;
    *out = strtoull(*text, &end, base);
    *text = end + (*end == stop);
    return !errno && (*end == stop || !*end);
}

/* Seats are only a hint, so an annotation that someone has damaged gives none. */
static struct seats seats_decode(struct decoder *d, const char *text)
{
    VEC(struct seat) seats = {0};

    while (!text_empty(text)) {
        uint64_t key = 0;
        uint64_t count = 0;

        if (!take_number(&text, 16, '=', &key) || !take_number(&text, 10, ',', &count) ||
            count > UINT32_MAX)
            return (struct seats){0};
        vec_push_in(d->scratch, &seats, (struct seat){key, (uint32_t)count});
    }
    return (struct seats){arena_copy(d->arena, seats.items, seats.count, sizeof(struct seat)),
                          seats.count};
}

static bool is_kept_as_text(const char *key)
{
    return is_not_applied_copy(key) && !text_equal(key, ANNOTATION_SEATS);
}

/* Seats are kept decoded. Their long annotation is left empty, so that claims share the set. */
static void claim_annotations_decode(struct decoder *d, const struct json *metadata,
                                     struct node_claim *claim)
{
    const char *seats =
        field_string(d, field_object(d, metadata, "annotations"), ANNOTATION_SEATS, NULL);

    claim->annotations = field_labels(d, metadata, "annotations", is_kept_as_text);
    claim->seats = seats_decode(d, seats);
    if (!seats)
        return;

    struct label mark = {decoder_atom(d, ANNOTATION_SEATS), KNOWN(VALUE_EMPTY)};
    const struct labels *marked = labels_intern(d->interner, &mark, 1);

    claim->annotations = labels_merge(d->interner, claim->annotations, marked);
    shared_give(d->arena, claim->annotations);
    shared_release(marked);
}

void node_claim_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct node_claim *claim = object;
    const struct json *status = source->status;

    field_require(d, d->root, "spec");
    claim->generation = field_int(d, source->metadata, "generation", 0);
    claim_annotations_decode(d, source->metadata, claim);
    claim->finalizers = field_texts(d, source->metadata, "finalizers");
    claim_spec_decode(d, source->spec, &claim->spec);
    claim->requests = shared_resources(d, field_object(d, source->spec, "resources"), "requests");

    claim->provider_id = field_text(d, status, "providerID", "");
    claim->node_name = field_text(d, status, "nodeName", "");
    claim->image_id = field_text(d, status, "imageID", "");
    claim->capacity = shared_resources(d, status, "capacity");
    claim->allocatable = shared_resources(d, status, "allocatable");
    claim->conditions = field_conditions(d, status, true);
    claim->last_pod_event_ms = field_time(d, status, "lastPodEventTime");

    /* A stored claim may own an instance, so it must stay in view whatever its values. */
    if (claim->meta.version)
        decoder_take_objection(d);
}

static const struct json *keep_json(struct decoder *d, const struct json *json)
{
    struct json *copy = json_copy(json);

    json_give(d->arena, copy);
    return copy;
}

static const struct labels *node_labels_decode(struct decoder *d, const struct node_pool *pool,
                                               const struct json *template)
{
    const struct json *metadata = field_object(d, template, "metadata");
    struct label own[] = {{KNOWN(LABEL_NODE_POOL), decoder_atom(d, pool->meta.name)},
                          pool->spec.class_ref.label};
    const struct labels *over = labels_intern(d->interner, own, LENGTH(own));
    const struct labels *all =
        labels_merge(d->interner, field_labels(d, metadata, "labels", NULL), over);

    shared_release(over);
    shared_give(d->arena, all);
    JSON_EACH(annotation, field_object(d, metadata, "annotations"))
        value_is(d, annotation, JSON_STRING);
    return all;
}

static void pool_replicas_decode(struct decoder *d, const struct json *spec, struct node_pool *pool)
{
    pool->is_static = field_int(d, spec, "replicas", INT64_MIN) != INT64_MIN;
    if (!pool->is_static)
        return;
    pool->replicas = field_int(d, spec, "replicas", 0);
    if (pool->replicas < 0)
        field_objection(d, spec, "replicas", "must not be negative");
    if (pool->weight)
        field_objection(d, spec, "weight", "a pool with replicas takes no weight");
    VEC_EACH(limit, &pool->limits)
        if (limit->name != KNOWN(RESOURCE_NODES))
            field_objection(d, spec, "limits", "a pool with replicas may limit nothing but nodes");
}

static void pool_spec_decode(struct decoder *d, const struct json *spec, struct node_pool *pool)
{
    const struct json *template = field_object(d, spec, "template");

    field_require(d, d->root, "spec");
    field_require(d, spec, "template");
    field_require(d, template, "spec");
    pool->template = keep_json(d, template);
    claim_spec_decode(d, field_object(d, template, "spec"), &pool->spec);
    pool->node_labels = node_labels_decode(d, pool, template);
    pool->limits = field_resources(d, spec, "limits");
    pool->weight = field_int_within(d, spec, "weight", 0, 1, MOST_POOL_WEIGHT);
    pool_replicas_decode(d, spec, pool);
    pool_template_check(d, template);
    if (!label_value_is_valid(pool->meta.name))
        field_objection(d, json_get(d->root, "metadata"), "name",
                        "must fit in a label: at most 63 characters");
}

void node_pool_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct node_pool *pool = object;

    pool->generation = field_int(d, source->metadata, "generation", 0);
    pool->annotations = field_labels(d, source->metadata, "annotations", is_not_applied_copy);
    pool_spec_decode(d, source->spec, pool);
    pool->hash = spec_hash_make(d->arena, source->metadata, ANNOTATION_POOL_HASH, POOL_HASH_VERSION,
                                pool_template_hash(pool->template));
    pool_annotations_decode(d, source->metadata, pool);
    pool_disruption_decode(d, source, pool);
    pool->invalid = decoder_take_objection(d);

    pool->conditions = field_conditions(d, source->status, true);
    pool->status_resources = field_resources(d, source->status, "resources");
    pool->class_generation = field_int(d, source->status, "nodeClassObservedGeneration", 0);
    pool->ready = conditions_true(pool->conditions, CONDITION_READY) && !pool->invalid &&
                  !pool->meta.deleted_ms;
}

void node_class_decode(struct decoder *d, const struct kind_source *source, void *object)
{
    struct node_class *class = object;
    const char *api_version = field_required_string(d, d->root, "apiVersion");
    const char *group = arena_strndup(d->scratch, api_version, strcspn(api_version, "/"));

    class->name = class->meta.name;
    class->meta.name = class_key(d, group, field_required_string(d, d->root, "kind"), class->name);
    class->generation = field_int(d, source->metadata, "generation", 0);
    class->conditions = field_conditions(d, source->status, true);
    class->json = keep_json(d, d->root);
}
