/* Kubeconfigs are kept as text, the smallest form, and parsed for each use. */
#include "control/clusterapi/workload_secrets.h"

#include <string.h>

#include "base/alloc.h"
#include "base/base64.h"
#include "base/map.h"
#include "base/text.h"
#include "codec/yaml.h"
#include "kube/informer.h"

#define SUFFIX "-kubeconfig"
#define SIZE_LIMIT ((size_t)256 << 10)

/* A kubeconfig made by hand may have any labels, so only the bulky types can be left out. */
#define OTHER_TYPES                                                                          \
    "type!=helm.sh/release.v1,type!=kubernetes.io/tls,type!=kubernetes.io/dockerconfigjson," \
    "type!=kubernetes.io/service-account-token"

static const struct kube_resource SECRETS = {"", "v1", "secrets", "Secret"};

struct secret {
    const char *flaw; /* why there is no text, or NULL */
    bool listed;      /* met since the latest list began */
    char text[];
};

struct workload_secrets {
    struct kube_informer *informer;
    struct map by_cluster;
    void (*changed)(void *context, const char *key);
    void *context;
};

static const char *decode_value(const struct json *object, struct buf *out)
{
    const char *value = json_string(json_at(object, "data.value"));
    struct error err;

    if (text_empty(value))
        return "has no key \"value\"";
    if (!base64_decode(out, value, &err) || strlen(buf_text(out)) != out->length)
        return "does not hold text";
    return out->length > SIZE_LIMIT ? "is larger than 256 KiB" : NULL;
}

static struct secret *secret_new(const struct json *object)
{
    SCOPED_BUF(text);
    const char *flaw = decode_value(object, &text);
    size_t length = flaw ? 0 : text.length;
    struct secret *secret = xcalloc(1, sizeof(*secret) + length + 1);

    secret->flaw = flaw;
    secret->listed = true;
    memcpy(secret->text, buf_text(&text), length);
    return secret;
}

static bool are_alike(const struct secret *a, const struct secret *b)
{
    return a && b ? a->flaw == b->flaw && text_equal(a->text, b->text) : a == b;
}

static void replace_take(struct workload_secrets *secrets, const char *key, struct secret *after)
{
    AUTO_FREE struct secret *before =
        after ? map_put(&secrets->by_cluster, key, after) : map_remove(&secrets->by_cluster, key);

    if (!are_alike(before, after))
        secrets->changed(secrets->context, key);
}

static void on_object(void *context, enum kube_change change, struct json *object)
{
    SCOPED_BUF(key);

    kube_object_key(&key, object);
    if (!text_ends_with(buf_text(&key), SUFFIX))
        return;
    buf_truncate(&key, key.length - strlen(SUFFIX));
    replace_take(context, buf_text(&key), change == KUBE_DELETED ? NULL : secret_new(object));
}

static void on_list_begin(void *context)
{
    struct workload_secrets *secrets = context;

    MAP_EACH(entry, &secrets->by_cluster)
        ((struct secret *)entry->value)->listed = false;
}

static void on_list_end(void *context, const char *resource_version)
{
    struct workload_secrets *secrets = context;
    SCOPED_ARENA(arena);
    VEC(const char *) gone = {0};

    (void)resource_version;
    MAP_EACH(entry, &secrets->by_cluster)
        if (!((const struct secret *)entry->value)->listed)
            vec_push_in(&arena, &gone, arena_strdup(&arena, entry->key));
    VEC_EACH(key, &gone)
        replace_take(secrets, *key, NULL);
}

struct workload_secrets *workload_secrets_new(struct kube_cluster *management,
                                              const char *namespace,
                                              void (*changed)(void *context, const char *key),
                                              void *context)
{
    static const struct kube_informer_handler HANDLER = {
        .list_begin = on_list_begin, .object = on_object, .list_end = on_list_end};
    struct kube_selection selection = {
        .resource = &SECRETS, .namespace = namespace, .field_selector = OTHER_TYPES};
    struct workload_secrets *secrets = NEW(struct workload_secrets);

    secrets->changed = changed;
    secrets->context = context;
    secrets->informer = kube_informer_new(management, &selection, &HANDLER, secrets);
    return secrets;
}

void workload_secrets_free(struct workload_secrets *secrets)
{
    if (!secrets)
        return;
    kube_informer_free(secrets->informer);
    map_done_with(&secrets->by_cluster, free);
    free(secrets);
}

static void explain_absence(const struct workload_secrets *secrets, const char *key,
                            struct error *err)
{
    const struct error *failure = kube_informer_error(secrets->informer);

    if (kube_informer_synced(secrets->informer))
        error_set(err, ERROR_NOT_FOUND, "Secret %s" SUFFIX " does not exist", key);
    else if (failure)
        error_set(err, ERROR_FAILED, "%s", failure->text);
    else
        error_set(err, ERROR_NOT_READY, "Secrets are being listed");
}

/* A syntax error may quote the text around it. */
static void hide_syntax_error(const char *text, struct error *err)
{
    struct error syntax;
    AUTO_JSON struct json *document = yaml_parse(text, strlen(text), &syntax);

    if (!document)
        error_set(err, ERROR_INVALID, "its value is not valid YAML");
}

struct kube_config *workload_secrets_config(const struct workload_secrets *secrets, const char *key,
                                            struct error *err)
{
    const struct secret *secret = map_get(&secrets->by_cluster, key);

    if (!secret) {
        explain_absence(secrets, key, err);
        return NULL;
    }
    if (secret->flaw) {
        error_set(err, ERROR_INVALID, "Secret %s" SUFFIX " %s", key, secret->flaw);
        return NULL;
    }

    struct kube_config *config = kube_config_parse(secret->text, strlen(secret->text), NULL, err);

    if (!config) {
        hide_syntax_error(secret->text, err);
        error_wrap(err, "Secret %s" SUFFIX, key);
    }
    return config;
}
