/* IAM's instance profiles. A new one cannot be read for a few seconds. */
#include "aws/fake_ec2.h"
#include "base/text.h"
#include "sim/world/aws/account.h"

#define SHOWS_AT "ShowsAt" /* a member of the model's own */

static const char *name_in(const struct fake_aws_request *request)
{
    return fake_aws_parameter(request, "InstanceProfileName");
}

static bool shows(const struct account *account, const struct json *profile)
{
    return profile && json_int_or(json_get(profile, SHOWS_AT), 0) <= account_now_ms(account);
}

struct account_reply iam_get(struct account *account, const struct fake_aws_request *request)
{
    const struct json *profile = json_get(account->profiles, name_in(request));

    if (!shows(account, profile))
        return refusal(404, "NoSuchEntity");

    struct json *reply = json_new_object();

    json_set(reply, "InstanceProfile", json_copy(profile));
    return reply_with(reply);
}

struct account_reply iam_list(struct account *account, const struct fake_aws_request *request)
{
    struct json *reply = json_new_object();

    JSON_EACH(profile, account->profiles) {
        if (!shows(account, profile) ||
            !text_starts_with(json_string(json_get(profile, "Path")),
                              fake_aws_parameter(request, "PathPrefix")))
            continue;
        json_remove(json_append(json_ensure_array(reply, "InstanceProfiles"), json_copy(profile)),
                    "Tags");
    }
    return reply_with(reply);
}

struct account_reply iam_create(struct account *account, const struct fake_aws_request *request)
{
    world_stir(account->world);
    if (json_get(account->profiles, name_in(request)))
        return refusal(409, "EntityAlreadyExists");

    struct json *profile = json_set(account->profiles, name_in(request), json_new_object());
    const char *key = NULL;

    json_set_string(profile, "InstanceProfileName", name_in(request));
    json_set_string(profile, "Path", fake_aws_parameter(request, "Path"));
    json_set_int(profile, SHOWS_AT,
                 MIN(account_shows_ms(account), account_now_ms(account) + 10 * SECOND_MS));
    for (int i = 1; (key = fake_parameter(request, "Tags.member.%d.Key", i)); i++) {
        struct json *tag = account_add_item(profile, "Tags");

        json_set_string(tag, "Key", key);
        json_set_string(tag, "Value", fake_parameter(request, "Tags.member.%d.Value", i));
    }
    return reply_with(json_new_object());
}

/* NULL if there is no such profile. */
static struct json *profile_to_change(struct account *account,
                                      const struct fake_aws_request *request, bool harms)
{
    const char *name = name_in(request);
    struct json *profile = json_get(account->profiles, name);

    world_stir(account->world);
    if (profile && !json_get(profile, SHOWS_AT))
        world_fail(account->world, "ownership", "%s names the foreign profile %s", request->action,
                   name);
    VEC_EACH(machine, &account->machines)
        if (harms && (*machine)->claim_uid && machine_is_live(account, *machine) &&
            text_equal((*machine)->template->profile, name))
            world_fail(account->world, "has-cause", "%s names the profile of instance %s",
                       request->action, (*machine)->id);
    return profile;
}

struct account_reply iam_add_role(struct account *account, const struct fake_aws_request *request)
{
    struct json *profile = profile_to_change(account, request, false);

    if (!profile)
        return refusal(404, "NoSuchEntity");
    if (json_get(profile, "Roles"))
        return refusal(409, "LimitExceeded");
    json_set_string(account_add_item(profile, "Roles"), "RoleName",
                    fake_aws_parameter(request, "RoleName"));
    return reply_with(json_new_object());
}

struct account_reply iam_remove_role(struct account *account,
                                     const struct fake_aws_request *request)
{
    struct json *profile = profile_to_change(account, request, true);

    if (!json_get(profile, "Roles"))
        return refusal(404, "NoSuchEntity");
    json_remove(profile, "Roles");
    return reply_with(json_new_object());
}

struct account_reply iam_delete(struct account *account, const struct fake_aws_request *request)
{
    const struct json *profile = profile_to_change(account, request, true);

    if (!profile)
        return refusal(404, "NoSuchEntity");
    if (json_get(profile, "Roles"))
        return refusal(409, "DeleteConflict");
    json_remove(account->profiles, name_in(request));
    return reply_with(json_new_object());
}
