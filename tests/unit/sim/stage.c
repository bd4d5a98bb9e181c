/* Sets the stage, and reads the model server's stored JSON rather than the cache under test. */
#include "sim/stage.h"

#include "base/alloc.h"
#include "base/text.h"
#include "kube/resource.h"
#include "model/names.h"
#include "support/test.h"

#define DEFAULT_SEEDS 2

static bool is_tainted(const struct json *node)
{
    JSON_EACH(taint, json_at(node, "spec.taints"))
        if (text_equal(json_string(json_get(taint, "key")), TAINT_DISRUPTED))
            return true;
    return false;
}

static void on_commit(void *context, const struct revision *revision)
{
    struct stage *stage = context;

    if (text_equal(revision->plural, "nodes"))
        stage->most_disrupted = MAX(stage->most_disrupted, stage_count_tainted(stage));
}

void stage_restart(struct stage *stage)
{
    AUTO_FREE char *identity = xprintf("tenon-%u", stage->restarts++);

    process_kill(stage->process);
    stage->process = process_start(stage->bed, identity);
}

void stage_pass(struct stage *stage, int64_t duration_ms)
{
    fake_platform_run(stage->bed->fake, duration_ms);
    assert_false(stage->process->exited);
}

void stage_edit_pool(struct stage *stage, const char *pool, const char *yaml)
{
    testbed_apply(stage->bed, "nodepools",
                  "{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: %s}, spec: %s}",
                  pool, yaml);
}

void stage_edit_class(struct stage *stage, const char *class, const char *annotations)
{
    testbed_apply(stage->bed, "ec2nodeclasses",
                  "{apiVersion: karpenter.k8s.aws/v1, kind: EC2NodeClass,"
                  " metadata: {name: %s, annotations: %s},"
                  " spec: {role: node, amiSelectorTerms: [{alias: al2023@latest}]}}",
                  class, annotations);
}

void stage_edit_app(struct stage *stage, const char *app, const char *spec)
{
    testbed_apply(stage->bed, "replicasets", "{metadata: {name: %s, namespace: default}, spec: %s}",
                  app, spec);
}

void stage_sell(struct stage *stage, const char *pool, const char *types)
{
    AUTO_FREE char *yaml =
        xprintf("{template: {spec: {"
                " nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: %s},"
                " requirements: [{key: %s, operator: In, values: [%s]},"
                "                {key: %s, operator: In, values: [on-demand]}]}}}",
                pool, LABEL_INSTANCE_TYPE, types, LABEL_CAPACITY_TYPE);

    stage_edit_pool(stage, pool, yaml);
}

void stage_add_pool(struct stage *stage, const char *pool, const char *app)
{
    AUTO_FREE char *spec =
        xprintf("{replicas: 0, template: {metadata: {labels: {app: %s}}, spec: {"
                " nodeSelector: {%s: %s},"
                " containers: [{name: main, resources: {requests: {cpu: 800m}}}]}}}",
                app, LABEL_NODE_POOL, pool);

    stage_edit_class(stage, pool, "{}");
    stage_sell(stage, pool, "c5.large");
    stage_edit_pool(stage, pool, "{disruption: {consolidateAfter: 0s, budgets: [{nodes: 50%}]}}");
    stage_edit_app(stage, app, spec);
}

void stage_scale(struct stage *stage, const char *app, uint32_t replicas)
{
    AUTO_FREE char *spec = xprintf("{replicas: %u}", replicas);

    stage_edit_app(stage, app, spec);
    stage_pass(stage, SECOND_MS);
    STAGE_AWAIT(stage, MINUTE_MS,
                stage_count_with(stage, "pods", "Ready") == testbed_count(stage->bed, "pods"));
}

static uint32_t count_where(const struct stage *stage, const char *plural, const char *text,
                            bool (*matches)(const struct json *object, const char *text))
{
    SCOPED_ARENA(arena);
    struct api_list objects = api_store_list(stage->bed->store, plural, &arena);
    uint32_t count = 0;

    VEC_EACH(revision, &objects)
        count += matches((*revision)->object, text);
    return count;
}

static bool is_disrupted(const struct json *node, const char *text)
{
    return is_tainted(node);
}

static bool has_type(const struct json *node, const char *type)
{
    return text_equal(json_string(json_get(json_at(node, "metadata.labels"), LABEL_INSTANCE_TYPE)),
                      type);
}

static bool has_condition(const struct json *object, const char *type)
{
    JSON_EACH(condition, json_at(object, "status.conditions"))
        if (text_equal(json_string(json_get(condition, "type")), type))
            return text_equal(json_string(json_get(condition, "status")), "True");
    return false;
}

uint32_t stage_count_tainted(const struct stage *stage)
{
    return count_where(stage, "nodes", NULL, is_disrupted);
}

uint32_t stage_count_of_type(const struct stage *stage, const char *type)
{
    return count_where(stage, "nodes", type, has_type);
}

uint32_t stage_count_with(const struct stage *stage, const char *plural, const char *condition)
{
    return count_where(stage, plural, condition, has_condition);
}

const char *stage_tainted_node(const struct stage *stage)
{
    SCOPED_ARENA(arena);
    struct api_list nodes = api_store_list(stage->bed->store, "nodes", &arena);

    VEC_EACH(node, &nodes)
        if (is_tainted((*node)->object))
            return kube_metadata((*node)->object, "name");
    return NULL;
}

void stage_play(void **story)
{
    struct seeds seeds = testbed_seeds(DEFAULT_SEEDS);

    for (uint64_t seed = seeds.first; seed <= seeds.last; seed++) {
        struct stage stage = {.bed = testbed_new(seed)};

        stage.actors = actors_new(stage.bed->store);
        api_store_listen(stage.bed->store, on_commit, &stage);
        stage_add_pool(&stage, "main", "web");
        stage_restart(&stage);
        stage_pass(&stage, 5 * SECOND_MS);

        ((story_fn *)*story)(&stage);

        process_kill(stage.process);
        actors_free(stage.actors);
        testbed_free(stage.bed);
    }
}
