#include "cloud/aws/api/settings.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "net/encoding.h"

#define CA_BUNDLE_LIMIT ((size_t)4 << 20)

bool aws_region_is_valid(const char *region)
{
    return !text_empty(region) && strlen(region) < 64 &&
           !region[strspn(region, "abcdefghijklmnopqrstuvwxyz0123456789-")];
}

static bool read_flag(struct aws_setting setting, bool *out, struct error *err)
{
    *out = setting.value && strcasecmp(setting.value, "true") == 0;
    return *out || !setting.value || strcasecmp(setting.value, "false") == 0 ||
           error_set(err, ERROR_INVALID, "%s: expected true or false, not \"%s\"", setting.name,
                     setting.value);
}

/* The message leaves the URL out, since it may hold a password. */
static bool read_url(struct arena *arena, struct aws_setting setting, const char **out,
                     struct error *err)
{
    const char *url = setting.value;
    size_t length = strlen(url);
    SCOPED_BUF(host);

    url_authority(&host, url);
    if (!(text_starts_with(url, "http://") || text_starts_with(url, "https://")) || !host.length ||
        strpbrk(url, "@?# \t\r\n"))
        return error_set(err, ERROR_INVALID, "%s: expected http[s]://HOST[:PORT][/PATH]",
                         setting.name);
    while (url[length - 1] == '/')
        length--;
    *out = arena_strndup(arena, url, length);
    return true;
}

static struct aws_setting find_endpoint(const struct aws_profiles *profiles,
                                        const struct json *services, enum aws_service service)
{
    const char *key = arena_printf(profiles->arena, "%s.endpoint_url", AWS_SERVICES[service].name);
    struct aws_setting choices[] = {
        aws_setting(profiles, AWS_SERVICES[service].variable, NULL),
        aws_setting(profiles, "AWS_ENDPOINT_URL", NULL),
        {aws_property(services, key), arena_printf(profiles->arena, "services: %s", key)},
        aws_setting(profiles, NULL, "endpoint_url"),
    };
    size_t i = 0;

    while (!choices[i].value && i + 1 < LENGTH(choices))
        i++;
    return choices[i];
}

static bool read_endpoints(const struct aws_profiles *profiles, struct aws_settings *settings,
                           struct error *err)
{
    struct aws_setting fips = aws_setting(profiles, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint");
    struct aws_setting dual_stack =
        aws_setting(profiles, "AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint");
    struct aws_setting ignore = aws_setting(profiles, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
                                            "ignore_configured_endpoint_urls");
    struct aws_setting section = aws_setting(profiles, NULL, "services");
    const struct json *services =
        section.value ? aws_section(profiles, "services", section.value) : NULL;
    struct aws_variant *variant = &settings->variant;
    bool ignored = false;

    if (!read_flag(fips, &variant->fips, err) ||
        !read_flag(dual_stack, &variant->dual_stack, err) || !read_flag(ignore, &ignored, err))
        return false;
    if (ignored)
        return true;
    if (section.value && !services)
        return error_set(err, ERROR_INVALID, "%s: there is no section [services %s]", section.name,
                         section.value);
    for (enum aws_service service = 0; service < AWS_SERVICE_COUNT; service++) {
        struct aws_setting url = find_endpoint(profiles, services, service);

        if (url.value && (variant->fips || variant->dual_stack))
            return error_set(err, ERROR_INVALID, "%s cannot be combined with %s", url.name,
                             variant->fips ? fips.name : dual_stack.name);
        if (url.value && !read_url(profiles->arena, url, &settings->endpoints[service], err))
            return false;
    }
    return true;
}

static bool read_metadata_url(const struct aws_profiles *profiles, const char **out,
                              struct error *err)
{
    struct aws_setting url =
        aws_setting(profiles, "AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint");
    struct aws_setting mode = aws_setting(profiles, "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE",
                                          "ec2_metadata_service_endpoint_mode");
    bool disabled = false;

    if (!read_flag(aws_setting(profiles, "AWS_EC2_METADATA_DISABLED", NULL), &disabled, err))
        return false;
    if (disabled)
        return true;
    if (url.value)
        return read_url(profiles->arena, url, out, err);
    if (!mode.value || strcasecmp(mode.value, "IPv4") == 0)
        *out = "http://169.254.169.254";
    else if (strcasecmp(mode.value, "IPv6") == 0)
        *out = "http://[fd00:ec2::254]";
    else
        return error_set(err, ERROR_INVALID, "%s: expected IPv4 or IPv6, not \"%s\"", mode.name,
                         mode.value);
    return true;
}

static bool read_region(const struct aws_profiles *profiles, struct aws_settings *settings,
                        struct error *err)
{
    struct aws_setting region = aws_setting(profiles, "AWS_REGION", NULL);

    if (!region.value)
        region = aws_setting(profiles, "AWS_DEFAULT_REGION", "region");
    settings->region = region.value;
    if (!region.value)
        return settings->metadata_url ||
               error_set(err, ERROR_INVALID, "no AWS region: set AWS_REGION");
    return aws_region_is_valid(region.value) ||
           error_set(err, ERROR_INVALID, "%s: \"%s\" is not a region's name", region.name,
                     region.value);
}

static bool read_retries(const struct aws_profiles *profiles, int64_t *out, struct error *err)
{
    struct aws_setting attempts = aws_setting(profiles, "AWS_MAX_ATTEMPTS", "max_attempts");
    struct aws_setting mode = aws_setting(profiles, "AWS_RETRY_MODE", "retry_mode");

    if (mode.value && !text_equal(mode.value, "standard") && profiles->options->log)
        log_warn(profiles->options->log, "using AWS's standard retry mode", "setting", mode.name,
                 "ignored", mode.value);
    *out = 3;
    return !attempts.value || (text_to_int(attempts.value, out) && *out >= 1) ||
           error_set(err, ERROR_INVALID, "%s: expected a whole number from 1, not \"%s\"",
                     attempts.name, attempts.value);
}

static bool read_ca_bundle(const struct aws_profiles *profiles, const char **out, struct error *err)
{
    struct aws_setting path = aws_setting(profiles, "AWS_CA_BUNDLE", "ca_bundle");
    SCOPED_BUF(pem);

    if (!path.value)
        return true;
    if (!buf_add_file(&pem, path.value, CA_BUNDLE_LIMIT, err))
        return error_wrap(err, "%s", path.name);
    *out = arena_strdup(profiles->arena, buf_text(&pem));
    return strstr(*out, "CERTIFICATE-----") ||
           error_set(err, ERROR_INVALID, "%s: %s holds no PEM certificate", path.name, path.value);
}

bool aws_settings_load(const struct aws_client_options *options, struct arena *arena,
                       struct aws_settings *out, struct error *err)
{
    struct aws_profiles profiles;
    struct aws_settings settings = {0};

    if (!aws_profiles_load(&profiles, options, arena, err) ||
        !read_metadata_url(&profiles, &settings.metadata_url, err) ||
        !read_region(&profiles, &settings, err) || !read_endpoints(&profiles, &settings, err) ||
        !read_retries(&profiles, &settings.max_attempts, err) ||
        !read_ca_bundle(&profiles, &settings.ca_pem, err) ||
        !(settings.source = aws_source_find(&profiles, err)))
        return false;
    *out = settings;
    return true;
}
