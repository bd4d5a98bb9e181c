/* The past is read from the store's history, which an object's resource version indexes. */
#include "sim/world/objects.h"

#include "base/text.h"
#include "cloud/sim/status.h"
#include "sim/api_verbs.h"
#include "support/test.h"

const char *text_at(const struct json *object, const char *path)
{
    return json_string_or(json_at(object, path), "");
}

int64_t time_at(const struct json *object, const char *path)
{
    return sim_time_or(json_at(object, path), 0);
}

const char *name_of(const struct json *object)
{
    return text_at(object, "metadata.name");
}

const char *label_of(const struct json *object, const char *key)
{
    return json_string_or(json_get(json_at(object, "metadata.labels"), key), "");
}

const char *annotation_of(const struct json *object, const char *key)
{
    return json_string_or(json_get(json_at(object, "metadata.annotations"), key), "");
}

bool is_deleting(const struct json *object)
{
    return json_at(object, "metadata.deletionTimestamp") != NULL;
}

bool has_taint(const struct json *node, const char *key)
{
    JSON_EACH(taint, json_at(node, "spec.taints"))
        if (text_equal(text_at(taint, "key"), key))
            return true;
    return false;
}

bool has_condition(const struct json *object, const char *type)
{
    return sim_condition_true(object, type);
}

int64_t cpu_milli(const struct json *quantity)
{
    char *unit = NULL;
    int64_t number = strtoll(json_string_or(quantity, "0"), &unit, 10);

    return *unit == 'm' ? number : number * 1000;
}

bool is_of(const struct revision *revision, const char *plural)
{
    return text_equal(revision->plural, plural);
}

bool begins_deletion(const struct revision *revision)
{
    return revision->before && !is_deleting(revision->before) &&
           (revision->deleted || is_deleting(revision->object));
}

bool binds_pod(const struct revision *revision)
{
    return is_of(revision, "pods") && !json_at(revision->before, "spec.nodeName") &&
           json_at(revision->object, "spec.nodeName");
}

bool revives(const struct sim_world *world, const struct revision *revision)
{
    const struct api_request *request = world->bed->server->serving;

    if (revision->before || !request || request->received_ms == world_now_ms(world))
        return false;
    VEC_EACH(entry, &api_store_shelf(world->store, revision->plural)->history)
        if ((*entry)->deleted && text_equal(name_of((*entry)->object), name_of(revision->object)))
            return true;
    return false;
}

const struct json *world_get(const struct sim_world *world, const char *plural, const char *name)
{
    return api_store_get(world->store, (struct api_key){plural, NULL, name});
}

const struct json *const *world_list(const struct sim_world *world, const char *plural,
                                     struct arena *arena)
{
    struct api_list list = api_store_list(world->store, plural, arena);
    const struct json **objects = ARENA_ARRAY(arena, const struct json *, list.count + 1);

    for (uint32_t i = 0; i < list.count; i++)
        objects[i] = list.items[i]->object;
    return objects;
}

static const struct json *find(const struct sim_world *world, const char *plural, const char *path,
                               const char *provider_id)
{
    SCOPED_ARENA(arena);

    EACH_OBJECT(object, world, plural, &arena)
        if (*provider_id && text_equal(text_at(object, path), provider_id))
            return object;
    return NULL;
}

const struct json *node_of_claim(const struct sim_world *world, const struct json *claim)
{
    return find(world, "nodes", "spec.providerID", text_at(claim, "status.providerID"));
}

const struct json *claim_of_node(const struct sim_world *world, const struct json *node)
{
    return find(world, "nodeclaims", "status.providerID", text_at(node, "spec.providerID"));
}

const struct json *world_pick_object(struct sim_world *world, const char *plural,
                                     object_test_fn *test)
{
    SCOPED_ARENA(arena);
    const struct json *picked = NULL;
    uint64_t seen = 0;

    EACH_OBJECT(object, world, plural, &arena)
        if (!is_deleting(object) && test(object) && rng_below(&world->rng, ++seen) == 0)
            picked = object;
    return picked;
}

void world_patch(struct sim_world *world, const char *plural, const struct json *object,
                 const char *json_format, ...)
{
    SCOPED_BUF(text);
    struct error err;
    va_list arguments;

    va_start(arguments, json_format);
    buf_vprintf(&text, json_format, arguments);
    va_end(arguments);

    /* Single quotes spare the callers their backslashes. */
    for (size_t i = 0; i < text.length; i++)
        if (text.data[i] == '\'')
            text.data[i] = '"';

    AUTO_JSON struct json *patch = json_parse(text.data, text.length, &err);

    assert_ok(patch, &err);
    api_succeeded(api_patch(world->store, api_key_of(plural, object), patch, true, API_WHOLE));
}

void world_delete(struct sim_world *world, const char *plural, const struct json *object)
{
    api_succeeded(api_store_delete(world->store, api_key_of(plural, object), NULL));
}

void world_delete_now(struct sim_world *world, const struct json *pod)
{
    AUTO_JSON struct json *options = json_new_object();

    json_set_int(options, "gracePeriodSeconds", 0);
    api_succeeded(api_store_delete(world->store, api_key_of("pods", pod), options));
}

int64_t horizon_ms(const struct sim_world *world)
{
    const struct api_request *request = world->bed->server->serving;

    return (request ? request->received_ms : world_now_ms(world)) - world->view_lag_ms;
}

static uint64_t index_of(const struct json *object)
{
    return strtoull(text_at(object, "metadata.resourceVersion"), NULL, 10) - 1;
}

static int64_t written_ms(const struct sim_world *world, const struct json *object)
{
    return world->written_ms.items[index_of(object)];
}

const struct json *version_before(const struct sim_world *world, const struct json *object,
                                  int64_t since_ms)
{
    return written_ms(world, object) < since_ms
               ? NULL
               : world->store->history.items[index_of(object)]->before;
}

bool long_been(const struct sim_world *world, const struct json *object, object_test_fn *test)
{
    int64_t since_ms = horizon_ms(world);

    for (; object && test(object); object = version_before(world, object, since_ms))
        if (written_ms(world, object) < since_ms)
            return true;
    return false;
}

bool lately_been(const struct sim_world *world, const struct json *object, object_test_fn *test)
{
    for (; object; object = version_before(world, object, horizon_ms(world)))
        if (test(object))
            return true;
    return false;
}
