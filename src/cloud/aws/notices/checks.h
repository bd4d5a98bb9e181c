/* Polls EC2's status checks and scheduled events for the cluster's instances. */
#pragma once

#include "cloud/aws/context.h"

/* It polls until it is freed. */
struct status_checks *status_checks_new(struct aws *aws);

/* Accepts NULL. */
void status_checks_free(struct status_checks *checks);

/* The finding is not delivered again while it lasts. Ignores an ID that is not a finding's. */
void status_checks_acknowledge(struct status_checks *checks, const char *id);
