/* The first seeds of the whole-system simulation. `make simulate` runs many more. */
#include "sim/world/world.h"
#include "support/test.h"

#define USUAL_SEEDS 200
#define REPEATED_SEEDS 5
#define PREEMPTING_SEED 6303

static void expect_every_check(uint64_t seed)
{
    struct outcome outcome;

    world_run(seed, &outcome);
    outcome_done(&outcome);
    if (outcome.check)
        fail_msg("seed %d (%s): %s: %s", (int)seed, outcome.scene, outcome.check, outcome.why.text);
}

static void every_check_holds(void **state)
{
    struct seeds seeds = testbed_seeds(USUAL_SEEDS);

    for (uint64_t seed = seeds.first; seed <= seeds.last; seed++)
        expect_every_check(seed);
}

static void every_check_holds_in_rare_cases(void **state)
{
    static const uint64_t seeds[] = {
        21421, /* a Node joins just after its machine was terminated */
        29729, /* a Cluster is deleted before tenon has seen it */
        29983, /* a Machine is deleted before the watch shows its provider ID */
    };

    for (size_t i = 0; i < LENGTH(seeds); i++)
        expect_every_check(seeds[i]);
}

/* The scheduler puts a moved pod where another was to go. That one preempts a third, for which a
 * node is launched, and the cluster is as it was. The pool has to rest. */
static void consolidation_that_ends_in_preemption_ceases(void **state)
{
    struct outcome outcome;

    world_run(PREEMPTING_SEED, &outcome);

    uint64_t rounds = MIN(outcome_count(&outcome, "claims removed: Underutilized"),
                          outcome_count(&outcome, "pods preempted"));

    outcome_done(&outcome);
    assert_null(outcome.check);
    assert_in_range(rounds, 1, 6);
}

static uint64_t trace_of(uint64_t seed)
{
    struct outcome outcome;

    world_run(seed, &outcome);
    outcome_done(&outcome);
    return outcome.trace;
}

static void a_seed_repeats_itself(void **state)
{
    uint64_t previous = 0;

    for (uint64_t seed = 1; seed <= REPEATED_SEEDS; seed++) {
        uint64_t trace = trace_of(seed);

        assert_int_equal(trace, trace_of(seed));
        assert_int_not_equal(trace, previous);
        previous = trace;
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_check_holds),
        cmocka_unit_test(every_check_holds_in_rare_cases),
        cmocka_unit_test(consolidation_that_ends_in_preemption_ceases),
        cmocka_unit_test(a_seed_repeats_itself),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
