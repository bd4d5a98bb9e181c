/* The storage of the model API server: JSON objects of any resource, and every revision of them.
 * It keeps the rules that hold for all resources, and those of deleting pods. */
#pragma once

#include "base/map.h"
#include "codec/json.h"
#include "net/platform.h"

struct api_key {
    const char *plural;
    const char *namespace; /* NULL or "" for none */
    const char *name;
};

/* Revisions last as long as the store. */
struct revision {
    const char *plural;
    uint64_t version;
    uint64_t superseded;       /* the version of the object's next revision; 0 if there is none */
    struct json *object;       /* of a deletion, its last state */
    const struct json *before; /* NULL for a creation */
    bool deleted;
};

typedef void api_commit_fn(void *context, const struct revision *revision);

struct api_listener {
    api_commit_fn *committed; /* must not write */
    void *context;
};

struct api_store {
    struct platform *platform;
    VEC(struct revision *) history; /* the version of item i is i + 1 */
    struct map live;                /* to the latest revision of each object */
    VEC(struct api_listener) listeners;
};

/* An HTTP status with an object or a Status, which the caller frees. */
struct api_result {
    int status;
    struct json *body;
};

void api_store_done(struct api_store *store);
void api_store_listen(struct api_store *store, api_commit_fn *committed, void *context);

static inline uint64_t api_store_version(const struct api_store *store)
{
    return store->history.count;
}

struct api_key api_key_of(const char *plural, const struct json *object);

/* NULL if absent. Valid for as long as the store. */
const struct json *api_store_get(const struct api_store *store, struct api_key key);

/* The current objects of a resource, or of all for NULL, in an order fixed by the history. */
struct api_list {
    const struct revision **items;
    uint32_t count;
};
struct api_list api_store_list(const struct api_store *store, const char *plural,
                               struct arena *arena);

struct api_result api_status(int status, const char *reason, const char *message);
struct api_result api_not_found(struct api_key key);

struct api_result api_store_create(struct api_store *store, struct api_key key,
                                   const struct json *object);

/* What of an object an update may change. */
enum api_scope {
    API_MAIN,   /* all but the status */
    API_STATUS, /* the status alone */
    API_WHOLE,  /* for the control plane's own components */
};

/* A UID or resourceVersion in `object` is a precondition. */
struct api_result api_store_update(struct api_store *store, struct api_key key,
                                   const struct json *object, enum api_scope scope);

/* `options` is a DeleteOptions, or NULL. */
struct api_result api_store_delete(struct api_store *store, struct api_key key,
                                   const struct json *options);

/* Frees the result's body, and returns whether it was a success. */
bool api_succeeded(struct api_result result);
