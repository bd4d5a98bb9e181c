#include "cloud/aws/api/source.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <curl/curl.h>
#include <string.h>

#include "base/text.h"

#define ECS_AGENT "169.254.170.2"
#define CHAIN_LIMIT 16

static bool check_key(const char *text, const char *name, struct error *err)
{
    if (text_empty(text))
        return error_set(err, ERROR_INVALID, "the %s is missing", name);
    for (; *text; text++)
        if (!isgraph((unsigned char)*text))
            return error_set(err, ERROR_INVALID,
                             "the %s has a space, a line break or a character outside ASCII", name);
    return true;
}

bool aws_keys_check(const struct aws_keys *keys, struct error *err)
{
    return check_key(keys->id, "access key ID", err) &&
           check_key(keys->secret, "secret access key", err) &&
           (!keys->token || check_key(keys->token, "session token", err));
}

static const char *either_variable(const struct aws_profiles *profiles, const char *name,
                                   const char *older_name)
{
    const char *value = aws_variable(profiles, name);

    return value ? value : aws_variable(profiles, older_name);
}

static struct aws_keys environment_keys(const struct aws_profiles *profiles)
{
    return (struct aws_keys){
        .id = either_variable(profiles, "AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"),
        .secret = either_variable(profiles, "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"),
        .token = aws_variable(profiles, "AWS_SESSION_TOKEN"),
    };
}

static bool from_environment(const struct aws_profiles *profiles, struct aws_source *out,
                             struct error *err)
{
    *out = (struct aws_source){AWS_SOURCE_KEYS, "the environment", environment_keys(profiles)};
    return aws_keys_check(&out->keys, err) ||
           error_wrap(err, "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN");
}

static bool from_web_identity(const struct aws_profiles *profiles, struct aws_source *out,
                              struct error *err)
{
    *out = (struct aws_source){
        .kind = AWS_SOURCE_WEB_IDENTITY,
        .name = "AWS_WEB_IDENTITY_TOKEN_FILE",
        .token_file = aws_variable(profiles, "AWS_WEB_IDENTITY_TOKEN_FILE"),
        .role_arn = aws_variable(profiles, "AWS_ROLE_ARN"),
        .session_name = aws_variable(profiles, "AWS_ROLE_SESSION_NAME"),
    };
    return out->role_arn || error_set(err, ERROR_INVALID, "%s needs AWS_ROLE_ARN", out->name);
}

static bool is_local_agent(const char *host)
{
    static const char *const HOSTS[] = {"localhost", "[::1]", ECS_AGENT, "169.254.170.23",
                                        "[fd00:ec2::23]"};
    struct in_addr address;

    for (size_t i = 0; i < LENGTH(HOSTS); i++)
        if (text_equal(host, HOSTS[i]))
            return true;
    return inet_pton(AF_INET, host, &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
}

/* The token and the keys travel in the clear only on this machine. Curl reads the URL, since it is
 * curl that will connect. */
static bool is_safe_agent(const char *text)
{
    CURLU *url = curl_url();
    char *host = NULL;
    bool safe = url && curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK &&
                curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
                (text_starts_with(text, "https://") ||
                 (text_starts_with(text, "http://") && is_local_agent(host)));

    curl_free(host);
    curl_url_cleanup(url);
    return safe;
}

static struct aws_setting container_url(const struct aws_profiles *profiles)
{
    struct aws_setting url = aws_setting(profiles, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", NULL);

    if (!url.value)
        return aws_setting(profiles, "AWS_CONTAINER_CREDENTIALS_FULL_URI", NULL);
    url.value = arena_printf(profiles->arena, "http://" ECS_AGENT "%s", url.value);
    return url;
}

static bool from_container(const struct aws_profiles *profiles, struct aws_source *out,
                           struct error *err)
{
    struct aws_setting url = container_url(profiles);

    *out = (struct aws_source){
        .kind = AWS_SOURCE_CONTAINER,
        .name = url.name,
        .url = url.value,
        .token_file = aws_variable(profiles, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
        .token = aws_variable(profiles, "AWS_CONTAINER_AUTHORIZATION_TOKEN"),
    };
    if (!url.value)
        return error_set(err, ERROR_INVALID, "%s is not set", url.name);
    return is_safe_agent(url.value) ||
           error_set(err, ERROR_INVALID,
                     "%s: expected https, or http to loopback or the ECS or EKS agent", url.name);
}

static bool from_instance(struct aws_source *out)
{
    *out = (struct aws_source){AWS_SOURCE_INSTANCE, "the instance metadata"};
    return true;
}

static bool from_machine(const struct aws_profiles *profiles, struct aws_source *out,
                         struct error *err)
{
    return container_url(profiles).value ? from_container(profiles, out, err) : from_instance(out);
}

static bool from_named_source(const struct aws_profiles *profiles, const char *name,
                              struct aws_source *out, struct error *err)
{
    if (text_equal(name, "Environment"))
        return from_environment(profiles, out, err);
    if (text_equal(name, "EcsContainer"))
        return from_container(profiles, out, err);
    if (text_equal(name, "Ec2InstanceMetadata"))
        return from_instance(out);
    return error_set(err, ERROR_INVALID,
                     "expected Environment, EcsContainer or Ec2InstanceMetadata, not \"%s\"", name);
}

static bool refuse_interactive(const struct json *profile, const char *key, struct error *err)
{
    return !aws_property(profile, key) ||
           error_set(err, ERROR_INVALID,
                     "%s is not supported; use a profile with credential_process = aws configure "
                     "export-credentials --profile NAME",
                     key);
}

static bool has_keys(const struct json *profile)
{
    return aws_property(profile, "aws_access_key_id") ||
           aws_property(profile, "aws_secret_access_key");
}

/* A profile's credentials, leaving its role aside. */
static bool from_own_settings(const struct aws_profiles *profiles, const struct json *profile,
                              struct aws_source *out, struct error *err)
{
    if (has_keys(profile)) {
        out->kind = AWS_SOURCE_KEYS;
        out->keys = (struct aws_keys){aws_property(profile, "aws_access_key_id"),
                                      aws_property(profile, "aws_secret_access_key"),
                                      aws_property(profile, "aws_session_token")};
        return aws_keys_check(&out->keys, err);
    }
    if (!refuse_interactive(profile, "sso_session", err) ||
        !refuse_interactive(profile, "sso_start_url", err) ||
        !refuse_interactive(profile, "login_session", err))
        return false;
    out->kind = AWS_SOURCE_PROCESS;
    out->command = aws_property(profile, "credential_process");
    return out->command || from_machine(profiles, out, err);
}

static bool from_profile(const struct aws_profiles *profiles, const char *name, int depth,
                         struct aws_source *out, struct error *err);

static bool from_role(const struct aws_profiles *profiles, const char *name, int depth,
                      struct aws_source *out, struct error *err)
{
    const struct json *profile = aws_section(profiles, "profile", name);
    const char *other = aws_property(profile, "source_profile");
    const char *named = aws_property(profile, "credential_source");
    const char *duration = aws_property(profile, "duration_seconds");
    struct aws_source *base = ARENA_NEW(profiles->arena, struct aws_source);

    out->role_arn = aws_property(profile, "role_arn");
    out->session_name = aws_property(profile, "role_session_name");
    out->token_file = aws_property(profile, "web_identity_token_file");
    out->kind = out->token_file ? AWS_SOURCE_WEB_IDENTITY : AWS_SOURCE_ROLE;
    if (!refuse_interactive(profile, "mfa_serial", err))
        return false;
    if (duration && (!text_to_int(duration, &out->duration_seconds) || out->duration_seconds < 1))
        return error_set(err, ERROR_INVALID, "duration_seconds: expected a whole number from 1");
    if (!!other + !!named + !!out->token_file > 1)
        return error_set(err, ERROR_INVALID,
                         "set only one of source_profile, credential_source and "
                         "web_identity_token_file");
    if (out->token_file)
        return true;
    out->external_id = aws_property(profile, "external_id");
    out->base = base;
    base->name = out->name;
    if (named)
        return from_named_source(profiles, named, base, err) ||
               error_wrap(err, "credential_source");
    if (!other || text_equal(other, name))
        return from_own_settings(profiles, profile, base, err);
    if (!aws_section(profiles, "profile", other))
        return error_set(err, ERROR_INVALID, "source_profile: there is no profile %s", other);
    if (depth == CHAIN_LIMIT)
        return error_set(err, ERROR_INVALID, "source_profile: the profiles form a loop");
    return from_profile(profiles, other, depth + 1, base, err);
}

static bool from_profile(const struct aws_profiles *profiles, const char *name, int depth,
                         struct aws_source *out, struct error *err)
{
    static const char *const NEED_ROLE[] = {"source_profile", "credential_source",
                                            "web_identity_token_file"};
    const struct json *profile = aws_section(profiles, "profile", name);
    const char *label = arena_printf(profiles->arena, "profile %s", name);
    bool has_role = aws_property(profile, "role_arn");

    out->name = label;
    for (size_t i = 0; i < LENGTH(NEED_ROLE); i++)
        if (!has_role && aws_property(profile, NEED_ROLE[i]))
            return error_set(err, ERROR_INVALID, "%s: %s needs role_arn", label, NEED_ROLE[i]);
    /* A chain of roles ends at the first source profile that has keys. */
    if (has_role && !(depth > 0 && has_keys(profile)))
        return from_role(profiles, name, depth, out, err) || error_wrap(err, "%s", label);
    return from_own_settings(profiles, profile, out, err) || error_wrap(err, "%s", label);
}

const struct aws_source *aws_source_find(const struct aws_profiles *profiles, struct error *err)
{
    struct aws_source *source = ARENA_NEW(profiles->arena, struct aws_source);
    struct aws_keys keys = environment_keys(profiles);
    bool found = false;

    if (keys.id || keys.secret)
        found = from_environment(profiles, source, err);
    else if (aws_variable(profiles, "AWS_WEB_IDENTITY_TOKEN_FILE"))
        found = from_web_identity(profiles, source, err);
    else if (aws_section(profiles, "profile", profiles->selected))
        found = from_profile(profiles, profiles->selected, 0, source, err);
    else
        found = from_machine(profiles, source, err);
    return found ? source : NULL;
}
