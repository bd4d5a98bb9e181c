/* Reads the interruption queue. A message is deleted once each of its notices is acknowledged. */
#pragma once

#include "cloud/aws/context.h"

/* It polls until it is freed. */
struct notice_queue *notice_queue_new(struct aws *aws);

/* Accepts NULL. SQS delivers again what has not been deleted. */
void notice_queue_free(struct notice_queue *queue);

/* Ignores an ID that is not the queue's. */
void notice_queue_acknowledge(struct notice_queue *queue, const char *id);
