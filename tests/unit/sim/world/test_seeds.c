/* The first seeds of the whole-system simulation. `make simulate` runs many more. */
#include "sim/world/world.h"
#include "support/test.h"

#define USUAL_SEEDS 200
#define REPEATED_SEEDS 10

static void every_check_holds(void **state)
{
    struct seeds seeds = testbed_seeds(USUAL_SEEDS);

    for (uint64_t seed = seeds.first; seed <= seeds.last; seed++) {
        struct outcome outcome;

        world_run(seed, &outcome);
        outcome_done(&outcome);
        if (outcome.check)
            fail_msg("seed %d (%s): %s: %s", (int)seed, outcome.scene, outcome.check,
                     outcome.why.text);
    }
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
        cmocka_unit_test(a_seed_repeats_itself),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
