/* Series that are written from the cache, and the times of pods. */
#include <string.h>

#include "control/autoscaler/meters/pods.h"
#include "control/autoscaler/meters/scrape.h"
#include "support/decoding.h"
#include "support/fake_platform.h"

#define POD "{metadata: {name: p%d, uid: u%d}, spec: {nodeName: n1}, status: {%s}}"
#define READY "phase: Running, conditions: [{type: Ready, status: 'True'}]"

static int occurrences(const struct buf *text, const char *part)
{
    int count = 0;

    for (const char *at = buf_text(text); (at = strstr(at, part)); at++)
        count++;
    return count;
}

static void a_scrape_outlasts_changes_to_the_cache(void **state)
{
    static const struct gauge *const tables[] = {NODE_GAUGES, POD_GAUGES, NULL};
    struct decoding *objects = *state;
    struct fake_platform *fake = fake_platform_new(1);
    struct control control = {.platform = &fake->platform, .state = state_new(&objects->interner)};
    struct map warming = {0};
    SCOPED_BUF(text);

    state_put(control.state,
              decoded(objects, KIND_NODE,
                      "{metadata: {name: n1, labels: {karpenter.k8s.aws/instance-cpu: '2',"
                      " karpenter.kwok.sh/instance-cpu: '3', karpenter.k8s.aws/instance-type: x}},"
                      " status: {capacity: {pods: 9}, allocatable: {pods: 8}}}"));
    for (int i = 0; i < 4; i++)
        state_put(control.state, decoded(objects, KIND_POD, POD, i, i, READY));

    void *scrape = scrape_open(&control, &warming, tables);

    while (!occurrences(&text, "karpenter_pods_state{"))
        assert_true(scrape_write(scrape, &text));
    state_remove(control.state, KIND_NODE, NULL, "n1");
    for (int i = 0; i < 100; i++)
        state_put(control.state, decoded(objects, KIND_POD, POD, i, i + 1, "phase: Pending"));
    while (scrape_write(scrape, &text))
        continue;
    scrape_close(scrape);
    assert_int_equal(occurrences(&text, "karpenter_pods_state{"), 4);
    assert_int_equal(occurrences(&text, "ready=\"true\""), 4);
    assert_int_equal(occurrences(&text, "karpenter_pods_unstarted_time_seconds{"), 0);
    assert_contains(buf_text(&text), "utilization_percent{resource_type=\"pods\"} 50\n");
    assert_contains(buf_text(&text),
                    "karpenter_nodes_system_overhead{node_name=\"n1\",managed=\"false\",phase=\"\","
                    "arch=\"\",capacity_type=\"\",instance_type=\"\",nodepool=\"\",os=\"\","
                    "region=\"\",zone=\"\",windows_build=\"\",instance_cpu=\"2\","
                    "resource_type=\"pods\"} 1\n");
    state_free(control.state);
    fake_platform_free(fake);
}

static void only_the_first_readiness_is_a_start(void **state)
{
    static const struct {
        const char *statuses[6]; /* then it goes */
        int starts;
    } lives[] = {
        {{"phase: Pending", "phase: Running", READY, "phase: Running", READY}, 1},
        {{"phase: Pending", READY}, 1},
        {{"phase: Running", READY}, 0},
        {{"phase: Pending", "phase: Running", "phase: Failed"}, 0},
        {{"phase: Pending", "phase: Running"}, 0},
    };
    struct fake_platform *fake = fake_platform_new(1);

    for (size_t i = 0; i < LENGTH(lives); i++) {
        struct control control = {.platform = &fake->platform, .metrics = metrics_new()};
        struct pod_meters meters;

        pod_meters_init(&meters, &control);
        for (const char *const *status = lives[i].statuses; *status; status++)
            pod_meters_observe(&meters, decoded(*state, KIND_POD, POD, 1, 1, status[0]),
                               status[1] ? decoded(*state, KIND_POD, POD, 1, 1, status[1]) : NULL,
                               0);
        assert_int_equal((int)metric_value(meters.startup_seconds, NULL), lives[i].starts);
        assert_int_equal(map_count(&meters.warming), 0);
        pod_meters_done(&meters);
        metrics_free(control.metrics);
    }
    fake_platform_free(fake);
}

static void numbers_read_as_printf_writes_them(void **state)
{
    static const double numbers[] = {0,     1,  10,   0.001,  0.01, 0.25,           7.91,
                                     100.5, -2, 1e12, 0.0005, 1e-9, 999999999999.5, 33030144000};

    for (size_t i = 0; i < LENGTH(numbers); i++) {
        SCOPED_BUF(line);
        SCOPED_BUF(wanted);

        exposition_sample(&line, "n", "", "", numbers[i]);
        buf_printf(&wanted, "n %.15g\n", numbers[i]);
        assert_string_equal(buf_text(&line), buf_text(&wanted));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(a_scrape_outlasts_changes_to_the_cache),
        cmocka_unit_test(numbers_read_as_printf_writes_them),
        DECODING_TEST(only_the_first_readiness_is_a_start),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
