/* How controllers write to cached objects, so that they always read their own writes.
 *
 * A write enters its intent in the state, is sent, has its reply fed to the state, and only then
 * calls back. Every write but a creation carries the object's UID; one to an object that has none
 * yet fails with ERROR_NOT_READY. ERROR_NOT_FOUND means that the object is gone, from the state
 * too.
 *
 * A lost reply is settled by reading the object, and by sending again where that is harmless. A
 * creation, deletion or binding therefore ends in success or in definite failure. A patch or an
 * eviction may still end in ERROR_UNKNOWN, with the state refreshed: look at it again.
 *
 * The caller frees the returned operation as any other. Doing so early cancels only the callback:
 * the write runs on until it is settled. With a NULL `done` there is nothing to free, and NULL is
 * returned. Arguments are copied; `object` is any kind's struct from the state. */
#pragma once

#include "kube/call.h"
#include "sync/cluster_sync.h"

struct writer;

/* Writes go through `cluster`, which need not be the handle that `sync` reads with. */
struct writer *writer_new(struct cluster_sync *sync, struct kube_cluster *cluster);

/* Abandons the writes under way. Their operations may be freed before or after. */
void writer_free(struct writer *writer);

bool writer_is_idle(const struct writer *writer);

/* `object` has a name that the caller made unique. Until the reply the state shows it without a
 * UID. */
struct operation *writer_create(struct writer *writer, enum kind kind, const struct json *object,
                                kube_reply_fn *done, void *context);

enum write_flags {
    WRITE_STATUS = 1,       /* to the status; a custom resource's only if it is unchanged */
    WRITE_IF_UNCHANGED = 2, /* with the resourceVersion: needed wherever a list is replaced */
    WRITE_STRATEGIC = 4,    /* a strategic merge patch: built-in kinds only */
};

/* A merge patch. After ERROR_CONFLICT the state holds the object as it now is. */
struct operation *writer_patch(struct writer *writer, const void *object, const struct json *patch,
                               unsigned flags, kube_reply_fn *done, void *context);

/* Add or remove the taint of this key and effect, if the Node is unchanged. */
struct operation *writer_taint(struct writer *writer, const struct node *node,
                               const struct taint *taint, kube_reply_fn *done, void *context);
struct operation *writer_untaint(struct writer *writer, const struct node *node,
                                 const struct taint *taint, kube_reply_fn *done, void *context);

#define DEFAULT_GRACE (-1)

struct operation *writer_delete(struct writer *writer, const void *object, int64_t grace_seconds,
                                kube_reply_fn *done, void *context);

/* Only if the object is still this version: any later write to it voids a request that stalls. */
struct operation *writer_delete_unchanged(struct writer *writer, const void *object,
                                          kube_reply_fn *done, void *context);

/* Budgets often refuse (ERROR_THROTTLED), so the pod shows as deleted only after a success. */
struct operation *writer_evict(struct writer *writer, const struct pod *pod, kube_reply_fn *done,
                               void *context);

struct operation *writer_bind(struct writer *writer, const struct pod *pod, const char *node_name,
                              kube_reply_fn *done, void *context);
