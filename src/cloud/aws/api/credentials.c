#include "cloud/aws/api/credentials.h"

#include "base/alloc.h"
#include "base/text.h"
#include "cloud/aws/api/fetch.h"
#include "net/pace.h"

#define REFRESH_AHEAD_MS (5 * MINUTE_MS)
#define BENEFIT_OF_DOUBT_MS MINUTE_MS
#define REJECTION_INTERVAL_MS SECOND_MS

struct aws_credentials {
    struct aws_client *client;
    const struct aws_source *source;
    struct aws_credentials *base;

    struct arena arena;   /* of the keys */
    struct aws_keys keys; /* `id` is NULL before the first fetch */
    int64_t refresh_ms;   /* on AWS's clock, like the keys' end */
    int64_t usable_until_ms;
    bool rejected;
    int64_t next_rejection_ms; /* monotonic, like `next_fetch_ms` */

    struct operation *fetch;
    struct list waiters;
    struct error failure; /* of the last fetch; it stands until `next_fetch_ms` */
    int64_t next_fetch_ms;
    struct backoff backoff;
};

struct aws_keys aws_keys_copy(struct arena *arena, const struct aws_keys *keys)
{
    return (struct aws_keys){arena_strdup(arena, keys->id), arena_strdup(arena, keys->secret),
                             arena_strdup_or_null(arena, keys->token), keys->expires_ms};
}

static void store(struct aws_credentials *credentials, const struct aws_keys *keys)
{
    int64_t now_ms = aws_client_now_ms(credentials->client);
    int64_t end_ms = keys->expires_ms ? keys->expires_ms : NEVER_MS;

    /* Our clock may be wrong, and in an outage AWS honours an instance's keys past their end. */
    if (end_ms <= now_ms + SECOND_MS)
        end_ms = now_ms + BENEFIT_OF_DOUBT_MS;
    arena_done(&credentials->arena);
    credentials->keys = aws_keys_copy(&credentials->arena, keys);
    credentials->usable_until_ms = end_ms;
    credentials->refresh_ms = end_ms - MIN(REFRESH_AHEAD_MS, (end_ms - now_ms) / 2);
}

struct aws_credentials *aws_credentials_new(struct aws_client *client,
                                            const struct aws_source *source)
{
    struct aws_credentials *credentials = NEW(struct aws_credentials);

    credentials->client = client;
    credentials->source = source;
    credentials->backoff = (struct backoff){.first_ms = SECOND_MS, .limit_ms = 15 * SECOND_MS};
    if (source->base)
        credentials->base = aws_credentials_new(client, source->base);
    if (source->kind == AWS_SOURCE_KEYS)
        store(credentials, &source->keys);
    return credentials;
}

void aws_credentials_free(struct aws_credentials *credentials)
{
    if (!credentials)
        return;
    operation_free(credentials->fetch);
    aws_credentials_free(credentials->base);
    arena_done(&credentials->arena);
    free(credentials);
}

static bool is_usable(const struct aws_credentials *credentials)
{
    return credentials->keys.id && !credentials->rejected &&
           aws_client_now_ms(credentials->client) < credentials->usable_until_ms;
}

static void on_fetched(void *context, const struct aws_keys *keys, const struct error *err)
{
    struct aws_credentials *credentials = context;
    struct aws_client *client = credentials->client;
    const char *name = credentials->source->name;

    credentials->rejected = false;
    if (keys) {
        store(credentials, keys);
        credentials->backoff.failures = 0;
        log_debug(&client->log, "fetched AWS credentials", "source", name, "expires",
                  keys->expires_ms ? time_format(keys->expires_ms).text : NULL);
    } else {
        error_set(&credentials->failure, ERROR_FAILED, "no AWS credentials from %s: %s", name,
                  err->text);
        credentials->next_fetch_ms = platform_monotonic_ms(client->platform) +
                                     backoff_next_ms(&credentials->backoff, &client->platform->rng);
        if (is_usable(credentials))
            log_warn(&client->log, "cannot refresh AWS credentials; using the old ones", "source",
                     name, "error", err->text);
    }
    operation_clear(&credentials->fetch);
    aws_waiters_wake(&credentials->waiters,
                     keys || is_usable(credentials) ? NULL : &credentials->failure);
}

const struct aws_keys *aws_credentials_await(struct aws_credentials *credentials,
                                             struct aws_waiter *waiter)
{
    struct aws_client *client = credentials->client;
    bool usable = is_usable(credentials);
    bool wanted = !usable || aws_client_now_ms(client) >= credentials->refresh_ms;

    if (wanted && !credentials->fetch &&
        platform_monotonic_ms(client->platform) >= credentials->next_fetch_ms)
        credentials->fetch =
            aws_fetch(client, credentials->source, credentials->base, on_fetched, credentials);
    if (usable)
        return &credentials->keys;
    list_append(&credentials->waiters, &waiter->link);
    if (!credentials->fetch)
        aws_waiters_wake(&credentials->waiters, &credentials->failure);
    return NULL;
}

void aws_credentials_reject(struct aws_credentials *credentials, const struct aws_keys *keys)
{
    int64_t now_ms = platform_monotonic_ms(credentials->client->platform);

    if (credentials->source->kind == AWS_SOURCE_KEYS ||
        now_ms < MAX(credentials->next_rejection_ms, credentials->next_fetch_ms) ||
        !text_equal(keys->id, credentials->keys.id) ||
        !text_equal(keys->token, credentials->keys.token))
        return;
    credentials->rejected = true;
    credentials->next_rejection_ms = now_ms + REJECTION_INTERVAL_MS;
}

const char *aws_credentials_name(const struct aws_credentials *credentials)
{
    return credentials->source->name;
}
