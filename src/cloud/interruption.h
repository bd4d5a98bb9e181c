/* A cloud's notice that a machine is about to be lost, or is unwell. */
#pragma once

#include "net/metrics.h"

enum interruption_kind {
    INTERRUPTION_SPOT,
    INTERRUPTION_RESERVATION,
    INTERRUPTION_REBALANCE, /* advice only */
    INTERRUPTION_STOPPED,
    INTERRUPTION_TERMINATED,
    INTERRUPTION_SCHEDULED,
    INTERRUPTION_MAINTENANCE,
    INTERRUPTION_INSTANCE_STATUS, /* these two are forceful: nothing may hold up the drain */
    INTERRUPTION_SYSTEM_STATUS,
    INTERRUPTION_KIND_COUNT,
};

/* About one machine: a message that names several is a notice for each. Strings are copied. */
struct interruption {
    const char *id; /* the provider's own, not empty; the same when it is delivered again */
    enum interruption_kind kind;
    const char *instance_id;
};

/* A started provider delivers each notice until provider_acknowledge has been called for it, by
 * this process or a later one. Repeats do no harm. */
struct interruption_sink {
    void (*receive)(void *context, const struct interruption *interruption); /* may be NULL */
    void *context;
};

/* As in Karpenter's metrics, such as "spot_interrupted". */
const char *interruption_kind_name(enum interruption_kind kind);
MUST_CHECK bool interruption_kind_parse(const char *name, enum interruption_kind *out);

void interruption_count_received(struct metrics *metrics, const char *message_type);
void interruption_count_deleted(struct metrics *metrics);

/* What follows the last slash of a provider ID. */
const char *instance_id_of(const char *provider_id);
