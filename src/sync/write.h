/* One write under way: what writer.c prepares and write.c sees through. */
#pragma once

#include "net/pace.h"
#include "state/overlay.h"
#include "sync/writer.h"

enum write_type {
    WRITE_CREATE,
    WRITE_PATCH,
    WRITE_DELETE,
    WRITE_EVICT,
    WRITE_BIND,
};

struct write {
    struct writer *writer;
    uint32_t index; /* in the writer */
    struct ticket *ticket;
    struct arena arena;

    enum write_type type;
    const struct object *object;
    struct kube_request request;
    const char *node_name; /* to bind to */
    struct intent *intent; /* NULL if the state does not show the write */

    struct operation *call;
    struct timer timer;
    struct backoff backoff;
    struct error failure; /* of the latest attempt */
    int failure_status;
    int64_t began_ms;
    int64_t read_ms;        /* when the latest read was started */
    int64_t doubt_until_ms; /* until when a lost request may yet land; 0 if none was lost */
};

/* The caller's handle, which may go before or after the write. */
struct ticket {
    struct operation operation;
    struct write *write;
    kube_reply_fn *done;
    void *context;
};

struct writer {
    struct cluster_sync *sync;
    struct kube_cluster *cluster;
    struct platform *platform;
    struct state *state;
    VEC(struct write *) writes;
};

/* Whether it has failed before being sent. */
static inline bool write_is_refused(const struct write *write)
{
    return write->failure.kind != ERROR_NONE;
}

/* Sends it, or reports its refusal from the loop. It frees itself once it is settled. */
void write_begin(struct write *write);

/* Leaves its intent to the caller. */
void write_free(struct write *write);

/* The deletionTimestamp that the server would give its object now. */
int64_t write_deletion_time(const struct write *write, int64_t grace_seconds);

/* metadata.name, which for a node class is not its name in the state. */
const char *object_api_name(const struct object *object);
