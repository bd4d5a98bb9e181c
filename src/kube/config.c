/* Finding the configuration: which files, or the service account. kubeconfig.c reads the files. */
#include "kube/config.h"

#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "kube/credentials.h"
#include "kube/kubeconfig.h"

#define SERVICE_ACCOUNT_DIR "/var/run/secrets/kubernetes.io/serviceaccount"

struct kube_config *kube_config_new(const char *server)
{
    struct kube_config *config = NEW(struct kube_config);

    config->server = arena_strdup(&config->arena, server);
    config->namespace = "default";
    config->source = "a URL";
    return config;
}

bool kube_config_set_server(struct kube_config *config, const char *url, struct error *err)
{
    char *server = arena_printf(&config->arena, "%s%s", strstr(url, "://") ? "" : "https://", url);

    if ((!text_starts_with(server, "https://") && !text_starts_with(server, "http://")) ||
        strpbrk(server, "@?# "))
        return error_set(err, ERROR_INVALID, "server must be https://HOST[:PORT][/PATH]");
    while (text_ends_with(server, "/"))
        server[strlen(server) - 1] = '\0';
    config->server = server;
    return true;
}

void kube_config_free(struct kube_config *config)
{
    if (!config)
        return;
    arena_done(&config->arena);
    free(config);
}

struct kube_config_sources kube_config_environment(const char *path, const char *context)
{
    return (struct kube_config_sources){
        .path = path,
        .context = context,
        .path_list = getenv("KUBECONFIG"),
        .home = getenv("HOME"),
        .service_host = getenv("KUBERNETES_SERVICE_HOST"),
        .service_port = getenv("KUBERNETES_SERVICE_PORT"),
    };
}

static bool read_service_account(struct kube_config *config, const char *directory,
                                 struct error *err)
{
    struct arena *arena = &config->arena;
    const char *namespace_file = arena_printf(arena, "%s/namespace", directory);

    config->source = "the service account";
    config->token_file = arena_printf(arena, "%s/token", directory);
    return credential_file_load(arena, config->token_file, &config->token, err) &&
           credential_file_load(arena, arena_printf(arena, "%s/ca.crt", directory),
                                &config->connection.ca_pem, err) &&
           (access(namespace_file, F_OK) != 0 ||
            credential_file_load(arena, namespace_file, &config->namespace, err));
}

static struct kube_config *load_in_cluster(const struct kube_config_sources *sources,
                                           struct error *err)
{
    bool ipv6 = strchr(sources->service_host, ':') != NULL;
    AUTO_FREE char *server = xprintf("https://%s%s%s:%s", ipv6 ? "[" : "", sources->service_host,
                                     ipv6 ? "]" : "", sources->service_port);
    struct kube_config *config = kube_config_new(server);
    const char *directory = sources->service_account_dir;

    if (read_service_account(config, directory ? directory : SERVICE_ACCOUNT_DIR, err))
        return config;
    error_wrap(err, "the pod's service account is not mounted (see automountServiceAccountToken)");
    kube_config_free(config);
    return NULL;
}

/* As with kubectl, files that are named in a list need not exist. */
static bool add_listed_files(struct kubeconfig *merged, const char *list, struct error *err)
{
    AUTO_FREE char *copy = xstrdup(list);
    char *rest = copy;
    bool found = false;

    for (const char *path = strsep(&rest, ":"); path; path = strsep(&rest, ":")) {
        if (access(path, F_OK) != 0)
            continue;
        if (!kubeconfig_add_file(merged, path, err))
            return false;
        found = true;
    }
    return found || error_set(err, ERROR_NOT_FOUND, "no file in KUBECONFIG exists: %s", list);
}

bool kubeconfig_add_sources(struct kubeconfig *merged, const struct kube_config_sources *sources,
                            struct error *err)
{
    if (!text_empty(sources->path))
        return kubeconfig_add_file(merged, sources->path, err);
    if (!text_empty(sources->path_list))
        return add_listed_files(merged, sources->path_list, err);

    AUTO_FREE char *path =
        text_empty(sources->home) ? NULL : xprintf("%s/.kube/config", sources->home);

    if (!path || access(path, F_OK) != 0)
        return error_set(err, ERROR_NOT_FOUND,
                         "no cluster is configured: pass --kubeconfig, set KUBECONFIG, write "
                         "~/.kube/config or run in a pod");
    return kubeconfig_add_file(merged, path, err);
}

struct kube_config *kube_config_load(const struct kube_config_sources *sources, struct error *err)
{
    CLEANUP(kubeconfig_done) struct kubeconfig merged = {0};

    if (text_empty(sources->path) && text_empty(sources->path_list) &&
        text_empty(sources->context) && !text_empty(sources->service_host) &&
        !text_empty(sources->service_port))
        return load_in_cluster(sources, err);
    return kubeconfig_add_sources(&merged, sources, err)
               ? kubeconfig_resolve(&merged, sources->context, err)
               : NULL;
}

struct kube_config *kube_config_parse(const char *text, size_t length, const char *context,
                                      struct error *err)
{
    CLEANUP(kubeconfig_done) struct kubeconfig merged = {0};

    return kubeconfig_add_text(&merged, text, length, err)
               ? kubeconfig_resolve(&merged, context, err)
               : NULL;
}
