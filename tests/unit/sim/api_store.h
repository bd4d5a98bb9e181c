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
    char *text; /* see revision_text */
};

/* The object as JSON, written once for all who ask. */
const char *revision_text(const struct revision *revision);

/* One resource's part of the store. */
struct api_shelf {
    VEC(struct revision *) history;
    VEC(struct revision *) live; /* the latest revision of each object, oldest object first */
    struct map by_key;           /* the same, by "namespace/name" */
};

typedef void api_commit_fn(void *context, const struct revision *revision);

struct api_listener {
    api_commit_fn *committed; /* must not write */
    void *context;
};

struct api_store {
    struct platform *platform;
    VEC(struct revision *) history; /* the version of item i is i + 1 */
    struct map shelves;             /* by plural */
    VEC(struct api_listener) listeners;
};

/* An HTTP status with an object or a Status. The caller ends it with api_succeeded. */
struct api_result {
    int status;
    struct json *body;
    const struct revision *stored; /* if set, the body is its object, and not to be changed */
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

/* The same as a result. */
struct api_result api_store_read(const struct api_store *store, struct api_key key);

/* An empty shelf for a resource that has never had an object. It changes with each write. */
const struct api_shelf *api_store_shelf(const struct api_store *store, const char *plural);

/* The current objects of a resource, oldest first, or for NULL those of each resource in turn. */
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
struct api_result api_store_update_take(struct api_store *store, struct api_key key,
                                        struct json *object, enum api_scope scope);

/* Gives the object, if it exists, a new version, as a write to a field that nobody reads would. */
void api_store_touch(struct api_store *store, struct api_key key);

/* `options` is a DeleteOptions, or NULL. */
struct api_result api_store_delete(struct api_store *store, struct api_key key,
                                   const struct json *options);

/* Frees what the result owns, and returns whether it was a success. */
bool api_succeeded(struct api_result result);
