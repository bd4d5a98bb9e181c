/* Credentials are refreshed ahead of time, and old ones serve until they expire or are rejected,
 * so that a slow or failing plugin does not cost a leader its lease. */
#include "kube/credentials.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/text.h"
#include "net/pace.h"

#define CREDENTIAL_LIMIT ((size_t)1 << 20)
#define REREAD_MS MINUTE_MS
#define PLUGIN_TIMEOUT_MS MINUTE_MS
#define SHORTEST_LIFE_MS (10 * SECOND_MS) /* allows for a plugin whose clock is behind */

struct credentials {
    struct platform *platform;
    const struct kube_config *config;
    const struct log *log;
    void (*settled)(void *context);
    void *context;

    char *token; /* these three stand in for the config's */
    char *certificate_pem;
    char *key_pem;
    uint64_t generation;
    int64_t refresh_at_ms;
    int64_t expires_at_ms;
    struct operation *plugin;
    struct backoff backoff;
    struct error error; /* of the latest refresh */
};

static bool can_refresh(const struct kube_config *config)
{
    return config->exec || config->token_file || config->certificate_file || config->key_file;
}

struct credentials *credentials_new(struct platform *platform, const struct kube_config *config,
                                    const struct log *log, void (*settled)(void *context),
                                    void *context)
{
    struct credentials *credentials = NEW(struct credentials);

    *credentials = (struct credentials){
        .platform = platform,
        .config = config,
        .log = log,
        .settled = settled,
        .context = context,
        .refresh_at_ms = can_refresh(config) ? 0 : NEVER_MS,
        .expires_at_ms = config->exec ? 0 : NEVER_MS,
        .backoff = {.first_ms = SECOND_MS, .limit_ms = 30 * SECOND_MS},
    };
    return credentials;
}

void credentials_free(struct credentials *credentials)
{
    if (!credentials)
        return;
    operation_free(credentials->plugin);
    free(credentials->token);
    free(credentials->certificate_pem);
    free(credentials->key_pem);
    free(credentials);
}

static void replace(char **slot, const char *text)
{
    free(*slot);
    *slot = text_empty(text) ? NULL : xstrdup(text);
}

static void refresh_failed(struct credentials *credentials)
{
    int64_t wait_ms = backoff_next_ms(&credentials->backoff, &credentials->platform->rng);

    credentials->error.kind = ERROR_DENIED;
    credentials->refresh_at_ms = platform_monotonic_ms(credentials->platform) + wait_ms;
    log_warn(credentials->log, "cannot refresh credentials", "error", credentials->error.text);
}

static void refreshed(struct credentials *credentials, int64_t refresh_in_ms)
{
    credentials->generation++;
    credentials->backoff.failures = 0;
    credentials->refresh_at_ms =
        add_saturating(platform_monotonic_ms(credentials->platform), refresh_in_ms);
}

bool credential_file_load(struct arena *arena, const char *path, const char **out,
                          struct error *err)
{
    SCOPED_BUF(text);

    if (!buf_add_file(&text, path, CREDENTIAL_LIMIT, err))
        return false;
    while (text.length && isspace((unsigned char)text.data[text.length - 1]))
        buf_truncate(&text, text.length - 1);
    if (text.length == 0)
        return error_set(err, ERROR_INVALID, "%s is empty", path);
    *out = arena_strdup(arena, text.data);
    return true;
}

static bool reread(const char *path, char **slot, struct error *err)
{
    SCOPED_ARENA(arena);
    const char *text = NULL;

    if (!path)
        return true;
    if (!credential_file_load(&arena, path, &text, err))
        return false;
    replace(slot, text);
    return true;
}

static void reread_files(struct credentials *credentials)
{
    const struct kube_config *config = credentials->config;
    struct error *err = &credentials->error;

    if (reread(config->token_file, &credentials->token, err) &&
        reread(config->certificate_file, &credentials->certificate_pem, err) &&
        reread(config->key_file, &credentials->key_pem, err))
        refreshed(credentials, REREAD_MS);
    else
        refresh_failed(credentials);
}

static bool read_life(const struct credentials *credentials, const struct json *status,
                      int64_t *out_ms, struct error *err)
{
    const char *expiry = json_string(json_get(status, "expirationTimestamp"));
    int64_t expiry_ms = 0;

    *out_ms = NEVER_MS;
    if (!expiry)
        return true;
    if (!time_parse(expiry, &expiry_ms, err))
        return error_wrap(err, "status.expirationTimestamp");
    expiry_ms -= platform_now_ms(credentials->platform);
    *out_ms = MAX(expiry_ms, SHORTEST_LIFE_MS);
    return true;
}

/* No message may quote the output, which holds secrets. */
static bool accept_output(struct credentials *credentials, const struct buf *output,
                          struct error *err)
{
    const char *api_version = credentials->config->exec->api_version;
    AUTO_JSON struct json *reply = json_parse(buf_text(output), output->length, err);
    const struct json *status = json_get(reply, "status");
    const char *token = json_string(json_get(status, "token"));
    const char *certificate = json_string(json_get(status, "clientCertificateData"));
    const char *key = json_string(json_get(status, "clientKeyData"));
    int64_t life_ms = 0;

    if (!text_equal(json_string(json_get(reply, "kind")), "ExecCredential") ||
        !text_equal(json_string(json_get(reply, "apiVersion")), api_version))
        return error_set(err, ERROR_DENIED, "did not print an ExecCredential of %s", api_version);
    if (text_empty(certificate) != text_empty(key) || (text_empty(token) && text_empty(key)))
        return error_set(err, ERROR_DENIED,
                         "status needs token, or clientCertificateData and clientKeyData");
    if (!read_life(credentials, status, &life_ms, err))
        return false;
    replace(&credentials->token, token);
    replace(&credentials->certificate_pem, certificate);
    replace(&credentials->key_pem, key);
    credentials->expires_at_ms =
        add_saturating(platform_monotonic_ms(credentials->platform), life_ms);
    refreshed(credentials, MAX(life_ms - MINUTE_MS, life_ms / 2));
    return true;
}

static void on_plugin_exit(void *context, const struct buf *output, const struct error *err)
{
    struct credentials *credentials = context;
    const struct kube_exec *exec = credentials->config->exec;
    struct error *error = &credentials->error;

    if (err) {
        const char *hint = err->kind == ERROR_NOT_FOUND ? exec->install_hint : NULL;

        error_set(error, ERROR_DENIED, "%s%s%s", err->text, hint ? "; " : "", hint ? hint : "");
    }
    if (err || !accept_output(credentials, output, error)) {
        error_wrap(error, "exec plugin %s", exec->arguments[0]);
        refresh_failed(credentials);
    }
    operation_clear(&credentials->plugin);
    credentials->settled(credentials->context);
}

static void run_plugin(struct credentials *credentials)
{
    const struct kube_exec *exec = credentials->config->exec;
    struct process_request request = {exec->arguments, exec->environment, PLUGIN_TIMEOUT_MS,
                                      CREDENTIAL_LIMIT};

    credentials->plugin =
        platform_spawn(credentials->platform, &request, on_plugin_exit, credentials);
}

bool credentials_poll(struct credentials *credentials, struct identity *out, struct error *err)
{
    const struct kube_config *config = credentials->config;
    int64_t now_ms = platform_monotonic_ms(credentials->platform);

    if (now_ms >= credentials->refresh_at_ms && !credentials->plugin) {
        if (config->exec)
            run_plugin(credentials);
        else
            reread_files(credentials);
    }
    if (now_ms >= credentials->expires_at_ms) {
        if (credentials->plugin)
            return error_set(err, ERROR_NOT_READY, "waiting for the exec plugin");
        *err = credentials->error;
        return false;
    }
    *out = (struct identity){credentials->token ? credentials->token : config->token,
                             config->connection, credentials->generation};
    if (credentials->certificate_pem)
        out->connection.certificate_pem = credentials->certificate_pem;
    if (credentials->key_pem)
        out->connection.key_pem = credentials->key_pem;
    return true;
}

bool credentials_reject(struct credentials *credentials, uint64_t generation)
{
    if (!can_refresh(credentials->config))
        return false;
    if (generation != credentials->generation)
        return true;
    if (credentials->config->exec)
        credentials->expires_at_ms = 0;
    if (credentials->backoff.failures == 0)
        credentials->refresh_at_ms = 0;
    return true;
}
