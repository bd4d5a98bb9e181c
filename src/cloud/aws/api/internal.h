/* What the client's files share. */
#pragma once

#include "base/list.h"
#include "cloud/aws/api/settings.h"

#define AWS_RETRY_QUOTA 500

struct aws_client {
    struct aws_client_options options;
    struct platform *platform;
    struct log log;
    struct arena arena;
    struct aws_settings settings;
    struct aws_credentials *credentials;

    struct operation *region_lookup;
    struct list region_waiters;
    int64_t clock_skew_ms; /* AWS's clock less ours */
    int retry_quota;
};

/* A call that lacks the region or credentials. Its timer fires when it has them, or has failed. */
struct aws_waiter {
    struct list_link link;
    struct timer timer;
    struct error *failure;
};

/* Empties the list. `err` is NULL on success. */
void aws_waiters_wake(struct list *waiters, const struct error *err);

/* The region; or NULL, and the waiter waits. */
const char *aws_client_await_region(struct aws_client *client, struct aws_waiter *waiter);

/* By AWS's clock, as far as that is known. */
int64_t aws_client_now_ms(const struct aws_client *client);

/* aws_call with other credentials; NULL sends it unsigned. */
struct operation *aws_call_as(struct aws_client *client, struct aws_credentials *credentials,
                              const struct aws_request *request, aws_reply_fn *done, void *context);
