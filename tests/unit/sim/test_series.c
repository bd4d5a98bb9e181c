/* The series that name a pool or a class end some time after it does. */
#include <string.h>

#include "cloud/sim/sim.h"
#include "control/autoscaler/meters/expiry.h"
#include "sim/stage.h"
#include "support/test.h"

/* Puts a process that has metrics in the place of the stage's. */
static struct metrics *start_measuring(struct stage *stage)
{
    static const struct sim_options cloud = {0};
    struct process *process = stage->process;
    struct metrics *metrics = metrics_new();
    struct error err;

    autoscaler_free(process->autoscaler);
    provider_free(process->provider);
    kube_cluster_free(process->cluster);
    process->cluster = testbed_connect(stage->bed, false);
    process->provider = sim_provider_new_take(process->cluster, kube_config_new(TESTBED_SERVER),
                                              &process->interner, &cloud, &err);
    assert_ok(process->provider, &err);
    process->autoscaler = autoscaler_new(&(struct autoscaler_options){
        process->cluster,
        process->provider,
        &process->interner,
        metrics,
        {DEFAULT_BATCH_IDLE_MS, DEFAULT_BATCH_MAX_MS,
         .validation_delay_ms = DEFAULT_VALIDATION_DELAY_MS},
    });
    return metrics;
}

static bool has(struct metrics *metrics, const char *part)
{
    SCOPED_BUF(text);

    metrics_write(metrics, &text);
    return strstr(buf_text(&text), part);
}

static void series_go_after_their_pool_and_class(struct stage *stage)
{
    struct metrics *metrics = start_measuring(stage);

    stage_add_pool(stage, "brief", "job");
    stage_scale(stage, "web", 1);
    stage_scale(stage, "job", 1);
    stage_scale(stage, "job", 0);
    STAGE_AWAIT(stage, 10 * MINUTE_MS, testbed_count(stage->bed, "nodeclaims") == 1);
    stage_pass(stage, 2 * SERIES_LINGER_MS);
    testbed_delete(stage->bed, "nodepools", "brief");
    testbed_delete(stage->bed, "ec2nodeclasses", "brief");
    stage_pass(stage, SERIES_LINGER_MS / 2);
    assert_true(has(metrics, "karpenter_nodes_terminated_total{nodepool=\"brief\""));
    stage_pass(stage, SERIES_LINGER_MS);
    assert_false(has(metrics, "brief"));
    assert_true(has(metrics, "karpenter_nodes_created_total{nodepool=\"main\""));

    /* They last for as long as a claim names the pool. */
    testbed_delete(stage->bed, "nodepools", "main");
    stage_pass(stage, 2 * SERIES_LINGER_MS);
    assert_int_equal(has(metrics, "karpenter_nodes_created_total{nodepool=\"main\""),
                     testbed_count(stage->bed, "nodeclaims") > 0);
    stage_restart(stage);
    metrics_free(metrics);
}

int main(void)
{
    const struct CMUnitTest tests[] = {STORY(series_go_after_their_pool_and_class)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
