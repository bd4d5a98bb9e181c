/* The parts' answers in the two forms that others read: struct aws_resolved, and the status. */
#include "base/alloc.h"
#include "base/text.h"
#include "cloud/aws/class/entry.h"

static const struct {
    enum part part;
    const char *key;
    const char *count; /* a member that the status does not hold */
} lists[] = {
    {PART_SUBNETS, "subnets", "free"},
    {PART_SECURITY_GROUPS, "securityGroups"},
    {PART_IMAGES, "amis"},
    {PART_RESERVATIONS, "capacityReservations", "available"},
};

static const char *keep(struct aws_resolved *resolved, const struct json *item, const char *key)
{
    return arena_strdup(&resolved->arena, text_at(item, key));
}

static const char *keep_or_null(struct aws_resolved *resolved, const struct json *item,
                                const char *key)
{
    return arena_strdup_or_null(&resolved->arena, text_at(item, key));
}

/* Of what ask_images writes: In with one value, Exists and DoesNotExist. */
static struct requirements read_requirements(struct arena *arena, struct atom_pool *atoms,
                                             const struct json *list)
{
    VEC(struct requirement) all = {0};

    JSON_EACH(item, list) {
        const struct atom *key = atom_intern_in(atoms, arena, text_at(item, "key"));
        const char *text = json_string(json_first(json_get(item, "values")));
        const struct atom *value = text ? atom_intern_in(atoms, arena, text) : NULL;
        bool exists = text_equal(text_at(item, "operator"), "Exists");

        vec_push_in(
            arena, &all,
            value ? requirement_in(arena, key, &value, 1)
                  : (struct requirement){key, .complement = exists, .may_be_absent = !exists});
    }
    return requirements_make(arena, all.items, all.count);
}

static struct aws_reservation read_reservation(struct aws_resolved *resolved,
                                               const struct json *item)
{
    struct error err;
    int64_t ends_ms = 0;

    return (struct aws_reservation){
        .id = keep(resolved, item, "id"),
        .instance_type = keep(resolved, item, "instanceType"),
        .zone = keep(resolved, item, "availabilityZone"),
        .type = keep(resolved, item, "reservationType"),
        .available = aws_int(json_get(item, "available"), 0),
        .ends_ms = time_parse(text_at(item, "endTime"), &ends_ms, &err) ? ends_ms : 0,
        .interruptible = json_is_true(json_get(item, "interruptible")),
    };
}

struct aws_resolved *resolved_new(const struct class_entry *entry)
{
    const struct inquiry *parts = entry->parts;
    const struct json *group = json_first(parts[PART_PLACEMENT_GROUP].answer);
    const struct json *template = json_first(parts[PART_LAUNCH_TEMPLATE].answer);
    struct aws_resolved *resolved = NEW(struct aws_resolved);
    struct arena *arena = &resolved->arena;

    resolved->generation = entry->class.object->generation;
    resolved->subnets_in_doubt = parts[PART_SUBNETS].wavering || !parts[PART_SUBNETS].fresh;
    JSON_EACH(item, parts[PART_SUBNETS].answer)
        vec_push_in(arena, &resolved->subnets,
                    (struct aws_subnet){keep(resolved, item, "id"), keep(resolved, item, "zone"),
                                        keep(resolved, item, "zoneID"),
                                        aws_int(json_get(item, "free"), 0)});
    JSON_EACH(item, parts[PART_SECURITY_GROUPS].answer)
        vec_push_in(arena, &resolved->security_groups, keep(resolved, item, "id"));
    JSON_EACH(item, parts[PART_IMAGES].answer)
        vec_push_in(arena, &resolved->images,
                    (struct aws_image){keep(resolved, item, "id"), keep(resolved, item, "name"),
                                       json_is_true(json_get(item, "deprecated")),
                                       read_requirements(arena, &entry->aws->interner->atoms,
                                                         json_get(item, "requirements"))});
    JSON_EACH(item, parts[PART_RESERVATIONS].answer)
        vec_push_in(arena, &resolved->reservations, read_reservation(resolved, item));
    resolved->placement_group = (struct aws_placement_group){
        keep_or_null(resolved, group, "id"), keep_or_null(resolved, group, "name"),
        keep_or_null(resolved, group, "strategy"), aws_int(json_get(group, "partitions"), 0)};
    resolved->instance_profile =
        arena_strdup_or_null(arena, json_string(parts[PART_PROFILE].answer));
    resolved->launch_template_id = keep_or_null(resolved, template, "id");
    resolved->launch_template_version = keep_or_null(resolved, template, "version");
    return resolved;
}

void resolved_free(const struct aws_resolved *resolved)
{
    struct aws_resolved *owned = (struct aws_resolved *)resolved;

    if (!owned)
        return;
    arena_done(&owned->arena);
    free(owned);
}

struct json *selection_encode(const struct class_entry *entry)
{
    struct json *status = json_new_object();

    for (size_t i = 0; i < LENGTH(lists); i++) {
        const struct inquiry *part = &entry->parts[lists[i].part];

        if (!part->answer && !part->refusal)
            continue;

        struct json *list =
            json_set(status, lists[i].key,
                     json_count(part->answer) ? json_copy(part->answer) : json_new_null());

        JSON_EACH(item, list)
            if (lists[i].count)
                json_remove(item, lists[i].count);
    }
    if (entry->parts[PART_PROFILE].answer)
        json_set(status, "instanceProfile", json_copy(entry->parts[PART_PROFILE].answer));
    return status;
}

void selection_check_first(struct class_entry *entry)
{
    const struct node_class *class = entry->class.object;

    for (size_t i = 0; i < LENGTH(lists); i++) {
        enum part part = lists[i].part;

        if (!entry->parts[part].answer || entry->answered[part])
            continue;
        entry->answered[part] = true;
        if (entry->aws->started && conditions_find(class->conditions, part_condition(part)))
            inquiry_compare(&entry->parts[part],
                            json_get(json_get(class->json, "status"), lists[i].key));
    }
}
