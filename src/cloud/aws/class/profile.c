/* A profile's name follows from the class's UID and role, so a creation can be repeated after a
 * crash. A new role gets a new profile: running nodes keep the old one until they are replaced. */
#include "cloud/aws/class/profile.h"

#include <string.h>
#include <strings.h>

#include "base/hash.h"
#include "base/text.h"
#include "cloud/aws/boot/boot.h"
#include "cloud/aws/class/entry.h"
#include "model/names.h"

struct maker {
    struct errand errand;
    const struct class_entry *entry;
    const char *role; /* without its path */
    const char *own_name;
    const char *name; /* the one in hand: an earlier one, and then own_name */
};

const char *profile_name_for(const struct aws *aws, const struct node_class *class,
                             struct arena *arena)
{
    const char *seed = arena_printf(arena, "%s %s %s", aws_client_region(aws->client),
                                    class->meta.uid, text_at(class->json, "spec.role"));

    return arena_printf(arena, "%s_%llu", aws->facts.name, (unsigned long long)hash_text(seed));
}

const char *profile_path(const struct aws *aws, const char *uid, struct arena *arena)
{
    return arena_printf(arena, "/karpenter/%s/%s/%s%s", aws_client_region(aws->client),
                        aws->facts.name, uid ? uid : "", uid ? "/" : "");
}

const char *profile_owner(const struct aws *aws, const struct json *profile)
{
    SCOPED_ARENA(arena);
    const struct json *tags = json_get(profile, "Tags");
    const char *key = arena_printf(&arena, TAG_CLUSTER_PREFIX "%s", aws->facts.name);

    /* IAM is global, and clusters in two regions may share a name. */
    if (!text_equal(aws_tag(tags, key), "owned") ||
        !text_equal(aws_tag(tags, LABEL_REGION), aws_client_region(aws->client)))
        return NULL;
    return aws_tag(tags, TAG_NODE_CLASS);
}

void profile_call(struct errand *errand, const char *action, const char *name, const char *role,
                  aws_reply_fn *done)
{
    AUTO_JSON struct json *parameters = json_new_object();
    bool writes = !text_starts_with(action, "Get");

    json_set_string(parameters, "InstanceProfileName", name);
    if (role)
        json_set_string(parameters, "RoleName", role);
    errand_call(errand, &(struct aws_request){AWS_IAM, action, parameters, .writes = writes}, done);
}

bool profile_region_known(struct errand *errand)
{
    if (aws_client_region(errand->aws->client))
        return true;
    errand_fail(errand, &(struct error){ERROR_NOT_READY, "the AWS region is not known"});
    return false;
}

static void settle(struct maker *maker)
{
    AUTO_JSON struct json *name = json_new_string(maker->name);

    errand_answer(&maker->errand, name);
}

static void on_role_added(void *context, const struct aws_reply *reply)
{
    struct maker *maker = context;

    if (reply->error.kind == ERROR_NOT_FOUND)
        errand_refuse(&maker->errand, "RoleNotFound", "spec.role %s: %s", maker->role,
                      reply->error.text);
    else if (reply->error.kind)
        errand_fail(&maker->errand, &reply->error);
    else
        settle(maker);
}

static void add_role(struct maker *maker)
{
    profile_call(&maker->errand, "AddRoleToInstanceProfile", maker->name, maker->role,
                 on_role_added);
}

static void on_created(void *context, const struct aws_reply *reply)
{
    struct maker *maker = context;

    if (reply->error.kind) {
        errand_fail(&maker->errand, &reply->error);
        return;
    }
    log_info(&maker->errand.aws->log, "created instance profile", "name", maker->name,
             "EC2NodeClass", maker->entry->class.object->name);
    add_role(maker);
}

static void create(struct maker *maker)
{
    struct errand *errand = &maker->errand;
    const struct aws *aws = errand->aws;
    const struct node_class *class = maker->entry->class.object;
    struct error err = {0};
    AUTO_JSON struct json *tags = boot_tags(aws->facts.name, class, NULL, &err);
    struct json *parameters = errand_object(errand);
    struct json *kept = json_ensure_array(parameters, "Tags");

    if (!tags) {
        errand_refuse(errand, "TagValidationFailed", "%s", err.text);
        return;
    }
    JSON_EACH(tag, tags)
        if (!text_equal(text_at(tag, "Key"), LABEL_REGION))
            json_append(kept, json_copy(tag));
    boot_add_tag(kept, LABEL_REGION, aws_client_region(aws->client));
    json_set_string(parameters, "InstanceProfileName", maker->name);
    json_set_string(parameters, "Path", profile_path(aws, class->meta.uid, &errand->arena));
    errand_call(errand,
                &(struct aws_request){AWS_IAM, "CreateInstanceProfile", parameters, .writes = true},
                on_created);
}

static void on_profile(void *context, const struct aws_reply *reply)
{
    struct maker *maker = context;
    struct errand *errand = &maker->errand;
    const struct json *profile = json_get(reply->body, "InstanceProfile");
    const char *role = text_at(json_first(json_get(profile, "Roles")), "RoleName");
    bool missing = reply->error.kind == ERROR_NOT_FOUND;
    bool ours = text_equal(profile_owner(errand->aws, profile), maker->entry->class.object->name);

    if (reply->error.kind && !missing) {
        errand_fail(errand, &reply->error);
    } else if (ours && strcasecmp(role, maker->role) == 0) {
        settle(maker);
    } else if (!text_equal(maker->name, maker->own_name)) {
        maker->name = maker->own_name;
        profile_call(errand, "GetInstanceProfile", maker->name, NULL, on_profile);
    } else if (missing) {
        create(maker);
    } else if (ours && !*role) {
        add_role(maker);
    } else {
        errand_refuse(errand, "InstanceProfileConflict",
                      "the instance profile %s has another role, or lacks this cluster's tags",
                      maker->name);
    }
}

void ask_profile(struct inquiry *inquiry)
{
    struct maker *maker = errand_new(inquiry, sizeof(*maker));
    struct errand *errand = &maker->errand;
    const struct class_entry *entry = inquiry->context;
    const char *role = text_at(errand->question, "role");
    const char *earlier = text_at(entry->class.object->json, "status.instanceProfile");

    if (!*role) {
        maker->name = text_at(errand->question, "instanceProfile");
        if (*maker->name)
            settle(maker);
        else
            errand_refuse(errand, "InvalidSpec", "give spec.role or spec.instanceProfile");
        return;
    }
    if (!profile_region_known(errand))
        return;
    maker->entry = entry;
    maker->role = strrchr(role, '/') ? strrchr(role, '/') + 1 : role;
    maker->own_name = profile_name_for(errand->aws, entry->class.object, &errand->arena);
    maker->name = *earlier ? arena_strdup(&errand->arena, earlier) : maker->own_name;
    profile_call(errand, "GetInstanceProfile", maker->name, NULL, on_profile);
}
