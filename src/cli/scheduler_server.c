/* Wires the serving flags to TLS, to the reviews of access, and to the pages. */
#include "cli/scheduler_server.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/scheduler_options.h"
#include "cli/scheduler_pages.h"
#include "kube/access.h"
#include "kube/store.h"
#include "net/self_signed.h"

enum {
    REVIEW_QPS = 200,
    REVIEW_BURST = 400,
};

/* In the order in which the members are made. */
struct scheduler_server {
    struct scheduler_server_parts parts;
    const struct serving_options *options;
    struct arena arena;
    struct tls_server *tls;
    struct kube_cluster *authenticator; /* handles of their own, which no Lease holds back */
    struct kube_cluster *authorizer;
    struct kube_store *lookup; /* of the cluster's authority for clients */
    struct kube_access *access;
    struct server *http;
    struct scheduler_pages *pages;
};

void scheduler_server_free(struct scheduler_server *server)
{
    if (!server)
        return;
    scheduler_pages_free(server->pages);
    server_free(server->http);
    kube_access_free(server->access);
    kube_store_free(server->lookup);
    kube_cluster_free(server->authorizer);
    kube_cluster_free(server->authenticator);
    tls_server_free(server->tls);
    arena_done(&server->arena);
    free(server);
}

/* NULL-terminated. */
static const char *const *values_of(struct arena *arena, struct flag_list list)
{
    struct flag_list values = flag_list_split(list, arena);
    const char **items = ARENA_ARRAY(arena, const char *, values.count + 1);

    for (size_t i = 0; i < values.count; i++)
        items[i] = values.items[i];
    return items;
}

static bool open_tls(struct scheduler_server *server, struct error *err)
{
    const struct serving_options *options = server->options;
    struct tls_options tls = {
        .certificate_file = options->tls_cert_file,
        .key_file = options->tls_key_file,
        .client_ca_file = options->client_ca_file,
        .min_version = options->tls_min_version,
        .cipher_suites = values_of(&server->arena, options->tls_cipher_suites),
        .log = *server->parts.log,
    };

    if (text_empty(tls.certificate_file) && text_empty(tls.key_file) &&
        !text_empty(options->cert_dir)) {
        tls.certificate_file =
            arena_printf(&server->arena, "%s/kube-scheduler.crt", options->cert_dir);
        tls.key_file = arena_printf(&server->arena, "%s/kube-scheduler.key", options->cert_dir);
        if (!self_signed_ensure(options->cert_dir, tls.certificate_file, tls.key_file, err))
            return error_wrap(err, "--cert-dir");
    }
    server->tls = tls_server_new(&tls, err);
    return server->tls || error_wrap(err, "serving HTTPS");
}

/* From the kubeconfig, else as the pod's service account, else none. */
static bool open_reviewer(struct scheduler_server *server, const char *flag, const char *path,
                          struct kube_cluster **out, struct error *err)
{
    struct kube_config_sources sources = kube_config_environment(path, NULL);
    struct kube_cluster_options options = {REVIEW_QPS, REVIEW_BURST, .log = *server->parts.log};

    sources.path_list = sources.home = NULL;

    struct kube_config *config = kube_config_load(&sources, err);

    if (config)
        *out = kube_cluster_new_take(loop_platform(server->parts.loop), config, &options);
    else if (!text_empty(path))
        return error_wrap(err, "%s", flag);
    else
        log_info(server->parts.log, "no API server will review requests for metrics", "unset",
                 flag);
    return true;
}

static void on_authority(void *context, const char *key, const struct json *before,
                         const struct json *after)
{
    struct scheduler_server *server = context;
    struct error err;

    (void)before;
    if (!tls_server_trust(server->tls, json_string(json_at(after, "data.client-ca-file")), &err))
        log_warn(server->parts.log, "kept the last authorities for clients", "configmap", key,
                 "error", err.text);
}

static void look_up_authority(struct scheduler_server *server)
{
    static const struct kube_store_handler HANDLER = {.changed = on_authority};
    static const struct kube_selection SELECTION = {
        &KUBE_CONFIG_MAPS, "kube-system",
        .field_selector = "metadata.name=extension-apiserver-authentication"};

    if (server->authenticator && !server->options->skip_lookup &&
        text_empty(server->options->client_ca_file))
        server->lookup = kube_store_new(server->authenticator, &SELECTION, &HANDLER, server);
}

static bool open_access(struct scheduler_server *server, struct error *err)
{
    const struct serving_options *options = server->options;
    const char *const *open_paths = values_of(&server->arena, options->always_allow_paths);

    for (const char *const *path = open_paths; *path; path++)
        if (strchr(*path, '*') && strchr(*path, '*')[1])
            return error_set(
                err, ERROR_USAGE,
                "--authorization-always-allow-paths: \"%s\" may have * only at its end", *path);
    if (!open_reviewer(server, "--authentication-kubeconfig", options->authentication_kubeconfig,
                       &server->authenticator, err) ||
        !open_reviewer(server, "--authorization-kubeconfig", options->authorization_kubeconfig,
                       &server->authorizer, err))
        return false;
    look_up_authority(server);
    server->access = kube_access_new(loop_platform(server->parts.loop),
                                     &(struct kube_access_options){
                                         .authenticator = server->authenticator,
                                         .authorizer = server->authorizer,
                                         .open_paths = open_paths,
                                         .token_ttl_ms = options->token_ttl_ms,
                                         .allowed_ttl_ms = options->authorized_ttl_ms,
                                         .denied_ttl_ms = options->unauthorized_ttl_ms,
                                         .log = *server->parts.log,
                                     });
    return true;
}

static void on_checked(void *exchange, const struct server_response *refusal)
{
    if (refusal)
        server_refuse(exchange, refusal);
    else
        server_admit(exchange);
}

static struct operation *guard(void *access, const struct server_request *request,
                               struct server_exchange *exchange)
{
    return kube_access_check(access, request, on_checked, exchange);
}

static bool is_ready(void *context, struct error *err)
{
    const struct scheduler_server *server = context;

    if (server->lookup && !server->options->tolerate_lookup_failure &&
        !kube_informer_synced(kube_store_informer(server->lookup)))
        return error_set(err, ERROR_NOT_READY, "the cluster's client CA has not been read");
    return server->parts.ready(server->parts.context, err);
}

static bool open_port(struct scheduler_server *server, struct error *err)
{
    const char *address = server->options->bind_address;
    bool everywhere =
        text_empty(address) || text_equal(address, "0.0.0.0") || text_equal(address, "::");
    struct server_options options = {everywhere ? NULL : address, (int)server->options->secure_port,
                                     server->options->permit_port_sharing, server->tls};
    struct scheduler_server_parts parts = server->parts;

    server->http = server_new(parts.loop, &options, err);
    if (!server->http)
        return error_wrap(err, "--secure-port");
    server_guard(server->http, guard, server->access);
    parts.ready = is_ready;
    parts.context = server;
    server->pages = scheduler_pages_new(
        server->http, &parts, values_of(&server->arena, server->options->disabled_metrics));
    log_info(parts.log, "serving HTTPS", "port", LOG_VALUE("%d", server_port(server->http)));
    return true;
}

bool scheduler_server_new(const struct scheduler_server_parts *parts, struct scheduler_server **out,
                          struct error *err)
{
    *out = NULL;
    if (parts->options->serving.secure_port == 0)
        return true;

    struct scheduler_server *server = NEW(struct scheduler_server);

    *server = (struct scheduler_server){*parts, &parts->options->serving};
    if (!open_tls(server, err) || !open_access(server, err) || !open_port(server, err)) {
        scheduler_server_free(server);
        return false;
    }
    *out = server;
    return true;
}
