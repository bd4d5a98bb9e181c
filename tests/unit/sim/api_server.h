/* The model API server: routes requests to its store, and serves paged lists and watches.
 * It never fails by itself: sim/faults.h stands between it and its clients. */
#pragma once

#include "sim/api_request.h"

struct api_watch {
    struct fake_exchange *exchange;
    struct api_request *request;
    int64_t bookmark_ms;
    int64_t ends_ms;
};

struct api_server {
    struct api_store store;
    uint32_t page_limit;  /* less than clients ask for, so that small clusters have pages too */
    uint64_t compacted;   /* older versions can be neither watched from nor paged through */
    const char *unserved; /* a resource whose CRD is missing, or NULL */
    const struct api_request *serving; /* for listeners: whose write it is; NULL for a test's own */
    VEC(struct api_watch) watches;
    struct timer tick;
};

struct api_server *api_server_new(struct platform *platform);
void api_server_free(struct api_server *server);

/* Carries out a write, or a read of one object. */
struct api_result api_server_handle(struct api_server *server, struct api_request *request);

/* Carries out and answers any request but a watch. */
void api_server_answer(struct api_server *server, struct fake_exchange *exchange,
                       struct api_request *request);

/* Ends the exchange with the result, and the result too. */
void api_reply(struct fake_exchange *exchange, struct api_result result);

void api_server_watch_take(struct api_server *server, struct fake_exchange *exchange,
                           struct api_request *request);

/* Ends a watch after what it has been sent: cleanly with ERROR_NONE, or cut with ERROR_UNKNOWN. */
void api_server_end_watch(struct api_server *server, uint32_t index, enum error_kind how);
