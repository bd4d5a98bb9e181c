/* Follows one resource: a paged list, then a watch that resumes, and a new list when it cannot.
 *
 * An informer keeps no objects. To notice what was deleted while it was not watching, its handler
 * marks what each list brings and sweeps the rest at the list's end. A list that turns time back or
 * lacks most objects has no end until a second one has been read. It never gives up: failures are
 * logged, retried with backoff and shown by kube_informer_error. */
#pragma once

#include "kube/cluster.h"
#include "kube/resource.h"

struct kube_informer;

/* Strings are copied, and may be NULL. */
struct kube_selection {
    const struct kube_resource *resource;
    const char *namespace;
    const char *label_selector;
    const char *field_selector;

    /* The handler needs only what the decoders read, so Pods and Nodes are listed as protobuf. */
    bool for_decoding;
};

enum kube_change {
    KUBE_LISTED,
    KUBE_ADDED,
    KUBE_MODIFIED,
    KUBE_DELETED, /* or no longer selected; the object is its last state */
};

/* All but `object` are optional. Any of them may free the informer. */
struct kube_informer_handler {
    /* A list that fails midway repeats some items, or begins again without having ended. */
    void (*list_begin)(void *context);

    /* The object has apiVersion and kind, and no managedFields. It is freed after the call; the
     * handler may change it or detach its members. */
    void (*object)(void *context, enum kube_change change, struct json *object);
    void (*list_end)(void *context, const char *resource_version);

    /* A list or watch failed, and will be tried again. */
    void (*failed)(void *context, const struct error *err);
};

/* Starts on the loop's next turn. */
struct kube_informer *kube_informer_new(struct kube_cluster *cluster,
                                        const struct kube_selection *selection,
                                        const struct kube_informer_handler *handler, void *context);
void kube_informer_free(struct kube_informer *informer);

/* Gives up the watch and lists again, because the handler's picture has proved wrong. */
void kube_informer_relist(struct kube_informer *informer, const struct error *why);

/* Whether a list has ever been completed. */
bool kube_informer_synced(const struct kube_informer *informer);

/* Whether it is synced and watching, with no failure since. */
bool kube_informer_healthy(const struct kube_informer *informer);

/* The latest failure, or NULL once it has recovered. ERROR_NOT_FOUND is a missing CRD and
 * ERROR_DENIED a missing permission; the text says what to do. */
const struct error *kube_informer_error(const struct kube_informer *informer);

/* When the server last showed the handler's picture to be current, by ending a list or sending on
 * a watch, on the monotonic clock; 0 if never. A quiet watch has a bookmark about once a minute. */
int64_t kube_informer_current_at_ms(const struct kube_informer *informer);

/* Of the latest list, change or bookmark; "" before the first list. */
const char *kube_informer_resource_version(const struct kube_informer *informer);
