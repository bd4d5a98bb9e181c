/* Dispatch to the platform's implementation. */
#include "net/platform.h"

int64_t platform_now_ms(const struct platform *platform)
{
    return platform->ops->now_ms(platform);
}

int64_t platform_monotonic_ms(const struct platform *platform)
{
    return platform->ops->monotonic_ms(platform);
}

int64_t platform_log_clock(void *platform)
{
    return platform_now_ms(platform);
}

void operation_free(struct operation *operation)
{
    if (operation)
        operation->free(operation);
}

void operation_clear(struct operation **operation)
{
    struct operation *old = *operation;

    *operation = NULL;
    operation_free(old);
}

struct operation *platform_http(struct platform *platform, const struct http_request *request,
                                const struct http_handler *handler, void *context)
{
    return platform->ops->http(platform, request, handler, context);
}

struct operation *platform_spawn(struct platform *platform, const struct process_request *request,
                                 process_done_fn *done, void *context)
{
    return platform->ops->spawn(platform, request, done, context);
}

struct operation *platform_work(struct platform *platform, work_fn *work, work_fn *done,
                                void *context)
{
    return platform->ops->work(platform, work, done, context);
}
