/* Whenever anything about a class changes, `update` works out every question anew. An unchanged
 * question keeps its answer and its schedule, so the rest follows: what an edit invalidates, what
 * a standby leaves alone, and what is written. */
#include "cloud/aws/class/resolver.h"

#include "base/alloc.h"
#include "base/text.h"
#include "cloud/aws/class/blocks.h"
#include "cloud/aws/class/entry.h"
#include "cloud/aws/class/images.h"
#include "cloud/aws/class/profile.h"
#include "cloud/aws/class/selectors.h"
#include "cloud/aws/class/sweep.h"
#include "cloud/aws/market/market.h"
#include "kube/call.h"
#include "model/names.h"

#define SWEEP_PERIOD_MS (30 * MINUTE_MS)
#define RESERVED_DOUBT_MS (5 * MINUTE_MS)

static const struct {
    ask_fn *ask;
    int64_t period_ms;
    const char *field; /* of the spec, if it holds the terms */
} parts[PART_COUNT] = {
    [PART_SUBNETS] = {ask_subnets, MINUTE_MS, "subnetSelectorTerms"},
    [PART_SECURITY_GROUPS] = {ask_security_groups, MINUTE_MS, "securityGroupSelectorTerms"},
    [PART_IMAGES] = {ask_images, 5 * MINUTE_MS, "amiSelectorTerms"},
    [PART_RESERVATIONS] = {ask_reservations, MINUTE_MS, "capacityReservationSelectorTerms"},
    [PART_PLACEMENT_GROUP] = {ask_placement_group, MINUTE_MS, "placementGroupSelector"},
    [PART_LAUNCH_TEMPLATE] = {ask_launch_template, MINUTE_MS},
    [PART_PROFILE] = {ask_profile, 15 * MINUTE_MS},
    [PART_VALIDATION] = {ask_validation, 30 * MINUTE_MS},
};

static int64_t period_of(const struct aws *aws, int part)
{
    if (part == PART_IMAGES && aws->options.ami_refresh_ms)
        return aws->options.ami_refresh_ms;
    if (part == PART_SUBNETS && aws->options.subnet_refresh_ms)
        return aws->options.subnet_refresh_ms;
    return parts[part].period_ms;
}

static void add_copy(struct json *question, const char *key, const struct json *value)
{
    if (value)
        json_set(question, key, json_copy(value));
}

static struct json *selector_question(const struct class_entry *entry, enum part part)
{
    const struct aws *aws = entry->aws;
    const struct json *class = entry->class.object->json;
    const struct json *terms =
        parts[part].field
            ? json_get(json_get(class, "spec"), parts[part].field)
            : json_get(json_at(class, "metadata.annotations"), ANNOTATION_LAUNCH_TEMPLATE);
    struct json *question = json_new_object();

    if (part != PART_RESERVATIONS || aws->options.reserved_capacity)
        add_copy(question, "terms", terms);
    if (part != PART_IMAGES || !json_get(json_first(terms), "alias"))
        return question;
    if (aws->facts.version)
        json_set_string(question, "kubernetes", aws->facts.version);
    else
        json_set_string(question, "error", fact_finder_version_error(&aws->resolver->facts)->text);
    return question;
}

static bool has_answers(const struct class_entry *entry, enum part end)
{
    for (enum part part = 0; part < end; part++)
        if (!entry->parts[part].answer)
            return false;
    return true;
}

/* Nothing is made in AWS for a class that could vanish without a clean-up. */
static bool may_make_things(const struct class_entry *entry)
{
    const struct node_class *class = entry->class.object;

    return entry->aws->started && !class->meta.deleted_ms && class_has_finalizer(class->json);
}

/* A new leader goes by the last one's word until its own check ends, so launches do not pause. */
static void pose_trusting_status(struct class_entry *entry, enum part part, struct json *question,
                                 const struct json *stored_answer)
{
    const struct node_class *class = entry->class.object;
    const struct condition *stored = conditions_find(class->conditions, part_condition(part));
    struct inquiry *inquiry = &entry->parts[part];
    bool first = question && !inquiry->question;

    inquiry_pose_take(inquiry, question);
    if (first && stored_answer && stored && stored->status == CONDITION_TRUE &&
        stored->generation == class->generation)
        inquiry->answer = json_copy(stored_answer);
}

static void pose_profile(struct class_entry *entry)
{
    const struct json *class = entry->class.object->json;
    struct json *question = may_make_things(entry) ? json_new_object() : NULL;

    if (question) {
        add_copy(question, "role", json_at(class, "spec.role"));
        add_copy(question, "instanceProfile", json_at(class, "spec.instanceProfile"));
    }
    pose_trusting_status(entry, PART_PROFILE, question, json_at(class, "status.instanceProfile"));
}

/* An edit voids the verdict. A new image or subnet only brings the next dry run forward. */
static void pose_validation(struct class_entry *entry)
{
    struct json *question = has_answers(entry, PART_VALIDATION) ? json_new_object() : NULL;
    struct json *selection = selection_encode(entry);
    AUTO_JSON struct json *passed = json_new_object();

    if (question) {
        json_set_int(question, "generation", entry->class.object->generation);
        add_copy(question, "template", entry->parts[PART_LAUNCH_TEMPLATE].question);
    }
    pose_trusting_status(entry, PART_VALIDATION, question, passed);
    add_copy(selection, "template", entry->parts[PART_LAUNCH_TEMPLATE].answer);
    json_set_string(selection, "endpoint", entry->aws->facts.endpoint);
    json_set_string(selection, "cidr", entry->aws->facts.service_cidr);
    if (!entry->validated || !json_equal(selection, entry->validated))
        inquiry_repeat(&entry->parts[PART_VALIDATION]);
    json_free(entry->validated);
    entry->validated = selection;
}

/* A selector that matches nothing leaves the last selection in place: an empty catalog would make
 * every node of the class drift. */
static void publish(struct class_entry *entry)
{
    const struct aws_resolved *old = entry->class.resolved;

    entry->current = has_answers(entry, PART_PROFILE);
    if (!entry->current)
        return;
    entry->class.resolved = resolved_new(entry);
    if (old && old->generation == entry->class.resolved->generation)
        VEC_EACH(reservation, &old->reservations)
            if (!aws_reservation_find(entry->class.resolved, reservation->id))
                entry->reserved_doubt_ms =
                    platform_monotonic_ms(entry->aws->platform) + RESERVED_DOUBT_MS;
    resolved_free(old);
    aws_market_class_resolved(entry->aws->market, &entry->class);
}

/* A Ready class's status stays so during the dry run that follows an edit, rather than flap. */
static bool worth_reporting(const struct class_entry *entry)
{
    for (enum part part = 0; part < PART_VALIDATION; part++)
        if (inquiry_is_open(&entry->parts[part]))
            return false;
    return !inquiry_is_open(&entry->parts[PART_VALIDATION]) ||
           !conditions_true(entry->class.object->conditions, CONDITION_READY);
}

static struct json *next_patch(const struct class_entry *entry)
{
    const struct node_class *class = entry->class.object;

    if (!entry->aws->started)
        return NULL;
    if (!class_has_finalizer(class->json))
        return class->meta.deleted_ms ? NULL : class_finalizer_patch(class->json, true);
    if (entry->removal.answer)
        return class_finalizer_patch(class->json, false);
    return worth_reporting(entry) ? class_status_patch(entry) : NULL;
}

/* After a conflict, the newer version is on its way, and brings a new question. */
static void on_written(void *errand, const struct kube_reply *reply)
{
    if (kube_reply_ok(reply) || reply->error.kind == ERROR_CONFLICT ||
        reply->error.kind == ERROR_NOT_FOUND)
        errand_succeed(errand);
    else
        errand_fail(errand, &reply->error);
}

static void ask_write(struct inquiry *inquiry)
{
    const struct class_entry *entry = inquiry->context;
    struct errand *errand = errand_new(inquiry, sizeof(*errand));
    const struct json *patch = json_get(errand->question, "patch");
    struct kube_request request = {
        .verb = KUBE_MERGE_PATCH,
        .resource = &KUBE_EC2_NODE_CLASSES,
        .name = entry->class.object->name,
        .subresource = json_get(patch, "status") ? "status" : NULL,
        .body = patch,
        .uid = entry->class.object->meta.uid,
        .resource_version = text_at(errand->question, "version"),
    };

    errand->call = kube_call(errand->aws->cluster, &request, on_written, errand);
}

static void pose_write(struct class_entry *entry)
{
    struct json *patch = next_patch(entry);
    struct json *question = patch ? json_new_object() : NULL;

    if (question) {
        json_set(question, "patch", patch);
        json_set_string(question, "version",
                        kube_metadata(entry->class.object->json, "resourceVersion"));
    }
    inquiry_pose_take(&entry->write, question);
}

static void update(struct class_entry *entry)
{
    const struct node_class *class = entry->class.object;
    bool leaving =
        entry->aws->started && class->meta.deleted_ms && class_has_finalizer(class->json);

    if (!fact_finder_settled(&entry->aws->resolver->facts))
        return;
    for (enum part part = 0; part < PART_PROFILE; part++)
        inquiry_pose_take(&entry->parts[part], selector_question(entry, part));
    pose_profile(entry);
    pose_validation(entry);
    entry->class.ready = has_answers(entry, PART_COUNT);
    publish(entry);
    inquiry_pose_take(&entry->removal, leaving ? json_new_object() : NULL);
    inquiry_pose_take(&entry->blocks, entry->aws->started
                                          ? expiring_blocks(entry->parts[PART_RESERVATIONS].answer)
                                          : NULL);
    pose_write(entry);
}

static void log_failure(const struct inquiry *inquiry, const char *message, const char *class)
{
    if (inquiry->error.kind && inquiry->backoff.failures == 1)
        log_warn(&inquiry->aws->log, message, "EC2NodeClass", class, "error", inquiry->error.text);
}

static void on_part(struct inquiry *inquiry)
{
    struct class_entry *entry = inquiry->context;

    log_failure(inquiry, "a node class has a problem", entry->class.object->name);
    if (text_equal(inquiry->refusal, "InstanceProfileNotFound"))
        inquiry_repeat(&entry->parts[PART_PROFILE]);
    selection_check_first(entry);
    update(entry);
}

static void on_write(struct inquiry *inquiry)
{
    const struct class_entry *entry = inquiry->context;

    log_failure(inquiry, "cannot update a node class", entry->class.object->name);
}

static void on_sweep(struct inquiry *inquiry)
{
    log_failure(inquiry, "cannot collect unused instance profiles", NULL);
}

static void on_stray_blocks(struct inquiry *inquiry)
{
    log_failure(inquiry, "cannot look up the reservations that no class selects", NULL);
}

static void update_all(void *context)
{
    struct aws_resolver *resolver = context;
    bool sweeping = resolver->aws->started && fact_finder_settled(&resolver->facts);

    MAP_EACH(item, &resolver->aws->classes)
        update(class_entry_of(item->value));
    inquiry_pose_take(&resolver->sweep, sweeping ? json_new_object() : NULL);
    inquiry_pose_take(&resolver->stray_blocks, sweeping && resolver->aws->options.reserved_capacity
                                                   ? json_new_object()
                                                   : NULL);
}

static struct class_entry *entry_new(struct aws *aws)
{
    struct class_entry *entry = NEW(struct class_entry);

    entry->aws = aws;
    for (enum part part = 0; part < PART_COUNT; part++)
        inquiry_init(&entry->parts[part], aws, parts[part].ask, period_of(aws, part), on_part,
                     entry);
    inquiry_init(&entry->write, aws, ask_write, NEVER_MS, on_write, entry);
    inquiry_init(&entry->removal, aws, ask_removal, NEVER_MS, on_part, entry);
    inquiry_init(&entry->blocks, aws, ask_block_notices, MINUTE_MS, on_part, entry);
    return entry;
}

static void entry_free(void *class)
{
    struct class_entry *entry = class_entry_of(class);

    if (!entry)
        return;
    for (enum part part = 0; part < PART_COUNT; part++)
        inquiry_done(&entry->parts[part]);
    inquiry_done(&entry->write);
    inquiry_done(&entry->removal);
    inquiry_done(&entry->blocks);
    json_free(entry->validated);
    resolved_free(entry->class.resolved);
    object_release(entry->class.catalog);
    object_release(entry->class.object);
    free(entry);
}

void aws_resolver_remove(struct aws_resolver *resolver, const char *key)
{
    struct aws_class *class = map_remove(&resolver->aws->classes, key);

    aws_market_class_removed(resolver->aws->market, key);
    entry_free(class);
}

void aws_resolver_put(struct aws_resolver *resolver, const struct node_class *class)
{
    struct aws *aws = resolver->aws;
    struct class_entry *entry = class_entry_of(map_get(&aws->classes, class->meta.name));

    if (!entry || !text_equal(entry->class.object->meta.uid, class->meta.uid)) {
        if (entry)
            aws_resolver_remove(resolver, class->meta.name);
        entry = entry_new(aws);
        map_put(&aws->classes, class->meta.name, &entry->class);
    }
    object_retain(class);
    object_release(entry->class.object);
    entry->class.object = class;
    update(entry);
}

/* The last leader may have launched from newer answers than a standby's, and that is not drift. */
void aws_resolver_role_changed(struct aws_resolver *resolver)
{
    if (resolver->aws->started)
        MAP_EACH(item, &resolver->aws->classes)
            for (enum part part = 0; part < PART_PROFILE; part++)
                inquiry_repeat(&class_entry_of(item->value)->parts[part]);
    update_all(resolver);
}

struct aws_resolver *aws_resolver_new(struct aws *aws)
{
    struct aws_resolver *resolver = NEW(struct aws_resolver);

    resolver->aws = aws;
    fact_finder_init(&resolver->facts, aws, update_all, resolver);
    inquiry_init(&resolver->sweep, aws, ask_sweep, SWEEP_PERIOD_MS, on_sweep, resolver);
    inquiry_init(&resolver->stray_blocks, aws, ask_stray_blocks, MINUTE_MS, on_stray_blocks,
                 resolver);
    return resolver;
}

void aws_resolver_free(struct aws_resolver *resolver)
{
    if (!resolver)
        return;
    inquiry_done(&resolver->sweep);
    inquiry_done(&resolver->stray_blocks);
    map_done_with(&resolver->aws->classes, entry_free);
    fact_finder_done(&resolver->facts);
    free(resolver);
}
