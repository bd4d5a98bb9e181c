/* What the autoscaler keeps of pools, classes, nodes and pods that have gone. */
#include <malloc.h>
#include <string.h>

#include "cloud/sim/sim.h"
#include "control/autoscaler/meters/expiry.h"
#include "sim/stage.h"
#include "support/test.h"

#define ALLOWED_BYTES_A_TENANT 400 /* summaries fill up to 1,024 observations */

/* The sanitizers have an allocator of their own. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
 */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

static int64_t allocated_bytes(void)
{
    if (__sanitizer_get_current_allocated_bytes)
        return (int64_t)__sanitizer_get_current_allocated_bytes();
    return (int64_t)(mallinfo2().uordblks + mallinfo2().hblkhd);
}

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

static void host_tenant(struct stage *stage, int number)
{
    SCOPED_ARENA(arena);
    const char *name = arena_printf(&arena, "tenant%d", number);

    stage_add_pool(stage, name, name);
    stage_scale(stage, name, 3);
    stage_scale(stage, name, 1);
    stage_pass(stage, MINUTE_MS);
    stage_scale(stage, name, 0);
    STAGE_AWAIT(stage, 10 * MINUTE_MS, testbed_count(stage->bed, "nodeclaims") == 0);
    testbed_delete(stage->bed, "replicasets", arena_printf(&arena, "default/%s", name));
    testbed_delete(stage->bed, "nodepools", name);
    testbed_delete(stage->bed, "ec2nodeclasses", name);
}

/* What a process holds once they have long gone: the memory that its end sets free. */
static int64_t held_after(struct stage *stage, int first_tenant, int count)
{
    struct metrics *metrics = start_measuring(stage);
    struct interner *interner = &stage->process->interner;
    struct shared_pool *pools[] = {&interner->pod_classes, &interner->owners, &interner->makeups,
                                   &interner->label_sets, &interner->atoms.pool};

    for (int i = 0; i < count; i++)
        host_tenant(stage, first_tenant + i);
    stage_pass(stage, 15 * MINUTE_MS);
    for (size_t i = 0; i < LENGTH(pools); i++)
        shared_pool_sweep(pools[i]);

    int64_t held = allocated_bytes();

    process_kill(stage->process);
    metrics_free(metrics);
    held -= allocated_bytes();
    stage->process = NULL;
    stage_restart(stage);
    return held;
}

static void memory_does_not_grow_with_past_tenants(struct stage *stage)
{
    if (stage->bed->seed > 1) /* another seed would only cost time */
        return;

    int64_t few = held_after(stage, 100, 8);
    int64_t many = held_after(stage, 200, 16);

    print_message("%lld bytes after 8 tenants, %lld after 16\n", (long long)few, (long long)many);
    assert_true(few > 0);
    assert_true(many - few < (int64_t)8 * ALLOWED_BYTES_A_TENANT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORY(series_go_after_their_pool_and_class),
        STORY(memory_does_not_grow_with_past_tenants),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
