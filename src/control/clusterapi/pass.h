/* Cluster API's controllers. Each reconciles the objects of one kind, in passes.
 *
 * A pass reads the cache, edits copies and asks for creations and deletions; nothing is sent until
 * it returns. Then the writes go one by one, in the order in which they were first asked for, and
 * the pass's own object last. An edit that changes nothing costs nothing. A conflict drops the
 * rest; so does a failure, except for the own object's status. After any write the key runs again,
 * with the results in the cache.
 *
 * A key also runs when anything that its last pass read changes, and every ten minutes. */
#pragma once

#include "control/controller.h"
#include "kube/capi/write.h"

struct machine_keys;
struct workloads;

/* What the controllers share. */
struct capi {
    const struct control *control; /* of the management cluster; its state is empty */
    struct capi_cache *cache;
    struct interner *interner;
    struct workloads *workloads; /* set by the controller that keeps them, in its `init` */
    bool shadow;                 /* nothing may be written, to any cluster */
    const char *watch_filter;    /* or NULL */
    const char *namespace;       /* that it is confined to, or NULL */
    const struct machine_keys *machine_keys; /* or NULL */
    struct capi_runner *runner;
};

struct capi_pass {
    struct capi *capi;
    struct capi_view view; /* for reads */
    struct arena *arena;   /* ends with the pass */
    const struct log *log;
    void *data;      /* what the controller's `init` returned */
    const char *key; /* "namespace/name" */
    int64_t now_ms;
    enum capi_version version;

    struct json *object;         /* the pass's own object, to edit */
    const struct json *original; /* as it is in the cache */
    const struct json *cluster;  /* its Cluster (`original` for a Cluster), or NULL if absent */

    /* Why the previous pass's write failed, or NULL. */
    const struct error *failure;
    struct capi_work *work;
};

struct capi_ops {
    /* Runs for each object that exists and passes --watch-filter. Returns when to run again at the
     * latest, or NEVER_MS. */
    int64_t (*reconcile)(struct capi_pass *pass);

    /* The rest is optional. `init` runs in the table's order, on a standby too, and `done` in
     * reverse, once all memories are forgotten. */
    void *(*init)(struct capi *capi);
    void (*done)(void *data);

    /* Frees what a memory holds, but not the memory itself: when its object has gone, and when the
     * role stops. */
    void (*forget)(void *memory);
};

/* A row of table.c. deploy/rbac-clusterapi.yaml and docs/architecture.md are tested against it. */
struct capi_controller {
    const char *name;
    enum capi_kind kind;
    const struct capi_ops *ops;
    uint32_t reads;                   /* CAPI_BITs, beyond its own kind and Clusters */
    unsigned writes[CAPI_CORE_COUNT]; /* VERB_BITs, beyond patches of its own kind and status */
    unsigned provider_writes;         /* VERB_BITs, for providers' objects */
    unsigned secret_writes;
};

/* The VERB_BITs that the row allows on a core kind. */
unsigned capi_controller_writes(const struct capi_controller *row, enum capi_kind kind);

/* The copy to edit of another object that this pass has read; the same copy each time. */
struct json *capi_edit(struct capi_pass *pass, const struct json *object);

/* `object` has apiVersion, kind, namespace and name (see capi_new_object, capi_random_name). A
 * provider's kind must have been resolved, or be that of a resolved template less "Template". */
void capi_create_take(struct capi_pass *pass, struct json *object);

/* Does nothing to an object that is being deleted already. */
void capi_delete(struct capi_pass *pass, const struct json *object);

/* The same, but it ends in a conflict if the cache's version is not the latest. */
void capi_delete_unchanged(struct capi_pass *pass, const struct json *object);

/* Sends the own object's edits so far at this point in the order, and not last: to record an
 * intent before acting on it. */
void capi_checkpoint(struct capi_pass *pass);

/* An empty core object in the pass's namespace. */
struct json *capi_new_object(const struct capi_pass *pass, enum capi_kind kind, const char *name);

/* Reads a Secret of the pass's namespace, which no cache holds. The first answer is CAPI_SYNCING;
 * the next pass has the result, which is kept until a pass has nothing to send. */
struct capi_found capi_read_secret(struct capi_pass *pass, const char *name);

/* Events about the own object. A normal one is recorded only if the pass's writes succeed. */
void capi_event(struct capi_pass *pass, const char *reason, const char *format, ...) PRINTF(3, 4);
void capi_warning(struct capi_pass *pass, const char *reason, const char *format, ...) PRINTF(3, 4);

/* What the controller remembers about the own object: `size` bytes, zeroed at first. */
void *capi_memory(struct capi_pass *pass, size_t size);

/* Runs the key in each controller of that kind: for news from outside the cache. */
void capi_wake(struct capi *capi, enum capi_kind kind, const char *key);

/* Ask before any write that does not go through a pass, such as one to a workload cluster. Under
 * --shadow it logs and counts the write, once, and returns true: then don't send it. */
bool capi_shadowed(struct capi *capi, const char *verb, const char *kind, const char *key,
                   const char *detail);

/* How most passes begin. Adds `finalizer` (may be NULL) and writes Paused. False if the pass should
 * end here: the finalizer is new, the object or its Cluster is paused, or the Cluster is absent. */
MUST_CHECK bool capi_begin(struct capi_pass *pass, const char *finalizer);
