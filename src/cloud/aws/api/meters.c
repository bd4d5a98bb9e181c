#include "cloud/aws/api/meters.h"

#define LABEL_NAMES METRIC_LABELS("service", "action", "code")
#define LABEL_VALUES(request, status) \
    METRIC_LABELS(SERVICE_IDS[(request)->service], (request)->action, LOG_VALUE("%d", status))

static const char *const SERVICE_IDS[AWS_SERVICE_COUNT] = {
    [AWS_EC2] = "EC2", [AWS_IAM] = "IAM",         [AWS_STS] = "STS", [AWS_SSM] = "SSM",
    [AWS_SQS] = "SQS", [AWS_PRICING] = "Pricing", [AWS_EKS] = "EKS",
};

void aws_count_attempt(struct metrics *metrics, const struct aws_request *request, int status,
                       int64_t took_ms)
{
    const char *const *values = LABEL_VALUES(request, status);

    metric_add(metrics_counter(metrics, "aws_sdk_go_request_attempt_total",
                               "Attempts at requests to AWS.", LABEL_NAMES),
               values, 1);
    metric_observe(metrics_histogram(metrics, "aws_sdk_go_request_attempt_duration_seconds",
                                     "Time that one attempt took.", LABEL_NAMES, NULL, 0),
                   values, (double)took_ms / SECOND_MS);
}

void aws_count_request(struct metrics *metrics, const struct aws_request *request, int status,
                       int64_t took_ms, uint32_t retries)
{
    static const double counts[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
    const char *const *values = LABEL_VALUES(request, status);

    metric_add(metrics_counter(metrics, "aws_sdk_go_request_total",
                               "Requests to AWS, by their last attempt's status.", LABEL_NAMES),
               values, 1);
    metric_observe(metrics_histogram(metrics, "aws_sdk_go_request_duration_seconds",
                                     "Time that a request took, with its retries.", LABEL_NAMES,
                                     NULL, 0),
                   values, (double)took_ms / SECOND_MS);
    metric_observe(metrics_histogram(metrics, "aws_sdk_go_request_retry_count",
                                     "A request's attempts after the first.", LABEL_NAMES, counts,
                                     LENGTH(counts)),
                   values, retries);
}
