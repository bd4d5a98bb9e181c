/* Within net: TLS sessions for requests that close their connections, such as probes.
 *
 * A kept connection costs a hundred KiB, and a full handshake some milliseconds, mostly in reading
 * keys and certificates. A session takes two KiB and needs none of them. It is offered only where
 * the server and all credentials are the same, and for ten minutes at most: then the server's
 * certificate is verified anew. */
#pragma once

#include <curl/curl.h>

#include "base/map.h"
#include "net/platform.h"

#define RESUMPTION_MS (10 * MINUTE_MS)

/* Set the first member. */
struct tickets {
    struct platform *platform;
    struct map by_digest;
    int64_t sweep_ms;
};

void tickets_done(struct tickets *tickets);

/* Has a handle that dial_prepare has set up resume a session, and keep the next one. The result
 * must outlive the handle's connection, which nothing may share. NULL if the request is unfit. */
struct resumption *resumption_new(struct tickets *tickets, CURL *easy,
                                  const struct http_request *request);
void resumption_free(struct resumption *resumption);
