/* What only the scheduler reads of pods, nodes and budgets. */
#include "base/hash.h"
#include "model/names.h"
#include "model/node.h"
#include "support/decoding.h"

#define POD "metadata: {name: p}\nspec: {%s}\nstatus: {%s}\n"
#define MIB (INT64_C(1) << 20)

static void limits_combine_as_requests_do(void **state)
{
#define LIMIT(cpu) "resources: {requests: {cpu: 1m}, limits: {cpu: " cpu "}}"
    static const struct {
        const char *spec;
        int64_t cpu_milli;
    } cases[] = {
        {"containers: [{" LIMIT("1") "}, {}, {" LIMIT("2") "}]", 3000},
        {"containers: [{" LIMIT("1") "}], initContainers: [{" LIMIT("4") "}]", 4000},
        {"containers: [{" LIMIT("1") "}], initContainers: [{restartPolicy: Always, " LIMIT(
             "4") "}]",
         5000},
        {"containers: [{" LIMIT("1") "}], overhead: {cpu: 5m}", 1005},
        {"containers: [{resources: {requests: {cpu: 1}}}], overhead: {cpu: 5m}", 0},
        {"containers: [{" LIMIT("1") "}], " LIMIT("2"), 2000},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        const struct pod *pod = decoded(*state, KIND_POD, POD, cases[i].spec, "");

        assert_int_equal(resources_get(pod->makeup->limits, KNOWN(RESOURCE_CPU)),
                         cases[i].cpu_milli);
        assert_int_equal(pod->makeup->limits.count, cases[i].cpu_milli > 0);
    }
}

static void containers_that_state_nothing_are_padded(void **state)
{
    static const struct {
        const char *spec;
        const char *status;
        struct padded_requests arriving;
        struct padded_requests resident;
    } cases[] = {
        {"containers: [{}, {resources: {limits: {cpu: 1}}}]",
         "",
         {1100, 400 * MIB},
         {1100, 400 * MIB}},
        {"containers: [{resources: {requests: {cpu: 0, memory: 1}}}]", "", {0, 1}, {0, 1}},
        {"initContainers: [{}], overhead: {cpu: 5m}, containers: [{resources: {requests: {cpu: "
         "10m}}}]",
         "",
         {105, 200 * MIB},
         {105, 200 * MIB}},
        {"initContainers: [{restartPolicy: Always}], containers: [{}]",
         "",
         {200, 400 * MIB},
         {200, 400 * MIB}},
        {"resources: {requests: {cpu: 2}}, containers: [{}]",
         "",
         {100, 200 * MIB},
         {2000, 200 * MIB}},
        {"containers: [{name: c}]",
         "containerStatuses: [{name: c, resources: {requests: {cpu: 30m}}}]",
         {30, 200 * MIB},
         {30, 200 * MIB}},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        const struct pod *pod = decoded(*state, KIND_POD, POD, cases[i].spec, cases[i].status);

        assert_int_equal(pod->makeup->arriving.cpu_milli, cases[i].arriving.cpu_milli);
        assert_int_equal(pod->makeup->arriving.memory_bytes, cases[i].arriving.memory_bytes);
        assert_int_equal(pod->makeup->resident.cpu_milli, cases[i].resident.cpu_milli);
        assert_int_equal(pod->makeup->resident.memory_bytes, cases[i].resident.memory_bytes);
    }
}

static void images_are_shared_and_split_no_class(void **state)
{
    const struct pod *bare = decoded(*state, KIND_POD, POD, "containers: [{image: a}]", "");
    const struct pod *tagged =
        decoded(*state, KIND_POD, POD, "containers: [{image: 'a:latest'}]", "");
    const struct pod *other =
        decoded(*state, KIND_POD, POD, "containers: [{image: b}], preemptionPolicy: Never", "");

    assert_ptr_equal(bare->makeup, tagged->makeup);
    assert_ptr_not_equal(bare->makeup, other->makeup);
    assert_ptr_equal(bare->class, other->class);
    assert_int_equal(pod_seat_key(bare), pod_seat_key(other));
    assert_true(other->never_preempts && !bare->never_preempts);
}

static void odd_images_do_not_hide_a_node(void **state)
{
    const struct node *node = decoded(
        *state, KIND_NODE,
        "{metadata: {name: a}, status: {images: [{names: null}, 3, {names: [a], sizeBytes: -1}]}}");

    assert_int_equal(node->makeup->images.count, 1);
    assert_int_equal(node->makeup->images.items[0].size_bytes, 0);
}

static void the_schedulers_marks_are_read(void **state)
{
    const struct pod *failed = decoded(
        *state, KIND_POD, POD, "",
        "conditions: [{type: PodScheduled, status: 'False', reason: SchedulerError, message: m},"
        " {type: DisruptionTarget, status: 'True', reason: EvictionByEvictionAPI}]");
    const struct pod *victim =
        decoded(*state, KIND_POD, POD, "",
                "conditions: [{type: PodScheduled, status: 'True'},"
                " {type: DisruptionTarget, status: 'True', reason: PreemptionByScheduler}]");
    const struct disruption_budget *budget =
        decoded(*state, KIND_DISRUPTION_BUDGET,
                "{metadata: {name: b}, status: {disruptedPods: {p: '2020-01-01T00:00:00Z'}}}");

    assert_int_equal(failed->verdict, VERDICT_SCHEDULER_ERROR);
    assert_int_equal(failed->extras->verdict_hash, hash_text("m"));
    assert_false(failed->preempted || failed->unschedulable);
    assert_int_equal(victim->verdict, VERDICT_NONE);
    assert_true(victim->preempted);
    assert_true(texts_contain(budget->disrupted_pods, "p"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(containers_that_state_nothing_are_padded),
        DECODING_TEST(limits_combine_as_requests_do),
        DECODING_TEST(images_are_shared_and_split_no_class),
        DECODING_TEST(odd_images_do_not_hide_a_node),
        DECODING_TEST(the_schedulers_marks_are_read),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
