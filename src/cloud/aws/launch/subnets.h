/* Spreads launches over a zone's subnets. EC2's count of free addresses is up to a minute old, so
 * what launches have taken since, or are about to, is held against it. A zeroed ledger is empty. */
#pragma once

#include "cloud/aws/context.h"

struct subnet_ledger {
    struct map accounts; /* by subnet ID */
};

void subnet_ledger_done(struct subnet_ledger *ledger);

/* The zone's usable subnet with the most addresses left, or NULL. */
const struct aws_subnet *subnet_ledger_emptiest(struct subnet_ledger *ledger, const struct aws *aws,
                                                const struct aws_resolved *resolved,
                                                const char *zone);

/* Holds addresses while a fleet may take them; a negative count lets go of them. */
void subnet_ledger_hold(struct subnet_ledger *ledger, const char *id, int64_t addresses);

/* Counts addresses as taken until EC2's count changes. */
void subnet_ledger_take(struct subnet_ledger *ledger, const char *id, int64_t addresses);
