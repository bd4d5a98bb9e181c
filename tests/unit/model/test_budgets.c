/* A pool's budgets, from YAML to how many nodes they allow. */
#include "support/decoding.h"

#include "model/pool.h"

#define NOON_MS INT64_C(1780315200000) /* Monday, 2026-06-01T12:00:00Z */

static const struct pool_disruption *rules_of(void **state, const char *annotations,
                                              const char *disruption)
{
    const struct node_pool *pool =
        decoded(*state, KIND_NODE_POOL,
                "{metadata: {name: p, annotations: {%s}}, spec: {disruption: {%s}, template: "
                "{spec: {requirements: [], nodeClassRef: {group: g, kind: K, name: c}}}}}",
                annotations, disruption);

    assert_null(pool->invalid);
    return &pool->disruption;
}

static void the_default_is_a_tenth_rounded_up(void **state)
{
    const struct pool_disruption *rules = rules_of(state, "", "");

    assert_int_equal(rules->policy, POLICY_WHEN_EMPTY_OR_UNDERUTILIZED);
    assert_int_equal(rules->consolidate_after_ms, 0);
    assert_int_equal(budgets_limit(rules, REASON_EMPTY, 1, NOON_MS), 1);
    assert_int_equal(budgets_limit(rules, REASON_EMPTY, 10, NOON_MS), 1);
    assert_int_equal(budgets_limit(rules, REASON_DRIFTED, 11, NOON_MS), 2);
    assert_int_equal(budgets_next_change_ms(rules, NOON_MS), NEVER_MS);
    assert_int_equal(budgets_limit(rules_of(state, "", "budgets: []"), REASON_EMPTY, 5, NOON_MS),
                     BUDGET_UNLIMITED);
}

static void the_tightest_budget_for_the_reason_counts(void **state)
{
    const struct pool_disruption *rules =
        rules_of(state, "",
                 "budgets: [{nodes: '7', reasons: [Empty, Drifted]}, {nodes: 20%, reasons: "
                 "[Drifted]}]");

    assert_int_equal(budgets_limit(rules, REASON_EMPTY, 20, NOON_MS), 7);
    assert_int_equal(budgets_limit(rules, REASON_DRIFTED, 20, NOON_MS), 4);
    assert_int_equal(budgets_limit(rules, REASON_UNDERUTILIZED, 20, NOON_MS), BUDGET_UNLIMITED);
}

static void a_window_includes_its_start_but_not_its_end(void **state)
{
    const struct pool_disruption *rules =
        rules_of(state, "tenon.sh/budget-time-zone: America/New_York",
                 "budgets: [{nodes: '3'}, {nodes: '0', schedule: 0 8 * * mon-fri, duration: 8h}]");
    int64_t end_ms = NOON_MS + 8 * HOUR_MS;

    assert_int_equal(budgets_limit(rules, REASON_EMPTY, 9, NOON_MS - 1), 3);
    assert_int_equal(budgets_limit(rules, REASON_EMPTY, 9, NOON_MS), 0);
    assert_int_equal(budgets_limit(rules, REASON_EMPTY, 9, end_ms - 1), 0);
    assert_int_equal(budgets_limit(rules, REASON_EMPTY, 9, end_ms), 3);
    assert_int_equal(budgets_next_change_ms(rules, NOON_MS - 1), NOON_MS);
    assert_int_equal(budgets_next_change_ms(rules, NOON_MS), end_ms);
    assert_int_equal(budgets_reopen_ms(rules, REASON_EMPTY, 9, 0, NOON_MS), end_ms);
    assert_int_equal(budgets_reopen_ms(rules, REASON_EMPTY, 9, 3, NOON_MS), 0);
}

static void windows_that_touch_reopen_after_the_last(void **state)
{
    const struct pool_disruption *rules =
        rules_of(state, "",
                 "budgets: [{nodes: '0', schedule: 0 15 * * *, duration: 1h},"
                 " {nodes: '0', schedule: '* 9-14 * * *', duration: 10m}]");
    const struct pool_disruption *endless =
        rules_of(state, "", "budgets: [{nodes: '0', schedule: '* * * * *', duration: 2000000h}]");

    assert_int_equal(budgets_reopen_ms(rules, REASON_EMPTY, 9, 0, NOON_MS), NOON_MS + 4 * HOUR_MS);
    assert_int_equal(budgets_limit(endless, REASON_EMPTY, 9, NOON_MS), 0);
    assert_int_equal(budgets_reopen_ms(endless, REASON_EMPTY, 9, 0, NOON_MS), 0);
}

static void a_faulty_budget_allows_nothing_for_any_reason(void **state)
{
    static const char *const cases[][3] = {
        {"", "budgets: [{nodes: many, reasons: [Drifted]}]", "budgets[0].nodes"},
        {"", "budgets: [{nodes: 101%}]", "budgets[0].nodes"},
        {"", "budgets: [{reasons: [Bored]}]", "budgets[0].reasons[0]"},
        {"", "budgets: [{}, {schedule: '@daily'}]", "both schedule and duration"},
        {"", "budgets: [{schedule: 0 25 * * *, duration: 1h}]", "the hour"},
        {"", "budgets: [{schedule: '@daily', duration: 1d}]", "budgets[0].duration"},
        {"", "budgets: [{schedule: CRON_TZ=CET 0 9 * * *, duration: 1h}]", "budget-time-zone"},
        {"tenon.sh/budget-time-zone: Europe/Atlantis", "", "\"Europe/Atlantis\" is not a time"},
    };

    for (size_t i = 0; i < LENGTH(cases); i++) {
        const struct pool_disruption *rules = rules_of(state, cases[i][0], cases[i][1]);

        assert_non_null(rules->budget_fault);
        assert_contains(rules->budget_fault, cases[i][2]);
        assert_int_equal(budgets_limit(rules, REASON_EMPTY, 100, NOON_MS), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DECODING_TEST(the_default_is_a_tenth_rounded_up),
        DECODING_TEST(the_tightest_budget_for_the_reason_counts),
        DECODING_TEST(a_window_includes_its_start_but_not_its_end),
        DECODING_TEST(windows_that_touch_reopen_after_the_last),
        DECODING_TEST(a_faulty_budget_allows_nothing_for_any_reason),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
