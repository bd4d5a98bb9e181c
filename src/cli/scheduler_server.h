/* The scheduler's HTTPS port: probes for anyone, metrics and /configz for those who may see them.
 */
#pragma once

#include "kube/cluster.h"
#include "net/loop.h"

struct scheduler;
struct scheduler_options;
struct scheduler_config;
struct scheduler_server;

/* All must outlive the server. */
struct scheduler_server_parts {
    struct loop *loop;
    const struct log *log;
    struct metrics *metrics;
    const struct scheduler_options *options;
    const struct scheduler_config *config; /* for /configz */
    const struct scheduler *scheduler;     /* for /metrics/resources */

    /* For /readyz: whether the caches are filled, or else why not. A standby is ready too. */
    bool (*ready)(void *context, struct error *err);
    void *context;
};

/* Sets `*out` to NULL if --secure-port is 0. */
MUST_CHECK bool scheduler_server_new(const struct scheduler_server_parts *parts,
                                     struct scheduler_server **out, struct error *err);
void scheduler_server_free(struct scheduler_server *server);
