/* An informer's objects kept as JSON, by "namespace/name" or "name": for kinds with few objects. */
#pragma once

#include "kube/informer.h"

struct kube_store;

/* All are optional. None may free the store. */
struct kube_store_handler {
    /* Removes what need not be kept. It must leave the metadata's names, uid and version. */
    void (*trim)(void *context, struct json *object);

    /* Called once the store has changed. `before` is NULL for a new object and `after` for a
     * deleted one. An object replaced by another of its name is a deletion, then an addition. */
    void (*changed)(void *context, const char *key, const struct json *before,
                    const struct json *after);

    /* After each complete list. */
    void (*synced)(void *context);
};

/* `handler` may be NULL. */
struct kube_store *kube_store_new(struct kube_cluster *cluster,
                                  const struct kube_selection *selection,
                                  const struct kube_store_handler *handler, void *context);
void kube_store_free(struct kube_store *store);

const struct kube_informer *kube_store_informer(const struct kube_store *store);

/* Valid until control returns to the loop. NULL if absent. */
const struct json *kube_store_get(const struct kube_store *store, const char *key);
size_t kube_store_count(const struct kube_store *store);
