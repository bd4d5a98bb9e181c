/* What a reply to CreateFleet means. Reading one tells the market what has run out. */
#pragma once

#include "cloud/aws/launch/instances.h"
#include "cloud/aws/launch/order.h"

enum verdict {
    VERDICT_LAUNCHED,    /* at least one instance */
    VERDICT_UNKNOWN,     /* it may have launched */
    VERDICT_TOKEN_TAKEN, /* a different request had the token, and may have launched */
    VERDICT_SHORTAGE,    /* the catalog no longer has what was ordered */
    VERDICT_NO_TEMPLATE, /* a generated template is missing, and has been forgotten */
    VERDICT_FAILED,
};

struct outcome {
    enum verdict verdict;
    bool token_empty;                   /* the token's fleet has ended empty */
    VEC(struct aws_instance) instances; /* in the arena; they borrow from the order and the reply */
    struct error error;                 /* unless it launched */
};

struct outcome outcome_read(struct arena *arena, const struct order *order,
                            const struct aws_reply *reply);
