/* A class's conditions: one for each part, and Ready, which repeats the first that is not True. */
#include "base/text.h"
#include "cloud/aws/class/entry.h"
#include "codec/encode.h"

static const struct {
    const char *type;
    const char *failure; /* the reason when AWS could not be asked */
} conditions[PART_COUNT] = {
    [PART_SUBNETS] = {"SubnetsReady", "SubnetResolutionFailed"},
    [PART_SECURITY_GROUPS] = {"SecurityGroupsReady", "SecurityGroupResolutionFailed"},
    [PART_IMAGES] = {"AMIsReady", "AMIResolutionFailed"},
    [PART_RESERVATIONS] = {"CapacityReservationsReady", "CapacityReservationResolutionFailed"},
    [PART_PLACEMENT_GROUP] = {"PlacementGroupReady", "PlacementGroupResolutionFailed"},
    [PART_LAUNCH_TEMPLATE] = {"LaunchTemplateReady", "LaunchTemplateResolutionFailed"},
    [PART_PROFILE] = {"InstanceProfileReady", "InstanceProfileResolutionFailed"},
    [PART_VALIDATION] = {CONDITION_VALIDATION_SUCCEEDED, "ValidationFailed"},
};

const char *part_condition(enum part part)
{
    return conditions[part].type;
}

static struct condition judge(const struct class_entry *entry, enum part part, bool blocked)
{
    const struct inquiry *inquiry = &entry->parts[part];
    const char *type = conditions[part].type;
    const char *why = inquiry->error.text;

    if (inquiry->answer)
        return (struct condition){type, CONDITION_TRUE, *why ? "RefreshFailed" : type, why};
    if (inquiry->error.kind)
        return (struct condition){type, CONDITION_FALSE,
                                  inquiry->refusal ? inquiry->refusal : conditions[part].failure,
                                  why};
    if (part == PART_VALIDATION && blocked)
        return (struct condition){type, CONDITION_FALSE, "DependenciesNotReady",
                                  "another condition is False"};
    return (struct condition){type, CONDITION_UNKNOWN, "AwaitingReconciliation", "not checked yet"};
}

/* Returns whether it differs from the stored one. */
static bool add_condition(struct json *list, const struct class_entry *entry,
                          struct condition wanted)
{
    const struct node_class *class = entry->class.object;
    const struct condition *stored = conditions_find(class->conditions, wanted.type);
    bool same_status = stored && stored->status == wanted.status;

    wanted.generation = class->generation;
    wanted.changed_ms = same_status && stored->changed_ms ? stored->changed_ms
                                                          : platform_now_ms(entry->aws->platform);
    json_append(list, condition_encode(&wanted));
    return !same_status || stored->generation != wanted.generation ||
           !text_equal(stored->reason, wanted.reason) ||
           !text_equal(stored->message, wanted.message);
}

static bool is_ours(const char *type)
{
    for (enum part part = 0; part < PART_COUNT; part++)
        if (text_equal(type, conditions[part].type))
            return true;
    return text_equal(type, CONDITION_READY);
}

static struct condition judge_removal(const struct inquiry *removal)
{
    return (struct condition){CONDITION_READY, CONDITION_FALSE, "Terminating",
                              removal->error.kind ? removal->error.text
                                                  : "it goes once no NodeClaim uses it"};
}

/* Returns whether any differs from the stored ones. */
static bool add_conditions(struct json *list, const struct class_entry *entry)
{
    const struct node_class *class = entry->class.object;
    struct condition ready = {CONDITION_READY, CONDITION_TRUE, CONDITION_READY, ""};
    bool differs = false;

    VEC_EACH(stored, &class->conditions)
        if (class->meta.deleted_ms ? !text_equal(stored->type, CONDITION_READY)
                                   : !is_ours(stored->type))
            json_append(list, condition_encode(stored));
    if (class->meta.deleted_ms)
        return add_condition(list, entry, judge_removal(&entry->removal));

    for (enum part part = 0; part < PART_COUNT; part++) {
        struct condition wanted = judge(entry, part, ready.status == CONDITION_FALSE);

        /* Karpenter has no such condition, so only the classes that need it carry it. */
        if (part == PART_LAUNCH_TEMPLATE && !json_get(entry->parts[part].question, "terms")) {
            differs |= conditions_find(class->conditions, wanted.type) != NULL;
            continue;
        }
        differs |= add_condition(list, entry, wanted);
        if (wanted.status != CONDITION_TRUE && wanted.status != ready.status &&
            ready.status != CONDITION_FALSE)
            ready =
                (struct condition){CONDITION_READY, wanted.status, wanted.reason, wanted.message};
    }
    return add_condition(list, entry, ready) || differs;
}

struct json *class_status_patch(const struct class_entry *entry)
{
    const struct json *stored = json_get(entry->class.object->json, "status");
    struct json *patch = json_new_object();
    struct json *status = json_set(patch, "status", selection_encode(entry));
    bool differs = false;

    JSON_EACH(member, status) {
        const struct json *old = json_get(stored, json_key(member));

        differs |= old ? !json_equal(member, old) : json_type(member) != JSON_NULL;
    }
    if (add_conditions(json_ensure_array(status, "conditions"), entry) || differs)
        return patch;
    json_free(patch);
    return NULL;
}
