/* Sets the model cluster up, and plays its user. */
#include "sim/testbed.h"

#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "codec/yaml.h"
#include "sim/api_verbs.h"
#include "support/test.h"

struct testbed *testbed_new(uint64_t seed)
{
    struct testbed *bed = NEW(struct testbed);

    bed->seed = seed;
    bed->fake = fake_platform_new(seed);
    bed->server = api_server_new(&bed->fake->platform);
    bed->store = &bed->server->store;
    bed->faults = faults_new(bed->fake, bed->server, seed);
    bed->log = (struct log){.stream = getenv("TENON_SIM_LOG") ? stderr : NULL,
                            .now_ms = platform_log_clock,
                            .context = &bed->fake->platform};
    return bed;
}

void testbed_free(struct testbed *bed)
{
    if (!bed)
        return;
    faults_free(bed->faults);
    api_server_free(bed->server);
    fake_platform_free(bed->fake);
    free(bed);
}

struct kube_cluster *testbed_connect(struct testbed *bed, bool needs_lease)
{
    struct kube_cluster_options options = {.needs_lease = needs_lease, .log = bed->log};

    return kube_cluster_new_take(&bed->fake->platform, kube_config_new(TESTBED_SERVER), &options);
}

void testbed_apply(struct testbed *bed, const char *plural, const char *yaml_format, ...)
{
    SCOPED_BUF(yaml);
    struct error err;
    va_list arguments;

    va_start(arguments, yaml_format);
    buf_vprintf(&yaml, yaml_format, arguments);
    va_end(arguments);

    AUTO_JSON struct json *object = yaml_parse(yaml.data, yaml.length, &err);

    assert_ok(object, &err);

    struct api_key key = api_key_of(plural, object);

    if (!api_store_get(bed->store, key))
        assert_true(api_succeeded(api_store_create(bed->store, key, object)));
    assert_true(api_succeeded(api_patch(bed->store, key, object, false, API_WHOLE)));
}

static struct api_key parse_key(struct arena *arena, const char *plural, const char *key)
{
    const char *slash = strchr(key, '/');

    if (!slash)
        return (struct api_key){plural, NULL, key};
    return (struct api_key){plural, arena_strndup(arena, key, (size_t)(slash - key)), slash + 1};
}

const struct json *testbed_get(const struct testbed *bed, const char *plural, const char *key)
{
    SCOPED_ARENA(arena);

    return api_store_get(bed->store, parse_key(&arena, plural, key));
}

void testbed_delete(struct testbed *bed, const char *plural, const char *key)
{
    SCOPED_ARENA(arena);

    assert_true(api_succeeded(api_store_delete(bed->store, parse_key(&arena, plural, key), NULL)));
}

uint32_t testbed_count(const struct testbed *bed, const char *plural)
{
    return api_store_shelf(bed->store, plural)->live.count;
}

uint32_t testbed_count_created(const struct testbed *bed, const char *plural)
{
    uint32_t count = 0;

    VEC_EACH(revision, &api_store_shelf(bed->store, plural)->history)
        count += !(*revision)->before;
    return count;
}

static int64_t setting(const char *name, int64_t fallback)
{
    const char *text = getenv(name);
    int64_t value = 0;

    return text && text_to_int(text, &value) ? value : fallback;
}

struct seeds testbed_seeds(int64_t usual_count)
{
    int64_t last = setting("TENON_SIM_SEED", setting("TENON_SIM_SEEDS", usual_count));

    return (struct seeds){(uint64_t)setting("TENON_SIM_SEED", 1), (uint64_t)last};
}
