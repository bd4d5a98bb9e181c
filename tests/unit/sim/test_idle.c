/* What a cluster costs while nothing happens in it. */
#include "sim/stage.h"
#include "support/test.h"

/* The stage's platform, with a count of the jobs that go to workers. */
struct counting_ops {
    struct platform_ops ops;
    const struct platform_ops *plain;
    int jobs;
};

static struct operation *count_job(struct platform *platform, work_fn *work, work_fn *done,
                                   void *context)
{
    struct counting_ops *counting = (struct counting_ops *)platform->ops;

    counting->jobs++;
    return counting->plain->work(platform, work, done, context);
}

static void only_news_of_a_node_prompts_a_search(struct stage *stage)
{
    SCOPED_ARENA(arena);
    struct platform *platform = &stage->bed->fake->platform;
    struct counting_ops counting = {*platform->ops, platform->ops};

    stage_scale(stage, "web", 4);
    stage_pass(stage, 10 * MINUTE_MS);
    counting.ops.work = count_job;
    platform->ops = &counting.ops;

    const struct json *first = api_store_list(stage->bed->store, "nodes", &arena).items[0]->object;
    const char *node = arena_strdup(&arena, kube_metadata(first, "name"));

    for (int i = 0; i < 12; i++) {
        testbed_apply(stage->bed, "nodes", "{metadata: {name: %s, annotations: {beat: n%d}}}", node,
                      i);
        stage_pass(stage, 10 * SECOND_MS);
    }

    int when_idle = counting.jobs;

    testbed_apply(stage->bed, "nodes", "{metadata: {name: %s, labels: {disk: ssd}}}", node);
    stage_pass(stage, 11 * SECOND_MS);
    platform->ops = counting.plain;
    assert_in_range(when_idle, 0, 1); /* one is due every five minutes */
    assert_true(counting.jobs > when_idle);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(only_news_of_a_node_prompts_a_search),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
