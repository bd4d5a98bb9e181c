/* Within net: pools of connections, one for each server and set of connection settings.
 *
 * A pool is a curl multi handle. Curl cannot tell that an HTTP/2 connection has stalled and goes
 * on using it, so a pool in which a request times out is retired: its other requests run their
 * course, and new ones get a new pool. */
#pragma once

#include <curl/curl.h>

#include "base/map.h"
#include "net/platform.h"

struct event_base;

/* Set the first two members. */
struct pools {
    struct platform *platform;
    struct event_base *base;
    struct map open;
};

struct transfer {
    CURL *easy;
    struct pool *pool; /* NULL unless it is under way */

    /* Called once it has left its pool. It must not start or cancel a transfer. */
    void (*finished)(struct transfer *transfer, CURLcode result);
};

/* No transfer may be under way. */
void pools_done(struct pools *pools);

void transfer_start(struct pools *pools, struct transfer *transfer,
                    const struct http_request *request);

/* Accepts a transfer that is not under way. `stalled` retires its pool. */
void transfer_cancel(struct transfer *transfer, bool stalled);
