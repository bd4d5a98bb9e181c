/* Within net: pools of connections, one for each server and set of connection settings.
 *
 * A pool is a curl multi handle. Curl cannot tell that an HTTP/2 connection has stalled and goes
 * on using it, so a pool in which a request times out is retired: its other requests run their
 * course, and new ones get a new pool. A request with "Connection: close" gets a pool that is
 * retired from the start, and so leaves nothing behind, whatever the version of HTTP. */
#pragma once

#include <curl/curl.h>

#include "base/map.h"
#include "net/platform.h"
#include "net/resumption.h"

/* Shorter than the minute or more after which load balancers drop idle connections. */
#define POOL_IDLE_MS (50 * SECOND_MS)

struct event_base;

/* Set the first two members, and that of `tickets`. */
struct pools {
    struct platform *platform;
    struct event_base *base;
    struct map open;
    struct map sessions; /* see net/session.h */
    struct tickets tickets;
};

struct transfer {
    CURL *easy;
    struct pool *pool; /* NULL unless it is under way */
    bool stays;        /* in its pool after a success, as a handle that only connects must */

    /* Called once it is over. It must not start or cancel a transfer. */
    void (*finished)(struct transfer *transfer, CURLcode result);
};

/* No transfer may be under way. */
void pools_done(struct pools *pools);

/* Appends what tells apart the requests that cannot share a connection. */
void pool_key(struct buf *key, const struct http_request *request);

/* Whether the request has "Connection: close". */
bool pool_is_private(const struct http_request *request);

void transfer_start(struct pools *pools, struct transfer *transfer,
                    const struct http_request *request);

/* Accepts a transfer that is not under way. `stalled` retires its pool. */
void transfer_cancel(struct transfer *transfer, bool stalled);
