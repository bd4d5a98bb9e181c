#include "solve/placing.h"

#include <string.h>

#include "base/alloc.h"
#include "codec/decode.h"
#include "codec/yaml.h"

struct placer *placing_new_placer(struct placing *t)
{
    return placer_new(t->state, &(struct placer_options){
                                    .seed = 1,
                                    .profiles = t->config->profiles,
                                });
}

int placing_setup(void **state)
{
    struct placing *t = NEW(struct placing);

    interner_init(&t->interner);
    t->state = state_new(&t->interner);
    t->config = scheduler_config_default(&t->interner);
    t->placer = placing_new_placer(t);
    *state = t;
    return 0;
}

int placing_teardown(void **state)
{
    struct placing *t = *state;

    arena_done(&t->arena);
    placer_free(t->placer);
    scheduler_config_free(t->config);
    state_free(t->state);
    interner_done(&t->interner);
    free(t);
    return 0;
}

void placing_configure(struct placing *t, const char *profile)
{
    struct error err = {0};

    placer_free(t->placer);
    scheduler_config_free(t->config);
    t->config = scheduler_config_parse(&t->interner,
                                       arena_printf(&t->arena,
                                                    "{apiVersion: kubescheduler.config.k8s.io/v1, "
                                                    "kind: KubeSchedulerConfiguration, "
                                                    "profiles: [{%s}]}",
                                                    profile),
                                       &err);
    assert_ok(t->config, &err);
    t->placer = placing_new_placer(t);
}

/* The state alone holds the object, so that what the placer fails to hold is freed. */
const void *placing_put(struct placing *t, enum kind kind, const char *format, ...)
{
    SCOPED_BUF(yaml);
    struct error err = {0};
    struct object *object = NULL;
    va_list arguments;

    va_start(arguments, format);
    buf_vprintf(&yaml, format, arguments);
    va_end(arguments);

    AUTO_JSON struct json *json = yaml_parse(buf_text(&yaml), yaml.length, &err);

    assert_ok(json, &err);
    assert_ok(object_decode(&t->interner, kind, json, &object, &err), &err);
    state_put(t->state, object);
    object_release(object);
    return object;
}

void placing_node(struct placing *t, const char *name, const char *labels, const char *spec)
{
    placing_put(t, KIND_NODE,
                "{metadata: {name: %s, labels: {kubernetes.io/hostname: %s, %s}}, spec: {%s},"
                " status: {allocatable: {cpu: 4, memory: 8Gi, pods: 110}}}",
                name, name, labels, spec);
}

const struct pod *placing_pod(struct placing *t, const char *name, const char *labels,
                              int cpu_milli, const char *spec)
{
    return placing_put(t, KIND_POD,
                       "{metadata: {name: %s, namespace: default, labels: {%s}},"
                       " spec: {containers: [{resources: {requests: {cpu: %dm}}}], %s}}",
                       name, labels, cpu_milli, spec);
}

void placing_remove_pod(struct placing *t, const char *name)
{
    state_remove(t->state, KIND_POD, atom_find(&t->interner.atoms, "default"), name);
}

struct placement_request placing_request(const struct placing *t, const struct pod *pod)
{
    return (struct placement_request){pod, &t->config->profiles.items[0]};
}

const char *placing_place(struct placing *t, const struct pod *pod)
{
    struct placement_request request = placing_request(t, pod);
    struct placement placement = placer_place(t->placer, &request, &t->arena);

    return placement.node_name ? placement.node_name : placement.message;
}

const char *placing_preempt(struct placing *t, const struct pod *pod)
{
    SCOPED_ARENA(scratch);
    SCOPED_BUF(text);
    struct placement_request request = placing_request(t, pod);
    const char *why_not = NULL;
    struct preemptions found = placer_preemptions(t->placer, &request, &scratch, &why_not);
    const struct preemption *chosen = preemptions_choose(&found);

    if (!chosen)
        return arena_strdup(&t->arena, why_not);
    buf_printf(&text, "%s:", chosen->node_name);
    VEC_EACH(victim, &chosen->victims)
        buf_printf(&text, " %s", (*victim)->meta.name);
    return arena_strdup(&t->arena, buf_text(&text));
}

const char *placing_feasible(struct placing *t, const struct pod *pod)
{
    SCOPED_BUF(text);
    struct placement_request request = placing_request(t, pod);
    struct texts names = placer_feasible(t->placer, &request, &t->arena);

    VEC_EACH(name, &names) {
        buf_separate(&text, " ");
        buf_add_text(&text, *name);
    }
    return arena_strdup(&t->arena, buf_text(&text));
}
