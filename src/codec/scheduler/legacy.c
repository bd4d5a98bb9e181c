/* The v1alpha1 documents, of the groups componentconfig and kubescheduler.config.k8s.io. */
#include "codec/scheduler/legacy.h"

#include "base/text.h"
#include "codec/scheduler/parts.h"

static const struct schema_field file_fields[] = {
    {"path", SCHEMA_STRING, .required = true, .zero_is_unset = true},
    {0},
};

static const struct schema_field config_map_fields[] = {
    {"namespace", SCHEMA_STRING, .zero_is_unset = true},
    {"name", SCHEMA_STRING, .required = true, .zero_is_unset = true},
    {0},
};

static const struct schema_field policy_fields[] = {
    {"file", SCHEMA_OBJECT, .fields = file_fields},
    {"configMap", SCHEMA_OBJECT, .fields = config_map_fields},
    {0},
};

static const struct schema_field source_fields[] = {
    {"provider", SCHEMA_STRING, .zero_is_unset = true},
    {"policy", SCHEMA_OBJECT, .fields = policy_fields},
    {0},
};

static const struct schema_field election_fields[] = {
    {"leaderElect", SCHEMA_BOOL},
    {"leaseDuration", SCHEMA_DURATION},
    {"renewDeadline", SCHEMA_DURATION},
    {"retryPeriod", SCHEMA_DURATION},
    {"resourceLock", SCHEMA_STRING, "\"endpoints\"", .zero_is_unset = true},
    {"resourceName", SCHEMA_STRING, .zero_is_unset = true},
    {"resourceNamespace", SCHEMA_STRING, .zero_is_unset = true},
    {"lockObjectName", SCHEMA_STRING, .zero_is_unset = true},
    {"lockObjectNamespace", SCHEMA_STRING, .zero_is_unset = true},
    {0},
};

static const struct schema_field config_fields[] = {
    {"apiVersion", SCHEMA_STRING},
    {"kind", SCHEMA_STRING},
    {"schedulerName", SCHEMA_STRING, .zero_is_unset = true},
    {"algorithmSource", SCHEMA_OBJECT, .fields = source_fields},
    {"hardPodAffinitySymmetricWeight", SCHEMA_INT, .max = MAX_PERCENT, .zero_is_unset = true},
    {"leaderElection", SCHEMA_OBJECT, "{}", election_fields},
    {"clientConnection", SCHEMA_OBJECT, .fields = client_fields},
    {"healthzBindAddress", SCHEMA_STRING, .zero_is_unset = true},
    {"metricsBindAddress", SCHEMA_STRING, .zero_is_unset = true},
    {"enableProfiling", SCHEMA_BOOL},
    {"enableContentionProfiling", SCHEMA_BOOL},
    {"failureDomains", SCHEMA_STRING},
    {"disablePreemption", SCHEMA_BOOL},
    {"percentageOfNodesToScore", SCHEMA_INT},
    {"bindTimeoutSeconds", SCHEMA_INT, .max = INT32_MAX},
    {"podInitialBackoffSeconds", SCHEMA_INT},
    {"podMaxBackoffSeconds", SCHEMA_INT},
    {"plugins", SCHEMA_OBJECT},
    {"pluginConfig", SCHEMA_OBJECT, .list = true},
    {0},
};

bool legacy_config_is(const struct json *document)
{
    const char *version = json_string(json_get(document, "apiVersion"));

    return text_equal(json_string(json_get(document, "kind")), SCHEDULER_CONFIG_KIND) &&
           (text_equal(version, "componentconfig/v1alpha1") ||
            text_equal(version, "kubescheduler.config.k8s.io/v1alpha1"));
}

static void move(struct json *from, const char *key, struct json *to, const char *new_key)
{
    if (json_get(from, key))
        json_set(to, new_key, json_detach(from, json_get(from, key)));
}

static struct algorithm_source source_decode(struct decoder *d, const struct json *json)
{
    struct algorithm_source source = {
        .provider = json_string(json_get(json, "provider")),
        .policy_file = json_string(json_at(json, "policy.file.path")),
        .config_map = json_string(json_at(json, "policy.configMap.name")),
        .config_map_namespace = json_string(json_at(json, "policy.configMap.namespace")),
    };

    if (!!source.provider + !!source.policy_file + !!source.config_map > 1)
        field_objection(d, json, NULL, "takes one of provider, policy.file and policy.configMap");
    return source;
}

static void upgrade_election(struct decoder *d, struct json *election, const struct log *log)
{
    static const char *const locks[] = {"leases",    "endpointsleases", "configmapsleases",
                                        "endpoints", "configmaps",      NULL};
    const char *lock = locks[field_choice(d, election, "resourceLock", locks, 0)];

    if (!text_ends_with(lock, "leases") &&
        (!json_get(election, "leaderElect") || field_bool(d, election, "leaderElect")))
        log_warn(log,
                 "the lock is a Lease, which does not keep out a scheduler that uses the old one",
                 "resourceLock", lock);
    json_set_string(election, "resourceLock", "leases");
    move(election, "lockObjectName", election, "resourceName");
    move(election, "lockObjectNamespace", election, "resourceNamespace");
}

static void upgrade_profile(struct json *old, struct json *document)
{
    struct json *profile = legacy_profile(document);
    const struct json *weight = json_get(old, "hardPodAffinitySymmetricWeight");

    move(old, "schedulerName", profile, "schedulerName");
    if (weight)
        legacy_set_affinity_weight(document, json_int_or(weight, 1));
    if (json_get(old, "bindTimeoutSeconds"))
        move(old, "bindTimeoutSeconds", plugin_args_ensure(profile, PLUGIN_VOLUME_BINDING),
             "bindTimeoutSeconds");
    if (json_is_true(json_get(old, "disablePreemption")))
        plugins_list(profile, "postFilter", "disabled", PLUGIN_DEFAULT_PREEMPTION);
}

struct json *legacy_config_upgrade(struct json *document, struct algorithm_source *source,
                                   const struct log *log, struct error *err)
{
    static const char *const refused[] = {"plugins", "pluginConfig"};
    static const char *const addresses[] = {"healthzBindAddress", "metricsBindAddress"};
    static const char *const kept[] = {
        "leaderElection",           "clientConnection",
        "enableProfiling",          "enableContentionProfiling",
        "percentageOfNodesToScore", "podInitialBackoffSeconds",
        "podMaxBackoffSeconds",
    };
    SCOPED_ARENA(scratch);
    struct decoder d = {.root = document, .scratch = &scratch};

    if (schema_apply(&d, document, config_fields, SCHEMA_ANY_CASE)) {
        *source = source_decode(&d, json_get(document, "algorithmSource"));
        upgrade_election(&d, json_get(document, "leaderElection"), log);
    }
    for (size_t i = 0; i < LENGTH(refused); i++)
        if (json_first(json_get(document, refused[i])))
            field_objection(
                &d, document, refused[i],
                "is not translated; write it in a profile of " SCHEDULER_CONFIG_VERSION);
    if (!decoder_check(&d, err))
        return NULL;

    struct json *upgraded = scheduler_config_blank();

    for (size_t i = 0; i < LENGTH(addresses); i++)
        if (json_get(document, addresses[i]))
            log_warn(log, "a field has no effect: health and metrics are on --secure-port", "field",
                     addresses[i]);
    for (size_t i = 0; i < LENGTH(kept); i++)
        move(document, kept[i], upgraded, kept[i]);
    upgrade_profile(document, upgraded);
    return upgraded;
}
