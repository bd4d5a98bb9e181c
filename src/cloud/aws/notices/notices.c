#include "cloud/aws/notices/notices.h"

#include "base/alloc.h"
#include "base/text.h"
#include "cloud/aws/notices/checks.h"
#include "cloud/aws/notices/queue.h"

struct aws_notices {
    struct aws *aws;
    struct notice_queue *queue; /* both are NULL unless it is started */
    struct status_checks *checks;
};

struct aws_notices *aws_notices_new(struct aws *aws)
{
    struct aws_notices *notices = NEW(struct aws_notices);

    notices->aws = aws;
    return notices;
}

void aws_notices_free(struct aws_notices *notices)
{
    if (notices)
        aws_notices_stop(notices);
    free(notices);
}

void aws_notices_start(struct aws_notices *notices)
{
    if (notices->checks)
        return;
    notices->checks = status_checks_new(notices->aws);
    if (!text_empty(notices->aws->options.interruption_queue))
        notices->queue = notice_queue_new(notices->aws);
}

void aws_notices_stop(struct aws_notices *notices)
{
    notice_queue_free(notices->queue);
    status_checks_free(notices->checks);
    *notices = (struct aws_notices){notices->aws};
}

void aws_notices_acknowledge(struct aws_notices *notices, const char *id)
{
    if (notices->queue)
        notice_queue_acknowledge(notices->queue, id);
    if (notices->checks)
        status_checks_acknowledge(notices->checks, id);
}
