/* The network between the model API server and its clients, with seeded faults. */
#pragma once

#include "sim/api_server.h"

enum fate {
    FATE_SERVED,
    FATE_REPLY_LOST,   /* applied; then the connection is cut */
    FATE_REPLY_SLOW,   /* applied, and answered after the watches have reported it */
    FATE_REQUEST_LOST, /* the connection is cut, and nothing happens */
    FATE_APPLIED_LATE, /* the connection is cut; then it is applied */
    FATE_DENIED,
    FATE_FAILED,      /* 500, and nothing happens */
    FATE_TIMED_OUT,   /* applied, and yet 500: the server gave up on etcd too soon */
    FATE_THROTTLED,   /* 429, with Retry-After */
    FATE_UNAVAILABLE, /* 503 */
    FATE_REFUSED,     /* no connection */
    FATE_OVERTAKEN,   /* another write gets there first, so one that names a version conflicts */
    FATE_COUNT,
};

/* A zeroed struct is a perfect network. A test may change it at any time. */
struct fault_rates {
    double fates[FATE_COUNT]; /* the share of requests, watches aside, that meet each fate */
    const char *method;       /* narrows the requests at risk; NULL for any */
    const char *plural;       /* the same, and the watches that lag */
    bool spare_leases;        /* so that the leader stays */
    int64_t watch_lag_min_ms; /* each watch's lag is drawn anew every second */
    int64_t watch_lag_max_ms;
    double watch_drops; /* per watch and second */
    double compactions; /* per second; a watch that resumes from before one has expired */
};

/* Sees each write as it arrives, and has the last word on its fate. For a client that dies at this
 * write, answer FATE_REQUEST_LOST, FATE_REPLY_LOST or FATE_APPLIED_LATE, and end it afterwards. */
typedef enum fate fault_write_fn(void *context, const struct api_request *write, enum fate drawn);

struct partition {
    char *agent;
    int64_t until_ms;
};

struct faults {
    struct fault_rates rates;
    enum fate next_write; /* a test's choice for the next write at risk */
    uint32_t met[FATE_COUNT];
    fault_write_fn *on_write; /* may be NULL */
    void *on_write_context;

    struct fake_platform *fake;
    struct api_server *server;
    struct rng rng;
    struct timer tick;
    VEC(struct late_request *) late;
    VEC(struct partition) partitions;
    const char *held_plural;
    int64_t held_until_ms;
    bool lagging; /* some watch is, as of the last draw */
};

/* Becomes the platform's server. */
struct faults *faults_new(struct fake_platform *fake, struct api_server *server, uint64_t seed);
void faults_free(struct faults *faults);

/* For this long, the client with this User-Agent hears nothing new, and its requests are lost. */
void faults_partition(struct faults *faults, const char *agent, int64_t duration_ms);

/* For this long, the watches of one resource report nothing new. `plural` is a constant. */
void faults_hold_watches(struct faults *faults, const char *plural, int64_t duration_ms);

/* Sets the lag of every watch, from now. */
void faults_lag_watches(struct faults *faults, int64_t min_ms, int64_t max_ms);
