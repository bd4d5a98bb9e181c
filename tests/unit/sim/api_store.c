/* Creating, updating and deleting, as the API server's generic registry does. */
#include "sim/api_store.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "kube/resource.h"

#define DEFAULT_GRACE_SECONDS 30

#define KEY_SIZE 512

static void shelf_free(void *item)
{
    struct api_shelf *shelf = item;

    vec_done(&shelf->history);
    vec_done(&shelf->live);
    map_done(&shelf->by_key);
    free(shelf);
}

void api_store_done(struct api_store *store)
{
    VEC_EACH(revision, &store->history) {
        json_free((*revision)->object);
        free((*revision)->text);
        free(*revision);
    }
    vec_done(&store->history);
    vec_done(&store->listeners);
    map_done_with(&store->shelves, shelf_free);
}

const char *revision_text(const struct revision *revision)
{
    if (!revision->text) {
        SCOPED_BUF(text);

        json_write(&text, revision->object);
        ((struct revision *)revision)->text = buf_take(&text);
    }
    return revision->text;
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

static const char *key_text(char text[KEY_SIZE], struct api_key key)
{
    const char *namespace = key.namespace ? key.namespace : "";
    const char *name = key.name ? key.name : "";
    char *slash = mempcpy(text, namespace, strnlen(namespace, KEY_SIZE / 4));
    char *end = mempcpy(slash + 1, name, strnlen(name, KEY_SIZE / 2));

    *slash = '/';
    *end = '\0';
    return text;
}

const struct api_shelf *api_store_shelf(const struct api_store *store, const char *plural)
{
    static const struct api_shelf empty = {0};
    const struct api_shelf *shelf = map_get(&store->shelves, plural);

    return shelf ? shelf : &empty;
}

static const struct revision *find(const struct api_store *store, struct api_key key)
{
    char text[KEY_SIZE];

    return map_get(&api_store_shelf(store, key.plural)->by_key, key_text(text, key));
}

const struct json *api_store_get(const struct api_store *store, struct api_key key)
{
    const struct revision *revision = find(store, key);

    return revision ? revision->object : NULL;
}

static struct api_result result_of(int status, const struct revision *revision)
{
    return (struct api_result){status, revision->object, revision};
}

struct api_result api_store_read(const struct api_store *store, struct api_key key)
{
    const struct revision *revision = find(store, key);

    return revision ? result_of(200, revision) : api_not_found(key);
}

struct api_list api_store_list(const struct api_store *store, const char *plural,
                               struct arena *arena)
{
    VEC(const struct revision *) found = {0};

    if (plural) {
        VEC_EACH(revision, &api_store_shelf(store, plural)->live)
            vec_push_in(arena, &found, *revision);
    } else {
        MAP_EACH(entry, &store->shelves)
            VEC_EACH(revision, &((const struct api_shelf *)entry->value)->live)
                vec_push_in(arena, &found, *revision);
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
    if (!result.stored)
        json_free(result.body);
    return http_is_success(result.status);
}

static struct json *metadata_of(struct json *object)
{
    return json_ensure_object(object, "metadata");
}

/* Returns the revision that it supersedes, or NULL. */
static struct revision *shelve(struct api_shelf *shelf, struct api_key key,
                               struct revision *revision)
{
    char text[KEY_SIZE];
    struct revision *previous = revision->deleted
                                    ? map_remove(&shelf->by_key, key_text(text, key))
                                    : map_put(&shelf->by_key, key_text(text, key), revision);
    uint32_t kept = 0;

    VEC_EACH(live, &shelf->live)
        if (*live != previous || !revision->deleted)
            shelf->live.items[kept++] = *live == previous ? revision : *live;
    shelf->live.count = kept;
    if (!previous)
        vec_push(&shelf->live, revision);
    vec_push(&shelf->history, revision);
    return previous;
}

static const struct revision *commit_take(struct api_store *store, struct api_key key,
                                          struct json *object, bool deleted)
{
    struct map_entry *shelf = map_entry_for(&store->shelves, key.plural, strlen(key.plural));
    struct revision *revision = NEW(struct revision);
    char version[16];

    if (!shelf->value)
        shelf->value = NEW(struct api_shelf);
    *revision = (struct revision){.plural = shelf->key,
                                  .version = api_store_version(store) + 1,
                                  .object = object,
                                  .deleted = deleted};

    struct revision *previous = shelve(shelf->value, key, revision);

    if (previous) {
        previous->superseded = revision->version;
        revision->before = previous->object;
    }
    (void)snprintf(version, sizeof version, "%u", store->history.count + 1);
    json_set_string(metadata_of(object), "resourceVersion", version);
    vec_push(&store->history, revision);
    VEC_EACH(listener, &store->listeners)
        listener->committed(listener->context, revision);
    return revision;
}

void api_store_touch(struct api_store *store, struct api_key key)
{
    const struct json *current = api_store_get(store, key);

    if (current)
        commit_take(store, key, json_copy(current), false);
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
    return result_of(201, commit_take(store, key, stored, false));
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

    if (value && json_get(to, key) && json_equal(value, json_get(to, key)))
        return;
    if (value)
        json_set(to, key, json_copy(value));
    else
        json_remove(to, key);
}

/* Puts back in `next` what the update may not change. */
static void confine(struct api_key key, struct json *next, const struct json *current,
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

    if (scope == API_MAIN)
        copy_member(next, current, "status");
    if (scope == API_STATUS) {
        struct json *annotations =
            json_detach(metadata_of(next), json_at(next, "metadata.annotations"));

        copy_member(next, current, "spec");
        copy_member(next, current, "metadata");

        /* Unlike a custom resource's, a pod's status endpoint takes annotations too. */
        if (is_pod(key) && annotations)
            json_set(metadata_of(next), "annotations", annotations);
        else
            json_free(annotations);
    }
    for (size_t i = 0; i < LENGTH(fixed); i++)
        copy_member(metadata_of(next), json_get(current, "metadata"), fixed[i]);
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

static struct api_result replace_take(struct api_store *store, struct api_key key,
                                      const struct json *current, struct json *next)
{
    /* The update that lets an object go is never stored, and keeps the old version. */
    if (is_deleting(next) && !count_finalizers(next) && !grace_left(next)) {
        commit_take(store, key, json_copy(current), true);
        return (struct api_result){200, next};
    }
    if (json_get(next, "spec") && !json_equal(json_get(next, "spec"), json_get(current, "spec")))
        advance_generation(next);
    return result_of(200, commit_take(store, key, next, false));
}

struct api_result api_store_update_take(struct api_store *store, struct api_key key,
                                        struct json *object, enum api_scope scope)
{
    const struct json *current = api_store_get(store, key);
    struct api_result result;

    if (!current) {
        result = api_not_found(key);
    } else if (!preconditions_hold(json_get(object, "metadata"), current)) {
        result = conflict();
    } else {
        confine(key, object, current, scope);
        if (is_deleting(current) && count_finalizers(object) > count_finalizers(current))
            result = api_status(422, "Invalid", "no finalizer may be added during deletion");
        else if (json_equal(object, current))
            result = api_store_read(store, key);
        else
            return replace_take(store, key, current, object);
    }
    json_free(object);
    return result;
}

struct api_result api_store_update(struct api_store *store, struct api_key key,
                                   const struct json *object, enum api_scope scope)
{
    return api_store_update_take(store, key, json_copy(object), scope);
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
    bool stays = grace || count_finalizers(current);

    if (is_deleting(current) && grace >= grace_left(current))
        return api_store_read(store, key);

    struct json *next = json_copy(current);

    if (!stays && !is_pod(key)) {
        commit_take(store, key, next, true);
        return api_status(200, "", "");
    }
    json_set_string(metadata_of(next), "deletionTimestamp",
                    time_format(platform_now_ms(store->platform) + grace * SECOND_MS).text);
    json_set_int(metadata_of(next), "deletionGracePeriodSeconds", grace);
    advance_generation(next);
    return result_of(200, commit_take(store, key, next, !stays));
}
