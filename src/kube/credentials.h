/* Keeps a config's token and client certificate fresh: rereads files, runs the exec plugin. */
#pragma once

#include "base/log.h"
#include "kube/config.h"
#include "net/platform.h"

struct credentials;

/* Valid until the next credentials_poll, or until control returns to the loop. */
struct identity {
    const char *token; /* or NULL */
    struct http_connection connection;
    uint64_t generation;
};

/* Borrows the config and the log. `settled` is called when a run of the plugin ends. */
struct credentials *credentials_new(struct platform *platform, const struct kube_config *config,
                                    const struct log *log, void (*settled)(void *context),
                                    void *context);
void credentials_free(struct credentials *credentials);

/* Refreshes what is due. Fails with ERROR_NOT_READY while it is worth waiting for `settled`. */
MUST_CHECK bool credentials_poll(struct credentials *credentials, struct identity *out,
                                 struct error *err);

/* Reports a 401 to an identity. Returns whether another try could bring a different one. */
bool credentials_reject(struct credentials *credentials, uint64_t generation);

/* Reads a token, certificate or key, less any white space at its end. An empty one is an error. */
MUST_CHECK bool credential_file_load(struct arena *arena, const char *path, const char **out,
                                     struct error *err);
