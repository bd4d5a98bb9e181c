#include "codec/scheduler/config.h"

#include <assert.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/time.h"
#include "codec/scheduler/parts.h"
#include "codec/yaml.h"

#define MAX_PROFILES 100
#define RETRY_JITTER 1.2

static const struct schema_field election_fields[] = {
    {"leaderElect", SCHEMA_BOOL, "true"},
    {"leaseDuration", SCHEMA_DURATION, "\"15s\"", .zero_is_unset = true},
    {"renewDeadline", SCHEMA_DURATION, "\"10s\"", .zero_is_unset = true},
    {"retryPeriod", SCHEMA_DURATION, "\"2s\"", .zero_is_unset = true},
    {"resourceLock", SCHEMA_STRING, "\"leases\"", .zero_is_unset = true},
    {"resourceName", SCHEMA_STRING, "\"kube-scheduler\"", .zero_is_unset = true},
    {"resourceNamespace", SCHEMA_STRING, "\"kube-system\"", .zero_is_unset = true},
    {0},
};

const struct schema_field client_fields[] = {
    {"kubeconfig", SCHEMA_STRING, "\"\""},
    {"acceptContentTypes", SCHEMA_STRING, "\"\""},
    {"contentType", SCHEMA_STRING, "\"application/vnd.kubernetes.protobuf\"",
     .zero_is_unset = true},
    {"qps", SCHEMA_NUMBER, "50", .zero_is_unset = true},
    {"burst", SCHEMA_INT, "100", .max = INT32_MAX, .zero_is_unset = true},
    {0},
};

static const struct schema_field profile_fields[] = {
    {"schedulerName", SCHEMA_STRING},
    {"percentageOfNodesToScore", SCHEMA_INT, .max = MAX_PERCENT},
    {"plugins", SCHEMA_OBJECT, "{}", plugins_fields},
    {"pluginConfig", SCHEMA_OBJECT, "[]", plugin_config_fields, .list = true},
    {0},
};

static const struct schema_field config_fields[] = {
    {"apiVersion", SCHEMA_STRING},
    {"kind", SCHEMA_STRING},
    {"parallelism", SCHEMA_INT, "16", .min = 1, .max = INT32_MAX},
    {"leaderElection", SCHEMA_OBJECT, "{}", election_fields},
    {"clientConnection", SCHEMA_OBJECT, "{}", client_fields},
    {"enableProfiling", SCHEMA_BOOL, "true"},
    {"enableContentionProfiling", SCHEMA_BOOL},
    {"percentageOfNodesToScore", SCHEMA_INT, "0", .max = MAX_PERCENT},
    {"podInitialBackoffSeconds", SCHEMA_INT, "1", .min = 1, .max = INT32_MAX},
    {"podMaxBackoffSeconds", SCHEMA_INT, "10", .min = 1, .max = INT32_MAX},
    {"delayCacheUntilActive", SCHEMA_BOOL},
    {"profiles", SCHEMA_OBJECT, "[{}]", profile_fields, .list = true, .zero_is_unset = true},
    {"extenders", SCHEMA_OBJECT, .fields = extender_fields, .list = true},
    {0},
};

static struct election_config election_decode(struct decoder *d, const struct json *json)
{
    struct election_config election = {
        .enabled = field_bool(d, json, "leaderElect"),
        .namespace = field_text(d, json, "resourceNamespace", NULL),
        .name = field_text(d, json, "resourceName", NULL),
        .lease_duration_ms = field_duration(d, json, "leaseDuration", 0),
        .renew_deadline_ms = field_duration(d, json, "renewDeadline", 0),
        .retry_period_ms = field_duration(d, json, "retryPeriod", 0),
    };

    if (!election.enabled)
        return election;
    if (!text_equal(field_string(d, json, "resourceLock", ""), "leases"))
        field_objection(d, json, "resourceLock", "must be leases");
    if (election.lease_duration_ms <= election.renew_deadline_ms)
        field_objection(d, json, "leaseDuration", "must be longer than renewDeadline (%s)",
                        duration_format(election.renew_deadline_ms).text);
    if ((double)election.renew_deadline_ms <= RETRY_JITTER * (double)election.retry_period_ms)
        field_objection(d, json, "renewDeadline", "must be longer than %g times retryPeriod (%s)",
                        RETRY_JITTER, duration_format(election.retry_period_ms).text);
    return election;
}

static void profiles_decode(struct decoder *d, const struct json *document,
                            const struct json *ignored, struct scheduler_config *config)
{
    const struct json *list = json_get(document, "profiles");
    int64_t percentage = field_int(d, document, "percentageOfNodesToScore", 0);

    if (json_count(list) > MAX_PROFILES) {
        field_objection(d, list, NULL, "there may be at most %d", MAX_PROFILES);
        return;
    }
    if (json_count(list) == 1 && !json_get(json_first(list), "schedulerName"))
        json_set_string(json_first(list), "schedulerName", "default-scheduler");

    struct profile *items = FIELD_ARRAY(d, struct profile, list);

    config->profiles.items = items;
    JSON_EACH(json, list) {
        struct profile profile = {
            .name = decoder_atom(d, field_required_string(d, json, "schedulerName")),
            .percentage_to_score =
                (int32_t)field_int(d, json, "percentageOfNodesToScore", percentage),
        };

        if (scheduler_config_profile(config, profile.name))
            field_objection(d, json, "schedulerName", "another profile is named %.80s",
                            profile.name->text);
        plugins_decode(d, json_get(json, "plugins"), &profile);
        plugin_args_decode(d, json, ignored, &profile);
        items[config->profiles.count++] = profile;
    }
}

static bool check_type(struct decoder *d, const struct json *document)
{
    if (json_type(document) != JSON_OBJECT) {
        field_malformed(d, document, NULL, "expected a " SCHEDULER_CONFIG_KIND ", not %s",
                        json_type(document) == JSON_NULL ? "an empty document"
                                                         : json_type_name(document));
        return false;
    }

    const char *kind = field_string(d, document, "kind", "");
    const char *version = field_string(d, document, "apiVersion", "");

    if (!text_equal(kind, SCHEDULER_CONFIG_KIND))
        field_malformed(d, document, "kind", "must be " SCHEDULER_CONFIG_KIND ", not \"%.80s\"%s",
                        kind,
                        text_equal(kind, "Policy") ? "; that is for --policy-config-file" : "");
    if (!text_equal(version, SCHEDULER_CONFIG_VERSION))
        field_malformed(d, document, "apiVersion",
                        "must be " SCHEDULER_CONFIG_VERSION ", not \"%.80s\"", version);
    return !d->malformed.text;
}

static void config_decode(struct decoder *d, struct json *document, struct scheduler_config *config)
{
    if (!check_type(d, document) || !schema_apply(d, document, config_fields, SCHEMA_EXACT_CASE))
        return;

    const struct json *client = json_get(document, "clientConnection");
    AUTO_JSON struct json *ignored = json_new_array();

    if (!json_get(document, "enableContentionProfiling"))
        json_set_bool(document, "enableContentionProfiling",
                      field_bool(d, document, "enableProfiling"));
    config->election = election_decode(d, json_get(document, "leaderElection"));
    config->client = (struct client_config){
        .kubeconfig = field_text(d, client, "kubeconfig", NULL),
        .qps = json_number_or(json_get(client, "qps"), 0),
        .burst = field_int(d, client, "burst", 0),
    };
    config->initial_backoff_ms = field_int(d, document, "podInitialBackoffSeconds", 0) * SECOND_MS;
    config->max_backoff_ms = field_int(d, document, "podMaxBackoffSeconds", 0) * SECOND_MS;
    if (config->max_backoff_ms < config->initial_backoff_ms)
        field_objection(d, document, "podMaxBackoffSeconds",
                        "must be at least podInitialBackoffSeconds");
    config->max_unschedulable_ms = DEFAULT_MAX_UNSCHEDULABLE_MS;
    config->delay_cache = field_bool(d, document, "delayCacheUntilActive");
    extenders_decode(d, json_get(document, "extenders"), config, ignored);
    profiles_decode(d, document, ignored, config);
}

struct scheduler_config *scheduler_config_decode(struct interner *interner,
                                                 const struct json *document, struct error *err)
{
    SCOPED_ARENA(scratch);
    struct scheduler_config *config = NEW(struct scheduler_config);
    struct json *completed = json_copy(document);
    struct decoder d = {interner, completed, &config->arena, &scratch};

    json_give(&config->arena, completed);
    config->document = completed;
    config_decode(&d, completed, config);
    if (decoder_check(&d, err))
        return config;
    scheduler_config_free(config);
    return NULL;
}

struct scheduler_config *scheduler_config_parse(struct interner *interner, const char *yaml,
                                                struct error *err)
{
    AUTO_JSON struct json *document = yaml_parse_strict(yaml, strlen(yaml), err);

    return document ? scheduler_config_decode(interner, document, err) : NULL;
}

struct json *scheduler_config_blank(void)
{
    struct json *document = json_new_object();

    json_set_string(document, "apiVersion", SCHEDULER_CONFIG_VERSION);
    json_set_string(document, "kind", SCHEDULER_CONFIG_KIND);
    return document;
}

struct scheduler_config *scheduler_config_default(struct interner *interner)
{
    AUTO_JSON struct json *document = scheduler_config_blank();
    struct error err;
    struct scheduler_config *config = scheduler_config_decode(interner, document, &err);

    assert(config);
    return config;
}

void scheduler_config_free(struct scheduler_config *config)
{
    if (!config)
        return;
    arena_done(&config->arena);
    free(config);
}

const struct profile *scheduler_config_profile(const struct scheduler_config *config,
                                               const struct atom *name)
{
    return profiles_find(config->profiles, name);
}

void scheduler_config_show(struct buf *out, const struct scheduler_config *config)
{
    AUTO_JSON struct json *body = json_new_object();
    const struct json *shown = json_set(body, "componentconfig", json_copy(config->document));

    JSON_EACH(extender, json_get(shown, "extenders")) {
        const char *url = json_string_or(json_get(extender, "urlPrefix"), "");
        const char *host = strstr(url, "://") ? strstr(url, "://") + strlen("://") : url;
        const char *user_end = memrchr(host, '@', strcspn(host, "/"));
        AUTO_FREE char *bare =
            xprintf("%.*s%s", (int)(host - url), url, user_end ? user_end + 1 : host);

        json_set_string(extender, "urlPrefix", bare);
        json_remove(json_get(extender, "tlsConfig"), "keyData");
    }
    json_write(out, body);
}
