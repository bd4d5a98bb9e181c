/* Creating, updating and deleting, as the API server's generic registry does. */
#include "sim/api_store.h"

#include "base/alloc.h"
#include "base/text.h"
#include "kube/resource.h"

#define DEFAULT_GRACE_SECONDS 30

void api_store_done(struct api_store *store)
{
    VEC_EACH(revision, &store->history) {
        json_free((*revision)->object);
        free((void *)(*revision)->plural);
        free(*revision);
    }
    vec_done(&store->history);
    vec_done(&store->listeners);
    map_done(&store->live);
}

void api_store_listen(struct api_store *store, api_commit_fn *committed, void *context)
{
    vec_push(&store->listeners, (struct api_listener){committed, context});
}

struct api_key api_key_of(const char *plural, const struct json *object)
{
    return (struct api_key){plural, kube_metadata(object, "namespace"),
                            kube_metadata(object, "name")};
}

static char *key_text(struct api_key key)
{
    return xprintf("%s/%s/%s", key.plural, key.namespace ? key.namespace : "", key.name);
}

const struct json *api_store_get(const struct api_store *store, struct api_key key)
{
    AUTO_FREE char *text = key_text(key);
    const struct revision *revision = map_get(&store->live, text);

    return revision ? revision->object : NULL;
}

struct api_list api_store_list(const struct api_store *store, const char *plural,
                               struct arena *arena)
{
    VEC(const struct revision *) found = {0};

    MAP_EACH(entry, &store->live) {
        const struct revision *revision = entry->value;

        if (!plural || text_equal(revision->plural, plural))
            vec_push_in(arena, &found, revision);
    }
    return (struct api_list){found.items, found.count};
}

struct api_result api_status(int status, const char *reason, const char *message)
{
    struct json *body = json_new_object();

    json_set_string(body, "apiVersion", "v1");
    json_set_string(body, "kind", "Status");
    json_set_string(body, "status", http_is_success(status) ? "Success" : "Failure");
    json_set_string(body, "reason", reason);
    json_set_string(body, "message", message);
    json_set_int(body, "code", status);
    return (struct api_result){status, body};
}

struct api_result api_not_found(struct api_key key)
{
    AUTO_FREE char *message = xprintf("%s \"%s\" not found", key.plural, key.name);
    struct api_result result = api_status(404, "NotFound", message);
    struct json *details = json_ensure_object(result.body, "details");

    json_set_string(details, "name", key.name);
    json_set_string(details, "kind", key.plural);
    return result;
}

bool api_succeeded(struct api_result result)
{
    json_free(result.body);
    return http_is_success(result.status);
}

static struct json *metadata_of(struct json *object)
{
    return json_ensure_object(object, "metadata");
}

/* Returns a copy of what was stored. */
static struct json *commit_take(struct api_store *store, struct api_key key, struct json *object,
                                bool deleted)
{
    AUTO_FREE char *text = key_text(key);
    AUTO_FREE char *version = xprintf("%u", store->history.count + 1);
    struct revision *revision = NEW(struct revision);
    struct revision *previous =
        deleted ? map_remove(&store->live, text) : map_put(&store->live, text, revision);

    *revision = (struct revision){.plural = xstrdup(key.plural),
                                  .version = api_store_version(store) + 1,
                                  .object = object,
                                  .before = previous ? previous->object : NULL,
                                  .deleted = deleted};
    if (previous)
        previous->superseded = revision->version;
    json_set_string(metadata_of(object), "resourceVersion", version);
    vec_push(&store->history, revision);
    VEC_EACH(listener, &store->listeners)
        listener->committed(listener->context, revision);
    return json_copy(object);
}

static bool is_pod(struct api_key key)
{
    return text_equal(key.plural, "pods");
}

struct api_result api_store_create(struct api_store *store, struct api_key key,
                                   const struct json *object)
{
    if (text_empty(key.name))
        return api_status(422, "Invalid", "metadata.name is required");
    if (api_store_get(store, key))
        return api_status(409, "AlreadyExists", "the object already exists");

    struct json *stored = json_copy(object);
    struct json *metadata = metadata_of(stored);
    AUTO_FREE char *uid = xprintf("00000000-0000-4000-8000-%012u", store->history.count + 1);

    if (!text_empty(key.namespace))
        json_set_string(metadata, "namespace", key.namespace);
    json_set_string(metadata, "uid", uid);
    json_set_string(metadata, "creationTimestamp",
                    time_format(platform_now_ms(store->platform)).text);
    json_set_int(metadata, "generation", 1);

    /* Only a Node may be created with a status. */
    if (!text_equal(key.plural, "nodes"))
        json_remove(stored, "status");
    if (is_pod(key))
        json_set_string(json_ensure_object(stored, "status"), "phase", "Pending");
    return (struct api_result){201, commit_take(store, key, stored, false)};
}

static bool preconditions_hold(const struct json *wanted, const struct json *current)
{
    const char *const keys[] = {"uid", "resourceVersion"};

    for (size_t i = 0; i < LENGTH(keys); i++) {
        const char *value = json_string(json_get(wanted, keys[i]));

        if (!text_empty(value) && !text_equal(value, kube_metadata(current, keys[i])))
            return false;
    }
    return true;
}

static struct api_result conflict(void)
{
    return api_status(409, "Conflict", "the object has been modified or replaced");
}

static void copy_member(struct json *to, const struct json *from, const char *key)
{
    const struct json *value = json_get(from, key);

    if (value)
        json_set(to, key, json_copy(value));
    else
        json_remove(to, key);
}

static struct json *scoped_update(const struct json *current, const struct json *object,
                                  enum api_scope scope)
{
    const char *const fixed[] = {"name",
                                 "namespace",
                                 "uid",
                                 "generation",
                                 "creationTimestamp",
                                 "resourceVersion",
                                 "deletionTimestamp",
                                 "deletionGracePeriodSeconds"};
    struct json *next = json_copy(scope == API_STATUS ? current : object);

    copy_member(next, scope == API_MAIN ? current : object, "status");
    for (size_t i = 0; i < LENGTH(fixed); i++)
        copy_member(metadata_of(next), json_get(current, "metadata"), fixed[i]);
    return next;
}

static void advance_generation(struct json *object)
{
    json_set_int(metadata_of(object), "generation",
                 json_int_or(json_at(object, "metadata.generation"), 0) + 1);
}

static size_t count_finalizers(const struct json *object)
{
    return json_count(json_at(object, "metadata.finalizers"));
}

static bool is_deleting(const struct json *object)
{
    return json_at(object, "metadata.deletionTimestamp") != NULL;
}

static int64_t grace_left(const struct json *object)
{
    return json_int_or(json_at(object, "metadata.deletionGracePeriodSeconds"), 0);
}

struct api_result api_store_update(struct api_store *store, struct api_key key,
                                   const struct json *object, enum api_scope scope)
{
    const struct json *current = api_store_get(store, key);

    if (!current)
        return api_not_found(key);
    if (!preconditions_hold(json_get(object, "metadata"), current))
        return conflict();

    struct json *next = scoped_update(current, object, scope);

    /* Unlike a custom resource's, a pod's status endpoint takes annotations too. */
    if (text_equal(key.plural, "pods"))
        copy_member(metadata_of(next), json_get(object, "metadata"), "annotations");

    if (is_deleting(current) && count_finalizers(next) > count_finalizers(current)) {
        json_free(next);
        return api_status(422, "Invalid", "no finalizer may be added during deletion");
    }
    if (json_equal(next, current))
        return (struct api_result){200, next};

    /* The update that lets an object go is never stored, and keeps the old version. */
    if (is_deleting(next) && !count_finalizers(next) && !grace_left(next)) {
        json_free(commit_take(store, key, json_copy(current), true));
        return (struct api_result){200, next};
    }
    if (json_get(next, "spec") && !json_equal(json_get(next, "spec"), json_get(current, "spec")))
        advance_generation(next);
    return (struct api_result){200, commit_take(store, key, next, false)};
}

/* Only a pod that a kubelet runs gets time to stop. */
static int64_t grace_seconds(struct api_key key, const struct json *pod, const struct json *options)
{
    const char *phase = json_string(json_at(pod, "status.phase"));
    int64_t own =
        json_int_or(json_at(pod, "spec.terminationGracePeriodSeconds"), DEFAULT_GRACE_SECONDS);

    if (!is_pod(key) || !json_at(pod, "spec.nodeName") || text_equal(phase, "Succeeded") ||
        text_equal(phase, "Failed"))
        return 0;
    return json_int_or(json_get(options, "gracePeriodSeconds"), own);
}

struct api_result api_store_delete(struct api_store *store, struct api_key key,
                                   const struct json *options)
{
    const struct json *current = api_store_get(store, key);

    if (!current)
        return api_not_found(key);
    if (!preconditions_hold(json_get(options, "preconditions"), current))
        return conflict();

    int64_t grace = grace_seconds(key, current, options);
    struct json *next = json_copy(current);
    bool stays = grace || count_finalizers(current);

    if (is_deleting(current) && grace >= grace_left(current))
        return (struct api_result){200, next};
    if (!stays && !is_pod(key)) {
        json_free(commit_take(store, key, next, true));
        return api_status(200, "", "");
    }
    json_set_string(metadata_of(next), "deletionTimestamp",
                    time_format(platform_now_ms(store->platform) + grace * SECOND_MS).text);
    json_set_int(metadata_of(next), "deletionGracePeriodSeconds", grace);
    advance_generation(next);
    return (struct api_result){200, commit_take(store, key, next, !stays)};
}
