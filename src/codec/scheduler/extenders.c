/* The list `extenders`. */
#include <string.h>

#include "base/base64.h"
#include "base/map.h"
#include "base/text.h"
#include "codec/scheduler/parts.h"

static const struct schema_field tls_fields[] = {
    {"insecure", SCHEMA_BOOL},  {"serverName", SCHEMA_STRING}, {"certFile", SCHEMA_STRING},
    {"keyFile", SCHEMA_STRING}, {"caFile", SCHEMA_STRING},     {"certData", SCHEMA_STRING},
    {"keyData", SCHEMA_STRING}, {"caData", SCHEMA_STRING},     {0},
};

static const struct schema_field managed_fields[] = {
    {"name", SCHEMA_KEY, .required = true},
    {"ignoredByScheduler", SCHEMA_BOOL},
    {0},
};

const struct schema_field extender_fields[] = {
    {"urlPrefix", SCHEMA_STRING},
    {"filterVerb", SCHEMA_STRING},
    {"preemptVerb", SCHEMA_STRING},
    {"prioritizeVerb", SCHEMA_STRING},
    {"weight", SCHEMA_INT, .max = MAX_SCORE_WEIGHT},
    {"bindVerb", SCHEMA_STRING},
    {"enableHTTPS", SCHEMA_BOOL},
    {"tlsConfig", SCHEMA_OBJECT, .fields = tls_fields},
    {"httpTimeout", SCHEMA_DURATION, "\"5s\"", .zero_is_unset = true},
    {"nodeCacheCapable", SCHEMA_BOOL},
    {"managedResources", SCHEMA_OBJECT, .fields = managed_fields, .list = true},
    {"ignorable", SCHEMA_BOOL},
    {0},
};

static const char *field_pem(struct decoder *d, const struct json *tls, const char *key)
{
    SCOPED_BUF(pem);
    struct error err;

    if (!base64_decode(&pem, field_string(d, tls, key, ""), &err))
        field_objection(d, tls, key, "%s", err.text);
    return arena_strdup_or_null(d->arena, buf_text(&pem));
}

static void tls_decode(struct decoder *d, const struct json *json, struct extender_config *out)
{
    const struct json *tls = json_get(json, "tlsConfig");

    out->tls.server_name = field_text(d, tls, "serverName", NULL);
    out->tls.certificate_file = field_text(d, tls, "certFile", NULL);
    out->tls.key_file = field_text(d, tls, "keyFile", NULL);
    out->tls.ca_file = field_text(d, tls, "caFile", NULL);
    out->tls.certificate = field_pem(d, tls, "certData");
    out->tls.key = field_pem(d, tls, "keyData");
    out->tls.ca = field_pem(d, tls, "caData");

    bool has_ca = out->tls.ca || out->tls.ca_file;

    if (has_ca && field_bool(d, tls, "insecure"))
        field_objection(d, tls, "insecure", "contradicts caFile and caData");
    if (!(out->tls.certificate || out->tls.certificate_file) !=
        !(out->tls.key || out->tls.key_file))
        field_objection(d, tls, NULL, "a client certificate and its key come together");
    out->tls.insecure =
        field_bool(d, tls, "insecure") || (field_bool(d, json, "enableHTTPS") && !has_ca);
}

/* `claimed` holds the resources of the extenders so far. */
static struct atoms managed_decode(struct decoder *d, const struct json *list, struct map *claimed,
                                   struct json *ignored)
{
    const struct atom **items = FIELD_ARRAY(d, const struct atom *, list);
    uint32_t count = 0;

    JSON_EACH(json, list) {
        const struct atom *name = field_atom(d, json, "name");

        if (!strchr(name->text, '/') || strstr(name->text, "kubernetes.io/") ||
            text_starts_with(name->text, "requests."))
            field_objection(d, json, "name", "%s is not an extended resource", name->text);
        if (map_put(claimed, name->text, json))
            field_objection(d, json, "name", "%s is listed twice", name->text);
        if (field_bool(d, json, "ignoredByScheduler"))
            json_append(ignored, json_new_string(name->text));
        items[count++] = name;
    }
    return (struct atoms){items, count};
}

static bool is_called(const struct extender_config *extender)
{
    return extender->filter_verb || extender->prioritize_verb || extender->preempt_verb ||
           extender->bind_verb;
}

static struct extender_config extender_decode(struct decoder *d, const struct json *json)
{
    const char *url = field_string(d, json, "urlPrefix", "");
    size_t length = strlen(url);

    while (length && url[length - 1] == '/')
        length--;

    struct extender_config extender = {
        .url_prefix = arena_strndup(d->arena, url, length),
        .filter_verb = field_text(d, json, "filterVerb", NULL),
        .prioritize_verb = field_text(d, json, "prioritizeVerb", NULL),
        .preempt_verb = field_text(d, json, "preemptVerb", NULL),
        .bind_verb = field_text(d, json, "bindVerb", NULL),
        .weight = field_int(d, json, "weight", 0),
        .timeout_ms = field_duration(d, json, "httpTimeout", 0),
        .node_cache_capable = field_bool(d, json, "nodeCacheCapable"),
        .ignorable = field_bool(d, json, "ignorable"),
    };

    if (is_called(&extender) && !text_starts_with(extender.url_prefix, "http://") &&
        !text_starts_with(extender.url_prefix, "https://"))
        field_objection(d, json, "urlPrefix", "must be a URL that starts with http:// or https://");
    if (extender.prioritize_verb && !extender.weight)
        field_objection(d, json, "weight", "must be above 0, given prioritizeVerb");
    tls_decode(d, json, &extender);
    return extender;
}

void extenders_decode(struct decoder *d, const struct json *list, struct scheduler_config *config,
                      struct json *ignored)
{
    struct extender_config *items = FIELD_ARRAY(d, struct extender_config, list);
    CLEANUP(map_done) struct map claimed = {0};
    uint32_t count = 0;
    uint32_t essential = 0;
    bool has_binder = false;

    JSON_EACH(json, list) {
        struct extender_config extender = extender_decode(d, json);

        extender.managed_resources =
            managed_decode(d, json_get(json, "managedResources"), &claimed, ignored);
        if (extender.bind_verb && has_binder)
            field_objection(d, json, "bindVerb", "only one extender may bind");
        has_binder |= extender.bind_verb != NULL;
        if (!is_called(&extender))
            continue; /* it may be there only to have resources ignored */

        uint32_t at = extender.ignorable ? count : essential++;

        memmove(items + at + 1, items + at, (count++ - at) * sizeof(*items));
        items[at] = extender;
    }
    config->extenders.items = items;
    config->extenders.count = count;
}
