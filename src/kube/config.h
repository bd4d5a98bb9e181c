/* Where a cluster is and who we are to it: from a kubeconfig, or from the pod's service account. */
#pragma once

#include "base/arena.h"
#include "codec/json.h"
#include "net/http.h"

/* A program that prints an ExecCredential. */
struct kube_exec {
    const char *api_version;
    const char *const *arguments;   /* the command first; NULL-terminated */
    const char *const *environment; /* "NAME=value", with KUBERNETES_EXEC_INFO; NULL-terminated */
    const char *install_hint;       /* or NULL */
};

/* Unset members are NULL. */
struct kube_config {
    struct arena arena;
    const char *server;    /* without a final slash */
    const char *namespace; /* of the context or the service account; else "default" */
    const char *source;    /* for logs, such as "context dev" */
    struct http_connection connection;
    const char *certificate_file; /* where the connection's pair came from; it may rotate */
    const char *key_file;
    const char *token;
    const char *token_file; /* read again every minute, and after a 401 */
    const struct kube_exec *exec;
    const char *const *headers; /* impersonation; NULL-terminated */
};

/* The caller reads the environment. Any member may be NULL. */
struct kube_config_sources {
    const char *path;                /* --kubeconfig */
    const char *context;             /* --context; NULL for the current one */
    const char *path_list;           /* $KUBECONFIG */
    const char *home;                /* $HOME */
    const char *service_host;        /* $KUBERNETES_SERVICE_HOST */
    const char *service_port;        /* $KUBERNETES_SERVICE_PORT */
    const char *service_account_dir; /* NULL for the usual place */
};

/* The sources that this process's environment gives. */
struct kube_config_sources kube_config_environment(const char *path, const char *context);

/* Uses the first of: `path`, `path_list`, the service account, ~/.kube/config.
 * Returns NULL on an error. */
MUST_CHECK struct kube_config *kube_config_load(const struct kube_config_sources *sources,
                                                struct error *err);

/* Reads a kubeconfig that came from the cluster, such as a Secret's. Whoever wrote it is not
 * trusted with this machine, so paths of files and exec plugins are refused. */
MUST_CHECK struct kube_config *kube_config_parse(const char *text, size_t length,
                                                 const char *context, struct error *err);

/* A server without credentials. */
struct kube_config *kube_config_new(const char *server);

/* Takes a URL as people write it: https unless it says otherwise. */
MUST_CHECK bool kube_config_set_server(struct kube_config *config, const char *url,
                                       struct error *err);
void kube_config_free(struct kube_config *config);
