/* Calls to AWS, under the names that Karpenter gives its SDK's. Each page is a request. */
#pragma once

#include "cloud/aws/api/client.h"

/* `status` is HTTP's, or 0 without a reply. */
void aws_count_attempt(struct metrics *metrics, const struct aws_request *request, int status,
                       int64_t took_ms);
void aws_count_request(struct metrics *metrics, const struct aws_request *request, int status,
                       int64_t took_ms, uint32_t retries);
