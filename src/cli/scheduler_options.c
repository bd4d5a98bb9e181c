/* From flags to a configuration. All sources end up in one v1 document, which is decoded after each
 * of them, so that an error names the source that brought it. */
#include "cli/scheduler_options.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/time.h"
#include "cli/scheduler_gates.h"
#include "cli/scheduler_policy.h"
#include "codec/yaml.h"

#define MEMBER(name) offsetof(struct scheduler_options, name)
#define MAX_FILE_BYTES ((size_t)1 << 20)
#define DEBUG_VERBOSITY 4
#define KUBERNETES_VERSION "1.34"

/* A flag that sets a field. */
static const struct setter {
    const char *flag;
    size_t offset;
    const char *parent; /* NULL at the top */
    const char *key;
    enum json_type type;
    bool overrides_file;
} setters[] = {
    {"kubeconfig", MEMBER(kubeconfig), "clientConnection", "kubeconfig", JSON_STRING},
    {"kube-api-qps", MEMBER(qps), "clientConnection", "qps", JSON_NUMBER},
    {"kube-api-burst", MEMBER(burst), "clientConnection", "burst", JSON_NUMBER},
    {"kube-api-content-type", MEMBER(content_type), "clientConnection", "contentType", JSON_STRING},
    {"profiling", MEMBER(profiling), NULL, "enableProfiling", JSON_BOOL},
    {"contention-profiling", MEMBER(contention_profiling), NULL, "enableContentionProfiling",
     JSON_BOOL},
    {"leader-elect", MEMBER(elect), "leaderElection", "leaderElect", JSON_BOOL, true},
    {"leader-elect-lease-duration", MEMBER(lease_duration), "leaderElection", "leaseDuration",
     JSON_STRING, true},
    {"leader-elect-renew-deadline", MEMBER(renew_deadline), "leaderElection", "renewDeadline",
     JSON_STRING, true},
    {"leader-elect-retry-period", MEMBER(retry_period), "leaderElection", "retryPeriod",
     JSON_STRING, true},
    {"leader-elect-resource-lock", MEMBER(lock), "leaderElection", "resourceLock", JSON_STRING,
     true},
    {"leader-elect-resource-name", MEMBER(lease_name), "leaderElection", "resourceName",
     JSON_STRING, true},
    {"leader-elect-resource-namespace", MEMBER(lease_namespace), "leaderElection",
     "resourceNamespace", JSON_STRING, true},
};

struct loader {
    const struct scheduler_options *options;
    struct interner *interner;
    const struct log *log;
    struct error *err;
    struct arena arena;    /* holds the documents */
    struct json *document; /* v1, without its defaults */
    struct algorithm_source source;
    bool has_profiles;  /* the file has several, or one that sets plugins or their arguments */
    const char *origin; /* what the document was last changed by */
};

bool scheduler_options_want_version(const struct scheduler_options *options)
{
    /* With a version of its own, the flag only changes what kube-scheduler reports. */
    return options->version && !text_equal(options->version, "false") && *options->version != 'v';
}

struct log scheduler_options_log(const struct scheduler_options *options)
{
    return (struct log){
        .stream = stderr,
        .level = options->verbosity >= DEBUG_VERBOSITY ? LOG_LEVEL_DEBUG : LOG_LEVEL_INFO,
        .json = options->logging_format == LOGGING_JSON,
    };
}

static bool check_flags(struct loader *loader)
{
    const struct scheduler_options *options = loader->options;
    struct flag_list versions = flag_list_split(options->emulated_versions, &loader->arena);

    VEC_EACH(version, &versions)
        if (!text_equal(*version, KUBERNETES_VERSION) &&
            !text_equal(*version, "kube=" KUBERNETES_VERSION))
            return error_set(loader->err, ERROR_USAGE,
                             "--emulated-version: tenon schedules as " KUBERNETES_VERSION
                             " does, not as %.80s",
                             *version);
    if (!text_empty(options->sni_certificate))
        return error_set(loader->err, ERROR_USAGE,
                         "--tls-sni-cert-key is not available; give --tls-cert-file one "
                         "certificate for all the names");
    if (options->prefer_policy_file && text_empty(options->source.policy_file))
        return error_set(loader->err, ERROR_USAGE,
                         "--use-legacy-policy-config needs --policy-config-file");
    for (size_t i = 0; i < INERT_FLAG_COUNT; i++)
        if (options->inert[i])
            log_warn(loader->log, "a flag has no effect", "flag",
                     LOG_VALUE("--%s", scheduler_inert_flags.flags[i].name), "why",
                     scheduler_inert_flags.flags[i].help);
    return scheduler_gates_check(options->feature_gates, loader->err);
}

static struct json *parse(struct loader *loader, const struct buf *text)
{
    struct json *document = yaml_parse_strict(buf_text(text), text->length, loader->err);

    if (document)
        json_give(&loader->arena, document);
    return document;
}

static bool blame(const struct loader *loader)
{
    return error_wrap(loader->err, "%s", loader->origin);
}

static struct scheduler_config *decode(const struct loader *loader)
{
    struct scheduler_config *config =
        scheduler_config_decode(loader->interner, loader->document, loader->err);

    if (!config)
        blame(loader);
    return config;
}

static bool decodes(const struct loader *loader)
{
    struct scheduler_config *config = decode(loader);
    bool ok = config != NULL;

    scheduler_config_free(config);
    return ok;
}

static bool read_file(struct loader *loader, const char *path)
{
    SCOPED_BUF(text);

    loader->origin = path;
    if (!buf_add_file(&text, path, MAX_FILE_BYTES, loader->err))
        return false;
    loader->document = parse(loader, &text);
    if (!loader->document)
        return blame(loader);
    if (legacy_config_is(loader->document)) {
        loader->document =
            legacy_config_upgrade(loader->document, &loader->source, loader->log, loader->err);
        if (!loader->document)
            return blame(loader);
        json_give(&loader->arena, loader->document);
        return true;
    }

    const struct json *profiles = json_get(loader->document, "profiles");

    loader->has_profiles = json_count(profiles) > 1 ||
                           json_first(json_get(json_first(profiles), "plugins")) ||
                           json_first(json_get(json_first(profiles), "pluginConfig"));

    /* The flags may yet mend its values, but must not paper over a wrong type. */
    enum json_type election = json_type(json_get(loader->document, "leaderElection"));

    return (json_type(loader->document) == JSON_OBJECT &&
            (election == JSON_OBJECT || election == JSON_NULL)) ||
           decodes(loader);
}

/* NULL on an error. */
static struct json *read_value(const char *text, enum json_type type, struct error *err)
{
    bool truth = false;
    char *end = NULL;
    double number = strtod(text, &end);

    if (type == JSON_STRING)
        return json_new_string(text);
    if (type == JSON_BOOL)
        return flag_read_bool(text, &truth, err) ? json_new_bool(truth) : NULL;
    if (end != text && !*end && isfinite(number))
        return json_new_number(number);
    error_set(err, ERROR_USAGE, "expected a number, not \"%.80s\"", text);
    return NULL;
}

/* Whether a flag was given and counts. One that does is named in the origin from then on. */
static bool applies(struct loader *loader, const char *flag, const char *text, bool overrides_file)
{
    if (!text)
        return false;
    if (!overrides_file && !text_empty(loader->options->config)) {
        log_warn(loader->log, "a flag is ignored under --config", "flag", LOG_VALUE("--%s", flag));
        return false;
    }
    loader->origin =
        arena_printf(&loader->arena, "%s%s--%s", loader->origin, *loader->origin ? ", " : "", flag);
    return true;
}

static bool apply_flags(struct loader *loader)
{
    const struct scheduler_options *options = loader->options;
    struct json *document = loader->document;
    int64_t weight = 0;

    for (const struct setter *setter = setters; setter < setters + LENGTH(setters); setter++) {
        const char *text = *(const char *const *)((const char *)options + setter->offset);

        if (!applies(loader, setter->flag, text, setter->overrides_file))
            continue;

        struct json *value = read_value(text, setter->type, loader->err);

        if (!value)
            return error_wrap(loader->err, "--%s", setter->flag);
        json_set(setter->parent ? json_ensure_object(document, setter->parent) : document,
                 setter->key, value);
    }
    if (applies(loader, "scheduler-name", options->scheduler_name, false))
        json_set_string(legacy_profile(document), "schedulerName", options->scheduler_name);
    if (!applies(loader, "hard-pod-affinity-symmetric-weight", options->affinity_weight, false))
        return true;
    legacy_set_affinity_weight(document,
                               text_to_int(options->affinity_weight, &weight) ? weight : -1);
    return true;
}

/* The flags' source, if they name one, replaces the file's. Returns the name of that flag. */
static const char *choose_source(struct loader *loader)
{
    const struct algorithm_source *given = &loader->options->source;

    if (!text_empty(given->config_map) && !loader->options->prefer_policy_file) {
        loader->source = (struct algorithm_source){
            .config_map = given->config_map, .config_map_namespace = given->config_map_namespace};
        return "--policy-configmap";
    }
    if (!text_empty(given->policy_file)) {
        loader->source = (struct algorithm_source){.policy_file = given->policy_file};
        return "--policy-config-file";
    }
    if (text_empty(given->provider))
        return NULL;
    loader->source = (struct algorithm_source){.provider = given->provider};
    return "--algorithm-provider";
}

static bool fetch_policy(struct loader *loader, struct buf *text)
{
    const char *namespace = loader->source.config_map_namespace;
    const struct client_config client = {
        json_string(json_at(loader->document, "clientConnection.kubeconfig"))};
    struct kube_config *cluster = scheduler_options_cluster(loader->options, &client, loader->err);

    namespace = text_empty(namespace) ? "kube-system" : namespace;
    loader->origin =
        arena_printf(&loader->arena, "ConfigMap %s/%s", namespace, loader->source.config_map);
    return (cluster && scheduler_policy_fetch_take(cluster, namespace, loader->source.config_map,
                                                   text, loader->err)) ||
           blame(loader);
}

static bool apply_source(struct loader *loader)
{
    const char *flag = choose_source(loader);
    const struct algorithm_source *source = &loader->source;
    SCOPED_BUF(text);

    if (flag && loader->has_profiles)
        return error_set(loader->err, ERROR_USAGE,
                         "%s cannot be combined with the profiles of %s; remove either", flag,
                         loader->options->config);
    if (source->provider)
        return legacy_apply_provider(loader->document, source->provider, loader->err) ||
               (flag ? error_wrap(loader->err, "%s", flag)
                     : error_wrap(loader->err, "%s: algorithmSource.provider",
                                  loader->options->config));
    if (!source->policy_file && !source->config_map)
        return true;
    loader->origin = source->policy_file;
    if (source->policy_file ? !buf_add_file(&text, source->policy_file, MAX_FILE_BYTES, loader->err)
                            : !fetch_policy(loader, &text))
        return false;

    struct json *policy = parse(loader, &text);

    return (policy && legacy_apply_policy(loader->document, policy, loader->log, loader->err)) ||
           blame(loader);
}

static void log_profile(const struct log *log, const struct profile *profile)
{
    SCOPED_BUF(filters);
    SCOPED_BUF(scores);

    VEC_EACH(plugin, &profile->filters) {
        buf_separate(&filters, ",");
        buf_add_text(&filters, plugin_name(*plugin));
    }
    for (enum plugin plugin = 0; plugin < PLUGIN_COUNT; plugin++) {
        if (!profile->weights[plugin])
            continue;
        buf_separate(&scores, ",");
        buf_printf(&scores, "%s:%d", plugin_name(plugin), profile->weights[plugin]);
    }
    log_debug(log, "profile", "name", profile->name->text, "filters", buf_text(&filters), "scores",
              buf_text(&scores), "preempts",
              profile->enabled & PLUGIN_BIT(PLUGIN_DEFAULT_PREEMPTION) ? "true" : "false");
}

struct scheduler_config *scheduler_options_load(const struct scheduler_options *options,
                                                struct interner *interner, const struct log *log,
                                                struct error *err)
{
    struct loader loader = {options, interner, log, err, .origin = ""};
    struct scheduler_config *config = NULL;

    loader.document = scheduler_config_blank();
    json_give(&loader.arena, loader.document);
    if (check_flags(&loader) &&
        (text_empty(options->config) || read_file(&loader, options->config)) &&
        apply_flags(&loader) && decodes(&loader) && apply_source(&loader))
        config = decode(&loader);
    arena_done(&loader.arena);
    if (!config)
        return NULL;
    config->max_unschedulable_ms = MAX(options->max_unschedulable_ms, SECOND_MS);
    VEC_EACH(profile, &config->profiles)
        log_profile(log, profile);
    return config;
}

struct scheduler_config *scheduler_options_load_file(const char *path, struct interner *interner,
                                                     const struct log *log, struct error *err)
{
    const struct scheduler_options options = {.config = path,
                                              .max_unschedulable_ms = DEFAULT_MAX_UNSCHEDULABLE_MS};

    return scheduler_options_load(&options, interner, log, err);
}

bool scheduler_options_write(const struct scheduler_options *options,
                             const struct scheduler_config *config, struct error *err)
{
    SCOPED_BUF(text);

    yaml_write(&text, config->document);

    /* For its owner alone, since it may hold an extender's key. */
    int descriptor =
        open(options->write_config_to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool written = descriptor >= 0 && dprintf(descriptor, "%s", text.data) >= 0;

    if (descriptor >= 0 && close(descriptor) != 0)
        written = false;
    return written || error_set(err, ERROR_FAILED, "--write-config-to: %s: %s",
                                options->write_config_to, strerror(errno));
}

static struct kube_config *load_cluster(const struct scheduler_options *options, const char *path,
                                        struct error *err)
{
    struct kube_config_sources sources = kube_config_environment(path, NULL);
    bool flag_ignored = text_empty(path) && !text_empty(options->kubeconfig);

    /* Whoever names one cluster must not find the scheduler at work in another. */
    if (flag_ignored)
        sources.path_list = sources.home = NULL;

    struct kube_config *config = kube_config_load(&sources, err);

    if (!config && flag_ignored)
        error_set(err, ERROR_USAGE,
                  "--kubeconfig is ignored under --config; set clientConnection.kubeconfig in %s",
                  options->config);
    return config;
}

struct kube_config *scheduler_options_cluster(const struct scheduler_options *options,
                                              const struct client_config *client, struct error *err)
{
    if (text_empty(options->master))
        return load_cluster(options, client->kubeconfig, err);

    /* Credentials never travel in the clear. */
    bool anonymous = text_empty(client->kubeconfig) || text_starts_with(options->master, "http://");
    struct kube_config *config =
        anonymous ? kube_config_new("") : load_cluster(options, client->kubeconfig, err);

    if (!config || kube_config_set_server(config, options->master, err))
        return config;
    error_wrap(err, "--master");
    kube_config_free(config);
    return NULL;
}
