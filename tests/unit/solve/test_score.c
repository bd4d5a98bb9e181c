/* Runs the cases in scores.yaml, or in the file that is the first argument. */
#include <string.h>

#include "base/text.h"
#include "codec/scheduler/config.h"
#include "codec/yaml.h"
#include "solve/schedule/score.h"
#include "support/decoding.h"
#include "support/generated.h"

enum {
    WEIGHT = 3
};

struct rig {
    struct decoding *t;
    const char *name;
    struct arena arena;
    struct state *state;
    struct picture *picture;
    struct services *services;
    struct scorer *scorer;
    struct map *profiles; /* by plugin and arguments, so that steps share what is cached */
    uint32_t checked;
    uint32_t wrong;
};

static void observe(void *picture, enum kind kind, const void *before, const void *after)
{
    const char *name = ((const struct object *)(after ? after : before))->name;

    if (kind == KIND_NODE)
        picture_set_node(picture, name, after);
    if (kind == KIND_NAMESPACE)
        picture_set_namespace(picture, name, after);
    if (kind == KIND_POD && before)
        picture_remove_pod(picture, ((const struct pod *)before)->node_name->text, before);
    if (kind == KIND_POD && after)
        picture_add_pod(picture, ((const struct pod *)after)->node_name->text, after);
}

static enum kind kind_named(const char *name)
{
    enum kind kind = 0;

    while (kind < KIND_COUNT && !text_equal(kind_name(kind), name))
        kind++;
    assert_int_not_equal(kind, KIND_COUNT);
    return kind;
}

static const void *decode(struct rig *rig, enum kind kind, const struct json *json)
{
    struct object *object = NULL;

    assert_ok(object_decode(&rig->t->interner, kind, json, &object, &rig->t->err), &rig->t->err);
    object_give(&rig->arena, object);
    return object;
}

static void change(struct rig *rig, const struct json *step)
{
    JSON_EACH(names, json_get(step, "remove")) {
        enum kind kind = kind_named(json_key(names));

        JSON_EACH(name, names) {
            const struct object *object = state_get_key(
                rig->state, kind,
                arena_printf(&rig->arena, "%s%s", api_kind_of(kind)->namespaced ? "default/" : "",
                             json_string(name)));

            assert_non_null(object);
            state_remove(rig->state, kind, object->namespace, json_string(name));
        }
    }
    JSON_EACH(objects, json_get(step, "put"))
        JSON_EACH(object, objects)
            state_put(rig->state, decode(rig, kind_named(json_key(objects)), object));
}

static void free_config(void *config)
{
    scheduler_config_free(config);
}

/* One in which `plugin` alone scores. */
static const struct profile *profile_for(struct rig *rig, const char *plugin,
                                         const struct json *args)
{
    SCOPED_BUF(text);

    buf_printf(&text,
               "{apiVersion: " SCHEDULER_CONFIG_VERSION ", kind: " SCHEDULER_CONFIG_KIND
               ", profiles: [{plugins: {score: {disabled: [{name: '*'}],"
               " enabled: [{name: %s, weight: %d}]}}, pluginConfig: [",
               plugin, WEIGHT);
    JSON_EACH(member, args) {
        buf_printf(&text, "{name: %s, args: ", json_key(member));
        json_write(&text, member);
        buf_add_text(&text, "}, ");
    }
    buf_add_text(&text, "]}]}");

    struct scheduler_config *config = map_get(rig->profiles, text.data);

    if (!config) {
        config = scheduler_config_parse(&rig->t->interner, text.data, &rig->t->err);
        assert_ok(config, &rig->t->err);
        arena_defer(&rig->arena, free_config, config);
        map_put(rig->profiles, text.data, config);
    }
    return config->profiles.items;
}

static void check(struct rig *rig, const struct json *step, const struct json *expected)
{
    SCOPED_ARENA(arena);
    struct json *pod = json_get(step, "pod");
    struct feasible feasible = {ARENA_ARRAY(&arena, uint32_t, json_count(expected))};
    int64_t *totals = ARENA_ARRAY(&arena, int64_t, json_count(expected));

    json_set(json_ensure_object(pod, "metadata"), "name", json_new_string("new"));

    struct attempt attempt = {rig->picture, decode(rig, KIND_POD, pod),
                              profile_for(rig, json_key(expected), json_get(step, "args")),
                              .arena = &arena};

    picture_begin(rig->picture);
    JSON_EACH(score, expected)
        feasible.items[feasible.count++] = picture_find(rig->picture, json_key(score))->site.index;
    scorer_score(rig->scorer, &attempt, feasible, totals);
    JSON_EACH(score, expected) {
        int64_t total = *totals++;

        rig->checked++;
        if (total == WEIGHT * json_int_or(score, -1))
            continue;
        rig->wrong++;
        print_error("%s, line %d: %s gives %s %g, not %g\n", rig->name, json_line(step),
                    json_key(expected), json_key(score), (double)total / WEIGHT,
                    json_number_or(score, -1));
    }
}

static bool run_case(void *context, struct json *document, struct error *err)
{
    struct rig *rig = context;

    json_give(&rig->arena, document);
    rig->name = json_string(json_get(document, "name"));
    rig->profiles = map_new_in(&rig->arena);
    rig->state = state_new(&rig->t->interner);
    rig->picture = picture_new(rig->state);
    rig->services = services_new(rig->state);
    rig->scorer = scorer_new(rig->picture, rig->services);
    state_observe(rig->state, observe, rig->picture);
    JSON_EACH(step, json_get(document, "steps")) {
        change(rig, step);
        JSON_EACH(expected, json_get(step, "scores"))
            check(rig, step, expected);
    }
    scorer_free(rig->scorer);
    services_free(rig->services);
    picture_free(rig->picture);
    state_free(rig->state);
    arena_done(&rig->arena);
    return true;
}

static void each_plugin_scores_as_in_kube_scheduler(void **path)
{
    struct rig rig = {0};
    struct error err;
    SCOPED_BUF(text);

    decoding_setup((void **)&rig.t);
    test_read_file(&text, *path);
    assert_ok(yaml_parse_each(text.data, text.length, run_case, &rig, &err), &err);
    decoding_teardown((void **)&rig.t);
    print_message("%u scores\n", rig.checked);
    assert_int_not_equal(rig.checked, 0);
    assert_int_equal(rig.wrong, 0);
}

int main(int argc, char **argv)
{
    const char *path = argc > 1 ? argv[1] : TENON_SOURCE_DIR "/tests/unit/solve/scores.yaml";
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(each_plugin_scores_as_in_kube_scheduler, (void *)path),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
