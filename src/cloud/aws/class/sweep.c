/* List by path, read each one's tags, list the claims, delete. The claims come last, since a claim
 * can take up a profile only while a class wants it. */
#include "cloud/aws/class/sweep.h"

#include "base/text.h"
#include "cloud/aws/census.h"
#include "cloud/aws/class/entry.h"
#include "cloud/aws/class/profile.h"

static bool is_wanted(const struct sweep *sweep, const char *name)
{
    SCOPED_ARENA(arena);
    struct aws *aws = sweep->errand.aws;

    MAP_EACH(item, &aws->classes) {
        const struct class_entry *entry = class_entry_of(item->value);
        const struct node_class *class = entry->class.object;

        if (!text_equal(class->name, sweep->leaving) &&
            (text_equal(name, text_at(class->json, "spec.instanceProfile")) ||
             text_equal(name, text_at(class->json, "status.instanceProfile")) ||
             text_equal(name, json_string(entry->parts[PART_PROFILE].answer)) ||
             text_equal(name, profile_name_for(aws, class, &arena))))
            return true;
    }
    return false;
}

static bool fails(struct sweep *sweep, const struct aws_reply *reply)
{
    if (!reply->error.kind || reply->error.kind == ERROR_NOT_FOUND)
        return false;
    errand_fail(&sweep->errand, &reply->error);
    return true;
}

static const char *name_of(const struct json *profile)
{
    return text_at(profile, "InstanceProfileName");
}

static void delete_from(struct sweep *sweep, struct json *profile);

static void on_deleted(void *context, const struct aws_reply *reply)
{
    struct sweep *sweep = context;

    if (fails(sweep, reply))
        return;
    log_info(&sweep->errand.aws->log, "deleted instance profile", "name", name_of(sweep->cursor));
    delete_from(sweep, json_next(sweep->cursor));
}

static void on_emptied(void *context, const struct aws_reply *reply)
{
    struct sweep *sweep = context;

    if (!fails(sweep, reply))
        profile_call(&sweep->errand, "DeleteInstanceProfile", name_of(sweep->cursor), NULL,
                     on_deleted);
}

static void delete_from(struct sweep *sweep, struct json *profile)
{
    while (profile && is_wanted(sweep, name_of(profile)))
        profile = json_next(profile);
    sweep->cursor = profile;

    const char *role = text_at(json_first(json_get(profile, "Roles")), "RoleName");

    if (!profile)
        errand_succeed(&sweep->errand);
    else if (*role)
        profile_call(&sweep->errand, "RemoveRoleFromInstanceProfile", name_of(profile), role,
                     on_emptied);
    else
        on_emptied(sweep, &(struct aws_reply){0});
}

static void on_census(void *context, const struct claim_census *census)
{
    struct sweep *sweep = context;
    struct json *doomed = errand_array(&sweep->errand);

    JSON_EACH(profile, sweep->unused)
        if (!map_get(&census->by_profile, name_of(profile)) &&
            !map_get(&census->unannotated, profile_owner(sweep->errand.aws, profile)))
            json_append(doomed, json_copy(profile));
    delete_from(sweep, json_first(doomed));
}

static void read_from(struct sweep *sweep, struct json *name);

static void on_profile(void *context, const struct aws_reply *reply)
{
    struct sweep *sweep = context;
    const struct json *profile = json_get(reply->body, "InstanceProfile");
    const char *owner = profile_owner(sweep->errand.aws, profile);

    if (fails(sweep, reply))
        return;
    if (owner && (!sweep->leaving || text_equal(owner, sweep->leaving)))
        json_append(sweep->unused, json_copy(profile));
    read_from(sweep, json_next(sweep->cursor));
}

/* A listing gives no tags. */
static void read_from(struct sweep *sweep, struct json *name)
{
    struct errand *errand = &sweep->errand;

    while (name && is_wanted(sweep, json_key(name)))
        name = json_next(name);
    sweep->cursor = name;
    operation_clear(&errand->call);
    if (name)
        profile_call(errand, "GetInstanceProfile", json_key(name), NULL, on_profile);
    else if (json_count(sweep->unused))
        errand->call = claim_census_start(errand->aws, on_census, sweep);
    else
        errand_succeed(errand);
}

static void on_page(void *context, const struct aws_reply *reply)
{
    struct sweep *sweep = context;

    if (reply->error.kind == ERROR_DENIED && sweep->optional) {
        errand_succeed(&sweep->errand);
        return;
    }
    if (reply->error.kind) {
        errand_fail(&sweep->errand, &reply->error);
        return;
    }
    JSON_EACH(profile, json_get(reply->body, "InstanceProfiles"))
        if (text_starts_with(text_at(profile, "Path"), sweep->prefix))
            json_set_bool(sweep->names, name_of(profile), true);
    if (reply->last)
        read_from(sweep, json_first(sweep->names));
}

static bool has_role(const struct node_class *class)
{
    return *text_at(class->json, "spec.role") != '\0';
}

static bool any_has_role(const struct aws *aws)
{
    MAP_EACH(item, &aws->classes)
        if (has_role(((const struct aws_class *)item->value)->object))
            return true;
    return false;
}

/* Those who bring their own profiles need give tenon neither the right nor a route to IAM. */
void sweep_run(struct sweep *sweep, const struct node_class *leaving)
{
    struct errand *errand = &sweep->errand;
    struct json *parameters = errand_object(errand);

    sweep->optional = leaving ? !has_role(leaving) : !any_has_role(errand->aws);
    if (sweep->optional && errand->aws->options.isolated_vpc) {
        errand_succeed(errand);
        return;
    }
    if (!profile_region_known(errand))
        return;
    sweep->prefix = profile_path(errand->aws, leaving ? leaving->meta.uid : NULL, &errand->arena);
    sweep->leaving = leaving ? arena_strdup(&errand->arena, leaving->name) : NULL;
    sweep->names = errand_object(errand);
    sweep->unused = errand_array(errand);

    /* An adopted profile may lie outside the path. */
    if (leaving && has_role(leaving) && *text_at(leaving->json, "status.instanceProfile"))
        json_set_bool(sweep->names, text_at(leaving->json, "status.instanceProfile"), true);
    json_set_string(parameters, "PathPrefix", sweep->prefix);
    errand_call(errand,
                &(struct aws_request){AWS_IAM, "ListInstanceProfiles", parameters, .paged = true},
                on_page);
}

void ask_sweep(struct inquiry *inquiry)
{
    sweep_run(errand_new(inquiry, sizeof(struct sweep)), NULL);
}
