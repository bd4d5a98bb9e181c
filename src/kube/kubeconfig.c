/* Only the chosen context's cluster and user are checked, so that entries which tenon cannot use
 * do no harm. No message quotes a secret. */
#include "kube/kubeconfig.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "codec/yaml.h"
#include "kube/credentials.h"
#include "net/encoding.h"

#define KUBECONFIG_LIMIT ((size_t)16 << 20)
#define EXEC_V1 "client.authentication.k8s.io/v1"

struct kubeconfig_document {
    struct json *root;
    const char *name;
    const char *directory; /* against which paths are resolved; NULL if they are refused */
};

/* A cluster, user or context, being read into `config`. */
struct entry {
    const struct kubeconfig_document *document;
    const char *kind;
    const char *name;
    const struct json *fields;
    struct kube_config *config;
};

/* A field that may be absent, and the type that it must otherwise have. */
struct field {
    const char *key;
    enum json_type type;
};

static const struct field CONTEXT_FIELDS[] = {
    {"cluster", JSON_STRING}, {"user", JSON_STRING}, {"namespace", JSON_STRING}, {0}};

static const struct field CLUSTER_FIELDS[] = {
    {"server", JSON_STRING},
    {"tls-server-name", JSON_STRING},
    {"proxy-url", JSON_STRING},
    {"insecure-skip-tls-verify", JSON_BOOL},
    {"certificate-authority", JSON_STRING},
    {"certificate-authority-data", JSON_STRING},
    {0},
};

static const struct field USER_FIELDS[] = {
    {"client-certificate", JSON_STRING},
    {"client-certificate-data", JSON_STRING},
    {"client-key", JSON_STRING},
    {"client-key-data", JSON_STRING},
    {"token", JSON_STRING},
    {"tokenFile", JSON_STRING},
    {"as", JSON_STRING},
    {"as-uid", JSON_STRING},
    {"as-groups", JSON_ARRAY},
    {"as-user-extra", JSON_OBJECT},
    {"exec", JSON_OBJECT},
    {"exec.args", JSON_ARRAY},
    {"exec.env", JSON_ARRAY},
    {"exec.provideClusterInfo", JSON_BOOL},
    {0},
};

void kubeconfig_done(struct kubeconfig *merged)
{
    VEC_EACH(document, &merged->documents)
        json_free(document->root);
    arena_done(&merged->arena);
}

static bool add_document(struct kubeconfig *merged, struct kubeconfig_document document,
                         const char *text, size_t length, struct error *err)
{
    document.root = yaml_parse(text, length, err);
    if (!document.root)
        return error_wrap(err, "%s", document.name);
    vec_push_in(&merged->arena, &merged->documents, document);
    if (json_type(document.root) != JSON_OBJECT && json_type(document.root) != JSON_NULL)
        return error_set(err, ERROR_INVALID, "%s is not a kubeconfig", document.name);
    return true;
}

bool kubeconfig_add_text(struct kubeconfig *merged, const char *text, size_t length,
                         struct error *err)
{
    return add_document(merged, (struct kubeconfig_document){.name = "kubeconfig"}, text, length,
                        err);
}

bool kubeconfig_add_file(struct kubeconfig *merged, const char *path, struct error *err)
{
    const char *slash = strrchr(path, '/');
    struct kubeconfig_document document = {
        .name = arena_printf(&merged->arena, "kubeconfig %s", path),
        .directory = slash ? arena_strndup(&merged->arena, path, (size_t)(slash - path)) : ".",
    };
    SCOPED_BUF(text);

    if (!buf_add_file(&text, path, KUBECONFIG_LIMIT, err))
        return error_wrap(err, "kubeconfig");
    return add_document(merged, document, buf_text(&text), text.length, err);
}

void kubeconfig_each_context(const struct kubeconfig *merged,
                             void (*visit)(void *context, const char *name), void *context)
{
    VEC_EACH(document, &merged->documents)
        JSON_EACH(item, json_get(document->root, "contexts"))
            visit(context, json_string_or(json_get(item, "name"), ""));
}

static bool blame(const struct entry *entry, struct error *err)
{
    return error_wrap(err, "%s: %s \"%s\"", entry->document->name, entry->kind, entry->name);
}

static bool check_fields(const struct entry *entry, const struct field *fields, struct error *err)
{
    for (; fields->key; fields++) {
        const struct json *value = json_at(entry->fields, fields->key);

        if (json_type(value) != JSON_NULL && json_type(value) != fields->type) {
            error_set(err, ERROR_INVALID, "%s cannot be %s", fields->key, json_type_name(value));
            return blame(entry, err);
        }
    }
    return true;
}

/* Completes an entry of which the kind and the name are set. */
static bool find(const struct kubeconfig *merged, struct entry *entry, const struct field *fields,
                 struct error *err)
{
    AUTO_FREE char *list = xprintf("%ss", entry->kind);
    SCOPED_BUF(searched);

    VEC_EACH(document, &merged->documents) {
        JSON_EACH(item, json_get(document->root, list)) {
            if (text_equal(json_string(json_get(item, "name")), entry->name)) {
                entry->document = document;
                entry->fields = json_get(item, entry->kind);
                return check_fields(entry, fields, err);
            }
        }
        buf_separate(&searched, ", ");
        buf_add_text(&searched, document->name);
    }
    error_set(err, ERROR_INVALID, "there is no %s \"%s\" in %s", entry->kind, entry->name,
              buf_text(&searched));
    return false;
}

/* A copy in the config; NULL if it is absent or empty. */
static char *text_at(const struct entry *entry, const char *path)
{
    return arena_strdup_or_null(&entry->config->arena, json_string(json_at(entry->fields, path)));
}

static bool check_trusted(const struct entry *entry, const char *key, struct error *err)
{
    return entry->document->directory ||
           error_set(err, ERROR_INVALID,
                     "%s is not allowed in a kubeconfig that comes from the cluster", key);
}

static const char *resolve_path(const struct entry *entry, const char *path)
{
    return *path == '/'
               ? path
               : arena_printf(&entry->config->arena, "%s/%s", entry->document->directory, path);
}

/* Sets both outputs if `key` names a file. */
static bool read_file(const struct entry *entry, const char *key, const char **out_path,
                      const char **out_text, struct error *err)
{
    const char *path = text_at(entry, key);

    if (!path)
        return true;
    if (!check_trusted(entry, key, err))
        return false;
    *out_path = resolve_path(entry, path);
    return credential_file_load(&entry->config->arena, *out_path, out_text, err) ||
           error_wrap(err, "%s", key);
}

/* Reads KEY-data, or else the file KEY. */
static bool read_pem(const struct entry *entry, const char *key, const char **out_path,
                     const char **out_pem, struct error *err)
{
    AUTO_FREE char *data_key = xprintf("%s-data", key);
    const char *data = json_string(json_get(entry->fields, data_key));
    SCOPED_BUF(pem);

    if (text_empty(data))
        return read_file(entry, key, out_path, out_pem, err);
    if (!base64_decode(&pem, data, err))
        return error_wrap(err, "%s", data_key);
    *out_pem = arena_strdup(&entry->config->arena, buf_text(&pem));
    return true;
}

static bool read_server(const struct entry *cluster, struct error *err)
{
    const char *server = text_at(cluster, "server");

    return server ? kube_config_set_server(cluster->config, server, err)
                  : error_set(err, ERROR_INVALID, "server is missing");
}

static bool read_proxy(const struct entry *cluster, struct error *err)
{
    const char *url = text_at(cluster, "proxy-url");

    /* Go lets a SOCKS proxy resolve names, which curl spells socks5h. */
    if (url && text_starts_with(url, "socks5://"))
        url = arena_printf(&cluster->config->arena, "socks5h%s", strchr(url, ':'));
    else if (url && !text_starts_with(url, "http://") && !text_starts_with(url, "https://"))
        return error_set(err, ERROR_INVALID, "proxy-url must be an http, https or socks5 URL");
    cluster->config->connection.proxy_url = url;
    return true;
}

static bool read_cluster(const struct entry *cluster, struct error *err)
{
    struct http_connection *connection = &cluster->config->connection;
    const char *path = NULL;

    connection->server_name = text_at(cluster, "tls-server-name");
    connection->insecure = json_is_true(json_get(cluster->fields, "insecure-skip-tls-verify"));
    if (!read_server(cluster, err) || !read_proxy(cluster, err) ||
        !read_pem(cluster, "certificate-authority", &path, &connection->ca_pem, err))
        return false;
    if (connection->insecure && connection->ca_pem)
        return error_set(err, ERROR_INVALID,
                         "insecure-skip-tls-verify contradicts certificate-authority");
    return true;
}

struct texts {
    const char **items;
    uint32_t count;
    uint32_t capacity;
};

/* Adds `prefix` and each string of a list. */
static bool add_each(struct arena *arena, struct texts *texts, const char *prefix,
                     const struct json *list, struct error *err)
{
    JSON_EACH(item, list) {
        if (!json_string(item))
            return error_set(err, ERROR_INVALID, "%s must hold strings", json_key(list));
        vec_push_in(arena, texts, arena_printf(arena, "%s%s", prefix, json_string(item)));
    }
    return true;
}

static const char *const *terminated(struct arena *arena, struct texts *texts)
{
    vec_push_in(arena, texts, NULL);
    return texts->items;
}

static bool read_impersonation(const struct entry *user, struct error *err)
{
    struct arena *arena = &user->config->arena;
    const char *name = text_at(user, "as");
    const char *uid = text_at(user, "as-uid");
    struct texts headers = {0};

    if (name)
        vec_push_in(arena, &headers, arena_printf(arena, "Impersonate-User: %s", name));
    if (uid)
        vec_push_in(arena, &headers, arena_printf(arena, "Impersonate-Uid: %s", uid));
    if (!add_each(arena, &headers, "Impersonate-Group: ", json_get(user->fields, "as-groups"), err))
        return false;
    JSON_EACH(extra, json_get(user->fields, "as-user-extra")) {
        SCOPED_BUF(prefix);

        if (json_type(extra) != JSON_ARRAY)
            return error_set(err, ERROR_INVALID, "as-user-extra.%s must be a list",
                             json_key(extra));
        buf_add_text(&prefix, "Impersonate-Extra-");
        url_escape(&prefix, json_key(extra));
        buf_add_text(&prefix, ": ");
        if (!add_each(arena, &headers, buf_text(&prefix), extra, err))
            return false;
    }
    if (headers.count && !name)
        return error_set(err, ERROR_INVALID, "as-uid, as-groups and as-user-extra need as");
    user->config->headers = terminated(arena, &headers);
    return true;
}

static void describe_cluster(struct json *out, const struct entry *cluster)
{
    static const char *const COPIED[] = {"server", "tls-server-name", "insecure-skip-tls-verify",
                                         "proxy-url", "disable-compression"};
    const char *ca_pem = cluster->config->connection.ca_pem;
    SCOPED_BUF(encoded);

    for (size_t i = 0; i < LENGTH(COPIED); i++)
        if (json_get(cluster->fields, COPIED[i]))
            json_set(out, COPIED[i], json_copy(json_get(cluster->fields, COPIED[i])));
    if (ca_pem) {
        base64_encode(&encoded, ca_pem, strlen(ca_pem));
        json_set_string(out, "certificate-authority-data", buf_text(&encoded));
    }
    JSON_EACH(item, json_get(cluster->fields, "extensions"))
        if (text_equal(json_string(json_get(item, "name")), "client.authentication.k8s.io/exec") &&
            json_get(item, "extension"))
            json_set(out, "config", json_copy(json_get(item, "extension")));
}

static bool read_exec_environment(const struct entry *user, const struct entry *cluster,
                                  struct kube_exec *exec, struct error *err)
{
    struct arena *arena = &user->config->arena;
    AUTO_JSON struct json *info = json_new_object();
    struct texts environment = {0};
    SCOPED_BUF(variable);

    JSON_EACH(item, json_at(user->fields, "exec.env")) {
        const char *name = json_string(json_get(item, "name"));
        const struct json *value = json_get(item, "value");

        if (text_empty(name) || (json_type(value) != JSON_NULL && !json_string(value)))
            return error_set(err, ERROR_INVALID, "exec.env needs a name and a value, as strings");
        vec_push_in(arena, &environment,
                    arena_printf(arena, "%s=%s", name, json_string_or(value, "")));
    }
    json_set_string(info, "apiVersion", exec->api_version);
    json_set_string(info, "kind", "ExecCredential");
    json_set_bool(json_ensure_object(info, "spec"), "interactive", false);
    if (json_is_true(json_at(user->fields, "exec.provideClusterInfo")))
        describe_cluster(json_ensure_object(info, "spec.cluster"), cluster);
    buf_add_text(&variable, "KUBERNETES_EXEC_INFO=");
    json_write(&variable, info);
    vec_push_in(arena, &environment, arena_strdup(arena, buf_text(&variable)));
    exec->environment = terminated(arena, &environment);
    return true;
}

static bool read_exec(const struct entry *user, const struct entry *cluster, struct error *err)
{
    struct arena *arena = &user->config->arena;
    struct kube_exec *exec = ARENA_NEW(arena, struct kube_exec);
    const char *command = text_at(user, "exec.command");
    struct texts arguments = {0};

    exec->api_version = text_at(user, "exec.apiVersion");
    exec->install_hint = text_at(user, "exec.installHint");
    if (!check_trusted(user, "exec", err))
        return false;
    if (!command)
        return error_set(err, ERROR_INVALID, "exec.command is missing");
    if (!text_equal(exec->api_version, EXEC_V1) && !text_equal(exec->api_version, EXEC_V1 "beta1"))
        return error_set(err, ERROR_INVALID, "exec.apiVersion must be " EXEC_V1 " or v1beta1");
    if (text_equal(text_at(user, "exec.interactiveMode"), "Always"))
        return error_set(err, ERROR_INVALID,
                         "exec.interactiveMode Always is not supported: plugins get no input");
    vec_push_in(arena, &arguments, strchr(command, '/') ? resolve_path(user, command) : command);
    if (!add_each(arena, &arguments, "", json_at(user->fields, "exec.args"), err))
        return false;
    exec->arguments = terminated(arena, &arguments);
    user->config->exec = exec;
    return read_exec_environment(user, cluster, exec, err);
}

static bool read_user(const struct entry *user, const struct entry *cluster, struct error *err)
{
    struct kube_config *config = user->config;
    struct http_connection *connection = &config->connection;

    if (json_type(json_get(user->fields, "auth-provider")) != JSON_NULL)
        return error_set(err, ERROR_INVALID, "auth-provider is not supported: use an exec plugin");
    if (text_at(user, "username") || text_at(user, "password"))
        return error_set(err, ERROR_INVALID,
                         "username and password are not supported: use a token");
    config->token = text_at(user, "token");
    if (!read_file(user, "tokenFile", &config->token_file, &config->token, err) ||
        !read_pem(user, "client-certificate", &config->certificate_file,
                  &connection->certificate_pem, err) ||
        !read_pem(user, "client-key", &config->key_file, &connection->key_pem, err) ||
        !read_impersonation(user, err))
        return false;
    if (!connection->certificate_pem != !connection->key_pem)
        return error_set(err, ERROR_INVALID, "client-certificate and client-key go together");
    /* As with kubectl, a token or a certificate takes the plugin's place. */
    if (config->token || connection->key_pem ||
        json_type(json_get(user->fields, "exec")) == JSON_NULL)
        return true;
    return read_exec(user, cluster, err);
}

static bool read_context(const struct kubeconfig *merged, struct entry *context, struct error *err)
{
    struct kube_config *config = context->config;

    if (!find(merged, context, CONTEXT_FIELDS, err))
        return false;

    struct entry cluster = {
        .kind = "cluster", .name = text_at(context, "cluster"), .config = config};
    struct entry user = {.kind = "user", .name = text_at(context, "user"), .config = config};
    const char *namespace = text_at(context, "namespace");

    config->source = arena_printf(&config->arena, "context %s", context->name);
    config->namespace = namespace ? namespace : config->namespace;
    if (!cluster.name) {
        error_set(err, ERROR_INVALID, "cluster is missing");
        return blame(context, err);
    }
    if (!find(merged, &cluster, CLUSTER_FIELDS, err))
        return false;
    if (!read_cluster(&cluster, err))
        return blame(&cluster, err);
    /* As with kubectl, credentials never travel in the clear. */
    if (!user.name || text_starts_with(config->server, "http://"))
        return true;
    return find(merged, &user, USER_FIELDS, err) &&
           (read_user(&user, &cluster, err) || blame(&user, err));
}

struct kube_config *kubeconfig_resolve(const struct kubeconfig *merged, const char *context,
                                       struct error *err)
{
    VEC_EACH(document, &merged->documents)
        if (text_empty(context))
            context = json_string(json_get(document->root, "current-context"));
    if (text_empty(context)) {
        error_set(err, ERROR_INVALID,
                  "%s has no current-context: choose one with kubectl config use-context",
                  merged->documents.items[0].name);
        return NULL;
    }

    struct entry entry = {.kind = "context", .name = context, .config = kube_config_new("")};

    if (read_context(merged, &entry, err))
        return entry.config;
    kube_config_free(entry.config);
    return NULL;
}
