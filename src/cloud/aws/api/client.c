/* The client's life, and its region. */
#include "cloud/aws/api/client.h"

#include <string.h>

#include "base/alloc.h"
#include "cloud/aws/api/credentials.h"
#include "cloud/aws/api/metadata.h"

struct aws_client *aws_client_new(const struct aws_client_options *options, struct error *err)
{
    struct aws_client *client = NEW(struct aws_client);

    client->options = *options;
    client->options.log = &client->log;
    client->platform = options->platform;
    client->retry_quota = AWS_RETRY_QUOTA;
    if (options->log)
        client->log = *options->log;
    if (!aws_settings_load(&client->options, &client->arena, &client->settings, err)) {
        aws_client_free(client);
        return NULL;
    }
    client->credentials = aws_credentials_new(client, client->settings.source);
    return client;
}

void aws_client_free(struct aws_client *client)
{
    if (!client)
        return;
    aws_credentials_free(client->credentials);
    operation_free(client->region_lookup);
    arena_done(&client->arena);
    free(client);
}

const char *aws_client_region(const struct aws_client *client)
{
    return client->settings.region;
}

const char *aws_client_partition(const struct aws_client *client)
{
    return aws_partition_of(client->settings.region);
}

int64_t aws_client_now_ms(const struct aws_client *client)
{
    return platform_now_ms(client->platform) + client->clock_skew_ms;
}

void aws_waiters_wake(struct list *waiters, const struct error *err)
{
    while (waiters->first) {
        struct aws_waiter *waiter = CONTAINER_OF(waiters->first, struct aws_waiter, link);

        list_remove(&waiter->link);
        if (err)
            error_set(waiter->failure, ERROR_UNREACHABLE, "%s", err->text);
        timer_after(&waiter->timer, 0);
    }
}

static void on_identity_document(void *context, const char *text, const struct error *err)
{
    struct aws_client *client = context;
    struct error error;
    AUTO_JSON struct json *document = text ? json_parse(text, strlen(text), &error) : NULL;
    const char *region = json_string(json_get(document, "region"));

    operation_clear(&client->region_lookup);
    if (aws_region_is_valid(region)) {
        client->settings.region = arena_strdup(&client->arena, region);
        aws_waiters_wake(&client->region_waiters, NULL);
        return;
    }
    error_set(&error, ERROR_FAILED, "no AWS region: set AWS_REGION; the instance metadata: %s",
              err ? err->text : "its identity document names none");
    aws_waiters_wake(&client->region_waiters, &error);
}

const char *aws_client_await_region(struct aws_client *client, struct aws_waiter *waiter)
{
    if (client->settings.region)
        return client->settings.region;
    list_append(&client->region_waiters, &waiter->link);
    if (!client->region_lookup)
        client->region_lookup = aws_metadata_read(client->platform, client->settings.metadata_url,
                                                  "/latest/dynamic/instance-identity/document",
                                                  on_identity_document, client);
    return NULL;
}

struct operation *aws_call(struct aws_client *client, const struct aws_request *request,
                           aws_reply_fn *done, void *context)
{
    return aws_call_as(client, client->credentials, request, done, context);
}
